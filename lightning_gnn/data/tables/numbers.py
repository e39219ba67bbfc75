"""Columns of numbers as people write them: decimal commas, grouped digits, and bounds like <5."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lightning_gnn.data.tables.table import Table
from lightning_gnn.errors import InputError

NO_NUMBER = "None"
"""A blank in ChEMBL's exports. Among words it may well be a class."""

_RELATIONS = {"<": -1, "<=": -1, "≤": -1, "<<": -1, ">": 1, ">=": 1, "≥": 1, ">>": 1, "=": 0}
_RELATION = re.compile(r"(<[=<]?|>[=>]?|[≤≥=])?\s*(.*)", re.DOTALL)
_GROUPED = r"[1-9]\d{{0,2}}([{group} '’])\d{{3}}(?:\1\d{{3}})*"
_NUMBER = r"[+-]?(?:(?:\d+|" + _GROUPED + r")(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?"
_WITH_POINT = re.compile(_NUMBER.format(mark=".", group=","))
_WITH_COMMA = re.compile(_NUMBER.format(mark=",", group="."))
_TYPOGRAPHY = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " "})


@dataclass(frozen=True)
class Numbers:
    values: NDArray[np.float64]
    """NaN where a cell is blank or no number."""
    bounds: NDArray[np.int8]
    """-1 where the true value is below this one, 1 where it is above, else 0."""
    faults: dict[int, str]
    """By position, why a filled cell is no number."""


def bound_of(relation: str) -> int:
    """The bound that a sign such as `<=` stands for."""
    return _RELATIONS.get(relation, 0)


def is_number(cell: str) -> bool:
    return not np.isnan(_readings(cell.strip())[1:]).all()


def parse_numbers(table: Table, column: str) -> Numbers:
    cells = table.cells(column)
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells):
        values = cells.to_numpy(np.float64, na_value=np.nan)
    else:
        text = table.values(column).replace(NO_NUMBER, "")
        try:
            values = text.mask(text == "", "nan").astype("float64").to_numpy()
        except ValueError:
            return _parse_written(text, decimal_comma_file=table.delimiter == ";")
    faults = {int(i): f"{values[i]} is not a finite number" for i in np.flatnonzero(np.isinf(values))}
    return Numbers(np.where(np.isinf(values), np.nan, values), np.zeros(len(values), np.int8), faults)


def require_numbers(table: Table, column: str, *, mend: str = "Correct the cell, or leave it blank.") -> Numbers:
    numbers = parse_numbers(table, column)
    for position, fault in numbers.faults.items():
        more = f" ({len(numbers.faults):,} such cells in all)" if len(numbers.faults) > 1 else ""
        raise InputError(f"{table.where(position, column)}: {fault}{more}. {mend}")
    return numbers


def _parse_written(text: pd.Series, *, decimal_comma_file: bool) -> Numbers:
    """Read each cell both ways. The cells that allow one way only settle those that allow two."""
    codes, distinct = pd.factorize(text)
    bounds, point, comma = np.array([_readings(cell) for cell in distinct]).T
    only_point, only_comma = np.isnan(comma) & ~np.isnan(point), np.isnan(point) & ~np.isnan(comma)
    values = np.array(np.where(np.isnan(point), comma, point))
    unsure = np.abs(point - comma) > 0
    has_comma = np.array(["," in cell for cell in distinct])
    if only_comma.any() and not only_point.any():
        values[unsure] = comma[unsure]
    elif only_comma.any():
        values[unsure] = np.nan
    elif not only_point.any():
        # With semicolons between its cells, a file has commas in its decimals.
        settled = decimal_comma_file and not (unsure & ~has_comma).any()
        values[unsure & has_comma] = comma[unsure & has_comma] if settled else np.nan

    def fault(code: int) -> str:
        if unsure[code]:
            return f"{distinct[code]!r} could be {point[code]:g} or {comma[code]:g}; write numbers like 1234.5"
        return f"{distinct[code]!r} is not a number"

    failed = np.flatnonzero(np.isnan(values)[codes] & (text != "").to_numpy(bool))
    return Numbers(values[codes], bounds[codes].astype(np.int8), {int(i): fault(codes[i]) for i in failed})


def _readings(cell: str) -> tuple[int, float, float]:
    """A cell's bound, its value given a decimal point, and its value given a decimal comma."""
    parts = _RELATION.fullmatch(cell.translate(_TYPOGRAPHY))
    assert parts is not None
    relation, digits = parts.groups()

    def value(pattern: re.Pattern[str], group: str) -> float:
        if not pattern.fullmatch(digits):
            return math.nan
        number = float(re.sub(f"[{group} '’]", "", digits).replace(",", "."))
        return number if math.isfinite(number) else math.nan

    return bound_of(relation), value(_WITH_POINT, ","), value(_WITH_COMMA, ".")
