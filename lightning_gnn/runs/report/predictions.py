"""Held-out predictions as rows for a person to read."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lightning_gnn.runs.results import HeldOut
from lightning_gnn.tasks.targets import by_target


def prediction_rows(parts: Sequence[HeldOut]) -> pd.DataFrame:
    """A row per item, about the target that it misses most.

    `miss` is the error in training deviations, or the probability that went to wrong answers.
    """
    frames = [_answers(part) if part.task.level == "question" else _worst_targets(part) for part in parts]
    marked = (f.assign(part=i, item=part.items) for i, (f, part) in enumerate(zip(frames, parts, strict=True)))
    return pd.concat(marked, ignore_index=True)


def illustrated(rows: pd.DataFrame, parts: Sequence[HeldOut]) -> pd.DataFrame:
    """Some of those rows with each item's `picture`, a PNG or None, and its `input` in words."""
    targets = [target.name for target in parts[0].task.spec.targets]
    items = [(parts[part].data.records, item) for part, item in zip(rows["part"], rows["item"], strict=True)]
    pictures = pd.Series([records.picture(item) for records, item in items], rows.index, object)
    rows = rows.assign(picture=pictures, input=[records.caption(item, targets) for records, item in items])
    return rows[["picture", "input", "target", "true", "predicted", "miss"]]


def _answers(part: HeldOut) -> pd.DataFrame:
    records, target = part.data.records, part.task.spec.targets[0]
    true = [
        ",".join(records.answer_names(item, target)[int(choice)] for choice in row[~np.isnan(row)])
        for item, row in zip(part.items, part.labels.y, strict=True)
    ]
    predicted = part.task.columns(part.estimates[None], records, part.items)
    right = (predicted["pred_answer"] == true).to_numpy(bool)
    miss = np.where(
        right, 1 - predicted["prob_answer"], np.maximum(predicted["prob_answer"], 1 - predicted["prob_answer"])
    )
    return pd.DataFrame({"target": target.name, "true": true, "predicted": predicted["pred_answer"], "miss": miss})


def _worst_targets(part: HeldOut) -> pd.DataFrame:
    labels, rows = part.labels, np.arange(len(part.items))
    worst = pd.DataFrame({"target": "", "true": "", "predicted": "", "miss": np.full(len(rows), -1.0)})
    for i, (target, estimate) in enumerate(by_target(part.task.spec.targets, part.estimates)):
        y, bounds, estimated = labels.y[:, i], labels.bounds[:, i], estimate.numpy()
        if target.classes:
            miss = np.where(np.isnan(y), np.nan, 1 - estimated[rows, np.nan_to_num(y).astype(int)])
        else:
            error = estimated[:, 0] - y
            miss = np.where(error * bounds > 0, 0, abs(error) / target.std)
        worse = np.flatnonzero(miss > worst["miss"].to_numpy())
        if target.classes:
            true = [target.classes[int(c)] for c in y[worse]]
            predicted = [f"{target.classes[row.argmax()]} ({row.max():.0%})" for row in estimated[worse]]
        else:
            true = [f"{['', '>', '<'][bound]}{value:.4g}" for bound, value in zip(bounds[worse], y[worse], strict=True)]
            predicted = [f"{value:.4g}" for value in estimated[worse, 0]]
        found = {"target": target.name, "true": true, "predicted": predicted, "miss": miss[worse]}
        if len(worse):
            worst.loc[worse] = pd.DataFrame(found, index=worse)
    return worst
