"""Arrays that are slow to compute, kept on disk under a digest of what they were made from."""

import hashlib
import logging
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from lightning_gnn.files import atomic_path, home

log = logging.getLogger(__name__)

Arrays = dict[str, NDArray[Any]]

_bypassed = ContextVar("bypassed", default=False)


def digest(*parts: object) -> str:
    """The SHA-256 of some numeric arrays and plain values."""
    result = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            result.update(f"{part.dtype.str}{part.shape}".encode())
            result.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        else:
            result.update(ascii(part).encode() + b"\0")
    return result.hexdigest()


@contextmanager
def without_cache() -> Iterator[None]:
    """For input that is seen once, which would only fill the disk."""
    token = _bypassed.set(True)
    try:
        yield
    finally:
        _bypassed.reset(token)


def cached_arrays(kind: str, key: str, compute: Callable[[], Arrays]) -> Arrays:
    """Load the arrays, or compute and store them while other processes wait for the result."""
    if _bypassed.get():
        return compute()
    path = home() / "cache" / kind / f"{key}.npz"
    with ExitStack() as stack:
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(path.with_suffix(".lock")))
        with suppress(OSError, ValueError, EOFError, zipfile.BadZipFile), path.open("rb") as stored:
            return dict(np.load(stored))
        arrays = compute()
        try:
            with atomic_path(path) as partial, partial.open("wb") as file:
                np.savez(file, allow_pickle=False, **arrays)
        except OSError as error:
            log.warning(f"Going on without a cache: {error}. Set LIGHTNING_GNN_HOME to a writable folder.")
        return arrays
