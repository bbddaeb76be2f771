"""Which bytes an array covers, on any device."""

from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numpy as np

from .._operation import Shape

_MOST_WORK = 100_000  # an exact test of overlap can take exponential time


class Footprint(NamedTuple):
    address: int
    axes: list[tuple[int, int]]  # the length, and the stride in bytes or 0 if the length is 1
    item_bytes: int
    addressable: bool  # by the C ABI, as it is
    bounds: tuple[int, int]

    @classmethod
    def of(cls, address: int, shape: Shape, strides: Shape, item_bytes: int, addressable: bool) -> Self:
        axes = [(length, stride if length > 1 else 0) for length, stride in zip(shape, strides, strict=True)]
        low, high = address, address + item_bytes
        for length, stride in axes:
            low, high = (low, high + (length - 1) * stride) if stride > 0 else (low + (length - 1) * stride, high)
        return cls(address, axes, item_bytes, addressable, (0, 0) if 0 in shape else (low, high))

    def is_same(self, other: Self) -> bool:
        return self == other and self.addressable

    def is_near(self, other: Self) -> bool:
        """Whether the ranges from their first to their last bytes meet."""
        return self.bounds[0] < other.bounds[1] and other.bounds[0] < self.bounds[1]

    def overlaps(self, other: Self) -> bool:
        shares: Any = np.may_share_memory
        return self.is_near(other) and bool(shares(self._stand_in(), other._stand_in(), _MOST_WORK))

    def overlaps_itself(self) -> bool:
        """Or may: each stride must step over all that the shorter ones reach."""
        reach = self.item_bytes
        for stride, length in sorted((abs(stride), length) for length, stride in self.axes if length > 1):
            if stride < reach:
                return self.bounds != (0, 0)
            reach += (length - 1) * stride
        return False

    def is_dense(self) -> bool:
        """In row-major order."""
        reach = self.item_bytes
        for length, stride in reversed(self.axes):
            if length > 1 and stride != reach:
                return False
            reach *= length
        return True

    def _stand_in(self) -> Any:
        """An array for NumPy to do arithmetic on addresses with. It must never be read."""
        shape, strides = (tuple(axis[k] for axis in self.axes) for k in (0, 1))
        described = {
            "data": (self.address, True),
            "shape": shape,
            "strides": strides,
            "typestr": f"|V{self.item_bytes}",
        }
        return np.asarray(SimpleNamespace(__array_interface__=described))
