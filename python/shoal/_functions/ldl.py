"""The Bunch-Kaufman factorization of symmetric and Hermitian indefinite matrices, and solves with it."""

from typing import Any, NamedTuple

from .._dispatch import run
from .._operation import Array, Operand, Operation, Options, Out
from .systems import SolutionExResult, run_system

__all__ = ["LdlFactorExResult", "LdlFactorResult", "ldl_factor", "ldl_factor_ex", "ldl_solve", "ldl_solve_ex"]


class LdlFactorResult(NamedTuple):
    LD: Array
    pivots: Array


class LdlFactorExResult(NamedTuple):
    LD: Array
    pivots: Array
    info: Array


_FACTORS = [Operand("ld"), Operand("pivots", 1, "int")]
_SINGULAR = "is singular: pivot {} is zero"
LDL_FACTOR = Operation("ldl_factor", [Operand("a")], _FACTORS, lambda _options, a: (a, a[:1]), _SINGULAR)
LDL_SOLVE = Operation(
    "ldl_solve", [*_FACTORS, Operand("b")], [Operand("solution")], lambda _options, _ld, _pivots, b: (b,), _SINGULAR
)


def _options(hermitian: bool, upper: bool) -> Options:
    return {"hermitian": bool(hermitian), "upper": bool(upper)}


def ldl_factor(a: Any, *, hermitian: bool = False, upper: bool = False, out: Out = None) -> LdlFactorResult:
    """Factors symmetric matrices as L D L^T with interchanges, where D has 1 x 1 and 2 x 2 blocks.

    `LD` and `pivots` are as LAPACK's sytrf and hetrf leave them, with zeros in the other triangle.

    Args:
        a: Shape (..., n, n). One triangle is read.
        hermitian: Complex `a` is Hermitian instead of symmetric; the imaginary part of its diagonal is not read.
        upper: Read the upper triangle, and factor as U D U^T.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or is singular.
    """
    ld, pivots, _ = run("ldl_factor", LDL_FACTOR, (a,), _options(hermitian, upper), True, out)
    return LdlFactorResult(ld, pivots)


def ldl_factor_ex(a: Any, *, hermitian: bool = False, upper: bool = False, out: Out = None) -> LdlFactorExResult:
    """`ldl_factor` with `info` for each matrix. The factors of a singular matrix are valid."""
    return LdlFactorExResult(*run("ldl_factor", LDL_FACTOR, (a,), _options(hermitian, upper), False, out))


def ldl_solve(ld: Any, pivots: Any, b: Any, *, hermitian: bool = False, upper: bool = False, out: Out = None) -> Array:
    """Solves a @ x = b, given `ld, pivots = ldl_factor(a)` or LAPACK's factors.

    Args:
        ld: Shape (..., n, n). One triangle is read.
        pivots: Shape (..., n).
        b: Shape (..., n, k), or one vector (n,). The batch axes of the three broadcast.
        hermitian: As it was for the factorization.
        upper: Likewise.

    Raises:
        LinAlgError: A system holds NaN or Inf, or is singular.
        ValueError: Pivots on the host are not those of a factorization. On a GPU that is a LinAlgError.
    """
    return run_system("ldl_solve", LDL_SOLVE, (ld, pivots), b, _options(hermitian, upper), True, out)[0]


def ldl_solve_ex(
    ld: Any, pivots: Any, b: Any, *, hermitian: bool = False, upper: bool = False, out: Out = None
) -> SolutionExResult:
    """`ldl_solve` with `info` for each system. A failed system's solution is NaN."""
    return SolutionExResult(
        *run_system("ldl_solve", LDL_SOLVE, (ld, pivots), b, _options(hermitian, upper), False, out)
    )
