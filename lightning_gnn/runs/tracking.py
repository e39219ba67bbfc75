"""One wandb run behind a stock WandbLogger. Nothing that goes wrong in wandb stops the training."""

import io
import logging
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from lightning.pytorch.loggers import WandbLogger

from lightning_gnn import __version__

if TYPE_CHECKING:
    from lightning_gnn.runs.report.page import Report

log = logging.getLogger(__name__)

_PACKAGES = ("torch", "lightning", "torch-geometric", "torchmetrics", "rdkit", "numpy", "wandb")
_TIMEOUTS = {"init_timeout": 30, "finish_timeout": 120}  # by itself, wandb would wait at the end for ever
_TABLE_ROWS = 300


class WandbRun:
    """Rank 0 opens it. Lightning gives WandbLogger no way to be started later, hence its private names here."""

    def __init__(self, logger: WandbLogger, config: Mapping[str, Any], **settings: Any) -> None:
        """`settings` are `wandb.init`'s, and win over the logger's. A run that the logger has open is used."""
        import wandb

        self.logger, self._failed = logger, False
        self._run: Any = logger._experiment or (None if settings else wandb.run)
        self.owned = self._run is None
        with self._guard():
            if self._run is None:
                mode = {"mode": "offline"} if logger._offline else {}
                self._run = _start(logger._wandb_init | mode | settings)
        if self._run is None:
            self._run = wandb.init(mode="disabled")
        self._run.log = self._guarded(self._run.log)
        logger._experiment = self._run
        self.log_config({**config, "versions": {"lightning_gnn": __version__} | {p: version(p) for p in _PACKAGES}})

    @property
    def id(self) -> str:
        return str(self.logger.version)

    def log_config(self, config: Mapping[str, Any]) -> None:
        with self._guard():
            self.logger.experiment.config.update(dict(config), allow_val_change=True)

    def log_summary(self, metrics: Mapping[str, float]) -> None:
        with self._guard():
            self.logger.experiment.summary.update(dict(metrics))

    def log_report(self, report: "Report") -> None:
        import PIL.Image
        import wandb

        def image(png: bytes | None) -> Any:
            return png and wandb.Image(PIL.Image.open(io.BytesIO(png)))

        with self._guard(lasting=False):
            plots = (plot for section in report.sections.values() for plot in section)
            logged = {"report/" + re.sub(r"\W+", "_", plot.title): image(plot.png) for plot in plots}
            if report.run.held_out:
                rows = report.sampled_rows(_TABLE_ROWS)
                rows["picture"] = [image(png) for png in rows["picture"]]
                logged["predictions"] = wandb.Table(dataframe=rows.dropna(axis=1, how="all"))
            self.logger.experiment.log(logged)

    def log_model(self, files: Mapping[str, bytes], card: Mapping[str, Any]) -> None:
        import wandb

        with self._guard():
            metadata = {key: card[key] for key in ("task", "backbone", "data", "sha256", "split")}
            artifact = wandb.Artifact(card["name"], "model", description=card["description"], metadata=metadata)
            for name, content in files.items():
                with artifact.new_file(name, "wb") as file:
                    file.write(content)
            self.logger.experiment.log_artifact(artifact, aliases=["best"])

    def finish(self, status: int) -> None:
        if self.owned:
            with self._guard():
                self.logger.experiment.finish(exit_code=status)
            self.logger._experiment = None

    def _guarded(self, function: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> None:
            if not self._failed:
                with self._guard():
                    function(*args, **kwargs)

        return call

    @contextmanager
    def _guard(self, *, lasting: bool = True) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if not self._failed:
                log.warning(f"Logging to wandb failed ({error!r}). The run goes on, and its own files are written.")
            self._failed |= lasting


def _start(options: dict[str, Any]) -> Any:
    import wandb

    timeouts = {name: seconds for name, seconds in _TIMEOUTS.items() if f"WANDB_{name.upper()}" not in os.environ}
    options = {"settings": timeouts} | {name: value for name, value in options.items() if value is not None}
    later = "The run is kept offline; send it later with `wandb sync`."
    if (options.get("mode") or wandb.setup().settings.mode) not in ("online", "run", "shared"):
        return _init(options)
    if not wandb.login(prompt=False, verify=False):
        log.warning(f"You are not logged in to wandb (`wandb login`). {later}")
    else:
        try:
            return _init(options)
        except wandb.Error as error:
            log.warning(f"wandb cannot be reached, or refused the run ({error}). {later}")
    return _init(options | {"mode": "offline"})


def _init(options: dict[str, Any]) -> Any:
    import wandb

    run = wandb.init(**options)
    run.define_metric("trainer/global_step")
    run.define_metric("*", step_metric="trainer/global_step", step_sync=True)
    return run
