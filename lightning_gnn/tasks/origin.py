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

    def is_that_of(self, data: DataModule) -> bool:
        """Whether this is the same data in the same split."""
        return self.fingerprint == data.fingerprint and torch.equal(self.seen, Origin.of(data).seen)

    def leaks(self, data: DataModule) -> int:
        """How many of the data's test items were seen in training."""
        return int(np.isin(data.parts.test, self.seen.numpy()).sum()) if self.fingerprint == data.fingerprint else 0
