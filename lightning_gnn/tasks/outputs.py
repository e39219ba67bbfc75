"""A pass's results, gathered from all batches and ranks with each item once, in order."""

from typing import NamedTuple

import torch
import torch.distributed as distributed
from torch import Tensor
from torch_geometric.data import Data

from lightning_gnn.data.targets import Labels


def gather_rows(batches: list[tuple[Tensor, ...]], *, across_ranks: bool) -> list[Tensor]:
    """Join batches of (items, ...) over ranks, drop the stand-ins, and sort by item."""
    if across_ranks:
        per_rank: list[list[tuple[Tensor, ...]]] = [[] for _ in range(distributed.get_world_size())]
        with torch.inference_mode(False):
            distributed.all_gather_object(per_rank, batches)
        batches = [batch for batches in per_rank for batch in batches]
    joined = [torch.cat(parts) for parts in zip(*batches, strict=True)]
    order = joined[0].argsort()[int((joined[0] < 0).sum()) :]
    return [values.index_select(0, order) for values in joined]


class Outputs(NamedTuple):
    items: Tensor
    estimates: Tensor
    losses: Tensor
    y: Tensor
    bounds: Tensor

    @classmethod
    def of(cls, batch: Data, estimates: Tensor, losses: Tensor) -> "Outputs":
        return cls(*(values.cpu() for values in (batch.item, estimates, losses, batch.y, batch.bounds)))

    @classmethod
    def gather(cls, steps: list["Outputs"], *, across_ranks: bool) -> "Outputs":
        return cls(*gather_rows([tuple(step) for step in steps], across_ranks=across_ranks))

    @property
    def labels(self) -> Labels:
        return Labels(self.y.numpy(), self.bounds.numpy())

    def mean_loss(self) -> float:
        """The loss per label, whatever the sizes of the batches and the graphs."""
        return float(self.losses.sum()) / max(int((self.y == self.y).sum()), 1)
