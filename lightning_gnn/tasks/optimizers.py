"""The choice of optimisers and learning-rate schedules."""

import math
from collections.abc import Callable
from typing import Any, Literal

import torch
from torch import nn

from lightning_gnn.tasks.muon import Muon

OptimizerName = Literal["adam", "adamw", "muon", "rmsprop", "sgd"]
ScheduleName = Literal["constant", "cosine", "linear"]

_WARM_UP = 0.05
_LEAST_ORTHOGONAL_SIDE = 16


def make_optimizer(
    name: OptimizerName, settings: dict[nn.Parameter, tuple[float, float]], *, fused: bool
) -> torch.optim.Optimizer:
    """An optimiser of parameters, each given with its learning rate and weight decay."""
    by_settings: dict[tuple[float, float, bool], list[nn.Parameter]] = {}
    for parameter, (lr, decay) in settings.items():
        orthogonal = name == "muon" and parameter.ndim > 1 and min(parameter.shape[-2:]) >= _LEAST_ORTHOGONAL_SIDE
        by_settings.setdefault((lr, decay, orthogonal), []).append(parameter)
    groups: list[dict[str, Any]] = [
        {"params": parameters, "lr": lr, "weight_decay": decay, "orthogonal": orthogonal}
        for (lr, decay, orthogonal), parameters in by_settings.items()
    ]
    if name == "rmsprop":
        return torch.optim.RMSprop(groups, alpha=0.9)
    if name == "sgd":
        return torch.optim.SGD(groups, momentum=0.9)
    return {"adam": torch.optim.Adam, "adamw": torch.optim.AdamW, "muon": Muon}[name](groups, fused=fused)


def rate_factor(name: ScheduleName, steps: int) -> Callable[[int], float]:
    """By step, the share of the full rate: a linear warm-up, then a fall to zero at the last step."""
    warm_up = _WARM_UP * steps

    def factor(step: int) -> float:
        if step + 1 < warm_up:
            return (step + 1) / warm_up
        left = min(max(steps - step, 0) / (steps - warm_up), 1)
        return left if name == "linear" else (1 - math.cos(math.pi * left)) / 2

    return factor
