"""Cutting out of one graph the part that a few nodes' predictions depend on."""

from functools import cached_property

import numpy as np
import torch
from numba import njit
from torch_geometric.data import Data

from lightning_gnn.graph.adjacency import degrees_with_self_loops, share_operators
from lightning_gnn.graph.packed import Array, PackedGraphs, feature_tensor, pointers

_ALL = np.iinfo(np.int64).max


class Neighbourhoods:
    """Gives batches whose `seeds` are the rows, among a network's states, of the nodes asked for."""

    def __init__(self, graph: PackedGraphs, hops: int | None, *, both_ways: bool) -> None:
        self._graph, self._hops, self._both_ways = graph, hops, both_ways
        self._nodes, self._edges = graph.x.shape[0], graph.edge_index.shape[1]

    def around(self, seeds: Array, fan_out: int | None = None, rng: np.random.Generator | None = None) -> Data:
        """The seeds and, ring by ring, the nodes within reach; `nodes_within[h]` counts those up to h hops away.

        With a `fan_out`, each node keeps that many of its edges at most, weighted up so that
        its sum over neighbours is right on average. Degrees are always the whole graph's.
        """
        if self._hops is None:
            return self._whole_graph(seeds)
        starts, neighbours, edge_ids = self._incoming
        local = np.full(self._nodes, -1, np.int32)
        nodes = np.empty(self._nodes, np.int64)
        nodes[: len(seeds)], local[seeds] = seeds, np.arange(len(seeds))
        within, rings = [0, len(seeds)], []
        for _ in range(self._hops):
            ring = nodes[within[-2] : within[-1]]
            degree = starts[ring + 1] - starts[ring]
            kept = np.minimum(degree, fan_out or _ALL)
            rings.append((degree, kept, _choose_edges(starts[ring], degree, kept, rng or np.random.default_rng(0))))
            within.append(_number_new_nodes(neighbours, rings[-1][2], local, nodes, within[-1]))
            if fan_out is None and within[-2] > self._nodes // 2:
                return self._whole_graph(seeds)  # one operator then serves all layers, in less memory

        degree, kept, slots = (np.concatenate(parts) for parts in zip(*rings, strict=True))
        nodes, edges = nodes[: within[-1]], edge_ids[slots]
        edge_index = np.stack([local[neighbours[slots]], np.arange(len(kept)).repeat(kept)])
        batch = self._data(self._graph.x[nodes], edge_index, edges % max(self._edges, 1))
        if fan_out is not None:
            scale = torch.from_numpy((degree / np.maximum(kept, 1)).repeat(kept)).float()
            batch.edge_weight = scale if batch.edge_weight is None else scale * batch.edge_weight
        if self._both_ways:
            batch.edge_reversed = torch.from_numpy(edges >= self._edges)
        batch.whole_degree, batch.whole_loop_weight = (values[nodes] for values in self._degrees)
        batch.nodes_within, batch.seeds = within[1:], torch.arange(len(seeds))
        return batch

    def _whole_graph(self, seeds: Array) -> Data:
        batch = Data(**self._whole.to_dict(), seeds=torch.from_numpy(seeds))
        share_operators(batch, self._whole)
        return batch

    def _data(self, x: Array, edge_index: Array, edges: Array | slice) -> Data:
        optional = {"edge_type": self._graph.edge_type, "edge_weight": self._graph.edge_weight}
        present = {name: torch.from_numpy(values[edges]) for name, values in optional.items() if values is not None}
        return Data(x=feature_tensor(x), edge_index=torch.from_numpy(edge_index), **present)

    @cached_property
    def _whole(self) -> Data:
        with torch.inference_mode(False):
            return self._data(self._graph.x, self._graph.edge_index, slice(None))

    @cached_property
    def _degrees(self) -> tuple[torch.Tensor, torch.Tensor]:
        weight = torch.ones(self._edges) if self._whole.edge_weight is None else self._whole.edge_weight
        return degrees_with_self_loops(self._whole.edge_index, weight, self._nodes)

    @cached_property
    def _incoming(self) -> tuple[Array, Array, Array]:
        """CSR arrays of each node's edges: where they start, their other ends, and their numbers."""
        source, target = self._graph.edge_index
        if self._both_ways:
            source, target = np.concatenate([source, target]), np.concatenate([target, source])
        order = torch.from_numpy(target).argsort(stable=True).numpy()
        starts = pointers(np.bincount(target, minlength=self._nodes))
        return starts, source[order].astype(np.int32), order.astype(np.min_scalar_type(-2 * len(order) - 1))


@njit(cache=True, nogil=True)
def _choose_edges(starts: Array, degree: Array, kept: Array, rng: np.random.Generator) -> Array:
    """For each node, `kept` of its `degree` CSR slots without replacement, by Floyd's method."""
    slots = np.empty(kept.sum(), np.int64)
    filled = 0
    for node in range(len(starts)):
        first = filled
        for last in range(degree[node] - kept[node], degree[node]):
            slot = starts[node] + last
            if kept[node] < degree[node]:
                drawn = starts[node] + int(rng.random() * (last + 1))
                if drawn not in slots[first:filled]:
                    slot = drawn
            slots[filled] = slot
            filled += 1
    return slots


@njit(cache=True, nogil=True)
def _number_new_nodes(neighbours: Array, slots: Array, local: Array, nodes: Array, count: int) -> int:
    for slot in slots:
        node = neighbours[slot]
        if local[node] < 0:
            local[node], nodes[count] = count, node
            count += 1
    return count
