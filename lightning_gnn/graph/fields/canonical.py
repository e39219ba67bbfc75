"""An exact canonical labelling of graphs with coloured nodes and edges.

The search individualises and refines, as NAUTY does, and prunes by the automorphisms that it
finds. Before it branches, it drops what the partition already determines. What is left is
usually a forest, which needs no search, or falls into parts that are labelled one by one. That
covers molecules, trees, stars and cliques.
"""

import numpy as np

from lightning_gnn.graph.fields.partitions import (
    KIND_BITS,
    Graph,
    Partition,
    compare,
    kernel,
    refine,
    split,
    split_by,
    subgraph,
    whole,
)
from lightning_gnn.graph.packed import Array

STEPS_LEFT, BRANCHINGS = 0, 1
"""The entries of `effort`. A search that runs out of steps returns an order that is not canonical."""

_PROBES_KEPT = 8


@kernel
def canonical_order(graph: Graph, order: Array, cell: Array, effort: Array, exhaustive: bool) -> Array:
    """The nodes in canonical order, within the given cells. The partition is used up.

    Unless `exhaustive`, it takes the first choice at each branching: a quick probe for symmetry.
    Pass that as `np.bool_`. For a literal Numba compiles a second version, and recursion between
    two versions crashes once they are loaded from its cache.
    """
    nodes = len(order)
    effort[STEPS_LEFT] -= (refine(graph, order, cell) + 2) * (nodes + len(graph[1]) + 50)
    size = np.zeros(nodes, np.int64)
    for node in range(nodes):
        size[cell[node]] += 1
    if size.max() == 1 or effort[STEPS_LEFT] < 0:
        return order

    rest = _undetermined(graph, cell, size)
    visits, starts = _traverse(rest, order)
    parts = len(starts) - 1
    if len(rest[1]) == 2 * (nodes - parts):
        # In a forest, nodes that refinement cannot tell apart are alike, so any traversal will do.
        split_by(order, cell, _positions(visits))
        return order

    if parts > 1 or len(rest[1]) < len(graph[1]):
        scratch, certificates = np.full(nodes, -1), []
        for part in range(parts):
            members = visits[starts[part] : starts[part + 1]]
            if len(members) > 1:
                own_order, own_cell = whole(len(members))
                split_by(own_order, own_cell, cell[members])
                inner = canonical_order(subgraph(rest, members, scratch), own_order, own_cell, effort, exhaustive)
                members[:] = members[inner]
            certificates.append(_certificate(rest, cell, members, scratch))
        _order_parts(order, cell, visits, starts, certificates)
        return order

    effort[BRANCHINGS] += 1
    start = np.argmin(np.where(size > 1, size, nodes + 1))
    candidates = order[start : start + size[start]]
    orbit, tried, scratch = np.arange(nodes), np.zeros(nodes, np.bool_), np.full(nodes, -1)
    best, probes = (order, order[:0]), [(order, order[:0])]
    for node in candidates:
        if tried[_root(orbit, node)] or effort[STEPS_LEFT] < 0:
            continue
        tried[_root(orbit, node)], branchings = True, effort[BRANCHINGS]
        own_order, own_cell = _single_out(order, cell, node)
        found = canonical_order(graph, own_order, own_cell, effort, np.bool_(False))
        if not exhaustive:
            return found
        leaf = (found, _certificate(graph, cell, found, scratch))
        if _is_symmetric_to(leaf, probes, orbit, tried):
            continue
        if len(probes) <= _PROBES_KEPT:
            probes.append(leaf)
        if effort[BRANCHINGS] > branchings:  # the probe made a choice, so it may not be the least
            own_order, own_cell = _single_out(order, cell, node)
            found = canonical_order(graph, own_order, own_cell, effort, np.bool_(True))
            leaf = (found, _certificate(graph, cell, found, scratch))
        if not _is_symmetric_to(leaf, [best], orbit, tried) and _precedes(leaf[1], best[1]):
            best = leaf
    return best[0]


