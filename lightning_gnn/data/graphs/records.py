"""The encoding of a collection of graphs: labels one-hot, attributes scaled, or else degrees."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from lightning_gnn.data.graphs.pyg import read_pyg
from lightning_gnn.data.graphs.raw import RawGraphs
from lightning_gnn.data.graphs.tu import SETS, read_folder, read_public
from lightning_gnn.data.records import Encoded, Records, Source
from lightning_gnn.errors import require
from lightning_gnn.graph.degrees import DEGREE_FEATURES, degree_features
from lightning_gnn.graph.packed import Array, PackedGraphs, pointers
from lightning_gnn.memory import require_memory
from lightning_gnn.spec import Encoding

_MOST_LABELS = 2000


class Graphs(Records):
    format = "graphs"
    noun = "graphs"
    takes = "graphs like those of its training: a folder in TU format, a public set's name, or PyG Data objects"

    def __init__(self, raw: RawGraphs, *, directed: bool, attributes: bool = True) -> None:
        super().__init__(raw.table)
        self.raw, self.directed, self.use_attributes = raw, directed, attributes
        self.node_ptr, self.owner = pointers(raw.sizes), np.arange(len(raw.sizes)).repeat(raw.sizes)
        edges = raw.edges if directed else np.concatenate([raw.edges, raw.edges[:, [1, 0, 2]]])
        labels, codes = np.unique(edges[:, 2], return_inverse=True)
        keys = (edges[:, 1] * len(self.owner) + edges[:, 0]) * len(labels) + codes
        first = np.unique(keys, return_index=True)[1]
        self.edges = edges[first]
        self.edge_weight = None if raw.edge_weight is None else raw.edge_weight[first % max(len(raw.edges), 1)]

        added = int((first >= len(raw.edges)).sum())
        self.notes += raw.notes
        if repeats := len(raw.edges) - (len(first) - added):
            self.notes.append(f"{repeats:,} repeated edges count once.")
        if added:
            self.notes.append(f"{added:,} edges are listed one way only. The graphs are taken as undirected.")

    @classmethod
    def stream(cls, source: Source, encoding: Encoding) -> Iterator[Records]:
        given = source.main
        public = isinstance(given, str) and given.casefold() in SETS and not Path(given).exists()
        if isinstance(given, str | os.PathLike):
            raw = read_public(str(given)) if public else read_folder(given)
        else:
            raw = given if isinstance(given, RawGraphs) else read_pyg(given)
        graphs = cls(raw, directed=encoding.directed)
        graphs.public = public
        yield graphs

    def describe(self, training: Array) -> Encoding:
        raw = self.raw
        labels = [np.unique(column).tolist() for column in raw.node_labels.T]
        require(
            sum(map(len, labels)) <= _MOST_LABELS,
            f"{raw.table.source}: over {_MOST_LABELS:,} different node labels. Give measurements as attributes.",
        )
        values = raw.attributes[np.isin(self.owner, training)] if self.use_attributes else np.zeros((1, 0))
        flags = np.isin(values, (0, 1)).all(0)  # one-hot columns stay as they are
        mean, std = np.where(flags, 0, values.mean(0)), np.where(flags | (values.std(0) == 0), 1, values.std(0))
        edge_labels = np.unique(self.edges[:, 2]).tolist() if raw.edge_labelled else []
        return Encoding(
            format=self.format,
            level="graph",
            node_features=sum(map(len, labels)) + len(mean) or DEGREE_FEATURES,
            edge_types=tuple(map(str, edge_labels)) or ("edge",),
            directed=self.directed,
            details={"node_labels": labels, "mean": mean.tolist(), "std": std.tolist(), "edge_labels": edge_labels},
        )

    def encode(self, encoding: Encoding) -> Encoded:
        details, raw = encoding.details, self.raw
        for what, wanted, given in (
            ("node label", len(details["node_labels"]), raw.node_labels.shape[1]),
            ("node attribute", len(details["mean"]), raw.attributes.shape[1]),
            ("edge label", bool(details["edge_labels"]), raw.edge_labelled or not len(self.edges)),
        ):
            require(
                not wanted or wanted == given,
                f"{raw.table.source} has {given:d} {what} columns, not {wanted:d}. "
                f"In a folder they are in NAME_{what.replace(' ', '_')}s.txt.",
            )

        mend = "Use fewer distinct node labels, or give the graphs in parts."
        require_memory((len(self.owner), encoding.node_features), f"{raw.table.source}: the node features", mend)
        parts, warnings, errors = [], {}, {}
        for column, known in zip(raw.node_labels.T, details["node_labels"], strict=False):
            parts.append(column[:, None] == known)
            for node in np.flatnonzero(~parts[-1].any(1)):
                warnings[int(self.owner[node])] = f"training saw no node label {column[node]}"
        if details["mean"]:
            parts.append((raw.attributes - details["mean"]) / details["std"])
        if not parts:
            parts = [degree_features(self.edges[:, 1], len(self.owner))]

        edge_owner, types = self.owner[self.edges[:, 0]], np.zeros(len(self.edges), np.int64)
        if known := details["edge_labels"]:
            types = np.searchsorted(known, self.edges[:, 2]) % len(known)
            for edge in np.flatnonzero(~np.isin(self.edges[:, 2], known)):
                errors[int(edge_owner[edge])] = f"training saw no edge label {self.edges[edge, 2]}"
        graphs = PackedGraphs(
            node_ptr=self.node_ptr,
            edge_ptr=pointers(np.bincount(edge_owner, minlength=len(self))),
            x=np.concatenate(parts, axis=1, dtype=np.float32),
            edge_index=np.ascontiguousarray(self.edges[:, :2].T - self.node_ptr[edge_owner]),
            edge_type=types,
            edge_weight=self.edge_weight,
        )
        return Encoded(graphs, warnings, errors)

    def structure(self, items: Array) -> Sequence[object]:
        weights = [] if self.edge_weight is None else [self.edge_weight]
        return [self.raw.sizes, self.edges, self.raw.node_labels, self.raw.attributes, *weights]
