"""Public data: found under LIGHTNING_GNN_DATA, or downloaded there, checked, on first use."""

import gzip
import hashlib
import json
import os
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path, PurePosixPath

from filelock import FileLock

from lightning_gnn.errors import InputError, listing, require
from lightning_gnn.files import atomic_path, data_root, home
from lightning_gnn.transfer import download

CHECKSUMS: dict[str, dict[str, str | None]] = json.loads(Path(__file__).with_name("checksums.json").read_text())
"""By folder, the SHA-256 of each file. A file without one is checked by its reader's counts."""


_may_download = ContextVar("may_download", default=True)


class NotAtHand(InputError):
    """A public set would have to be downloaded."""


@contextmanager
def without_downloads() -> Iterator[None]:
    token = _may_download.set(False)
    try:
        yield
    finally:
        _may_download.reset(token)


def find_public(folder: str) -> Path | None:
    """The folder of a public set, if all its files are at hand."""
    for root in (data_root(), home() / "data"):
        if all((root / folder / name).is_file() for name in CHECKSUMS[folder]):
            return root / folder
    return None


def fetch_public(folder: str, urls: Mapping[str, str]) -> Path:
    """The folder of a public set. `urls` gives, for each file, its address or that of its archive."""
    if found := find_public(folder):
        return found
    if not _may_download.get():
        raise NotAtHand(f"{data_root() / folder} is missing.")
    target = data_root() / folder
    if not os.access(next(parent for parent in (target, *target.parents) if parent.exists()), os.W_OK):
        target = home() / "data" / folder
    target.mkdir(parents=True, exist_ok=True)
    with FileLock(target / ".lock"), tempfile.TemporaryDirectory() as scratch:
        missing = [name for name in CHECKSUMS[folder] if not (target / name).is_file()]
        for url in dict.fromkeys(urls[name] for name in missing):
            names = [name for name in missing if urls[name] == url]
            by_hand = f"Get it another way, and put {listing(missing)} (unpacked) in {data_root() / folder}."
            try:
                download(url, Path(scratch, "download"))
                contents = {name: _unpack(Path(scratch, "download"), url, f"{folder}/{name}") for name in names}
            except (OSError, EOFError, KeyError, zlib.error, tarfile.TarError, zipfile.BadZipFile) as error:
                raise InputError(f"Could not download {url} ({type(error).__name__}). {by_hand}") from error
            for name, content in contents.items():
                intact = CHECKSUMS[folder][name] in (None, hashlib.sha256(content).hexdigest())
                require(intact, f"{name} from {url} does not have its known SHA-256, and was not kept. {by_hand}")
            for name, content in contents.items():
                with atomic_path(target / name) as partial:
                    partial.write_bytes(content)
    return target


def _unpack(file: Path, url: str, wanted: str) -> bytes:
    """Members are read by name and never extracted, so an archive cannot write anywhere."""
    path = PurePosixPath(wanted)
    if url.endswith(".zip"):
        with zipfile.ZipFile(file) as archive:
            return archive.read({PurePosixPath(name).name: name for name in archive.namelist()}[path.name])
    if url.endswith(".tar.gz"):
        with tarfile.open(file) as tar:
            member = tar.extractfile(str(path.relative_to(path.parts[0])))
            return member.read() if member else b""
    return gzip.decompress(file.read_bytes()) if url.endswith(".gz") else file.read_bytes()
