"""Receptive fields of NCI1 on one core, beside the networkx oracle of the tests, and for ten times the graphs."""

import os
from functools import partial

import networkx as nx
import numpy as np

from benchmarks.common import header, medians, quiet, row
from lightning_gnn import TUDataModule
from lightning_gnn.graph.fields.build import LABELINGS, build_fields
from lightning_gnn.graph.packed import PackedGraphs
from tests.graph.oracle import receptive_fields

WIDTH, SIZE = 30, 10


def to_networkx(graphs: PackedGraphs) -> list[nx.Graph]:
    converted = []
    for graph in graphs.batch(np.arange(len(graphs))).to_data_list():
        converted.append(nx.Graph())
        converted[-1].add_nodes_from((node, {"label": label}) for node, label in enumerate(graph.x.argmax(1).tolist()))
        converted[-1].add_edges_from(graph.edge_index.T.tolist())
    return converted


def oracle(graphs: list[nx.Graph], labeling: str) -> None:
    for graph in graphs:
        receptive_fields(graph, labeling, WIDTH, SIZE)


if __name__ == "__main__":
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    quiet()
    data = TUDataModule(name="NCI1")
    graphs = data.graphs(data.spec.encoding)
    plain, tenfold = to_networkx(graphs), graphs.select(np.tile(np.arange(len(graphs)), 10))
    header("Labeling", "Ours, ms", "networkx, ms", "Ratio", "Ten times the graphs, ratio")
    for labeling in LABELINGS:
        build = partial(build_fields, labeling=labeling, width=WIDTH, size=SIZE, stride=1, edges=False)
        work = [partial(build, graphs), partial(oracle, plain, labeling), partial(build, tenfold)]
        ours, theirs, larger = medians(dict(zip("abc", work, strict=True)), 3).values()
        row(labeling, f"{1000 * ours:.0f}", f"{1000 * theirs:.0f}", f"{theirs / ours:.0f}", f"{larger / ours:.1f}")
