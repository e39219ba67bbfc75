"""Reading tables: delimited text, spreadsheets, Parquet, SMILES lists, SDF and DataFrames."""

import csv
import io
import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from typing import TypeAlias

import pandas as pd

from lightning_gnn.data.tables.chemistry import Row, sdf_rows, smi_rows
from lightning_gnn.data.tables.table import Table, cell_text
from lightning_gnn.data.text import format_suffix, read_bytes, text_lines
from lightning_gnn.errors import InputError, listing, require
from lightning_gnn.files import PathLike, existing_file

log = logging.getLogger(__name__)

TableSource: TypeAlias = PathLike | pd.DataFrame
IsData = Callable[[list[str]], bool]
"""Tells a row of data from a header or title, so that a file with no header loses no row."""

_SAMPLE_ROWS = 200
_CELLS_PER_CHUNK = 1_000_000
_SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(source: TableSource, is_data: IsData) -> Table:
    """A whole table. Columns of a file with no header are named "0", "1" and so on."""
    chunks = list(stream_table(source, is_data, rows=1_000_000))
    for chunk in chunks:
        for row, fault in chunk.faults.items():
            raise InputError(f"{chunk.source}, row {row}: {fault}.")
    return replace(chunks[0], frame=pd.concat([chunk.frame for chunk in chunks]))


def stream_table(source: TableSource, is_data: IsData, *, rows: int) -> Iterator[Table]:
    """A table in one or more chunks of at most so many rows."""
    if isinstance(source, pd.DataFrame):
        starts = range(0, max(len(source), 1), rows)
        return _typed_chunks("the table", (source.iloc[start : start + rows] for start in starts))
    require(isinstance(source, str | os.PathLike), f"A table is a file or a DataFrame, not a {type(source).__name__}.")
    path = existing_file(source)
    name, suffix = str(source), format_suffix(path)
    if suffix in (".parquet", ".pq"):
        return _typed_chunks(name, _parquet_frames(path, rows))
    if suffix in (".sdf", ".sd", ".mol", ".smi", ".smiles"):
        header, body = smi_rows(path) if suffix.startswith(".smi") else sdf_rows(path)
        structure = next(column for column in header if "smiles" in column.casefold())
        return _text_chunks(Table(name, pd.DataFrame(), structure_column=structure), header, body, rows)
    delimiter, body = ("", _sheet_rows(path, is_data)) if suffix in _SPREADSHEETS else _delimited_rows(path)
    header, body = _split_header(name, body, is_data)
    return _text_chunks(Table(name, pd.DataFrame(), delimiter), header, body, rows)


def _typed_chunks(name: str, frames: Iterable[pd.DataFrame]) -> Iterator[Table]:
    first = 1
    for frame in frames:
        yield Table(name, frame.set_axis(pd.RangeIndex(first, first + len(frame))))
        first += len(frame)


def _parquet_frames(path: Path, rows: int) -> Iterator[pd.DataFrame]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def to_frame(batch: pa.RecordBatch | pa.Table) -> pd.DataFrame:
        return batch.to_pandas(ignore_metadata=True, integer_object_nulls=True)

    try:
        with pq.ParquetFile(io.BytesIO(read_bytes(path)) if path.suffix.lower() == ".gz" else path) as file:
            yield from map(to_frame, file.iter_batches(rows) if file.metadata.num_rows else [file.read()])
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet: {error}") from error


