"""Using a trained model on new input: predict, embed and evaluate."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from lightning import LightningModule, Trainer
from torch import Tensor

from lightning_gnn.data.formats import stream_records
from lightning_gnn.data.module import data_fingerprint
from lightning_gnn.data.records import Records, Source
from lightning_gnn.data.targets import Labels
from lightning_gnn.errors import require
from lightning_gnn.files import PathLike
from lightning_gnn.graph.packed import Array
from lightning_gnn.progress import progress_bar
from lightning_gnn.runs.results import beside
from lightning_gnn.tasks.base import Task
from lightning_gnn.tasks.ensemble import members_of
from lightning_gnn.tasks.origin import Origin
from lightning_gnn.tasks.running import Step, embedding, estimate, run_model
from lightning_gnn.tasks.targets import unscored_targets
from lightning_gnn.zoo.load import load_pretrained

log = logging.getLogger(__name__)

Model = LightningModule | PathLike


def predict(
    model: Model,
    data: Any,
    *,
    edges: Any = None,
    features: Any = None,
    smiles_column: str | None = None,
    trainer: Trainer | None = None,
) -> pd.DataFrame:
    """A row per input row: its cells, then `pred_*`, `prob_*`, `std_*`, `warning` and `error`.

    `model` is a trained task or anything that `load_pretrained` takes. `data` is a path, a public
    set's name, a DataFrame, a list of SMILES, or PyG graphs. A node table takes `edges` and
    `features` beside it. A `trainer` brings its devices and precision.
    """
    return _joined(stream_predictions(model, Source(data, edges, features, smiles_column), trainer), data)


def embed(
    model: Model,
    data: Any,
    *,
    edges: Any = None,
    features: Any = None,
    smiles_column: str | None = None,
    trainer: Trainer | None = None,
) -> pd.DataFrame:
    """Like `predict`, with the vector that the head sees in `emb_0`, `emb_1` and so on."""
    return _joined(stream_embeddings(model, Source(data, edges, features, smiles_column), trainer), data)


def evaluate(
    model: Model,
    data: Any,
    *,
    edges: Any = None,
    features: Any = None,
    smiles_column: str | None = None,
    trainer: Trainer | None = None,
) -> dict[str, float]:
    """Scores on labelled input. Given by name, the public set of its training is scored on the test split."""
    return score(model, Source(data, edges, features, smiles_column), trainer)


def score(model: Model, source: Source, trainer: Trainer | None) -> dict[str, float]:
    members = _members(model)
    task, estimates, labels = members[0], [], []
    for chunk in _chunks(members, source, estimate, trainer):
        known = chunk.records.labels(task.spec.targets, chunk.items)
        scored = _held_out(members, chunk, known)
        if scored.any():
            estimates.append(task.combine(chunk.values)[scored])
            labels.append(known.take(scored))
    require(labels, "The input has no readable row with a label, so there is nothing to score.")
    joined = Labels.join(labels)
    for reason in unscored_targets(task.spec.targets, joined):
        log.warning(f"{reason}.")
    return {f"test/{name}": value for name, value in task.scores(torch.cat(estimates), joined).items()}


def stream_predictions(model: Model, source: Source, trainer: Trainer | None) -> Iterator[pd.DataFrame]:
    members = _members(model)
    for chunk in _chunks(members, source, estimate, trainer):
        yield chunk.table(members[0].columns(chunk.values, chunk.records, chunk.items))


def stream_embeddings(model: Model, source: Source, trainer: Trainer | None) -> Iterator[pd.DataFrame]:
    """Members of an ensemble share no space, so their vectors are set side by side."""
    for chunk in _chunks(_members(model), source, embedding, trainer):
        yield chunk.table(pd.DataFrame(torch.cat(list(chunk.values), dim=1).numpy()).add_prefix("emb_"))


@dataclass(frozen=True)
class _Chunk:
    records: Records
    items: Array
    """Positions of the rows that could be read."""
    values: Tensor
    """Members × items × columns."""
    warnings: dict[int, str]
    errors: dict[int, str]
    differs: bool

    def table(self, added: pd.DataFrame) -> pd.DataFrame:
        rows = range(len(self.records))
        added = added.set_axis(self.items).reindex(rows)
        notes = {
            "warning": pd.Series([self.warnings.get(row, "") for row in rows], dtype="string"),
            "error": pd.Series([self.errors.get(row, "") for row in rows], dtype="string"),
        }
        if "warning" in added:
            notes["warning"] = (notes["warning"] + "; " + added.pop("warning").fillna("")).str.strip("; ")
        return beside(self.records.table.frame, pd.concat([added, pd.DataFrame(notes)], axis=1))


def _chunks(members: list[Task], source: Source, step: Step, trainer: Trainer | None) -> Iterator[_Chunk]:
    rows = failed = warned = 0
    with progress_bar("Predicting", None, "rows") as bar:
        for records in stream_records(source, members[0].spec.encoding):
            for note in records.notes:
                log.info(note)
            encodings = [records.encode(member.spec.encoding) for member in members]
            warnings = {row: text for encoded in encodings for row, text in encoded.warnings.items()}
            errors = {row: text for encoded in encodings for row, text in encoded.errors.items()}
            items = np.setdiff1d(np.arange(len(records)), list(errors)).astype(np.int64)
            values = [run_model(m, e.graphs, items, step, trainer) for m, e in zip(members, encodings, strict=True)]
            rows, failed, warned = rows + len(records), failed + len(errors), warned + len(warnings)
            bar.update(len(records))
            yield _Chunk(records, items, torch.stack(values), warnings, errors, _differs(members, records, items))
    if failed:
        log.warning(f"{failed:,} of {rows:,} rows could not be read. `predict` gives the causes under `error`.")
    if warned:
        log.warning(f"{warned:,} of {rows:,} rows have a warning.")


def _held_out(members: list[Task], chunk: _Chunk, labels: Labels) -> Array:
    """Which readable rows to score."""
    records, origins = chunk.records, _origins_named_like(members, chunk.records)
    scored: Array = np.any(~np.isnan(labels.y), axis=1, keepdims=True)[:, 0]
    if not origins:
        return scored
    if not records.public:
        log.warning(
            f"The model was trained on a file named {origins[0].source}. Scores on rows that it saw flatter it."
        )
    elif chunk.differs:
        log.warning("The model's test split does not apply to it, so all of it is scored.")
    # Training numbers its items without the rows that cannot be read.
    elif (test := np.isin(range(len(chunk.items)), reduce(np.intersect1d, [o.test.numpy() for o in origins]))).any():
        log.info(f"Scoring the {test.sum():,} {records.noun} of the model's test split.")
        return scored & test
    else:
        log.warning(f"The model was trained on {origins[0].source} and kept none of it back. These scores flatter it.")
    return scored


def _origins_named_like(members: list[Task], records: Records) -> list[Origin]:
    return [m.origin for m in members if m.origin and m.origin.source == Path(records.table.source).name]


def _differs(members: list[Task], records: Records, items: Array) -> bool:
    """Whether this is a public set of the training data's name, but another edition of it."""
    origins, targets = _origins_named_like(members, records), members[0].spec.targets
    if not (records.public and origins):
        return False
    differs = origins[0].fingerprint != data_fingerprint(records, items, records.labels(targets, items))
    if differs:
        log.warning(f"This {origins[0].source} differs from the {origins[0].source} that the model was trained on.")
    return differs


def _members(model: Model) -> list[Task]:
    return members_of(load_pretrained(model) if isinstance(model, str | os.PathLike) else model)


def _joined(chunks: Iterator[pd.DataFrame], data: Any) -> pd.DataFrame:
    table = pd.concat(chunks, ignore_index=True)
    return table.set_axis(data.index) if isinstance(data, pd.DataFrame | pd.Series) else table
