"""Test RMSE from 300 training molecules: from scratch, and fine-tuned from ggnn-molecules-base."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import mean

import numpy as np
import pandas as pd

from benchmarks.common import header, metrics_of, quiet, row
from lightning_gnn import MoleculeDataModule
from lightning_gnn.files import data_root

STARTS = [[], ["--pretrained=ggnn-molecules-base", "--trainer.max_epochs=20"]]
SIZES = {"train": 300, "val": 50}
DRAWS = 2


def splits(name: str) -> Iterator[pd.DataFrame]:
    """Three splits, with `smiles`, `y` and `part`. No held-out molecule is in the pretraining pool."""
    for seed in range(3):
        if name == "chembl2321810":
            data = MoleculeDataModule(name=name, split="random", split_seed=seed)
            part = np.select(
                [np.isin(data.everything, data.parts.val), np.isin(data.everything, data.parts.test)],
                ["val", "test"],
                "train",
            )
            yield pd.DataFrame({"smiles": data.records.table.text("smiles"), "y": data.labels.y[:, 0], "part": part})
        else:
            yield pd.read_csv(data_root() / f"splits/{name}.csv").rename(columns={f"split{seed}": "part"})


def errors(table: pd.DataFrame, seed: int, path: Path) -> list[float]:
    parts = (rows.sample(SIZES.get(part, len(rows)), random_state=seed) for part, rows in table.groupby("part"))
    pd.concat(parts).to_csv(path, index=False)
    data = ["--data.path", path, "--data.targets=[y]", "--data.split_column=part", "--seed_everything", seed]
    return [metrics_of("fit", "--recipe=molecules", *data, *start)["test/rmse"] for start in STARTS]


if __name__ == "__main__":
    quiet()
    header("Set", "From scratch", "Fine-tuned", "Change", "Runs won")
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("esol", "freesolv", "lipo", "chembl2321810"):
            runs = [errors(table, seed, Path(scratch, "a.csv")) for table in splits(name) for seed in range(DRAWS)]
            fresh, tuned = map(mean, zip(*runs, strict=True))
            won = f"{sum(b < a for a, b in runs)} of {len(runs)}"
            row(name, f"{fresh:.3f}", f"{tuned:.3f}", f"{tuned / fresh - 1:+.1%}", won)
