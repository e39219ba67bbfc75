"""Messages over edges of several types and directions, each with a matrix of its own."""

from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from lightning_gnn.graph.sparse import Pattern, SparseMatrix


class TypedAdjacency:
    """Σ_t A_t (X W_t + b_t), with the sums of each direction side by side.

    A channel is a type in one direction. Most nodes have edges of few channels, so states are
    summed per (channel, node) pair that occurs, only those sums meet their channel's matrix,
    and a second sparse product collects them.
    """

    def __init__(
        self,
        target: Tensor,
        source: Tensor,
        weight: Tensor,
        channel: Tensor,
        *,
        shape: tuple[int, int],
        types: int,
        directions: int,
    ) -> None:
        nodes = self._nodes = shape[0]
        key, order = (channel * nodes + target).sort(stable=True)
        pairs, pair_of_edge = key.unique_consecutive(return_inverse=True)
        pair_channel, pair_node = pairs // nodes, pairs % nodes
        weight = weight.index_select(0, order)
        self._sum_per_pair = SparseMatrix(
            Pattern(pair_of_edge, source.index_select(0, order), (len(pairs), shape[1])), weight
        )
        self._pairs_per_channel = pair_channel.bincount(minlength=types * directions).tolist()
        self._weight_per_pair = weight.new_zeros(len(pairs)).index_add(0, pair_of_edge, weight)
        self._collect = SparseMatrix(
            Pattern(
                pair_node * directions + pair_channel // types,
                torch.arange(len(pairs), device=pairs.device),
                (nodes * directions, len(pairs)),
            ),
            weight.new_ones(len(pairs)),
        )

    def propagate(self, x: Tensor, weights: Tensor, biases: Tensor | None) -> Tensor:
        """`weights` and `biases` hold the types of incoming edges, then those of outgoing ones."""
        messages = _AffinePerRun.apply(
            self._pairs_per_channel, self._sum_per_pair @ x, self._weight_per_pair, weights, biases
        )
        return (self._collect @ messages).view(self._nodes, -1)


class _AffinePerRun(torch.autograd.Function):
    """x W_i + scale b_i, for the i-th run of rows.

    Results go straight into their rows. Autograd would split and join them, both ways.
    """

    @staticmethod
    def forward(ctx: Any, runs: list[int], x: Tensor, scale: Tensor, weights: Tensor, biases: Tensor | None) -> Tensor:
        ctx.runs = runs
        ctx.save_for_backward(x, scale, weights, biases)
        result = x.new_empty(len(x), weights.size(2))
        for i, rows in _slices(runs):
            block = torch.mm(x[rows], weights[i].to(x.dtype), out=result[rows])
            if biases is not None:
                block.addcmul_(scale[rows, None], biases[i])
        return result

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        x, scale, weights, biases = ctx.saved_tensors
        grad_x, grad_weights = torch.empty_like(x), x.new_zeros(weights.shape)
        grad_biases = None if biases is None else x.new_zeros(biases.shape)
        grad_scale = torch.empty_like(scale) if biases is not None and ctx.needs_input_grad[2] else None
        for i, rows in _slices(ctx.runs):
            block = grad[rows]
            torch.mm(block, weights[i].T.to(x.dtype), out=grad_x[rows])
            torch.mm(x[rows].T, block, out=grad_weights[i])
            if grad_biases is not None:
                torch.mv(block.T, scale[rows].to(x.dtype), out=grad_biases[i])
            if grad_scale is not None:
                grad_scale[rows] = block @ biases[i]
        return None, grad_x, grad_scale, grad_weights, grad_biases


def _slices(runs: list[int]) -> list[tuple[int, slice]]:
    """The runs that are not empty, with their numbers."""
    return [(i, slice(end - run, end)) for i, (run, end) in enumerate(zip(runs, accumulate(runs), strict=True)) if run]
