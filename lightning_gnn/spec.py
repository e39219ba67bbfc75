"""How a model's input is encoded and what it predicts, in plain values that a checkpoint holds."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

ColumnKind = Literal["regression", "binary", "multiclass"]
Kind = Literal[ColumnKind, "node", "class_sequence", "node_sequence"]
Level = Literal["node", "graph", "question"]


@dataclass(frozen=True, kw_only=True)
class Target:
    """One thing to predict, with its statistics over the training split."""

    name: str
    kind: Kind
    classes: tuple[str, ...] = ()
    """As the user wrote them. Of a binary target's two, the second is the positive one."""
    class_counts: tuple[int, ...] = ()
    mean: float = 0.0
    std: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Encoding:
    """How input becomes graphs. A fine-tuned model keeps its source's."""

    format: str
    level: Level
    node_features: int
    edge_types: tuple[str, ...] = ("edge",)
    directed: bool = False
    extra_features: int = 0
    """Values per graph, such as a pH, that join the readout."""
    details: dict[str, Any] = field(default_factory=dict)
    """The format's own: featuriser version, vocabularies, scalings."""


@dataclass(frozen=True, kw_only=True)
class DataSpec:
    """What a data module tells a task, and all that a trained model remembers of its data."""

    encoding: Encoding
    targets: tuple[Target, ...]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        return cls(
            encoding=Encoding(**saved["encoding"]),
            targets=tuple(Target(**target) for target in saved["targets"]),
        )
