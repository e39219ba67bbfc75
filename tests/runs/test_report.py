import re
import shlex
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd

from lightning_gnn import load_pretrained
from lightning_gnn.runs.report import plots
from tests.helpers import SMILES, fit_molecules, metrics, run, write_rows


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.images, self.text = set(), {}, []
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            self.images[dict(attributes)["alt"]] = dict(attributes)["src"]

    def handle_data(self, data):
        self.text.append(data.strip())


def test_the_page_has_its_plots_scores_worst_molecules_and_command(molecule_run):
    page = Page(molecule_run / "report.html")
    assert {"Loss", "size: parity", "polar: ROC", "polar: confusion", "Embeddings, coloured by size"} < set(page.images)
    assert all(source.startswith("data:image/png") for source in page.images.values()) and "structure" in page.images
    assert {f"{metrics(molecule_run)[key]:#.4g}" for key in ("test/rmse", "baseline/rmse")} < set(page.text)
    assert f"lightning-gnn fit --config {molecule_run}/config.yaml" in page.text


def test_users_text_stays_text_and_the_worst_comes_first():
    name, cell = "<b>$\\frac$ y</b>", "<script>alert(1)</script>"
    rows = [[cell, smiles, len(smiles) + 0.5] for smiles in [*SMILES, "<i>"]]
    write_rows("a $(b).csv", [["id", "smiles", name], *rows])
    run("fit", "--recipe", "molecules", "--data.path", "a $(b).csv", "--trainer.max_epochs", 2, "--run_dir", "run")
    page = Page("run/report.html")
    assert page.tags.isdisjoint({"script", "b", "i"}) and f"{name}: parity" in page.images
    assert any("'<i>': not valid SMILES" in text for text in page.text)
    assert "a $(b).csv" in shlex.split(next(text for text in page.text if "--recipe" in text))
    table = pd.read_csv("run/predictions.csv")
    worst = table["smiles"][(table[name] - table[f"pred_{name}"]).abs().idxmax()]
    assert next(text for text in page.text if re.match(r"row \d+ ·", text)).endswith(f"{cell} · smiles: {worst}")


def test_a_failure_to_draw_costs_no_model(molecule_file, monkeypatch, said):
    monkeypatch.setattr(plots, "Figure", None)
    fit_molecules(molecule_file, "--report", "true")
    assert "report could not be drawn" in said.text and not Path("run/report.html").exists()
    assert load_pretrained("run").spec and metrics("run")


def test_it_can_be_turned_off(molecule_file):
    fit_molecules(molecule_file, "--report", "false")
    assert not Path("run/report.html").exists()
