"""What all tasks share: binding to data, and the steps of training, scoring and prediction."""

import logging
import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self, get_args

import pandas as pd
import torch
from lightning import Callback, LightningModule
from lightning.pytorch.callbacks import EarlyStopping
from lightning.pytorch.loggers import WandbLogger
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.plugins.precision import MixedPrecision
from torch import Tensor
from torch_geometric.data import Data

from lightning_gnn.checkpoint import SafeCheckpointIO
from lightning_gnn.data.module import DataModule
from lightning_gnn.data.records import Records
from lightning_gnn.data.targets import Labels
from lightning_gnn.errors import InputError, listing, require
from lightning_gnn.spec import DataSpec, Encoding
from lightning_gnn.tasks.described import DescribedModule
from lightning_gnn.tasks.optimizers import OptimizerName, ScheduleName, make_optimizer, rate_factor
from lightning_gnn.tasks.origin import Origin
from lightning_gnn.tasks.outputs import Outputs

log = logging.getLogger(__name__)

_PRECISIONS = ("32-true", "bf16-mixed", "16-mixed")
_HIGHER_IS_BETTER = ("accuracy", "auroc", "auprc", "r2")


class Start(NamedTuple):
    """What fine-tuning keeps of its source."""

    encoding: Encoding
    weights: dict[str, Tensor]
    origin: Origin | None


