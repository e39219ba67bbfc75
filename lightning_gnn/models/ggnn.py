"""The gated graph neural network of Li, Tarlow, Brockschmidt and Zemel (2016)."""

from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, pad
from torch_geometric.data import Data

from lightning_gnn.errors import require
from lightning_gnn.graph.adjacency import node_features, typed_adjacency
from lightning_gnn.graph.gates import gated_update_gradients
from lightning_gnn.graph.ops import as_autocast, dense, dropout, in_row_blocks, tanh
from lightning_gnn.models.backbone import Backbone
from lightning_gnn.plain import require_values
from lightning_gnn.spec import DataSpec


@dataclass(frozen=True, kw_only=True)
class GGNN(Backbone):
    """Steps of gated propagation, all with the same weights.

    Y  = A f(X)                     U  = σ(W1 Y + W2 X)          R = σ(W3 Y + W4 X)
    X~ = tanh(W5 Y + W6 (R ⊙ X))    X' = (1 − U) ⊙ X + U ⊙ X~
    """

    hidden_channels: int = 64
    """Width of the node states."""
    steps: int = 4
    """Number of propagation steps."""
    form: Literal["full", "simple"] = "full"
    """full: f is an affine map per edge type and direction. simple: f is one linear map."""
    directed: bool | None = None
    """Whether the full form sets sums over outgoing edges beside those over incoming ones.
    By default it does for directed data; in undirected data both run over the same edges."""
    first_state: Literal["project", "pad"] = "project"
    """A learned map of the node features, or the features padded with zeros, as in the paper."""
    dropout: float = 0.0
    """Rate of dropout on the first state."""
    bias: bool = True
    """Whether f and X~ have biases. Without them a zero state stays zero until a message reaches it, so a
    model can learn only from its annotations, and not from the degrees that its training graphs happen to have."""

    def __post_init__(self) -> None:
        require_values(self)
        require(self.hidden_channels > 0 and self.steps > 0, "GGNN: hidden_channels and steps must be 1 or more.")
        require(0 <= self.dropout < 1, "GGNN: dropout must be at least 0 and below 1.")
        require(self.form in ("full", "simple"), "GGNN: form must be 'full' or 'simple'.")
        require(self.first_state in ("project", "pad"), "GGNN: first_state must be 'project' or 'pad'.")

    @property
    def hops(self) -> int:
        return self.steps

    def follows_edges_backwards(self, spec: DataSpec) -> bool:
        return self.form == "full" and (spec.encoding.directed if self.directed is None else self.directed)

    def build(self, spec: DataSpec) -> nn.Module:
        features = spec.encoding.node_features
        require(
            self.first_state == "project" or features <= self.hidden_channels,
            f"GGNN: {features} node features cannot be padded to {self.hidden_channels} hidden_channels. "
            "Widen the state, or set first_state to 'project'.",
        )
        types = len(spec.encoding.edge_types) if self.form == "full" else 1
        return GGNNNetwork(self, features, types, directions=1 + self.follows_edges_backwards(spec))


class GGNNNetwork(nn.Module):
    def __init__(self, settings: GGNN, in_channels: int, types: int, *, directions: int) -> None:
        super().__init__()
        self.settings, self.types, self.directions = settings, types, directions
        width = self.out_channels = settings.hidden_channels
        self.projection = None
        if settings.first_state == "project":
            self.projection = nn.Parameter(nn.init.xavier_uniform_(torch.empty(in_channels, width)))
        bound = width**-0.5
        self.f_weight = nn.Parameter(torch.empty(directions * types, width, width).uniform_(-bound, bound))
        affine = settings.bias and settings.form == "full"
        self.f_bias = nn.Parameter(torch.zeros(directions * types, width)) if affine else None
        self.w1_w3 = nn.Linear(directions * width, 2 * width)
        self.w2_w4 = nn.Linear(width, 2 * width, bias=False)
        self.w5 = nn.Linear(directions * width, width, bias=settings.bias)
        self.w6 = nn.Linear(width, width, bias=False)

    def forward(self, graph: Data) -> Tensor:
        x = self.first_state(graph)
        for adjacency in typed_adjacency(graph, self.types, self.directions, self.settings.steps):
            y = adjacency.propagate(x, self.f_weight, self.f_bias)
            x = in_row_blocks(self.update, y, x if len(x) == len(y) else x[: len(y)])
        return x

    def first_state(self, graph: Data) -> Tensor:
        features = node_features(graph)
        if self.projection is None:
            x = pad(dense(features), (0, self.out_channels - features.shape[1]))
        else:
            x = features @ self.projection
        return dense(dropout(x, self.settings.dropout, self.training))

    def update(self, y: Tensor, x: Tensor) -> Tensor:
        gates = (self.w1_w3.weight, self.w2_w4.weight, self.w1_w3.bias)
        candidate = (self.w5.weight, self.w6.weight, self.w5.bias if self.settings.bias else x.new_zeros(x.size(1)))
        updated: Tensor = GatedUpdate.apply(*as_autocast(y, x, *gates, *candidate))
        return updated


class GatedUpdate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, y: Tensor, x: Tensor, *weights: Tensor) -> Tensor:
        w1_w3, w2_w4, gate_bias, w5, w6, bias = weights
        gates = linear(y, w1_w3, gate_bias).addmm_(x, w2_w4.T).sigmoid_()  # σ(W1 Y + W2 X) and σ(W3 Y + W4 X)
        u, r = gates.chunk(2, dim=1)
        reset_x = r * x
        candidate = tanh(linear(y, w5, bias).addmm_(reset_x, w6.T))  # tanh(W5 Y + W6 (R ⊙ X))
        ctx.save_for_backward(y, x, gates, reset_x, candidate, w1_w3, w2_w4, w5, w6)
        return x.lerp(candidate, u)  # (1 − U) ⊙ X + U ⊙ X~

    backward = staticmethod(gated_update_gradients)  # type: ignore[assignment]
