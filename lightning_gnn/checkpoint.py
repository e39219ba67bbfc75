"""Reading and writing checkpoints: Lightning's layout, plus our own entry under one key."""

import io
import pickle
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.io import TorchCheckpointIO

from lightning_gnn.errors import InputError, require
from lightning_gnn.files import PathLike, atomic_path, existing_file

KEY = "lightning_gnn"
FORMAT = 1

Checkpoint = dict[str, Any]


def read_checkpoint(path: PathLike) -> Checkpoint:
    """Load tensors and plain values only, so that a file can run no code."""
    with existing_file(path).open("rb") as file:
        try:
            checkpoint = torch.load(file, map_location="cpu", weights_only=True)
        except pickle.UnpicklingError as error:
            raise InputError(
                f"{path} is not a lightning_gnn checkpoint: it holds something other than tensors and plain values."
            ) from error
        except Exception as error:  # a damaged archive can fail in any way
            raise InputError(
                f"{path} is cut short or damaged, or is not a checkpoint. Copy it again from where it was made."
            ) from error
    ours = checkpoint.get(KEY) if isinstance(checkpoint, dict) else None
    if not isinstance(ours, dict) or not isinstance(ours.get("format"), int):
        raise InputError(f"{path} is not a lightning_gnn checkpoint. Name one that `fit` wrote, such as best.ckpt.")
    require(
        ours["format"] <= FORMAT,
        f"{path} is in checkpoint format {ours['format']}, which is newer than this version's {FORMAT}. "
        "Upgrade lightning_gnn to load it.",
    )
    return checkpoint


def serialized(checkpoint: Checkpoint) -> bytes:
    content = io.BytesIO()
    torch.save(checkpoint, content)
    return content.getvalue()


def write_checkpoint(checkpoint: Checkpoint, path: PathLike) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(serialized(checkpoint))  # torch itself would report a full disk as a bare RuntimeError


class SafeCheckpointIO(TorchCheckpointIO):
    """Makes a Trainer use the two functions above for local files."""

    def save_checkpoint(self, checkpoint: Checkpoint, path: str | Path, storage_options: Any = None) -> None:
        if "://" in str(path):
            super().save_checkpoint(checkpoint, path, storage_options)
        else:
            write_checkpoint(checkpoint, path)

    def load_checkpoint(self, path: str | Path, map_location: Any = None, weights_only: Any = None) -> Checkpoint:
        return super().load_checkpoint(path, weights_only=True) if "://" in str(path) else read_checkpoint(path)
