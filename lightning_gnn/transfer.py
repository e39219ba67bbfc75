"""Fetching one file over HTTP."""

import logging
from pathlib import Path

log = logging.getLogger(__name__)


def download(url: str, target: Path, *, quiet: bool = False) -> None:
    """Raises OSError if the transfer fails or is cut off."""
    import pooch

    if not quiet:
        log.info(f"Downloading {url}")
    pooch.HTTPDownloader(progressbar=not quiet, timeout=30, chunk_size=2**16)(url, str(target), None)


def is_missing(error: OSError) -> bool:
    """Whether the server answered that it has no such file. Object stores say so with 403."""
    return getattr(getattr(error, "response", None), "status_code", None) in (403, 404)
