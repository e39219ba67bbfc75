"""Input as it was read, ahead of being encoded for any one model."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, ClassVar

from lightning_gnn.data.tables.table import Table, cell_text
from lightning_gnn.data.targets import Labels, read_labels
from lightning_gnn.graph.packed import Array, PackedGraphs
from lightning_gnn.spec import Encoding, Target


@dataclass(frozen=True)
class Encoded:
    """A graph per item or, where the items are nodes, the one graph that holds them."""

    graphs: PackedGraphs
    warnings: dict[int, str] = field(default_factory=dict)
    """By position, why an item's prediction may be poor."""
    errors: dict[int, str] = field(default_factory=dict)
    """By position, why an item cannot be predicted."""


@dataclass(frozen=True)
class Source:
    """What the user gave `predict`, `embed` or `evaluate` to work on."""

    main: Any
    edges: Any = None
    features: Any = None
    smiles_column: str | None = None


class Records(ABC):
    """Items of one format (molecules, graphs, nodes, questions), each with a row in `table`."""

    format: ClassVar[str]
    noun: ClassVar[str]
    takes: ClassVar[str]
    """The input that a model of this format expects, in words."""
    options: ClassVar[tuple[str, ...]] = ()
    """The fields of `Source` that this format reads, besides the main one."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.public = False
        """Whether this is a public set, given by its name."""
        self.notes: list[str] = []
        """What the user should know about how the input was read."""
        self.skipped: list[str] = []
        """Rows left out of training, each with its cause."""

    def __len__(self) -> int:
        return len(self.table)

    @classmethod
    @abstractmethod
    def stream(cls, source: Source, encoding: Encoding) -> Iterator["Records"]:
        """Read input for a trained model, in one chunk or several."""

    @abstractmethod
    def describe(self, training: Array) -> Encoding:
        """The encoding that a new model of these training items should use."""

    @abstractmethod
    def encode(self, encoding: Encoding) -> Encoded: ...

    @abstractmethod
    def structure(self, items: Array) -> Sequence[object]:
        """Arrays and plain values that identify some items, whatever file they came from."""

    def inherit(self, encoding: Encoding, training: Array) -> Encoding:
        """The encoding of a model fine-tuned on these items, given its source's."""
        return encoding

    def labels(self, targets: Sequence[Target], items: Array) -> Labels:
        return read_labels(self.table.take(items), targets)

    def answer_names(self, position: int, target: Target) -> Sequence[str]:
        """What the numbers in an item's answer stand for."""
        return target.classes

    def doubt(self, position: int, answer: Sequence[str]) -> str:
        """Why an answer to an item cannot be right, if that is plain."""
        return ""

    def caption(self, position: int, targets: Sequence[str]) -> str:
        """An item in a few words: where it is, and its first cells."""
        cells = zip(self.table.columns, self.table.frame.iloc[position], strict=True)
        shown = islice((f"{name}: {cell_text(cell)[:200]}" for name, cell in cells if name not in targets), 3)
        return f"{self.table.row_word} {self.table.frame.index[position]} · {' · '.join(shown)}"

    def picture(self, position: int) -> bytes | None:
        """An item drawn as a PNG, if it can be."""
        return None
