"""The data module for molecules."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lightning_gnn.data.module import DataModule
from lightning_gnn.data.molecules.columns import find_smiles_column, is_molecule_row
from lightning_gnn.data.molecules.moleculenet import SETS, public_name, read_public
from lightning_gnn.data.molecules.records import Molecules
from lightning_gnn.data.splits import Split
from lightning_gnn.data.tables.read import read_table
from lightning_gnn.data.targets import choose_targets, infer_targets
from lightning_gnn.errors import listing, require
from lightning_gnn.graph.packed import Array
from lightning_gnn.spec import ColumnKind, Target

_CHEMBL_ASSAY_COLUMNS = ("Standard Type", "Target Name")


@dataclass(kw_only=True, eq=False, repr=False)
class MoleculeDataModule(DataModule):
    """Molecules with measured properties, from a file, a DataFrame or a public set."""

    path: str | Path | None = None
    """A CSV, TSV, Excel, Parquet, .smi or SDF file, gzipped or not."""
    name: str | None = None
    """A public set: esol, freesolv, lipo, bace, bbbp, tox21, clintox, hiv, chembl2321810 or descriptors."""
    frame: Any = None
    """A pandas DataFrame, in place of a file."""
    targets: list[str | int] | str | None = None
    """The columns to predict. Needed if more than one could be."""
    target_kind: ColumnKind | dict[str, ColumnKind] | None = None
    """The kind of all targets, or of some by name. By default it is inferred."""
    smiles_column: str | int | None = None
    """The column of SMILES. By default it is found."""
    extra_columns: list[str | int] | None = None
    """Numeric columns, such as pH, that the model also takes as input."""
    split: Literal["scaffold", "random"] = "scaffold"
    """A scaffold split keeps the molecules of one Murcko scaffold together."""
    split_column: str | int | None = None
    """A column of train, val and test, in place of `split`."""

    @property
    def molecules(self) -> Molecules:
        assert isinstance(self.records, Molecules)
        return self.records

    def read(self) -> Molecules:
        given = [source for source in (self.path, self.frame, self.name) if source is not None]
        require(given, "Name the molecules: --data.path FILE, or --data.name for a public set.")
        require(len(given) == 1, "Give only one of path, name and frame. For your own file, use --recipe molecules.")
        require(self.split in ("scaffold", "random"), "split must be 'scaffold' or 'random'.")
        table = read_public(self.name) if self.name else read_table(given[0], is_molecule_row)
        column = find_smiles_column(table, self.smiles_column, flag="--data.smiles_column")
        molecules = Molecules.for_training(table, column, [table.name_of(name) for name in self.extra_columns or ()])
        molecules.notes.append(f"SMILES are in column {column!r}.")
        if repeats := len(molecules) - len(np.unique(molecules.arrays["canonical"])):
            molecules.notes.append(f"{repeats:,} rows repeat a molecule of an earlier row.")
        for name in filter(None, map(table.find, _CHEMBL_ASSAY_COLUMNS)):
            if len(kinds := sorted(set(table.values(name)) - {""})) > 1:
                molecules.notes.append(f"Warning: rows of several {name!r} are pooled: {listing(kinds, most=4)}.")
        return molecules

    def find_targets(self) -> tuple[Target, ...]:
        molecules, table = self.molecules, self.molecules.table
        named: Sequence[str | int] | str | None = self.targets
        if self.name and not named:
            named = SETS[public_name(self.name)].targets or [name for name in table.columns if name != "smiles"]
        inputs = [molecules.smiles_column, *molecules.extra_columns]
        if self.split_column is not None:
            inputs.append(table.name_of(self.split_column))
        return infer_targets(table, choose_targets(table, named, besides=inputs), self.target_kind)

    def split_method(self) -> str:
        return self.split

    def groups(self) -> Array:
        """Repeats of a molecule, and its stereoisomers, stay together in a random split too."""
        return self.molecules.arrays["scaffold" if self.split == "scaffold" else "flat"]

    def make_split(self) -> Split:
        if self.split_column is None:
            return super().make_split()
        split, flat = self.given_split(self.split_column), self.molecules.arrays["flat"]
        if leaked := np.isin(flat[np.r_[split.val, split.test]], flat[split.train]).sum():
            self.molecules.notes.append(f"Warning: {leaked:,} held-out rows of your split repeat a training molecule.")
        return split
