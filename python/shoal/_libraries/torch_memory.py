# mypy: allow-untyped-calls
"""PyTorch's tensors as plain memory: what the operators, and calls that nothing observes, run on."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch._C import _functorch
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from .. import _gpu_support
from .._operation import COMPLEX64, FLOAT32, FLOATING, INT32, Array, DType, Operation, Options, Shape
from .base import CPU, INT32_RANGE, EagerLibrary
from .footprint import Footprint

TO_TORCH: dict[DType, torch.dtype] = {dtype: getattr(torch, dtype.name) for dtype in (*FLOATING, INT32)}
_FROM_TORCH = {theirs: ours for ours, theirs in TO_TORCH.items()}
_CUDA_SERIES = None if torch.version.hip else int((torch.version.cuda or "0").partition(".")[0])
_LACKS_THE_GPU = _gpu_support.lacks("hip" if torch.version.hip else "cuda")
_MOST_CODES_TO_FETCH = 16384  # copying this many from a GPU is quicker than reducing them there
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)
_SUCCEEDED = "_shoal_succeeded"  # an attribute of an info that is known to hold only zeros


def is_observed() -> bool:
    """Whether a transform, a tracer or a dispatch mode must see this call."""
    return bool(
        torch._C._are_functorch_transforms_active() or torch._C._len_torch_dispatch_stack() or torch._C._is_tracing()
    )


def is_plain(x: torch.Tensor) -> bool:
    """Whether x is dense memory and nothing more."""
    return type(x) in _PLAIN_TYPES and torch._C._has_storage(x) and not x.is_meta and not x._is_zerotensor()


def holds_values(info: torch.Tensor) -> bool:
    """Not so for meta and fake tensors, and other subclasses that compute in their own way."""
    ordinary = type(info).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    return ordinary and torch._C._has_storage(info) and not info.is_meta


def readable(info: torch.Tensor) -> torch.Tensor | None:
    """The tensor beneath torch.func's gradient transforms. None if it is mapped or traced, or holds no values."""
    while _functorch.is_gradtrackingtensor(info):
        info = _functorch.get_unwrapped(info)
    mapped = _functorch.is_functorch_wrapped_tensor(info)
    traced = torch._C._get_dispatch_mode(torch._C._TorchDispatchModeKey.PROXY) or torch._C._is_tracing()
    return None if mapped or traced or not holds_values(info) else info


def mark_as_zero(info: torch.Tensor) -> None:
    setattr(info, _SUCCEEDED, True)


def known_to_be_zero(info: torch.Tensor) -> bool:
    """Whether that can be told of an info or a mask without waiting for a GPU."""
    if not is_observed() and is_plain(info):
        return hasattr(info, _SUCCEEDED) or (info.is_cpu and not np.count_nonzero(info.numpy()))
    if (plain := readable(info)) is None or not plain.is_cpu:
        return hasattr(plain, _SUCCEEDED)
    with torch._C._DisableFuncTorch(), torch._C._DisableTorchDispatch():
        return not plain.any()


def with_adjoint_flags(
    operation: Operation, arrays: Sequence[Array], options: Options
) -> tuple[Sequence[Array], Options]:
    """The adjoint of a conjugated view is plain memory, and needs no copy."""
    flipped = list(arrays)
    for k, operand in enumerate(operation.inputs):
        if operand.adjoint and arrays[k].is_conj() and arrays[k].ndim >= 2:
            flipped[k], options = arrays[k].mH, options | {operand.adjoint: not options.get(operand.adjoint)}
    return flipped, options


class Tensors(EagerLibrary):
    name = "PyTorch"
    array_types = (torch.Tensor,)
    share = staticmethod(to_dlpack)

    def dtype(self, x: Array) -> DType:
        if (known := _FROM_TORCH.get(x.dtype)) is not None:
            return known
        if x.is_complex() or x.is_floating_point():
            return COMPLEX64 if x.is_complex() else FLOAT32
        return np.dtype(bool if x.dtype == torch.bool else np.int64)

    def same_device(self, x: Array, like: Array) -> bool:
        return bool(x.device == like.device) if isinstance(x, torch.Tensor) else like.device.type == "cpu"

    def convert(self, x: Array, dtype: DType) -> Array:
        if x.dtype == TO_TORCH[dtype]:
            return x
        return (x.long().clamp(*INT32_RANGE) if dtype == INT32 else x).to(TO_TORCH[dtype])

    def has_dtype(self, x: Array, dtype: DType) -> bool:
        return bool(x.dtype == TO_TORCH[dtype])

    def adopt(self, x: NDArray[Any], like: Array) -> Array:
        return self.once(lambda y: torch.tensor(y.copy(), device=like.device), x, x.strides)

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        if hasattr(info, _SUCCEEDED) or (info.is_cuda and torch.cuda.is_current_stream_capturing()):
            return None
        if not (info.is_cuda and info.numel() > _MOST_CODES_TO_FETCH and not info.any()):
            codes: NDArray[np.int32] = info.cpu().numpy()
            if np.count_nonzero(codes):
                return codes
        if info.is_cuda:
            mark_as_zero(info)
        return None

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        return torch.empty(
            size=shape, dtype=TO_TORCH[dtype], device=like.device
        )  # new_empty would copy a conjugated view

    def export(self, x: Array) -> Any:
        if x.is_conj() or x.is_neg():
            x = self.once(lambda y: y.resolve_conj().resolve_neg(), x.detach(), x.stride())
        return to_dlpack(x)

    def footprint(self, x: Array) -> Footprint | None:
        if is_observed() or not is_plain(x):
            return None
        size = x.element_size()
        strides = tuple(size * stride for stride in x.stride())
        return Footprint.of(x.data_ptr(), x.shape, strides, size, not (x.is_conj() or x.is_neg()))

    def announce_writes(self, arrays: Sequence[Array]) -> None:
        torch.autograd.graph.increment_version(arrays)

    def copy(self, x: Array, target: Array) -> None:
        target.copy_(x)

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return x.expand(shape)

    def placement(self, name: str, like: Array) -> tuple[int, int, Callable[[int], Any] | None]:
        if like.is_cpu:
            return CPU, 0, None
        if not like.is_cuda:
            raise ValueError(f"{name}: tensors must be on the CPU or on a CUDA or ROCm GPU, got {like.device}")
        if _LACKS_THE_GPU:
            raise _gpu_support.refusal(name, _CUDA_SERIES)
        device = like.get_device()
        stream = torch._C._cuda_getCurrentRawStream(device)
        return device, stream, lambda size: to_dlpack(torch.empty(size, dtype=torch.uint8, device=like.device))


TENSORS = Tensors()
