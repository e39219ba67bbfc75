"""An edge list: which columns are which, and its rows as distinct edges."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lightning_gnn.data.nodes.ids import NodeIds
from lightning_gnn.data.tables.numbers import require_numbers
from lightning_gnn.data.tables.table import Table
from lightning_gnn.data.targets import is_identifier_name
from lightning_gnn.errors import InputError, listing, require
from lightning_gnn.graph.packed import Array

EdgeColumns = dict[str, str | None]
"""By role, the column's name."""

_USUAL_NAMES = {
    "source": r"(source|src|from)([ _]?(id|node))?",
    "target": r"(target|dst|dest|destination|to)([ _]?(id|node))?",
    "weight": r"(edge[ _]?)?weights?",
    "type": r"(edge[ _]?)?type|relation",
}
_MOST_TYPES = 200
_FEWEST_MATRIX_COLUMNS = 10


@dataclass(frozen=True)
class Edges:
    index: Array
    """Sources and targets, sorted by target. An undirected edge is there both ways."""
    weight: Array | None
    type: Array | None
    type_names: tuple[str, ...]
    columns: EdgeColumns
    notes: list[str]


def find_edge_columns(table: Table, named: EdgeColumns) -> EdgeColumns:
    """Roles that are not named go by the usual names, and the two ends else by position. "" means no column."""
    columns = {role: table.name_of(name) if name else None for role, name in named.items() if name is not None}
    for role, usual in _USUAL_NAMES.items():
        free = (name for name in table.columns if name not in columns.values())
        columns.setdefault(role, next((name for name in free if re.fullmatch(usual, name, re.IGNORECASE)), None))
    rest = [name for name in table.columns if name not in columns.values() and not re.match("Unnamed: |$", name)]
    require(
        columns["source"] or len(rest) < max(len(table), _FEWEST_MATRIX_COLUMNS),
        f"{table.source} has {len(table):,} rows of {len(rest):,} columns, like a matrix. "
        "Write a row per edge, with its two node ids.",
    )
    if len(rest) > 2 and _numbers_the_edges(table, *rest[:3]):
        del rest[0]
    for role in ("source", "target"):
        if columns[role] is None:
            require(rest, f"{table.source} needs two columns of node ids. It has: {listing(map(repr, table.columns))}.")
            columns[role] = rest.pop(0)
    return {role: columns[role] for role in _USUAL_NAMES}


def _numbers_the_edges(table: Table, first: str, second: str, third: str) -> bool:
    """Whether the first column is the edge's own id, as in `txn_id, sender, receiver`."""
    if re.fullmatch(r"(edge[ _]?)?(id|index)", first, re.IGNORECASE):
        return True
    a_pair_follows = is_identifier_name(second) == is_identifier_name(third)
    return is_identifier_name(first) and a_pair_follows and table.text(first).is_unique


def read_edges(table: Table, ids: NodeIds, columns: EdgeColumns, *, directed: bool) -> Edges:
    try:
        source, target = (ids.named_in(table, str(columns[role])) for role in ("source", "target"))
    except InputError as error:
        hint = " If other columns hold the edges' ends, name them with --data.source_column and --data.target_column."
        raise InputError(f"{error}{hint * (len(table.columns) > 2)}") from error
    weight = _weights(table, columns["weight"]) if columns["weight"] else None
    kind, names = _types(table, columns["type"]) if columns["type"] else (np.int64(0), ("edge",))

    def key(a: Array, b: Array) -> Array:
        return (b * len(ids) + a) * len(names) + kind

    wanted = source != target
    keys = (key(source, target) if directed else key(np.minimum(source, target), np.maximum(source, target)))[wanted]
    if weight is None:
        keys.sort()
        keys = keys[np.diff(keys, prepend=-1) > 0]
    else:
        keys, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
        weight = (np.bincount(which, weight[wanted]) / counts).astype(np.float32)
    notes = _describe(table, columns, len(keys), int(wanted.sum()), directed=directed)

    if not directed:
        (pairs, kind) = np.divmod(keys, len(names))
        keys = np.concatenate([keys, key(*np.divmod(pairs, len(ids)))])
        if weight is not None:
            weight = np.tile(weight, 2)[keys.argsort()]
        keys.sort()
    pairs, kind = np.divmod(keys, len(names))
    index = np.empty((2, len(pairs)), np.int64)
    np.divmod(pairs, len(ids), out=(index[1], index[0]))
    if lone := np.count_nonzero(np.bincount(index.ravel(), minlength=len(ids)) == 0):
        notes.append(f"{lone:,} of the {len(ids):,} nodes have no edge.")
    return Edges(index, weight, kind if columns["type"] else None, names, columns, notes)


def _weights(table: Table, column: str) -> Array:
    numbers = require_numbers(table, column, mend="Correct the cell.")
    for position in np.flatnonzero(~(numbers.values >= 0) | (numbers.bounds != 0)):
        raise InputError(f"{table.where(position, column)}: a weight must be a number, 0 or more.")
    return numbers.values


def _types(table: Table, column: str) -> tuple[Array, tuple[str, ...]]:
    codes, names = pd.factorize(table.text(column), sort=True)
    require(
        len(names) <= _MOST_TYPES,
        f"{table.source}, column {column!r}: {len(names):,} edge types are over the limit of {_MOST_TYPES}. "
        "Name another with --data.type_column, or '' for none.",
    )
    return codes.astype(np.int64), tuple(map(str, names)) or ("edge",)


def _describe(table: Table, columns: EdgeColumns, distinct: int, between_two: int, *, directed: bool) -> list[str]:
    roles = ", ".join(f"{role} {name!r}" for role, name in columns.items() if name)
    notes = [f"{distinct:,} {'directed' if directed else 'undirected'} edges from {table.source}: {roles}."]
    if unused := [name for name in table.columns if name and name not in columns.values()]:
        notes.append(
            f"Edge columns not used: {listing(map(repr, unused))}. See --data.weight_column, --data.type_column."
        )
    if repeats := between_two - distinct:
        notes.append(f"{repeats:,} repeated edges count once{', with their mean weight' * bool(columns['weight'])}.")
    if loops := len(table) - between_two:
        notes.append(f"{loops:,} self-loops are collapsed: a model always sees a node's own state.")
    return notes
