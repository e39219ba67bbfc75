import json
import shutil
import sys
from pathlib import Path

import pytest
import torch

from lightning_gnn import GraphTask, InputError, load_pretrained, predict
from lightning_gnn.checkpoint import FORMAT, KEY
from tests.helpers import ROOT, metrics, run, weights

STORED = ROOT / "tests/fixtures"


def test_a_checkpoint_is_plain_values_and_predicts_from_anywhere(molecule_run):
    for name in ("best.ckpt", "last.ckpt"):
        assert torch.load(molecule_run / name, weights_only=True)[KEY]["format"] == FORMAT
    model = load_pretrained(shutil.copy(molecule_run / "best.ckpt", "moved.ckpt"))
    assert isinstance(model, GraphTask) and not any(module.training for module in model.modules())
    assert predict(model, ["CCO"]).equals(predict(molecule_run, ["CCO"]))


class MakesAFile:
    def __reduce__(self):
        return open, ("made", "w")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("truncated", "cut short"),
        ("text", "not a"),
        ("foreign", "not a lightning_gnn checkpoint"),
        ("code", "other than tensors"),
        ("newer", "Upgrade"),
        ("class", "'planted.Net', which is not loaded"),
    ],
)
def test_a_bad_checkpoint_is_refused_and_runs_nothing(molecule_run, monkeypatch, fault, message):
    Path("planted.py").write_text("open('made', 'w')")
    monkeypatch.syspath_prepend(".")
    checkpoint = torch.load(molecule_run / "last.ckpt", weights_only=True)
    checkpoint[KEY]["format"] += fault == "newer"
    if fault == "class":
        checkpoint["hyper_parameters"]["backbone"]["class_path"] = "planted.Net"
    torch.save({"foreign": {"state_dict": {}}, "code": MakesAFile()}.get(fault, checkpoint), "a.ckpt")
    if fault in ("truncated", "text"):
        Path("a.ckpt").write_bytes(Path("a.ckpt").read_bytes()[:5000] if fault == "truncated" else b"smiles,y\n")
    config = ["--config", molecule_run / "config.yaml", "--ckpt_path", "a.ckpt"]
    for args in (["predict", "a.ckpt", "--smiles", "C"], ["test", *config], ["fit", *config]):
        assert message in run(*args, status=2).err
    assert not Path("made").exists() and "planted" not in sys.modules


def test_lightnings_own_loader_is_safe_too():
    torch.save(MakesAFile(), "a.ckpt")
    with pytest.raises(InputError):
        GraphTask.load_from_checkpoint("a.ckpt", weights_only=False)
    assert not Path("made").exists()


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_what_users_stored_in_each_format_still_opens(version, monkeypatch, own_home):
    """The folder holds a run, the file that it was trained on, and a zoo with a model of each input format."""
    shutil.copytree(STORED / f"format_{version}", "stored")
    monkeypatch.chdir("stored")
    scores = json.loads(run("evaluate", "run", "run/predictions.csv").out)
    assert scores == pytest.approx({k: v for k, v in metrics("run").items() if k.startswith("test/")}, abs=1e-4)

    before = weights("run/last.ckpt")
    run("fit", "--ckpt_path", "run/last.ckpt", "--trainer.max_epochs", 4)
    assert not all(map(torch.equal, before.values(), weights("run/last.ckpt").values()))

    shutil.copytree("zoo", own_home / "zoo")
    names = [path.stem for path in Path("zoo").glob("*.json")]
    assert run("zoo", "verify", *names).out.count(": ok") == len(names) > 3
