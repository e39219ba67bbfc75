"""A table as the user wrote it, which can say where any cell came from."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lightning_gnn.errors import InputError, require, suggestion

# What R, pandas, Excel and databases write for "no value".
_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>"]


@dataclass(frozen=True)
class Table:
    source: str
    frame: pd.DataFrame
    """The cells, untouched, indexed by the row numbers that the user sees."""
    delimiter: str = ""
    structure_column: str | None = None
    """The column of SMILES, where the file's format settles it."""
    faults: dict[int, str] = field(default_factory=dict)
    """By row number, why a row's cells could not be matched with the columns."""
    row_word: str = "row"

    def __len__(self) -> int:
        return len(self.frame)

    @cached_property
    def columns(self) -> list[str]:
        return [str(name).strip() for name in self.frame.columns]

    def find(self, name: str) -> str | None:
        """The column of this name, else the one that differs from it only in case and spacing."""
        if name in self.columns:
            return name
        alike = {column for column in self.columns if _folded(column) == _folded(name)}
        return alike.pop() if len(alike) == 1 else None

    def name_of(self, name: str | int) -> str:
        """Like `find`, for a column that must be there."""
        found = self.find(str(name))
        if found is None:
            raise InputError(f"{self.source} has no column {str(name)!r}. {suggestion(str(name), self.columns)}")
        return found

    def cells(self, name: str) -> pd.Series:
        name = self.name_of(name)
        count = self.columns.count(name)
        require(count == 1, f"{self.source} has {count} columns named {name!r}. Rename all but the one to use.")
        return self.frame.iloc[:, self.columns.index(name)]

    def text(self, name: str) -> pd.Series:
        """A column as text, without the space around it."""
        cells = self.cells(name)
        if pd.api.types.is_float_dtype(cells) or cells.dtype == object:
            cells = cells.map(cell_text, na_action="ignore")
        return cells.astype("string").fillna("").str.strip()

    def values(self, name: str) -> pd.Series:
        """Like `text`, with the usual marks of a missing value made blank."""
        text = self.text(name)
        return text.mask(text.isin(_MISSING), "")

    def where(self, position: int | np.integer[Any], column: str | None = None) -> str:
        place = f"{self.source}, {self.row_word} {self.frame.index[position]}"
        return place if column is None else f"{place}, column {column!r}"

    def take(self, positions: NDArray[Any]) -> Self:
        return replace(self, frame=self.frame.iloc[positions])


def cell_text(cell: object) -> str:
    """A typed cell as a spreadsheet would show it: 7.0 is "7"."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(cell)


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
