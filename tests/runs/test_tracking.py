"""With the real wandb library, offline or against a loopback stand-in."""

import hashlib
import http.server
import json
import os
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import psutil
import pytest
import wandb
import yaml
from lightning import Callback
from lightning.pytorch.loggers import WandbLogger
from wandb.sdk.launch.sweeps.utils import create_sweep_command_args

from lightning_gnn import GCN, GraphTask, MoleculeDataModule, predict
from tests.helpers import ROOT, command, fit_molecules, loopback, metrics, run, trainer
from tests.runs.wandb_files import stored_runs


@pytest.fixture(autouse=True)
def fresh_wandb():
    yield
    wandb.teardown()


def fetched(artifact):
    """Lay an artifact out as `wandb artifact get` does."""
    folder = Path("artifacts", f"{artifact.name}:v0")
    folder.mkdir(parents=True)
    for entry in artifact.manifest.contents:
        shutil.copy(entry.local_path, folder / entry.path)
    return folder


def test_two_runs_a_resumed_run_and_a_cv_in_one_folder(molecule_file):
    fit_molecules(molecule_file, "--wandb", "toy", "--seed_everything", 3, "--report", "true", run_dir="a")
    logger = ["--trainer.logger", "WandbLogger", "--trainer.logger.project", "stock", "--trainer.logger.offline=true"]
    fit_molecules(molecule_file, *logger, "--model.lr", 0.001, run_dir="b")
    run("fit", "--ckpt_path", "b/last.ckpt", "--trainer.max_epochs", 4)
    run("test", "--ckpt_path", "b/best.ckpt")
    fit_molecules(molecule_file, "--wandb", "toy", "--folds", 2, command="cv", run_dir="c")
    first, second, resumed, tested, *folds, summary = runs = stored_runs()
    assert [stored.info.project for stored in runs] == ["toy", *["stock"] * 3, *["toy"] * 3]
    assert {stored.exit_code for stored in runs} == {0}

    saved = yaml.safe_load(Path("a/config.yaml").read_text())
    assert {key: first.config[key] for key in saved} == saved and saved["seed_everything"] == 3
    assert first.config["versions"]["wandb"] == wandb.__version__ and len(first.config["data_fingerprint"]) == 64
    assert first.curve("val/loss") == pytest.approx(pd.read_csv("a/metrics.csv")["val/loss"].tolist())
    assert {key: first.summary[key] for key in metrics("a")} == metrics("a")
    assert {"predictions", "report/size_parity"} <= {key.partition(".")[0] for key in first.history[-1]}
    table = json.loads(next(Path("a").rglob("predictions*.table.json")).read_text())
    assert table["columns"][0] == "picture" and len(table["data"]) == 8

    assert first.info.run_id != second.info.run_id == resumed.info.run_id == tested.info.run_id
    curve = second.curve("val/loss") + resumed.curve("val/loss")
    assert curve == pytest.approx(pd.read_csv("b/metrics.csv")["val/loss"].tolist()) and len(curve) == 4

    assert [(r.info.run_group, r.info.job_type) for r in runs[4:]] == [("c", "fold"), ("c", "fold"), ("c", "cv")]
    assert [fold.summary["test/rmse"] for fold in folds] == [metrics(f"c/fold_0{i}")["test/rmse"] for i in (1, 2)]
    assert summary.summary["test/rmse_std"] == metrics("c")["test/rmse_std"]

    for stored, folder in ((first, "a"), (summary, "c")):
        [model] = [fetched(artifact) for artifact in stored.artifacts if artifact.type == "model"]
        assert predict(str(model), ["CCO"]).equals(predict(folder, ["CCO"]))
        card = json.loads((model / "card.json").read_text())
        assert card["sha256"] == hashlib.sha256((model / "best.ckpt").read_bytes()).hexdigest()


def test_a_stock_logger_on_a_stock_trainer(molecule_file):
    task, data = GraphTask(GCN()), MoleculeDataModule(path=molecule_file, targets="polar")
    fitter = trainer(3, logger=WandbLogger(project="toy"))
    fitter.fit(task, data)
    [scores] = fitter.test(task, data, verbose=False)
    wandb.finish()
    [stored] = stored_runs()
    assert stored.config["trainer"]["max_epochs"] == 3 and stored.config["data"]["init_args"]["targets"] == "polar"
    assert stored.summary["val/auroc"] == pytest.approx(max(stored.curve("val/auroc")))
    assert stored.curve("test/auroc") == [scores["test/auroc"]]
    assert "pred_polar" in predict(fetched(stored.artifacts[-1]), ["CCO"])


@pytest.mark.parametrize("nested", [False, True])
def test_the_sweep_files_command_sets_what_an_agent_chooses(molecule_file, monkeypatch, nested):
    sweep = yaml.safe_load((ROOT / "configs/sweeps/quickstart.yaml").read_text())
    chosen = {name: {"value": space.get("min") or space["values"][0]} for name, space in sweep["parameters"].items()}
    lr, steps = chosen["model.lr"]["value"], chosen["model.backbone.steps"]["value"]
    if nested:
        chosen = {"model": {"value": {"lr": lr, "backbone": {"steps": steps}}}}
    Path("chosen.yaml").write_text(yaml.safe_dump({"wandb_version": 1} | chosen))
    for name, value in {"SWEEP_ID": "sweep", "RUN_ID": "given", "SWEEP_PARAM_PATH": "chosen.yaml"}.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    assert sweep["command"][:2] == ["${env}", "lightning-gnn"] and sweep["command"][-1] == "${args}"
    run(*sweep["command"][2:-1], *create_sweep_command_args({"args": chosen})["args"], "--trainer.max_epochs=1")
    [stored], [config] = stored_runs(), Path("runs").glob("*/config.yaml")
    model = yaml.safe_load(config.read_text())["model"]["init_args"]
    assert (model["lr"], model["backbone"]["init_args"]["steps"]) == (lr, steps)
    assert (stored.info.run_id, stored.info.sweep_id) == ("given", "sweep") and sweep["metric"][
        "name"
    ] in stored.summary


class Unavailable(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.send_error(503)

    def log_message(self, *_):
        pass


class KillWandb(Callback):
    def on_train_epoch_start(self, trainer, _):
        for child in psutil.Process().children():
            if trainer.current_epoch == 1 and "wandb" in child.name():
                child.kill()
                child.wait()


@pytest.mark.parametrize(
    ("fault", "message"), [("no key", "not logged in"), ("503", "cannot be reached"), ("dies", "wandb failed")]
)
def test_trouble_with_wandb_is_told_and_costs_no_training(molecule_file, tmp_path, fault, message):
    args = ["fit", "--recipe", "molecules", "--data.path", molecule_file, "--data.targets", "[size]", "--wandb", "toy"]
    args += ["--trainer.max_epochs", 3, "--report", "false", "--run_dir", "run"]
    args += ["--trainer.callbacks", f"{__name__}.KillWandb"] * (fault == "dies")
    with loopback(Unavailable) as address:
        env = {"WANDB_BASE_URL": address, "WANDB_INIT_TIMEOUT": "2", "NETRC": str(tmp_path / "netrc")}
        env |= {"WANDB_MODE": "offline" if fault == "dies" else "online", "PYTHONPATH": str(ROOT)}
        env |= {"WANDB_API_KEY": "0" * 40} if fault == "503" else {}
        done = subprocess.run(command(*args), env=os.environ | env, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0 and message in done.stderr, done.stderr
    assert len(pd.read_csv("run/metrics.csv")) == 3 and metrics("run")
    assert fault == "dies" or len(stored_runs()[-1].curve("val/loss")) == 3
