"""NumPy."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _shoal
from .._operation import FLOATING, INT32, OPERATIONS, Array, DType, Operation, Options, Shape, dtype_for
from .base import CPU, INT32_RANGE, EagerLibrary
from .footprint import Footprint


def _converted(x: Array, dtype: DType) -> Array:
    if dtype == INT32 and not np.can_cast(x.dtype, INT32):
        x = np.asarray(x.clip(0 if x.dtype.kind == "u" else INT32_RANGE[0], INT32_RANGE[1]))
    return x.astype(dtype)


def _is_addressable(x: Array) -> bool:
    flags = x.flags
    return bool(flags.aligned and (flags.c_contiguous or not any(stride % x.itemsize for stride in x.strides)))


class NumPy(EagerLibrary):
    name = "NumPy"
    array_types = (np.ndarray,)

    def same_device(self, x: Array, like: Array) -> bool:
        return True

    def convert(self, x: Array, dtype: DType) -> Array:
        return x if x.dtype == dtype else self.once(lambda y: _converted(y, dtype), x, x.strides)

    def adopt(self, x: NDArray[Any], like: Array) -> Array:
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
        results = None if into else SHORTCUT.run(name, operation.entry, arrays, options, False)
        return super().apply(name, operation, arrays, dtype, options, into) if results is None else (results, True)

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        return info if np.count_nonzero(info) else None

    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array:
        return np.empty(shape, dtype)

    def export(self, x: Array) -> Any:
        return x if _is_addressable(x) else self.once(np.array, x, x.strides)

    def footprint(self, x: Array) -> Footprint:
        return Footprint.of(x.ctypes.data, x.shape, x.strides, x.itemsize, _is_addressable(x))

    def for_writing(self, name: str, label: str, x: Array, inputs: Sequence[Array]) -> Array:
        if not x.flags.writeable:
            raise ValueError(f"{name}: {label} must be writable, got a read-only array")
        return np.asarray(x)

    def broadcast(self, x: Array, shape: Shape) -> Array:
        return np.broadcast_to(x, shape)

    def placement(self, name: str, like: Array) -> tuple[int, int, None]:
        return CPU, 0, None


def _plan_shortcut(name: str, entry: str, inputs: Sequence[Array], options: Options) -> tuple[Any, ...] | None:
    operation = OPERATIONS[entry]
    if inputs[0] is None or (dtype := inputs[0].dtype) not in FLOATING:
        return None
    for operand, x in zip(operation.inputs, inputs, strict=True):
        if not (operand.optional if x is None else x.dtype == dtype_for(operand.kind, dtype)):
            return None
    batch, shapes, dtypes = operation.plan(name, inputs, dtype, options)
    return operation.ranks, shapes, dtypes, prod(batch)


HOST = NumPy()
SHORTCUT = _shoal.Shortcut(_plan_shortcut)
