"""The Cholesky factorization, and solves with it."""

from typing import Any, NamedTuple

from .._dispatch import run
from .._operation import Array, Operand, Operation, Out
from .systems import SolutionExResult, run_system

__all__ = [
    "CholeskyExResult",
    "CholeskyInverseExResult",
    "cholesky",
    "cholesky_ex",
    "cholesky_inverse",
    "cholesky_inverse_ex",
    "cholesky_solve",
    "cholesky_solve_ex",
]


class CholeskyExResult(NamedTuple):
    factor: Array
    info: Array


class CholeskyInverseExResult(NamedTuple):
    inverse: Array
    info: Array


_SINGULAR = "is singular: entry {} of its factor's diagonal is zero"
CHOLESKY = Operation(
    "cholesky",
    [Operand("a")],
    [Operand("factor")],
    lambda _options, a: (a,),
    "is not positive definite, from its leading minor of order {} on",
)
CHOLESKY_SOLVE = Operation(
    "cholesky_solve", [Operand("factor"), Operand("b")], [Operand("solution")], lambda _options, _a, b: (b,), _SINGULAR
)
CHOLESKY_INVERSE = Operation(
    "cholesky_inverse", [Operand("factor")], [Operand("inverse")], lambda _options, factor: (factor,), _SINGULAR
)


def cholesky(a: Any, *, upper: bool = False, out: Out = None) -> Array:
    """The lower triangular factor of Hermitian positive definite matrices: a = factor @ factor.conj().T.

    Args:
        a: Shape (..., n, n). The lower triangle is read, without the imaginary part of the diagonal.
        upper: Read the upper triangle instead, and return the upper factor: a = factor.conj().T @ factor.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or is not positive definite.
    """
    return run("cholesky", CHOLESKY, (a,), {"upper": bool(upper)}, True, out)[0]


def cholesky_ex(a: Any, *, upper: bool = False, out: Out = None) -> CholeskyExResult:
    """`cholesky` with `info`: the order of the first minor that is not positive definite. A failed factor is NaN."""
    return CholeskyExResult(*run("cholesky", CHOLESKY, (a,), {"upper": bool(upper)}, False, out))


def cholesky_solve(b: Any, factor: Any, upper: bool = False, *, out: Out = None) -> Array:
    """Solves a @ x = b, given `factor = cholesky(a, upper=upper)`.

    Args:
        b: Shape (..., n, k), or one vector (n,). Its batch axes broadcast with the factor's.
        factor: Shape (..., n, n). One triangle is read.
        upper: Whether `factor` is the upper factor.

    Raises:
        LinAlgError: A system holds NaN or Inf, or has a zero on its factor's diagonal.
    """
    return run_system("cholesky_solve", CHOLESKY_SOLVE, (factor,), b, {"upper": bool(upper)}, True, out)[0]


def cholesky_solve_ex(b: Any, factor: Any, upper: bool = False, *, out: Out = None) -> SolutionExResult:
    """`cholesky_solve` with `info` for each system. A failed system's solution is NaN."""
    return SolutionExResult(
        *run_system("cholesky_solve", CHOLESKY_SOLVE, (factor,), b, {"upper": bool(upper)}, False, out)
    )


def cholesky_inverse(factor: Any, upper: bool = False, *, out: Out = None) -> Array:
    """The inverse of a, which is exactly Hermitian, given `factor = cholesky(a, upper=upper)`.

    Raises:
        LinAlgError: A factor holds NaN or Inf, or has a zero on its diagonal.
    """
    return run("cholesky_inverse", CHOLESKY_INVERSE, (factor,), {"upper": bool(upper)}, True, out)[0]


def cholesky_inverse_ex(factor: Any, upper: bool = False, *, out: Out = None) -> CholeskyInverseExResult:
    """`cholesky_inverse` with `info` for each matrix. A failed matrix's inverse is NaN."""
    return CholeskyInverseExResult(
        *run("cholesky_inverse", CHOLESKY_INVERSE, (factor,), {"upper": bool(upper)}, False, out)
    )
