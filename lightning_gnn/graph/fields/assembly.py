"""Steps 1 to 3 of PATCHY-SAN for each graph: the node sequence, its neighbourhoods, and their order."""

import numpy as np

from lightning_gnn.graph.fields.canonical import STEPS_LEFT, canonical_order
from lightning_gnn.graph.fields.labelings import negative_betweenness, total_distances
from lightning_gnn.graph.fields.partitions import (
    KIND_BITS,
    KIND_MASK,
    Graph,
    kernel,
    refine,
    sort_slice,
    split,
    split_by,
    subgraph,
    whole,
)
from lightning_gnn.graph.packed import Array

WL, CLOSENESS, BETWEENNESS, DEGREE = range(4)

TYPE_BITS = KIND_BITS // 2
"""An edge's kind is its type plus 1 going out, then its type plus 1 coming in; 0 where there is none."""
_TYPE_MASK = (1 << TYPE_BITS) - 1


@kernel
def fill_fields(
    x: Array, edges: Array, node_ptr: Array, edge_ptr: Array, settings: Array, fields: Array, matrices: Array
) -> int:
    """Fill in the fields of some graphs. Returns the first graph that took too many steps, or -1.

    `x` and `edges` (rows of source, target, type) start at the first of these graphs.
    """
    labeling, stride, most_steps = settings
    for g in range(len(fields)):
        nodes = node_ptr[g + 1] - node_ptr[g]
        if nodes == 0:
            continue
        effort, scratch = np.array([most_steps, 0]), np.full(nodes, -1)
        graph = _simple_graph(nodes, edges[edge_ptr[g] : edge_ptr[g + 1]])
        order, level, color = _rank(graph, x[node_ptr[g] : node_ptr[g + 1]], labeling, effort, scratch)
        # Renumbered by rank, a node that comes first is simply one with a lower number.
        graph, level, color = subgraph(graph, order, scratch), level[order], color[order]
        members, distance = np.empty(nodes, np.int64), np.empty(nodes, np.int64)
        for slot in range(min(fields.shape[1], (nodes + stride - 1) // stride)):
            count = _neighbourhood(graph, slot * stride, fields.shape[2], members, distance, scratch)
            if matrices.shape[1]:
                _normalize(graph, members[:count], distance, level, color, effort, scratch, matrices[g, slot])
            for place in range(count):
                fields[g, slot, place] = order[members[place]]
        if effort[STEPS_LEFT] < 0:
            return g
    return -1


@kernel
def _simple_graph(nodes: int, edges: Array) -> Graph:
    """Each pair of joined nodes once at either end. Loops go, and of parallel edges the highest type stays."""
    ptr = np.zeros(nodes + 2, np.int64)
    for edge in range(len(edges)):
        ptr[edges[edge, 0] + 2] += 1
        ptr[edges[edge, 1] + 2] += 1
    ptr = ptr.cumsum()
    keys = np.empty(ptr[-1], np.int64)
    for edge in range(len(edges)):
        source, target, kind = edges[edge, 0], edges[edge, 1], edges[edge, 2] + 1
        keys[ptr[source + 1]] = target << KIND_BITS | kind << TYPE_BITS
        ptr[source + 1] += 1
        keys[ptr[target + 1]] = source << KIND_BITS | kind
        ptr[target + 1] += 1
    new_ptr, filled = np.zeros(nodes + 1, np.int64), 0
    for node in range(nodes):
        sort_slice(keys, ptr[node], ptr[node + 1])
        for edge in range(ptr[node], ptr[node + 1]):
            key = keys[edge]
            if filled > new_ptr[node] and key >> KIND_BITS == keys[filled - 1] >> KIND_BITS:
                keys[filled - 1] = key & ~_TYPE_MASK | max(key & _TYPE_MASK, keys[filled - 1] & _TYPE_MASK)
            elif key >> KIND_BITS != node:
                keys[filled] = key
                filled += 1
        new_ptr[node + 1] = filled
    return new_ptr, keys[:filled] >> KIND_BITS, keys[:filled] & KIND_MASK


@kernel
def _rank(graph: Graph, x: Array, labeling: int, effort: Array, scratch: Array) -> tuple[Array, Array, Array]:
    """The nodes by the labeling and then canonically; each node's level in the labeling; and its colour."""
    order, cell = whole(len(x))
    x = _varying_columns(x)
    split(order, cell, x.ravel(), np.arange(len(x) + 1) * x.shape[1])
    color = cell.copy()
    refine(graph, order, cell)
    level = cell.copy()
    order = canonical_order(graph, order, cell, effort, np.bool_(True))
    if labeling == WL:
        return order, level, color

    # On the canonical graph, even floating-point sums come out the same under any renumbering.
    canonical = subgraph(graph, order, scratch)
    if labeling == CLOSENESS:
        values = total_distances(canonical)
    elif labeling == BETWEENNESS:
        values = negative_betweenness(canonical)
    else:
        values = canonical[0][:-1] - canonical[0][1:]
    ranked, cell = whole(len(x))
    split_by(ranked, cell, values)
    for position, node in enumerate(order):
        level[node] = cell[position]
    split_by(ranked, cell, np.arange(len(x)))
    return order[ranked], level, color


@kernel
def _varying_columns(x: Array) -> Array:
    """The others cannot order the rows, and with one-hot labels they are nearly all."""
    varies = np.zeros(x.shape[1], np.bool_)
    for node in range(1, len(x)):
        for column in range(len(varies)):
            varies[column] |= x[node, column] != x[0, column]
    return x[:, np.flatnonzero(varies)]


@kernel
def _neighbourhood(graph: Graph, root: int, size: int, members: Array, distance: Array, scratch: Array) -> int:
    """Grow rings around a root, each in order of rank, until there are `size` nodes or no more."""
    ptr, neighbour, _ = graph
    members[0], distance[0], scratch[root] = root, 0, 0
    start, end = 0, 1
    while start < end < size:
        filled = end
        for place in range(start, end):
            node = members[place]
            # Neighbours are sorted, so one beyond the first `size` could never make the cut.
            for edge in range(ptr[node], min(ptr[node + 1], ptr[node] + size)):
                if scratch[neighbour[edge]] < 0:
                    members[filled], distance[filled] = neighbour[edge], distance[start] + 1
                    scratch[neighbour[edge]] = 0
                    filled += 1
        sort_slice(members, end, filled)
        start, end = end, filled
    for place in range(end):
        scratch[members[place]] = -1
    return min(end, size)


@kernel
def _normalize(
    graph: Graph,
    members: Array,
    distance: Array,
    level: Array,
    color: Array,
    effort: Array,
    scratch: Array,
    matrix: Array,
) -> None:
    """Order tied members by the field's own canonical labelling, and fill in its matrix of edge types.

    Tied members have equal features, so only the matrix can tell their orders apart.
    """
    field = subgraph(graph, members, scratch)
    order, cell = whole(len(members))
    tied = False
    for place in range(1, len(members)):
        a, b = members[place - 1], members[place]
        same = distance[place - 1] == distance[place] and level[a] == level[b] and color[a] == color[b]
        cell[place], tied = cell[place - 1] if same else place, tied or same
    if tied:
        order = canonical_order(field, order, cell, effort, np.bool_(True))
        field = subgraph(field, order, scratch)
        for place, member in enumerate(members[order]):
            members[place] = member
    ptr, neighbour, kind = field
    for row in range(len(members)):
        for edge in range(ptr[row], ptr[row + 1]):
            matrix[row, neighbour[edge]] = kind[edge] >> TYPE_BITS
