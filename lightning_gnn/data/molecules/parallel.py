"""Work on molecules, on all cores. Like the featuriser, this imports no torch."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing import current_process
from typing import Generic, TypeVar

import numpy as np
from joblib import cpu_count
from joblib.externals.loky import get_reusable_executor

from lightning_gnn.data.molecules.featurizer import Arrays, featurize
from lightning_gnn.progress import progress_bar

T = TypeVar("T")

_PER_JOB = 250
_FEWEST_FOR_WORKERS = 3000  # starting them costs about as much as this many molecules
_MOST_WORKERS = 16
_IDLE_SECONDS = 60

_begun: dict[tuple[str, ...], "Jobs[Arrays]"] = {}


def in_parallel(work: Callable[[list[str]], T], smiles: list[str], title: str) -> list[T]:
    """The results for consecutive runs of the molecules."""
    with closing(Jobs(work, smiles)) as jobs:
        return jobs.results(title)


class Jobs(Generic[T]):
    """Work that begins at once in other processes, if there is enough of it. Otherwise it is done when asked for."""

    def __init__(self, work: Callable[[list[str]], T], smiles: list[str]) -> None:
        self._work, self._count = work, len(smiles)
        self._runs = [smiles[start : start + _PER_JOB] for start in range(0, max(len(smiles), 1), _PER_JOB)]
        self._futures: list[Future[T]] = []
        workers = min(cpu_count(), _MOST_WORKERS)
        if workers > 1 and len(smiles) >= _FEWEST_FOR_WORKERS and not current_process().daemon:
            pool = get_reusable_executor(workers, timeout=_IDLE_SECONDS, env={"OMP_NUM_THREADS": "1"})
            self._futures = [pool.submit(work, run) for run in self._runs]

    def results(self, title: str) -> list[T]:
        results = []
        with progress_bar(title, self._count, "molecules") as bar:
            for number, run in enumerate(self._runs):
                results.append(self._futures[number].result() if self._futures else self._work(run))
                bar.update(len(run))
        return results

    def close(self) -> None:
        for future in self._futures:
            future.cancel()


@contextmanager
def featurizing_ahead(smiles: list[str]) -> Iterator[None]:
    """Begin on molecules that prediction will probably ask `featurize_all` for."""
    key = tuple(smiles)
    with closing(Jobs(featurize, smiles)) as _begun[key]:
        try:
            yield
        finally:
            _begun.pop(key, None)


def featurize_all(smiles: list[str], *, with_identity: bool) -> Arrays:
    begun = None if with_identity else _begun.pop(tuple(smiles), None)
    with closing(begun or Jobs(partial(featurize, with_identity=with_identity), smiles)) as jobs:
        parts = jobs.results("Featurising")
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
