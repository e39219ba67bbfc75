"""Users' files as bytes or as text, gzipped or not."""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

import charset_normalizer

from lightning_gnn.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference: nearly any bytes are valid as the last


def read_bytes(path: Path) -> bytes:
    try:
        return gzip.decompress(path.read_bytes()) if _gzipped(path) else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read: {error}. Check that the file is whole.") from error


def text_lines(path: Path) -> Iterator[str]:
    """The lines of a text file with their ends, read as they are needed."""
    content = read_bytes(path)
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=2)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or (match.encoding != "utf_16" and b"\0" in content):
        raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    encoding = "utf_8_sig" if match.encoding == "utf_8" else match.encoding
    raw = path.open("rb") if path.is_file() else io.BytesIO(content)  # a pipe can be read but once
    del content, matches, match
    with raw, io.TextIOWrapper(gzip.open(raw) if _gzipped(path) else raw, encoding, newline="") as file:
        yield from file


def format_suffix(path: Path) -> str:
    """The suffix that tells a file's format: `.csv` for `DATA.CSV.gz`."""
    return (path.with_suffix("") if _gzipped(path) else path).suffix.lower()


def _gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"
