import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lightning_gnn import GCN, GGNN, InputError, NodeTableDataModule, NodeTask, predict
from lightning_gnn.data.examples import example_source, made_up_example
from tests.helpers import communities, metrics, run, trainer, write_rows

NODES = "id,x,label\n007,0.5,a\n7,1.5,b\nNA,2.5,\nZoë,3.5,a\n"


def toy(nodes=NODES, edges="source,target\n007,7\n", **options):
    Path("nodes.csv").write_text(nodes)
    Path("edges.csv").write_text(edges)
    defaults = {"targets": "label", "split_sizes": (1, 0, 0)}
    return NodeTableDataModule(nodes="nodes.csv", edges="edges.csv", **defaults | options)


def graph_of(data):
    return data.graphs(data.spec.encoding)


@pytest.mark.parametrize(
    "edges",
    [
        "source,target\n007,7\nNA,Zoë\n",
        "007,7\nNA,Zoë\n",
        "NA Zoë\n007 7\n",
        "# FromNodeId\tToNodeId\n007\t7\nNA\tZoë\n",
        "to;note;from\n7;x;007\nZoë;y;NA\n",
        ",a,b\n0,007,7.0\n1,NA,Zoë\n",
    ],
)
def test_edge_lists_as_people_save_them_give_one_graph(edges):
    Path("edges.txt").write_text(edges)
    assert graph_of(replace(toy(directed=True), edges="edges.txt")).edge_index.tolist() == [[0, 2], [1, 3]]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.sampled_from("xy")), min_size=1), st.booleans())
def test_repeats_and_loops_are_counted_and_collapsed_as_in_networkx(rows, directed):
    expected = nx.MultiDiGraph() if directed else nx.MultiGraph()
    expected.add_edges_from((a, b, kind, {"weight": a + b + 0.5}) for a, b, kind in rows if a != b)
    edges = pd.DataFrame(rows, columns=["from", "to", "type"]).assign(weight=lambda e: e["from"] + e["to"] + 0.5)
    nodes = pd.DataFrame({"id": range(6), "label": list("ab") * 3})
    data = NodeTableDataModule(nodes=nodes, edges=edges, directed=directed, split_sizes=(1, 0, 0))
    graph, names = graph_of(data), np.array(data.spec.encoding.edge_types)
    ours = zip(*graph.edge_index, names[graph.edge_type], graph.edge_weight, strict=True)
    assert sorted(ours) == sorted(expected.to_directed().edges(keys=True, data="weight"))
    loops, notes = sum(a == b for a, b, _ in rows), " ".join(data.summary())
    repeats = len(rows) - loops - expected.number_of_edges()
    assert (f" {loops} self-loops" in notes, f" {repeats} repeated edges" in notes) == (loops > 0, repeats > 0)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"edges": "source,target\n007,7\n7,8\n"}, "edges.csv, row 3, column 'target': node '8' is not in"),
        ({"edges": "8,9\n007,7\n"}, "edges.csv, row 1, column '0': node '8'"),
        ({"edges": "source,target,weight\n007,7,-1\n"}, "row 2, column 'weight': a weight must be"),
        ({"edges": "source,target,weight\n007,7,\n"}, "row 2, column 'weight'"),
        ({"nodes": NODES + "7,9.5,a\n"}, "row 6, column 'id': id '7' is also in row 3"),
        ({"nodes": NODES + ",9.5,a\n"}, "row 6, column 'id': the node has no id"),
        ({"nodes": NODES + "8,high,a\n"}, "row 6, column 'x': 'high' is not a number"),
    ],
)
def test_a_fault_is_named_with_its_row(files, message):
    with pytest.raises(InputError, match=message):
        graph_of(toy(**files))


def test_a_row_that_repeats_whole_counts_once():
    data = toy(NODES + "7,1.5,b\n")
    assert len(data.records) == 4
    assert "1 repeated rows" in data.summary()[1]


def test_identifiers_and_free_text_become_features_only_when_asked():
    rng = np.random.default_rng(0)
    nodes = pd.DataFrame({"name": [f"page {i}" for i in range(40)], "node": range(40), "label": list("ab") * 20})
    nodes = nodes.assign(userId=7, account=rng.integers(10**9, size=40), rank=rng.permutation(40))
    nodes = nodes.assign(age=rng.integers(20, 60, 40), income=rng.integers(20_000, 900_000, 40), city=list("wxyz") * 10)
    options = {"nodes": nodes, "edges": pd.DataFrame({"a": [0], "b": [1]}), "targets": "label"}
    assert "Feature columns: 'age', 'income', 'city'." in NodeTableDataModule(**options).summary()
    assert graph_of(NodeTableDataModule(**options)).x.shape == (40, 6)
    assert graph_of(NodeTableDataModule(**options, feature_columns=["node"])).x.toarray().sum(0).tolist() == [1] * 40