@kernel
def _undetermined(graph: Graph, cell: Array, size: Array) -> Graph:
    """The graph less the edges that join all of one cell to all of another, with neighbours by cell."""
    ptr, neighbour, kind = graph
    new_ptr, filled = np.zeros_like(ptr), 0
    keys, new_neighbour, new_kind = np.empty_like(kind), np.empty_like(kind), np.empty_like(kind)
    by_key = np.arange(len(kind))
    for node in range(len(cell)):
        first, end = ptr[node], ptr[node + 1]
        if size[cell[node]] > 1:
            for edge in range(first, end):
                keys[edge] = cell[neighbour[edge]] << KIND_BITS | kind[edge]
            _argsort_slice(by_key, keys, first, end)
            while first < end:
                last, other = first, cell[neighbour[by_key[first]]]
                while last < end and keys[by_key[last]] == keys[by_key[first]]:
                    last += 1
                if last - first < size[other] - (other == cell[node]):
                    for edge in by_key[first:last]:
                        new_neighbour[filled], new_kind[filled] = neighbour[edge], kind[edge]
                        filled += 1
                first = last
        new_ptr[node + 1] = filled
    return new_ptr, new_neighbour[:filled], new_kind[:filled]


@kernel
def _argsort_slice(indices: Array, keys: Array, start: int, end: int) -> None:
    if end - start > 24:
        indices[start:end] = start + np.argsort(keys[start:end], kind="mergesort")
        return
    for i in range(start + 1, end):
        while i > start and keys[indices[i - 1]] > keys[indices[i]]:
            indices[i - 1], indices[i] = indices[i], indices[i - 1]
            i -= 1


@kernel
def _traverse(graph: Graph, order: Array) -> tuple[Array, Array]:
    """The nodes breadth first, part after part, and where each part starts."""
    ptr, neighbour, _ = graph
    visits, starts, seen = np.empty_like(order), np.zeros(len(order) + 1, np.int64), np.zeros(len(order), np.bool_)
    parts = done = filled = 0
    for root in order:
        if not seen[root]:
            visits[filled], seen[root] = root, True
            filled += 1
            while done < filled:
                for edge in range(ptr[visits[done]], ptr[visits[done] + 1]):
                    if not seen[neighbour[edge]]:
                        visits[filled], seen[neighbour[edge]] = neighbour[edge], True
                        filled += 1
                done += 1
            parts += 1
            starts[parts] = filled
    return visits, starts[: parts + 1]


@kernel
def _positions(order: Array) -> Array:
    positions = np.empty_like(order)
    for position, node in enumerate(order):
        positions[node] = position
    return positions


@kernel
def _certificate(graph: Graph, cell: Array, order: Array, scratch: Array) -> Array:
    """Equal for two orders exactly if they give the same coloured graph."""
    ptr, neighbour, kind = subgraph(graph, order, scratch)
    return np.concatenate((cell[order], ptr, neighbour, kind))


@kernel
def _order_parts(order: Array, cell: Array, visits: Array, starts: Array, certificates: list[Array]) -> None:
    """Break ties by the certificate of a node's part, then by its place in that part."""
    ptr = np.zeros(len(starts), np.int64)
    for part, certificate in enumerate(certificates):
        ptr[part + 1] = ptr[part] + len(certificate)
    keys = np.empty(ptr[-1], np.int64)
    for part, certificate in enumerate(certificates):
        for i, key in enumerate(certificate):
            keys[ptr[part] + i] = key
    part_order, part_cell = whole(len(certificates))
    split(part_order, part_cell, keys, ptr)
    place, filled = np.empty_like(order), 0
    for part in part_order:
        for node in visits[starts[part] : starts[part + 1]]:
            place[node] = filled
            filled += 1
    split_by(order, cell, place)


@kernel
def _single_out(order: Array, cell: Array, node: int) -> Partition:
    order, cell, others = order.copy(), cell.copy(), np.ones_like(order)
    others[node] = 0
    split_by(order, cell, others)
    return order, cell


@kernel
def _precedes(certificate: Array, best: Array) -> bool:
    both = np.concatenate((certificate, best))
    return compare(both, np.array([0, len(certificate), len(both)]), 0, 1) < 0


@kernel
def _is_symmetric_to(leaf: Partition, earlier: list[Partition], orbit: Array, tried: Array) -> bool:
    """Whether an earlier order has this one's certificate. The two then map nodes onto their like."""
    for order, certificate in earlier:
        if np.array_equal(certificate, leaf[1]):
            for position in range(len(order)):
                a, b = _root(orbit, order[position]), _root(orbit, leaf[0][position])
                orbit[b], tried[a] = a, tried[a] or tried[b]
            return True
    return False


@kernel
def _root(orbit: Array, node: int) -> int:
    while orbit[node] != node:
        orbit[node] = orbit[orbit[node]]
        node = orbit[node]
    return node
