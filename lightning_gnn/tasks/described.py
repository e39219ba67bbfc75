"""A LightningModule that plain values describe, so that its checkpoint is the whole model."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, ClassVar, Self

import lightning
import torch
from lightning import LightningModule, Trainer
from torch import nn

from lightning_gnn import __version__
from lightning_gnn.checkpoint import FORMAT, KEY, Checkpoint, read_checkpoint
from lightning_gnn.errors import InputError, require
from lightning_gnn.files import PathLike
from lightning_gnn.models.backbone import Backbone
from lightning_gnn.plain import class_path, find_subclass, is_plain, plain, require_values
from lightning_gnn.spec import DataSpec, Level
from lightning_gnn.tasks.origin import Origin


@dataclass(eq=False, repr=False)
class DescribedModule(LightningModule, ABC):
    """Its fields and a `DataSpec` say which layers to build."""

    backbone: Backbone | None = None
    """The network's description. A task that starts from a trained model takes that model's."""

    level: ClassVar[Level]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        # Checked this early because torch would stumble over a module that is stored before its own __init__.
        backbone = args[0] if args else kwargs.get("backbone")
        require(
            backbone is None or isinstance(backbone, Backbone),
            f"backbone must be a description such as GCN(), not a {type(backbone).__name__}. "
            "To use a module of your own, return it from the `build` of a Backbone subclass.",
        )
        require(
            backbone is None
            or (is_dataclass(backbone) and is_plain([getattr(backbone, f.name) for f in fields(backbone)])),
            f"{type(backbone).__name__} must be a dataclass of numbers, text and lists, which a checkpoint can hold.",
        )
        return super().__new__(cls)

    def __post_init__(self) -> None:
        super().__init__()
        require_values(self)
        self.save_hyperparameters(self.settings())
        self.network: nn.Module
        self.seed = 0
        self.origin: Origin | None = None
        self._spec: DataSpec | None = None

    @abstractmethod
    def build_layers(self, spec: DataSpec, backbone: Backbone) -> None:
        """Create `self.network` from the backbone, and whatever follows it."""

    @property
    def spec(self) -> DataSpec:
        if self._spec is None:
            raise InputError(f"This {type(self).__name__} has no layers yet. Fit it, or load a checkpoint.")
        return self._spec

    @property
    def network_channels(self) -> int:
        channels = getattr(self.network, "out_channels", None)
        if not isinstance(channels, int):
            raise InputError(f"The module that {type(self.backbone).__name__} builds must have `out_channels`.")
        return channels

    def settings(self) -> dict[str, Any]:
        return {field.name: plain(getattr(self, field.name)) for field in fields(self)}

    def bind(self, spec: DataSpec) -> None:
        """Build fresh layers for a spec."""
        if self.backbone is None:
            raise InputError(f"{type(self).__name__} needs a backbone, such as GCN() or GGNN().")
        require(
            spec.encoding.level == self.level,
            f"{type(self).__name__} predicts for a {self.level}, but this data has its targets on each "
            f"{spec.encoding.level}. Use {spec.encoding.level.title()}Task.",
        )
        self._spec = spec
        self.build_layers(spec, self.backbone)
        self.save_hyperparameters(self.settings())

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        checkpoint["hyper_parameters"] = self.settings()
        checkpoint[KEY] = {
            "format": FORMAT,
            "version": __version__,
            "task": class_path(type(self)),
            "spec": self.spec.to_dict(),
            "seed": self.seed,
            "origin": self.origin and self.origin._asdict(),
        }

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        saved = checkpoint[KEY]
        spec, backbone = DataSpec.from_dict(saved["spec"]), _saved_settings(checkpoint)["backbone"]
        if (spec, backbone) != (self._spec, self.backbone):
            self.backbone = backbone
            self.bind(spec)
        self.seed = saved["seed"]
        self.origin = saved["origin"] and Origin(**saved["origin"])

    def state_dict(self, *args: Any, **kwargs: Any) -> Any:
        """A spawned process hands back this alone, so there it also says which layers to build."""
        weights = super().state_dict(*args, **kwargs)
        if self._spec is not None and self._trainer is not None and spawns(self.trainer):
            self.on_save_checkpoint(weights._metadata.setdefault(KEY, {}))
        return weights

    def load_state_dict(self, state_dict: Any, *args: Any, **kwargs: Any) -> Any:
        if described := getattr(state_dict, "_metadata", {}).get(KEY):
            self.on_load_checkpoint(described)
        return super().load_state_dict(state_dict, *args, **kwargs)

    def to_checkpoint(self) -> Checkpoint:
        """All that prediction needs, with no training state."""
        weights = {name: value.detach().to("cpu", copy=True) for name, value in self.state_dict().items()}
        checkpoint = {"state_dict": weights, "pytorch-lightning_version": lightning.__version__}
        self.on_save_checkpoint(checkpoint)
        return checkpoint

    @classmethod
    def from_checkpoint(cls, checkpoint: Checkpoint, source: PathLike, **changes: Any) -> Self:
        """The task that a checkpoint holds, in eval mode."""
        try:
            task = find_subclass(cls, checkpoint[KEY]["task"])(**_saved_settings(checkpoint) | changes)
            with torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
                task.on_load_checkpoint(checkpoint)
            task.load_state_dict(checkpoint["state_dict"])
        except InputError as error:
            raise InputError(f"{source} cannot be loaded. {error}") from error
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(f"{source} is damaged, or does not fit the classes that it names: {error}") from error
        return task.eval()

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: PathLike, map_location: Any = None, **changes: Any) -> Self:  # type: ignore[override]
        """Lightning's way to load. It never unpickles code, whatever `weights_only` says."""
        for lightning_option in ("weights_only", "strict"):
            changes.pop(lightning_option, None)
        task = cls.from_checkpoint(read_checkpoint(checkpoint_path), checkpoint_path, **changes)
        return task.to(map_location) if isinstance(map_location, str | torch.device) else task


def spawns(trainer: Trainer) -> bool:
    return getattr(trainer.strategy, "_start_method", "popen") != "popen"


def _saved_settings(checkpoint: Checkpoint) -> dict[str, Any]:
    settings = checkpoint["hyper_parameters"]
    described = settings["backbone"]
    return {**settings, "backbone": find_subclass(Backbone, described["class_path"])(**described["init_args"])}  # type: ignore[type-abstract]
