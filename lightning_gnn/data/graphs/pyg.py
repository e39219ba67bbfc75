"""Graphs given as PyG `Data` objects."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Batch, Data

from lightning_gnn.data.graphs.raw import RawGraphs
from lightning_gnn.data.tables.table import Table
from lightning_gnn.errors import require
from lightning_gnn.graph.packed import Array, pointers


def read_pyg(given: Any) -> RawGraphs:
    """`x` gives attributes, `y` targets, and `edge_type` or a one-hot `edge_attr` edge labels."""
    if isinstance(given, Data):
        given = given.to_data_list() if isinstance(given, Batch) else [given]
    graphs = list(given) if isinstance(given, Iterable) or hasattr(given, "__getitem__") else []
    require(graphs and all(isinstance(graph, Data) for graph in graphs), "The graphs must be PyG Data objects.")
    sizes = np.array([graph.num_nodes or 0 for graph in graphs])
    pairs = [np.zeros((0, 2), np.int64) if g.edge_index is None else _array(g.edge_index).T for g in graphs]
    for number, (size, edges) in enumerate(zip(sizes, pairs, strict=True)):
        require(size, f"The graph at index {number} has no nodes.")
        require(edges.shape[1:] == (2,), f"The graph at index {number} needs an edge_index of shape (2, edges).")
        require(
            ((edges >= 0) & (edges < size)).all(), f"The graph at index {number} has an edge to a node that it lacks."
        )
    counts = [len(edges) for edges in pairs]

    labels, notes = _joined(graphs, "edge_type", counts), []
    if labels is None and (attributes := _joined(graphs, "edge_attr", counts)) is not None:
        if np.isin(attributes, (0, 1)).all() and (attributes.sum(1) == 1).all():
            labels = attributes.argmax(1)[:, None]
        else:
            notes.append("edge_attr is not one-hot, so it is not used. Give edge_type or edge_weight in its place.")
    x, weight = _joined(graphs, "x", sizes), _joined(graphs, "edge_weight", counts)
    require(weight is None or (weight >= 0).all(), "edge_weight cannot be negative.")
    frame = pd.DataFrame({"graph": range(len(graphs))})
    if (y := _joined(graphs, "y", [1] * len(graphs))) is not None:
        frame[["y"] if y.shape[1] == 1 else [f"y_{i}" for i in range(y.shape[1])]] = y
    shifted = np.concatenate(pairs) + pointers(sizes)[:-1].repeat(counts)[:, None]
    return RawGraphs(
        table=Table("the graphs", frame, row_word="index"),
        sizes=sizes,
        edges=np.column_stack([shifted, 0 * shifted[:, 0] if labels is None else labels[:, 0]]).astype(np.int64),
        node_labels=np.zeros((sizes.sum(), 0), np.int64),
        attributes=np.zeros((sizes.sum(), 0)) if x is None else x,
        edge_labelled=labels is not None,
        edge_weight=None if weight is None else weight[:, 0].astype(np.float32),
        notes=notes,
    )


def _joined(graphs: list[Data], name: str, rows: Iterable[int]) -> Array | None:
    """One attribute of all the graphs, as a matrix with so many rows from each."""
    if not any(name in graph for graph in graphs):
        return None
    parts: list[Array] = []
    for number, (graph, count) in enumerate(zip(graphs, rows, strict=True)):
        if count == 0:
            continue
        require(name in graph, f"The graph at index {number} has no {name}, as others do.")
        values = _array(graph[name]).astype(np.float64)
        fits = name == "y" or values.shape[:1] == (count,)
        fits = fits and (not parts or values.size == count * parts[0].shape[1])
        require(fits, f"The graph at index {number} has {name} of shape {values.shape}, which does not fit the rest.")
        require(name == "y" or np.isfinite(values).all(), f"The graph at index {number} has NaN or inf in {name}.")
        parts.append(values.reshape(count, -1))
    return np.concatenate(parts) if parts else np.zeros((0, 1))


def _array(values: Any) -> Array:
    return torch.as_tensor(values).detach().to_dense().cpu().numpy()
