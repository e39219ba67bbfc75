import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Data
from torch_geometric.nn import GCNConv

from lightning_gnn import GCN
from tests.helpers import DEVICES, assert_same_with_gradients, graphs, spec_of


def build(device="cpu", level="graph", **settings):
    network = GCN(hidden_channels=4, **settings).build(spec_of(3, level=level)).to(device).eval()
    for bias in network.biases:
        torch.nn.init.normal_(bias)
    return network


def dense_operator(graph, normalization):
    a = graph.x.new_zeros(graph.num_nodes, graph.num_nodes).index_put(
        tuple(graph.edge_index.flip(0)), graph.edge_weight
    )
    a = a + torch.diag(a.diagonal() == 0)
    degree = a.sum(1)
    return a / degree[:, None] if normalization == "mean" else a / (degree[:, None] * degree).sqrt()


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("normalization", ["symmetric", "mean"])
@given(graph=graphs(), layers=st.integers(1, 4), sparse=st.booleans())
def test_layers_follow_the_dense_equation(device, normalization, graph, layers, sparse):
    graph, network = graph.to(device), build(device, layers=layers, normalization=normalization)
    expected = graph.x = graph.x.relu()
    for theta, bias in zip(network.thetas, network.biases, strict=True):
        expected = (dense_operator(graph, normalization) @ expected @ theta + bias).relu()
    graph.x = graph.x.to_sparse() if sparse else graph.x
    assert_same_with_gradients(network(graph), expected, list(network.parameters()))


@given(graphs())
def test_a_layer_equals_gcnconv_with_gradients_of_features_and_edge_weights(graph):
    network, conv = build(layers=1), GCNConv(3, 4)
    inputs = [graph.x.requires_grad_(), graph.edge_weight.requires_grad_(), *network.parameters()]
    weights = {"lin.weight": network.thetas[0].T, "bias": network.biases[0]}
    expected = torch.func.functional_call(conv, weights, (graph.x, graph.edge_index, graph.edge_weight)).relu()
    assert_same_with_gradients(network(graph), expected, inputs)


@given(graphs())
def test_a_node_task_with_its_head_is_the_papers_two_layer_model(graph):
    network, a = build(level="node", bias=False), dense_operator(graph, "symmetric")
    (first,), head = network.thetas, torch.randn(4, 2)
    torch.testing.assert_close(network(graph) @ head, a @ ((a @ graph.x @ first).relu() @ head))


def test_the_kept_adjacency_belongs_to_its_graph_and_follows_changes():
    network, x = build(), torch.randn(3, 3)
    graph, other = (Data(x=x, edge_index=torch.tensor(edges)) for edges in ([[0], [1]], [[2], [1]]))
    before, expected = network(graph), network(other)
    assert not torch.allclose(before, expected)
    graph.edge_index[0, 0] = 2
    torch.testing.assert_close(network(graph), expected)


def test_a_graph_first_seen_in_inference_mode_can_be_trained_on():
    network, graph = build(), Data(x=torch.randn(3, 3), edge_index=torch.tensor([[0, 1], [1, 2]]))
    with torch.inference_mode():
        network(graph)
    network(graph).sum().backward()
    assert network.thetas[0].grad is not None
