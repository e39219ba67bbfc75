from dataclasses import replace
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gnn import InputError, TUDataModule
from lightning_gnn.graph.fields import build
from lightning_gnn.graph.fields.build import LABELINGS, best_labeling, build_fields, cached_fields, expected_distance
from tests.graph import oracle
from tests.helpers import from_networkx, graphs, packed, renumbered

pytestmark = pytest.mark.xdist_group("numba")


def shrikhande():
    steps = [(1, 0), (0, 1), (1, 1)]
    return nx.Graph(((a, b), ((a + c) % 4, (b + d) % 4)) for a in range(4) for b in range(4) for c, d in steps)


def rook(side):
    return nx.cartesian_product(nx.complete_graph(side), nx.complete_graph(side))


def with_hub(graph):
    return nx.full_join(graph, nx.empty_graph(1), rename=("a", "b"))


HARD = {
    "clique": nx.complete_graph(200),
    "star": nx.star_graph(5000),
    "cycle": nx.cycle_graph(101),
    "petersen": nx.petersen_graph(),
    "frucht": nx.frucht_graph(),
    "hypercube": nx.hypercube_graph(7),
    "torus": nx.grid_2d_graph(9, 12, periodic=True),
    "rook": rook(8),
    "paley": nx.paley_graph(29).to_undirected(),
    "tree": nx.balanced_tree(3, 5),
    "windmill": nx.windmill_graph(300, 3),
    "cocktail party": nx.complete_multipartite_graph(*[2] * 20),
    "regular": nx.random_regular_graph(3, 300, seed=0),
    # Refinement cannot tell these parts from one another.
    "two kinds of ring": nx.disjoint_union_all([nx.cycle_graph(n) for n in (3, 3, 4, 6, 6, 5)]),
    "strongly regular twins": with_hub(nx.disjoint_union_all([shrikhande(), rook(4), shrikhande()])),
    "their complement": nx.complement(nx.disjoint_union(shrikhande(), rook(4))),
}


def seen_by_network(store, labeling="wl", width=12, size=6):
    built = build_fields(store, labeling, width=width, size=size, stride=1, edges=True)
    rows = np.where(built["fields"] < 0, -1, built["fields"] + store.node_ptr[:-1, None, None])
    # One number stands for each node's row of features.
    colors = np.append(np.unique(store.x, axis=0, return_inverse=True)[1].ravel(), -1)
    return np.concatenate([colors[rows], built["field_edges"].reshape(len(store), width, -1)], axis=2)


def canonical_edges(graph):
    """With fields of one node, the roots spell out the whole canonical order."""
    order = build_fields(packed([graph]), "wl", width=graph.num_nodes, size=1, stride=1, edges=False)["fields"].ravel()
    assert sorted(order) == list(range(graph.num_nodes))
    return sorted(map(tuple, order.argsort()[graph.edge_index.numpy()].T.tolist()))


@st.composite
def labelled_graphs(draw):
    graph = nx.gnp_random_graph(draw(st.integers(1, 14)), draw(st.floats(0.05, 0.9)), seed=draw(st.integers(0, 999)))
    labels, types = (st.integers(0, draw(st.integers(0, 2))) for _ in range(2))
    nx.set_node_attributes(graph, {node: draw(labels) for node in graph}, "label")
    nx.set_edge_attributes(graph, {edge: draw(types) for edge in graph.edges}, "type")
    return graph


regular_graphs = st.builds(
    nx.random_regular_graph, st.integers(2, 5), st.sampled_from([6, 8, 12, 20]), st.integers(0, 999)
)


@pytest.mark.parametrize("labeling", LABELINGS)
@given(graph=(labelled_graphs() | regular_graphs).map(from_networkx) | graphs(), other=graphs())
def test_fields_depend_neither_on_numbering_nor_on_other_graphs(labeling, graph, other):
    seen = seen_by_network(packed([graph, other, renumbered(graph, 1), renumbered(graph, 2)]), labeling)
    assert np.array_equal(seen[0], seen[2])
    assert np.array_equal(seen[0], seen[3])
    alone, together = (
        build_fields(packed(g), labeling, width=5, size=4, stride=1, edges=False) for g in ([graph], [other, graph])
    )
    assert np.array_equal(alone["fields"][0], together["fields"][1])


@pytest.mark.parametrize("name", HARD)
def test_symmetric_graphs_have_one_canonical_form(name):
    graph = from_networkx(HARD[name])
    expected = canonical_edges(graph)
    assert all(canonical_edges(renumbered(graph, seed)) == expected for seed in range(3))
    for labeling in LABELINGS:
        assert np.array_equal(*seen_by_network(packed([graph, renumbered(graph, 0)]), labeling))


