"""The progress bar for work outside a Trainer."""

from typing import Any

from tqdm import tqdm


def progress_bar(description: str, total: int | None, unit: str) -> "tqdm[Any]":
    """A bar on standard error that shows only on a terminal, and only for work that takes a while."""
    return tqdm(desc=description, total=total, unit=f" {unit}", leave=False, delay=1, disable=None)
