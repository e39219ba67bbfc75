"""The folder that a run owns."""

import json
import re
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from lightning_gnn.errors import InputError, require
from lightning_gnn.files import PathLike, write_text

_RUN_FILES = ("config.yaml", "*.ckpt", "metrics.*", "predictions.csv", "report.html", "fold_*")


def claim_folder(wanted: PathLike | None, name: str, config: dict[str, Any]) -> Path:
    """Take a folder that holds no run, by default a new one under `runs/`, and write the config there."""
    if wanted is None:
        stem = f"{re.sub(r'[^A-Za-z0-9_-]+', '-', name)}-{datetime.now():%Y%m%d-%H%M%S}"
        candidates = (Path("runs", stem if number == 1 else f"{stem}-{number}") for number in count(1))
        folder = next(folder for folder in candidates if _claim(folder))
    else:
        folder = Path(wanted).expanduser()
        require(
            _claim(folder),
            f"{folder} already holds a run. Name another --run_dir, "
            f"or resume that run with --ckpt_path {folder / 'last.ckpt'}.",
        )
    write_config(folder, config)
    return folder


def _claim(folder: Path) -> bool:
    require(not folder.is_file(), f"{folder} is a file. Name a folder for --run_dir.")
    if any(any(folder.glob(pattern)) for pattern in _RUN_FILES):
        return False
    folder.mkdir(parents=True, exist_ok=True)
    try:
        (folder / "config.yaml").touch(exist_ok=False)  # of two jobs that race, one wins
    except FileExistsError:
        return False
    return True


def write_config(folder: Path, config: dict[str, Any]) -> None:
    write_text(folder / "config.yaml", yaml.safe_dump(config, sort_keys=False, allow_unicode=True))


def read_config(folder: Path) -> dict[str, Any] | None:
    path = folder / "config.yaml"
    try:
        return dict(yaml.safe_load(path.read_bytes())) if path.is_file() else None
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not the config of a run. Name another --run_dir.") from error


def write_metrics(folder: Path, metrics: dict[str, float]) -> None:
    """A run's last file: a folder that has it is finished."""
    write_text(folder / "metrics.json", json.dumps(metrics, indent=2, ensure_ascii=False) + "\n")
