"""Running a trained task over some graphs, with or without a Trainer."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch
from lightning import LightningModule, Trainer
from torch import Tensor
from torch_geometric.data import Data

from lightning_gnn.cache import without_cache
from lightning_gnn.data.loader import Loader, gatherer
from lightning_gnn.errors import require
from lightning_gnn.graph.packed import Array, PackedGraphs
from lightning_gnn.tasks.base import Task
from lightning_gnn.tasks.described import spawns
from lightning_gnn.tasks.outputs import gather_rows

Step = Callable[[Task, Data], Tensor]

_NODES_PER_BATCH = 2048  # few enough for the states to stay in a processor's cache
_MOST_THREADS = 8  # more would wait for the interpreter's lock


def estimate(task: Task, batch: Data) -> Tensor:
    return task.predict_step(batch)


def embedding(task: Task, batch: Data) -> Tensor:
    return task.embed(batch).float()


def run_model(task: Task, graphs: PackedGraphs, items: Array, step: Step, trainer: Trainer | None = None) -> Tensor:
    """A row per item, in ascending order of the items. With a Trainer, every rank gets all rows."""
    if len(items) == 0:
        # One run on a lone node tells how many columns the empty result has.
        return run_model(task, _lone_node(task), np.zeros(1, np.int64), step)[:0]
    by_node = task.spec.encoding.level == "node"
    with without_cache():
        gather = gatherer(graphs, task.spec, task.backbone)
    loader = Loader(
        gather=gather,
        items=items,
        batch_size=None if by_node else max(1, int(_NODES_PER_BATCH / graphs.sizes[items].mean())),
    )
    runner, training = _Runner(task, step, loader), task.training
    if trainer is not None:
        require(not spawns(trainer), "Predictions cannot be gathered from spawned processes. Use one device, or 'ddp'.")
        trainer.predict(runner, return_predictions=False)
        return gather_rows(runner.rows, across_ranks=trainer.world_size > 1)[1]
    runner.eval()
    threads = torch.get_num_threads() if task.device.type == "cpu" else 1
    try:
        _for_each(loader, lambda batch: runner.predict_step(batch.to(task.device)), threads)
    finally:
        task.train(training)
    return gather_rows(runner.rows, across_ranks=False)[1]


def _for_each(loader: Loader, work: Callable[[Data], None], threads: int) -> None:
    """Small batches run quicker side by side than each spread over torch's threads, above all on a busy machine."""
    work = torch.inference_mode()(work)
    if min(threads, len(loader)) == 1:
        for batch in loader:
            work(batch)
        return
    running: deque[Future[None]] = deque()
    try:
        torch.set_num_threads(1)
        with ThreadPoolExecutor(min(threads, _MOST_THREADS)) as pool:
            for batch in loader:
                running.append(pool.submit(work, batch))
                if len(running) > 2 * _MOST_THREADS:
                    running.popleft().result()
            for future in running:
                future.result()
    finally:
        torch.set_num_threads(threads)


class _Runner(LightningModule):
    def __init__(self, task: Task, step: Step, loader: Loader) -> None:
        super().__init__()
        self.task, self.step, self.loader = task, step, loader
        self.rows: list[tuple[Tensor, ...]] = []

    def predict_dataloader(self) -> Loader:
        self.loader.rank, self.loader.world_size = self.trainer.global_rank, self.trainer.world_size
        return self.loader

    def predict_step(self, batch: Data) -> None:
        self.rows.append((batch.item.cpu(), self.step(self.task, batch).cpu()))


def _lone_node(task: Task) -> PackedGraphs:
    encoding = task.spec.encoding
    graphs = PackedGraphs.pack([np.zeros((1, encoding.node_features), np.float32)], [np.zeros((0, 3))])
    graphs.per_graph["extra"] = np.zeros((1, encoding.extra_features), np.float32)
    return graphs
