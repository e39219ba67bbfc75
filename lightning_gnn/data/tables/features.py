"""Columns as input features, scaled the way that the training rows were."""

from typing import Any

import numpy as np

from lightning_gnn.data.tables.numbers import parse_numbers, require_numbers
from lightning_gnn.data.tables.table import Table
from lightning_gnn.errors import require
from lightning_gnn.graph.packed import Array


def describe_numbers(table: Table, name: str, training: Array | slice, *, keep_flags: bool = False) -> dict[str, Any]:
    """With `keep_flags`, a column of 0 and 1 is left as it is, and so stays sparse."""
    values = require_numbers(table, name).values[training]
    require(not np.isnan(values).all(), f"{table.source}: column {name!r} is blank in all training rows.")
    if keep_flags and ((values == 0) | (values == 1) | np.isnan(values)).all():
        return {"name": name, "mean": 0.0, "std": 1.0}
    return {"name": name, "mean": float(np.nanmean(values)), "std": float(np.nanstd(values)) or 1.0}


def encode_numbers(table: Table, column: dict[str, Any]) -> tuple[Array, dict[int, str]]:
    """Standardised values, NaN where blank, and by position what is wrong with a cell."""
    numbers = parse_numbers(table, column["name"])
    faults = {row: f"column {column['name']!r}: {fault}" for row, fault in numbers.faults.items()}
    return ((numbers.values - column["mean"]) / column["std"]).astype(np.float32), faults
