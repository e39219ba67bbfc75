"""The seven tasks, and the one representation into which every source is read."""

from dataclasses import dataclass

from lightning_gnn.errors import require, suggestion
from lightning_gnn.spec import Kind

Fact = tuple[str, str, str]
"""Subject, relation, object. (a, "north", b) says that going north from a leads to b."""

OPPOSITE = {"north": "south", "south": "north", "east": "west", "west": "east"}
DIRECTIONS = {direction[0]: direction for direction in OPPOSITE}


@dataclass(frozen=True)
class Puzzle:
    name: str
    relations: tuple[str, ...]
    question_types: tuple[str, ...]
    arguments: int
    output: Kind
    usual_nodes: int
    classes: tuple[str, ...] = ()
    english_file: str | None = None

    @property
    def directed(self) -> bool:
        return self.relations != ("connected",)


PUZZLES = {
    puzzle.name: puzzle
    for puzzle in (
        Puzzle("4", ("north", "east"), tuple(OPPOSITE), 1, "node", 3, (), "qa4_two-arg-relations"),
        Puzzle("15", ("is", "fears"), ("fears",), 1, "node", 8, (), "qa15_basic-deduction"),
        Puzzle("16", ("is", "color"), ("color",), 1, "node", 13, (), "qa16_basic-induction"),
        Puzzle("18", ("bigger",), ("smaller",), 2, "binary", 6, ("no", "yes"), "qa18_size-reasoning"),
        Puzzle("19", ("north", "east"), ("path",), 2, "class_sequence", 6, tuple(DIRECTIONS), "qa19_path-finding"),
        Puzzle("shortest-path", ("connected",), ("path",), 2, "node_sequence", 9),
        Puzzle("eulerian", ("connected",), ("circuit",), 2, "node_sequence", 9),
    )
}


def find_puzzle(name: str | int) -> Puzzle:
    key = str(name).casefold().removeprefix("babi")
    require(key in PUZZLES, f"There is no task {name!r}. {suggestion(key, PUZZLES)}")
    return PUZZLES[key]


@dataclass(frozen=True, kw_only=True)
class Question:
    story: int
    line: int
    facts: tuple[Fact, ...]
    type: str
    arguments: tuple[str, ...]
    answer: tuple[str, ...] = ()
    """Names or classes. Empty if it was not given."""
    text: str = ""
    written_answer: str = ""
    warning: str = ""
    error: str = ""


def normal_fact(subject: str, relation: str, other: str) -> Fact:
    """South and west are north and east read backwards, as in the graph files of task 4."""
    return (other, OPPOSITE[relation], subject) if relation in ("south", "west") else (subject, relation, other)
