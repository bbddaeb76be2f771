# mypy: allow-untyped-calls
"""PyTorch, as the derivative rules use it."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.autograd import forward_ad

from .._calculus import Algebra, Test, spread
from .._operation import Array, Operation, Options
from .torch_memory import TENSORS, is_observed, known_to_be_zero, with_adjoint_flags


def is_inexact(x: torch.Tensor) -> bool:
    return x.is_floating_point() or x.is_complex()


def without_tangent(x: Array) -> Array:
    """Drops the tangent of the level that is being computed, and keeps those of outer levels."""
    return forward_ad.unpack_dual(x).primal if x is not None and is_inexact(x) else x


def without_autocast(like: Array) -> AbstractContextManager[Any]:
    return torch.autocast(like.device.type, enabled=False) if torch._C._is_any_autocast_enabled() else nullcontext()


class _InEveryMapping(torch.autograd.Function):
    @staticmethod
    def forward(failed: Array, _x: Array) -> Array:
        return failed.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.mark_non_differentiable(output)

    @staticmethod
    def vmap(_: Any, axes: Sequence[Any], failed: Array, x: Array) -> Any:
        if axes[1] is None:
            return _InEveryMapping.apply(failed.all(axes[0]), x), None
        return _InEveryMapping.apply(failed, x), axes[0]


class _WithDerivative(torch.autograd.Function):
    @staticmethod
    def forward(_derivative: Callable[..., Array], value: Array, _x: Array) -> Array:
        return value.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.derivative, _, x = inputs
        ctx.save_for_backward(x)
        ctx.save_for_forward(x)

    @staticmethod
    def backward(ctx: Any, g: Array) -> Any:
        (x,) = ctx.saved_tensors
        with without_autocast(x):
            return None, None, ctx.derivative(TorchAlgebra(x), x, g.conj()).conj()

    @staticmethod
    def vmap(info: Any, axes: Sequence[Any], derivative: Callable[..., Array], *tensors: Array) -> Any:
        moved = (
            x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)
            for x, axis in zip(tensors, axes[1:], strict=True)
        )
        return _WithDerivative.apply(derivative, *moved), 0

    @staticmethod
    def jvp(ctx: Any, *tangents: Array) -> Array:
        (x,) = ctx.saved_tensors
        with forward_ad._set_fwd_grad_enabled(True), without_autocast(x):
            return ctx.derivative(TorchAlgebra(x), without_tangent(x), tangents[-1])


class TorchAlgebra(Algebra):
    xp = torch
    move_axes = staticmethod(torch.movedim)  # batched gradients cannot take its alias

    def __init__(self, like: torch.Tensor, plain: bool = False) -> None:
        """`plain` says that all the rule's tensors are."""
        self.like = like
        self.final = not torch.is_grad_enabled() and forward_ad._current_level < 0
        self.eager = plain and self.final and not is_observed()

    def compute_all(self, operation: Operation, inputs: Sequence[Array], options: Options) -> Sequence[Array]:
        if (dtype := TENSORS.dtype(inputs[0])).kind == "c":
            inputs, options = with_adjoint_flags(operation, inputs, options)
        return TENSORS.apply(operation.entry, operation, inputs, dtype, options)[0]

    def eye(self, *lengths: int, dtype: Any) -> Array:
        return torch.eye(*lengths, dtype=dtype, device=self.like.device)

    def join(self, parts: Sequence[Array], axis: int) -> Array:
        return torch.cat([*parts], axis)

    def constant(self, x: Array) -> Array:
        return x.detach()

    def may_move(self, cotangent: Array) -> bool:
        transformed = forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active()
        return bool(transformed or cotangent.requires_grad)

    def known_to_be_empty(self, mask: Array) -> bool:
        return known_to_be_zero(mask)

    def in_every_mapping(self, failed: Array, x: Array) -> Array:
        return _InEveryMapping.apply(failed, x.detach()) if torch._C._are_functorch_transforms_active() else failed

    def can_merge_batch(self, x: Array) -> bool:
        return True

    def with_derivative(self, value: Array, x: Array, derivative: Callable[[Algebra, Array, Array], Array]) -> Array:
        return _WithDerivative.apply(derivative, value, x)

    def veto(self, test: Test, arrays: Sequence[Array], cotangents: Sequence[Array], like: Array) -> Array:
        found = test(torch, arrays[0].ndim - 1, *arrays, *cotangents)
        return spread(torch.where(found, torch.nan, 0).to(arrays[0].dtype), like.ndim)

    def undefined(self, cotangents: Sequence[Array], depth: int, like: Array, mask: Array = None) -> Array:
        sizes = [spread(g, g.ndim + (g.ndim == depth)).abs() for g in cotangents]
        first, *others = (size.nansum(tuple(range(depth, size.ndim))) for size in sizes)
        size = sum(others, first)
        term = torch.where(size > 0, torch.nan, 0).to(size.dtype)
        return spread(term if mask is None else term + (self.kink(size, mask) - 1), like.ndim)
