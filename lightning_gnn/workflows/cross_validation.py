"""Cross-validation: a run per fold, in a folder that is then an ensemble."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from lightning import seed_everything

from lightning_gnn.cache import digest
from lightning_gnn.checkpoint import KEY, read_checkpoint
from lightning_gnn.data.module import DataModule
from lightning_gnn.errors import require
from lightning_gnn.files import PathLike
from lightning_gnn.plain import plain
from lightning_gnn.runs.folder import claim_folder, read_config
from lightning_gnn.runs.keeper import Keeper
from lightning_gnn.runs.results import Finished, beside
from lightning_gnn.runs.trainer import make_trainer
from lightning_gnn.tasks.base import Task
from lightning_gnn.tasks.origin import Origin
from lightning_gnn.workflows.job import Job
from lightning_gnn.workflows.tracking import tracked
from lightning_gnn.workflows.training import announce, assess, present, train, write_results

log = logging.getLogger(__name__)


def cross_validate(
    task: Task,
    data: DataModule,
    *,
    folds: int | None = None,
    repeats: int = 1,
    trainer: Mapping[str, Any] | None = None,
    run_dir: PathLike | None = None,
    seed: int = 0,
    wandb: str | None = None,
    report: bool = True,
) -> dict[str, float]:
    """Train a fresh copy of the task on each fold; return each score's mean and `<score>_std`.

    `folds` defaults to the data's own folds, or else 5. `trainer` holds the arguments of each
    fold's Trainer. Called again with the same `run_dir`, it goes on from the finished folds.
    """
    require(trainer is None or isinstance(trainer, Mapping), "trainer takes a dict of arguments, not a Trainer.")
    config = {"seed_everything": seed, "trainer": plain(dict(trainer or {})), "model": plain(task), "data": plain(data)}
    if task.start:
        weights = digest(*(value.cpu().numpy() for value in task.start.weights.values()))
        config["pretrained"] = f"<a model with the weights {weights[:12]}>"
    job = Job(name="cv", config=config, trainer=trainer or {}, run_dir=run_dir, wandb=wandb, report=report)
    return run_folds(task, data, job, folds=folds, repeats=repeats).metrics


def run_folds(task: Task, data: DataModule, job: Job, *, folds: int | None, repeats: int) -> Finished:
    require(repeats >= 1, "--repeats must be 1 or more.")
    config = job.config | {"folds": folds, "repeats": repeats}
    job = replace(job, config=config)
    plan = [(repeat, fold, part) for repeat in range(repeats) for fold, part in enumerate(data.folds(folds, repeat))]
    leading = make_trainer(job.trainer).is_global_zero
    folder = Path(job.run_dir or "").expanduser()
    if leading:
        announce(task.untrained_copy(), plan[0][2])
        earlier = read_config(folder) if job.run_dir else None
        require(
            earlier in (None, config),
            f"{folder} holds a run with other settings. Name another --run_dir, or repeat those to resume it.",
        )
        if earlier is None:
            folder = claim_folder(job.run_dir, job.name, config)

    # Looked at once, before any fold runs, so that all ranks see the same.
    paths = [folder / f"fold_{number:02}" for number in range(1, len(plan) + 1)]
    stored = [
        _stored_checkpoint(path, part) if job.run_dir else None for path, (_, _, part) in zip(paths, plan, strict=True)
    ]
    results = []
    for number, ((_, _, part), path, checkpoint) in enumerate(zip(plan, paths, stored, strict=True)):
        seed_everything(int(job.config["seed_everything"]) + number, verbose=False)
        results.append(_run_fold(task.untrained_copy(), part, job, path, checkpoint))
        score = next((f"{key} {value:.4g}" for key, value in results[-1].metrics.items() if key[:5] == "test/"), "")
        log.info(f"Fold {number + 1} of {len(plan)}, testing {len(part.parts.test):,}: {score}")

    finished = Finished(
        folder,
        _means([result.metrics for result in results]),
        plan[0][2],
        [task for result in results for task in result.tasks],
        [part for result in results for part in result.held_out],
        [curves for result in results for curves in result.curves],
    )
    if leading:
        tables = (
            beside(part.table(), pd.DataFrame({"repeat": repeat + 1, "fold": fold + 1}, part.items))
            for (repeat, fold, _), result in zip(plan, results, strict=True)
            for part in result.held_out
        )
        write_results(finished, tables)
        with tracked(job, folder, finished.data, "cv", leading=True) as run:
            present(finished, job, run)
    return finished


def _stored_checkpoint(folder: Path, data: DataModule) -> Path | None:
    """best.ckpt of a finished fold, last.ckpt of an interrupted one."""
    path = folder / ("best.ckpt" if (folder / "metrics.json").exists() else "last.ckpt")
    if not path.exists():
        return None
    same = Origin(**read_checkpoint(path)[KEY]["origin"]).is_that_of(data)
    require(same, f"The data has changed since {folder} was trained. Name another --run_dir.")
    return path


def _run_fold(task: Task, data: DataModule, job: Job, folder: Path, stored: Path | None) -> Finished:
    if stored and stored.name == "best.ckpt":
        trainer = make_trainer({**job.trainer, "logger": False})
        finished = assess(trainer, type(task).load_from_checkpoint(stored), data, folder)
    else:
        keeper = Keeper(folder)
        trainer = job.make_trainer(keeper)
        with tracked(job, folder, data, "fold", leading=trainer.is_global_zero) as run:
            train(trainer, keeper, task, data, stored)
            finished = assess(trainer, task, data, folder)
            if trainer.is_global_zero:
                write_results(finished, (part.table() for part in finished.held_out))
            if run:
                run.log_summary(finished.metrics)
    data.release()
    return finished


def _means(folds: list[dict[str, float]]) -> dict[str, float]:
    """Each score's mean and sample deviation, over the folds in which it is defined."""
    means: dict[str, float] = {"folds": len(folds)}
    for key in dict.fromkeys(key for scores in folds for key in scores):
        values = [scores[key] for scores in folds if key in scores]
        means[key] = float(np.mean(values))
        means[f"{key}_std"] = float(np.std(values, ddof=1)) if len(values) > 1 else 0.0
    return means
