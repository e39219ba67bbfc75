"""What all data modules share: from records to a spec, a split, folds and loaders."""

import copy
import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from lightning import LightningDataModule

from lightning_gnn.cache import digest
from lightning_gnn.data.loader import Gather, Loader, gatherer
from lightning_gnn.data.records import Encoded, Records
from lightning_gnn.data.splits import Population, Split
from lightning_gnn.data.targets import Labels, with_statistics
from lightning_gnn.errors import InputError, listing, require
from lightning_gnn.graph.packed import Array, PackedGraphs
from lightning_gnn.models.backbone import Backbone
from lightning_gnn.plain import require_values
from lightning_gnn.spec import DataSpec, Encoding, Target

log = logging.getLogger(__name__)


@dataclass(kw_only=True, eq=False, repr=False)
class DataModule(LightningDataModule, ABC):
    """The base of the data modules. Nothing is read until it is needed.

    Loaders encode with the spec of the task being run, so data is always read the way that
    the model was trained.
    """

    batch_size: int | None = 32
    """Items per training step, over all devices together. None takes all at once."""
    split_sizes: tuple[float, float, float] = (0.8, 0.1, 0.1)
    """Fractions for training, validation and testing, where the data has no split of its own."""
    split_seed: int = 0
    """Seed of the split and of the folds. It is separate from the seed of training."""

    def __post_init__(self) -> None:
        super().__init__()
        require_values(self)
        require(self.batch_size is None or self.batch_size > 0, "batch_size must be 1 or more.")
        fan_out = self.sampled_neighbours()
        require(fan_out is None or fan_out > 0, "fan_out must be 1 or more.")
        self._graphs: tuple[Encoding, Encoded] | None = None
        self._gather: tuple[object, Gather] | None = None

    @abstractmethod
    def read(self) -> Records: ...

    @abstractmethod
    def find_targets(self) -> tuple[Target, ...]:
        """The targets' names, kinds and classes."""

    def make_split(self) -> Split:
        return self.population.split(self.split_method(), self.split_sizes, self.split_seed)

    def given_split(self, column: str | int) -> Split:
        table = self.records.table
        return self.population.given(table, table.name_of(column), self.split_sizes[1], self.split_seed)

    def split_method(self) -> str:
        return "random"

    def groups(self) -> Array | None:
        """A number per item. Items that share one stay in one part of a split."""
        return None

    def sampled_neighbours(self) -> int | None:
        return None

    @cached_property
    def records(self) -> Records:
        records = self.read()
        require(len(records), f"{records.table.source} holds no {records.noun}.")
        return records

    @cached_property
    def found_targets(self) -> tuple[Target, ...]:
        return self.find_targets()

    @cached_property
    def labels(self) -> Labels:
        return self.records.labels(self.found_targets, self.everything)

    @cached_property
    def population(self) -> Population:
        return Population.of(self.labels, self.found_targets, self.groups())

    @cached_property
    def parts(self) -> Split:
        return self.make_split()

    @cached_property
    def spec(self) -> DataSpec:
        y = self.labels.y[self.parts.train]
        targets = (with_statistics(target, y[:, i]) for i, target in enumerate(self.found_targets))
        return DataSpec(encoding=self.records.describe(self.parts.train), targets=tuple(targets))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the items and their labels."""
        return data_fingerprint(self.records, self.everything, self.labels)

    @property
    def everything(self) -> Array:
        return np.arange(len(self.records))

    def labels_for(self, spec: DataSpec) -> Labels:
        """The labels, with classes numbered as a model numbers them."""
        return self.labels if spec is self.__dict__.get("spec") else self.records.labels(spec.targets, self.everything)

    def release(self) -> None:
        """Let go of the encoded graphs. They are made again if needed."""
        self._graphs = self._gather = None

    def summary(self) -> list[str]:
        """What was read and how it was split, a line each."""
        records, parts = self.records, self.parts
        lines = [f"Read {len(records):,} {records.noun} from {records.table.source}.", *records.notes]
        if records.skipped:
            lines.append(f"Skipped {len(records.skipped):,} that cannot be used:")
            lines += [f"  {line}" for line in records.skipped[:5]] + ["  …"] * (len(records.skipped) > 5)
        for i, target in enumerate(self.found_targets):
            lines.append(_describe_target(target, self.labels.y[:, i], self.labels.bounds[:, i]))
        return [*lines, f"Split: {parts}."]

    def folds(self, count: int | None, repeat: int) -> list[Self]:
        """Copies that share what was read, each with one fold as its test set."""
        seed, val_fraction = self.split_seed + repeat, self.split_sizes[1]
        splits = self.population.folds(self.split_method(), 5 if count is None else count, val_fraction, seed)
        if repeat == 0:
            log.info(f"The folds are drawn from all {len(self.population.items):,} labelled {self.records.noun}.")
        self.fingerprint  # noqa: B018 - worked out once, for all the copies
        copies = [copy.copy(self) for _ in splits]
        for module, split in zip(copies, splits, strict=True):
            module.__dict__.pop("spec", None)
            module.parts = split
        return copies

    def require_format(self, encoding: Encoding) -> None:
        require(
            encoding.format == self.records.format,
            f"The model takes {encoding.format!r} input, but {type(self).__name__} gives {self.records.format!r}.",
        )

    def graphs(self, encoding: Encoding) -> PackedGraphs:
        return self.encoded(encoding).graphs

    def encoded(self, encoding: Encoding) -> Encoded:
        if self._graphs is None or self._graphs[0] != encoding:
            self.require_format(encoding)
            encoded = self.records.encode(encoding)
            for position, error in encoded.errors.items():
                raise InputError(f"{self.records.table.where(position)}: {error}.")
            self._graphs = (encoding, encoded)
        return self._graphs[1]

    def prepare_data(self) -> None:
        self.records  # noqa: B018 - one rank downloads and fills the caches while the others wait

    def train_dataloader(self) -> Loader:
        task = self._task()
        loader = self._loader(self.parts.train, self.batch_size)
        loader.keep = len(loader) == 1 and self.sampled_neighbours() is None
        if not loader.keep:
            loader.epoch_seed = lambda: (task.seed, task.current_epoch) if task else (self.split_seed, 0)
        return loader

    def val_dataloader(self) -> Loader:
        loader = self._loader(self.parts.val, self._inference_size())
        loader.keep = self.sampled_neighbours() is None
        return loader

    def test_dataloader(self) -> Loader:
        return self._loader(self.parts.test, self._inference_size())

    def predict_dataloader(self) -> Loader:
        return self._loader(self.everything, self._inference_size(), labelled=False)

    def _task(self) -> Any:
        task = self.trainer.lightning_module if self.trainer else None
        return task if hasattr(task, "spec") else None

    def _inference_size(self) -> int | None:
        """Without gradients more graphs fit, and nodes are best done all at once, layer by layer."""
        return None if self.records.noun == "nodes" else self.batch_size and 4 * self.batch_size

    def _loader(self, items: Array, batch_size: int | None, *, labelled: bool = True) -> Loader:
        task = self._task()
        spec: DataSpec = task.spec if task else self.spec
        backbone: Backbone | None = task.backbone if task else None
        if self._gather is None or self._gather[0] != (spec.encoding, backbone):
            gather = gatherer(self.graphs(spec.encoding), spec, backbone, self.sampled_neighbours())
            self._gather = ((spec.encoding, backbone), gather)
        return Loader(
            gather=self._gather[1],
            items=items,
            batch_size=batch_size,
            labels=self.labels_for(spec) if labelled else None,
            rank=self.trainer.global_rank if self.trainer else 0,
            world_size=self.trainer.world_size if self.trainer else 1,
        )


def data_fingerprint(records: Records, items: Array, labels: Labels) -> str:
    return digest(records.format, *records.structure(items), np.nan_to_num(labels.y, nan=np.inf), labels.bounds)


def _describe_target(target: Target, y: Array, bounds: Array) -> str:
    facts = [target.kind.replace("_", " ")]
    if target.kind == "binary":
        positives = np.count_nonzero(y == 1)
        facts.append(f"{target.classes[1]!r} (positive, {positives:,}) against {target.classes[0]!r}")
    elif target.classes:
        facts.append(listing(map(repr, target.classes), most=8))
    elif target.kind == "regression" and np.nanmin(y) > 0 and np.nanmax(y) > 100 * np.nanmedian(y):
        facts.append("it spans orders of magnitude, so its logarithm would be learned better")
    if blank := np.isnan(y).sum():
        facts.append(f"{blank:,} blank")
    if bounded := np.count_nonzero(bounds):
        facts.append(f"{bounded:,} given as < or >")
    return f"Target {target.name!r}: {'; '.join(facts)}."