def test_sparse_features_read_the_same_from_json_and_from_rows():
    Path("a.json").write_text(json.dumps({"Zoë": [5, 10**15, 5], "007": [5]}))
    write_rows("a.csv", [["id", "feature", "value"], ["007", 5, 1], ["Zoë", 10**15, 1], ["Zoë", 5, 1], ["Zoë", 5, 1]])
    for name in ("a.json", "a.csv"):
        data = toy(features=name, feature_columns=[])
        assert graph_of(data).x.tolist() == [[0, 1], [0, 0], [0, 0], [1, 1]]
        assert "1 repeated feature entries count once, with their mean value." in data.summary()


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"8": [1]}', "node '8' is not in"), ('{"7": [0.5, 0.1]}', "Dense vectors"), ("[1", "line 1: not valid JSON")],
)
def test_faulty_json_features_are_named(content, message):
    Path("a.json").write_text(content)
    with pytest.raises(InputError, match=f"a.json.*{message}"):
        toy(features="a.json").read()


@pytest.mark.parametrize("sampling", [{}, {"batch_size": 8, "fan_out": 3}])
@pytest.mark.parametrize("backbone", [GCN(), GGNN(hidden_channels=16, steps=2)], ids=["gcn", "ggnn"])
def test_unlabelled_nodes_are_predicted_on_a_reordered_and_grown_graph(backbone, sampling):
    nodes, edges = communities()
    task = NodeTask(backbone)
    trainer(30).fit(task, NodeTableDataModule(nodes=nodes, edges=edges, targets="group", **sampling))
    table = predict(task, nodes, edges=edges)
    assert (table["pred_group"][::5] == np.repeat(["red", "green", "blue"], 4)).mean() > 0.9

    grown = pd.read_csv(nodes).drop(columns="group")[::-1]
    grown = pd.concat([grown, pd.DataFrame({"id": ["new", "n0"], "score": [None, 1], "shade": ["pink", "redish"]})])
    other = predict(task, grown, edges=pd.read_csv(edges)[["target", "source"]].set_axis(["a", "b"], axis=1))
    np.testing.assert_allclose(other["prob_group_red"][:60][::-1], table["prob_group_red"], atol=1e-5)
    assert "training saw no 'pink'" in other["warning"].iloc[60]
    assert "repeats row 60" in other["error"].iloc[61]


def test_a_model_needs_the_files_and_edge_types_that_it_was_trained_with():
    Path("a.json").write_text('{"7": [1], "007": [2]}')
    task = NodeTask(GGNN(hidden_channels=4))
    trainer().fit(task, toy(edges="source,target,type,weight\n007,7,cites,2\n", features="a.json", directed=True))
    example = example_source(task.spec.encoding, made_up_example(task.spec.encoding))
    assert len(predict(task, example.main, edges=example.edges, features=example.features)) == 5
    likes = pd.read_csv("edges.csv", dtype=str).assign(type="likes")
    for files, message in [
        ({}, "add --edges"),
        ({"edges": "edges.csv"}, "sparse features are missing"),
        ({"edges": likes, "features": "a.json"}, "no edge of type 'likes'"),
        ({"edges": likes.drop(columns="weight"), "features": "a.json"}, "needs its weights"),
    ]:
        with pytest.raises(InputError, match=message):
            predict(task, "nodes.csv", **files)


def test_features_that_cannot_fit_are_refused(monkeypatch):
    monkeypatch.setattr("lightning_gnn.memory._NO_RISK", 0)
    monkeypatch.setattr("psutil.virtual_memory", lambda: pd.Series({"available": 1}))
    with pytest.raises(InputError, match=r"GB are free.*--data.feature_columns"):
        graph_of(toy())


def test_facebook_trains_as_it_is(public_data):
    folder = public_data / "graphs/facebook"
    files = {"nodes": "facebook_target.csv", "edges": "facebook_edges.csv", "features": "facebook.json"}
    flags = [f"--data.{flag}={folder / name}" for flag, name in files.items()]
    run("fit", "--recipe", "nodes", *flags, "--data.targets", "[page_type]", "--run_dir", "run")
    assert metrics("run")["test/accuracy"] >= 0.9


def test_cora_with_no_header_trains_and_predicts_as_it_is(public_data):
    nodes, edges = (public_data / "linqs/cora" / name for name in ("cora.content", "cora.cites"))
    files = ["--data.nodes", nodes, "--data.edges", edges, "--data.targets", "[1434]"]
    run("fit", "--recipe", "nodes", *files, "--trainer.max_epochs", 30, "--run_dir", "run")
    assert metrics("run")["test/accuracy"] >= 0.8
    assert len(run("predict", "run", nodes, "--edges", edges).table()) == 2708


def test_ids_in_a_frames_index_and_an_edges_own_id_are_recognised():
    nodes = pd.DataFrame({"age": [30, 30, 41, 52], "y": [0.5, 1.5, 2.5, 3.5]}).rename_axis("person")
    edges = pd.DataFrame({"txn_id": [0, 1], "sender": [3, 3], "receiver": [2, 0]})
    records = NodeTableDataModule(nodes=nodes, edges=edges, targets="y", directed=True).records
    assert records.ids.column == "person" and records.edges.index.tolist() == [[3, 3], [0, 2]]
    assert "1 of the 4 nodes have no edge." in records.notes
    with pytest.raises(InputError, match="like a matrix"):
        NodeTableDataModule(nodes=nodes, edges=pd.DataFrame(np.eye(12, dtype=int)), targets="y").read()
