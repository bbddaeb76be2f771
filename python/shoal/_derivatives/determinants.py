"""The determinant, whose gradient is the matrix of cofactors, and its logarithm."""

from collections.abc import Sequence

from .._calculus.algebra import Algebra, adjoint, column, diagonal, is_complex, row, total
from .._calculus.rule import Call, rule
from .._functions.lu import det_ex, inv_ex, lu_factor_ex, lu_solve_ex, slogdet_ex
from .._functions.svd import svd_ex
from .._operation import Array

_MOST_UNROLLED = 16


def _least_and_rest(algebra: Algebra, x: Array) -> tuple[Array, Array]:
    """The entry of least modulus along the last axis, and the product of the others."""
    xp = algebra.xp
    if algebra.fuses and x.shape[-1] <= _MOST_UNROLLED:
        least, rest = x[..., 0], xp.ones_like(x[..., 0])
        for k in range(1, x.shape[-1]):
            less = abs(x[..., k]) < abs(least)
            least, rest = xp.where(less, x[..., k], least), rest * xp.where(less, least, x[..., k])
        return least, rest
    chosen = algebra.positions(x.real) == xp.argmin(abs(x), axis=-1)[..., None] + 1
    return (x * chosen).sum(axis=-1), xp.where(chosen, 1, x).prod(axis=-1)


def _cofactors(algebra: Algebra, a: Array, determinant: Array) -> Array:
    """det(A) A^-T, which is accurate however ill-conditioned A is (Stewart, 1998).

    So a zero pivot can be replaced by one of the size of the rounding errors. A singular matrix is first shifted by far
    less than those, or all pivots could be zero at rank n - 1. The smallest goes into the solve, to stay in range.
    """
    xp, limits = algebra.xp, algebra.xp.finfo(a.dtype)
    small = limits.eps * xp.amax(abs(a), axis=(-2, -1)) + limits.tiny
    if not algebra.known_to_be_empty(singular := determinant == 0):
        a = a + (small * singular * limits.eps**2)[..., None, None]
    lu, pivots, _ = lu_factor_ex(a)
    identity, entries = algebra.identity(a), diagonal(lu)
    if not algebra.known_to_be_empty(zero := entries == 0):
        entries = xp.where(zero, small[..., None], entries)
        lu = xp.where((lu == 0) & (identity != 0), small[..., None, None], lu)
    least, rest = _least_and_rest(algebra, xp.where(pivots != algebra.positions(pivots), -entries, entries))
    return lu_solve_ex(lu, pivots, identity * least[..., None, None]).solution.mT * rest[..., None, None]


def _minors(algebra: Algebra, a: Array) -> Array:
    """The cofactors of order 2 and 3 by their definition. Each is exact for entries that differ by a rounding."""
    xp = algebra.xp
    if a.shape[-1] == 2:
        return xp.where(algebra.eye(2, dtype=bool), turned := xp.flip(a, (-2, -1)), -turned)
    return xp.linalg.cross(xp.roll(a, -1, -2), xp.roll(a, 1, -2))


def _equilibrate(algebra: Algebra, a: Array) -> tuple[Array, Array]:
    """Scales of the rows and then of the columns, which leave 1 as the largest entry of each that is not zero."""
    xp, rows = algebra.xp, algebra.largest(a)
    whole = algebra.largest(rows.mT)
    rows = xp.where(rows > 0, rows, xp.where(whole > 0, whole, xp.finfo(a.dtype).tiny ** 0.5))
    columns = algebra.largest((a / rows).mT).mT
    return rows, xp.where(columns > 0, columns, 1)


def _cofactor_derivative(algebra: Algebra, a: Array, da: Array) -> Array:
    """For a well-conditioned A, it is det(A) (tr(A^-1 dA) A^-1 - A^-1 dA A^-1)^T, whose terms cancel for any other.

    There, A = U S V^H and X = U^H dA V. The cofactors of S + X move by -p[i, j] X[j, i] off the diagonal and by
    sum_j p[i, j] X[j, j] on it, where p[i, j] is the product of all singular values but i and j. As U, S and V are
    constants, that formula has no derivative of its own.
    """
    xp, n, eps = algebra.xp, a.shape[-1], algebra.xp.finfo(a.dtype).eps
    if n == 1:
        return 0 * da
    rows, columns = _equilibrate(algebra, algebra.constant(a))
    b = a / rows / columns
    u, s, vh, _ = svd_ex(algebra.constant(b))  # type: ignore[misc]
    logs = xp.log(xp.where(s > eps**2, s, eps**2))
    log_largest = logs[..., :-2].sum(axis=-1)[..., None, None]  # of the p, by which both formulas are divided
    log_scale = log_largest + (xp.log(rows.mT) + xp.log(columns)).sum(axis=-1)[..., None]
    half_scale = xp.exp(log_scale / 2 - xp.log(rows) - xp.log(columns))
    db, regular = da * half_scale, column(s[..., -1:] > eps**0.25 * s[..., :1])

    b = xp.where(regular, b, algebra.identity(b))
    inverse, (sign, log_size, _) = inv_ex(b).inverse, slogdet_ex(b)
    moved = inverse @ db
    size = sign[..., None, None] * xp.exp(xp.where(regular, log_size[..., None, None] - log_largest, 0))
    by_inverse = size * (diagonal(moved).sum(axis=-1)[..., None, None] * inverse - moved @ inverse).mT

    same, last_two = algebra.eye(n, dtype=bool), logs[..., -2:].sum(axis=-1)[..., None, None]
    p, x = xp.where(same, 0, xp.exp(last_two - row(logs) - column(logs))), adjoint(u) @ db @ adjoint(vh)
    inner = algebra.diagonal_matrix((p * row(diagonal(x))).sum(axis=-1)) - p * x.mT
    by_svd = det_ex(u @ vh).determinant[..., None, None] * (u.conj() @ inner @ vh.conj())
    return xp.where(regular, by_inverse, by_svd * algebra.kink(abs(a), ~regular)) * half_scale


@rule("det")
def _det(call: Call) -> Sequence[Array]:
    algebra, (a,), g = call.algebra, call.inputs, call.cotangents[0][..., None, None]
    if a.shape[-1] == 0:
        return (a * g,)
    if a.shape[-1] in (2, 3):
        return (g * _minors(algebra, a).conj(),)
    cofactors = _cofactors(algebra, algebra.constant(a), call.outputs[0])
    return (g * (cofactors if algebra.final else algebra.with_derivative(cofactors, a, _cofactor_derivative)).conj(),)


@rule("slogdet")
def _slogdet(call: Call) -> Sequence[Array]:
    """With t = tr(A^-1 dA): d logabsdet = Re t, and d sign = i Im(t) sign."""
    (a,), sign, turn = call.inputs, call.outputs[0], None
    if is_complex(a):
        relative = sign.conj() * call.cotangent(0)
        turn = (relative - relative.conj()) / 2
    return (adjoint(inv_ex(a).inverse) * total(call.cotangent(1), turn)[..., None, None],)
