"""Ordered partitions of a graph's nodes, and their Weisfeiler-Lehman refinement.

A partition is `(order, cell)`: the nodes in order, and for each node the position at which its
cell starts. A graph is `(ptr, neighbour, kind)` in CSR form, with each edge listed at both ends.
Nothing here looks at node numbers, so what comes out is the same under any renumbering.
"""

import numpy as np
from numba import njit

from lightning_gnn.graph.packed import Array

Graph = tuple[Array, Array, Array]
Partition = tuple[Array, Array]

kernel = njit(cache=True, nogil=True)

KIND_BITS = 30
"""A node or cell number and an edge's kind share one sortable integer."""
KIND_MASK = (1 << KIND_BITS) - 1


@kernel
def whole(nodes: int) -> Partition:
    return np.arange(nodes), np.zeros(nodes, np.int64)


@njit(cache=True, nogil=True, inline="always")
def compare(keys: Array, ptr: Array, a: int, b: int) -> int:
    """Of two rows of keys, the longer comes first, and then the one with the first smaller key."""
    length, other = ptr[a + 1] - ptr[a], ptr[b + 1] - ptr[b]
    if length != other:
        return -1 if length > other else 1
    for i in range(length):
        if keys[ptr[a] + i] != keys[ptr[b] + i]:
            return -1 if keys[ptr[a] + i] < keys[ptr[b] + i] else 1
    return 0


@njit(cache=True, nogil=True, inline="always")
def sort_slice(values: Array, start: int, end: int) -> None:
    if end - start > 24:
        values[start:end].sort()
    else:
        for i in range(start + 1, end):
            value, j = values[i], i
            while j > start and values[j - 1] > value:
                values[j] = values[j - 1]
                j -= 1
            values[j] = value


@njit(cache=True, nogil=True, inline="always")
def cell_end(order: Array, cell: Array, start: int) -> int:
    end = start + 1
    while end < len(order) and cell[order[end]] == start:
        end += 1
    return end


@kernel
def split(order: Array, cell: Array, keys: Array, ptr: Array) -> int:
    """Sort and divide every cell by its nodes' rows of keys. Returns the number of cells."""
    start = cells = 0
    while start < len(order):
        end = cell_end(order, cell, start)
        gap = 1
        while 3 * gap + 1 < (end - start) // 3:
            gap = 3 * gap + 1
        while gap:  # Shell's sort: Numba's own sorts take no comparison
            for i in range(start + gap, end):
                node, j = order[i], i
                while j >= start + gap and compare(keys, ptr, order[j - gap], node) > 0:
                    order[j] = order[j - gap]
                    j -= gap
                order[j] = node
            gap //= 3
        cells += 1
        for i in range(start + 1, end):
            differs = compare(keys, ptr, order[i - 1], order[i]) != 0
            cell[order[i]] = i if differs else cell[order[i - 1]]
            cells += differs
        start = end
    return cells


@kernel
def split_by(order: Array, cell: Array, key: Array) -> int:
    return split(order, cell, key, np.arange(len(order) + 1))


@kernel
def refine(graph: Graph, order: Array, cell: Array) -> int:
    """Divide cells by their nodes' neighbouring cells until none divides. Returns the rounds taken."""
    ptr, neighbour, kind = graph
    nodes, keys = len(order), np.empty(len(neighbour), np.int64)
    cells = rounds = 0
    while cells < nodes:
        for position in range(nodes):
            node = order[position]
            if cell[node] == position and (position == nodes - 1 or cell[order[position + 1]] != position):
                continue  # alone in its cell
            for edge in range(ptr[node], ptr[node + 1]):
                keys[edge] = cell[neighbour[edge]] << KIND_BITS | kind[edge]
            sort_slice(keys, ptr[node], ptr[node + 1])
        before, cells = cells, split(order, cell, keys, ptr)
        rounds += 1
        if cells == before:
            break
    return rounds


@kernel
def subgraph(graph: Graph, nodes: Array, number: Array) -> Graph:
    """The graph on some nodes, renumbered in their order, with sorted neighbours.

    `number` is scratch space for the whole graph: all -1 before and after.
    """
    ptr, neighbour, kind = graph
    room = 0
    for new, node in enumerate(nodes):
        number[node] = new
        room += ptr[node + 1] - ptr[node]
    new_ptr, keys, filled = np.zeros(len(nodes) + 1, np.int64), np.empty(room, np.int64), 0
    for new, node in enumerate(nodes):
        for edge in range(ptr[node], ptr[node + 1]):
            if number[neighbour[edge]] >= 0:
                keys[filled] = number[neighbour[edge]] << KIND_BITS | kind[edge]
                filled += 1
        sort_slice(keys, new_ptr[new], filled)
        new_ptr[new + 1] = filled
    for node in nodes:
        number[node] = -1
    return new_ptr, keys[:filled] >> KIND_BITS, keys[:filled] & KIND_MASK
