"""What the benchmarks share: timing, running commands, and printing tables."""

import contextlib
import io
import json
import logging
import os
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

OURS = [sys.executable, "-m", "lightning_gnn"]
SILENT = dict.fromkeys(("logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


def quiet() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)


def medians(contenders: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Median seconds of each. They take turns, after one round of warming up."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds + 1):
        for name, work in contenders.items():
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(values[1:]) for name, values in times.items()}


def measure(command: Sequence[object], **environment: str) -> Usage:
    """Run a command from a cold cache, start-up included. Memory is that of its largest process."""
    with tempfile.TemporaryDirectory() as home, tempfile.TemporaryFile("w+") as output:
        env = os.environ | {"LIGHTNING_GNN_HOME": home} | environment
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), env=env, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - start
        if status:
            output.seek(0)
            sys.exit(output.read())
    return Usage(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def metrics_of(*args: object, run_dir: Path | None = None) -> dict[str, float]:
    """Run `fit` or `cv` in this process, and return its metrics.json."""
    from lightning_gnn.cli.main import main

    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):
        folder = run_dir or Path(scratch)
        if main([*map(str, args), "--run_dir", str(folder), "--trainer.enable_progress_bar=false", "--report=false"]):
            sys.exit(1)
        return json.loads((folder / "metrics.json").read_text())


def percent(values: Iterable[float]) -> str:
    values = [100 * value for value in values]
    return f"{statistics.mean(values):.1f} ± {statistics.stdev(values):.1f}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    row(*titles)
    row(*["---"] * len(titles))
