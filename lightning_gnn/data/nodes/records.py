"""A node table with its edges, and their encoding as one graph."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, find, hstack

from lightning_gnn.data.nodes.columns import category_features, describe_column, number_features
from lightning_gnn.data.nodes.edges import EdgeColumns, find_edge_columns, read_edges
from lightning_gnn.data.nodes.ids import NodeIds, find_id_column, read_node_table
from lightning_gnn.data.nodes.sparse_features import read_sparse_features
from lightning_gnn.data.records import Encoded, Records, Source
from lightning_gnn.data.tables.read import read_table
from lightning_gnn.data.tables.table import Table
from lightning_gnn.errors import listing, require
from lightning_gnn.graph.degrees import DEGREE_FEATURES, degree_features
from lightning_gnn.graph.packed import Array, PackedGraphs
from lightning_gnn.spec import Encoding

_MOST_DENSITY = 0.1  # below it, a sparse product is the quicker


class Nodes(Records):
    format = "nodes"
    noun = "nodes"
    takes = (
        "a node table like that of its training, with --edges FILE and, if it was trained with them, --features FILE"
    )
    options = ("edges", "features")

    def __init__(
        self, table: Table, ids: NodeIds, edges: Table, columns: EdgeColumns, features: Any, *, directed: bool
    ) -> None:
        super().__init__(table)
        self.ids, self.directed = ids, directed
        self.edges = read_edges(edges, ids, find_edge_columns(edges, columns), directed=directed)
        self.sparse = None if features is None else read_sparse_features(features, ids)
        self.notes += self.edges.notes + (self.sparse.notes if self.sparse else [])
        self.feature_columns: dict[str, bool] = {}
        """For a new model: by name, whether the user called the column categorical."""
        self._description: Encoding | None = None

    @classmethod
    def stream(cls, source: Source, encoding: Encoding) -> Iterator[Records]:
        details = encoding.details
        require(source.edges is not None, "The node table needs its edge list: add --edges FILE.")
        require(source.features is not None or not details["sparse"], "The sparse features are missing.")
        require(source.features is None or details["sparse"], "The model was trained without --features.")
        table = read_node_table(source.main, [details["id_column"], *(column["name"] for column in details["columns"])])
        ids = NodeIds(table, table.find(details["id_column"]) or find_id_column(table))
        edges = read_table(source.edges, ids.is_data)
        # Columns go by the names of training if they are there. Those that training lacked stay out.
        named = {role: edges.find(name) if name else "" for role, name in details["edge_columns"].items()}
        yield cls(table, ids, edges, named, source.features, directed=encoding.directed)

    def describe(self, training: Array) -> Encoding:
        if self._description is None:
            columns = [describe_column(self.table, name, categorical=c) for name, c in self.feature_columns.items()]
            names, scales = (self.sparse.names, self.sparse.scales()) if self.sparse else ([], [])
            width = sum(len(column.get("categories", [0])) for column in columns) + len(names)
            self._description = Encoding(
                format=self.format,
                level="node",
                node_features=width or DEGREE_FEATURES,
                edge_types=self.edges.type_names,
                directed=self.directed,
                details={
                    "id_column": self.ids.column,
                    "columns": columns,
                    "edge_columns": self.edges.columns,
                    "sparse": names,
                    "sparse_scales": scales,
                },
            )
        return self._description

    def encode(self, encoding: Encoding) -> Encoded:
        edges, wanted = self.edges, encoding.details["edge_columns"]
        require(encoding.directed == self.directed, f"The model needs --data.directed {encoding.directed}.")
        for role in ("weight", "type"):
            require(not wanted[role] or edges.columns[role], f"The edge list needs its {role}s, in {wanted[role]!r}.")
        types = None
        if wanted["type"] and edges.type is not None:
            unknown = [name for name in edges.type_names if name not in encoding.edge_types and len(edges.type)]
            require(
                not unknown,
                f"Training saw no edge of type {listing(map(repr, unknown))}, only {listing(encoding.edge_types)}. "
                "Give those edges one of these types, or train again.",
            )
            types = pd.Index(encoding.edge_types).get_indexer(edges.type_names)[edges.type]
        warnings: dict[int, str] = {}
        x = self._features(encoding, warnings)
        first, rows = self.ids.first_rows, self.table.frame.index
        errors = {int(i): f"the id repeats row {rows[first[i]]}" for i in np.flatnonzero(first != np.arange(len(self)))}
        graph = PackedGraphs.single(x, edges.index, types, edges.weight if wanted["weight"] else None)
        return Encoded(graph, warnings, errors)

    def _features(self, encoding: Encoding, warnings: dict[int, str]) -> Array | csr_array:
        details = encoding.details
        numbers = number_features(self.table, [c for c in details["columns"] if "categories" not in c], warnings)
        parts = [category_features(self.table, c, warnings) for c in details["columns"] if "categories" in c]
        if details["sparse"]:
            require(self.sparse, "The model needs its sparse features: add --data.features FILE.")
            assert self.sparse is not None
            parts.append(self.sparse.encode(details["sparse"], details["sparse_scales"], warnings))
        if not numbers.shape[1] + sum(part.shape[1] for part in parts):
            return degree_features(self.edges.index[1], len(self))
        filled = np.count_nonzero(numbers) + sum(part.nnz for part in parts)
        if filled < _MOST_DENSITY * len(self) * encoding.node_features:
            return hstack([csr_array(numbers), *parts], format="csr", dtype=np.float32).sorted_indices()
        return np.hstack([numbers, *(part.toarray() for part in parts)]) if parts else numbers

    def structure(self, items: Array) -> Sequence[object]:
        columns = pd.concat([self.ids.text, *map(self.table.cells, self.feature_columns)], axis=1)
        sparse = (self.sparse.names, *find(self.sparse.matrix)) if self.sparse else ()
        rows = pd.util.hash_pandas_object(columns, index=False, categorize=False).to_numpy()
        return [rows, self.edges.index, self.edges.weight, self.edges.type, *sparse]
