"""The node table's columns as features: which to use, and their encoding."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lightning_gnn.data.splits import PARTS
from lightning_gnn.data.tables.features import describe_numbers, encode_numbers
from lightning_gnn.data.tables.numbers import is_number, parse_numbers
from lightning_gnn.data.tables.table import Table
from lightning_gnn.data.targets import is_identifier_name
from lightning_gnn.errors import InputError, listing
from lightning_gnn.graph.packed import Array
from lightning_gnn.memory import require_memory

Column = dict[str, Any]
"""A `name` with `categories`, or with the `mean` and `std` that scale its numbers."""

_MOST_CATEGORIES = 1000
_FEWEST_ROWS_TO_JUDGE = 20
_SAMPLE = 200


def choose_columns(table: Table, besides: Sequence[str]) -> tuple[list[str], list[str]]:
    """The columns that can serve as features unasked, and notes on the others."""
    reasons = {name: _reason_to_skip(table, name) for name in table.columns if name and name not in besides}
    skipped = [f"{name!r} ({reason})" for name, reason in reasons.items() if reason]
    notes = [f"Not used as features: {listing(skipped)}. --data.feature_columns chooses."] if skipped else []
    return [name for name, reason in reasons.items() if not reason], notes


def _reason_to_skip(table: Table, name: str) -> str:
    if is_identifier_name(name):
        return "an identifier"
    if name.startswith(("pred_", "prob_")):
        return "a model's output"
    if holds_numbers(table, name):
        values = parse_numbers(table, name).values
        return "an identifier" if _look_like_ids(values[~np.isnan(values)]) else ""
    cells = table.values(name)
    cells = cells[cells != ""]
    if len(cells) == 0:
        return "empty"
    if cells.str.casefold().isin(PARTS).all():
        return "a split; see --data.split_column"
    sentences = cells.head(_SAMPLE).str.count(" ").mean() > 5
    return "free text" if sentences or cells.nunique() > min(_MOST_CATEGORIES, len(cells) / 2) else ""


def _look_like_ids(values: Array) -> bool:
    """Whole numbers that hardly repeat, and that either fill their range or are all long."""
    if len(values) < _FEWEST_ROWS_TO_JUDGE or (values != values.round()).any():
        return False
    dense_or_long = np.ptp(values) < 1.2 * len(values) or (
        values.min() >= 1e6 and np.median(values) >= values.max() / 10
    )
    return bool(dense_or_long or np.median(values) > 1e9) and len(np.unique(values)) >= 0.98 * len(values)


def holds_numbers(table: Table, name: str) -> bool:
    cells = table.cells(name)
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
        return bool(cells.notna().any())
    distinct = [cell for cell in table.values(name).unique()[:_SAMPLE] if cell]
    return 2 * sum(map(is_number, distinct)) > len(distinct)


def describe_column(table: Table, name: str, *, categorical: bool) -> Column:
    """All nodes are input to training, labelled or not, so all of them set the scaling."""
    if categorical or not holds_numbers(table, name):
        return {"name": name, "categories": sorted(set(table.values(name)) - {""})}
    return describe_numbers(table, name, slice(None), keep_flags=True)


def number_features(table: Table, columns: Sequence[Column], warnings: dict[int, str]) -> Array:
    require_memory((len(table), len(columns)), f"{table.source}: the features", "Name fewer --data.feature_columns.")
    x = np.empty((len(table), len(columns)), np.float32)
    for i, column in enumerate(columns):
        values, faults = encode_numbers(table, column)
        for position, fault in faults.items():  # a node's features reach its neighbours, so its row cannot be skipped
            raise InputError(f"{table.where(position)}, {fault}. Correct the cell, or leave it blank.")
        blank = f"{column['name']!r} is blank, so its usual value was used"
        warnings.update(dict.fromkeys(np.flatnonzero(np.isnan(values)).tolist(), blank))
        x[:, i] = np.nan_to_num(values)
    return x


def category_features(table: Table, column: Column, warnings: dict[int, str]) -> csr_array:
    cells = table.values(column["name"])
    codes = pd.Index(column["categories"], dtype="string").get_indexer(cells)
    for row in np.flatnonzero((codes < 0) & (cells != "").to_numpy(bool)).tolist():
        warnings[row] = f"training saw no {cells.iloc[row]!r} in {column['name']!r}"
    rows = np.flatnonzero(codes >= 0)
    return csr_array((np.ones(len(rows), np.float32), (rows, codes[rows])), (len(table), len(column["categories"])))
