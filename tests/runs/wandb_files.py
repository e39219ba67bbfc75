"""Reading an offline wandb run back from its log, which is in LevelDB's format."""

import json
import struct
from dataclasses import dataclass, field
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record

_BLOCK, _HEADER = 32768, 7


@dataclass
class StoredRun:
    info: object = None
    exit_code: int | None = None
    config: dict = field(default_factory=dict)
    summary: dict = field(default_factory=dict)
    history: list = field(default_factory=list)
    artifacts: list = field(default_factory=list)

    def curve(self, key):
        return [row[key] for row in self.history if key in row]


def stored_runs(folder="."):
    """In the order of their starts."""
    paths = (path for path in Path(folder).rglob("run-*.wandb") if path.parent.name != "latest-run")
    return sorted(map(_read, paths), key=lambda run: run.info.start_time.ToNanoseconds())


def _read(path):
    run = StoredRun()
    for record in _records(path.read_bytes()):
        match record.WhichOneof("record_type"):
            case "run":
                run.info = record.run
                run.config |= _values(record.run.config.update)
            case "config":
                run.config |= _values(record.config.update)
            case "summary":
                run.summary |= _values(record.summary.update)
            case "history":
                run.history.append(_values(record.history.item))
            case "artifact":
                run.artifacts.append(record.artifact)
            case "exit":
                run.exit_code = record.exit.exit_code
    return run


def _values(items):
    return {item.key or ".".join(item.nested_key): json.loads(item.value_json) for item in items}


def _records(content):
    place, pieces = _HEADER, b""
    while place + _HEADER <= len(content):
        if -place % _BLOCK < _HEADER:
            place += -place % _BLOCK
        _, length, kind = struct.unpack_from("<IHB", content, place)
        pieces += content[place + _HEADER :][:length]
        place += _HEADER + length
        if kind in (1, 4):  # a whole record, or its last piece
            yield Record.FromString(pieces)
            pieces = b""
