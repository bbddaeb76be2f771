"""CuPy."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from .. import _gpu_support
from .._operation import INT32, Array, DType, Operation, Options, Shape
from .base import INT32_RANGE, EagerLibrary
from .footprint import Footprint

_NO_SYNCHRONIZATION = -1  # DLPack's stream for a consumer that orders its work itself
_LACKS_THE_GPU = _gpu_support.lacks("hip" if cupy.cuda.runtime.is_hip else "cuda")


def _converted(x: Array, dtype: DType) -> Array:
    return (x.astype(np.int64).clip(*INT32_RANGE) if dtype == INT32 else x).astype(dtype)


class CuPy(EagerLibrary):
    name = "CuPy"
    array_types = (cupy.ndarray,)
    share = staticmethod(operator.methodcaller("__dlpack__", stream=_NO_SYNCHRONIZATION))

    def device_name(self, x: Array) -> str:
        return f"cuda:{x.device.id}"

    def same_device(self, x: Array, like: Array) -> bool:
        return isinstance(x, cupy.ndarray) and x.device.id == like.device.id

    def convert(self, x: Array, dtype: DType) -> Array:
        # CuPy 14 exports a negative stride as a huge positive one, so such a view is copied.
        if x.dtype == dtype and min(x.strides, default=0) >= 0:
            return x
        with x.device:
            return self.once(lambda y: _converted(y, dtype), x, x.strides)

    def adopt(self, x: NDArray[Any], like: Array) -> Array:
        with like.device:
            return self.once(cupy.asarray, x, x.strides)

    def apply(
        self,
        name: str,
        operation: Operation,
        arrays: Sequence[Array],
        dtype: DType,
        options: Options,
        into: Sequence[Array] = (),
    ) -> tuple[list[Array], bool]:
        if _LACKS_THE_GPU:
            runtime = cupy.cuda.runtime
            raise _gpu_support.refusal(name, None if runtime.is_hip else runtime.runtimeGetVersion() // 1000)
        with arrays[0].device:
            return super().apply(name, operation, arrays, dtype, options, into)

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        with info.device:
            return None if cupy.cuda.get_current_stream().is_capturing() or not info.any() else info.get()

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        return cupy.empty(shape, dtype)

    def export(self, x: Array) -> Any:
        return x.__dlpack__(stream=_NO_SYNCHRONIZATION)

    def footprint(self, x: Array) -> Footprint:
        return Footprint.of(x.data.ptr, x.shape, x.strides, x.itemsize, min(x.strides, default=0) >= 0)

    def copy(self, x: Array, target: Array) -> None:
        with target.device:
            target[...] = x

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return cupy.broadcast_to(x, shape)

    def placement(self, name: str, like: Array) -> tuple[int, int, Callable[[int], Any]]:
        return like.device.id, cupy.cuda.get_current_stream().ptr, lambda size: self.export(cupy.empty(size, np.uint8))


LIBRARY = CuPy()
