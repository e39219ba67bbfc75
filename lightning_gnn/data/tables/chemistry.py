"""SMILES lists and SD files as rows of text."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from lightning_gnn.data.text import text_lines
from lightning_gnn.errors import InputError

Row = tuple[int, list[str]]
"""A row's number and its cells."""

_SD_FIELD = re.compile(r"^>[^<\n]*<([^>\n]*)>.*\n((?:.*\S.*\n)*)", re.MULTILINE)


def smi_rows(path: Path) -> tuple[list[str], Iterator[Row]]:
    """Lines of a SMILES and, after white space, a name; or of the columns that a header names."""
    numbered = enumerate((line.strip() for line in text_lines(path)), start=1)
    lines: Iterator[tuple[int, str]] = (
        (number, line) for number, line in numbered if line and not line.startswith("#")
    )
    first = next(lines, None)
    if first is None:
        raise InputError(f"{path} is empty.")
    separator = "\t" if "\t" in first[1] else None
    header = first[1].split(separator)
    if "smiles" not in header[0].casefold() and "smiles" not in map(str.casefold, header):
        header, separator, lines = ["smiles", "name"], None, chain([first], lines)
    return header, ((number, line.split(separator, len(header) - 1)) for number, line in lines)


def sdf_rows(path: Path) -> tuple[list[str], Iterator[Row]]:
    """A row per record: its structure as SMILES, its title, and its data fields."""
    fields = list(dict.fromkeys(name for record in _sd_records(path) for name, _ in _SD_FIELD.findall(record)))
    taken = {name.casefold() for name in fields}
    own = [f"sdf_{name}" if name in taken else name for name in ("smiles", "name")]

    def rows() -> Iterator[Row]:
        for number, record in enumerate(_sd_records(path), start=1):
            values = {name: value.rstrip("\n") for name, value in _SD_FIELD.findall(record)}
            title = record.partition("\n")[0]
            yield number, [_smiles(record), title, *(values.get(name, "") for name in fields)]

    return own + fields, rows()


def _sd_records(path: Path) -> Iterator[str]:
    lines: list[str] = []
    for line in text_lines(path):
        if line.startswith("$$$$"):
            yield "".join(lines)
            lines = []
        else:
            lines.append(line.rstrip("\r\n") + "\n")
    if "".join(lines).strip():
        yield "".join(lines)


def _smiles(record: str) -> str:
    from rdkit import Chem, rdBase

    with rdBase.BlockLogs():
        # An impossible structure still gets its SMILES, so that its error can name the cause.
        molecule = Chem.MolFromMolBlock(record) or Chem.MolFromMolBlock(record, sanitize=False)
    return Chem.MolToSmiles(molecule) if molecule else ""
