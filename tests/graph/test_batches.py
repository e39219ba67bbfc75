import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch

from lightning_gnn import GCN, GGNN
from lightning_gnn.graph.neighbourhoods import Neighbourhoods
from lightning_gnn.graph.ops import dropout, in_row_blocks
from lightning_gnn.graph.packed import PackedGraphs
from tests.helpers import assert_same_with_gradients, from_networkx, graphs, packed, spec_of


@given(st.lists(graphs(), min_size=1, max_size=5), st.data())
def test_a_gathered_batch_equals_pygs(members, data):
    chosen = data.draw(st.lists(st.integers(0, len(members) - 1), min_size=1, max_size=6))
    ours, theirs = packed(members).batch(np.array(chosen)), Batch.from_data_list([members[i] for i in chosen])
    assert isinstance(ours, Batch)
    assert ours.num_graphs == theirs.num_graphs
    for name in ("x", "edge_index", "edge_type", "batch", "ptr"):
        assert torch.equal(ours[name], theirs[name])
    for graph, number in zip(ours.to_data_list(), chosen, strict=True):
        assert torch.equal(graph.edge_index, members[number].edge_index)


@pytest.mark.parametrize("backbone", [GCN(layers=3), GCN(normalization="mean"), GGNN(hidden_channels=8, steps=2)])
@given(graph=graphs(most_nodes=30), data=st.data())
def test_a_neighbourhood_gives_the_whole_graphs_outputs_and_gradients(backbone, graph, data):
    spec = spec_of(3, level="node", types=2, directed=True)
    network = backbone.build(spec).eval()
    seeds = np.array(data.draw(st.lists(st.integers(0, graph.num_nodes - 1), min_size=1, max_size=4, unique=True)))
    store = PackedGraphs.single(*(graph[name].numpy() for name in ("x", "edge_index", "edge_type", "edge_weight")))
    batch = Neighbourhoods(store, backbone.hops, both_ways=backbone.follows_edges_backwards(spec)).around(seeds)
    assert_same_with_gradients(network(batch)[batch.seeds], network(graph)[seeds], list(network.parameters()))


def test_sampled_neighbours_are_distinct_evenly_drawn_and_weighted_up():
    star = from_networkx(nx.star_graph(10))
    cutter = Neighbourhoods(PackedGraphs.single(np.arange(11.0)[:, None], star.edge_index.numpy()), 1, both_ways=False)
    batches = [cutter.around(np.array([0]), 4, np.random.default_rng(seed)) for seed in range(500)]
    assert all(batch.num_nodes == 5 and batch.edge_weight.sum() == 10 for batch in batches)
    counts = torch.cat([batch.x[1:, 0] for batch in batches]).long().bincount()[1:]
    assert ((counts - 200).abs() < 40).all()


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.8])
def test_dropout_drops_its_rate_and_keeps_the_mean(rate):
    dropped = dropout(torch.ones(1001, 201), rate, training=True)
    assert (dropped == 0).float().mean() == pytest.approx(rate, abs=0.005)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-3)


def test_row_blocks_give_the_whole_result():
    a, b = torch.randn(2, 40_000, 2)
    with torch.no_grad():
        assert torch.equal(in_row_blocks(torch.mul, a, b), a * b)
