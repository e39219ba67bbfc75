"""The output models of Li et al. (2016): one answer from a graph, or a sequence of them (GGS-NN)."""

import torch
from torch import Tensor, nn
from torch_geometric.data import Data

from lightning_gnn.models.readouts import GatedReadout


class NodeSelection(nn.Module):
    """o_v = g([x_v^T, x_v^0]), with a softmax over each graph's nodes.

    A sequence ends on one more choice, in column 0. It stands for the paper's extra isolated
    node, whose score no message reaches, so here the score is simply a parameter.
    """

    def __init__(self, channels: int, annotation_channels: int, *, can_end: bool) -> None:
        super().__init__()
        self.g = nn.Linear(channels + annotation_channels, 1, bias=False)
        self.end = nn.Parameter(torch.zeros(())) if can_end else None

    def forward(self, states: Tensor, graph: Data) -> Tensor:
        scores = self.g(torch.cat([states, graph.x], dim=1))[:, 0].float()
        place = torch.arange(len(scores), device=scores.device) - graph.ptr[graph.batch]
        table = scores.new_full((graph.num_graphs, int(place.max()) + 1), -torch.inf)
        table = table.index_put((graph.batch, place), scores)
        end = scores.new_full((), -torch.inf) if self.end is None else self.end
        return torch.cat([end.expand(len(table), 1), table], dim=1).log_softmax(1)


class GraphClassification(nn.Module):
    """A softmax over classes from the gated readout. Column 0 is the extra class that ends a sequence."""

    def __init__(self, channels: int, annotation_channels: int, classes: int, *, can_end: bool) -> None:
        super().__init__()
        self.readout = GatedReadout(channels, annotation_channels)
        self.classifier = nn.Linear(channels, classes + can_end)
        self.can_end = can_end

    def forward(self, states: Tensor, graph: Data) -> Tensor:
        choices = self.classifier(self.readout(states, graph)).float().log_softmax(1)
        return choices if self.can_end else nn.functional.pad(choices, (1, 0), value=-torch.inf)


class NextAnnotations(nn.Module):
    """x_v^(k+1) = σ(j([x_v^T, x_v^(k)])), from which propagation restarts. It has no supervision of its own."""

    def __init__(self, channels: int, annotation_channels: int) -> None:
        super().__init__()
        self.j = nn.Linear(channels + annotation_channels, annotation_channels)

    def forward(self, states: Tensor, graph: Data) -> Tensor:
        return torch.sigmoid(self.j(torch.cat([states, graph.x], dim=1))).to(graph.x.dtype)
