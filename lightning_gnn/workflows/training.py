"""A fit from start to end: claim a folder, train, test the best weights, and write the files."""

import logging
import shlex
import shutil
import signal
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from lightning import Trainer
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.utilities.exceptions import SIGTERMException

from lightning_gnn.checkpoint import read_checkpoint
from lightning_gnn.data.module import DataModule
from lightning_gnn.data.tables.write import write_table
from lightning_gnn.errors import InputError, require
from lightning_gnn.files import PathLike, write_text
from lightning_gnn.plain import plain
from lightning_gnn.runs.folder import claim_folder, write_config, write_metrics
from lightning_gnn.runs.keeper import Keeper
from lightning_gnn.runs.results import Finished, HeldOut
from lightning_gnn.runs.tracking import WandbRun
from lightning_gnn.tasks.base import Task
from lightning_gnn.workflows.job import Job
from lightning_gnn.workflows.tracking import ID_FILE, log_results, tracked
from lightning_gnn.zoo.load import load_pretrained

log = logging.getLogger(__name__)


def fit(task: Task, data: DataModule, job: Job, last: Path | None = None) -> Finished:
    keeper = Keeper()
    trainer = job.make_trainer(keeper)
    if trainer.is_global_zero:
        announce(task, data)
        keeper.folder = _claim(job, last)
    with tracked(job, keeper.folder, data, "fit", leading=trainer.is_global_zero) as run:
        train(trainer, keeper, task, data, last)
        finished = assess(trainer, task, data, keeper.folder)
        if trainer.is_global_zero:
            write_results(finished, (part.table() for part in finished.held_out))
            present(finished, job, run)
    return finished


def _claim(job: Job, last: Path | None) -> Path:
    if last and (last.parent / "config.yaml").exists() and _same_folder(job.run_dir, last.parent):
        write_config(last.parent, job.config)
        (last.parent / "metrics.json").unlink(missing_ok=True)
        return last.parent
    folder = claim_folder(job.run_dir, job.name, job.config)
    if last and (last.parent / ID_FILE).exists():
        shutil.copy(last.parent / ID_FILE, folder)
    return folder


def resume(task: Task, data: DataModule, job: Job, checkpoint: PathLike) -> Finished:
    """Go on from a last.ckpt, in its own folder unless the job names another."""
    last = Path(checkpoint, "last.ckpt") if Path(checkpoint).is_dir() else Path(checkpoint)
    require(
        "optimizer_states" in read_checkpoint(last),
        f"{last} holds no training state. Resume from the run's last.ckpt, or fine-tune this one with --pretrained.",
    )
    task = restore(task, last)
    require(
        task.origin and task.origin.is_that_of(data) and task.spec.targets == data.spec.targets,
        f"{last} was trained on other data, or another split of it. To fine-tune it, use --pretrained.",
    )
    return fit(task, data, replace(job, config=job.config | {"model": plain(task)}), last)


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
    if stage == "test" and task.origin and (seen := task.origin.leaks(data)):
        log.warning(f"The model saw {seen:,} of these test items in training, under another split.")
    return held_out.scores()


def announce(task: Task, data: DataModule) -> None:
    """Say what was read. What cannot work fails here, before there is a folder to leave behind."""
    for line in data.summary():
        log.info(line)
    task.bind_to(data)
    if warnings := data.encoded(task.spec.encoding).warnings:
        position, text = next(iter(warnings.items()))
        log.info(f"{data.records.table.where(position)}: {text} ({len(warnings):,} with a warning in all).")


def train(trainer: Trainer, keeper: Keeper, task: Task, data: DataModule, last: Path | None) -> None:
    """Fit, and leave the task with its best weights."""
    if task.start and task.start.origin and (seen := task.start.origin.leaks(data)):
        log.warning(f"The pretrained model saw {seen:,} of these test items in training. The scores will flatter it.")
    with stopping_on_signals(trainer):
        trainer.fit(task, data, ckpt_path=last)
    require(keeper.best, "Nothing was trained. Check --trainer.max_epochs and the Trainer's limits.")
    assert keeper.best is not None
    task.load_state_dict(keeper.best["state_dict"])
    if trainer.is_global_zero:
        keeper.write_best()  # a resumed run with no epoch left has not written it


def assess(trainer: Trainer, task: Task, data: DataModule, folder: Path) -> Finished:
    parts = [part for stage in ("val", "test") if (part := _hold_out(trainer, task, data, stage))]
    metrics = {name: value for part in parts for name, value in part.scores().items()}
    curves = [pd.read_csv(folder / "metrics.csv")] if trainer.is_global_zero else []
    return Finished(folder, metrics | (parts[-1].baseline_scores() if parts else {}), data, [task], parts[-1:], curves)


def _hold_out(trainer: Trainer, task: Task, data: DataModule, stage: str) -> HeldOut | None:
    # In wandb the final scores go to the summary. Logged as steps, they would bend the curves.
    trainer.loggers = [logger for logger in trainer.loggers if not isinstance(logger, WandbLogger)]
    task.outputs = None
    if len(getattr(data.parts, stage)):
        with stopping_on_signals(trainer):
            (trainer.test if stage == "test" else trainer.validate)(task, data, verbose=False)
    if task.outputs is None:
        return None
    held_out = HeldOut.after(stage, task, data)
    for caveat in held_out.caveats():
        log.warning(caveat)
    return held_out


def write_results(finished: Finished, predictions: Iterable[pd.DataFrame]) -> None:
    if skipped := finished.data.records.skipped:
        write_text(finished.folder / "skipped.txt", "\n".join(skipped) + "\n")
    if finished.held_out:
        write_table(predictions, finished.folder / "predictions.csv")
    write_metrics(finished.folder, finished.metrics)


def present(finished: Finished, job: Job, run: WandbRun | None) -> None:
    """The report and wandb come last, when the model and its scores are safe."""
    report = None
    if job.report:
        try:
            from lightning_gnn.runs.report.page import Report

            again = shlex.join(["lightning-gnn", "cv" if "folds" in finished.metrics else "fit", "--config"])
            commands = [f"{again} {shlex.quote(str(finished.folder / 'config.yaml'))}", job.command]
            report = Report(finished)
            write_text(finished.folder / "report.html", report.html(list(filter(None, commands))))
        except Exception as error:
            report = None
            log.warning(f"The report could not be drawn ({error!r}). The model and its scores are saved.")
    if run:
        log_results(run, finished, report, job.config["seed_everything"])


@contextmanager
def stopping_on_signals(trainer: Trainer) -> Iterator[None]:
    """Lightning answers Ctrl-C with status 1, and SIGTERM with 0, or not at all outside the training loop."""
    try:
        yield
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None
    except SystemExit as stop:
        raise stop.__context__ if isinstance(stop.__context__, KeyboardInterrupt) else stop from None
    if trainer.received_sigterm:
        raise SystemExit(128 + signal.SIGTERM)


def _same_folder(run_dir: PathLike | None, folder: Path) -> bool:
    return run_dir is None or Path(run_dir).expanduser().resolve() == folder.resolve()
