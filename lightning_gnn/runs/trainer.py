"""The Trainer of a run: Lightning's own, with quiet defaults and one progress bar."""

import copy
import math
from collections.abc import Mapping
from typing import Any

from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.utilities.exceptions import MisconfigurationException

from lightning_gnn.errors import InputError
from lightning_gnn.progress import progress_bar

DEFAULTS: dict[str, Any] = {
    "devices": 1,
    "logger": False,
    "max_epochs": 100,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
}


def make_trainer(options: Mapping[str, Any], *own: Callback) -> Trainer:
    """A Trainer of these options. The user's callbacks are copied, so that folds share no state."""
    options = {**DEFAULTS, **options}
    given = copy.deepcopy(options.get("callbacks") or [])
    callbacks = [*(given if isinstance(given, list) else [given]), *own]
    options["enable_checkpointing"] = any(isinstance(callback, Checkpoint) for callback in callbacks)
    if options.get("enable_progress_bar") is not False and not any(isinstance(c, ProgressBar) for c in callbacks):
        callbacks.append(TrainingBar())
    try:
        return Trainer(**{**options, "callbacks": callbacks})
    except (MisconfigurationException, ValueError, TypeError) as error:
        raise InputError(f"The Trainer's settings cannot be used: {error}") from error


class TrainingBar(ProgressBar):
    """One bar for the whole fit. Lightning's draws two for every epoch, on standard output."""

    def __init__(self) -> None:
        super().__init__()
        self._enabled = True
        self._bar: Any = None

    def disable(self) -> None:
        self._enabled = False

    def enable(self) -> None:
        self._enabled = True

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._enabled:
            steps = trainer.estimated_stepping_batches
            self._bar = progress_bar("Training", int(steps) if 0 < steps < math.inf else None, "steps")

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        if self._bar is not None and self._bar.update(trainer.global_step - self._bar.n):
            self._bar.set_postfix({"epoch": trainer.current_epoch, **trainer.progress_bar_metrics}, refresh=False)

    def on_train_end(self, *_: Any) -> None:
        if self._bar is not None:
            self._bar.close()

    on_exception = on_train_end  # type: ignore[assignment]