def test_every_graph_of_up_to_seven_nodes_has_one_canonical_form_of_its_own():
    atlas = [from_networkx(graph) for graph in nx.graph_atlas_g()[1:]]
    forms = [(graph.num_nodes, *canonical_edges(graph)) for graph in atlas]
    assert forms == [(graph.num_nodes, *canonical_edges(renumbered(graph, 5))) for graph in atlas]
    assert len(set(forms)) == len(atlas)


@pytest.mark.parametrize("name", ["MUTAG", "PTC_MR", "NCI1", "PROTEINS"])
def test_every_public_graph_is_invariant_under_renumbering(public_data, name):
    data = TUDataModule(name=name)
    store, rng = data.graphs(data.spec.encoding), np.random.default_rng(0)
    order = np.concatenate(
        [first + rng.permutation(size) for first, size in zip(store.node_ptr, store.sizes, strict=False)]
    )
    offsets = store.node_ptr[:-1].repeat(np.diff(store.edge_ptr))
    shuffled = replace(store, x=store.x[order], edge_index=order.argsort()[store.edge_index + offsets] - offsets)
    for labeling in LABELINGS:
        assert np.array_equal(seen_by_network(store, labeling, 30, 10), seen_by_network(shuffled, labeling, 30, 10))


@pytest.mark.parametrize("labeling", LABELINGS)
@given(graph=labelled_graphs(), width=st.integers(1, 9), size=st.integers(1, 8), stride=st.integers(1, 3))
def test_fields_agree_with_the_oracle_up_to_ties(labeling, graph, width, size, stride):
    built = build_fields(packed([from_networkx(graph)]), labeling, width=width, size=size, stride=stride, edges=True)
    level, expected = oracle.levels(graph, labeling), oracle.receptive_fields(graph, labeling, width, size, stride)
    fields = [row[row >= 0].tolist() for row in built["fields"][0] if row[0] >= 0]
    assert [level[field[0]] for field in fields] == [field[0][1] for field in expected]
    for field, matrix in zip(fields, built["field_edges"][0], strict=False):
        distance = nx.single_source_shortest_path_length(graph, field[0])
        assert len(set(field)) == len(field)
        assert [(distance[v], level[v]) for v in field] == [m[:2] for m in oracle.field(graph, field[0], level, size)]
        types = [[graph[a][b]["type"] + 1 if graph.has_edge(a, b) else 0 for b in field] for a in field]
        assert np.array_equal(matrix, np.pad(types, (0, size - len(field))))


@pytest.mark.parametrize("labeling", LABELINGS)
def test_a_pixels_field_is_its_three_by_three_patch(labeling):
    grid = from_networkx(nx.strong_product(nx.path_graph(6), nx.path_graph(7)))
    fields = build_fields(packed([grid]), labeling, width=42, size=9, stride=1, edges=False)["fields"][0]
    interior = [field for field in fields if 0 < field[0] // 7 < 5 and 0 < field[0] % 7 < 6]
    assert len(interior) == 20
    for field in interior:
        assert sorted(field) == [field[0] + 7 * row + column for row in (-1, 0, 1) for column in (-1, 0, 1)]


def test_the_expected_distance_is_the_mean_over_pairs_and_the_least_wins():
    store = packed([from_networkx(nx.gnp_random_graph(9, 0.35, seed=seed)) for seed in range(6)])
    means = {}
    for labeling in LABELINGS:
        matrices = build_fields(store, labeling, width=9, size=5, stride=1, edges=True)["field_edges"].reshape(54, -1)
        means[labeling] = 2 * sum((a != b).sum() for a, b in combinations(matrices, 2)) / 54**2
        assert expected_distance(store, labeling, 5) == pytest.approx(means[labeling])
    assert best_labeling(store, np.arange(6), 5) == min(means, key=means.get)


def test_a_search_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(build, "MOST_STEPS", 20_000)
    with pytest.raises(InputError, match="Graph 2 is too large and regular"):
        seen_by_network(packed([from_networkx(nx.path_graph(3)), from_networkx(HARD["regular"])]))


def test_fields_are_cached_by_content_and_settings(monkeypatch):
    store, settings = packed([from_networkx(nx.star_graph(30_000))]), {"width": 4, "stride": 1, "edges": False}
    first = cached_fields(store, "wl", size=3, **settings)
    assert cached_fields(store, "wl", size=2, **settings)["fields"].shape == (1, 4, 2)
    monkeypatch.setattr(build, "build_fields", None)
    assert np.array_equal(cached_fields(store, "wl", size=3, **settings)["fields"], first["fields"])
