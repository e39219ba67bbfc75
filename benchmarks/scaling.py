"""A graph of a million nodes beside one of a tenth the size, and two ranks beside one on HIV."""

import argparse
import json
import multiprocessing
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from lightning import Callback

from benchmarks.common import OURS, header, measure, row

CLASSES, FEATURES, EDGES_PER_NODE = 8, 64, 10


def write_graph(nodes: int, folder: Path, suffix: str) -> None:
    """Features say little of a node's class, and most edges stay within one. A tenth of the nodes have labels."""
    rng = np.random.default_rng(0)
    classes = np.arange(nodes) % CLASSES
    x = rng.standard_normal((nodes, FEATURES), np.float32) + rng.normal(0, 0.15, (CLASSES, FEATURES))[classes]
    label = np.where(rng.random(nodes) < 0.1, np.array(list("abcdefgh"))[classes], "")
    table = pd.DataFrame(x.astype(np.float32)).add_prefix("x").assign(id=np.arange(nodes), label=label)
    source, target = rng.integers(nodes, size=(2, EDGES_PER_NODE * nodes))
    target = np.where(rng.random(len(source)) < 0.7, target - target % CLASSES + source % CLASSES, target)
    for name, frame in (("nodes", table), ("edges", pd.DataFrame({"source": source, "target": target}))):
        path = folder / f"{name}.{suffix}"
        frame.to_parquet(path) if suffix == "parquet" else frame.to_csv(path, index=False, float_format="%.3f")


def large_graph(suffix: str, device: str) -> None:
    header("Nodes", "Edges", "fit, s", "fit, MB", "predict, s", "predict, MB", "Test accuracy")
    where = f"--trainer.accelerator={device}"
    for count in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as scratch:
            # A child's peak memory starts from its parent's, so the parent stays small.
            with multiprocessing.Pool(1) as pool:
                pool.apply(write_graph, (count, Path(scratch), suffix))
            nodes, edges, run = (Path(scratch, name) for name in (f"nodes.{suffix}", f"edges.{suffix}", "run"))
            data = ["--data.nodes", nodes, "--data.edges", edges, "--data.targets=[label]", where]
            fit = measure([*OURS, "fit", "--recipe=nodes-sampled", *data, "--run_dir", run])
            predict = measure([*OURS, "predict", run, nodes, "--edges", edges, where, "-o", run / f"out.{suffix}"])
            accuracy = json.loads((run / "metrics.json").read_text())["test/accuracy"]
        usages = (f"{value:.0f}" for usage in (fit, predict) for value in (usage.wall, usage.megabytes))
        row(f"{count:,}", f"{EDGES_PER_NODE * count:,}", *usages, f"{accuracy:.1%}")


class EpochClock(Callback):
    """Appends the time at each epoch's start to a file."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)

    def on_train_epoch_start(self, trainer, _) -> None:
        if trainer.is_global_zero:
            with self.path.open("a") as file:
                print(time.time(), file=file)


def ranks(device: str) -> None:
    header("Ranks", "Epoch with validation, s", "Speed-up")
    epochs = []
    for devices in (1, 2):
        with tempfile.TemporaryDirectory() as scratch:
            clock = Path(scratch, "clock")
            flags = [f"--trainer.devices={devices}", f"--trainer.accelerator={device}", "--trainer.max_epochs=4"]
            flags += ["--trainer.callbacks=benchmarks.scaling.EpochClock", f"--trainer.callbacks.path={clock}"]
            fit = [*OURS, "fit", "--recipe=ggnn-hiv", *flags, "--report=false", "--run_dir", Path(scratch, "run")]
            measure(fit, OMP_NUM_THREADS="1")
            epochs.append(median(np.diff(np.loadtxt(clock))))
        row(devices, f"{epochs[-1]:.1f}", f"{epochs[0] / epochs[-1]:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["graph", "ranks"])
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet", help="of the graph's files")
    parser.add_argument("--device", default="cpu", help="cpu or cuda")
    options = parser.parse_args()
    large_graph(options.format, options.device) if options.what == "graph" else ranks(options.device)
