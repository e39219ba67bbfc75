"""A trained model's results on held-out items, as files and as a summary for a person."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd
from torch import Tensor

from lightning_gnn.data.module import DataModule
from lightning_gnn.data.targets import Labels
from lightning_gnn.graph.packed import Array
from lightning_gnn.tasks.base import Task
from lightning_gnn.tasks.targets import unscored_targets


@dataclass(frozen=True)
class HeldOut:
    """A model's estimates for the validation or the test items of a data module."""

    stage: str
    task: Task
    data: DataModule
    items: Array
    estimates: Tensor

    @classmethod
    def after(cls, stage: str, task: Task, data: DataModule) -> Self:
        """From the validation or test that the task has just been through."""
        assert task.outputs is not None
        return cls(stage, task, data, task.outputs.items.numpy(), task.outputs.estimates)

    @property
    def labels(self) -> Labels:
        return self.data.labels_for(self.task.spec).take(self.items)

    def scores(self) -> dict[str, float]:
        return {f"{self.stage}/{name}": value for name, value in self.task.scores(self.estimates, self.labels).items()}

    def baseline_scores(self) -> dict[str, float]:
        guess = self.task.baseline(self.data.records, self.data.labels.take(self.data.parts.train), self.items)
        return {f"baseline/{name}": value for name, value in self.task.scores(guess, self.labels).items()}

    def caveats(self) -> list[str]:
        part = {"val": "validation", "test": "test"}[self.stage]
        return [f"In the {part} set, {reason}." for reason in unscored_targets(self.task.spec.targets, self.labels)]

    def table(self) -> pd.DataFrame:
        records = self.data.records
        return beside(
            records.table.frame.iloc[self.items], self.task.columns(self.estimates[None], records, self.items)
        )


@dataclass(frozen=True)
class Finished:
    """The outcome of a `fit`, or of all the folds of a `cv`. The lists have an entry per fold."""

    folder: Path
    metrics: dict[str, float]
    data: DataModule
    tasks: list[Task]
    held_out: list[HeldOut]
    """The test items, or else the validation items. Empty if there are neither."""
    curves: list[pd.DataFrame]


def beside(cells: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """The input's columns, then ours. One of the input's that has a name of ours gets `input_` before it."""
    taken = {*cells.columns, *added.columns}

    def free_name(name: str) -> str:
        while name in taken:
            name = f"input_{name}"
        return name

    cells = cells.rename(columns={name: free_name(name) for name in added.columns if name in cells.columns})
    return pd.concat([cells, added.set_axis(cells.index)], axis=1)


def score_rows(metrics: dict[str, float]) -> list[list[str]]:
    """A header, then a row per score, with a column for each of validation, test and baseline."""
    titles = {"val": "validation", "test": "test", "baseline": "trivial baseline"}
    stages = [stage for stage in titles if any(key.startswith(f"{stage}/") for key in metrics)]
    deviations = {f"{key}_std" for key in metrics}
    names = dict.fromkeys(key.partition("/")[2] for key in metrics if "/" in key and key not in deviations)

    def cell(key: str) -> str:
        spread = f" ± {metrics[f'{key}_std']:.2g}" if f"{key}_std" in metrics else ""
        return f"{metrics[key]:#.4g}{spread}" if key in metrics else "–"

    rows = [[name, *(cell(f"{stage}/{name}") for stage in stages)] for name in names]
    return [["", *(titles[stage] for stage in stages)], *rows]


def score_text(metrics: dict[str, float], *, most_rows: int = 25) -> str:
    rows = score_rows(metrics)
    if len(rows) > most_rows:
        rows = [row for row in rows if "/" not in row[0]]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows)
