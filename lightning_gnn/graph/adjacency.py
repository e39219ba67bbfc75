"""The sparse operators of a PyG graph. Each is built once and kept on the graph it came from.

A batch of nodes cut from a larger graph (see `neighbourhoods`) lists its nodes by distance from
the ones to predict. Each layer then needs fewer rows than the one before, so the functions here
give one operator per layer, and a model's states shrink as they pass through them.
"""

from collections.abc import Callable, Hashable
from functools import cache, wraps
from typing import Any, Concatenate, Literal, ParamSpec, TypeVar, cast

import torch
from torch import Tensor
from torch_geometric.data import Data

from lightning_gnn.graph.ops import Features
from lightning_gnn.graph.sparse import Pattern, SparseMatrix
from lightning_gnn.graph.typed import TypedAdjacency

Normalization = Literal["symmetric", "mean"]

P = ParamSpec("P")
T = TypeVar("T")
Builder = Callable[Concatenate[Data, P], T]


def _operators(graph: Data, device: str) -> dict[Hashable, Any]:
    return cast(dict[Hashable, Any], graph.__dict__.setdefault(f"_operators_{device}", {}))


def share_operators(graph: Data, twin: Data) -> None:
    """Let a graph of the same tensors use a twin's operators. On another device each has tensors of its own."""
    graph.__dict__["_operators_cpu"] = _operators(twin, "cpu")


def _kept_on_graph(*names: str) -> Callable[[Builder[P, T]], Builder[P, T]]:
    """Keep a result on its graph, for as long as the named tensors are unchanged."""

    def decorate(build: Builder[P, T]) -> Builder[P, T]:
        @wraps(build)
        def kept(graph: Data, /, *args: P.args, **kwargs: P.kwargs) -> T:
            sources = [graph[name] for name in names if name in graph]
            if any(source.requires_grad or source.is_inference() for source in sources):
                return build(graph, *args, **kwargs)
            store = _operators(graph, graph.x.device.type)
            # Tensors made in inference mode cannot serve a later training step.
            key: Hashable = (build.__name__, args, *kwargs.items(), torch.is_inference_mode_enabled())
            stamp = (graph.num_nodes, [(id(source), source._version) for source in sources])
            if key not in store or store[key][0] != stamp:
                # Holding the sources stops their ids from being used again.
                store[key] = (stamp, sources, build(graph, *args, **kwargs))
            result: T = store[key][2]
            return result

        return kept

    return decorate


def node_features(graph: Data) -> Features:
    """The feature matrix; sparse features stay sparse."""
    x: Tensor = graph.x
    return x if x.layout == torch.strided else _sparse_features(graph)


@_kept_on_graph("x")
def _sparse_features(graph: Data) -> SparseMatrix:
    return SparseMatrix.from_torch(graph.x)


def degrees_with_self_loops(edge_index: Tensor, weight: Tensor, nodes: int) -> tuple[Tensor, Tensor]:
    """Weighted in-degrees once every node has a self-loop, and the nodes that were given one."""
    source, target = edge_index
    added = weight.new_ones(nodes).index_fill_(0, target[source == target], 0)
    return added.index_add(0, target, weight), added


@_kept_on_graph("edge_index", "edge_weight")
def normalized_adjacency(graph: Data, normalization: Normalization, layers: int) -> list[SparseMatrix]:
    """D^-1/2 (A + I) D^-1/2 or D^-1 (A + I). A node that has a self-loop keeps it, as in PyG."""
    nodes, weight = graph.num_nodes, _edge_weights(graph)
    degree, loop_weight = degrees_with_self_loops(graph.edge_index, weight, nodes)
    if "whole_degree" in graph:
        degree, loop_weight = graph.whole_degree, graph.whole_loop_weight
    loops = torch.arange(nodes, device=weight.device)
    source, target = torch.cat([graph.edge_index, loops.expand(2, -1)], dim=1)
    weight = torch.cat([weight, loop_weight])

    degree = degree.masked_fill(degree == 0, torch.inf)
    if normalization == "symmetric":
        scale = degree.rsqrt()
        weight = scale.index_select(0, target) * weight * scale.index_select(0, source)
    else:
        weight = weight / degree.index_select(0, target)

    def cut(shape: tuple[int, int]) -> SparseMatrix:
        rows, columns, values = _into_first(shape[0], nodes, target, source, weight)
        return SparseMatrix(Pattern(rows, columns, shape), values)

    return list(map(cache(cut), _layer_shapes(graph, layers)))


@_kept_on_graph("edge_index", "edge_weight", "edge_type")
def typed_adjacency(graph: Data, types: int, directions: int, steps: int) -> list[TypedAdjacency]:
    """The adjacency of each step. With one type, the graph's own edge types are ignored."""
    edge_index, weight = graph.edge_index, _edge_weights(graph)
    channel = graph.edge_type if types > 1 else torch.zeros_like(edge_index[0])
    if "edge_reversed" in graph:
        channel = channel + types * graph.edge_reversed
    elif directions == 2:
        edge_index = torch.cat([edge_index, edge_index.flip(0)], dim=1)
        weight, channel = weight.repeat(2), torch.cat([channel, channel + types])

    def cut(shape: tuple[int, int]) -> TypedAdjacency:
        edges = _into_first(shape[0], graph.num_nodes, edge_index[1], edge_index[0], weight, channel)
        return TypedAdjacency(*edges, shape=shape, types=types, directions=directions)

    return list(map(cache(cut), _layer_shapes(graph, steps)))


@_kept_on_graph("batch")
def membership(graph: Data) -> SparseMatrix:
    """Graphs × nodes, so that `membership @ x` sums over each graph's nodes."""
    nodes = torch.arange(graph.num_nodes, device=graph.x.device)
    owner, graphs = (torch.zeros_like(nodes), 1) if graph.batch is None else (graph.batch, graph.num_graphs)
    ones = torch.ones(len(nodes), device=nodes.device)
    return SparseMatrix(Pattern(owner, nodes, (graphs, len(nodes))), ones)


def _edge_weights(graph: Data) -> Tensor:
    weight: Tensor | None = graph.edge_weight
    if weight is None:
        return torch.ones(graph.edge_index.size(1), dtype=graph.x.dtype, device=graph.x.device)
    return weight


def _layer_shapes(graph: Data, layers: int) -> list[tuple[int, int]]:
    within = graph.nodes_within if "nodes_within" in graph else [graph.num_nodes] * (layers + 1)
    return [(within[hops - 1], within[hops]) for hops in range(layers, 0, -1)]


def _into_first(rows: int, nodes: int, target: Tensor, *others: Tensor) -> list[Tensor]:
    """The edges that end in one of the first `rows` nodes."""
    if rows == nodes:
        return [target, *others]
    wanted = target < rows
    return [values[wanted] for values in (target, *others)]
