"""The node table's header and ids, and finding the nodes that other files name."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from lightning_gnn.data.tables.numbers import is_number
from lightning_gnn.data.tables.read import TableSource, read_table
from lightning_gnn.data.tables.table import Table
from lightning_gnn.data.targets import is_identifier_name
from lightning_gnn.errors import InputError
from lightning_gnn.graph.packed import Array

_ID_NAME = re.compile(r"(node|vertex)([ _.]?(id|name))?|id", re.IGNORECASE)


def read_node_table(source: TableSource, expected: Iterable[str | int]) -> Table:
    """`expected` are columns that it should have. If all are positions, it needs no header."""
    if isinstance(source, pd.DataFrame) and (source.index.name or source.index.inferred_type == "string"):
        name = source.index.name or "id"
        source = source if name in source.columns else source.reset_index(names=name)
    expected = [str(name).casefold() for name in expected]
    words = {name for name in expected if not name.isdigit()}

    def is_data(cells: list[str]) -> bool:
        if any(cell.strip().casefold() in words or _ID_NAME.fullmatch(cell.strip()) for cell in cells):
            return False
        return any(map(is_number, cells)) or (bool(expected) and not words and len(cells) > 1)

    return read_table(source, is_data)


def find_id_column(table: Table) -> str:
    """The column that is called so, else the first that has a name: pandas and R put a row count before it."""
    named = [name for name in table.columns if name and not name.startswith("Unnamed: ")] or table.columns
    if called := [name for name in named if _ID_NAME.fullmatch(name)]:
        return called[0]
    row_count = table.columns[0] != named[0] and (is_identifier_name(named[0]) or _counts_rows(table, named[0]))
    return named[0] if row_count else table.columns[0]


def _counts_rows(table: Table, other: str) -> bool:
    first = table.frame.iloc[:, 0].astype("string")
    counting = any((first == pd.Series(range(i, i + len(table)), first.index).astype("string")).all() for i in (0, 1))
    return counting and table.text(other).is_unique and not table.text(other).head(50).map(is_number).all()


class NodeIds:
    """Ids are text, so `007` is not `7`. Only `7.0`, which tables make of it, is."""

    def __init__(self, table: Table, column: str) -> None:
        self.source, self.column, self.text = table.source, column, table.text(column)
        for position in np.flatnonzero((self.text == "").to_numpy(bool)):
            raise InputError(f"{table.where(position, column)}: the node has no id. Give it one, or remove the row.")
        keys = _keys(self.text)
        self._first = np.flatnonzero(~keys.duplicated().to_numpy())
        self._index = pd.Index(keys.iloc[self._first], dtype=object)
        self.first_rows = self.positions(self.text)
        """For each row, the first one with its id."""

    def __len__(self) -> int:
        return len(self.text)

    def __contains__(self, cell: str) -> bool:
        return cell.strip() in self._index

    def positions(self, ids: pd.Series) -> Array:
        """-1 for an unknown id."""
        codes, distinct = pd.factorize(ids)
        found = self._index.get_indexer(pd.Index(_keys(pd.Series(distinct, dtype="string")), dtype=object))
        positions: Array = np.append(self._first, -1)[found][codes]
        return positions

    def named_in(self, table: Table, column: str) -> Array:
        ids = table.text(column)
        positions = self.positions(ids)
        unknown = np.flatnonzero(positions < 0)
        for position in unknown:
            more = f" ({len(unknown):,} such rows)" if len(unknown) > 1 else ""
            raise InputError(f"{table.where(position, column)}: {self.unknown(ids.iloc[position])}{more}.")
        return positions

    def unknown(self, node: str) -> str:
        return f"node {node!r} is not in column {self.column!r} of {self.source}. Add it there, or remove it here"

    def is_data(self, cells: list[str]) -> bool:
        """Whether a row of a file about these nodes is data, not a header."""
        names_columns = len(cells) > 1 and all(re.match(r"source|target|from$|to$", c.casefold()) for c in cells[:2])
        return not names_columns and any(cell in self or is_number(cell) for cell in cells[:3])


def _keys(ids: pd.Series) -> pd.Series:
    return ids.str.replace(r"^(\d+)\.0$", r"\1", regex=True) if ids.str.endswith(".0").any() else ids
