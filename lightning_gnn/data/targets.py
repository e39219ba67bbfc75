"""Target columns: which kind each is, and its cells as numbers to train on."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np
import pandas as pd

from lightning_gnn.data.tables.numbers import NO_NUMBER, bound_of, is_number, parse_numbers, require_numbers
from lightning_gnn.data.tables.table import Table, cell_text
from lightning_gnn.errors import InputError, listing, require
from lightning_gnn.graph.packed import Array
from lightning_gnn.spec import ColumnKind, Target

_MOST_NUMBERED_CLASSES = 10
_MOST_CLASSES = 500
_NEGATIVE = re.compile(r"(in(?!hib|fect|duc)|un|no|neg|false|absent|decoy|low|miss|weak)|(n|f|.*-)$")
_POSITIVE = re.compile(r"(active|yes|true|pos|high)|(y|t|.*\+)$")
_WITH_UNIT = r"[<>~]?=?\s*[-+]?[\d.,]+(\s*%|\s+\S+|[munpµ]M)"
_NOT_MEASURED = ("nd", "n.d.", "n/d", "?", "tbd", "-", "--")


@dataclass(frozen=True)
class Labels:
    y: Array
    """Items × targets: values in the user's units, or class numbers. NaN where unknown."""
    bounds: Array
    """Like `y`: -1 where the true value is below it, 1 where above, else 0."""

    @property
    def labelled(self) -> Array:
        return np.flatnonzero(~np.isnan(self.y).all(axis=1))

    def take(self, items: Array) -> "Labels":
        return Labels(self.y[items], self.bounds[items])

    @classmethod
    def join(cls, parts: Sequence["Labels"]) -> "Labels":
        return cls(np.concatenate([part.y for part in parts]), np.concatenate([part.bounds for part in parts]))


def choose_targets(table: Table, named: Sequence[str | int] | str | None, *, besides: Sequence[str]) -> list[str]:
    """The named columns, or else the only one that could be a target."""
    if named:
        if isinstance(named, str) and "," in named and not table.find(named):
            named = [name.strip() for name in named.split(",")]
        names = [table.name_of(name) for name in ([named] if isinstance(named, str) else named)]
        require(len(set(names)) == len(names), f"--data.targets names a column twice: {listing(names)}.")
        for name in set(names) & set(besides):
            raise InputError(f"{table.source}: column {name!r} cannot be a target, as it is used as input.")
        return names
    others = [name for name in dict.fromkeys(table.columns) if name not in besides]
    candidates = [name for name in others if table.columns.count(name) > 1 or _could_be_target(table, name)]
    if len(candidates) == 1 and not is_identifier_name(candidates[0]):
        return candidates
    choices = listing(map(repr, candidates or others), most=30) or "there is none"
    raise InputError(
        f"{table.source}: say which columns to predict, with --data.targets '[NAME]'. Candidates: {choices}."
    )


def is_identifier_name(name: str) -> bool:
    return bool(re.search(r"(?i:(^|[\W_])(c?id|idx|index|no|num|number|row)\.?$)|[a-z]I[Dd]$|^Unnamed: |^#?$", name))


def _could_be_target(table: Table, name: str) -> bool:
    cells = table.values(name)
    cells = cells[cells != ""]
    return cells.nunique() > 1 and (cells.head(200).map(is_number).mean() > 0.5 or cells.nunique() <= len(cells) / 2)


def infer_targets(
    table: Table,
    names: Sequence[str],
    kinds: ColumnKind | dict[str, ColumnKind] | None,
    *,
    numbered_classes: bool = False,
) -> tuple[Target, ...]:
    """Each column's kind and classes. With `numbered_classes`, any recurring whole numbers are classes."""
    by_name = (
        {table.name_of(name): kind for name, kind in kinds.items()}
        if isinstance(kinds, dict)
        else dict.fromkeys(names, kinds)
    )
    return tuple(_infer_target(table, name, by_name.get(name), numbered_classes) for name in names)


def _infer_target(table: Table, name: str, kind: ColumnKind | None, numbered_classes: bool) -> Target:
    require(kind in (None, *get_args(ColumnKind)), f"target_kind must be one of {listing(get_args(ColumnKind))}.")
    place = f"{table.source}, column {name!r}"
    cells = table.values(name)
    filled = int((cells != "").sum())
    require(filled, f"{place} is empty, so there is nothing to learn.")
    numbers = parse_numbers(table, name)
    values = np.unique(numbers.values[~np.isnan(numbers.values)])
    words = cells.iloc[list(numbers.faults)]
    mostly_numbers = len(values) > 0 or words.map(is_number).any()

    if kind == "regression" or (kind is None and mostly_numbers):
        classes_instead = " If the column holds classes, set --data.target_kind multiclass." * (kind is None)
        require_numbers(table, name, mend=f"Write a plain number, or leave the cell blank.{classes_instead}")
        cells = cells.mask(np.isnan(numbers.values), "")
        most = _MOST_CLASSES if numbered_classes else _MOST_NUMBERED_CLASSES
        whole = not numbers.bounds.any() and (values == values.round()).all()
        two_codes = len(values) == 2 and (numbered_classes or abs(values).max() <= 2)
        if kind == "regression" or not (whole and (two_codes or len(values) <= min(most, filled / 5))):
            return Target(name=name, kind="regression")
    elif kind is None:
        _require_class_names(table, name)

    keys = _class_keys(cells)
    spellings = cells[keys != ""].groupby(keys).agg(lambda same: same.value_counts().index[0])
    classes = [spellings[key] for key in sorted(spellings.index, key=_class_order(keys[keys != ""].value_counts()))]
    require(len(classes) > 1, f"{place} holds only {classes[0]!r}, so there is nothing to learn.")
    require(
        len(classes) <= _MOST_CLASSES and (kind or len(classes) <= max(filled / 2, 2)),
        f"{place} has {len(classes):,} different values in {filled:,} rows ({listing(map(repr, classes), most=3)}), "
        "too many to be classes. Name another column, or make its cells plain numbers.",
    )
    require(kind != "binary" or len(classes) == 2, f"{place} is not binary: it holds {listing(map(repr, classes))}.")
    return Target(name=name, kind="binary" if len(classes) == 2 else "multiclass", classes=tuple(classes))


