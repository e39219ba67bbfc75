import contextlib
import csv
import http.server
import io
import json
import socket
import sys
import threading
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import strategies as st
from lightning import Trainer
from rdkit import Chem
from torch_geometric.data import Data

from lightning_gnn.cli.main import main
from lightning_gnn.graph.packed import PackedGraphs
from lightning_gnn.spec import DataSpec, Encoding

ROOT = Path(__file__).parent.parent
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]

RINGS = [
    "c1ccccc1",
    "C1CCCCC1",
    "C1CC1",
    "C1CCC1",
    "C1CCCC1",
    "c1ccsc1",
    "C1CCCCCC1",
    "C1CCSC1",
    "c1ccc2ccccc2c1",
    "C1CC=CC1",
]
SMILES = [end + "C" * length + ring for ring in RINGS for end in ("C", "O", "N", "Cl") for length in (1, 3)]


def molecule_rows(smiles):
    rows = [["id", "smiles", "size", "polar"]]
    for number, text in enumerate(smiles):
        size = Chem.MolFromSmiles(text).GetNumAtoms() + 0.25
        rows.append([f"{number:03}", text, size, "yes" if text[0] in "ON" else "no"])
    return rows


def write_rows(path, rows, **dialect):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(rows)
    return Path(path)


class Result(NamedTuple):
    out: str
    err: str

    def table(self):
        return pd.read_csv(io.StringIO(self.out), dtype=str, keep_default_na=False)


def run(*args, status=0):
    """Run the command in this process."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            actual = main([str(arg) for arg in args])
        except SystemExit as stop:
            actual = stop.code
    assert actual == status, err.getvalue()
    return Result(out.getvalue(), err.getvalue())


def fit_molecules(path, *more, command="fit", epochs=2, run_dir="run", status=0):
    """A quick run on the `size` of a file of `molecule_rows`."""
    data = ["--data.path", path, "--data.targets", "[size]", "--data.split", "random"]
    quick = ["--trainer.max_epochs", epochs, "--report", "false", "--run_dir", run_dir]
    return run(command, "--recipe", "molecules", *data, *quick, *more, status=status)


def metrics(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def trainer(epochs=1, **options):
    quiet = {
        "logger": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
        "enable_checkpointing": False,
    }
    return Trainer(**{"max_epochs": epochs, "accelerator": "cpu", **quiet, **options})


def spec_of(features, *, level="graph", types=1, directed=False):
    names = tuple(map(str, range(types)))
    encoding = Encoding(format="test", level=level, node_features=features, edge_types=names, directed=directed)
    return DataSpec(encoding=encoding, targets=())


@st.composite
def graphs(draw, features=3, types=2, most_nodes=9):
    """Directed and weighted, with isolated nodes and self-loops, and no edge twice."""
    nodes = draw(st.integers(1, most_nodes))
    node = st.integers(0, nodes - 1)
    pairs = draw(st.lists(st.tuples(node, node), max_size=3 * nodes, unique=True))
    rng = torch.Generator().manual_seed(draw(st.integers(0, 1000)))
    return Data(
        x=torch.randn(nodes, features, generator=rng),
        edge_index=torch.tensor(pairs, dtype=torch.long).reshape(-1, 2).T.contiguous(),
        edge_type=torch.randint(types, (len(pairs),), generator=rng),
        edge_weight=torch.rand(len(pairs), generator=rng) + 0.5,
    )


def packed(graphs):
    edges = [torch.cat([g.edge_index.T, g.edge_type[:, None]], dim=1).numpy() for g in graphs]
    return PackedGraphs.pack([g.x.numpy() for g in graphs], edges)


def from_networkx(graph, **attributes):
    """Node attribute `label` (0 to 2) and edge attribute `type` default to 0."""
    graph = nx.convert_node_labels_to_integers(graph, ordering="sorted")
    edges = torch.tensor(list(graph.to_directed().edges(data="type", default=0)), dtype=torch.long).reshape(-1, 3)
    x = torch.eye(3)[[graph.nodes[node].get("label", 0) for node in range(len(graph))]]
    return Data(x=x, edge_index=edges[:, :2].T.contiguous(), edge_type=edges[:, 2], **attributes)


def renumbered(graph, seed):
    rng = np.random.default_rng(seed)
    order, edges = torch.from_numpy(rng.permutation(graph.num_nodes)), rng.permutation(graph.num_edges)
    other = graph.clone()
    other.x, other.edge_index = graph.x[order], order.argsort()[graph.edge_index][:, edges]
    for name in {"edge_type", "edge_weight"} & set(graph.keys()):
        other[name] = graph[name][edges]
    return other


def assert_same_with_gradients(ours, theirs, parameters):
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    direction = torch.randn_like(ours)
    gradients = [torch.autograd.grad(out, parameters, direction, materialize_grads=True) for out in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def write_tu(folder, graphs, labels):
    """Networkx graphs on nodes 0…n-1, as a folder in TU format."""
    files = {"A": [], "graph_indicator": [], "node_labels": [], "edge_labels": [], "graph_labels": labels}
    for number, graph in enumerate(graphs, start=1):
        first = len(files["graph_indicator"]) + 1
        files["graph_indicator"] += [number] * len(graph)
        files["node_labels"] += [graph.nodes[node].get("label", 0) for node in range(len(graph))]
        for a, b, kind in graph.to_directed().edges(data="type", default=0):
            files["A"].append(f"{first + a}, {first + b}")
            files["edge_labels"].append(kind)
    Path(folder).mkdir(exist_ok=True)
    for part, lines in files.items():
        Path(folder, f"TOY_{part}.txt").write_text("".join(f"{line}\n" for line in lines))
    return Path(folder)


def rings_and_paths(folder):
    shapes = [
        (make(size), name)
        for size in range(4, 19)
        for make, name in ((nx.cycle_graph, "ring"), (nx.path_graph, "path"))
    ]
    return write_tu(folder, *zip(*shapes, strict=True))


def communities(folder=".", size=20):
    """Three groups of nodes that mostly link among themselves. Every fifth node has no label."""
    graph, rng = nx.planted_partition_graph(3, size, 0.4, 0.02, seed=0), np.random.default_rng(0)
    groups = ["red", "green", "blue"]
    nodes = [["id", "score", "shade", "group"]]
    for node in graph:
        shade = groups[node // size if rng.random() < 0.8 else rng.integers(3)] + "ish"
        nodes.append(
            [f"n{node}", round(node // size + rng.normal(0, 0.7), 2), shade, groups[node // size] * bool(node % 5)]
        )
    edges = [["source", "target"], *([f"n{a}", f"n{b}"] for a, b in graph.edges)]
    return write_rows(Path(folder, "nodes.csv"), nodes), write_rows(Path(folder, "edges.csv"), edges)


def weights(checkpoint):
    return torch.load(checkpoint, weights_only=True)["state_dict"]


def command(*args):
    return [sys.executable, "-m", "lightning_gnn", *map(str, args)]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def loopback(handler):
    """Serve on this machine alone, and yield the address."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


class FileServer(http.server.SimpleHTTPRequestHandler):
    """Serves the folder `served`. A file with a `.cut` file beside it is cut off halfway."""

    def __init__(self, *args):
        super().__init__(*args, directory="served")

    def copyfile(self, source, output):
        content = source.read()
        output.write(content[: len(content) // 2] if Path(f"served{self.path}.cut").exists() else content)

    def log_message(self, *_):
        pass
