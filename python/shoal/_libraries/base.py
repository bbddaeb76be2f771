"""What Shoal needs of an array library."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _shoal
from .._operation import Array, DType, Operation, Options, Plan, Shape

CPU = -1
INT32_RANGE = (-(2**31), 2**31 - 1)  # wider integers are clipped to it, so that one out of range stays out of range
_MOST_BATCH_AXES = 8

Run = Callable[[str, Operation, Sequence[Any], Options, bool], list[Array]]


class Adapter(ABC):
    """How the arrays of a library are looked at and converted."""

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


class ChunkedLibrary(Adapter):
    """A library whose arrays are made of those of another."""

    chunked: Literal[True] = True

    @abstractmethod
    def map_chunks(
        self, run: Run, name: str, operation: Operation, arrays: Sequence[Array], dtype: DType, options: Options
    ) -> list[Array]:
        """Returns the outputs and info, which `run` will compute a chunk at a time."""


class Library(Adapter):
    """A library that computes on its arrays itself."""

    chunked: Literal[False] = False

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

    share: Callable[[Array], Any] | None = None  # `export` for a fresh array; None if that is a buffer as it is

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
        shapes = [None if x is None else x.shape for x in arrays]
        batch, result_shapes, dtypes = _remembered_plan(operation, name, dtype, tuple(options.items()), *shapes)
        like, empty, export, share = arrays[0], self.empty, self.export, self.share
        results = [None if shape is None else empty(shape, dtypes[k], like) for k, shape in enumerate(result_shapes)]
        if len(batch) > _MOST_BATCH_AXES:
            pairs = zip((*arrays, *results), (*operation.ranks, 0), strict=True)
            exported = [None if x is None else export(self._flatten(x, batch, rank)) for x, rank in pairs]
        else:
            exported = [None if x is None else export(x) for x in arrays]
            exported += results if share is None else [None if x is None else share(x) for x in results]
        device, stream, allocate = self.placement(name, like)
        return results, _shoal.run(name, operation.entry, exported, operation.ranks, options, device, stream, allocate)

    def _flatten(self, x: Array, batch: Shape, rank: int) -> Array:
        core = tuple(x.shape[x.ndim - rank :])
        whole = x if tuple(x.shape) == batch + core else self.broadcast(x, batch + core)
        return whole.reshape((prod(batch), *core))


@functools.lru_cache(maxsize=256)
def _remembered_plan(operation: Operation, name: str, dtype: DType, options: Any, *shapes: Shape | None) -> Plan:
    """Planning would be a quarter of a small call's time."""
    return operation.plan_shapes(name, shapes, dtype, dict(options))
