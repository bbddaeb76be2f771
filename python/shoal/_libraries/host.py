"""NumPy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._operation import INT32, Array, DType, Shape
from .base import CPU, INT32_RANGE, EagerLibrary


class NumPy(EagerLibrary):
    name = "NumPy"
    array_types = (np.ndarray,)

    def same_device(self, x: Array, like: Array) -> bool:
        return True

    def convert(self, x: Array, dtype: DType) -> Array:
        if dtype == INT32 and not np.can_cast(x.dtype, INT32):
            x = np.asarray(x.clip(0 if x.dtype.kind == "u" else INT32_RANGE[0], INT32_RANGE[1]))
        return x.astype(dtype, copy=False)

    def adopt(self, x: NDArray[Any], like: Array) -> Array:
        return x

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        return info if info.any() else None

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        return np.empty(shape, dtype)

    def export(self, x: Array) -> Any:
        flags = x.flags
        whole = flags.aligned and (flags.c_contiguous or not any(stride % x.itemsize for stride in x.strides))
        return x if whole else x.copy()

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return np.broadcast_to(x, shape)

    def placement(self, name: str, like: Array) -> tuple[int, int, None]:
        return CPU, 0, None


HOST = NumPy()
