"""Settings as plain values, and our classes by name, so that a checkpoint needs no pickled code."""

import os
import sys
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import numpy as np

from lightning_gnn.errors import InputError

T = TypeVar("T")


def plain(value: Any) -> Any:
    """A value in the types that YAML and `torch.load(weights_only=True)` both take, or else a placeholder."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple) and is_plain(value):
        return [plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if is_dataclass(value):
        settings = {field.name: plain(getattr(value, field.name)) for field in fields(value) if field.init}
        return {"class_path": class_path(type(value)), "init_args": settings}
    return f"<{type(value).__name__}>"


def is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple | dict):
        return all(map(is_plain, value.values() if isinstance(value, dict) else value))
    return value is None or isinstance(value, bool | int | float | str | np.generic | os.PathLike)


def require_values(settings: Any) -> None:
    """A YAML key with nothing after it is None, which the parser lets through whatever the field's type."""
    for field in fields(settings):
        optional = field.default is None or field.type is Any or "None" in str(field.type)
        if not optional and getattr(settings, field.name) is None:
            raise InputError(f"{type(settings).__name__}: {field.name} needs a value.")


def class_path(cls: type) -> str:
    """Our own classes go by their public names, which stay put when their modules move."""
    ours = cls.__module__.startswith("lightning_gnn.")
    return f"{'lightning_gnn' if ours else cls.__module__}.{cls.__qualname__}"


def find_subclass(base: type[T], path: str) -> type[T]:
    """Look a name up among the subclasses already loaded. Nothing but our own public classes is imported."""
    module, _, name = path.rpartition(".")
    if module == "lightning_gnn":
        getattr(sys.modules[module], name, None)
    family = [base]
    for cls in family:
        family.extend(cls.__subclasses__())
    found = [cls for cls in family if class_path(cls) == path]
    if not found and module == "__main__":  # defined in a script, which is now imported by its name
        found = [cls for cls in family if cls.__name__ == name]
    if not found:
        raise InputError(
            f"It needs the {base.__name__} {path!r}, which is not loaded. If you trust the module that "
            "defines it, import that first, or pass --import MODULE."
        )
    return found[-1]
