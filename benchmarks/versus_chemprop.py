"""Training and prediction beside Chemprop, which is installed in an environment of its own."""

import argparse
import json
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path
from statistics import mean, median

import pandas as pd

from benchmarks.common import OURS, Usage, header, measure, row
from lightning_gnn.files import data_root

KINDS = {"esol": "rmse", "freesolv": "rmse", "lipo": "rmse", "bace": "auroc", "bbbp": "auroc"}
ONE_THREAD = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "LOKY_MAX_CPU_COUNT": "1"}
ENVIRONMENT = Path(".venv-chemprop")


def chemprop() -> Path:
    if not (ENVIRONMENT / "bin/chemprop").exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([ENVIRONMENT / "bin/pip", "install", "torch==2.13.0", "chemprop==2.3.1"], check=True)
    return ENVIRONMENT / "bin/chemprop"


def train_ours(name: str, split: int, folder: Path, *more: object) -> tuple[Usage, dict[str, float]]:
    data = ["--data.path", data_root() / f"splits/{name}.csv", "--data.split_column", f"split{split}"]
    data += ["--data.targets=[y]", f"--trainer.accelerator={OPTIONS.device}"]
    usage = measure([*OURS, "fit", "--recipe", "molecules", *data, "--run_dir", folder, *more], **ONE_THREAD)
    return usage, json.loads((folder / "metrics.json").read_text())


def train_theirs(name: str, split: int, folder: Path, *more: object) -> Usage:
    kind = "regression" if KINDS[name] == "rmse" else "classification"
    data = ["-i", data_root() / f"splits/{name}.csv", "-s", "smiles", "--splits-column", f"split{split}"]
    data += ["--target-columns", "y", "--accelerator", OPTIONS.device]
    return measure([chemprop(), "train", *data, "-t", kind, "-o", folder, *more], **ONE_THREAD)


def predict_ours(scratch: Path) -> list[object]:
    where = [] if OPTIONS.device == "cpu" else [f"--trainer.accelerator={OPTIONS.device}"]
    return [*OURS, "predict", scratch / "ours", scratch / "in.csv", "-o", scratch / "out.csv", *where]


def training(names: list[str], scratch: Path, *, with_peer: bool) -> None:
    header("Set", "Validation", "Test", "Test by split", "CPU s", "Chemprop's CPU s", "Ratio")
    for name in names:
        usages, runs = zip(*(train_ours(name, split, scratch / f"{name}{split}") for split in range(3)), strict=True)
        val, test = ([run[f"{stage}/{KINDS[name]}"] for run in runs] for stage in ("val", "test"))
        cpu = mean(usage.cpu for usage in usages)
        theirs = train_theirs(name, 0, scratch / f"{name}-peer").cpu if with_peer else float("nan")
        by_split = ", ".join(f"{score:.3f}" for score in test)
        row(
            name,
            f"{mean(val):.3f}",
            f"{mean(test):.3f}",
            by_split,
            f"{cpu:.0f}",
            f"{theirs:.0f}",
            f"{theirs / cpu:.1f}",
        )


def write_smiles(count: int, path: Path) -> Path:
    smiles = pd.read_csv(data_root() / "moleculenet/hiv/raw/HIV.csv").smiles
    path.write_text("smiles\n" + "\n".join(islice(cycle(smiles), count)) + "\n")
    return path


def prediction(scratch: Path, rounds: int) -> None:
    from lightning_gnn.data.molecules.columns import is_smiles

    # The weights do not matter to the time, so both train briefly.
    train_ours("freesolv", 0, scratch / "ours", "--trainer.max_epochs", 3)
    train_theirs("freesolv", 0, scratch / "theirs", "--epochs", 3)
    table = pd.read_csv(write_smiles(20_100, scratch / "in.csv"))
    readable = table[table.smiles.map(is_smiles)]  # Chemprop stops at a bad one
    readable.head(20_000).to_csv(scratch / "in.csv", index=False)
    files = ["--model-paths", scratch / "theirs/model_0/best.pt", "-i", scratch / "in.csv", "-o", scratch / "out.csv"]
    commands = {
        "lightning-gnn": predict_ours(scratch),
        "chemprop": [chemprop(), "predict", *files, "--accelerator", OPTIONS.device],
    }
    turns = [list(map(measure, commands.values())) for _ in range(rounds)]
    walls = [median(usage.wall for usage in usages) for usages in zip(*turns, strict=True)]
    header("20,000 molecules", "Wall s", "Peak MB", "Ratio")
    for name, wall, usage in zip(commands, walls, turns[0], strict=True):
        row(name, f"{wall:.1f}", f"{usage.megabytes:.0f}", f"{wall / walls[0]:.1f}")


def memory(scratch: Path) -> None:
    train_ours("freesolv", 0, scratch / "ours", "--trainer.max_epochs", 3)
    header("Molecules", "Wall s", "Peak MB")
    for count in (100_000, 1_000_000):
        write_smiles(count, scratch / "in.csv")
        usage = measure(predict_ours(scratch))
        row(f"{count:,}", f"{usage.wall:.0f}", f"{usage.megabytes:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["training", "prediction", "memory"])
    parser.add_argument("--sets", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--without_peer", action="store_true", help="skip Chemprop's training, which takes 20 minutes")
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    OPTIONS = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if OPTIONS.what == "training":
            training(OPTIONS.sets, Path(folder), with_peer=not OPTIONS.without_peer)
        elif OPTIONS.what == "prediction":
            prediction(Path(folder), OPTIONS.rounds)
        else:
            memory(Path(folder))
