"""Linear least squares."""

import sys
from typing import Any, Literal, NamedTuple

from .._dispatch import as_array, run
from .._operation import Array, Operand, Operation, Options, Shape
from .arguments import choice, number

__all__ = ["LstsqExResult", "LstsqResult", "lstsq", "lstsq_ex"]

Driver = Literal["gels", "gelsd", "gelss", "gelsy"] | None


class LstsqResult(NamedTuple):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array


class LstsqExResult(NamedTuple):
    solution: Array
    residuals: Array
    rank: Array
    singular_values: Array
    info: Array


def _shapes(options: Options, a: Shape, b: Shape) -> tuple[Shape, ...]:
    if b[0] != a[0]:
        raise ValueError(f"lstsq: b must have the {a[0]} rows of a, got {b[0]}")
    return (a[1], b[1]), (b[1],), (), (0 if options.get("driver") else min(a),)


LSTSQ = Operation(
    "lstsq",
    [Operand("a"), Operand("b")],
    [
        Operand("solution"),
        Operand("residuals", 1, "real"),
        Operand("rank", 0, "int"),
        Operand("singular_values", 1, "real"),
    ],
    _shapes,
    "lacks the full rank that driver 'gels' needs: diagonal entry {} of R is at most rcond times the largest",
)


def _solve(a: Any, b: Any, rcond: float | None, driver: Driver, check: bool) -> list[Array]:
    choice("lstsq", "driver", driver, (None, "gels", "gelsd", "gelss", "gelsy"))
    options: Options = {"driver": 1} if driver == "gels" else {}
    if rcond is not None:
        options["rcond"] = number("lstsq", "rcond", rcond) or sys.float_info.min  # C takes 0 for none, and this for 0
    if (b := as_array(b)).ndim != 1:
        return run("lstsq", LSTSQ, (a, b), options, check)
    solution, *others = run("lstsq", LSTSQ, (a, b[:, None]), options, check)
    return [solution[..., 0], *others]


def lstsq(a: Any, b: Any, rcond: float | None = None, *, driver: Driver = None) -> LstsqResult:
    """The shortest x that minimizes norm(a @ x - b), for each column of b.

    Args:
        a: Shape (..., m, n), tall or wide.
        b: Shape (..., m, nrhs), or (m,) for one vector. Its batch axes broadcast with those of `a`.
        rcond: Singular values of at most this times the largest count as zero. None is max(m, n) * eps, but at least
            5 eps and at most 100 eps. A negative number is eps.
        driver: "gels" is the faster route through QR, for matrices of full rank: one with a diagonal entry of R that is
            at most `rcond` times the largest fails. None, "gelsd", "gelss" and "gelsy" all take the SVD, at any rank.

    Returns:
        `solution` (..., n, nrhs), or (..., n) for a vector; `residuals` (..., nrhs), the squared norms of a @ x - b at
        any shape and rank; `rank` (...); and `singular_values` (..., min(m, n)), or (..., 0) with "gels". A residual
        or singular value that is too large for the type is Inf.

    Raises:
        LinAlgError: `a` or `b` holds NaN or Inf, the solution overflows, or "gels" meets a matrix without full rank.
    """
    return LstsqResult(*_solve(a, b, rcond, driver, True)[:4])


def lstsq_ex(a: Any, b: Any, rcond: float | None = None, *, driver: Driver = None) -> LstsqExResult:
    """`lstsq` with `info` for each matrix. A failed matrix has rank 0, and its other results are NaN."""
    return LstsqExResult(*_solve(a, b, rcond, driver, False))
