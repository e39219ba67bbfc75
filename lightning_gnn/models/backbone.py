"""The base class of backbones."""

from abc import ABC, abstractmethod
from typing import ClassVar, Self

from torch import nn

from lightning_gnn.graph.packed import Array, PackedGraphs
from lightning_gnn.spec import DataSpec


class Backbone(ABC):
    """A description of a network, from which a task builds one once the data is known.

    Subclass it as a frozen dataclass of plain values: its fields are what a checkpoint saves.
    """

    pools_nodes: ClassVar[bool] = False
    """Whether the network gives one vector per graph, so that no readout follows it."""

    @abstractmethod
    def build(self, spec: DataSpec) -> nn.Module:
        """A module with `out_channels`, which maps a PyG batch to one state per node."""

    @property
    def hops(self) -> int | None:
        """How many edges away a node can affect a state. None shows it the whole graph."""
        return None

    def follows_edges_backwards(self, spec: DataSpec) -> bool:
        """Whether a state also depends on the nodes that its outgoing edges lead to."""
        return False

    def adapt(self, graphs: PackedGraphs, training: Array) -> Self:
        """This backbone, with any setting that was left open chosen from the training graphs."""
        return self

    def preprocess(self, graphs: PackedGraphs) -> PackedGraphs:
        """Work done once per graph, ahead of batching."""
        return graphs
