import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch_geometric.data import Batch

from lightning_gnn import GCN, GGNN, GatedReadout, InputError, MeanReadout, SumReadout
from tests.helpers import DEVICES, assert_same_with_gradients, graphs, renumbered, spec_of


def transcription(network, graph, form, directed):
    """The paper's equations, with dense matrices."""
    n = graph.num_nodes
    a = graph.x.new_zeros(2, n, n).index_put((graph.edge_type, *graph.edge_index.flip(0)), graph.edge_weight)
    x = torch.cat([graph.x, graph.x.new_zeros(n, 2)], dim=1)
    (w1, w3), (w2, w4) = network.w1_w3.weight.chunk(2), network.w2_w4.weight.chunk(2)
    bias_u, bias_r = network.w1_w3.bias.chunk(2)
    for _ in range(3):
        if form == "simple":
            y = a.sum(0) @ x @ network.f_weight[0]
        else:
            f = [x @ weight + bias for weight, bias in zip(network.f_weight, network.f_bias, strict=True)]
            y = a[0] @ f[0] + a[1] @ f[1]
            if directed:
                y = torch.cat([y, a[0].T @ f[2] + a[1].T @ f[3]], dim=1)
        u = torch.sigmoid(y @ w1.T + x @ w2.T + bias_u)
        r = torch.sigmoid(y @ w3.T + x @ w4.T + bias_r)
        x = (1 - u) * x + u * torch.tanh(y @ network.w5.weight.T + network.w5.bias + (r * x) @ network.w6.weight.T)
    return x


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("form", "directed"), [("simple", True), ("full", False), ("full", True)])
@given(graph=graphs())
def test_steps_follow_the_dense_equations(device, form, directed, graph):
    backbone = GGNN(hidden_channels=5, steps=3, form=form, first_state="pad")
    network, graph = backbone.build(spec_of(3, types=2, directed=directed)).to(device), graph.to(device)
    if form == "full":
        torch.nn.init.normal_(network.f_bias)
    assert_same_with_gradients(
        network(graph), transcription(network, graph, form, directed), list(network.parameters())
    )


@given(graphs())
def test_without_biases_a_state_is_zero_until_a_message_reaches_it(graph):
    graph.x[1:] = 0
    states = GGNN(steps=1, bias=False).build(spec_of(3, types=2))(graph)
    reached = {0, *graph.edge_index[1, graph.edge_index[0] == 0].tolist()}
    assert set(states.any(1).nonzero()[:, 0].tolist()) == reached


@given(st.lists(graphs(), min_size=1, max_size=3), st.booleans())
def test_readouts_follow_their_equations(members, outer_tanh):
    batch, gated = Batch.from_data_list(members), GatedReadout(4, 3, outer_tanh=outer_tanh)
    states = torch.randn(batch.num_nodes, 4)
    sizes = [graph.num_nodes for graph in members]
    both = torch.cat([states, batch.x], dim=1).split(sizes)
    total = torch.stack([(gated.i(part).sigmoid() * gated.j(part).tanh()).sum(0) for part in both])
    assert_same_with_gradients(gated(states, batch), total.tanh() if outer_tanh else total, list(gated.parameters()))
    torch.testing.assert_close(SumReadout(4)(states, batch), torch.stack([part.sum(0) for part in states.split(sizes)]))
    torch.testing.assert_close(
        MeanReadout(4)(states, batch), torch.stack([part.mean(0) for part in states.split(sizes)])
    )


@pytest.mark.parametrize("backbone", [GCN(), GGNN()])
@given(graph=graphs(), other=graphs())
def test_a_graphs_vector_depends_neither_on_node_order_nor_on_its_batch(backbone, graph, other):
    network, readout = backbone.build(spec_of(3, types=2, directed=True)).eval(), GatedReadout(64, 3)
    batch = Batch.from_data_list([other, renumbered(graph, 0)])
    torch.testing.assert_close(readout(network(batch), batch)[1], readout(network(graph), graph)[0])


def test_features_wider_than_a_padded_state_are_refused():
    with pytest.raises(InputError, match="cannot be padded"):
        GGNN(hidden_channels=2, first_state="pad").build(spec_of(3))
