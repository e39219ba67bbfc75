"""Graphs as their source gave them, before any vocabulary or scaling."""

from dataclasses import dataclass, field

from lightning_gnn.data.tables.table import Table
from lightning_gnn.graph.packed import Array


@dataclass(frozen=True, kw_only=True)
class RawGraphs:
    table: Table
    """A row per graph: its number, then its targets."""
    sizes: Array
    edges: Array
    """Rows of source, target and label. Nodes are numbered from 0, graph after graph."""
    node_labels: Array
    """Nodes × columns of categories. There may be no columns."""
    attributes: Array
    """Nodes × columns of numbers. There may be no columns."""
    edge_labelled: bool = False
    edge_weight: Array | None = None
    notes: list[str] = field(default_factory=list)
