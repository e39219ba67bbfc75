"""What a `fit` or a `cv` was asked to do."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lightning import Trainer
from lightning.pytorch.loggers import Logger, WandbLogger

from lightning_gnn.errors import require
from lightning_gnn.files import PathLike
from lightning_gnn.runs.keeper import Keeper
from lightning_gnn.runs.trainer import make_trainer
from lightning_gnn.tasks.described import spawns


@dataclass(frozen=True, kw_only=True)
class Job:
    """All but its task and its data."""

    name: str
    config: dict[str, Any]
    """The whole resolved config, from which the job can be run again."""
    trainer: Mapping[str, Any]
    run_dir: PathLike | None = None
    command: str = ""
    wandb: str | None = None
    report: bool = True

    @cached_property
    def loggers(self) -> list[Logger]:
        given = self.trainer.get("logger")
        loggers = [given] if isinstance(given, Logger) else list(given) if isinstance(given, list | tuple) else []
        if self.wandb and not any(isinstance(logger, WandbLogger) for logger in loggers):
            loggers.append(WandbLogger(project=self.wandb))
        return loggers

    @property
    def wandb_logger(self) -> WandbLogger | None:
        return next((logger for logger in self.loggers if isinstance(logger, WandbLogger)), None)

    def make_trainer(self, keeper: Keeper) -> Trainer:
        trainer = make_trainer({**self.trainer, "logger": self.loggers or self.trainer.get("logger", False)}, keeper)
        require(not spawns(trainer), "A run folder cannot be kept under a spawning strategy. Use the strategy 'ddp'.")
        return trainer
