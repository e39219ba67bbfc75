import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from tests.helpers import SMILES, FileServer, loopback, molecule_rows, run, write_rows

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
torch.set_num_threads(1)

PUBLIC_DATA = os.environ.get("LIGHTNING_GNN_DATA")


@pytest.fixture(scope="session", autouse=True)
def isolated_home(tmp_path_factory):
    """No test sees the user's caches or data, unless it asks for `public_data`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LIGHTNING_GNN_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("OMP_NUM_THREADS", "1")
        patch.setenv("WANDB_MODE", "offline")
        patch.setenv("WANDB_ERROR_REPORTING", "false")
        patch.setenv("NO_PROXY", "127.0.0.1")
        for name in ("WANDB_CACHE_DIR", "WANDB_CONFIG_DIR", "WANDB_DATA_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("wandb")))
        for name in ("LIGHTNING_GNN_DATA", "LIGHTNING_GNN_ZOO", "WANDB_API_KEY"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)


@pytest.fixture
def said(caplog):
    """What the product has logged, as `said.text`."""
    caplog.set_level("INFO", "lightning_gnn")
    return caplog


@pytest.fixture
def server():
    """The address at which the folder `served` is served."""
    Path("served").mkdir()
    with loopback(FileServer) as address:
        yield address


@pytest.fixture
def own_home(monkeypatch, tmp_path):
    monkeypatch.setenv("LIGHTNING_GNN_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def public_data(monkeypatch):
    if not PUBLIC_DATA or not Path(PUBLIC_DATA, "planetoid").is_dir():
        pytest.skip("needs the public data under LIGHTNING_GNN_DATA")
    monkeypatch.setenv("LIGHTNING_GNN_DATA", PUBLIC_DATA)
    return Path(PUBLIC_DATA)


@pytest.fixture(scope="session")
def molecule_file(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("molecules") / "molecules.csv", molecule_rows(SMILES))


@pytest.fixture(scope="session")
def molecule_run(tmp_path_factory, molecule_file, isolated_home):
    """A finished run that predicts `size`, a number, and `polar`, yes or no."""
    folder = tmp_path_factory.mktemp("run")
    data = ["--data.path", molecule_file, "--data.targets", "[size,polar]", "--data.split", "random"]
    run("fit", "--recipe", "molecules", *data, "--trainer.max_epochs", 60, "--run_dir", folder)
    return folder
