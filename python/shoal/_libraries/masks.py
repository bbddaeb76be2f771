"""Finds masks, which a conversion to a plain array would drop without a word."""

import functools
from typing import Any

from .. import _shoal


@functools.lru_cache(maxsize=64)
def is_masked_type(kind: type) -> bool:
    """NumPy's, PyTorch's or Astropy's. They are known by name, so that none need be imported."""
    return any(base.__name__ in ("MaskedArray", "MaskedTensor", "MaskedNDArray") for base in kind.__mro__)


def has_mask(x: Any) -> bool:
    """Whether x is a masked array, or lists that hold one."""
    return any(map(is_masked_type, _shoal.leaf_types(x)))


def refusal(name: str, argument: str) -> TypeError:
    return TypeError(f"{name}: {argument} must not be a masked array or hold one; fill it, with NaN to flag a matrix")
