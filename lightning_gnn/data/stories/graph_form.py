"""The graph-form files of Li et al. Ids differ between folds, so everything is read by name."""

from pathlib import Path

from lightning_gnn.data.stories.puzzles import DIRECTIONS, Fact, Puzzle, Question, normal_fact
from lightning_gnn.data.text import text_lines
from lightning_gnn.errors import InputError, require
from lightning_gnn.files import data_root, existing_file

FOLDS = 10

_NAMES = {
    **DIRECTIONS,
    "has_fear": "fears",
    "has_color": "color",
    ">": "bigger",
    "<": "smaller",
    "connected-to": "connected",
    "shortest-path": "path",
    "eulerian-circuit": "circuit",
}
_ALGORITHM_FILES = {"shortest-path": 4, "eulerian": 5}


def fold_file(puzzle: Puzzle, fold: int, part: str) -> Path:
    if puzzle.name in _ALGORITHM_FILES:
        folder = data_root() / f"babi/extra_seq_tasks/fold_{fold}/noisy_parsed"
        return folder / part / f"{_ALGORITHM_FILES[puzzle.name]}_graphs.txt"
    return data_root() / f"babi/processed_{fold}" / part / f"{puzzle.name}_graphs.txt"


def read_graph_form(path: Path, puzzle: Puzzle) -> list[Question]:
    relations, types = (
        {number: _NAMES.get(name, name) for number, name in _dictionary(path, kind).items()}
        for kind in ("edge_types", "question_types")
    )
    require(set(types.values()) <= set(puzzle.question_types), f"{path} does not hold task {puzzle.name}.")
    nodes = {} if puzzle.name in _ALGORITHM_FILES else _dictionary(path, "node_ids")
    labels = _dictionary(path, "labels") if puzzle.classes else {}
    labels = {number: {"true": "yes", "false": "no"}.get(name, name) for number, name in labels.items()}

    questions: list[Question] = []
    facts: list[Fact] = []
    story = 1
    for line, content in enumerate(text_lines(existing_file(path)), start=1):
        try:
            match content.split():
                case []:
                    story, facts = story + bool(facts), []
                case ["?", kind, *rest]:
                    arguments = tuple(nodes.get(node, node) for node in rest[: puzzle.arguments])
                    answer = tuple(
                        labels[word] if labels else nodes.get(word, word) for word in rest[puzzle.arguments :]
                    )
                    if len(arguments) < puzzle.arguments:
                        raise ValueError
                    questions.append(
                        Question(
                            story=story,
                            line=line,
                            facts=tuple(facts),
                            type=types[kind],
                            arguments=arguments,
                            answer=answer,
                        )
                    )
                case words:
                    a, relation, b = words
                    facts.append(normal_fact(nodes.get(a, a), relations[relation], nodes.get(b, b)))
                    puzzle.relations.index(facts[-1][1])
        except (KeyError, ValueError) as error:
            raise InputError(
                f"{path}, line {line}: {content.strip()[:60]!r} is not an edge (source, type, target) "
                f"or a question of task {puzzle.name}, in the ids of the files beside it."
            ) from error
    return questions


def _dictionary(graphs: Path, kind: str) -> dict[str, str]:
    lines = text_lines(existing_file(graphs.with_name(graphs.name.replace("graphs.txt", f"{kind}.txt"))))
    return {number: name for name, _, number in (line.strip().rpartition("=") for line in lines) if name}
