"""What a model remembers of the data that it was trained on, so that it is not scored on it unawares."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from lightning_gnn.data.module import DataModule


class Origin(NamedTuple):
    source: str
    """A public set's name, or a file's without its folder."""
    fingerprint: str
    split: str
    seen: torch.Tensor
    """Positions of the training and validation items."""
    test: torch.Tensor

    @classmethod
    def of(cls, data: DataModule) -> "Origin":
        parts = data.parts
        seen, test = (torch.tensor(items, dtype=torch.int32) for items in (np.r_[parts.train, parts.val], parts.test))
        return cls(Path(data.records.table.source).name, data.fingerprint, str(parts), seen, test)
