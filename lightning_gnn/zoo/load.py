"""From a MODEL (a zoo name, a checkpoint, or the folder of a `fit` or a `cv`) to a module."""

import json
from pathlib import Path

from lightning import LightningModule

from lightning_gnn.checkpoint import KEY, read_checkpoint
from lightning_gnn.errors import require
from lightning_gnn.files import PathLike
from lightning_gnn.tasks.base import Task
from lightning_gnn.tasks.ensemble import Ensemble
from lightning_gnn.zoo.cards import find_card
from lightning_gnn.zoo.store import weights_path


def load_pretrained(model: PathLike) -> LightningModule:
    """A zoo name, a checkpoint or a run's folder, in eval mode: a task or, from a `cv`, an ensemble."""
    members = []
    for path in checkpoint_paths(model):
        checkpoint = read_checkpoint(path)
        members += [Task.from_checkpoint(member, path) for member in checkpoint[KEY].get("members", [checkpoint])]
    return members[0] if len(members) == 1 else Ensemble(members)


def checkpoint_paths(model: PathLike) -> list[Path]:
    """A path that exists wins over a zoo name, unless it is a folder with no run in it."""
    path = Path(model).expanduser()
    is_path = path.is_file() or (path / "best.ckpt").exists() or any(path.glob("fold_*"))
    if not is_path and isinstance(model, str) and len(path.parts) == 1 and path.suffix != ".ckpt":
        return [weights_path(*find_card(model.casefold()))]
    if not path.is_dir():
        return [path]
    if (path / "best.ckpt").exists():
        return [path / "best.ckpt"]
    require(any(path.glob("fold_*")), f"{path} holds no model. Name the folder of a `fit` or a `cv`, or a checkpoint.")
    require((path / "metrics.json").exists(), f"The cross-validation in {path} is unfinished. Run it again to finish.")
    folds = json.loads((path / "metrics.json").read_bytes())["folds"]
    return [path / f"fold_{number:02}" / "best.ckpt" for number in range(1, folds + 1)]
