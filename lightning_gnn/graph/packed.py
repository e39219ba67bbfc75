"""Many graphs in a few flat arrays, from which a batch is gathered by index arithmetic."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor
from torch_geometric.data import Batch, Data

Array = NDArray[Any]


def pointers(sizes: Array | Sequence[int]) -> Array:
    """Where each of some consecutive runs starts, followed by where the last one ends."""
    result = np.zeros(len(sizes) + 1, dtype=np.int64)
    np.add.accumulate(sizes, dtype=np.int64, out=result[1:])
    return result


def feature_tensor(x: Array | csr_array) -> Tensor:
    """Features as float32; sparse ones become a CSR tensor."""
    if isinstance(x, np.ndarray):
        return torch.from_numpy(x).float()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")
        starts, columns, values = map(torch.from_numpy, (x.indptr, x.indices, x.data))
        return torch.sparse_csr_tensor(starts, columns, values, x.shape, dtype=torch.float32, check_invariants=False)


@dataclass(frozen=True, kw_only=True)
class PackedGraphs:
    """Graph g owns nodes `node_ptr[g]:node_ptr[g + 1]`, and likewise edges."""

    node_ptr: Array
    edge_ptr: Array
    x: Array | csr_array
    edge_index: Array
    """Sources and targets, numbered from 0 within each graph."""
    edge_type: Array | None = None
    edge_weight: Array | None = None
    per_graph: dict[str, Array] = field(default_factory=dict)
    """Further arrays with a row per graph. They reach a batch under their names, unshifted."""

    @classmethod
    def pack(cls, xs: Sequence[Array], edges: Sequence[Array]) -> Self:
        """Pack graphs given as features and rows of (source, target, type)."""
        joined = np.concatenate(edges).astype(np.int64)
        return cls(
            node_ptr=pointers([len(x) for x in xs]),
            edge_ptr=pointers([len(rows) for rows in edges]),
            x=np.concatenate(xs),
            edge_index=np.ascontiguousarray(joined[:, :2].T),
            edge_type=np.ascontiguousarray(joined[:, 2]),
        )

    @classmethod
    def single(
        cls, x: Array | csr_array, edge_index: Array, edge_type: Array | None = None, edge_weight: Array | None = None
    ) -> Self:
        return cls(
            node_ptr=pointers([x.shape[0]]),
            edge_ptr=pointers([edge_index.shape[1]]),
            x=x,
            edge_index=edge_index,
            edge_type=edge_type,
            edge_weight=edge_weight,
        )

    def __len__(self) -> int:
        return len(self.node_ptr) - 1

    @property
    def sizes(self) -> Array:
        return np.diff(self.node_ptr)

    def select(self, graphs: Array) -> "PackedGraphs":
        nodes, _, node_ptr = _runs(self.node_ptr, graphs)
        edges, _, edge_ptr = _runs(self.edge_ptr, graphs)
        return PackedGraphs(
            node_ptr=node_ptr,
            edge_ptr=edge_ptr,
            x=self.x[nodes],
            edge_index=self.edge_index[:, edges],
            edge_type=None if self.edge_type is None else self.edge_type[edges],
            edge_weight=None if self.edge_weight is None else self.edge_weight[edges],
            per_graph={name: values[graphs] for name, values in self.per_graph.items()},
        )

    def batch(self, graphs: Array) -> Batch:
        """The chosen graphs as one PyG batch, in the order given."""
        nodes, sizes, node_ptr = _runs(self.node_ptr, graphs)
        edges, edge_counts, edge_ptr = _runs(self.edge_ptr, graphs)
        arrays = {name: values[graphs] for name, values in self.per_graph.items()}
        arrays["edge_index"] = self.edge_index.take(edges, 1) + node_ptr[:-1].repeat(edge_counts)
        for name, values in (("edge_type", self.edge_type), ("edge_weight", self.edge_weight)):
            if values is not None:
                arrays[name] = values.take(edges)
        arrays["batch"] = np.arange(len(graphs)).repeat(sizes)
        arrays["ptr"] = node_ptr
        x = self.x.take(nodes, 0) if isinstance(self.x, np.ndarray) else self.x[nodes]

        batch = _BatchOfData.__new__(_BatchOfData)
        Data.__init__(batch)
        batch._store._mapping.update(
            {name: torch.from_numpy(values) for name, values in arrays.items()}, x=feature_tensor(x)
        )
        # With these, PyG can take the batch apart again.
        by_edge, by_node, first_nodes = map(torch.from_numpy, (edge_ptr, node_ptr, node_ptr[:-1]))
        slices = {name: by_edge for name in arrays if name.startswith("edge_")} | {"x": by_node}
        vars(batch._store).update(_slice_dict=slices, _inc_dict=dict.fromkeys(slices) | {"edge_index": first_nodes})
        return batch


# Calling Batch() derives this class anew through a metaclass, which costs more than the gather.
_BatchOfData: Any = type(Batch())


def _runs(ptr: Array, chosen: Array) -> tuple[Array, Array, Array]:
    """The positions in the chosen runs, the runs' lengths, and their new pointers."""
    starts = ptr[chosen]
    lengths = ptr[chosen + 1] - starts
    new_ptr = pointers(lengths)
    return np.arange(new_ptr[-1]) + (starts - new_ptr[:-1]).repeat(lengths), lengths, new_ptr
