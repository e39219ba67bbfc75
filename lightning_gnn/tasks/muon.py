"""Muon (Jordan et al., 2024): momentum whose matrix updates are made orthogonal."""

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.AdamW):
    """Muon for the groups marked `orthogonal`, and AdamW for the others.

    Unlike torch's Muon it takes a whole model and stacks of matrices, and works in float32, which
    is quick on every CPU. Updates are scaled to the size of AdamW's, so one rate serves both.
    """

    def __init__(self, groups: Iterable[dict[str, Any]], *, lr: float = 1e-3, fused: bool = False) -> None:
        super().__init__(groups, lr=lr, fused=fused)
        # Fused AdamW would unscale 16-bit gradients itself, but only those of its own groups.
        self._step_supports_amp_scaling = False

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = None
        if closure is not None:
            with torch.enable_grad():
                loss = closure()
        groups = self.param_groups
        with torch.no_grad():
            for group in groups:
                if group.get("orthogonal"):
                    self._step_matrices(group)
        self.param_groups = [group for group in groups if not group.get("orthogonal")]
        try:
            super().step()
        finally:
            self.param_groups = groups
        return loss

    def _step_matrices(self, group: dict[str, Any]) -> None:
        beta = group["betas"][0]
        for weight in group["params"]:
            if weight.grad is None:
                continue
            state = self.state[weight]
            if not state:
                state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
            momentum = state["momentum"].lerp_(weight.grad, 1 - beta)
            update = orthogonalize(weight.grad.lerp(momentum, beta))
            weight.mul_(1 - group["lr"] * group["weight_decay"])
            weight.add_(update, alpha=-group["lr"] * 0.2 * max(weight.shape[-2:]) ** 0.5)


def orthogonalize(matrices: Tensor) -> Tensor:
    """Bring all singular values near 1 by Newton-Schulz steps, keeping the singular vectors."""
    tall = matrices.size(-2) > matrices.size(-1)
    x = matrices.mT if tall else matrices
    shape = x.shape
    x = x.reshape(-1, *shape[-2:])
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.7750, alpha=2.0315), x, beta=3.4445)
    return x.view(shape).mT if tall else x.view(shape)
