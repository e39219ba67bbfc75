"""Featurising on all cores. Like the featuriser, this imports no torch."""

from collections.abc import Iterator, Sequence

import numpy as np
from joblib import Parallel, cpu_count, delayed

from lightning_gnn.data.molecules.featurizer import Arrays, featurize
from lightning_gnn.progress import progress_bar

_PER_JOB = 250
_FEWEST_FOR_WORKERS = 3000  # starting them costs about as much as this many molecules
_MOST_WORKERS = 16


def featurize_all(smiles: Sequence[str], *, with_identity: bool) -> Arrays:
    jobs = [smiles[start : start + _PER_JOB] for start in range(0, max(len(smiles), 1), _PER_JOB)]
    workers = min(cpu_count(), _MOST_WORKERS) if len(smiles) >= _FEWEST_FOR_WORKERS else 1
    results: Iterator[Arrays] = Parallel(workers, return_as="generator", batch_size=1)(
        delayed(featurize)(job, with_identity) for job in jobs
    )
    parts = []
    with progress_bar("Featurising", len(smiles), "molecules") as bar:
        for part in results:
            parts.append(part)
            bar.update(len(part["failed"]))
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
