"""Readouts: from the states of a graph's nodes to one vector for the graph."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from lightning_gnn.graph.adjacency import membership, node_features
from lightning_gnn.graph.ops import dense, tanh


class SumReadout(nn.Module):
    """h_G = Σ_v x_v"""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.out_channels = channels

    def forward(self, states: Tensor, graph: Data) -> Tensor:
        return membership(graph) @ states


class MeanReadout(SumReadout):
    """h_G = Σ_v x_v / |V|"""

    def forward(self, states: Tensor, graph: Data) -> Tensor:
        members = membership(graph)
        return (members @ states) / (members @ states.new_ones(len(states), 1)).clamp(min=1)


class GatedReadout(nn.Module):
    """h_G = tanh( Σ_v σ(i([x_v^T, x_v^0])) ⊙ tanh(j([x_v^T, x_v^0])) ), from Li et al. (2016).

    x^T is a node's last state and x^0 its input features. The outer tanh saturates on targets
    that grow with the size of the graph, so it can be turned off.
    """

    def __init__(self, channels: int, node_features: int, *, outer_tanh: bool = True) -> None:
        super().__init__()
        self.out_channels, self.outer_tanh = channels, outer_tanh
        self.i = nn.Linear(channels + node_features, channels)
        self.j = nn.Linear(channels + node_features, channels)

    def forward(self, states: Tensor, graph: Data) -> Tensor:
        both = torch.cat([states, dense(node_features(graph))], dim=1)
        total = membership(graph) @ (torch.sigmoid(self.i(both)) * tanh(self.j(both)))
        return total.tanh() if self.outer_tanh else total
