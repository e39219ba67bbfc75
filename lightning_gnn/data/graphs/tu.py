"""Folders in the format of the TU collection (Morris et al., 2020)."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from lightning_gnn.data.download import CHECKSUMS, fetch_public
from lightning_gnn.data.graphs.raw import RawGraphs
from lightning_gnn.data.tables.table import Table
from lightning_gnn.data.text import text_lines
from lightning_gnn.errors import InputError, listing, require, suggestion
from lightning_gnn.files import PathLike
from lightning_gnn.graph.packed import Array

URL = "https://www.chrsmrrs.com/graphkerneldatasets"

SETS = {
    "mutag": "MUTAG",
    "ptc": "PTC_MR",
    "ptc_mr": "PTC_MR",
    "nci1": "NCI1",
    "proteins": "PROTEINS",
    "dd": "DD",
    "imdb": "IMDB-BINARY",
    "imdb-binary": "IMDB-BINARY",
}
_DD_COUNTS = (1178, 334_925, 1_686_092)  # graphs, nodes, edges; its files have no known hash


def read_public(name: str) -> RawGraphs:
    require(
        name.casefold() in SETS, f"There is no TU set {name!r}. {suggestion(name, SETS)} For a folder, use --data.path."
    )
    title = SETS[name.casefold()]
    relative = f"tu/{title}/raw"
    folder = fetch_public(relative, dict.fromkeys(CHECKSUMS[relative], f"{URL}/{title}.zip"))
    graphs = read_folder(folder, source=title)
    counts = (len(graphs.sizes), graphs.sizes.sum(), len(graphs.edges))
    require(title != "DD" or counts == _DD_COUNTS, f"The files in {folder} do not have the counts of D&D. Delete them.")
    return graphs


class _File:
    """The filled lines of a file, each with its number."""

    def __init__(self, path: Path) -> None:
        lines = [line.strip() for line in text_lines(path)]
        filled = [bool(line.strip(",;")) for line in lines]
        self.path, self.numbers = path, np.flatnonzero(filled) + 1
        self.lines = [line for line, keep in zip(lines, filled, strict=True) if keep]

    def check(self, wrong: Array | np.bool_, problem: str) -> None:
        for row in np.flatnonzero(wrong):
            raise InputError(f"{self.path}, line {self.numbers[row]}: {self.lines[row][:60]!r} {problem}.")

    def match(self, count: int, what: str) -> "_File":
        if len(self.lines) != count:
            line = self.numbers[count] if len(self.lines) > count else self.numbers.max(initial=0) + 1
            raise InputError(
                f"{self.path}, line {line}: the file has {len(self.lines):,} lines for {count:,} {what}. "
                "It needs one for each."
            )
        return self

    def values(self, *, whole: bool, columns: int | None = None) -> Array:
        if not self.lines:
            return np.zeros((0, columns or 0), np.int64)
        text = "\n".join(self.lines).replace('"', "")
        # Between semicolons or tabs, a comma is a decimal mark.
        text = text.replace(",", ".") if re.search(r"\d\s*[;\t]\s*[-\d]", self.lines[0]) else text
        rows = text.replace(",", " ").replace(";", " ").split("\n")
        try:
            values = np.loadtxt(rows, ndmin=2, comments=None)
        except ValueError:
            cells = [row.split() for row in rows]
            width = columns or len(cells[0])
            self.check(np.array([len(row) != width for row in cells]), f"does not hold {width} values")
            values = pd.DataFrame(cells).apply(pd.to_numeric, errors="coerce").to_numpy(float)
        self.check(np.array([columns not in (None, values.shape[1])]), f"does not hold {columns} values")
        self.check(~np.isfinite(values).all(1), "holds something that is not a number")
        if not whole:
            return values
        self.check(
            ((values != values.round()) | (abs(values) > 2**53)).any(1), "holds something that is not a whole number"
        )
        return values.astype(np.int64)


def read_folder(path: PathLike, *, source: str | None = None) -> RawGraphs:
    edge_path = _find_edge_file(Path(path).expanduser())

    def optional(part: str) -> _File | None:
        file = edge_path.with_name(f"{edge_path.name[:-5]}{part}.txt")
        return _File(file) if file.is_file() else None

    indicator = optional("graph_indicator")
    if indicator is None or not indicator.lines:
        raise InputError(f"{edge_path.parent} needs {edge_path.name[:-5]}graph_indicator.txt, with each node's graph.")
    owner = indicator.values(whole=True, columns=1)[:, 0] - 1
    graphs, nodes = len(np.unique(owner)), len(owner)
    indicator.check(
        (owner < 0) | (owner >= graphs), f"is out of range: the {graphs:,} graphs must be numbered from 1, with no gaps"
    )

    edge_file = _File(edge_path)
    pairs = edge_file.values(whole=True, columns=2) - 1
    edge_file.check(((pairs < 0) | (pairs >= nodes)).any(1), f"is out of range: nodes are numbered from 1 to {nodes:,}")
    edge_file.check(owner[pairs[:, 0]] != owner[pairs[:, 1]], "joins nodes of two graphs")
    order = owner.argsort(kind="stable")

    def per_node(part: str, *, whole: bool) -> Array:
        file = optional(part)
        return file.match(nodes, "nodes").values(whole=whole)[order] if file else np.zeros((nodes, 0), np.int64)

    label_file = optional("edge_labels")
    labels = label_file.match(len(pairs), "edges").values(whole=True, columns=1) if label_file else 0 * pairs[:, :1]
    frame = pd.DataFrame({"graph": np.arange(1, graphs + 1)})
    row_numbers, target_path = frame["graph"].to_numpy(), path
    if file := optional("graph_attributes"):
        values = file.match(graphs, "graphs").values(whole=False)
        frame[["value"] if values.shape[1] == 1 else [f"value_{i}" for i in range(values.shape[1])]] = values
    if file := optional("graph_labels"):
        frame["label"] = [line.strip('",;') for line in file.match(graphs, "graphs").lines]
        row_numbers, target_path = file.numbers, file.path
    return RawGraphs(
        table=Table(source or str(target_path), frame.set_axis(row_numbers), row_word="line"),
        sizes=np.bincount(owner),
        edges=np.column_stack([order.argsort()[pairs], labels]),
        node_labels=per_node("node_labels", whole=True),
        attributes=per_node("node_attributes", whole=False),
        edge_labelled=label_file is not None,
        notes=["Continuous edge attributes are not used."] * (optional("edge_attributes") is not None),
    )


def _find_edge_file(folder: Path) -> Path:
    require(folder.is_dir(), f"{folder} is not a folder. Name the one that holds NAME_A.txt and its companions.")
    for pattern in ("*_A.txt", "*/*_A.txt"):
        found = sorted(path for path in folder.glob(pattern) if not path.name.startswith("."))
        require(len(found) < 2, f"{folder} holds several data sets: {listing(found)}. Give each a folder of its own.")
        if found:
            return found[0]
    raise InputError(f"{folder} is not in TU format: it has no file NAME_A.txt of edges.")
