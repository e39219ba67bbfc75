"""Loss, estimates, scores and output columns for any mix of regression and class targets.

An estimate holds, target by target, the value in the user's units or each class's probability.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torchmetrics.functional import mean_absolute_error, mean_squared_error, r2_score
from torchmetrics.functional.classification import binary_auroc, binary_average_precision, multiclass_accuracy

from lightning_gnn.data.targets import Labels
from lightning_gnn.spec import Target


class TargetBlock(nn.Module):
    """Neighbouring targets of one kind and width, which are handled in one go."""

    def __init__(self, targets: Sequence[Target], *, balance: bool) -> None:
        super().__init__()
        self.kind, self.count, self.classes = targets[0].kind, len(targets), len(targets[0].classes)
        self.outputs = self.count * (self.classes if self.kind == "multiclass" else 1)
        counts = torch.tensor([target.class_counts for target in targets], dtype=torch.float32)
        weight = counts.sum(1, keepdim=True) / (self.classes * counts.clamp(min=1)) if balance else None
        self.mean: Tensor
        self.std: Tensor
        self.weight: Tensor | None
        self.register_buffer("mean", torch.tensor([target.mean for target in targets]), persistent=False)
        self.register_buffer("std", torch.tensor([target.std for target in targets]), persistent=False)
        self.register_buffer("weight", weight, persistent=False)

    def losses(self, output: Tensor, y: Tensor, bounds: Tensor) -> Tensor:
        known, y = ~y.isnan(), y.nan_to_num()
        if self.kind == "regression":
            error = output - (y - self.mean) / self.std
            # A prediction on the right side of a bound such as <5 costs nothing.
            return torch.where(known & (error * bounds <= 0), error, 0).square().sum(1)
        classes = y.long()
        losses = -self._logits(output).log_softmax(2).gather(2, classes[..., None])[..., 0]
        if self.weight is not None:
            losses = losses * self.weight.gather(1, classes.T).T
        return (losses * known).sum(1)

    def estimates(self, output: Tensor) -> Tensor:
        if self.kind == "regression":
            return output * self.std + self.mean
        return self._logits(output).softmax(2).flatten(1)

    def _logits(self, output: Tensor) -> Tensor:
        if self.kind == "binary":
            return torch.stack([torch.zeros_like(output), output], dim=2)
        return output.unflatten(1, (self.count, self.classes))


class TargetBlocks(nn.Module):
    def __init__(self, targets: Sequence[Target], *, balance: bool) -> None:
        super().__init__()
        runs = groupby(targets, key=lambda target: (target.kind, len(target.classes)))
        self._blocks = [TargetBlock(list(run), balance=balance) for _, run in runs]
        self.blocks = nn.ModuleList(self._blocks)
        self.outputs = sum(block.outputs for block in self._blocks)

    def losses(self, output: Tensor, y: Tensor, bounds: Tensor) -> Tensor:
        counts = [block.count for block in self._blocks]
        parts = zip(self._blocks, self._split(output), y.split(counts, 1), bounds.split(counts, 1), strict=True)
        first, *others = (block.losses(*arguments) for block, *arguments in parts)
        return sum(others, first)

    def estimates(self, output: Tensor) -> Tensor:
        parts = zip(self._blocks, self._split(output), strict=True)
        return torch.cat([block.estimates(part) for block, part in parts], dim=1)

    def _split(self, output: Tensor) -> Sequence[Tensor]:
        output = output.to(torch.promote_types(output.dtype, torch.float32))
        return [output] if len(self._blocks) == 1 else output.split([block.outputs for block in self._blocks], 1)


def by_target(targets: Sequence[Target], estimates: Tensor) -> Iterator[tuple[Target, Tensor]]:
    return zip(targets, estimates.split([len(target.classes) or 1 for target in targets], -1), strict=True)


def target_scores(targets: Sequence[Target], estimates: Tensor, labels: Labels, *, brief: bool) -> dict[str, float]:
    """Means over targets and, if there are several, `<score>/<target>`. Undefined scores are left out."""
    exact = torch.from_numpy(~np.isnan(labels.y) & (labels.bounds == 0))
    y = torch.from_numpy(labels.y)
    found: dict[str, dict[str, float]] = {}
    for i, (target, estimate) in enumerate(by_target(targets, estimates)):
        if exact[:, i].any():
            score = _regression_scores if target.kind == "regression" else _class_scores
            for name, value in score(estimate[exact[:, i]], y[exact[:, i], i], brief):
                found.setdefault(name, {})[target.name] = float(value)
    scores = {name: sum(values.values()) / len(values) for name, values in found.items()}
    if len(targets) > 1:
        scores |= {f"{name}/{target}": value for name, values in found.items() for target, value in values.items()}
    return scores


def _regression_scores(estimate: Tensor, y: Tensor, brief: bool) -> Iterator[tuple[str, Tensor]]:
    predicted, y = estimate[:, 0].double(), y.double()
    yield "rmse", mean_squared_error(predicted, y, squared=False)
    if not brief:
        yield "mae", mean_absolute_error(predicted, y)
        if y.min() < y.max():
            # torchmetrics takes a spread below 1e-4 for none, as molar concentrations would have.
            yield "r2", r2_score((predicted - y.mean()) / y.std(), (y - y.mean()) / y.std())


def _class_scores(probability: Tensor, y: Tensor, brief: bool) -> Iterator[tuple[str, Tensor]]:
    classes, y = probability.size(1), y.long()
    yield "accuracy", multiclass_accuracy(probability.argmax(1), y, classes, average="micro", validate_args=False)
    if brief and classes > 2:
        return
    present = y.unique().tolist()
    if len(present) > 1:
        # With more than two classes: each class that is present against the rest, averaged.
        pairs = [(probability[:, c], (y == c).long()) for c in (present if classes > 2 else [1])]
        for name, score in (("auroc", binary_auroc), ("auprc", binary_average_precision)):
            yield name, torch.stack([score(*pair, validate_args=False) for pair in pairs]).mean()


def unscored_targets(targets: Sequence[Target], labels: Labels) -> list[str]:
    """Which targets some labels cannot score in full, and why."""
    reasons = []
    for target, y, bounds in zip(targets, labels.y.T, labels.bounds.T, strict=False):
        distinct = len(np.unique(y[~np.isnan(y) & (bounds == 0)]))
        if distinct == 0:
            reasons.append(f"{target.name!r} has no exact value, so it is not scored")
        elif distinct == 1 and target.kind in ("regression", "binary", "multiclass"):
            lacks = (
                "one value only, so no R²" if target.kind == "regression" else "one class only, so no AUROC or AUPRC"
            )
            reasons.append(f"{target.name!r} has {lacks}")
    return reasons


def trivial_estimate(targets: Sequence[Target]) -> Tensor:
    """The training split's mean, or its class frequencies."""
    parts = [np.divide(t.class_counts, sum(t.class_counts)) if t.classes else [t.mean] for t in targets]
    return torch.from_numpy(np.concatenate(parts))


def target_columns(targets: Sequence[Target], members: Tensor) -> pd.DataFrame:
    predicted, deviations = {}, {}
    probabilities: dict[str, object] = {}
    for target, estimates in by_target(targets, members):
        mean = estimates.mean(0)
        best = mean.argmax(1)
        predicted[f"pred_{target.name}"] = (
            np.array(target.classes)[best.numpy()] if target.classes else mean[:, 0].numpy()
        )
        probabilities |= {f"prob_{target.name}_{name}": mean[:, c].numpy() for c, name in enumerate(target.classes)}
        if len(members) > 1:
            deviations[f"std_{target.name}"] = estimates.std(0).gather(1, best[:, None])[:, 0].numpy()
    return pd.DataFrame(predicted | probabilities | deviations)
