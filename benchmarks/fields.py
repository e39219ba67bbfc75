"""Receptive fields of NCI1 beside the networkx oracle of the tests, and for ten times the graphs."""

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


def ours(graphs: PackedGraphs, labeling: str, cores: int) -> None:
    os.environ["LOKY_MAX_CPU_COUNT"] = str(cores)
    build_fields(graphs, labeling, width=WIDTH, size=SIZE, stride=1, edges=False)


if __name__ == "__main__":
    quiet()
    data = TUDataModule(name="NCI1")
    graphs = data.graphs(data.spec.encoding)
    plain, tenfold = to_networkx(graphs), graphs.select(np.tile(np.arange(len(graphs)), 10))
    cores = os.cpu_count()
    header("Labeling", "networkx, ms", "One core, ms", "Ratio", f"{cores} cores, ms", "Ratio", "Ten times the graphs")
    for labeling in LABELINGS:
        work = {
            "networkx": partial(oracle, plain, labeling),
            "one core": partial(ours, graphs, labeling, 1),
            "all cores": partial(ours, graphs, labeling, cores),
            "tenfold": partial(ours, tenfold, labeling, 1),
        }
        theirs, one, every, larger = (1000 * seconds for seconds in medians(work, 3).values())
        row(labeling, *map(round, (theirs, one, theirs / one, every, theirs / every)), f"{larger / one:.1f}")
