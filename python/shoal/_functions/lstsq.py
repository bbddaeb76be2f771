"""Linear least squares."""

import sys
from typing import Any, Literal, NamedTuple

from .._dispatch import as_array, run
from .._operation import Array, Operand, Operation, Options, Out, Shape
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


def _shapes(options: Options, a: Shape, b: Shape, weights: Shape | None = None) -> tuple[Shape, ...]:
    if b[0] != a[0]:
        raise ValueError(f"lstsq: b must have the {a[0]} rows of a, got {b[0]}")
    if weights is not None and weights[0] != a[0]:
        raise ValueError(f"lstsq: weights must have an entry for each of the {a[0]} rows of a, got {weights[0]}")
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
LSTSQ_WEIGHTED = Operation(
    "lstsq_weighted",
    [*LSTSQ.inputs, Operand("weights", 1, "real")],
    LSTSQ.outputs,
    _shapes,
    LSTSQ.cause,
    "holds NaN or Inf, or has a weight that is negative or not finite",
)


def _solve(a: Any, b: Any, rcond: float | None, driver: Driver, weights: Any, check: bool, out: Out) -> list[Array]:
    choice("lstsq", "driver", driver, (None, "gels", "gelsd", "gelss", "gelsy"))
    options: Options = {"driver": 1} if driver == "gels" else {}
    if rcond is not None:
        options["rcond"] = number("lstsq", "rcond", rcond) or sys.float_info.min  # C takes 0 for none, and this for 0
    vector = (b := as_array(b)).ndim == 1
    inputs = (a, b[:, None] if vector else b) + (() if weights is None else (weights,))
    operation = LSTSQ if weights is None else LSTSQ_WEIGHTED
    return run("lstsq", operation, inputs, options, check, out, "column" if vector else None)


def lstsq(
    a: Any, b: Any, rcond: float | None = None, *, driver: Driver = None, weights: Any = None, out: Out = None
) -> LstsqResult:
    """The shortest x that minimizes norm(a @ x - b), for each column of b.

    Args:
        a: Shape (..., m, n), tall or wide.
        b: Shape (..., m, nrhs), or (m,) for one vector. Its batch axes broadcast with those of `a`.
        rcond: Singular values of at most this times the largest count as zero. None is max(m, n) * eps, but at least
            5 eps and at most 100 eps. A negative number is eps.
        driver: "gels" is the faster route through QR, for matrices of full rank: one with a diagonal entry of R that is
            at most `rcond` times the largest fails. None, "gelsd", "gelss" and "gelsy" all take the SVD, at any rank.
        weights: Shape (..., m). Minimizes sum(weights * abs(a @ x - b) ** 2): the results are those for the rows scaled
            by sqrt(weights). A weight of zero drops its row, even if that holds NaN.

    Returns:
        `solution` (..., n, nrhs), or (..., n) for a vector; `residuals` (..., nrhs), the squared norms of a @ x - b at
        any shape and rank; `rank` (...); and `singular_values` (..., min(m, n)), or (..., 0) with "gels". A residual
        or singular value that is too large for the type is Inf.

    Raises:
        LinAlgError: `a` or `b` holds NaN or Inf, a weight is negative or not finite, the solution overflows, or "gels"
            meets a matrix without full rank.
    """
    return LstsqResult(*_solve(a, b, rcond, driver, weights, True, out)[:4])


def lstsq_ex(
    a: Any, b: Any, rcond: float | None = None, *, driver: Driver = None, weights: Any = None, out: Out = None
) -> LstsqExResult:
    """`lstsq` with `info` for each matrix. A failed matrix has rank 0, and its other results are NaN."""
    return LstsqExResult(*_solve(a, b, rcond, driver, weights, False, out))
