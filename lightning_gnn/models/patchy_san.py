"""PATCHY-SAN, of Niepert, Ahmed and Kutzkov (2016): a convolutional network over receptive fields."""

import logging
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self, cast, get_args

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, pad, relu
from torch_geometric.data import Data

from lightning_gnn.errors import InputError, listing, require
from lightning_gnn.graph.packed import Array, PackedGraphs
from lightning_gnn.models.backbone import Backbone
from lightning_gnn.plain import require_values
from lightning_gnn.spec import DataSpec

log = logging.getLogger(__name__)

Labeling = Literal["wl", "closeness", "betweenness", "degree", "auto"]


@dataclass(frozen=True, kw_only=True)
class PatchySAN(Backbone):
    """Rank the nodes, give the first `width` a field of `size` ordered neighbours each, and convolve.

    Steps 1 to 3, which make the fields, are in `graph/fields`. This file holds step 4.
    """

    labeling: Labeling = "wl"
    """What ranks the nodes. auto picks by the paper's expected distance on the training graphs."""
    width: int | None = None
    """w, the number of fields. By default the training graphs' mean node count."""
    size: int = 10
    """k, the nodes in a field."""
    stride: int = 1
    """s, the step from one root to the next in the ranking."""
    edges: bool = False
    """Whether a second branch reads each field's k × k edge types: the paper's E variant."""
    channels: tuple[int, int] = (16, 8)
    """Output channels of the two convolutions."""
    kernel_size: int = 10
    """Fields that the second convolution spans."""
    hidden_channels: int = 128
    """Width of the dense layer."""
    dropout: float = 0.5
    """Rate of dropout after the dense layer."""

    pools_nodes: ClassVar[bool] = True

    def __post_init__(self) -> None:
        require_values(self)
        object.__setattr__(self, "channels", tuple(self.channels))  # a checkpoint holds a list
        counts = (self.size, self.stride, self.kernel_size, self.hidden_channels, *self.channels)
        require(min(counts) > 0 and (self.width is None or self.width > 0), "PatchySAN: sizes must be 1 or more.")
        require(0 <= self.dropout < 1, "PatchySAN: dropout must be at least 0 and below 1.")
        require(self.labeling in get_args(Labeling), f"PatchySAN: labeling must be {listing(get_args(Labeling))}.")

    def adapt(self, graphs: PackedGraphs, training: Array) -> Self:
        from lightning_gnn.graph.fields.build import best_labeling

        labeling = self.labeling
        if labeling == "auto":
            labeling = cast(Labeling, best_labeling(graphs, training, self.size))
            log.info(f"PatchySAN: the {labeling} labeling has the least expected distance.")
        return replace(self, labeling=labeling, width=self.width or max(1, round(float(graphs.sizes[training].mean()))))

    def preprocess(self, graphs: PackedGraphs) -> PackedGraphs:
        from lightning_gnn.graph.fields.build import cached_fields

        fields = cached_fields(
            graphs, self.labeling, width=self._width(), size=self.size, stride=self.stride, edges=self.edges
        )
        return replace(graphs, per_graph=graphs.per_graph | fields)

    def build(self, spec: DataSpec) -> nn.Module:
        return PatchySANNetwork(self, self._width(), spec.encoding.node_features, len(spec.encoding.edge_types))

    def _width(self) -> int:
        if self.width is None or self.labeling == "auto":
            raise InputError("PatchySAN takes its width and labeling from training graphs. Fit it in a GraphTask.")
        return self.width


class PatchySANNetwork(nn.Module):
    def __init__(self, settings: PatchySAN, width: int, features: int, edge_types: int) -> None:
        super().__init__()
        k, (first, second) = settings.size, settings.channels
        self.out_channels, self.edge_types = settings.hidden_channels, edge_types
        self.padding = max(0, settings.kernel_size - width)
        # A convolution whose kernel and stride are both one field is a linear map of each field.
        self.over_nodes = nn.Linear(k * features, first)
        self.over_edges = nn.Linear(k * k * edge_types, first) if settings.edges else None
        self.over_fields = nn.Conv1d(first * (1 + settings.edges), second, settings.kernel_size)
        self.dense = nn.Linear(second * (width + self.padding - settings.kernel_size + 1), settings.hidden_channels)
        self.dropout = nn.Dropout(settings.dropout)

    def forward(self, graph: Data) -> Tensor:
        require("fields" in graph, "PatchySAN needs batches with fields. Use a data module's loader, or `predict`.")
        rows = torch.where(graph.fields < 0, graph.num_nodes, graph.fields + graph.ptr[:-1, None, None])
        with_dummy = pad(graph.x, (0, 0, 0, 1))
        h = self.over_nodes(embedding(rows, with_dummy).flatten(2))
        if self.over_edges is not None:
            one_hot = pad(torch.eye(self.edge_types).to(graph.x), (0, 0, 1, 0))
            h = torch.cat([h, self.over_edges(embedding(graph.field_edges.int(), one_hot).flatten(2))], dim=2)
        h = relu(self.over_fields(pad(relu(h).mT, (0, self.padding))))
        vectors: Tensor = self.dropout(relu(self.dense(h.flatten(1))))
        return vectors
