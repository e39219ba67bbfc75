"""Refusing an array that cannot fit, before the system kills the process for it."""

import math

from lightning_gnn.errors import require

_NO_RISK = 2**27
_COPIES = 2  # an array is seldom used without a second of its size


def require_memory(shape: tuple[int, ...], what: str, mend: str, *, item_size: int = 4) -> None:
    needed = _COPIES * item_size * math.prod(map(int, shape))
    if needed > _NO_RISK:
        import psutil

        free = psutil.virtual_memory().available
        size = " × ".join(f"{side:,}" for side in shape)
        require(
            needed <= free,
            f"{what} ({size}) would need {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB are free. {mend}",
        )
