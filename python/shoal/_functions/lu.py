"""LU factorization, and the solves, inverses and determinants built on it."""

from typing import Any, NamedTuple

import numpy as np

from .._dispatch import run
from .._operation import Array, Operand, Operation, Options, Out, Shape
from .systems import SolutionExResult, run_system

__all__ = [
    "DetExResult", "InvExResult", "LuExResult", "LuFactorExResult", "LuFactorResult", "LuResult", "SlogdetExResult",
    "SlogdetResult", "det", "det_ex", "inv", "inv_ex", "lu", "lu_ex", "lu_factor", "lu_factor_ex", "lu_solve",
    "lu_solve_ex", "slogdet", "slogdet_ex", "solve", "solve_ex",
]  # fmt: skip


class LuFactorResult(NamedTuple):
    LU: Array
    pivots: Array


class LuFactorExResult(NamedTuple):
    LU: Array
    pivots: Array
    info: Array


class LuResult(NamedTuple):
    P: Array
    L: Array
    U: Array


class LuExResult(NamedTuple):
    P: Array
    L: Array
    U: Array
    info: Array


class InvExResult(NamedTuple):
    inverse: Array
    info: Array


class DetExResult(NamedTuple):
    determinant: Array
    info: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SlogdetExResult(NamedTuple):
    sign: Array
    logabsdet: Array
    info: Array


def _factor_shapes(options: Options, a: Shape) -> tuple[Shape | None, Shape, Shape]:
    (m, n), k = a, min(a)
    return None if options.get("no_pivoting") else (m, m), (m, k), (k, n)


_A, _B, _PIVOTS, _SOLUTION = Operand("a"), Operand("b"), Operand("pivots", 1, "int"), Operand("solution")
_SINGULAR, _ZERO_PIVOT = "is singular: pivot {} is zero", "has a zero pivot at step {}"
LU_FACTOR = Operation("lu_factor", [_A], [Operand("lu"), _PIVOTS], lambda _, a: (a, (min(a),)), _ZERO_PIVOT)
LU = Operation("lu", [_A], [Operand("p"), Operand("l"), Operand("u")], _factor_shapes, _ZERO_PIVOT)
LU_SOLVE = Operation("lu_solve", [Operand("lu"), _PIVOTS, _B], [_SOLUTION], lambda _, _lu, _pivots, b: (b,), _SINGULAR)
SOLVE = Operation("solve", [_A, _B], [_SOLUTION], lambda _, _a, b: (b,), _SINGULAR)
INV = Operation("inv", [_A], [Operand("inverse")], lambda _, a: (a,), _SINGULAR)
DET = Operation("det", [_A], [Operand("determinant", 0)], lambda _, _a: ((),))
SLOGDET = Operation("slogdet", [_A], [Operand("sign", 0), Operand("logabsdet", 0, "real")], lambda _, _a: ((), ()))


def lu_factor(a: Any, *, pivot: bool = True, out: Out = None) -> LuFactorResult:
    """Factors a = P @ L @ U with partial pivoting, in LAPACK's format.

    Args:
        a: Shape (..., m, n).
        pivot: False keeps the rows in order. Errors can then grow without bound.

    Returns:
        `LU` holds U, and L without its unit diagonal. `pivots` holds min(m, n) int32: counting from 1, step k exchanged
        rows k and pivots[k]. SciPy counts from 0, so it takes `pivots - 1`.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or has a zero pivot.
    """
    return LuFactorResult(*run("lu_factor", LU_FACTOR, (a,), {"no_pivoting": not pivot}, True, out)[:2])


def lu_factor_ex(a: Any, *, pivot: bool = True, out: Out = None) -> LuFactorExResult:
    """`lu_factor` with `info` for each matrix.

    A positive info numbers the first zero pivot; with pivoting the factors are valid all the same. After any other
    failure they are NaN, and the pivots 1, 2, ...
    """
    return LuFactorExResult(*run("lu_factor", LU_FACTOR, (a,), {"no_pivoting": not pivot}, False, out))


def _separate_factors(a: Any, pivot: bool, check: bool, out: Out) -> LuExResult:
    if pivot:
        return LuExResult(*run("lu", LU, (a,), {}, check, out))
    p = None
    if isinstance(out, (tuple, list)) and out:
        p, *out = out
        if p is not None and getattr(p, "shape", None) != (0,):
            raise ValueError(f"lu: out for P must have shape (0,) with pivot=False, got {getattr(p, 'shape', p)}")
    _, lower, upper, info = run("lu", LU, (a,), {"no_pivoting": 1}, check, out)
    return LuExResult(lower[..., :0].reshape((0,)) if p is None else p, lower, upper, info)


