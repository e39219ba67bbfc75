"""The docs' Python examples and `lightning-gnn` commands, run page by page on small files."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import lightning_gnn
from docs.generate import with_zoo_table
from lightning_gnn.cli.main import COMMANDS
from tests.helpers import ROOT, SMILES, command, communities, molecule_rows, rings_and_paths, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC_FOLDERS = {"facebook": "graphs/facebook", "cora": "linqs/cora"}


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture
def users_files(own_home, monkeypatch):
    monkeypatch.syspath_prepend(".")
    assay = pd.DataFrame(molecule_rows(SMILES)[1:], columns=["Compound", "Smiles", "pIC50", "Active"])
    assay.to_excel("assay.xlsx", index=False)
    assay.to_csv("later_assay.csv", index=False)
    assay[["Compound", "Smiles"]].to_csv("candidates.csv", index=False)
    communities()
    rings_and_paths("shapes")
    Path("my_stories.txt").write_text("A is north of B. What is north of B? A\n" * 20)


def run_line(line, request, monkeypatch):
    program, *args = shlex.split(line, comments=True)
    if Path(program).name == "lightning-gnn":
        for name, folder in PUBLIC_FOLDERS.items():
            if f" {name}/" in line:
                Path(name).symlink_to(request.getfixturevalue("public_data") / folder)
        if args[0] in ("fit", "cv") and "max_epochs" not in line and ".help" not in line:
            args += ["--trainer.max_epochs=1", "--report=false"]
        if "--trainer.devices" in args or "--wandb" in args:  # these start processes
            subprocess.run(command(*args), check=True, timeout=200)
        else:
            run(*args)
    elif program == "export":
        monkeypatch.setenv(*args[0].split("="))
    elif program == "echo":
        Path(args[2]).write_text(args[0])


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run(page, users_files, request, monkeypatch):
    for language, code in blocks(page):
        if language == "sh":
            for line in filter(None, code.replace("\\\n", " ").splitlines()):
                run_line(line, request, monkeypatch)
        elif module := re.match(r"# (\w+\.py)", code):
            Path(module[1]).write_text(code)
            sys.path_importer_cache.clear()
        else:
            if "CitationDataModule" in code:
                request.getfixturevalue("public_data")
            Path("example.py").write_text(code)
            runpy.run_path("example.py")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]


def test_the_zoos_table_is_that_of_the_cards():
    page = (ROOT / "docs/zoo.md").read_text("utf-8")
    assert "| `gcn-cora` |" in page and with_zoo_table(page) == page


def test_the_reference_has_every_public_name_and_command():
    page = (ROOT / "docs/reference.md").read_text("utf-8")
    assert [name for name in (*lightning_gnn.__all__, *COMMANDS) if f"`{name}" not in page] == []
