"""The graph convolutional network of Kipf and Welling (2017)."""

from dataclasses import dataclass
from itertools import pairwise
from typing import get_args

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from lightning_gnn.errors import require
from lightning_gnn.graph.adjacency import Normalization, node_features, normalized_adjacency
from lightning_gnn.graph.ops import dense, dropout
from lightning_gnn.models.backbone import Backbone
from lightning_gnn.plain import require_values
from lightning_gnn.spec import DataSpec


@dataclass(frozen=True, kw_only=True)
class GCN(Backbone):
    """Layers of Z = ReLU(Â X Θ), where Â is the normalised adjacency with self-loops.

    In a node task the last layer's Θ is the task's head, as (Â X) Θ = Â (X Θ). So `layers=2` is
    the paper's two-layer model, and a new head is all that other classes need.
    """

    hidden_channels: int = 64
    """Width of the node states."""
    layers: int = 2
    """Number of graph convolutions."""
    dropout: float | None = None
    """Rate of dropout before each layer. By default 0.5 in a node task, and otherwise none."""
    normalization: Normalization = "symmetric"
    """Â = D^-1/2 (A + I) D^-1/2, or the mean over a node and its neighbours, D^-1 (A + I)."""
    bias: bool = True
    """Whether each layer adds a bias."""

    def __post_init__(self) -> None:
        require_values(self)
        require(self.hidden_channels > 0 and self.layers > 0, "GCN: hidden_channels and layers must be 1 or more.")
        require(0 <= (self.dropout or 0) < 1, "GCN: dropout must be at least 0 and below 1.")
        require(self.normalization in get_args(Normalization), "GCN: normalization must be 'symmetric' or 'mean'.")

    @property
    def hops(self) -> int:
        return self.layers

    def build(self, spec: DataSpec) -> nn.Module:
        return GCNNetwork(self, spec.encoding.node_features, node_task=spec.encoding.level == "node")


class GCNNetwork(nn.Module):
    def __init__(self, settings: GCN, in_channels: int, *, node_task: bool) -> None:
        super().__init__()
        self.settings, self.node_task = settings, node_task
        self.dropout = (0.5 if node_task else 0.0) if settings.dropout is None else settings.dropout
        widths = [in_channels] + [settings.hidden_channels] * (settings.layers - node_task)
        self.out_channels = widths[-1]
        self.thetas = nn.ParameterList(nn.init.xavier_uniform_(torch.empty(shape)) for shape in pairwise(widths))
        self.biases = nn.ParameterList(torch.zeros(width) for width in widths[1:] if settings.bias)

    def forward(self, graph: Data) -> Tensor:
        adjacency = normalized_adjacency(graph, self.settings.normalization, self.settings.layers)
        x = node_features(graph)
        for layer, theta in enumerate(self.thetas):
            z = adjacency[layer] @ (dropout(x, self.dropout, self.training) @ theta)
            x = torch.relu(z + self.biases[layer] if self.settings.bias else z)
        if self.node_task:
            return adjacency[-1] @ dense(dropout(x, self.dropout, self.training))
        return dense(x)
