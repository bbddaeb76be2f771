"""PyTorch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.dlpack import to_dlpack

from .._operation import COMPLEX64, FLOAT32, FLOATING, INT32, Array, DType, Shape
from .base import CPU, INT32_RANGE, EagerLibrary

_TO_TORCH: dict[DType, torch.dtype] = {dtype: getattr(torch, dtype.name) for dtype in (*FLOATING, INT32)}
_FROM_TORCH = {theirs: ours for ours, theirs in _TO_TORCH.items()}


class PyTorch(EagerLibrary):
    name = "PyTorch"
    array_types = (torch.Tensor,)

    def dtype(self, x: Array) -> DType:
        if (known := _FROM_TORCH.get(x.dtype)) is not None:
            return known
        if x.is_complex() or x.is_floating_point():
            return COMPLEX64 if x.is_complex() else FLOAT32
        return np.dtype(bool if x.dtype == torch.bool else np.int64)

    def same_device(self, x: Array, like: Array) -> bool:
        return str(x.device) == str(like.device)

    def convert(self, x: Array, dtype: DType) -> Array:
        if x.dtype == _TO_TORCH[dtype]:
            return x
        return (x.long().clamp(*INT32_RANGE) if dtype == INT32 else x).to(_TO_TORCH[dtype])

    def adopt(self, x: NDArray[Any], like: Array) -> Array:
        return torch.tensor(x.copy(), device=like.device)

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        if info.is_cuda and torch.cuda.is_current_stream_capturing():
            return None
        return info.cpu().numpy() if info.any() else None

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        return torch.empty(shape, dtype=_TO_TORCH[dtype], device=like.device)

    def export(self, x: Array) -> Any:
        if x.requires_grad and torch.is_grad_enabled():
            raise TypeError("Shoal has no gradients; detach the tensor")
        return to_dlpack(x.detach().resolve_conj().resolve_neg())

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return x.expand(shape)

    def placement(self, name: str, like: Array) -> tuple[int, int, Callable[[int], Any] | None]:
        device = like.device
        if device.type == "cpu":
            return CPU, 0, None
        if device.type != "cuda":
            raise ValueError(f"{name}: tensors must be on the CPU or on a CUDA or ROCm GPU, got {device}")
        stream = torch.cuda.current_stream(device).cuda_stream
        return device.index, stream, lambda size: to_dlpack(torch.empty(size, dtype=torch.uint8, device=device))


LIBRARY = PyTorch()
