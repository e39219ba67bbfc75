"""From the format that a checkpoint names to the code that reads it."""

from collections.abc import Iterator
from importlib import import_module

from lightning_gnn.data.records import Records, Source
from lightning_gnn.errors import InputError, require
from lightning_gnn.spec import Encoding

# Imported on use, so that a model pays only for its own format's libraries.
_READERS = {
    "citation": ("citation", "Papers"),
    "graphs": ("graphs.records", "Graphs"),
    "molecules": ("molecules.records", "Molecules"),
    "nodes": ("nodes.records", "Nodes"),
    "stories": ("stories.records", "Questions"),
}


def records_class(encoding: Encoding) -> type[Records]:
    require(encoding.format in _READERS, f"This version cannot read the {encoding.format!r} format. Upgrade it.")
    module, name = _READERS[encoding.format]
    reader: type[Records] = getattr(import_module(f"lightning_gnn.data.{module}"), name)
    return reader


def stream_records(source: Source, encoding: Encoding) -> Iterator[Records]:
    reader = records_class(encoding)
    try:
        for option in ("edges", "features", "smiles_column"):
            require(getattr(source, option) is None or option in reader.options, f"--{option} does not apply here.")
        yield from reader.stream(source, encoding)
    except InputError as error:
        raise InputError(f"{error}\nThis model takes {reader.takes}.") from error
