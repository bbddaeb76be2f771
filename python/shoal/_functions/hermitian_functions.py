"""Functions of Hermitian matrices."""

from typing import Any, NamedTuple

from .._dispatch import run
from .._operation import Array, Operand, Operation
from .arguments import Precision, number, precision_options

__all__ = [
    "FunctionExResult",
    "expmh",
    "expmh_ex",
    "invsqrtmh",
    "invsqrtmh_ex",
    "logmh",
    "logmh_ex",
    "powmh",
    "powmh_ex",
    "sqrtmh",
    "sqrtmh_ex",
]

FUNCTIONS = {"sqrtmh": 0, "invsqrtmh": 1, "logmh": 2, "expmh": 3, "powmh": 4}  # SHOAL_FUNCTION_*


class FunctionExResult(NamedTuple):
    result: Array
    info: Array


HERMITIAN_FUNCTION = Operation(
    "hermitian_function",
    [Operand("a")],
    [Operand("result")],
    lambda options, a: [a],
    "has eigenvalue {}, counted from the smallest, outside the function's domain; floor= raises it",
)
DERIVATIVE = Operation(
    "hermitian_function_derivative",
    [Operand("a"), Operand("direction")],
    [Operand("result")],
    lambda options, a, _: [a],
)


def _apply(name: str, check: bool, a: Any, floor: float | None, precision: Precision, p: float = 0) -> list[Array]:
    options = precision_options(name, precision) | {"function": FUNCTIONS[name], "power": number(name, "p", p)}
    if floor is not None:
        options |= {"use_floor": 1, "floor": number(name, "floor", floor)}
    return run(name, HERMITIAN_FUNCTION, (a,), options, check)


def sqrtmh(a: Any, *, floor: float | None = None, precision: Precision = None) -> Array:
    """The positive semidefinite square root of Hermitian matrices, from their eigendecomposition.

    Args:
        a: Shape (..., n, n). The lower triangle is read. Eigenvalues within (n + 16) * eps * norm(a) below zero count
            as zero.
        floor: Raises the eigenvalues to at least this.
        precision: "double" computes single-precision input in double precision and rounds.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or has a negative eigenvalue.
    """
    return _apply("sqrtmh", True, a, floor, precision)[0]


def sqrtmh_ex(a: Any, *, floor: float | None = None, precision: Precision = None) -> FunctionExResult:
    """`sqrtmh` with `info` for each matrix. A failed matrix's result is NaN."""
    return FunctionExResult(*_apply("sqrtmh", False, a, floor, precision))


def invsqrtmh(a: Any, *, floor: float | None = None, precision: Precision = None) -> Array:
    """The inverse square root of Hermitian positive definite matrices. The arguments are `sqrtmh`'s."""
    return _apply("invsqrtmh", True, a, floor, precision)[0]


def invsqrtmh_ex(a: Any, *, floor: float | None = None, precision: Precision = None) -> FunctionExResult:
    """`invsqrtmh` with `info` for each matrix. A failed matrix's result is NaN."""
    return FunctionExResult(*_apply("invsqrtmh", False, a, floor, precision))


def logmh(a: Any, *, floor: float | None = None, precision: Precision = None) -> Array:
    """The logarithm of Hermitian positive definite matrices. The arguments are `sqrtmh`'s."""
    return _apply("logmh", True, a, floor, precision)[0]


def logmh_ex(a: Any, *, floor: float | None = None, precision: Precision = None) -> FunctionExResult:
    """`logmh` with `info` for each matrix. A failed matrix's result is NaN."""
    return FunctionExResult(*_apply("logmh", False, a, floor, precision))


def expmh(a: Any, *, floor: float | None = None, precision: Precision = None) -> Array:
    """The exponential of Hermitian matrices. The arguments are `sqrtmh`'s."""
    return _apply("expmh", True, a, floor, precision)[0]


def expmh_ex(a: Any, *, floor: float | None = None, precision: Precision = None) -> FunctionExResult:
    """`expmh` with `info` for each matrix. A failed matrix's result is NaN."""
    return FunctionExResult(*_apply("expmh", False, a, floor, precision))


def powmh(a: Any, p: float, *, floor: float | None = None, precision: Precision = None) -> Array:
    """Hermitian matrices to the real power `p`. The other arguments are `sqrtmh`'s.

    Negative eigenvalues need a whole `p`, and zero needs `p >= 0`.
    """
    return _apply("powmh", True, a, floor, precision, p)[0]


def powmh_ex(a: Any, p: float, *, floor: float | None = None, precision: Precision = None) -> FunctionExResult:
    """`powmh` with `info` for each matrix. A failed matrix's result is NaN."""
    return FunctionExResult(*_apply("powmh", False, a, floor, precision, p))
