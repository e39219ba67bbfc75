"""A fit from start to end: claim a folder, train, test the best weights, and write the files."""

import logging
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from lightning import Trainer
from lightning.pytorch.utilities.exceptions import SIGTERMException

from lightning_gnn.checkpoint import read_checkpoint
from lightning_gnn.data.module import DataModule
from lightning_gnn.data.tables.write import write_table
from lightning_gnn.errors import InputError, require
from lightning_gnn.files import PathLike, write_text
from lightning_gnn.plain import plain
from lightning_gnn.runs.folder import claim_folder, write_config, write_metrics
from lightning_gnn.runs.keeper import Keeper
from lightning_gnn.runs.results import HeldOut
from lightning_gnn.runs.trainer import make_trainer
from lightning_gnn.tasks.base import Task
from lightning_gnn.zoo.load import load_pretrained

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Job:
    """What a `fit` or a `cv` was asked to do, beyond its task and its data."""

    name: str
    config: dict[str, Any]
    """The whole resolved config, from which the job can be run again."""
    trainer: Mapping[str, Any]
    run_dir: PathLike | None = None
    command: str = ""
    wandb: str | None = None
    report: bool = True


@dataclass(frozen=True)
class Finished:
    folder: Path
    metrics: dict[str, float]
    held_out: HeldOut | None
    """The test items, or else the validation items."""


def fit(task: Task, data: DataModule, job: Job, last: Path | None = None) -> Finished:
    keeper = Keeper()
    trainer = make_trainer(job.trainer, keeper)
    if trainer.is_global_zero:
        announce(task, data)
        if last and (last.parent / "config.yaml").exists() and _same_folder(job.run_dir, last.parent):
            keeper.folder = last.parent
            write_config(keeper.folder, job.config)
            (keeper.folder / "metrics.json").unlink(missing_ok=True)
        else:
            keeper.folder = claim_folder(job.run_dir, job.name, job.config)
    train(trainer, keeper, task, data, last)
    finished = assess(trainer, task, data, keeper.folder)
    if trainer.is_global_zero:
        write_results(finished, data)
    return finished


def resume(task: Task, data: DataModule, job: Job, checkpoint: PathLike) -> Finished:
    """Go on from a last.ckpt, in its own folder unless the job names another."""
    last = Path(checkpoint, "last.ckpt") if Path(checkpoint).is_dir() else Path(checkpoint)
    require(
        "optimizer_states" in read_checkpoint(last),
        f"{last} holds no training state. Resume from the run's last.ckpt, or fine-tune this one with --pretrained.",
    )
    task = restore(task, last)
    require(
        task.origin and (task.origin.fingerprint, task.spec.targets) == (data.fingerprint, data.spec.targets),
        f"{last} was trained on other data, or another split of it. To fine-tune it, use --pretrained.",
    )
    return fit(task, data, job, last)


def restore(asked: Task, checkpoint: PathLike) -> Task:
    """A checkpoint's task. Settings that were asked for in vain are named."""
    task = load_pretrained(checkpoint)
    if not isinstance(task, Task):
        raise InputError(f"{checkpoint} is an ensemble. Score it with `evaluate`, or name one of its folds.")
    saved = _flat(plain(task))
    for name, value in _flat(plain(asked)).items():
        if value not in (None, "auto") and saved.get(name, value) != value:
            log.warning(f"The checkpoint has --model{name} {saved[name]}, which is used in place of {value}.")
    return task


def _flat(settings: Any, prefix: str = "") -> dict[str, Any]:
    if not isinstance(settings, dict):
        return {prefix: settings}
    parts = (_flat(value, f"{prefix}.{name}") for name, value in settings["init_args"].items())
    return {prefix: settings["class_path"]} | {name: value for part in parts for name, value in part.items()}


def score_split(trainer: Trainer, task: Task, data: DataModule, stage: str) -> dict[str, float]:
    held_out = _hold_out(trainer, task, data, stage)
    if held_out is None:
        raise InputError(f"The data has no {stage} split to score.")
    if task.origin and task.origin.fingerprint == data.fingerprint:
        seen = np.isin(held_out.items, task.origin.seen.numpy()).sum() if stage == "test" else 0
        if seen:
            log.warning(f"The model saw {seen:,} of these test items in training, under another split.")
    return held_out.scores()


def announce(task: Task, data: DataModule) -> None:
    """Say what was read. What cannot work fails here, before there is a folder to leave behind."""
    for line in data.summary():
        log.info(line)
    task.bind_to(data)


def train(trainer: Trainer, keeper: Keeper, task: Task, data: DataModule, last: Path | None) -> None:
    """Fit, and leave the task with its best weights."""
    require(
        getattr(trainer.strategy, "_start_method", "popen") == "popen",
        "A run folder cannot be kept under a spawning strategy. Use --trainer.strategy ddp.",
    )
    with stopping_on_sigterm(trainer):
        trainer.fit(task, data, ckpt_path=last)
    require(keeper.best, "Nothing was trained. Check --trainer.max_epochs and the Trainer's limits.")
    assert keeper.best is not None
    task.load_state_dict(keeper.best["state_dict"])
    if trainer.is_global_zero:
        keeper.write_best()  # a resumed run with no epoch left has not written it


def assess(trainer: Trainer, task: Task, data: DataModule, folder: Path) -> Finished:
    parts = [part for stage in ("val", "test") if (part := _hold_out(trainer, task, data, stage))]
    if not parts:
        return Finished(folder, {}, None)
    metrics = {name: value for part in parts for name, value in part.scores().items()}
    return Finished(folder, metrics | parts[-1].baseline_scores(), parts[-1])


def _hold_out(trainer: Trainer, task: Task, data: DataModule, stage: str) -> HeldOut | None:
    task.outputs = None
    if len(getattr(data.parts, stage)):
        with stopping_on_sigterm(trainer):
            (trainer.test if stage == "test" else trainer.validate)(task, data, verbose=False)
    if task.outputs is None:
        return None
    held_out = HeldOut.after(stage, task, data)
    for caveat in held_out.caveats():
        log.warning(caveat)
    return held_out


def write_results(finished: Finished, data: DataModule) -> None:
    write_skipped(finished.folder, data)
    if finished.held_out:
        write_table([finished.held_out.table()], finished.folder / "predictions.csv")
    write_metrics(finished.folder, finished.metrics)


def write_skipped(folder: Path, data: DataModule) -> None:
    if data.records.skipped:
        write_text(folder / "skipped.txt", "\n".join(data.records.skipped) + "\n")


@contextmanager
def stopping_on_sigterm(trainer: Trainer) -> Iterator[None]:
    """Lightning answers SIGTERM with status 0, or not at all outside the training loop."""
    try:
        yield
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    if trainer.received_sigterm:
        raise SystemExit(128 + signal.SIGTERM)


def _same_folder(run_dir: PathLike | None, folder: Path) -> bool:
    return run_dir is None or Path(run_dir).expanduser().resolve() == folder.resolve()
