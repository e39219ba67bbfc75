"""A table of molecules, and its encoding as graphs."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import rdkit

from lightning_gnn.cache import cached_arrays, digest
from lightning_gnn.data.molecules import featurizer
from lightning_gnn.data.molecules.columns import find_smiles_column, is_molecule_row
from lightning_gnn.data.molecules.head_start import ROWS_PER_CHUNK
from lightning_gnn.data.molecules.moleculenet import SETS, public_name, read_public
from lightning_gnn.data.molecules.parallel import featurize_all
from lightning_gnn.data.records import Encoded, Records, Source
from lightning_gnn.data.tables.features import describe_numbers, encode_numbers
from lightning_gnn.data.tables.read import stream_table
from lightning_gnn.data.tables.table import Table
from lightning_gnn.errors import InputError, require
from lightning_gnn.graph.packed import Array, PackedGraphs, pointers
from lightning_gnn.spec import Encoding

_MOST_ATOMS_DRAWN = 200
_USUAL_DEVIATIONS = 6


class Molecules(Records):
    format = "molecules"
    noun = "molecules"
    takes = "molecules: SMILES, or a CSV, TSV, Excel, Parquet, .smi or SDF file that holds them"
    options = ("smiles_column",)

    def __init__(self, table: Table, smiles_column: str, arrays: featurizer.Arrays, extra: Sequence[str] = ()) -> None:
        super().__init__(table)
        self.smiles_column, self.arrays, self.extra_columns = smiles_column, arrays, extra

    @classmethod
    def for_training(cls, table: Table, smiles_column: str, extra: Sequence[str]) -> "Molecules":
        """The rows that hold a molecule. The others are listed in `skipped`."""
        smiles = table.text(smiles_column).tolist()
        key = digest(featurizer.VERSION, featurizer.IDENTITIES, rdkit.__version__, smiles)
        arrays = cached_arrays("molecules", key, lambda: featurize_all(smiles, with_identity=True))
        failed, errors = arrays["failed"], arrays["errors"]
        require(
            len(table) == 0 or not failed.all(),
            f"{table.source}: column {smiles_column!r} holds no valid SMILES. Name another with --data.smiles_column.",
        )
        per_molecule = ("atom_counts", "edge_counts", "failed", *featurizer.IDENTITIES)
        kept = arrays | {name: arrays[name][~failed] for name in per_molecule} | {"errors": errors[:0]}
        molecules = cls(table.take(np.flatnonzero(~failed)), smiles_column, kept, extra)
        for position, error in zip(np.flatnonzero(failed), errors, strict=True):
            molecules.skipped.append(f"row {table.frame.index[position]}, {smiles[position][:80]!r}: {error}")
        return molecules

    @classmethod
    def stream(cls, source: Source, encoding: Encoding) -> Iterator[Records]:
        given = source.main
        public = isinstance(given, str) and public_name(given) in SETS and not Path(given).is_file()
        if not isinstance(given, str | os.PathLike | pd.DataFrame):
            given = _frame_of(given)
        column = None
        for table in [read_public(given)] if public else stream_table(given, is_molecule_row, rows=ROWS_PER_CHUNK):
            notes = []
            if column is None:
                column = _smiles_column(table, source.smiles_column, encoding)
                notes = [f"Reading SMILES from column {column!r}."] * (len(table.columns) > 1)
            molecules = cls(table, column, featurize_all(table.text(column).tolist(), with_identity=False))
            molecules.notes, molecules.public = notes, public
            yield molecules

    def describe(self, training: Array) -> Encoding:
        in_training = np.isin(np.arange(len(self)), training).repeat(self.arrays["atom_counts"])
        return Encoding(
            format=self.format,
            level="graph",
            node_features=featurizer.FEATURES,
            edge_types=featurizer.BOND_TYPES,
            extra_features=len(self.extra_columns),
            details={
                "featurizer": featurizer.VERSION,
                "smiles_column": self.smiles_column,
                "elements": np.unique(self.arrays["element"][in_training]).tolist(),
                "extra_columns": [describe_numbers(self.table, name, training) for name in self.extra_columns],
            },
        )

    def inherit(self, encoding: Encoding, training: Array) -> Encoding:
        """The graphs are the source's. Extra columns and known elements belong to the new head."""
        own = self.describe(training)
        return replace(own, details=own.details | {"featurizer": encoding.details["featurizer"]})

    def encode(self, encoding: Encoding) -> Encoded:
        version = encoding.details["featurizer"]
        require(version == featurizer.VERSION, f"The model needs featuriser version {version}. Upgrade lightning_gnn.")
        errors = dict(zip(np.flatnonzero(self.arrays["failed"]).tolist(), self.arrays["errors"].tolist(), strict=True))
        errors |= {self.table.frame.index.get_loc(row): fault for row, fault in self.table.faults.items()}
        warnings = self._unseen_elements(encoding.details["elements"])
        graphs = self._graphs
        if encoding.extra_features:
            extra = []
            for column in encoding.details["extra_columns"]:
                name = column["name"]
                require(self.table.find(name), f"The model also takes {name!r}. Give it a table with that column.")
                values, faults = encode_numbers(self.table, column)
                errors = faults | errors
                for row in np.flatnonzero(~(abs(values) <= _USUAL_DEVIATIONS)).tolist():
                    blank = np.isnan(values[row])
                    doubt = "is blank, so its training mean was used" if blank else "is far from its training values"
                    warnings[row] = f"{warnings.get(row, '')}; {name!r} {doubt}".removeprefix("; ")
                extra.append(np.nan_to_num(values))
            graphs = replace(graphs, per_graph={"extra": np.column_stack(extra)})
        return Encoded(graphs, {row: text for row, text in warnings.items() if row not in errors}, errors)

    def structure(self, items: Array) -> Sequence[object]:
        return [self.table.text(name).iloc[items].tolist() for name in (self.smiles_column, *self.extra_columns)]

    def picture(self, position: int) -> bytes | None:
        try:
            from rdkit.Chem.Draw import rdMolDraw2D
        except ImportError:  # it needs X11's libraries, which slim images lack
            return None
        molecule = featurizer.parse(str(self.table.cells(self.smiles_column).iloc[position]).strip())
        if isinstance(molecule, str) or molecule.GetNumAtoms() > _MOST_ATOMS_DRAWN:
            return None
        drawing = rdMolDraw2D.MolDraw2DCairo(240, 130)
        drawing.DrawMolecule(molecule)
        return bytes(drawing.GetDrawingText())

    @cached_property
    def _graphs(self) -> PackedGraphs:
        edges = np.ascontiguousarray(self.arrays["edges"].T, np.int64)
        return PackedGraphs(
            node_ptr=pointers(self.arrays["atom_counts"]),
            edge_ptr=pointers(self.arrays["edge_counts"]),
            x=self.arrays["x"],
            edge_index=edges[:2],
            edge_type=edges[2],
        )

    def _unseen_elements(self, seen: list[int]) -> dict[int, str]:
        elements = self.arrays["element"]
        atoms = np.flatnonzero(~np.isin(elements, seen))
        found: dict[int, set[str]] = {}
        for row, atom in zip(np.searchsorted(self._graphs.node_ptr, atoms, "right") - 1, atoms, strict=True):
            found.setdefault(int(row), set()).add(featurizer.element_symbol(int(elements[atom])))
        return {row: f"training saw no molecule with {' or '.join(sorted(names))}" for row, names in found.items()}


def _frame_of(smiles: Any) -> pd.DataFrame:
    try:
        cells = list(smiles)
    except TypeError as error:
        raise InputError(f"A {type(smiles).__name__} is not a list of SMILES.") from error
    for cell in cells:
        require(isinstance(cell, str) or pd.isna(cell) is True, f"SMILES are text, not {type(cell).__name__}.")
    return pd.DataFrame({"smiles": pd.Series(cells, dtype="string")})


def _smiles_column(table: Table, named: str | None, encoding: Encoding) -> str:
    """Of several candidates, the one that training used."""
    try:
        return find_smiles_column(table, named, flag="--smiles_column")
    except InputError:
        trained_on = encoding.details["smiles_column"]
        if named is None and trained_on in table.columns and not trained_on.isdigit():
            return str(trained_on)
        raise
