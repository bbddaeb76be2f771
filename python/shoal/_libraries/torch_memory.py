"""PyTorch's tensors as plain memory: what the operators, and calls that nothing observes, run on."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch.utils.dlpack import to_dlpack  # type: ignore[attr-defined]

from .._operation import COMPLEX64, FLOAT32, FLOATING, INT32, Array, DType, Shape
from .base import CPU, INT32_RANGE, EagerLibrary

TO_TORCH: dict[DType, torch.dtype] = {dtype: getattr(torch, dtype.name) for dtype in (*FLOATING, INT32)}
_FROM_TORCH = {theirs: ours for ours, theirs in TO_TORCH.items()}
_MOST_CODES_TO_FETCH = 16384  # copying this many from a GPU is quicker than reducing them there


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

    def adopt(self, x: NDArray[Any], like: Array) -> Array:
        return torch.tensor(x.copy(), device=like.device)

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        if info.is_cuda and torch.cuda.is_current_stream_capturing():
            return None
        if info.is_cuda and info.numel() > _MOST_CODES_TO_FETCH and not info.any():
            return None
        codes = info.cpu().numpy()
        return codes if np.count_nonzero(codes) else None

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        return like.new_empty(shape, dtype=TO_TORCH[dtype])

    def export(self, x: Array) -> Any:
        return to_dlpack(x.detach().resolve_conj().resolve_neg() if x.is_conj() or x.is_neg() else x)

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return x.expand(shape)

    def placement(self, name: str, like: Array) -> tuple[int, int, Callable[[int], Any] | None]:
        if like.is_cpu:
            return CPU, 0, None
        if not like.is_cuda:
            raise ValueError(f"{name}: tensors must be on the CPU or on a CUDA or ROCm GPU, got {like.device}")
        device = like.get_device()
        stream = torch._C._cuda_getCurrentRawStream(device)
        return device, stream, lambda size: to_dlpack(like.new_empty(size, dtype=torch.uint8))


TENSORS = Tensors()
