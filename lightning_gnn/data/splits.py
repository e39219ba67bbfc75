"""Dividing labelled items into training, validation and test sets, and into folds."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lightning_gnn.data.tables.table import Table
from lightning_gnn.data.targets import Labels
from lightning_gnn.errors import InputError, require
from lightning_gnn.graph.packed import Array
from lightning_gnn.spec import Target

PARTS = {"train": 0, "training": 0, "val": 1, "valid": 1, "validation": 1, "dev": 1, "test": 2, "testing": 2}


@dataclass(frozen=True)
class Split:
    method: str
    train: Array
    val: Array
    test: Array

    def __str__(self) -> str:
        return f"{len(self.train):,} train, {len(self.val):,} validation, {len(self.test):,} test ({self.method})"


@dataclass(frozen=True)
class Population:
    """The labelled items. A group is never divided, and strata are shared out evenly."""

    items: Array
    groups: Array
    strata: Array

    @classmethod
    def of(cls, labels: Labels, targets: Sequence[Target], groups: Array | None) -> "Population":
        """An item's stratum is the rarest class that it has in any target."""
        strata, rarity = np.zeros(len(labels.y), np.int64), np.full(len(labels.y), np.inf)
        numbered = 0
        for column, target in zip(labels.y.T, targets, strict=False):
            for number in range(len(target.classes)):
                members, numbered = column == number, numbered + 1
                rarer = members & (members.sum() < rarity)
                strata[rarer], rarity[rarer] = numbered, members.sum()
        return cls(labels.labelled, np.arange(len(strata)) if groups is None else groups, strata)

    def hold_out(self, items: Array, fractions: Sequence[float], seed: int) -> list[Array]:
        """The items left for training, then a part of about each fraction."""
        groups = np.unique(self.groups[items], return_inverse=True)[1]
        sizes = np.bincount(groups)
        strata = self.strata[items]
        rarest_first = np.lexsort((strata, np.bincount(strata)[strata]))
        stratum_of_group = strata[rarest_first][np.unique(groups[rarest_first], return_index=True)[1]]

        # A group that would fill over half of a part is left for training, unless the smaller ones are too few.
        asked, ascending = np.flatnonzero(fractions), np.sort(sizes)
        needed = max(len(asked) - 1, int(np.searchsorted(ascending.cumsum(), sum(fractions) * len(items) / 2)))
        half_part = min((f for f in fractions if f), default=0) * len(items) / 2
        largest = max(half_part, ascending[max(min(needed, len(sizes) - 2), 0)])
        order = np.random.default_rng(seed).permutation(np.flatnonzero(sizes <= largest))
        # Each stratum's groups are spread evenly along one line, from which the parts are cut.
        place = np.zeros(len(sizes))
        for stratum in np.unique(stratum_of_group):
            members = order[stratum_of_group[order] == stratum]
            place[members] = (sizes[members].cumsum() - sizes[members] / 2) / sizes[members].sum()
        order = order[place[order].argsort(kind="stable")]
        wanted = np.cumsum([max(1, round(f * len(items))) if f else 0 for f in fractions], dtype=float)
        wanted *= min(1, sizes[order].sum() / max(wanted[-1], 1))
        ends = np.searchsorted(sizes[order].cumsum() - sizes[order] / 2, wanted, "right")
        part_of_group, start = np.full(len(sizes), len(fractions)), 0
        for later, part in zip(range(len(asked) - 1, -1, -1), asked, strict=True):
            end = max(min(ends[part], len(order) - later), start + 1)  # each part gets a group at least
            part_of_group[order[start:end]], start = part, end
        return [items[part_of_group[groups] == part] for part in (len(fractions), *range(len(fractions)))]

    def split(self, method: str, sizes: Sequence[float], seed: int) -> Split:
        require(
            len(sizes) == 3 and min(sizes) >= 0 and sizes[0] > 0 and abs(sum(sizes) - 1) < 1e-6,
            f"split_sizes must be three fractions (train, validation, test) that add up to 1, not {list(sizes)}.",
        )
        parts = self.hold_out(self.items, sizes[1:], seed)
        self._require_filled([part for part, size in zip(parts, sizes, strict=True) if size], method)
        return Split(method, *parts)

    def folds(self, method: str, count: int, val_fraction: float, seed: int) -> list[Split]:
        """Each item is tested once. Each fold takes its validation items from its training ones."""
        from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

        groups, strata = self.groups[self.items], self.strata[self.items]
        distinct = len(np.unique(groups))
        require(2 <= count <= distinct, f"--folds must be from 2 to {distinct}, the number of separable items.")
        if count <= np.bincount(strata).max() < len(strata):
            stratified = StratifiedKFold if distinct == len(groups) else StratifiedGroupKFold
            splitter = stratified(count, shuffle=True, random_state=seed)
        else:
            # GroupKFold evens out the folds' sizes only if it does not shuffle, so the groups are renumbered for it.
            splitter = GroupKFold(count)
            groups = np.random.default_rng(seed).permutation(distinct)[np.unique(groups, return_inverse=True)[1]]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # a class rarer than the folds; scoring names it
            pairs = list(splitter.split(groups, strata, groups))
        splits = []
        for fold, (rest, test) in enumerate(pairs):
            train, val = self.hold_out(self.items[rest], [val_fraction], seed * count + fold)
            self._require_filled([train, test, *([val] if val_fraction else [])], method)
            splits.append(Split(f"{method}, fold {fold + 1} of {count}", train, val, self.items[test]))
        return splits

    def given(self, table: Table, column: str, val_fraction: float, seed: int) -> Split:
        """The user's split. If it names no validation rows, they are taken from its training rows."""
        cells = table.values(column).iloc[self.items]
        part = cells.str.casefold().map(PARTS).to_numpy(float, na_value=np.nan)
        for i in np.flatnonzero(np.isnan(part)):
            raise InputError(f"{table.where(self.items[i], column)}: {cells.iloc[i]!r} is not train, val or test.")
        train, val, test = (self.items[part == number] for number in range(3))
        require(len(train), f"{table.source}, column {column!r}: no labelled row is marked 'train'.")
        if len(val):
            return Split(f"column {column!r}", train, val, test)
        train, val = self.hold_out(train, [val_fraction], seed)
        return Split(f"column {column!r}, with validation rows drawn from its training rows", train, val, test)

    def _require_filled(self, parts: list[Array], method: str) -> None:
        groups = len(np.unique(self.groups[self.items]))
        require(
            all(map(len, parts)),
            f"{len(self.items):,} labelled items in {groups:,} groups are too few for a {method} split. "
            "Add data, or choose another --data.split.",
        )
