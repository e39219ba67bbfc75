"""The callbacks that keep a run's best weights, its curves, and a checkpoint to resume from."""

import logging
import math
import shlex
import time
from pathlib import Path
from typing import Any

import pandas as pd
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint

from lightning_gnn.checkpoint import write_checkpoint
from lightning_gnn.data.tables.write import write_table
from lightning_gnn.tasks.base import Task

log = logging.getLogger(__name__)

SECONDS_BETWEEN_SAVES = 5.0


class History(Checkpoint):
    """Holds the best weights and the curves in memory. As a Checkpoint, it is called after all else is logged."""

    def __init__(self) -> None:
        self.best: dict[str, Any] | None = None
        self.best_rank = (math.inf, math.inf)
        self.curves: list[dict[str, float]] = []
        self._scores: dict[str, float] = {}

    def state_dict(self) -> dict[str, Any]:
        return {"best": self.best, "best_rank": self.best_rank, "curves": self.curves}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best, self.best_rank, self.curves = state_dict["best"], state_dict["best_rank"], state_dict["curves"]

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking:
            return
        assert isinstance(pl_module, Task)
        self._scores = {name: float(value) for name, value in trainer.callback_metrics.items() if name[:4] == "val/"}
        rank = (pl_module.cost(self._scores), self._scores["val/loss"])
        if rank < self.best_rank:
            self.best_rank = rank
            self._keep(trainer, pl_module)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        loss = float(trainer.callback_metrics.get("train/loss", math.nan))
        self.curves.append(
            {"epoch": trainer.current_epoch, "step": trainer.global_step, "train/loss": loss} | self._scores
        )
        self._scores = {}

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        assert isinstance(pl_module, Task)
        if self.best_rank[0] == math.inf:  # with no validation, the last weights are the best
            self._keep(trainer, pl_module)

    def _keep(self, trainer: Trainer, task: Task) -> None:
        self.best = task.to_checkpoint() | {"epoch": trainer.current_epoch, "global_step": trainer.global_step}


class Keeper(History):
    """Writes best.ckpt, last.ckpt and metrics.csv.

    An epoch can take less time than a write, so the best weights wait in memory and the files
    are written every few seconds. That happens only between epochs, from where resuming is exact.
    """

    def __init__(self, folder: Path = Path()) -> None:
        super().__init__()
        self.folder = folder
        self._saved_at = -math.inf

    @property
    def best_model_path(self) -> str:
        return str(self.folder / "best.ckpt")

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.global_step == 0:
            self._save(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_epoch_end(trainer, pl_module)
        if trainer.strategy.broadcast(time.monotonic() - self._saved_at >= SECONDS_BETWEEN_SAVES):
            self._save(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        super().on_train_end(trainer, pl_module)
        self._save(trainer)

    def on_save_checkpoint(self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]) -> None:
        """Under max_steps, Lightning would resume inside the finished epoch. So the next is shown as begun."""
        loop = checkpoint.get("loops", {}).get("fit_loop")
        if trainer.max_steps != -1 and loop and loop["epoch_loop.batch_progress"]["is_last_batch"]:
            batches = loop["epoch_loop.batch_progress"]
            batches.update(current=dict.fromkeys(batches["current"], 0), is_last_batch=False)
            for epochs in loop["epoch_progress"].values():
                epochs["completed"] = epochs["processed"]

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        last = self.folder / "last.ckpt"
        if trainer.is_global_zero and last.exists() and isinstance(exception, KeyboardInterrupt | SystemExit | OSError):
            log.warning(f"Stopped. To go on, run the same command; for `fit`, add --ckpt_path {shlex.quote(str(last))}")

    def write_best(self) -> None:
        if self.best is not None:
            write_checkpoint(self.best, self.best_model_path)
            write_table([pd.DataFrame(self.curves)], self.folder / "metrics.csv")

    def _save(self, trainer: Trainer) -> None:
        if trainer.is_global_zero:
            self.write_best()
        trainer.save_checkpoint(self.folder / "last.ckpt", weights_only=False)
        self._saved_at = time.monotonic()
