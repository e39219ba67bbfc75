"""Several trained tasks that predict together."""

from collections.abc import Sequence

from lightning import LightningModule
from torch import nn

from lightning_gnn.errors import InputError, require
from lightning_gnn.tasks.base import Task


class Ensemble(LightningModule):
    """The folds of a cross-validation, for `predict`, `embed` and `evaluate`.

    Each member encodes input in its own way, so an ensemble takes no batches itself.
    """

    def __init__(self, members: Sequence[Task]) -> None:
        super().__init__()
        kinds = {
            (member.spec.encoding.format, *((t.name, t.kind, t.classes) for t in member.spec.targets))
            for member in members
        }
        require(len(kinds) == 1, "An ensemble's members must take the same input and predict the same targets.")
        self.members = nn.ModuleList(members)
        self.eval()


def members_of(model: object) -> list[Task]:
    if isinstance(model, Ensemble):
        return [member for member in model.members if isinstance(member, Task)]
    if not isinstance(model, Task):
        raise InputError(f"A model is a trained task, a zoo name or a path, not a {type(model).__name__}.")
    return [model]
