"""Writing a result that arrives in chunks, in the format that its file name asks for."""

import gzip
import re
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import pandas as pd

from lightning_gnn.data.text import format_suffix
from lightning_gnn.errors import require
from lightning_gnn.files import PathLike, atomic_path

_SHEET_ROWS = 1_048_576
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]*[1-9])?")


def write_table(chunks: Iterable[pd.DataFrame], target: PathLike) -> None:
    """Write CSV (gzipped if named so), TSV, .xlsx or Parquet. The file appears whole or not at all."""
    target = Path(target)
    suffix, gzipped = format_suffix(target), target.suffix.lower() == ".gz"
    require(
        suffix not in (".xls", ".ods", ".sdf", ".smi", ".json", ".npy", ".npz", ".pt", ".ckpt")
        and not (gzipped and suffix in (".xlsx", ".parquet")),
        f"{target}: that format cannot be written. Name a .csv, .csv.gz, .tsv, .xlsx or .parquet file.",
    )
    with atomic_path(target) as partial:
        if suffix == ".xlsx":
            _write_sheet(chunks, partial)
        elif suffix == ".parquet":
            _write_parquet(chunks, partial)
        else:
            with (gzip.open if gzipped else open)(partial, "wt", encoding="utf-8", newline="") as file:
                write_csv(chunks, file, delimiter="\t" if suffix == ".tsv" else ",")


def write_csv(chunks: Iterable[pd.DataFrame], file: IO[str], *, delimiter: str = ",") -> None:
    for number, chunk in enumerate(chunks):
        chunk.to_csv(file, sep=delimiter, index=False, header=number == 0, lineterminator="\n")


def _write_sheet(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    import xlsxwriter

    # Users' text stays text, even where it looks like a formula or a link.
    options = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(path, options) as book:
        sheet, written = book.add_worksheet(), 0
        sheet.add_write_handler(str, lambda sheet, row, column, text, *_: sheet.write_string(row, column, text))
        for chunk in chunks:
            rows: list[list[Any]] = [] if written else [list(map(str, chunk.columns))]
            rows += map(list, zip(*(_sheet_cells(cells) for _, cells in chunk.items()), strict=True))
            require(written + len(rows) <= _SHEET_ROWS, "A sheet cannot hold so many rows. Write a .csv file.")
            for row in rows:
                cells = [cell if isinstance(cell, int | float | None) else str(cell) or None for cell in row]
                sheet.write_row(written, 0, cells)
                written += 1


def _sheet_cells(cells: pd.Series) -> list[object]:
    """Text becomes numbers only if a sheet would show each exactly as it is written. So 007 stays text."""
    values = cells.astype(object).where(cells.notna(), None).tolist()
    if all(isinstance(cell, str) and _PLAIN_NUMBER.fullmatch(cell) for cell in values if cell not in (None, "")):
        return [cell and float(cell) for cell in values]
    return values


def _write_parquet(chunks: Iterable[pd.DataFrame], path: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    frames = iter(chunks)
    head = next(frames)
    require(head.columns.is_unique, "Parquet cannot hold two columns of one name. Write a .csv file.")
    first = pa.Table.from_pandas(head, preserve_index=False)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame, first.schema, preserve_index=False))
