# mypy: allow-untyped-calls
"""PyTorch: chooses between a direct call, a custom operator, and the operator with its derivative."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch._C import _functorch
from torch.autograd import forward_ad

from .._operation import Array, DType, Operation, Options
from .torch_autograd import differentiate
from .torch_memory import Tensors
from .torch_operators import Site, call_operator

_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def is_observed() -> bool:
    """Whether a transform, a tracer or a dispatch mode must see this call."""
    return bool(
        torch._C._are_functorch_transforms_active() or torch._C._len_torch_dispatch_stack() or torch._C._is_tracing()
    )


def is_plain(x: torch.Tensor) -> bool:
    """Whether x is dense memory and nothing more."""
    return type(x) in _PLAIN_TYPES and torch._C._has_storage(x) and not x.is_meta and not x._is_zerotensor()


def _holds_values(info: torch.Tensor) -> bool:
    """Not so for meta and fake tensors, and other subclasses that compute in their own way."""
    ordinary = type(info).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    return ordinary and torch._C._has_storage(info) and not info.is_meta


def _requires_grad(x: torch.Tensor) -> bool:
    """At any level of torch.func's transforms."""
    while not x.requires_grad and _functorch.is_functorch_wrapped_tensor(x):
        x = _functorch.get_unwrapped(x)
    return x.requires_grad and torch.is_grad_enabled()


def _has_tangent(x: torch.Tensor) -> bool:
    if not (x.is_floating_point() or x.is_complex()):
        return False
    return torch._C._are_functorch_transforms_active() or forward_ad.unpack_dual(x).tangent is not None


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
            return super().failures(info) if _holds_values(info) else None
        inner = info
        while _functorch.is_gradtrackingtensor(inner):
            inner = _functorch.get_unwrapped(inner)
        mapped = _functorch.is_functorch_wrapped_tensor(inner)
        traced = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY) or torch._C._is_tracing()
        if mapped or traced or not _holds_values(inner):
            return None
        with torch._C._DisableFuncTorch():
            return super().failures(inner)


LIBRARY = PyTorch()
