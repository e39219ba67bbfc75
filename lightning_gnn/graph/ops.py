"""Stand-ins for torch operations that are slow on the CPU, or that refuse sparse features."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from lightning_gnn.graph.sparse import SparseMatrix
from lightning_gnn.memory import require_memory

Features = Tensor | SparseMatrix

_BLOCK_ROWS = 16_384


def dropout(x: Features, rate: float, training: bool) -> Features:
    """Dropout of a dense matrix, or of the stored values of a sparse one (zeros stay zeros)."""
    if not training or rate == 0:
        return x
    if isinstance(x, SparseMatrix):
        return SparseMatrix(x.pattern, x.values * _dropout_mask(x.values, rate))
    return x * _dropout_mask(x, rate)


def _dropout_mask(x: Tensor, rate: float) -> Tensor:
    # Drawing is what dropout spends its time on, so each 64-bit draw decides four values.
    draws = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device)
    uniform = draws.random_(-(2**63), None).view(torch.int16)[: x.numel()].view(x.shape)
    dropped = min(round(rate * 2**16), 2**16 - 1)
    keep = uniform.float().sub_(dropped - 2**15 - 1).clamp_(0, 1)
    return keep.mul_(2**16 / (2**16 - dropped)).to(x.dtype)


def as_autocast(*tensors: Tensor) -> Sequence[Tensor]:
    """The tensors in the dtype of mixed precision, if that is on. Autocast itself leaves in-place products out."""
    device = tensors[0].device.type
    if not torch.is_autocast_enabled(device):
        return tensors
    return [tensor.to(torch.get_autocast_dtype(device)) for tensor in tensors]


def tanh(x: Tensor) -> Tensor:
    """tanh as 2σ(2x) − 1: torch's CPU sigmoid takes a fraction of the time of its tanh."""
    if x.is_cpu and x.dtype == torch.float32:
        result: Tensor = _TanhBySigmoid.apply(x)
        return result
    return x.tanh()


class _TanhBySigmoid(torch.autograd.Function):
    @staticmethod
    def forward(ctx: torch.autograd.function.FunctionCtx, x: Tensor) -> Tensor:
        y = (x + x).sigmoid_().mul_(2).sub_(1)
        ctx.save_for_backward(y)
        return y

    @staticmethod
    def backward(ctx: torch.autograd.function.BackwardCFunction, grad: Tensor) -> Tensor:
        result: Tensor = torch.ops.aten.tanh_backward(grad, ctx.saved_tensors[0])
        return result


def dense(x: Features) -> Tensor:
    """A feature matrix as a dense tensor."""
    if isinstance(x, Tensor):
        return x
    if x.values.is_cpu:
        require_memory(x.shape, "The sparse features, made dense,", "Use two or more GCN layers, or project them.")
    where = (x.pattern.rows, x.pattern.columns)
    return x.values.new_zeros(x.shape).index_put(where, x.values, accumulate=True)


def in_row_blocks(function: Callable[..., Tensor], *matrices: Tensor) -> Tensor:
    """Apply a function that treats rows independently. Inference bounds its temporaries."""
    if torch.is_grad_enabled() or len(matrices[0]) <= _BLOCK_ROWS:
        return function(*matrices)
    blocks = zip(*(matrix.split(_BLOCK_ROWS) for matrix in matrices), strict=True)
    return torch.cat([function(*block) for block in blocks])
