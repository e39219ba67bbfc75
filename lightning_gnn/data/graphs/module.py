"""The data module for collections of graphs."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch_geometric.data import Data

from lightning_gnn.data.graphs.pyg import read_pyg
from lightning_gnn.data.graphs.records import Graphs
from lightning_gnn.data.graphs.tu import read_folder, read_public
from lightning_gnn.data.module import DataModule
from lightning_gnn.data.targets import choose_targets, infer_targets
from lightning_gnn.errors import require
from lightning_gnn.spec import ColumnKind, Target


@dataclass(kw_only=True, eq=False, repr=False)
class TUDataModule(DataModule):
    """Graphs to classify or to regress on: a public TU set, a folder in that format, or PyG data."""

    name: str | None = None
    """A public set: MUTAG, PTC_MR, NCI1, PROTEINS, DD or IMDB-BINARY."""
    path: str | Path | None = None
    """A folder in TU format."""
    dataset: Any = None
    """A list of PyG Data objects, or a PyG data set."""
    targets: list[str] | str | None = None
    """Which to predict: label, value or value_0… in a folder, y or y_0… in PyG data. By default all."""
    target_kind: ColumnKind | dict[str, ColumnKind] | None = None
    """The kind of all targets, or of some by name. By default it is inferred."""
    node_attributes: bool = True
    """Whether to use continuous node attributes."""
    directed: bool = False
    """Whether an edge that is listed one way runs one way."""

    def load_graphs(self) -> Iterable[Data]:
        """Override this to bring graphs from a source of your own."""
        require(self.dataset is not None, "Name the graphs: --data.path FOLDER, or --data.name for a public set.")
        graphs: Iterable[Data] = self.dataset
        return graphs

    def read(self) -> Graphs:
        given = [source for source in (self.name, self.path, self.dataset) if source is not None]
        require(len(given) < 2, "Give only one of name, path and dataset. For your own folder, use --recipe graphs.")
        if self.name:
            raw = read_public(self.name)
        else:
            raw = read_folder(self.path) if self.path else read_pyg(self.load_graphs())
        return Graphs(raw, directed=self.directed, attributes=self.node_attributes)

    def find_targets(self) -> tuple[Target, ...]:
        table = self.records.table
        require(table.columns[1:], f"{table.source}: the graphs have no targets. Add NAME_graph_labels.txt, or `y`.")
        names = choose_targets(table, self.targets or table.columns[1:], besides=["graph"])
        kinds = {name: "regression" for name in names if name.startswith("value")}
        chosen: Any = kinds | self.target_kind if isinstance(self.target_kind, dict) else self.target_kind or kinds
        return infer_targets(table, names, chosen, numbered_classes="label" in names)
