"""Accuracy of the story recipes over the ten folds, and of the same models on English and on larger stories."""

import argparse
import tempfile
from pathlib import Path

from lightning import Trainer

from benchmarks.common import SILENT, header, metrics_of, percent, quiet, row
from lightning_gnn import BabiDataModule, evaluate, load_pretrained
from lightning_gnn.data.stories.puzzles import find_puzzle

RUNS = [(task, 50) for task in ("babi4", "babi15", "babi16", "babi18", "shortest-path", "eulerian")]
RUNS += [("babi19", stories) for stories in (250, 100, 50)]


def measure(task: str, stories: int, folder: Path) -> None:
    scores = metrics_of("cv", "--recipe", f"ggnn-{task}", "--data.train_stories", stories, run_dir=folder)
    models, puzzle = list(map(load_pretrained, sorted(folder.glob("fold_*")))), find_puzzle(task)
    english = percent(evaluate(model, task)["test/accuracy"] for model in models) if puzzle.english_file else ""
    larger = BabiDataModule(task=task, nodes=2 * puzzle.usual_nodes, batch_size=50)
    doubled = percent(Trainer(**SILENT).test(model, larger, verbose=False)[0]["test/accuracy"] for model in models)
    row(
        task,
        stories,
        f"{100 * scores['test/accuracy']:.2f} ± {100 * scores['test/accuracy_std']:.2f}",
        english,
        doubled,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", help="such as babi16 or eulerian; by default all")
    tasks = parser.parse_args().tasks
    quiet()
    header("Task", "Stories", "Ten folds", "English test file", "Twice the nodes")
    for task, stories in RUNS:
        if not tasks or task in tasks:
            with tempfile.TemporaryDirectory() as scratch:
                measure(task, stories, Path(scratch))
