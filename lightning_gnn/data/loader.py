"""Batches of items, divided among ranks so that together they make one process's batch."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import torch
from torch_geometric.data import Data

from lightning_gnn.data.targets import Labels
from lightning_gnn.graph.packed import Array, PackedGraphs
from lightning_gnn.models.backbone import Backbone
from lightning_gnn.spec import DataSpec

Gather = Callable[[Array, np.random.Generator | None], Data]
"""Makes a batch of some items. It is given a generator in training, where it may sample."""


def gatherer(graphs: PackedGraphs, spec: DataSpec, backbone: Backbone | None, fan_out: int | None = None) -> Gather:
    if spec.encoding.level != "node":
        prepared = backbone.preprocess(graphs) if backbone else graphs
        return lambda items, rng: prepared.batch(items)

    from lightning_gnn.graph.neighbourhoods import Neighbourhoods

    if backbone is None:
        cutter = Neighbourhoods(graphs, None, both_ways=False)
    else:
        both_ways = backbone.follows_edges_backwards(spec)
        cutter = Neighbourhoods(backbone.preprocess(graphs), backbone.hops, both_ways=both_ways)
    return lambda items, rng: cutter.around(items, fan_out if rng else None, rng)


@dataclass(kw_only=True)
class Loader:
    """PyG batches with `item` (positions in the data), and with labels `y`, `bounds` and `label_count`.

    A rank whose share of a batch is empty gets a stand-in with item -1 and no labels, so that
    all ranks take the same number of steps and nothing is counted twice.
    """

    gather: Gather
    items: Array
    batch_size: int | None
    labels: Labels | None = None
    epoch_seed: Callable[[], tuple[int, int]] | None = None
    """Gives the run's seed and the epoch. With it, items are shuffled."""
    keep: bool = False
    """Whether to make the batches once, and so keep their sparse operators too."""
    rank: int = 0
    world_size: int = 1
    _kept: list[Data] | None = field(default=None, init=False, repr=False)

    def __len__(self) -> int:
        return math.ceil(len(self.items) / (self.batch_size or len(self.items) or 1))

    def __iter__(self) -> Iterator[Data]:
        if not self.keep:
            yield from self._batches()
            return
        if self._kept is None:
            self._kept = list(self._batches())
        yield from self._kept

    def _batches(self) -> Iterator[Data]:
        items, rng = self.items, None
        if self.epoch_seed is not None:
            items = np.random.default_rng(self.epoch_seed()).permutation(items)
            rng = np.random.default_rng((*self.epoch_seed(), 1 + self.rank))
        for chunk in np.array_split(items, len(self)) if len(self) else ():
            with torch.inference_mode(False):  # operators are kept only on ordinary tensors
                batch = self._share_of(chunk, rng)
            yield batch

    def _share_of(self, chunk: Array, rng: np.random.Generator | None) -> Data:
        share = np.ascontiguousarray(chunk[self.rank :: self.world_size])
        stand_in = len(share) == 0
        batch = self.gather(chunk[:1] if stand_in else share, rng)
        batch["item"] = torch.tensor([-1]) if stand_in else torch.from_numpy(share)
        if self.labels is not None:
            y, bounds = self.labels.y, self.labels.bounds
            batch["y"] = torch.from_numpy(y[chunk[:1]] * np.nan if stand_in else y[share]).float()
            batch["bounds"] = torch.from_numpy(bounds[chunk[:1] if stand_in else share])
            # DDP averages gradients over ranks, so each divides by an equal part of the whole count.
            batch["label_count"] = max(int(np.count_nonzero(~np.isnan(y[chunk]))), 1) / self.world_size
        return batch
