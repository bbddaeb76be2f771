"""What Shoal needs of an array library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _shoal
from .._operation import Array, DType, Operation, Options, Shape

CPU = -1
INT32_RANGE = (-(2**31), 2**31 - 1)  # wider integers are clipped to it, so that one out of range stays out of range
_MOST_BATCH_AXES = 8


class Library(ABC):
    name: str
    array_types: tuple[type, ...]

    def dtype(self, x: Array) -> DType:
        """The NumPy type of x, or one that is converted in the same way."""
        dtype: DType = np.dtype(x.dtype)
        return dtype

    def device_name(self, x: Array) -> str:
        return str(x.device)

    @abstractmethod
    def same_device(self, x: Array, like: Array) -> bool:
        """`x` may be a NumPy array."""

    @abstractmethod
    def convert(self, x: Array, dtype: DType) -> Array:
        """Copies only if the type changes."""

    @abstractmethod
    def adopt(self, x: NDArray[Any], like: Array) -> Array:
        """Makes a NumPy array one of this library's, on the device of `like`."""

    @abstractmethod
    def apply(
        self, name: str, operation: Operation, arrays: Sequence[Array], dtype: DType, options: Options
    ) -> tuple[list[Array], bool]:
        """Returns the outputs and info, and False if it is known that no matrix failed."""

    @abstractmethod
    def failures(self, info: Array) -> NDArray[np.int32] | None:
        """Waits for info, and returns it if a matrix failed. None if none did, or if it cannot be waited for."""


class EagerLibrary(Library):
    """A library whose arrays are memory that the C ABI can work on."""

    @abstractmethod
    def empty(self, shape: Shape, dtype: DType, like: Array) -> Array: ...

    @abstractmethod
    def export(self, x: Array) -> Any:
        """x as a buffer or a DLPack capsule. Copies only an input that cannot be described otherwise."""

    @abstractmethod
    def broadcast(self, x: Array, shape: Shape) -> Array: ...

    @abstractmethod
    def placement(self, name: str, like: Array) -> tuple[int, int, Callable[[int], Any] | None]:
        """The device's number or CPU, the current stream, and a function that allocates and exports some bytes."""

    def apply(
        self, name: str, operation: Operation, arrays: Sequence[Array], dtype: DType, options: Options
    ) -> tuple[list[Array], bool]:
        batch, shapes, dtypes = operation.plan(name, arrays, dtype, options)
        like, empty, export = arrays[0], self.empty, self.export
        results = [None if shape is None else empty(shape, dtypes[k], like) for k, shape in enumerate(shapes)]
        operands = [*arrays, *results]
        if len(batch) > _MOST_BATCH_AXES:
            ranks = (*operation.ranks, 0)
            operands = [None if x is None else self._flatten(x, batch, ranks[k]) for k, x in enumerate(operands)]
        exported = [None if x is None else export(x) for x in operands]
        device, stream, allocate = self.placement(name, like)
        return results, _shoal.run(name, operation.entry, exported, operation.ranks, options, device, stream, allocate)

    def _flatten(self, x: Array, batch: Shape, rank: int) -> Array:
        core = tuple(x.shape[x.ndim - rank :])
        whole = x if tuple(x.shape) == batch + core else self.broadcast(x, batch + core)
        return whole.reshape((prod(batch), *core))