def lu(a: Any, *, pivot: bool = True, out: Out = None) -> LuResult:
    """Factors a = P @ L @ U into a permutation, a unit lower triangle and an upper triangle; singular matrices too.

    Args:
        a: Shape (..., m, n). With k = min(m, n), P is (..., m, m), L is (..., m, k) and U is (..., k, n).
        pivot: False gives a = L @ U and an empty P. Errors can then grow without bound.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or has a zero pivot and `pivot` is False.
    """
    return LuResult(*_separate_factors(a, pivot, True, out)[:3])


def lu_ex(a: Any, *, pivot: bool = True, out: Out = None) -> LuExResult:
    """`lu` with `info` for each matrix. A failed matrix's factors are NaN."""
    return _separate_factors(a, pivot, False, out)


def lu_solve(lu: Any, pivots: Any, b: Any, *, adjoint: bool = False, out: Out = None) -> Array:
    """Solves a @ x = b, given the factors of `lu_factor` or of LAPACK's getrf.

    Args:
        lu: Shape (..., n, n).
        pivots: Shape (..., n), from 1 to n. Any other value is a ValueError on the CPU, and info -3 on a GPU.
        b: Shape (..., n, k), or one vector (n,). The batch axes of the three broadcast.
        adjoint: Solve with the conjugate transpose of a.

    Raises:
        LinAlgError: A system holds NaN or Inf, or is singular.
    """
    return run_system("lu_solve", LU_SOLVE, (lu, pivots), b, {"adjoint": bool(adjoint)}, True, out)[0]


def lu_solve_ex(lu: Any, pivots: Any, b: Any, *, adjoint: bool = False, out: Out = None) -> SolutionExResult:
    """`lu_solve` with `info` for each system. A failed system's solution is NaN."""
    return SolutionExResult(*run_system("lu_solve", LU_SOLVE, (lu, pivots), b, {"adjoint": bool(adjoint)}, False, out))


def solve(a: Any, b: Any, *, out: Out = None) -> Array:
    """Solves a @ x = b by LU factorization.

    Args:
        a: Shape (..., n, n). A matrix that is broadcast against many right-hand sides is factored once.
        b: Shape (..., n, k), or one vector (n,).

    Raises:
        LinAlgError: A system holds NaN or Inf, or has a pivot that is exactly zero.
    """
    return run_system("solve", SOLVE, (a,), b, {}, True, out)[0]


def solve_ex(a: Any, b: Any, *, out: Out = None) -> SolutionExResult:
    """`solve` with `info` for each system. A failed system's solution is NaN."""
    return SolutionExResult(*run_system("solve", SOLVE, (a,), b, {}, False, out))


def inv(a: Any, *, out: Out = None) -> Array:
    """The inverses of matrices of shape (..., n, n).

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or has a pivot that is exactly zero.
    """
    return run("inv", INV, (a,), {}, True, out)[0]


def inv_ex(a: Any, *, out: Out = None) -> InvExResult:
    """`inv` with `info` for each matrix. A failed matrix's inverse is NaN."""
    return InvExResult(*run("inv", INV, (a,), {}, False, out))


def _numbers(name: str, operation: Operation, a: Any, check: bool, out: Out) -> list[Array]:
    """The results of one NumPy matrix are scalars, as NumPy's are. Its info stays an array, like every other."""
    results = run(name, operation, (a,), {}, check, out)
    if out is None and type(first := results[0]) is np.ndarray and not first.ndim:
        results[0] = first[()]
        if operation is SLOGDET:
            results[1] = results[1][()]
    return results


def det(a: Any, *, out: Out = None) -> Array:
    """The determinants of matrices of shape (..., n, n), which are 0 for singular ones.

    Nothing overflows or underflows on the way. Where the determinant itself does, use `slogdet`.

    Raises:
        LinAlgError: A matrix holds NaN or Inf.
    """
    return _numbers("det", DET, a, True, out)[0]


def det_ex(a: Any, *, out: Out = None) -> DetExResult:
    """`det` with `info` for each matrix. A failed matrix's determinant is NaN."""
    return DetExResult(*_numbers("det", DET, a, False, out))


def slogdet(a: Any, *, out: Out = None) -> SlogdetResult:
    """det(a) = sign * exp(logabsdet) for matrices of shape (..., n, n). A singular one gives (0, -inf).

    Raises:
        LinAlgError: A matrix holds NaN or Inf.
    """
    return SlogdetResult(*_numbers("slogdet", SLOGDET, a, True, out)[:2])


def slogdet_ex(a: Any, *, out: Out = None) -> SlogdetExResult:
    """`slogdet` with `info` for each matrix. A failed matrix's results are NaN."""
    return SlogdetExResult(*_numbers("slogdet", SLOGDET, a, False, out))