def _sheet_rows(path: Path, is_data: IsData) -> Iterator[Row]:
    """Of the first sheet that holds data, so that a cover sheet is passed over."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = [sheet for sheet in map(book.get_sheet_by_name, shown) if sheet.start is not None]
    except CalamineError as error:
        raise InputError(f"{path} cannot be read as a spreadsheet: {error}. Save it as .xlsx or CSV.") from error
    require(sheets, f"{path} is empty.")
    if len(sheets) > 1:
        sheets.sort(key=lambda s: not any(is_data(list(map(cell_text, r))) for r in s.to_python(nrows=_SAMPLE_ROWS)))
        others = listing(repr(sheet.name) for sheet in sheets[1:])
        log.warning(f"{path}: reading the sheet {sheets[0].name!r}, and not {others}.")
    for number, cells in enumerate(sheets[0].to_python(), start=(sheets[0].start or (0, 0))[0] + 1):
        text = [cell_text(cell) for cell in cells]
        if any(text):
            yield number, text


def _delimited_rows(path: Path) -> tuple[str, Iterator[Row]]:
    csv.field_size_limit(max(csv.field_size_limit(), 2**24))
    lines = text_lines(path)
    sample = list(islice(lines, _SAMPLE_ROWS))
    if sample and (stated := re.match(r'"?sep=(.)', sample[0], re.IGNORECASE)):
        delimiter, sample[0] = stated[1], "\n"
    else:
        delimiter = _likeliest_delimiter(sample, "\t;,|" if format_suffix(path) in (".csv", ".tsv") else "\t;,| ")

    def rows() -> Iterator[Row]:
        text = chain(sample, lines)
        if delimiter == " ":
            text = chain(map(str.strip, text))
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=delimiter == " ", strict=True)
        number = 1
        try:
            for cells in reader:
                if "".join(cells).strip() or cells == [""]:  # the latter is "" alone: an empty cell
                    yield number, cells
                number = reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{path}, row {number}: {error}. Look for a stray quotation mark.") from error

    return delimiter, rows()


def _likeliest_delimiter(lines: list[str], candidates: str) -> str:
    """The first candidate that gives the most rows one width. csv.Sniffer trips over SMILES."""

    def agreement(delimiter: str) -> int:
        reader = csv.reader(map(str.strip, lines) if delimiter == " " else lines, delimiter=delimiter)
        widths = [len(cells) for cells in reader if cells]
        wide = [width for width in widths if width > 1]
        if not wide or 2 * len(wide) <= len(widths) - widths.index(wide[0]):
            return 0
        return Counter(wide).most_common(1)[0][1]

    scores = {delimiter: agreement(delimiter) for delimiter in candidates}
    if any(scores[delimiter] for delimiter in "\t;,"):
        scores.pop(" ", None)
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else ","


def _split_header(name: str, rows: Iterator[Row], is_data: IsData) -> tuple[list[str], Iterator[Row]]:
    sample = list(islice(rows, _SAMPLE_ROWS))
    require(sample, f"{name} is empty.")
    table = [cells for _, cells in sample]
    extents = [max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0) for cells in table]
    usual_extent = median_low(extents[len(extents) // 2 :])
    first_data = next((i for i, cells in enumerate(table) if is_data(cells)), len(table))
    width = len(table[min(first_data, len(table) - 1)])

    def could_be_header(i: int) -> bool:
        return extents[i] >= min(2, usual_extent) and not re.match(r"#( |$)|%", table[i][0])

    above = [i for i in range(first_data) if could_be_header(i)]
    full = [i for i in above if extents[i] >= usual_extent and len(table[i]) >= width]
    if above:
        start = max(full, key=extents.__getitem__) if full else above[-1]
        header, body = table[start], sample[start + 1 :]
    else:
        start = first_data if first_data < len(table) else 0
        header, body = [str(i) for i in range(max(map(len, table[start:])))], sample[start:]
    if start:
        log.info(f"{name}: the table starts at row {sample[start][0]}; the lines above are taken as a title.")
    return header, chain(body, rows)


def _text_chunks(template: Table, header: list[str], body: Iterator[Row], rows: int) -> Iterator[Table]:
    width = len(header)
    rows = max(1, min(rows, _CELLS_PER_CHUNK // width))
    chunk = list(islice(body, rows))
    while True:
        faults = {}
        for number, cells in chunk:
            if len(cells) == width:
                continue
            if "".join(cells[width:]).strip():
                faults[number] = (
                    f"{len(cells)} cells under a header of {width}. Name every column, "
                    f"and put quotes around a cell that holds {template.delimiter or 'a separator'!r}"
                )
                cells[width - 1 :] = [(template.delimiter or " ").join(cells[width - 1 :])]
            cells[:] = cells[:width] + [""] * (width - len(cells))
        numbers = pd.Index([number for number, _ in chunk], dtype="int64")
        frame = pd.DataFrame([cells for _, cells in chunk], index=numbers, columns=header, dtype="string")
        yield replace(template, frame=frame, faults=faults)
        if not (chunk := list(islice(body, rows))):
            return
