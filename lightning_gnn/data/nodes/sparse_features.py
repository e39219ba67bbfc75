"""Features in a file of their own: JSON of id to indices, or rows of id, feature and value."""

import json
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from lightning_gnn.data.nodes.ids import NodeIds
from lightning_gnn.data.tables.numbers import require_numbers
from lightning_gnn.data.tables.read import read_table
from lightning_gnn.data.tables.table import cell_text
from lightning_gnn.data.text import format_suffix, text_lines
from lightning_gnn.errors import InputError, listing, require
from lightning_gnn.files import existing_file
from lightning_gnn.graph.packed import Array


@dataclass(frozen=True)
class SparseFeatures:
    """Features go by name, so an index may be as large as a hash."""

    names: list[str]
    matrix: csr_array
    notes: list[str]

    def scales(self) -> list[float]:
        largest = np.zeros(len(self.names))
        np.maximum.at(largest, self.matrix.indices, abs(self.matrix.data))
        scales: list[float] = np.where(largest > 0, largest, 1).tolist()
        return scales

    def encode(self, known: Sequence[str], scales: Sequence[float], warnings: dict[int, str]) -> csr_array:
        entries = self.matrix.tocoo()
        columns = pd.Index(known, dtype=object).get_indexer(pd.Index(self.names, dtype=object))[entries.col]
        seen = columns >= 0
        for row, column in zip(entries.row[~seen].tolist(), entries.col[~seen].tolist(), strict=True):
            warnings[row] = f"training saw no feature {self.names[column]!r}"
        values = (entries.data[seen] / np.array(scales)[columns[seen]]).astype(np.float32)
        return csr_array((values, (entries.row[seen], columns[seen])), (entries.shape[0], len(known)))


def read_sparse_features(given: Any, ids: NodeIds) -> SparseFeatures:
    is_file = isinstance(given, str | os.PathLike)
    source = str(given) if is_file else "the features"
    if is_file and format_suffix(existing_file(given)) == ".json":
        given = _load_json(given)
    nodes, features, values = (
        _from_mapping(given, ids, source) if isinstance(given, Mapping) else _from_rows(given, ids)
    )
    require(len(nodes), f"{source} holds no features.")

    codes, names = pd.factorize(features, sort=True)
    keys, which, counts = np.unique(nodes * len(names) + codes, return_inverse=True, return_counts=True)
    matrix = csr_array((np.bincount(which, values) / counts, np.divmod(keys, len(names))), (len(ids), len(names)))
    notes = [f"{len(names):,} sparse features from {source}."]
    if repeats := len(nodes) - len(keys):
        notes.append(f"{repeats:,} repeated feature entries count once, with their mean value.")
    if bare := int((np.diff(matrix.indptr) == 0).sum()):
        notes.append(f"{bare:,} nodes have no sparse features.")
    return SparseFeatures(list(map(str, names)), matrix, notes)


def _load_json(path: Any) -> Mapping[Any, Any]:
    try:
        content = json.loads("".join(text_lines(existing_file(path))))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from error
    require(isinstance(content, dict), f'{path} must map ids to their features, like {{"a": [3, 17]}}.')
    return dict(content)


def _from_mapping(content: Mapping[Any, Any], ids: NodeIds, source: str) -> tuple[Array, pd.Series, Array]:
    """A node's features are a list of those that it has, or a mapping of them to values."""
    keys = [cell_text(key).strip() for key in content]
    positions = ids.positions(pd.Series(keys, dtype="string"))
    features: list[str] = []
    values: list[float] = []
    for key, position, entry in zip(keys, positions, content.values(), strict=True):
        require(position >= 0, f"{source}: {ids.unknown(key)}.")
        given = list(entry.values()) if isinstance(entry, Mapping) else [1] * len(entry) if _is_indices(entry) else None
        if given is None or not all(isinstance(value, int | float) and math.isfinite(value) for value in given):
            raise InputError(
                f"{source}: node {key!r} needs a list of the features that it has, like [3, 17], "
                'or their values by name, like {"3": 0.5}. Dense vectors belong in columns of the node table.'
            )
        features += map(cell_text, entry)
        values += given
    return positions.repeat([len(entry) for entry in content.values()]), pd.Series(features), np.array(values, float)


def _is_indices(entry: Any) -> bool:
    """A long list of 0 and 1 alone is a dense vector, not indices."""
    if not isinstance(entry, list | tuple):
        return False
    if not all(isinstance(item, int | str) or (isinstance(item, float) and item.is_integer()) for item in entry):
        return False
    return len(entry) < 4 or not set(entry) <= {0, 1}


def _from_rows(given: Any, ids: NodeIds) -> tuple[Array, pd.Series, Array]:
    table = read_table(given, ids.is_data)
    columns = [name for name in table.columns if name]
    require(
        len(columns) in (2, 3),
        f"{table.source} must have the columns id, feature and perhaps value. It has: {listing(map(repr, columns))}.",
    )
    features = table.text(columns[1])
    values = require_numbers(table, columns[2]).values if columns[2:] else np.ones(len(table))
    for position in np.flatnonzero(np.isnan(values) | (features == "").to_numpy(bool)):
        raise InputError(f"{table.where(position)}: the feature or its value is blank. Fill it in, or remove the row.")
    return ids.named_in(table, columns[0]), features, values
