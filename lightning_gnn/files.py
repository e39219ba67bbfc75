"""Where the product keeps its files, and how it writes them without leaving halves."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs

from lightning_gnn.errors import InputError

PathLike = str | os.PathLike[str]


def home() -> Path:
    """The folder of caches and of the user's own zoo."""
    chosen = os.environ.get("LIGHTNING_GNN_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("lightning_gnn")


def data_root() -> Path:
    """The root of raw public data."""
    chosen = os.environ.get("LIGHTNING_GNN_DATA")
    return Path(chosen).expanduser() if chosen else home() / "data"


def bundled(name: str) -> Path:
    """A folder that ships inside the wheel, and lies beside the package in a checkout."""
    package = Path(__file__).parent
    return package / "_bundled" / name if (package / "_bundled").is_dir() else package.parent / name


def existing_file(path: PathLike) -> Path:
    file = Path(path).expanduser()
    if file.is_dir():
        raise InputError(f"{path} is a folder. Name a file in it.")
    if not file.exists():
        raise InputError(f"{path} does not exist. Check the path; the working folder is {Path.cwd()}.")
    return file


@contextmanager
def atomic_path(target: PathLike) -> Iterator[Path]:
    """Yield a path to write to, which takes the target's place only once it is whole.

    It lies beside the target, because a rename is atomic only within one file system.
    """
    target = Path(target).expanduser()
    if target.exists() and not target.is_file():
        raise InputError(f"{target} is not a regular file, so it cannot be replaced. Name another.")
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_text(target: PathLike, text: str) -> None:
    with atomic_path(target) as partial:
        partial.write_text(text, encoding="utf-8", newline="")
