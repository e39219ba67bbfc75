"""Centralities that rank a graph's nodes. A lower value comes first."""

import numpy as np

from lightning_gnn.graph.fields.partitions import Graph, kernel
from lightning_gnn.graph.packed import Array


@kernel
def total_distances(graph: Graph) -> Array:
    """Closeness. A node that cannot be reached counts as farther than any that can."""
    nodes = len(graph[0]) - 1
    totals, distance, queue = np.empty(nodes, np.int64), np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    for source in range(nodes):
        _breadth_first(graph, source, distance, queue)
        totals[source] = distance.sum()
    return totals


@kernel
def negative_betweenness(graph: Graph) -> Array:
    """Brandes's algorithm, in millionths of a path so that rounding errors break no ties."""
    ptr, neighbour, _ = graph
    nodes = len(ptr) - 1
    distance, queue = np.empty(nodes, np.int64), np.empty(nodes, np.int64)
    paths, dependency, total = np.empty(nodes), np.empty(nodes), np.zeros(nodes)
    for source in range(nodes):
        reached = _breadth_first(graph, source, distance, queue)
        paths[source] = 1
        for i in range(1, reached):
            node, count = queue[i], 0.0
            for edge in range(ptr[node], ptr[node + 1]):
                if distance[neighbour[edge]] < distance[node]:
                    count += paths[neighbour[edge]]
            paths[node] = count
        for i in range(reached - 1, 0, -1):
            node, share = queue[i], 0.0
            for edge in range(ptr[node], ptr[node + 1]):
                if distance[neighbour[edge]] > distance[node]:
                    share += (1 + dependency[neighbour[edge]]) / paths[neighbour[edge]]
            dependency[node] = share * paths[node]
            total[node] += dependency[node]
    return -(total * 1e6 + 0.37).astype(np.int64)  # cut where no simple fraction lies


@kernel
def _breadth_first(graph: Graph, source: int, distance: Array, queue: Array) -> int:
    ptr, neighbour, _ = graph
    unreached = len(distance)
    distance[:] = unreached
    distance[source], queue[0], done, filled = 0, source, 0, 1
    while done < filled:
        node = queue[done]
        for edge in range(ptr[node], ptr[node + 1]):
            if distance[neighbour[edge]] == unreached:
                distance[neighbour[edge]], queue[filled] = distance[node] + 1, neighbour[edge]
                filled += 1
        done += 1
    return filled
