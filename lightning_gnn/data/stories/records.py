"""Questions as graphs: a node per name, an edge per fact, and the arguments as annotations."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from lightning_gnn.data.download import CHECKSUMS, fetch_public
from lightning_gnn.data.records import Encoded, Records, Source
from lightning_gnn.data.stories.english import read_english
from lightning_gnn.data.stories.graph_form import read_graph_form
from lightning_gnn.data.stories.puzzles import PUZZLES, Puzzle, Question
from lightning_gnn.data.stories.support import supports
from lightning_gnn.data.tables.table import Table
from lightning_gnn.data.targets import Labels
from lightning_gnn.data.text import text_lines
from lightning_gnn.errors import InputError, listing, require
from lightning_gnn.files import PathLike, existing_file
from lightning_gnn.graph.packed import Array, PackedGraphs
from lightning_gnn.spec import Encoding, Target

URL = "http://www.thespermwhale.com/jaseweston/babi/tasks_1-20_v1-2.tar.gz"


def english_file(puzzle: Puzzle, part: str) -> Path:
    require(puzzle.english_file, f"The {puzzle.name} task has no English files. Use the source 'generated'.")
    folder = "babi/tasks_1-20_v1-2/en"
    return fetch_public(folder, dict.fromkeys(CHECKSUMS[folder], URL)) / f"{puzzle.english_file}_{part}.txt"


def read_stories(path: PathLike, puzzle: Puzzle | None) -> tuple[Puzzle, list[Question]]:
    file = existing_file(path)
    if puzzle and file.name.endswith("_graphs.txt"):
        return puzzle, read_graph_form(file, puzzle)
    return read_english(text_lines(file), str(path), puzzle)


class Questions(Records):
    format = "stories"
    noun = "questions"
    takes = "a text file of stories with questions, in the form of the bAbI task that it was trained on"

    def __init__(self, source: str, puzzle: Puzzle, questions: list[Question]) -> None:
        rows = [
            (q.story, q.text or f"{q.type}({', '.join(q.arguments)})", q.written_answer or ",".join(q.answer))
            for q in questions
        ]
        frame = pd.DataFrame(rows, columns=["story", "question", "answer"], index=[q.line for q in questions])
        super().__init__(Table(source, frame, row_word="line"))
        self.puzzle, self.questions = puzzle, questions
        self.names = [sorted({name for a, _, b in q.facts for name in (a, b)}) for q in questions]

    @classmethod
    def stream(cls, source: Source, encoding: Encoding) -> Iterator[Records]:
        given, puzzle = source.main, PUZZLES[encoding.details["task"]]
        if given == f"babi{puzzle.name}":
            given = english_file(puzzle, "test")
        if isinstance(given, str) and "?" in given and not os.path.exists(given):  # noqa: PTH110 - Path fails on long text
            given = given.splitlines()
        if isinstance(given, str | os.PathLike):
            yield cls(str(given), *read_stories(given, puzzle))
        else:
            require(isinstance(given, list) and all(isinstance(line, str) for line in given), "The input is not text.")
            yield cls("the story", *read_english(given, "the story", puzzle))

    def describe(self, training: Array) -> Encoding:
        puzzle = self.puzzle
        return Encoding(
            format=self.format,
            level="question",
            node_features=len(puzzle.question_types) * puzzle.arguments,
            edge_types=puzzle.relations,
            directed=puzzle.directed,
            details={"task": puzzle.name},
        )

    def encode(self, encoding: Encoding) -> Encoded:
        puzzle, task = self.puzzle, encoding.details["task"]
        require(puzzle.name == task, f"The model answers task {task}, and these stories are of task {puzzle.name}.")
        annotations, edges, errors = [], [], {}
        for row, (question, names) in enumerate(zip(self.questions, self.names, strict=True)):
            node = {name: number for number, name in enumerate(names)}
            links = {(node[a], node[b], puzzle.relations.index(relation)) for a, relation, b in question.facts}
            if not puzzle.directed:
                links |= {(b, a, relation) for a, b, relation in links}
            edges.append(np.array(sorted(links)).reshape(-1, 3))
            annotations.append(np.zeros((len(names), encoding.node_features), np.float32))
            first_bit = puzzle.question_types.index(question.type) * puzzle.arguments
            for bit, argument in enumerate(question.arguments, start=first_bit):
                if argument in node:
                    annotations[-1][node[argument], bit] = 1
                else:
                    errors[row] = f"the story does not mention {argument!r}"
            if question.error:
                errors[row] = question.error
        warnings = {row: q.warning for row, q in enumerate(self.questions) if q.warning and row not in errors}
        return Encoded(PackedGraphs.pack(annotations, edges), warnings, errors)

    def labels(self, targets: Sequence[Target], items: Array) -> Labels:
        """A row per question: its answer's nodes or classes, in order."""
        y = np.full((len(items), max([1, *(len(self.questions[i].answer) for i in items)])), np.nan)
        for row, item in enumerate(items):
            words = [word.casefold() for word in self.answer_names(item, targets[0])]
            answer = [word.casefold() for word in self.questions[item].answer]
            if not set(answer) <= set(words) or (len(answer) > 1 and "sequence" not in self.puzzle.output):
                problem = f"the answer {','.join(answer)!r} is not one of {listing(words)}"
                raise InputError(f"{self.table.where(item)}: {problem}. Correct it, or leave it out.")
            y[row, : len(answer)] = [words.index(word) for word in answer]
        return Labels(y, np.zeros(y.shape, np.int8))

    def answer_names(self, position: int, target: Target) -> Sequence[str]:
        return target.classes or self.names[position]

    def doubt(self, position: int, answer: Sequence[str]) -> str:
        return "" if supports(self.questions[position], answer) else "the story does not bear this answer out"

    def caption(self, position: int, targets: Sequence[str]) -> str:
        facts = ", ".join(f"{a} –{relation}→ {b}" for a, relation, b in self.questions[position].facts)
        return f"{self.table.frame['question'].iloc[position]} · {facts[:600]}"

    def structure(self, items: Array) -> Sequence[object]:
        return [(sorted(q.facts), q.type, q.arguments) for q in map(self.questions.__getitem__, items)]
