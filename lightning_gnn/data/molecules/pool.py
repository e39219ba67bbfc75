"""The set `descriptors`, for pretraining: MoleculeNet's molecules and their fragments, with computed targets."""

import logging
from collections.abc import Callable, Iterable
from itertools import chain

import numpy as np
import pandas as pd
import rdkit

from lightning_gnn.cache import Arrays, cached_arrays, digest
from lightning_gnn.data.molecules.descriptors import DESCRIPTORS, describe, flat_smiles, fragments
from lightning_gnn.data.molecules.parallel import in_parallel
from lightning_gnn.files import data_root

log = logging.getLogger(__name__)

_VERSION = 1
_TAILS = (0.002, 0.998)


def pool_frame(smiles: list[str]) -> pd.DataFrame:
    """A row per distinct molecule or fragment. Targets are the inverse hyperbolic sine of each descriptor."""
    held_out = held_out_smiles()
    if not held_out:
        log.warning(f"There are no splits under {data_root() / 'splits'}, so no molecule is kept out of the pool.")
    key = digest(_VERSION, rdkit.__version__, smiles, held_out)
    arrays = cached_arrays("descriptors", key, lambda: _compute(smiles, held_out))
    # Counts have long tails, which would take all of a squared loss.
    values = np.arcsinh(arrays["values"].astype(np.float64))
    low, high = np.nanquantile(values, _TAILS, axis=0)
    frame = pd.DataFrame(values.clip(low, high).round(3), columns=list(DESCRIPTORS)).loc[:, high > low]
    frame = frame.add_prefix("asinh_").assign(smiles=arrays["smiles"].tobytes().decode().split())
    return frame.set_axis(frame.index + 1)


def held_out_smiles() -> list[str]:
    """The validation and test molecules of the fixed splits, so that scores on those stay honest."""
    splits = (pd.read_csv(path) for path in sorted((data_root() / "splits").glob("*.csv")))
    return [s.strip() for split in splits for s in split.smiles[(split.filter(like="split") != "train").any(axis=1)]]


def _compute(smiles: list[str], held_out: list[str]) -> Arrays:
    def distinct(work: Callable[[list[str]], Iterable[str]], given: list[str], title: str) -> list[str]:
        return list(dict.fromkeys(chain.from_iterable(in_parallel(work, given, title))))

    banned = set(flat_smiles(held_out))
    whole = [text for text in distinct(flat_smiles, smiles, "Reading") if text not in banned]
    pool = [text for text in dict.fromkeys(whole + distinct(fragments, whole, "Cutting")) if text not in banned]
    values = np.concatenate(in_parallel(describe, pool, "Computing descriptors"))
    return {"smiles": np.frombuffer(" ".join(pool).encode(), np.uint8), "values": values}
