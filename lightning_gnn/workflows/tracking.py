"""What goes to wandb, for a job in a run folder and for a stock Trainer."""

import hashlib
import json
import logging
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.loggers import WandbLogger

from lightning_gnn.data.module import DataModule
from lightning_gnn.files import write_text
from lightning_gnn.plain import plain
from lightning_gnn.runs.keeper import History, Keeper
from lightning_gnn.runs.results import Finished, HeldOut
from lightning_gnn.runs.tracking import WandbRun
from lightning_gnn.tasks.base import Task
from lightning_gnn.tasks.ensemble import Ensemble
from lightning_gnn.tasks.running import estimate, run_model
from lightning_gnn.workflows.job import Job
from lightning_gnn.workflows.publishing import make_card, stripped

if TYPE_CHECKING:
    from lightning_gnn.runs.report.page import Report

log = logging.getLogger(__name__)

ID_FILE = "wandb_id.txt"

_TRAINER_SETTINGS = (
    *("max_epochs", "max_steps", "precision", "num_devices", "num_nodes", "accelerator", "strategy"),
    *("accumulate_grad_batches", "gradient_clip_val", "check_val_every_n_epoch", "val_check_interval"),
)


@contextmanager
def tracked(job: Job, folder: Path, data: DataModule, role: str, *, leading: bool) -> Iterator[WandbRun | None]:
    """The wandb run of a folder: the one that it had before, if any. `role` is fit, cv, fold, validate or test."""
    logger = job.wandb_logger
    if logger is None or not leading:
        yield None
        return
    folder.mkdir(exist_ok=True)
    own, id_file = logger._wandb_init, folder / ID_FILE
    settings = {"id": id_file.read_text().strip() if id_file.exists() else None, "project": job.wandb}
    top = folder.resolve().parent if role == "fold" else folder.resolve()
    name = own["name"] or top.name
    if role == "fold":  # an id that the logger or a sweep gives belongs to the whole cross-validation
        name, settings["id"] = f"{name}-{folder.name}", settings["id"] or secrets.token_hex(4)
    if role in ("cv", "fold"):
        settings["group"] = own.get("group") or top.name
    if role in ("fit", "cv", "fold"):
        settings |= {"name": name, "job_type": own.get("job_type") or role}
    settings["dir"] = str(folder) if own["dir"] == "." else None
    config = job.config | {"data_fingerprint": data.fingerprint} if role in ("fit", "cv", "fold") else {}
    run = WandbRun(logger, config, **{key: value for key, value in settings.items() if value})
    status = 1
    try:
        if role in ("fit", "cv", "fold"):
            write_text(id_file, f"{run.id}\n")
        yield run
        status = 0
    finally:
        run.finish(status)


def log_results(run: WandbRun, finished: Finished, report: "Report | None", seed: int | None) -> None:
    """The model goes as a small run folder, so that it is a MODEL wherever it is fetched to."""
    if report:
        run.log_report(report)
    run.log_summary(finished.metrics)
    model = Ensemble(finished.tasks) if len(finished.tasks) > 1 else finished.tasks[0]
    weights = stripped(model)
    card = make_card(model, re.sub(r"[^\w.-]", "-", f"model-{run.id}"), scores=finished.metrics, seed=seed)
    card |= {"weights": "best.ckpt", "sha256": hashlib.sha256(weights).hexdigest()}
    texts = {name: json.dumps(content, indent=2) for name, content in (("card", card), ("metrics", finished.metrics))}
    run.log_model({"best.ckpt": weights} | {f"{name}.json": text.encode() for name, text in texts.items()}, card)


def tracking_callbacks(trainer: Trainer, logger: WandbLogger) -> list[Callback]:
    """For a Trainer of the user's own. This is called before Lightning would start the run itself."""
    if any(isinstance(callback, Keeper) for callback in trainer.checkpoint_callbacks):
        return []
    return [Tracker(WandbRun(logger, {}) if trainer.is_global_zero else None)]


class Tracker(History):
    """Logs the config, and at the end the best weights with their validation results. The run stays open."""

    def __init__(self, run: WandbRun | None) -> None:
        super().__init__()
        self.run, self.seed = run, torch.initial_seed()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"run": None}

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"id": self.run and self.run.id}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        if self.run and state_dict["id"] not in (None, self.run.id):
            log.warning(
                f"This is a new wandb run. To continue the checkpoint's, use WandbLogger(id={state_dict['id']!r})."
            )

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        data = getattr(trainer, "datamodule", None)
        if self.run and isinstance(data, DataModule):
            settings = {name: plain(getattr(trainer, name)) for name in _TRAINER_SETTINGS}
            config = {"seed_everything": self.seed, "trainer": settings, "model": plain(pl_module), "data": plain(data)}
            self.run.log_config(config | {"data_fingerprint": data.fingerprint})

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        from lightning_gnn.runs.report.page import Report

        super().on_train_end(trainer, pl_module)
        data = getattr(trainer, "datamodule", None)
        if not (self.run and self.best and isinstance(data, DataModule)):
            return
        task, items = Task.from_checkpoint(self.best, "The best checkpoint"), data.parts.val.copy()
        items.sort()
        held_out = [
            HeldOut("val", task, data, items, run_model(task, data.graphs(task.spec.encoding), items, estimate))
        ]
        metrics = held_out[0].scores() if len(items) else {}
        finished = Finished(Path(), metrics, data, [task], held_out[: len(items)], [pd.DataFrame(self.curves)])
        log_results(self.run, finished, Report(finished), self.seed)
