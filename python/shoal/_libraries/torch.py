# mypy: allow-untyped-calls
"""PyTorch: chooses between a direct call, a custom operator, and the operator with its derivative."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch._C import _functorch
from torch.autograd import forward_ad

from .._operation import Array, DType, Operation, Options
from .torch_algebra import is_inexact
from .torch_autograd import differentiate
from .torch_memory import TENSORS, TO_TORCH, Tensors, holds_values, is_observed, is_plain, readable, with_adjoint_flags
from .torch_operators import Site


def _requires_grad(x: torch.Tensor) -> bool:
    """At any level of torch.func's transforms."""
    while not x.requires_grad and _functorch.is_functorch_wrapped_tensor(x):
        x = _functorch.get_unwrapped(x)
    return x.requires_grad and torch.is_grad_enabled()


def _has_tangent(x: torch.Tensor) -> bool:
    """Or may have one: a tensor that is being mapped cannot be asked."""
    if not is_inexact(x):
        return False
    mapped = torch._C._are_functorch_transforms_active() or _functorch.is_legacy_batchedtensor(x)
    return mapped or forward_ad.unpack_dual(x).tangent is not None


def _is_differentiated(x: torch.Tensor, observed: bool) -> bool:
    return ((x.requires_grad or observed) and _requires_grad(x)) or (forward_ad._current_level >= 0 and _has_tangent(x))


class _ConvertOnce(torch.autograd.Function):
    """An expanded tensor in another type. Slicing and expanding would give one of its copies the gradient of all."""

    @staticmethod
    def forward(ctx: Any, x: Array, dtype: DType) -> Array:
        ctx.real = not x.is_complex()
        return TENSORS.once(lambda y: TENSORS.convert(y, dtype), x, x.stride())

    @staticmethod
    def backward(ctx: Any, g: Array) -> Any:
        return g.real if ctx.real else g, None


class PyTorch(Tensors):
    def convert(self, x: Array, dtype: DType) -> Array:
        if x.dtype == TO_TORCH[dtype]:
            return x
        watched = is_observed() or forward_ad._current_level >= 0 or x.is_nested or not is_plain(x)
        return super().convert(x, dtype) if watched or 0 not in x.stride() else _ConvertOnce.apply(x, dtype)

    def for_writing(self, name: str, label: str, x: Array, inputs: Sequence[Array]) -> Array:
        if x.is_nested or x.layout != torch.strided:
            raise TypeError(f"{name}: {label} must be a dense tensor, got a sparse or nested one")
        observed = is_observed()
        if any(y is not None and _is_differentiated(y, observed) for y in (x, *inputs)):
            raise ValueError(f"{name}: out must be None where a tensor requires a gradient or has a tangent")
        if x.is_inference() and not torch.is_inference_mode_enabled():
            raise ValueError(f"{name}: {label} must be writable, got an inference tensor outside inference mode")
        return x

    def apply(
        self,
        name: str,
        operation: Operation,
        arrays: Sequence[Array],
        dtype: DType,
        options: Options,
        into: Sequence[Array] = (),
    ) -> tuple[list[Array], bool]:
        observed = is_observed()
        direct, differentiated = not observed, False
        for k, x in enumerate(arrays):
            if x is None:
                continue
            plain = is_plain(x)
            if x.is_nested or not (plain or x.layout == torch.strided):
                argument = operation.inputs[k].name
                raise TypeError(f"{name}: {argument} must be a dense tensor, got a sparse or nested one")
            direct, differentiated = direct and plain, differentiated or _is_differentiated(x, observed)
        if dtype.kind == "c":
            arrays, options = with_adjoint_flags(operation, arrays, options)
        if differentiated:
            return differentiate(Site(name, operation, dtype, options, direct), arrays), True
        if direct:
            return super().apply(name, operation, arrays, dtype, options, into)
        return Site(name, operation, dtype, options).call_operator(arrays), True

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        if not is_observed():
            return super().failures(info) if holds_values(info) else None
        if (inner := readable(info)) is None:
            return None
        with torch._C._DisableFuncTorch():
            return super().failures(inner)


LIBRARY = PyTorch()
