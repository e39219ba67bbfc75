"""Showing progress outside a Trainer, and keeping quiet."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm


def progress_bar(description: str, total: int | None, unit: str) -> "tqdm[Any]":
    """A bar on standard error that shows only on a terminal, and only for work that takes a while."""
    return tqdm(desc=description, total=total, unit=f" {unit}", leave=False, delay=1, disable=None)


@contextmanager
def silently() -> Iterator[None]:
    """For work that the user did not ask for, whose notes would only puzzle."""
    ours = logging.getLogger("lightning_gnn")
    level = ours.level
    ours.setLevel(logging.ERROR)
    try:
        yield
    finally:
        ours.setLevel(level)
