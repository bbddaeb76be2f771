"""Operations on NumPy's arrays, for the functions behind a gate (`_shoal.gate`)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _shoal
from .._libraries import HOST
from .._operation import Array, Operation, Options

UNUSUAL = "its arguments"


class Objection(Exception):
    """Leaves a call to the library after all. Its text is the reason in the report."""


def compute(operation: Operation, inputs: Sequence[Array], options: Options) -> list[Any]:
    """The results that are present, C-contiguous, and then info. The inputs have the operation's types."""
    try:
        _, shapes, dtypes = operation.remembered_plan("patch", inputs, inputs[0].dtype, options)
        results = [None if shape is None else np.empty(shape, t) for shape, t in zip(shapes, dtypes, strict=True)]
        arrays = [None if x is None else HOST.export(x) for x in inputs]
        _shoal.compute_without_lapack(operation.entry, arrays + results, operation.ranks, options)
    except ValueError as error:  # shapes that do not fit together, which the library will say in its own words
        raise Objection(UNUSUAL) from error
    return [x for x in results if x is not None]


def laid_out(x: Array, axes: Sequence[int]) -> Array:
    """x with `axes` in memory from the outermost to the innermost."""
    if list(axes) == sorted(axes):
        return np.asarray(x, order="C")
    return np.ascontiguousarray(x.transpose(axes)).transpose(np.argsort(axes))


def axes_in_memory(x: Array) -> list[int]:
    return sorted(range(x.ndim), key=lambda axis: -x.strides[axis])


def barely_complex(a: Array, w: Array) -> Array:
    """The real matrices on which it depends whether the eigenvalues `w` of the batch count as real.

    Rounding can turn a repeated eigenvalue into a complex pair. The library must decide there, since the type of its
    results follows.
    """
    none = np.zeros(w.shape[:-1], bool)
    if a.dtype.kind == "c" or not w.imag.any():
        return none
    heights = abs(w.imag).max(-1)
    return none if (heights > np.finfo(a.dtype).eps ** 0.25 * abs(a).max((-2, -1))).any() else heights > 0
