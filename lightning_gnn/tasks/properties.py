"""Tasks that predict columns of a table: properties of nodes, or of whole graphs."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import pandas as pd
import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from lightning_gnn.data.records import Records
from lightning_gnn.data.targets import Labels
from lightning_gnn.errors import require
from lightning_gnn.graph.adjacency import membership, node_features
from lightning_gnn.graph.ops import dense
from lightning_gnn.graph.packed import Array
from lightning_gnn.models.backbone import Backbone
from lightning_gnn.models.head import Head
from lightning_gnn.models.readouts import GatedReadout, MeanReadout, SumReadout
from lightning_gnn.spec import DataSpec, Level
from lightning_gnn.tasks.base import Task
from lightning_gnn.tasks.targets import TargetBlocks, target_columns, target_scores, trivial_estimate

_USUAL_COUNT = 10


@dataclass(kw_only=True, eq=False, repr=False)
class PropertyTask(Task):
    """Regression, binary and multiclass targets, one or many, with missing labels masked."""

    head_channels: int = 0
    """Width of the head's hidden layer. With 0 the head is linear."""
    head_dropout: float = 0.0
    """Rate of dropout before and after the head's hidden layer."""
    head_bias: bool = True
    """Whether the head's output has a bias."""
    balance_classes: bool = False
    """Weigh each class in the loss by its rarity. Probabilities are then those of equally common classes."""

    def build_head(self, spec: DataSpec, channels: int) -> None:
        self.targets = TargetBlocks(spec.targets, balance=self.balance_classes)
        self.head = Head(
            channels, self.head_channels, self.targets.outputs, rate=self.head_dropout, bias=self.head_bias
        )

    def forward(self, batch: Data) -> Tensor:
        """Items × outputs: standardised values and logits. `predict_step` gives the user's units."""
        output: Tensor = self.head(self.embed(batch))
        return output

    def losses(self, output: Tensor, batch: Data) -> Tensor:
        return self.targets.losses(output, batch.y, batch.bounds)

    def estimates(self, output: Tensor, batch: Data) -> Tensor:
        return self.targets.estimates(output)

    def scores(self, estimates: Tensor, labels: Labels, *, brief: bool = False) -> dict[str, float]:
        return target_scores(self.spec.targets, estimates, labels, brief=brief)

    def baseline(self, records: Records, training: Labels, items: Array) -> Tensor:
        return trivial_estimate(self.spec.targets).expand(len(items), -1)

    def combine(self, members: Tensor) -> Tensor:
        return members.mean(0)

    def columns(self, members: Tensor, records: Records, items: Array) -> pd.DataFrame:
        return target_columns(self.spec.targets, members)


@dataclass(kw_only=True, eq=False, repr=False)
class NodeTask(PropertyTask):
    """Predicts for the nodes of one graph."""

    lr: float = 1e-2
    """Learning rate; the peak, under a schedule."""

    level: ClassVar[Level] = "node"

    def build_layers(self, spec: DataSpec, backbone: Backbone) -> None:
        require(
            not backbone.pools_nodes,
            f"{type(backbone).__name__} gives one vector per graph, so it cannot serve a node task. Use GCN or GGNN.",
        )
        self.network = backbone.build(spec)
        self.build_head(spec, self.network_channels)

    def embed(self, batch: Data) -> Tensor:
        states: Tensor = self.network(batch)
        return states.index_select(0, batch.seeds) if "seeds" in batch else states


@dataclass(kw_only=True, eq=False, repr=False)
class GraphTask(PropertyTask):
    """Predicts for whole graphs, such as molecules."""

    readout: Literal["gated", "sum", "mean"] = "gated"
    """How node states become the graph's vector. A backbone that pools by itself needs none."""
    readout_tanh: bool = False
    """Whether the gated readout ends in the paper's tanh, which saturates on targets that grow with size."""
    feature_sums: bool = False
    """Whether the head also sees the sums of the input features: for a molecule, its counts of atom kinds."""
    head_channels: int = 128
    """Width of the head's hidden layer. With 0 the head is linear."""

    level: ClassVar[Level] = "graph"

    def build_layers(self, spec: DataSpec, backbone: Backbone) -> None:
        require(self.readout in ("gated", "sum", "mean"), "readout must be 'gated', 'sum' or 'mean'.")
        self.network = backbone.build(spec)
        channels = self.network_channels
        self.pool: nn.Module | None
        if backbone.pools_nodes:
            self.pool = None
        elif self.readout == "gated":
            self.pool = GatedReadout(channels, spec.encoding.node_features, outer_tanh=self.readout_tanh)
        else:
            self.pool = SumReadout(channels) if self.readout == "sum" else MeanReadout(channels)
        self.build_head(spec, channels + self.feature_sums * spec.encoding.node_features + spec.encoding.extra_features)

    def embed(self, batch: Data) -> Tensor:
        states: Tensor = self.network(batch)
        parts = [states if self.pool is None else self.pool(states, batch)]
        if self.feature_sums:
            parts.append(membership(batch) @ dense(node_features(batch)) / _USUAL_COUNT)
        if self.spec.encoding.extra_features:
            parts.append(batch.extra)
        return torch.cat(parts, dim=1)
