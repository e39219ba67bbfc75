"""The derivative of GGNN's gated update. Written out, it makes half the temporaries that autograd would."""

from typing import Any

import torch
from torch import Tensor


@torch.autograd.function.once_differentiable
def gated_update_gradients(ctx: Any, grad: Tensor) -> tuple[Tensor, ...]:
    """For the arguments of `GatedUpdate.forward`, in their order."""
    y, x, gates, reset_x, candidate, w1_w3, w2_w4, w5, w6 = ctx.saved_tensors
    u, r = gates.chunk(2, dim=1)
    grad_gates = torch.empty_like(gates)
    grad_u, grad_r = grad_gates.chunk(2, dim=1)

    grad_candidate = grad * u
    grad_x = grad - grad_candidate
    torch.sub(candidate, x, out=grad_u).mul_(grad)
    torch.ops.aten.tanh_backward.grad_input(grad_candidate, candidate, grad_input=grad_candidate)

    grad_reset_x = grad_candidate @ w6
    torch.mul(grad_reset_x, x, out=grad_r)
    torch.ops.aten.sigmoid_backward.grad_input(grad_gates, gates, grad_input=grad_gates)

    grad_x.addcmul_(grad_reset_x, r).addmm_(grad_gates, w2_w4)
    grad_y = (grad_gates @ w1_w3).addmm_(grad_candidate, w5)
    of_gates = (grad_gates.T @ y, grad_gates.T @ x, grad_gates.sum(0))
    of_candidate = (grad_candidate.T @ y, grad_candidate.T @ reset_x, grad_candidate.sum(0))
    return grad_y, grad_x, *of_gates, *of_candidate
