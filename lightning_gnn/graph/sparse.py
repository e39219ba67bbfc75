"""A sparse matrix whose product with a dense one is quick both forwards and backwards."""

from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag


class _Compressed(NamedTuple):
    """Entries in CSR order."""

    order: Tensor | None  # None when the entries were given in this order
    pointers: Tensor
    indices: Tensor

    @classmethod
    def of(cls, major: Tensor, minor: Tensor, size: int) -> "_Compressed":
        order = None
        if (major[1:] < major[:-1]).any():
            order = major.argsort(stable=True)
            minor = minor.index_select(0, order)
        counts = torch.bincount(major, minlength=size)
        return cls(order, torch.cat([counts.new_zeros(1), counts.cumsum(0)]), minor)

    def arrange(self, values: Tensor) -> Tensor:
        return values if self.order is None else values.index_select(0, self.order)

    def times(self, values: Tensor, dense: Tensor) -> Tensor:
        # A weighted bag of embeddings is exactly a CSR product. Its kernel is quicker than
        # torch.sparse's on the CPU, exists on every device, and sums in a fixed order.
        return embedding_bag(
            self.indices,
            dense.contiguous(),
            self.pointers,
            mode="sum",
            per_sample_weights=values.to(dense.dtype),
            include_last_offset=True,
        )


class Pattern:
    """Where a matrix has entries. Each ordering is worked out on first use and then kept."""

    def __init__(self, rows: Tensor, columns: Tensor, shape: tuple[int, int]) -> None:
        self.rows, self.columns, self.shape = rows, columns, shape

    @cached_property
    def by_row(self) -> _Compressed:
        return _Compressed.of(self.rows, self.columns, self.shape[0])

    @cached_property
    def by_column(self) -> _Compressed:
        return _Compressed.of(self.columns, self.rows, self.shape[1])


class SparseMatrix:
    """A matrix to use as `matrix @ dense`. Repeated entries add up."""

    def __init__(self, pattern: Pattern, values: Tensor) -> None:
        self.pattern, self.values, self.shape = pattern, values, pattern.shape

    @classmethod
    def from_torch(cls, matrix: Tensor) -> "SparseMatrix":
        entries = matrix.to_sparse_coo().coalesce()
        rows, columns = entries.indices()
        return cls(Pattern(rows, columns, (matrix.size(0), matrix.size(1))), entries.values())

    @cached_property
    def values_by_row(self) -> Tensor:
        return self.pattern.by_row.arrange(self.values.detach())

    @cached_property
    def values_by_column(self) -> Tensor:
        return self.pattern.by_column.arrange(self.values.detach())

    def __matmul__(self, dense: Tensor) -> Tensor:
        # Sums over many neighbours would lose too much in half precision.
        dense = dense.to(torch.promote_types(dense.dtype, torch.float32))
        product: Tensor = _Product.apply(self, self.values, dense)
        return product


class _Product(torch.autograd.Function):
    """The backward pass is a second CSR product, with the transpose that the matrix keeps."""

    @staticmethod
    def forward(ctx: Any, matrix: SparseMatrix, values: Tensor, dense: Tensor) -> Tensor:
        ctx.matrix = matrix
        if values.requires_grad:
            ctx.save_for_backward(dense)
        return matrix.pattern.by_row.times(matrix.values_by_row, dense.detach())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[None, Tensor | None, Tensor | None]:
        pattern = ctx.matrix.pattern
        grad_values = grad_dense = None
        if ctx.needs_input_grad[1]:
            grad_values = (grad[pattern.rows] * ctx.saved_tensors[0][pattern.columns]).sum(1)
        if ctx.needs_input_grad[2]:
            grad_dense = pattern.by_column.times(ctx.matrix.values_by_column, grad)
        return None, grad_values, grad_dense
