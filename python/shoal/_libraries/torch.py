# mypy: allow-untyped-calls
"""PyTorch: chooses between a direct call, a custom operator, and the operator with its derivative."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch._C import _functorch
from torch.autograd import forward_ad

from .._operation import Array, DType, Operation, Options
from .torch_algebra import is_inexact
from .torch_autograd import differentiate
from .torch_memory import Tensors, holds_values, is_observed, is_plain, readable
from .torch_operators import Site, call_operator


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


class PyTorch(Tensors):
    def apply(
        self, name: str, operation: Operation, arrays: Sequence[Array], dtype: DType, options: Options
    ) -> tuple[list[Array], bool]:
        observed = is_observed()
        direct = not observed
        for operand, x in zip(operation.inputs, arrays, strict=True):
            if x is None:
                continue
            plain = is_plain(x)
            if x.is_nested or not (plain or x.layout == torch.strided):
                raise TypeError(f"{name}: {operand.name} must be a dense tensor, got a sparse or nested one")
            if ((x.requires_grad or observed) and _requires_grad(x)) or (
                forward_ad._current_level >= 0 and _has_tangent(x)
            ):
                return differentiate(Site.of(name, operation, arrays, options), arrays), True
            direct = direct and plain
        if direct:
            return super().apply(name, operation, arrays, dtype, options)
        site = Site.of(name, operation, arrays, options)
        return site.unpack(call_operator(site, arrays)), True

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        if not is_observed():
            return super().failures(info) if holds_values(info) else None
        if (inner := readable(info)) is None:
            return None
        with torch._C._DisableFuncTorch():
            return super().failures(inner)


LIBRARY = PyTorch()
