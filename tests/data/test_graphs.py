import shutil
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.datasets import TUDataset

from lightning_gnn import (
    GCN,
    GGNN,
    GraphTask,
    InputError,
    MoleculeDataModule,
    NodeTableDataModule,
    NodeTask,
    PatchySAN,
    TUDataModule,
    load_pretrained,
    predict,
)
from tests.helpers import communities, from_networkx, renumbered, rings_and_paths, trainer


def encoded(**options):
    data = TUDataModule(**options)
    return data, data.graphs(data.spec.encoding)


def edge_set(graph):
    return set(map(tuple, graph.edge_index.T.tolist()))


@pytest.mark.parametrize("name", ["MUTAG", "PTC_MR", "PROTEINS", "IMDB-BINARY"])
def test_public_sets_equal_pygs(public_data, name):
    shutil.copytree(public_data / "tu" / name / "raw", Path(name, "raw"))
    theirs, (data, store) = TUDataset(".", name), encoded(name=name, node_attributes=False)
    assert data.labels.y[:, 0].tolist() == theirs.y.tolist()
    for ours, other in zip(store.batch(np.arange(50)).to_data_list(), theirs, strict=False):
        assert edge_set(ours) == edge_set(other)
        assert other.x is None or torch.equal(ours.x, other.x)
    assert encoded(dataset=theirs)[1].edge_index.tolist() == store.edge_index.tolist()


def edit(part, change):
    path = Path(f"toy/TOY_{part}.txt")
    path.write_text("\n".join(change(path.read_text().splitlines())))


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("A", lambda lines: [lines[0], "1, 999", *lines[2:]], "line 2: '1, 999' is out of range"),
        ("A", lambda lines: ["0, 1", *lines[1:]], "line 1: .* numbered from 1"),
        ("A", lambda lines: ["1, 200", *lines[1:]], "line 1: .* joins nodes of two graphs"),
        ("A", lambda lines: [*lines[:2], "1, x", *lines[3:]], "line 3: .* not a number"),
        ("node_labels", lambda lines: lines[:-1], "line 330: the file has 329 lines for 330 nodes"),
        ("graph_labels", lambda lines: [*lines, "ring"], "line 31: the file has 31 lines for 30 graphs"),
        ("edge_labels", lambda lines: lines[1:], r"line \d+: the file has"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(part, change, message):
    rings_and_paths("toy")
    edit(part, change)
    with pytest.raises(InputError, match=f"TOY_{part}.txt, {message}"):
        TUDataModule(path="toy").read()


def test_a_folder_saved_on_windows_equals_the_clean_one():
    clean = encoded(path=rings_and_paths("toy"))[0].fingerprint
    for path in Path("toy").iterdir():
        path.write_bytes((path.read_text().replace(", ", ";") + "\n").replace("\n", "\r\n").encode("utf-8-sig"))
    assert encoded(path="toy")[0].fingerprint == clean


def test_degrees_serve_where_there_are_no_labels_and_attributes_are_scaled():
    rings_and_paths("toy")
    Path("toy/TOY_node_labels.txt").unlink()
    assert encoded(path="toy")[1].x[:8, :32].argmax(1).tolist() == [2, 2, 2, 2, 1, 2, 2, 1]
    Path("toy/TOY_node_attributes.txt").write_text("".join(f"{1000 + i % 7}, 0.{i % 3}\n" for i in range(330)))
    np.testing.assert_allclose(encoded(path="toy")[1].x.std(0), [1, 1], atol=0.05)


BACKBONES = [GCN(), GGNN(hidden_channels=16), PatchySAN(labeling="auto", size=4, edges=True)]


@pytest.mark.parametrize("backbone", BACKBONES, ids=lambda backbone: type(backbone).__name__)
def test_each_backbone_learns_from_pyg_graphs_and_ignores_numbering(backbone):
    shapes = [make(size) for size in range(4, 9) for make in (nx.cycle_graph, nx.star_graph)] * 4
    for shape in shapes:
        nx.set_node_attributes(shape, {node: min(degree, 2) for node, degree in shape.degree}, "label")
    graphs = [from_networkx(shape, y=torch.tensor([i % 2])) for i, shape in enumerate(shapes)]
    task = GraphTask(backbone, lr=0.01)
    trainer(25).fit(task, TUDataModule(dataset=graphs))
    table = predict(task, graphs)
    assert table["pred_y"].tolist() == ["0", "1"] * 20
    shuffled = predict(task, [renumbered(graph, 1) for graph in graphs[::-1]])
    np.testing.assert_allclose(shuffled["prob_y_1"][::-1], table["prob_y_1"], atol=1e-5)


def test_patchy_san_saves_its_choices_and_regresses_on_molecules(molecule_file):
    data, fitter = MoleculeDataModule(path=molecule_file, targets="size", split="random"), trainer(30)
    fitter.fit(GraphTask(PatchySAN(labeling="auto")), data)
    fitter.save_checkpoint("a.ckpt")
    backbone = load_pretrained("a.ckpt").backbone
    assert backbone.labeling != "auto"
    assert backbone.width == round(data.labels.y[data.parts.train, 0].mean() - 0.25)
    small, large = predict("a.ckpt", ["O", "CCCCc1ccc2ccccc2c1"])["pred_size"]
    assert small + 2 < large


def test_patchy_san_refuses_a_node_task():
    nodes, edges = communities()
    with pytest.raises(InputError, match="cannot serve a node task"):
        trainer().fit(NodeTask(PatchySAN()), NodeTableDataModule(nodes=nodes, edges=edges, targets="group"))


def test_fields_that_cannot_fit_are_refused_before_they_are_made():
    store = encoded(path=rings_and_paths("toy"))[1]
    with pytest.raises(InputError, match=r"GB are free\. Lower its width"):
        PatchySAN(width=10**10).preprocess(store)
