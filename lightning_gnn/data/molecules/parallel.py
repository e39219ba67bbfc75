"""Work on molecules, on all cores. Like the featuriser, this imports no torch."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
from joblib import Parallel, cpu_count, delayed

from lightning_gnn.data.molecules.featurizer import Arrays, featurize
from lightning_gnn.progress import progress_bar

T = TypeVar("T")

_PER_JOB = 250
_FEWEST_FOR_WORKERS = 3000  # starting them costs about as much as this many molecules
_MOST_WORKERS = 16


def in_parallel(work: Callable[[list[str]], T], smiles: list[str], title: str) -> list[T]:
    """The results for consecutive runs of the molecules."""
    jobs = [smiles[start : start + _PER_JOB] for start in range(0, max(len(smiles), 1), _PER_JOB)]
    workers = min(cpu_count(), _MOST_WORKERS) if len(smiles) >= _FEWEST_FOR_WORKERS else 1
    results: list[T] = []
    with progress_bar(title, len(smiles), "molecules") as bar:
        for result in Parallel(workers, return_as="generator", batch_size=1)(map(delayed(work), jobs)):
            bar.update(len(jobs[len(results)]))
            results.append(result)
    return results


def featurize_all(smiles: list[str], *, with_identity: bool) -> Arrays:
    parts = in_parallel(partial(featurize, with_identity=with_identity), smiles, "Featurising")
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
