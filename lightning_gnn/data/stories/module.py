"""The data module for bAbI and the two graph algorithms."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from lightning_gnn.data.module import DataModule
from lightning_gnn.data.splits import Split
from lightning_gnn.data.stories.generator import generate
from lightning_gnn.data.stories.graph_form import FOLDS, fold_file, read_graph_form
from lightning_gnn.data.stories.puzzles import Puzzle, Question, find_puzzle
from lightning_gnn.data.stories.records import Questions, english_file, read_stories
from lightning_gnn.errors import InputError, require
from lightning_gnn.graph.packed import Array
from lightning_gnn.spec import Target


@dataclass(kw_only=True, eq=False, repr=False)
class BabiDataModule(DataModule):
    """Stories with questions: bAbI tasks 4, 15, 16, 18 and 19, shortest paths and Eulerian circuits."""

    task: str | int | None = None
    """4, 15, 16, 18, 19, shortest-path or eulerian. In your own file it is recognised."""
    path: str | Path | None = None
    """Your own stories in English. They are split by `split_sizes`, and the settings below do not apply."""
    source: Literal["auto", "graphs", "english", "generated"] = "auto"
    """auto takes the graph-form files if they are at hand, and otherwise generates stories."""
    fold: int = 1
    """Which of the ten folds of the graph-form files, or of the generator."""
    train_stories: int = 50
    """How many stories to train on, each with all its questions."""
    val_stories: int = 50
    """How many of the stories that follow them choose the epoch."""
    test_stories: int = 1000
    """The most stories to test on."""
    nodes: int | None = None
    """Nodes in a generated story. By default as many as in the published data."""
    batch_size: int | None = 10
    """Questions per training step, over all devices together."""

    def read(self) -> Questions:
        if self.path is not None:
            given = None if self.task is None else find_puzzle(self.task)
            records = Questions(str(self.path), *read_stories(self.path, given))
            records.notes.append(f"The stories are of task {records.puzzle.name}.")
            return records

        puzzle, source, wanted = self._puzzle(), self._source(), self.train_stories + self.val_stories
        require(
            self.train_stories > 0 and min(self.val_stories, self.test_stories) >= 0, "Story counts must be positive."
        )
        training, testing = self._read_part("train", wanted), self._read_part("test", self.test_stories)
        available = training[-1].story
        require(available >= wanted, f"There are {available} training stories. Lower train_stories or val_stories.")
        testing = [replace(question, story=question.story + wanted) for question in testing]
        origin = {"graphs": f"the graph-form files, fold {self.fold}", "english": "the English bAbI v1.2 files"}
        where = origin.get(source, f"the generator, fold {self.fold}")
        return Questions(f"{where} (task {puzzle.name})", puzzle, training + testing)

    def find_targets(self) -> tuple[Target, ...]:
        assert isinstance(self.records, Questions)
        answered = any(question.answer for question in self.records.questions)
        require(answered, f"{self.records.table.source} has no answers to learn from. Write each after its question.")
        return (Target(name="answer", kind=self.records.puzzle.output, classes=self.records.puzzle.classes),)

    def groups(self) -> Array:
        return self.records.table.frame["story"].to_numpy()

    def make_split(self) -> Split:
        if self.path is not None:
            return super().make_split()
        part = np.searchsorted([self.train_stories, self.train_stories + self.val_stories], self.groups())
        return Split(f"training on {self.train_stories} stories", *(np.flatnonzero(part == i) for i in range(3)))

    def folds(self, count: int | None, repeat: int) -> list[Self]:
        if self.path is not None or self._source() == "english":
            return super().folds(count, repeat)
        require(count is None or 1 <= count <= FOLDS, f"This data has {FOLDS} folds of its own. Lower --folds.")
        return [replace(self, fold=fold) for fold in range(1, (count or FOLDS) + 1)]

    def _puzzle(self) -> Puzzle:
        if self.task is None:
            raise InputError("Name the stories: --data.path FILE, or --data.task for a public task.")
        return find_puzzle(self.task)

    def _source(self) -> str:
        require(self.source in ("auto", "graphs", "english", "generated"), f"There is no source {self.source!r}.")
        require(self.nodes is None or self.source in ("auto", "generated"), "nodes applies to generated stories only.")
        if self.source != "auto":
            return self.source
        return "graphs" if self.nodes is None and fold_file(self._puzzle(), 1, "train").exists() else "generated"

    def _read_part(self, part: str, stories: int) -> list[Question]:
        puzzle, source = self._puzzle(), self._source()
        if source == "generated":
            return generate(puzzle, stories, self.nodes or puzzle.usual_nodes, f"{self.split_seed} {self.fold} {part}")
        if source == "english":
            questions = read_stories(english_file(puzzle, part), puzzle)[1]
        else:
            questions = read_graph_form(fold_file(puzzle, self.fold, part), puzzle)
        return [question for question in questions if question.story <= stories]