@dataclass(kw_only=True, eq=False, repr=False)
class Task(DescribedModule):
    """The base of the tasks. Layers are built when a Trainer first brings data."""

    optimizer: OptimizerName = "adam"
    """Weight decay is an L2 term of the loss, but decoupled from it under adamw and muon."""
    lr: float = 3e-3
    """Learning rate; the peak, under a schedule."""
    schedule: ScheduleName = "constant"
    """cosine and linear warm up over the first 5% of the steps, then fall to zero."""
    weight_decay: float = 0.0
    """Weight decay. Biases have none."""
    decay: Literal["all", "first_layer"] = "all"
    """Which weight matrices decay."""
    monitor: str | None = None
    """The validation score that chooses the best epoch. By default val/auroc for binary targets, else val/loss."""
    patience: int | None = None
    """Stop after so many validations with no better score. None runs all epochs."""
    backbone_lr: float | None = None
    """A learning rate of the backbone's own, for fine-tuning."""
    freeze_backbone: bool = False
    """Whether to train only what follows the backbone."""

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in (("optimizer", OptimizerName), ("schedule", ScheduleName)):
            require(getattr(self, name) in get_args(choices), f"{name} must be one of {listing(get_args(choices))}.")
        require(min(self.lr, self.weight_decay, self.backbone_lr or 0) >= 0, "Rates and decay cannot be negative.")
        self.outputs: Outputs | None = None
        """The last validation or test, gathered from all ranks."""
        self.start: Start | None = None
        self._steps: list[Outputs] = []
        self._epoch_losses: list[Tensor] = []

    # What a kind of task defines.

    @abstractmethod
    def losses(self, output: Any, batch: Data) -> Tensor:
        """Each item's loss, summed over its labels."""

    @abstractmethod
    def estimates(self, output: Any, batch: Data) -> Tensor:
        """A row per item, which the methods below know how to read."""

    @abstractmethod
    def scores(self, estimates: Tensor, labels: Labels, *, brief: bool = False) -> dict[str, float]:
        """Scores by name. `brief` may leave out those that are slow to compute every epoch."""

    @abstractmethod
    def baseline(self, records: Records, training: Labels, items: Any) -> Tensor:
        """The estimates of a guess that ignores the graph."""

    @abstractmethod
    def combine(self, members: Tensor) -> Tensor:
        """An ensemble's estimates from its members' (members × items × columns)."""

    @abstractmethod
    def columns(self, members: Tensor, records: Records, items: Any) -> pd.DataFrame:
        """The columns that `predict` adds, from the estimates of one or more members."""

    @abstractmethod
    def embed(self, batch: Data) -> Tensor:
        """A vector per item: what the head sees."""

    # Binding to data.

    def start_from(self, source: LightningModule) -> Self:
        """Fine-tune: take a trained model's encoding and backbone. The head and the scaling are new."""
        if not isinstance(source, Task):
            raise InputError("An ensemble cannot be fine-tuned as a whole. Start from one of its members.")
        weights = {name: value.clone() for name, value in source.network.state_dict().items()}
        self.start = Start(source.spec.encoding, weights, source.origin)
        self.backbone, self._spec = source.backbone, None
        return self

    def untrained_copy(self) -> Self:
        """A task of the same settings, which starts from the same source or else from scratch."""
        copy = replace(self)
        copy.start = self.start
        return copy

    def bind(self, spec: DataSpec) -> None:
        super().bind(spec)
        self.network.requires_grad_(not self.freeze_backbone)

    def setup(self, stage: str) -> None:
        strategy, data = self.trainer.strategy, getattr(self.trainer, "datamodule", None)
        precision = self.trainer.precision
        require(precision in _PRECISIONS, f"The precision must be one of {listing(_PRECISIONS)}, not {precision}.")
        if type(strategy.checkpoint_io) is TorchCheckpointIO:
            strategy.checkpoint_io = SafeCheckpointIO()
        if not isinstance(data, DataModule):
            require(
                self._spec, f"Give the Trainer one of lightning_gnn's data modules, to build {type(self).__name__}."
            )
            return
        if self._spec is None or stage == "fit":
            self.bind_to(data)
        if stage == "fit":
            self.seed = strategy.broadcast(int(torch.randint(2**31, ())))
            self.origin = Origin.of(data)
            self.train()

    def bind_to(self, data: DataModule) -> None:
        """Get ready to train on some data. Layers that fit it already are kept."""
        if self._spec is not None:
            if self._spec.targets == data.spec.targets:
                return
            log.info("These are not the targets that the model was trained on, so it gets a new head and scaling.")
            self.start_from(self)
        spec = data.spec
        if self.start is not None:
            data.require_format(self.start.encoding)
            spec = replace(spec, encoding=data.records.inherit(self.start.encoding, data.parts.train))
        elif self.backbone is not None and spec.encoding.level == self.level == "graph":
            self.backbone = self.backbone.adapt(data.graphs(spec.encoding), data.parts.train)
        with torch.random.fork_rng(devices=[]):  # so that it matters not when, or on which rank, this is done
            self.bind(spec)
        if self.start is not None:
            self.network.load_state_dict(self.start.weights)

    # Training.

    def cost(self, scores: dict[str, float]) -> float:
        """The monitored score, signed so that lower is better."""
        binary = all(target.kind == "binary" for target in self.spec.targets) and "val/auroc" in scores
        name = self.monitor or ("val/auroc" if binary else "val/loss")
        require(name in scores, f"There is no score {name!r} to monitor. Choose from: {listing(scores)}.")
        return -scores[name] if name.split("/")[1] in _HIGHER_IS_BETTER else scores[name]

    def configure_callbacks(self) -> Sequence[Callback]:
        callbacks: list[Callback] = []
        if self.trainer.state.fn != "fit":
            return callbacks
        if self.patience is not None:
            callbacks += [EarlyStopping("val_cost", 0, self.patience, strict=False, check_on_train_epoch_end=False)]
        for logger in (logger for logger in self.trainer.loggers if isinstance(logger, WandbLogger)):
            from lightning_gnn.workflows.tracking import tracking_callbacks

            callbacks += tracking_callbacks(self.trainer, logger)
        return callbacks

    def configure_optimizers(self) -> Any:
        in_backbone = set(self.network.parameters())
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        matrices = [p for name, p in self.named_parameters() if p.ndim > 1 and "bias" not in name]
        decayed = set(matrices[:1] if self.decay == "first_layer" else matrices)
        backbone_lr = self.lr if self.backbone_lr is None else self.backbone_lr
        settings = {
            p: (backbone_lr if p in in_backbone else self.lr, self.weight_decay * (p in decayed)) for p in trained
        }
        # Under mixed precision, Lightning refuses to clip gradients for a fused optimiser.
        fused = self.device.type in ("cpu", "cuda") and not isinstance(self.trainer.precision_plugin, MixedPrecision)
        optimizer = make_optimizer(self.optimizer, settings, fused=fused)
        if self.schedule == "constant":
            return optimizer
        steps = self.trainer.estimated_stepping_batches
        require(0 <= steps < math.inf, f"The {self.schedule} schedule needs an end: set the Trainer's max_epochs.")
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, rate_factor(self.schedule, max(int(steps), 1)))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_train_epoch_start(self) -> None:
        self._epoch_losses = []

    def training_step(self, batch: Data, batch_idx: int) -> Tensor:
        self._seed_step(batch_idx)
        loss = self.losses(self(batch), batch).sum() / batch.label_count
        self._epoch_losses.append(loss.detach())
        return loss

    def on_train_epoch_end(self) -> None:
        if self._epoch_losses:
            # Checked once it is reduced, so that all ranks stop together.
            loss = self.trainer.strategy.reduce(torch.stack(self._epoch_losses).mean(), reduce_op="mean")
            self._log_shared("train/loss", self._finite(float(loss), "training"), prog_bar=True)

    def _seed_step(self, batch_idx: int) -> None:
        """Dropout depends on the step alone, so that a resumed run repeats an unbroken one."""
        seed = hash((self.seed, self.current_epoch, batch_idx, self.global_rank)) % 2**63
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def _finite(self, loss: float, stage: str) -> float:
        require(
            math.isfinite(loss),
            f"The {stage} loss became {loss} in epoch {self.current_epoch}. "
            "Lower --model.lr, or look for extreme values in the data.",
        )
        return loss

    # Validation, testing and prediction.

    def validation_step(self, batch: Data, batch_idx: int) -> None:
        output = self(batch)
        losses, estimates = self.losses(output, batch), self.estimates(output, batch)
        self._steps.append(Outputs.of(batch, estimates, losses))

    def test_step(self, batch: Data, batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _log_scores(self, stage: str) -> None:
        outputs = self.outputs = Outputs.gather(self._steps, across_ranks=self.trainer.world_size > 1)
        self._steps = []
        fitting = self.trainer.state.fn == "fit"
        brief = fitting and self.monitor in (None, "val/loss", "val/accuracy", "val/rmse")
        scores = {"loss": outputs.mean_loss(), **self.scores(outputs.estimates, outputs.labels, brief=brief)}
        scores = {f"{stage}/{name}": value for name, value in scores.items()}
        if fitting:
            self._finite(scores["val/loss"], "validation")
            scores = {name: value for name, value in scores.items() if name.count("/") == 1 or name == self.monitor}
            if self.patience is not None:
                scores["val_cost"] = self.cost(scores)
        for place, (name, value) in enumerate(scores.items()):
            self._log_shared(name, value, prog_bar=place < 2, logger=None if "/" in name else False)

    def _log_shared(self, name: str, value: float, **options: Any) -> None:
        """All ranks hold the same value, which "max" leaves exact."""
        self.log(name, value, reduce_fx="max", sync_dist=True, **options)

    def predict_step(self, batch: Data, batch_idx: int = 0) -> Tensor:
        return self.estimates(self(batch), batch)