def _require_class_names(table: Table, name: str) -> None:
    """Measurements with units, and marks such as ND, would otherwise pass for classes."""
    cells = table.values(name)
    distinct = cells[cells != ""].drop_duplicates()
    as_classes = "If these are classes, set --data.target_kind multiclass."
    with_unit = distinct[distinct.str.fullmatch(_WITH_UNIT)]
    if len(with_unit) > max(2, len(distinct) / 2):
        raise InputError(
            f"{table.source}, column {name!r} holds numbers with units, such as {with_unit.iloc[0]!r}. "
            f"Write plain numbers, all in one unit. {as_classes}"
        )
    if len(distinct) > 2 and not distinct.str.contains("+", regex=False).any():
        for position in np.flatnonzero(cells.str.casefold().isin(_NOT_MEASURED)):
            place = table.where(position, name)
            raise InputError(f"{place}: {cells.iloc[position]!r} seems to be no class. Leave it blank. {as_classes}")


def _class_keys(cells: pd.Series) -> pd.Series:
    """What makes cells the same class: `Active` is `active`, and `1.0` is `1`."""

    def key(cell: str) -> str:
        return cell_text(float(cell.replace(",", "."))) if re.fullmatch(r"[+-]?\d+([.,]0*)?", cell) else cell.casefold()

    return cells.map({cell: key(cell) for cell in cells.unique()})


def _class_order(counts: pd.Series) -> Callable[[str], tuple[float, int, str]]:
    """Numbers by value and words by alphabet, but of two words the positive one last, or else the rarer."""

    def order(key: str) -> tuple[float, int, str]:
        if re.fullmatch(r"-?\d+", key):
            return float(key), 0, key
        if len(counts) != 2:
            return 0, 0, key
        return bool(_POSITIVE.match(key)) - bool(_NEGATIVE.match(key)), -counts[key], key

    return order


def read_labels(table: Table, targets: Sequence[Target]) -> Labels:
    y = np.empty((len(table), len(targets)))
    bounds = np.zeros(y.shape, np.int8)
    for i, target in enumerate(targets):
        require(
            table.find(target.name),
            f"{table.source} has no column {target.name!r}, which is what the model predicts. Give the true values "
            f"that name. Its columns are: {listing(table.columns)}.",
        )
        if target.kind == "regression":
            numbers = require_numbers(table, target.name)
            y[:, i] = numbers.values
            bounds[:, i] = np.where(numbers.bounds, numbers.bounds, _stated_bounds(table, target.name))
        else:
            y[:, i] = _class_numbers(table, target)
    return Labels(y, bounds)


def _stated_bounds(table: Table, name: str) -> Array | int:
    """ChEMBL keeps the `<` of a `Standard Value` in a column of its own, `Standard Relation`."""
    stem = re.fullmatch(r"(standard[ _])value", name, re.IGNORECASE)
    relation = stem and table.find(f"{stem[1]}relation")
    if not stem or not relation:
        return 0
    if units := table.find(f"{stem[1]}units"):
        used = set(table.values(units)[table.values(name) != ""]) - {""}
        require(len(used) < 2, f"{table.source}: {name!r} mixes units ({listing(sorted(used))}). Keep the rows of one.")
    return table.text(relation).str.strip("'").map(bound_of).to_numpy(np.int8)


def _class_numbers(table: Table, target: Target) -> Array:
    cells = table.values(target.name)
    known = {key: float(i) for i, key in enumerate(_class_keys(pd.Series(target.classes)))}
    numbers = _class_keys(cells).map(known).to_numpy(np.float64, na_value=np.nan)
    for position in np.flatnonzero(np.isnan(numbers) & ~cells.isin(["", NO_NUMBER]).to_numpy(bool)):
        raise InputError(
            f"{table.where(position, target.name)}: {cells.iloc[position]!r} is not one of the model's classes "
            f"({listing(map(repr, target.classes))}). Use those names, or leave the cell blank."
        )
    return numbers


def with_statistics(target: Target, training_values: Array) -> Target:
    values = training_values[~np.isnan(training_values)]
    require(len(values), f"The training split holds no value of {target.name!r}. Drop that target, or split otherwise.")
    if target.kind == "regression":
        return replace(target, mean=float(values.mean()), std=float(values.std()) or 1.0)
    if target.kind not in get_args(ColumnKind):
        return target
    counts = np.bincount(values.astype(int), minlength=len(target.classes))
    return replace(target, class_counts=tuple(counts.tolist()))
