"""Finding the molecules in a table."""

import re

from rdkit import rdBase

from lightning_gnn.data.molecules.featurizer import parse
from lightning_gnn.data.tables.numbers import is_number
from lightning_gnn.data.tables.table import Table
from lightning_gnn.errors import InputError, listing

_SMILES_NAME = re.compile(r"smiles|^(smi|mol|molecule|structure)$", re.IGNORECASE)
_MISTYPED_SMILES = re.compile(r"(?=(.*[Cc]){3})(Cl|Br|[BCNOPSFIcnos]|\[[^]]+]|[-\d=#/\\().%])+")
_SAMPLE = 30


def is_smiles(text: str) -> bool:
    with rdBase.BlockLogs():
        return not isinstance(parse(text.strip()), str)


def is_molecule_row(cells: list[str]) -> bool:
    """Whether a row is data. A header may well name a column `N` or `CO`, which are SMILES too."""
    if any(_SMILES_NAME.search(cell.strip()) and " " not in cell.strip() for cell in cells):
        return False
    if _MISTYPED_SMILES.fullmatch(cells[0].strip()):
        return True
    molecules = [cell for cell in cells if is_smiles(cell)]
    telling = len(cells) == 1 or any(len(cell.strip()) > 2 for cell in molecules) or any(map(is_number, cells))
    return bool(molecules) and telling


def find_smiles_column(table: Table, named: str | int | None, *, flag: str) -> str:
    """The named column; else the one whose name says so; else the one whose cells are molecules."""
    if named is not None or table.structure_column:
        return table.name_of(table.structure_column or "" if named is None else named)
    names = list(dict.fromkeys(table.columns))
    if len(names) == 1:
        return names[0]
    by_name = [name for name in names if _SMILES_NAME.search(name)]
    if len(by_name) == 1 and "smiles" in by_name[0].casefold():
        return by_name[0]
    found = (
        [name for name in by_name if _holds_molecules(table, name)]
        or [name for name in names if table.columns.count(name) == 1 and _holds_molecules(table, name)]
        or [name for name in by_name if "smiles" in name.casefold()]
    )
    if len(found) == 1:
        return found[0]
    problem = "several columns could hold the SMILES" if found else "no column holds SMILES, among"
    raise InputError(f"{table.source}: {problem}: {listing(map(repr, found or names))}. Name one with {flag}.")


def _holds_molecules(table: Table, name: str) -> bool:
    cells = table.values(name)
    sample = cells[cells != ""].head(_SAMPLE)
    flags = set(sample.str.upper()) <= {"Y", "N", "T", "F", "P"}
    return len(sample) > 0 and not flags and sample.map(is_smiles).mean() >= 0.5
