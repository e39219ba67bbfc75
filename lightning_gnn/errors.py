"""The one exception that means "the input is at fault", and helpers for its messages."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """A file, name or setting cannot be used. The message gives the cause and the mend."""


def listing(items: Iterable[object], *, most: int = 10) -> str:
    """Join the first few items with commas, and count the rest."""
    shown = [str(item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence offering the known names nearest to a mistyped one, or else all of them."""
    by_folded = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(typed.casefold(), by_folded)
    if near:
        return f"Did you mean {' or '.join(repr(by_folded[name]) for name in near)}?"
    return f"Choose from: {listing(by_folded.values(), most=30)}."


def require(condition: object, message: str) -> None:
    """Raise `InputError` with the message unless the condition holds."""
    if not condition:
        raise InputError(message)
