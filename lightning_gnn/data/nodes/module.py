"""The data module for a graph of the user's own."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from lightning_gnn.data.module import DataModule
from lightning_gnn.data.nodes.columns import choose_columns
from lightning_gnn.data.nodes.ids import NodeIds, find_id_column, read_node_table
from lightning_gnn.data.nodes.records import Nodes
from lightning_gnn.data.splits import Split
from lightning_gnn.data.tables.read import read_table
from lightning_gnn.data.tables.table import Table
from lightning_gnn.data.targets import choose_targets, infer_targets
from lightning_gnn.errors import InputError, listing, require
from lightning_gnn.spec import ColumnKind, Target

_CLASS_NAME = re.compile(r"label|class|categor|community|cluster|group|type|topic", re.IGNORECASE)


@dataclass(kw_only=True, eq=False, repr=False)
class NodeTableDataModule(DataModule):
    """One graph, as a table of nodes and a list of edges. Nodes with blank targets are unlabelled.

    Columns of a file with no header are named by position, from 0.
    """

    nodes: Any = None
    """A table file or a DataFrame, with a row per node."""
    edges: Any = None
    """A table file or a DataFrame, with a row per edge."""
    features: Any = None
    """Sparse features: JSON of id to indices, or a table of id, feature and value."""
    targets: list[str | int] | str | int | None = None
    """The node columns to predict. Needed if more than one could be."""
    target_kind: ColumnKind | dict[str, ColumnKind] | None = None
    """The kind of all targets, or of some by name. By default it is inferred."""
    id_column: str | int | None = None
    """The column of node ids. By default the one called id or node, or else the first."""
    feature_columns: list[str | int] | None = None
    """The node columns to use as input. By default all but identifiers and free text."""
    categorical_columns: list[str | int] | None = None
    """Feature columns whose numbers stand for categories."""
    source_column: str | int | None = None
    """Where an edge starts. By default the column called source or from, or else the first."""
    target_column: str | int | None = None
    """Where an edge ends. By default the column called target or to, or else the second."""
    weight_column: str | int | None = None
    """Edge weights. By default the column called weight; '' for none."""
    type_column: str | int | None = None
    """Edge types, which GGNN uses. By default the column called type or relation; '' for none."""
    directed: bool = False
    """Whether an edge runs one way only."""
    split_column: str | int | None = None
    """A node column of train, val and test. By default the split is random."""
    batch_size: int | None = None
    """Training nodes per step, over all devices together. None takes all at once."""
    fan_out: int | None = None
    """In training, the most neighbours that are sampled for a node. None takes all."""

    def read(self) -> Nodes:
        require(self.nodes is not None and self.edges is not None, "Name the graph: --data.nodes and --data.edges.")
        table = read_node_table(self.nodes, self._named_targets())
        ids = NodeIds(table, find_id_column(table) if self.id_column is None else table.name_of(self.id_column))
        table, repeats = _without_repeats(table, ids)
        ids = NodeIds(table, ids.column) if repeats else ids
        roles = {role: getattr(self, f"{role}_column") for role in ("source", "target", "weight", "type")}
        columns = {role: None if name is None else str(name) for role, name in roles.items()}
        nodes = Nodes(table, ids, read_table(self.edges, ids.is_data), columns, self.features, directed=self.directed)
        nodes.notes.insert(
            0, f"Ids are in column {ids.column!r}." + f" {repeats:,} repeated rows count once." * bool(repeats)
        )
        self._choose_features(nodes)
        return nodes

    def find_targets(self) -> tuple[Target, ...]:
        assert isinstance(self.records, Nodes)
        names = self._target_names(self.records)
        called_classes = all(map(_CLASS_NAME.search, names))
        return infer_targets(self.records.table, names, self.target_kind, numbered_classes=called_classes)

    def sampled_neighbours(self) -> int | None:
        return self.fan_out

    def make_split(self) -> Split:
        return super().make_split() if self.split_column is None else self.given_split(self.split_column)

    def _named_targets(self) -> list[str | int]:
        return [self.targets] if isinstance(self.targets, str | int) else list(self.targets or ())

    def _target_names(self, nodes: Nodes) -> list[str]:
        inputs = [nodes.ids.column, self.split_column, *(self.feature_columns or ()), *(self.categorical_columns or ())]
        besides = [nodes.table.name_of(name) for name in inputs if name is not None]
        return choose_targets(nodes.table, self._named_targets(), besides=besides)

    def _choose_features(self, nodes: Nodes) -> None:
        table, targets = nodes.table, self._target_names(nodes)
        categorical = [table.name_of(name) for name in self.categorical_columns or ()]
        if self.feature_columns is None:
            split = [] if self.split_column is None else [table.name_of(self.split_column)]
            names, notes = choose_columns(table, [nodes.ids.column, *targets, *split, *categorical])
            nodes.notes += notes
        else:
            names = [table.name_of(name) for name in self.feature_columns]
        nodes.feature_columns = {name: name in (*categorical, nodes.ids.column) for name in (*names, *categorical)}
        if nodes.feature_columns:
            nodes.notes.append(f"Feature columns: {listing(map(repr, nodes.feature_columns), most=20)}.")
        elif nodes.sparse is None:
            own_vectors = f"--data.feature_columns '[{nodes.ids.column}]' gives each node a vector of its own"
            nodes.notes.append(f"There are no features, so degrees are used. {own_vectors}.")


def _without_repeats(table: Table, ids: NodeIds) -> tuple[Table, int]:
    is_first = ids.first_rows == np.arange(len(ids))
    again = np.flatnonzero(~is_first)
    if not len(again):
        return table, 0
    cells, earlier = (table.frame.iloc[rows].astype("string").fillna("") for rows in (again, ids.first_rows[again]))
    for position in again[(cells.to_numpy() != earlier.to_numpy()).any(axis=1)]:
        raise InputError(
            f"{table.where(position, ids.column)}: id {ids.text.iloc[position]!r} is also in row "
            f"{table.frame.index[ids.first_rows[position]]}, with other cells. Keep one, or set --data.id_column."
        )
    return table.take(np.flatnonzero(is_first)), len(again)
