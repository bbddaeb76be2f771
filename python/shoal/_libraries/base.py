"""What Shoal needs of an array library."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _shoal
from .._operation import Array, DType, Operation, Options, Shape
from .footprint import Footprint

CPU = -1
INT32_RANGE = (-(2**31), 2**31 - 1)  # wider integers are clipped to it, so that one out of range stays out of range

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

    share: Callable[[Array], Any] | None = None  # `export` for a result; None if that is a buffer as it is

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

    @abstractmethod
    def footprint(self, x: Array) -> Footprint | None:
        """None if x is not plain memory."""

    def has_dtype(self, x: Array, dtype: DType) -> bool:
        return bool(x.dtype == dtype)

    def for_writing(self, name: str, label: str, x: Array, inputs: Sequence[Array]) -> Array:
        """x, or a plain view of it. Raises if the results of these inputs must not be written there."""
        return x

    def announce_writes(self, arrays: Sequence[Array]) -> None:
        """Is told of the arrays that the C ABI is about to write into."""

    def copy(self, x: Array, target: Array) -> None:
        target[...] = x

    def apply(
        self,
        name: str,
        operation: Operation,
        arrays: Sequence[Array],
        dtype: DType,
        options: Options,
        into: Sequence[Array] = (),
    ) -> tuple[list[Array], bool]:
        """`into` may hold an array for each result, or None for a fresh one."""
        _, shapes, dtypes = operation.remembered_plan(name, arrays, dtype, options)
        like, export, share = arrays[0], self.export, self.share
        results, exported = [*into] or [None] * len(shapes), [None if x is None else export(x) for x in arrays]
        for k, shape in enumerate(shapes):
            if results[k] is None and shape is not None:
                results[k] = self.empty(shape, dtypes[k], like)
            exported.append(results[k] if share is None or shape is None else share(results[k]))
        device, stream, allocate = self.placement(name, like)
        return results, _shoal.run(name, operation.entry, exported, operation.ranks, options, device, stream, allocate)

    def once(self, change: Callable[[Array], Array], x: Array, strides: Shape) -> Array:
        """change(x), for a copy or another change of each element, without repeating it along broadcast axes."""
        if 0 not in strides:
            return change(x)
        return self.broadcast(change(x[tuple(slice(None if stride else 1) for stride in strides)]), x.shape)
