"""Cora, CiteSeer and PubMed, in the Planetoid files of Yang, Cohen and Salakhutdinov (2016)."""

import collections
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, diags_array, vstack
from torch_geometric.data import Data

from lightning_gnn.data.download import CHECKSUMS, fetch_public
from lightning_gnn.data.module import DataModule
from lightning_gnn.data.records import Encoded, Records, Source
from lightning_gnn.data.splits import Split
from lightning_gnn.data.tables.table import Table
from lightning_gnn.errors import InputError, require, suggestion
from lightning_gnn.graph.packed import Array, PackedGraphs
from lightning_gnn.spec import Encoding, Target

URL = "https://github.com/kimiyoung/planetoid/raw/master/data"

# Each set's folder, nodes and features.
SETS = {"cora": ("Cora", 2708, 1433), "citeseer": ("CiteSeer", 3327, 3703), "pubmed": ("PubMed", 19717, 500)}
_VALIDATION_NODES = 500


@dataclass(kw_only=True, eq=False, repr=False)
class CitationDataModule(DataModule):
    """A citation graph whose papers are to be classified by topic."""

    name: str = "cora"
    """cora, citeseer or pubmed."""
    split: Literal["public", "random"] = "public"
    """The published split, or a random one of the same sizes with as many nodes of each class."""
    normalize_features: bool = True
    """Whether each paper's word counts are scaled to add up to 1."""
    batch_size: int | None = None
    """Training nodes per step. None takes all at once."""
    fan_out: int | None = None
    """In training, the most neighbours that are sampled for a node. None takes all."""

    def read(self) -> "Papers":
        papers = read_planetoid(self.name)
        papers.normalize = self.normalize_features
        return papers

    def find_targets(self) -> tuple[Target, ...]:
        classes = sorted(set(self.records.table.text("topic")) - {""})
        return (Target(name="topic", kind="multiclass", classes=tuple(classes)),)

    def sampled_neighbours(self) -> int | None:
        return self.fan_out

    def make_split(self) -> Split:
        require(self.split in ("public", "random"), "split must be 'public' or 'random'.")
        assert isinstance(self.records, Papers) and self.records.public_split is not None
        public = self.records.public_split
        if self.split == "public":
            return public
        nodes = np.random.default_rng(self.split_seed).permutation(self.labels.labelled)
        topic, classes = self.labels.y[nodes, 0], len(self.found_targets[0].classes)
        train = np.concatenate([nodes[topic == c][: len(public.train) // classes] for c in range(classes)])
        rest = nodes[~np.isin(nodes, train)]
        return Split("random", train, rest[: len(public.val)], rest[len(public.val) :][: len(public.test)])


class Papers(Records):
    format = "citation"
    noun = "nodes"
    takes = "the name of the citation graph that it was trained on, or a PyG Data with the same word features"

    def __init__(self, table: Table, x: csr_array, edge_index: Array, public_split: Split | None = None) -> None:
        super().__init__(table)
        self.x, self.edge_index, self.public_split = x, edge_index, public_split
        self.normalize, self.public = True, public_split is not None
        self.notes.append(f"The graph has {edge_index.shape[1]:,} directed edges and {x.shape[1]:,} features.")

    @classmethod
    def stream(cls, source: Source, encoding: Encoding) -> Iterator[Records]:
        graph = source.main
        if isinstance(graph, Data):
            frame = pd.DataFrame({"node": range(graph.num_nodes)})
            if graph.y is not None:
                frame["topic"] = graph.y.cpu().numpy()
            x = csr_array(graph.x.cpu().to_dense().float().numpy())
            yield cls(Table("the graph", frame), x, graph.edge_index.cpu().numpy())
        else:
            name = encoding.details["name"]
            require(str(graph).casefold() == name, f"The input must be {name!r}.")
            yield read_planetoid(name)

    def describe(self, training: Array) -> Encoding:
        details = {"name": self.table.source, "normalize": self.normalize}
        return Encoding(format=self.format, level="node", node_features=self.x.shape[1], details=details)

    def encode(self, encoding: Encoding) -> Encoded:
        x, wanted = self.x, encoding.node_features
        require(x.shape[1] == wanted, f"{self.table.source} has {x.shape[1]} features; the model takes {wanted}.")
        if encoding.details["normalize"]:
            totals = x.sum(axis=1)
            x = (diags_array(1 / np.where(totals == 0, 1, totals)) @ x).tocsr().astype(np.float32).sorted_indices()
        return Encoded(PackedGraphs.single(x, self.edge_index))

    def structure(self, items: Array) -> Sequence[object]:
        # Which words occur, not their weights: editions of PubMed differ in the last digits.
        return [np.stack(self.x.nonzero()).astype(np.int64), self.edge_index]


def read_planetoid(name: str) -> Papers:
    name = name.casefold()
    require(name in SETS, f"There is no citation graph {name!r}. {suggestion(name, SETS)}")
    title, nodes, features = SETS[name]
    relative = f"planetoid/{title}/raw"
    folder = fetch_public(relative, {file: f"{URL}/{file}" for file in CHECKSUMS[relative]})
    y, allx, ally, tx, ty, graph = (
        _unpickle(folder / f"ind.{name}.{part}") for part in ("y", "allx", "ally", "tx", "ty", "graph")
    )
    test = np.loadtxt(folder / f"ind.{name}.test.index", dtype=np.int64)
    require(
        allx.shape == (len(ally), features) and len(graph) == nodes and len(test) == len(ty) == tx.shape[0],
        f"The files in {folder} do not hold {title}'s {nodes:,} nodes and {features:,} features. Delete them.",
    )

    # CiteSeer lacks rows for 15 nodes. They get no features and no label.
    known = np.concatenate([np.arange(len(ally)), test])
    words = vstack([allx, tx]).tocoo()
    x = csr_array((words.data.astype(np.float32), (known[words.row], words.col)), shape=(nodes, features))
    topic = np.full(nodes, "", dtype=object)
    topic[known] = np.concatenate([ally, ty]).argmax(axis=1).astype(str)

    cites = np.array([(paper, other) for paper, others in graph.items() for other in others if other != paper])
    keys = np.unique(np.concatenate([cites @ [nodes, 1], cites @ [1, nodes]]))
    split = Split("public", np.arange(len(y)), np.arange(len(y), len(y) + _VALIDATION_NODES), np.sort(test))
    table = Table(name, pd.DataFrame({"node": np.arange(nodes), "topic": topic}))
    return Papers(table, x, np.stack([keys % nodes, keys // nodes]), split)


class _PickledMatrix:
    """Receives the state of a pickled SciPy matrix."""

    data: Array
    indices: Array
    indptr: Array
    _shape: tuple[int, int]


class _ArraysOnly(pickle.Unpickler):
    """Builds arrays, lists and dicts, and refuses every other name that a pickle asks for."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            ("numpy", "dtype"): np.dtype,
            ("numpy", "ndarray"): np.ndarray,
            ("numpy", "_reconstruct"): np.empty(0).__reduce__()[0],
            ("scipy", "csr_matrix"): _PickledMatrix,
            ("collections", "defaultdict"): collections.defaultdict,
            ("__builtin__", "list"): list,
            ("builtins", "list"): list,
            ("_codecs", "encode"): lambda text, _: text.encode("latin1"),  # how Python 3 pickles bytes
        }
        key = (module.partition(".")[0], name)
        if key not in allowed:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}")
        return allowed[key]


def _unpickle(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            content = _ArraysOnly(file, encoding="latin1").load()
        if isinstance(content, _PickledMatrix):
            content = csr_array((content.data, content.indices, content.indptr), shape=content._shape)
            content.check_format()
    except (pickle.UnpicklingError, EOFError, ValueError, AttributeError) as error:
        raise InputError(f"{path} is not a Planetoid file: {error}. Delete it to download it again.") from error
    return content
