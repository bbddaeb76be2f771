"""The exponential of general matrices."""

from typing import Any, NamedTuple

from .._dispatch import run
from .._operation import Array, Operand, Operation, Out

__all__ = ["ExpmExResult", "expm", "expm_ex"]


class ExpmExResult(NamedTuple):
    result: Array
    info: Array


EXPM = Operation("expm", [Operand("a")], [Operand("result")], lambda _options, a: (a,))
EXPM_DERIVATIVE = Operation(
    "expm_derivative", [Operand("a"), Operand("direction")], [Operand("result")], lambda _options, a, _direction: (a,)
)


def expm(a: Any, *, out: Out = None) -> Array:
    """The matrix exponential of (..., n, n), as `scipy.linalg.expm`.

    Each matrix is scaled by its own power of two, so a batch may mix any norms. Entries that decay below the range of
    the type become zero.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or its exponential overflows.
    """
    return run("expm", EXPM, (a,), {}, True, out)[0]


def expm_ex(a: Any, *, out: Out = None) -> ExpmExResult:
    """`expm` with `info` for each matrix. A failed matrix's result is NaN."""
    return ExpmExResult(*run("expm", EXPM, (a,), {}, False, out))
