"""Receptive fields in plain networkx. Ties fall to a given order, since there is no canonical one here."""

import networkx as nx


def dense_ranks(keys):
    rank = {key: place for place, key in enumerate(sorted(set(keys.values())))}
    return {node: rank[key] for node, key in keys.items()}


def weisfeiler_lehman(graph):
    colors = dense_ranks({node: -label for node, label in graph.nodes(data="label", default=0)})
    while True:
        around = {v: tuple(sorted((colors[u], edge.get("type", 0)) for u, edge in graph[v].items())) for v in graph}
        finer = dense_ranks({node: (colors[node], -graph.degree(node), around[node]) for node in graph})
        if finer == colors:
            return colors
        colors = finer


def levels(graph, labeling):
    if labeling == "wl":
        return weisfeiler_lehman(graph)
    if labeling == "degree":
        return {node: -degree for node, degree in graph.degree}
    if labeling == "betweenness":
        return {node: -round(value, 5) for node, value in nx.betweenness_centrality(graph, normalized=False).items()}
    lengths = nx.all_pairs_shortest_path_length(graph)
    return {node: sum(reached.values()) + len(graph) * (len(graph) - len(reached)) for node, reached in lengths}


def field(graph, root, level, size):
    """Members as (distance, level, node), in order."""
    members = []
    for distance, ring in enumerate(nx.bfs_layers(graph, root)):
        members += [(distance, level[node], node) for node in ring]
        if len(members) >= size:
            break
    return sorted(members)[:size]


def receptive_fields(graph, labeling, width, size, stride=1):
    level = levels(graph, labeling)
    roots = sorted(graph, key=level.get)[::stride][:width]
    return [field(graph, root, level, size) for root in roots]
