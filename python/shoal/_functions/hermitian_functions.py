"""Functions of Hermitian matrices."""

from numbers import Real
from typing import Any, NamedTuple

from .._dispatch import as_array, run
from .._operation import Array, Operand, Operation, Out
from .arguments import Precision, number, precision_options, without_promotion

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


_PARAMETERS = Operand("floor", 0, "real", optional=True), Operand("p", 0, "real", optional=True)
HERMITIAN_FUNCTION = Operation(
    "hermitian_function",
    [Operand("a"), *_PARAMETERS],
    [Operand("result")],
    lambda options, a, *_: [a],
    "has eigenvalue {}, counted from the smallest, outside the function's domain; floor= raises it",
)
DERIVATIVE = Operation(
    "hermitian_function_derivative",
    [Operand("a"), *_PARAMETERS, Operand("direction")],
    [Operand("result")],
    lambda options, a, *_: [a],
)


def _apply(
    name: str, check: bool, out: Out, a: Any, floor: Any, relative_floor: Any, precision: Precision, p: Any = 0.0
) -> list[Array]:
    """Numbers become options, and arrays operands."""
    options = precision_options(name, precision) | {"function": FUNCTIONS[name]}
    if relative_floor is not None:
        if floor is not None:
            raise ValueError(f"{name}: give floor or relative_floor, not both")
        floor, options["relative_floor"] = relative_floor, 1
    if isinstance(p, (float, Real)) or p is None:
        options["power"], p = number(name, "p", p), None
    else:
        p = without_promotion(a := as_array(a), p)
    if floor is not None and isinstance(floor, Real):
        options["use_floor"], options["floor"], floor = 1, float(floor), None
    elif floor is not None:
        floor = without_promotion(a := as_array(a), floor)
    return run(name, HERMITIAN_FUNCTION, (a, floor, p), options, check, out)


def sqrtmh(
    a: Any, *, floor: Any = None, relative_floor: Any = None, precision: Precision = None, out: Out = None
) -> Array:
    """The positive semidefinite square root of Hermitian matrices, from their eigendecomposition.

    Args:
        a: Shape (..., n, n). The lower triangle is read. Eigenvalues within (n + 16) * eps * norm(a) below zero count
            as zero.
        floor: Raises the eigenvalues to at least this: a number, or an array that broadcasts with the batch.
        relative_floor: In place of `floor`: the same, as a fraction of each matrix's largest eigenvalue.
        precision: "double" computes single-precision input in double precision and rounds.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or has a negative eigenvalue.
    """
    return _apply("sqrtmh", True, out, a, floor, relative_floor, precision)[0]


def sqrtmh_ex(
    a: Any, *, floor: Any = None, relative_floor: Any = None, precision: Precision = None, out: Out = None
) -> FunctionExResult:
    """`sqrtmh` with `info` for each matrix. A failed matrix's result is NaN."""
    return FunctionExResult(*_apply("sqrtmh", False, out, a, floor, relative_floor, precision))


def invsqrtmh(
    a: Any, *, floor: Any = None, relative_floor: Any = None, precision: Precision = None, out: Out = None
) -> Array:
    """The inverse square root of Hermitian positive definite matrices. The arguments are `sqrtmh`'s."""
    return _apply("invsqrtmh", True, out, a, floor, relative_floor, precision)[0]


def invsqrtmh_ex(
    a: Any, *, floor: Any = None, relative_floor: Any = None, precision: Precision = None, out: Out = None
) -> FunctionExResult:
    """`invsqrtmh` with `info` for each matrix. A failed matrix's result is NaN."""
    return FunctionExResult(*_apply("invsqrtmh", False, out, a, floor, relative_floor, precision))


def logmh(
    a: Any, *, floor: Any = None, relative_floor: Any = None, precision: Precision = None, out: Out = None
) -> Array:
    """The logarithm of Hermitian positive definite matrices. The arguments are `sqrtmh`'s."""
    return _apply("logmh", True, out, a, floor, relative_floor, precision)[0]


def logmh_ex(
    a: Any, *, floor: Any = None, relative_floor: Any = None, precision: Precision = None, out: Out = None
) -> FunctionExResult:
    """`logmh` with `info` for each matrix. A failed matrix's result is NaN."""
    return FunctionExResult(*_apply("logmh", False, out, a, floor, relative_floor, precision))


def expmh(
    a: Any, *, floor: Any = None, relative_floor: Any = None, precision: Precision = None, out: Out = None
) -> Array:
    """The exponential of Hermitian matrices. The arguments are `sqrtmh`'s."""
    return _apply("expmh", True, out, a, floor, relative_floor, precision)[0]


def expmh_ex(
    a: Any, *, floor: Any = None, relative_floor: Any = None, precision: Precision = None, out: Out = None
) -> FunctionExResult:
    """`expmh` with `info` for each matrix. A failed matrix's result is NaN."""
    return FunctionExResult(*_apply("expmh", False, out, a, floor, relative_floor, precision))


def powmh(
    a: Any, p: Any, *, floor: Any = None, relative_floor: Any = None, precision: Precision = None, out: Out = None
) -> Array:
    """Hermitian matrices to the real power `p`, a number or an array that broadcasts with the batch.

    The other arguments are `sqrtmh`'s. Negative eigenvalues need a whole `p`, and zero needs `p >= 0`.
    """
    return _apply("powmh", True, out, a, floor, relative_floor, precision, p)[0]


def powmh_ex(
    a: Any, p: Any, *, floor: Any = None, relative_floor: Any = None, precision: Precision = None, out: Out = None
) -> FunctionExResult:
    """`powmh` with `info` for each matrix. A failed matrix's result is NaN."""
    return FunctionExResult(*_apply("powmh", False, out, a, floor, relative_floor, precision, p))
