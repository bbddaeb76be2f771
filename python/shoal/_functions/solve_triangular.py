"""Triangular systems."""

from typing import Any

from .._operation import Array, Operand, Operation, Options, Out
from .systems import SolutionExResult, run_system

__all__ = ["SolutionExResult", "solve_triangular", "solve_triangular_ex"]

SOLVE_TRIANGULAR = Operation(
    "solve_triangular",
    [Operand("a"), Operand("b")],
    [Operand("solution")],
    lambda _options, _a, b: (b,),
    "is singular: entry {} of its diagonal is zero",
)


def _solve(
    name: str, check: bool, out: Out, a: Any, b: Any, upper: bool, left: bool, unitriangular: bool
) -> list[Array]:
    options: Options = {"upper": bool(upper), "right": not left, "unit_diagonal": bool(unitriangular)}
    return run_system(name, SOLVE_TRIANGULAR, (a,), b, options, check, out)


def solve_triangular(
    a: Any, b: Any, *, upper: bool, left: bool = True, unitriangular: bool = False, out: Out = None
) -> Array:
    """Solves a @ x = b for triangular matrices.

    Args:
        a: Shape (..., n, n). One triangle is read.
        b: Shape (..., n, k), or (..., k, n) if not `left`, or one vector (n,). Its batch axes broadcast with a's.
        upper: Whether `a` is upper triangular.
        left: False solves x @ a = b.
        unitriangular: Take the diagonal as 1, without reading it.

    Raises:
        LinAlgError: A system holds NaN or Inf, or has a zero on its diagonal.
    """
    return _solve("solve_triangular", True, out, a, b, upper, left, unitriangular)[0]


def solve_triangular_ex(
    a: Any, b: Any, *, upper: bool, left: bool = True, unitriangular: bool = False, out: Out = None
) -> SolutionExResult:
    """`solve_triangular` with `info` for each system. A failed system's solution is NaN."""
    return SolutionExResult(*_solve("solve_triangular", False, out, a, b, upper, left, unitriangular))
