"""The batched calls of scipy.linalg, under SciPy's names for the functions and their parameters.

Each takes finite arrays of one floating-point type and returns SciPy's results. It objects wherever SciPy would raise
or warn. A call with a parameter that is not named here stays with SciPy.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._functions.cholesky import CHOLESKY, CHOLESKY_SOLVE
from .._functions.eig import COMPLEX_SCHUR, EIG, SCHUR
from .._functions.eigh import EIGH, EIGH_GENERALIZED
from .._functions.expm import EXPM
from .._functions.lstsq import LSTSQ
from .._functions.lu import DET, INV, LU_FACTOR, LU_SOLVE, SOLVE
from .._functions.qr import PIVOTED_QR, QR
from .._functions.solve_triangular import SOLVE_TRIANGULAR
from .._functions.svd import PINV, POLAR, SVD
from .._operation import INT32, Array, Operation, Options
from .arrays import UNUSUAL, Objection, barely_complex, compute

Results = list[Array]
FUNCTIONS: dict[str, Callable[..., Results]] = {}
_TRANSPOSITIONS: dict[Any, Options] = {0: {}, 1: {"transpose": 1}, 2: {"adjoint": 1}}
_TRANSPOSITIONS |= dict(zip("NTC", _TRANSPOSITIONS.values(), strict=True))


def _served(function: Callable[..., Results]) -> Callable[..., Results]:
    FUNCTIONS[function.__name__] = function
    return function


def _expect(condition: Any) -> None:
    if not condition:
        raise Objection(UNUSUAL)


def _run(operation: Operation, inputs: Sequence[Array], **options: float) -> Results:
    *results, info = compute(operation, inputs, options)
    if info.any():
        raise Objection("a matrix failed")
    return results


def _solve(operation: Operation, inputs: Sequence[Array], b: Array, **options: float) -> Results:
    (x,) = _run(operation, (*inputs, b[:, None] if b.ndim == 1 else b), **options)
    return [x.reshape(x.shape[:-1]) if b.ndim == 1 else x]


def _transposition(trans: Any) -> Options:
    _expect(isinstance(trans, int | str) and trans in _TRANSPOSITIONS)
    return _TRANSPOSITIONS[trans]


def _cutoff(a: Array, rtol: Any) -> float:
    _expect(rtol is None or (isinstance(rtol, float) and 0 < rtol < 1))
    return float(rtol or max(a.shape[-2:]) * np.finfo(a.dtype).eps)


def _whole(a: Array, assume_a: Any, lower: bool) -> Array:
    """The matrices that SciPy takes `a` for."""
    if assume_a in (None, "gen", "general"):
        return a
    _expect(assume_a in ("sym", "symmetric", "her", "hermitian", "pos", "positive definite"))
    if assume_a.startswith("pos"):
        cholesky(a, lower)
    below, symmetric = np.tri(a.shape[-1], dtype=bool), assume_a.startswith("sym")
    _expect(a.shape[-2] == a.shape[-1] and (symmetric or not a.diagonal(0, -2, -1).imag.any()))
    return np.where(below if lower else below.T, a, a.mT if symmetric else a.conj().mT)


def _well_conditioned_inverse(a: Array) -> Array:
    """SciPy warns if its estimate of ‖a‖ ‖a⁻¹‖, which is never too high, exceeds 1 / eps."""
    (inverse,) = _run(INV, (a,))
    limit = 0.5 / np.finfo(a.dtype).eps
    with np.errstate(all="ignore"):
        # n times the product of the Frobenius norms bounds those of the others, and is quicker to find.
        squares = [np.einsum("...ij,...ij->...", x, x.conj()).real for x in (a, inverse)]
        doubtful = ~((a.shape[-1] * np.sqrt(squares[0] * squares[1]) < limit) & (np.minimum(*squares) > 0))
        if doubtful.any():
            sizes = abs(a[doubtful]), abs(inverse[doubtful])
            if not all((sizes[0].sum(k).max(-1) * sizes[1].sum(k).max(-1) < limit).all() for k in (-2, -1)):
                raise Objection("a matrix is ill-conditioned")
    return inverse


@_served
def cholesky(a: Array, lower: bool = False) -> Results:
    return _run(CHOLESKY, (a,), upper=not lower)


@_served
def cho_factor(a: Array, lower: bool = False) -> Results:
    (factor,), below = cholesky(a, lower), np.tri(a.shape[-1], dtype=bool)
    return [np.where(below if lower else below.T, factor, a), np.full(a.shape[:-2], lower)]


@_served
def cho_solve(c_and_lower: tuple[Array, Any], b: Array) -> Results:
    factor, lower = c_and_lower
    _expect(np.all(lower) == np.any(lower))
    return _solve(CHOLESKY_SOLVE, (factor,), b, upper=not np.any(lower))


@_served
def lu_factor(a: Array) -> Results:
    lu, pivots = _run(LU_FACTOR, (a,))
    return [lu, pivots - 1]


@_served
def lu_solve(lu_and_piv: tuple[Array, Array], b: Array, trans: Any = 0) -> Results:
    lu, pivots = lu_and_piv
    _expect(isinstance(pivots, np.ndarray) and pivots.dtype.kind == "i")
    return _solve(LU_SOLVE, (lu, (pivots + 1).astype(INT32)), b, **_transposition(trans))


@_served
def solve(a: Array, b: Array, lower: bool = False, assume_a: Any = None) -> Results:
    _well_conditioned_inverse(a := _whole(a, assume_a, lower))
    return _solve(SOLVE, (a,), b)


@_served
def solve_triangular(a: Array, b: Array, trans: Any = 0, lower: bool = False, unit_diagonal: bool = False) -> Results:
    options = _transposition(trans)
    return _solve(SOLVE_TRIANGULAR, (a,), b, upper=not lower, unit_diagonal=bool(unit_diagonal), **options)


@_served
def inv(a: Array, assume_a: Any = None) -> Results:
    _expect(assume_a in (None, "gen", "general"))
    return [_well_conditioned_inverse(a)]


@_served
def lstsq(a: Array, b: Array) -> Results:
    """Of a matrix that is nearly singular, rounding decides the rank and so the shape of the residuals."""
    m, n = a.shape[-2:]
    x, residuals, rank, s = _run(LSTSQ, (a, b[:, None] if b.ndim == 1 else b))
    if (rank < min(m, n)).any() or not np.isfinite(residuals).all():
        raise Objection("a matrix is ill-conditioned")
    if b.ndim == 1:
        x = x[..., 0]
    return [x, residuals[..., :0] if m <= n else residuals[..., 0] if b.ndim == 1 else residuals, rank, s]


@_served
def det(a: Array) -> Results:
    return _run(DET, (a.astype(np.promote_types(a.dtype, np.float64), copy=False),))


@_served
def qr(a: Array, mode: str = "full", pivoting: bool = False) -> Results:
    _expect(mode in ("full", "economic", "r"))
    return _run(PIVOTED_QR if pivoting else QR, (a,), **({} if mode == "economic" else {"_complete": 1}))[mode == "r" :]


@_served
def eigh(
    a: Array,
    b: Array = None,
    lower: bool = True,
    eigvals_only: bool = False,
    type: int = 1,
    subset_by_index: Any = None,
) -> Results:
    options: Options = {"upper": not lower} | ({"_values_only": True} if eigvals_only else {})
    if subset_by_index is not None:
        _expect(np.shape(subset_by_index) == (2,))
        first, last = map(int, subset_by_index)
        _expect(0 <= first <= last < a.shape[-1])
        options |= {"first": first, "_count": last - first + 1}
    if b is None:
        return _run(EIGH, (a,), **options)
    _expect(type in (1, 2, 3))
    return _run(EIGH_GENERALIZED, (a, b, None), itype=type, **options)


@_served
def eigvalsh(a: Array, b: Array = None, lower: bool = True, type: int = 1, subset_by_index: Any = None) -> Results:
    return eigh(a, b, lower, True, type, subset_by_index)


@_served
def svd(a: Array, full_matrices: bool = True, compute_uv: bool = True) -> Results:
    return _run(SVD, (a,), **({"_full": 1} if full_matrices else {})) if compute_uv else svdvals(a)


@_served
def svdvals(a: Array) -> Results:
    return _run(SVD, (a,), _values_only=1)


@_served
def pinv(a: Array, rtol: float | None = None) -> Results:
    return _run(PINV, (a, None), rcond=_cutoff(a, rtol))


@_served
def pinvh(a: Array, rtol: float | None = None, lower: bool = True) -> Results:
    return _run(PINV, (a if lower else a.conj().mT, None), hermitian=1, rcond=_cutoff(a, rtol))


@_served
def polar(a: Array, side: str = "right") -> Results:
    _expect(side == "right")
    return _run(POLAR, (a,))


@_served
def expm(A: Array) -> Results:
    return _run(EXPM, (A,))


@_served
def eig(a: Array, right: bool = True) -> Results:
    if not right:
        return eigvals(a)
    w, v = _run(EIG, (a,))
    if barely_complex(a, w).any():
        raise Objection("eigenvalues are barely complex")
    return [w, v]


@_served
def eigvals(a: Array) -> Results:
    return _run(EIG, (a,), _values_only=1)


@_served
def schur(a: Array, output: str = "real") -> Results:
    _expect(output in ("real", "r", "complex", "c"))
    return _run(COMPLEX_SCHUR if output[0] == "c" else SCHUR, (a,))
