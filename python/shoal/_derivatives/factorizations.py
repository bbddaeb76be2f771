"""Cholesky, LU and QR."""

from collections.abc import Sequence

from .._calculus.algebra import Algebra, adjoint, column, hermitian_part, left, row, top
from .._calculus.rule import Call, rule
from .._functions.qr import ormqr_ex, qr_ex
from .._functions.solve_triangular import solve_triangular_ex
from .._operation import Array, Options
from .fused import CHOLESKY_GRADIENT
from .products import is_small
from .solves import unpermute


def _left_divide(t: Array, x: Array, upper: bool, unit: bool = False) -> Array:
    """T^-H x, for a triangle T."""
    return solve_triangular_ex(adjoint(t), x, upper=not upper, unitriangular=unit).solution


def _right_divide(x: Array, t: Array, upper: bool) -> Array:
    """x T^-H, for a triangle T."""
    return solve_triangular_ex(adjoint(t), x, upper=not upper, left=False).solution


@rule("cholesky", reads_input=False)
def _cholesky(call: Call) -> Sequence[Array]:
    """dL = L tril'(L^-1 dA L^-H), where tril' halves the diagonal."""
    algebra, factor, g, upper = call.algebra, call.outputs[0], call.cotangents[0], call.options.get("upper", False)
    if is_small(algebra, factor):
        return (algebra.compute(CHOLESKY_GRADIENT, (factor, g), call.options),)
    if upper:
        factor, g = adjoint(factor), adjoint(g)
    middle = algebra.mirrored(adjoint(factor) @ call.xp.tril(g)) / 2
    gradient = hermitian_part(_right_divide(_left_divide(factor, middle, False), adjoint(factor), True))
    if algebra.cholesky_symmetrizes:
        return (gradient,)
    return (algebra.triangle(gradient, upper) * (2 - algebra.identity(factor)),)  # an entry stands for its mirror too


def _through_elimination(algebra: Algebra, lower: Array, upper: Array, gl: Array, gu: Array) -> Array:
    """The gradient of L U. In its leading square, L^-1 dL + dU U^-1 = L^-1 dA U^-1; the rest is a triangular solve."""
    xp, k = algebra.xp, lower.shape[-1]
    l1, l2, gl2, u1, u2, gu2 = (
        top(lower, k),
        lower[..., k:, :],
        gl[..., k:, :],
        left(upper, k),
        upper[..., k:],
        gu[..., k:],
    )
    below, above = adjoint(l1) @ xp.tril(top(gl, k), -1), xp.triu(left(gu, k)) @ adjoint(u1)
    if lower.shape[-2] > k:
        square = _left_divide(l1, xp.tril(below, -1) + xp.triu(above - adjoint(l2) @ gl2), False, True)
        return _right_divide(algebra.join([square, gl2], -2), u1, True)
    square = _right_divide(xp.tril(below - gu2 @ adjoint(u2), -1) + xp.triu(above), u1, True)
    return _left_divide(l1, algebra.join([square, gu2], -1), False, True)


@rule("lu", reads_input=False)
def _lu(call: Call) -> Sequence[Array]:
    p, lower, upper = call.outputs
    g = _through_elimination(call.algebra, lower, upper, call.cotangent(1), call.cotangent(2))
    return (g if p is None else p @ g,)


@rule("lu_factor", reads_input=False)
def _lu_factor(call: Call) -> Sequence[Array]:
    algebra, xp, (lu, pivots), g = call.algebra, call.xp, call.outputs, call.cotangent(0)
    m, k = lu.shape[-2], pivots.shape[-1]
    lower = xp.tril(lu[..., :k], -1) + algebra.eye(m, k, dtype=lu.dtype)
    g = _through_elimination(algebra, lower, xp.triu(lu[..., :k, :]), left(g, k), top(g, k))
    pivots = algebra.widen(pivots, m)
    pivots = xp.where(pivots == 0, xp.cumsum(xp.ones_like(pivots), axis=-1), pivots)
    return (unpermute(algebra, pivots, algebra.eye(m, dtype=lu.dtype)).mT @ g,)


def _both_factors(_: Algebra, inputs: Sequence[Array], options: Options) -> Sequence[Array]:
    return qr_ex(inputs[0]) if "_r_only" in options else ()


@rule("qr", factors=_both_factors, results=lambda _algebra, factors, _options: (None, *factors[1:]))
def _qr(call: Call) -> Sequence[Array]:
    """For m >= n, Q^H dA R^-1 is the sum of the skew Q^H dQ and the triangle dR R^-1, whose diagonal is real."""
    xp, (a,), (q, r) = call.xp, call.inputs, (call.factors or call.outputs)[:2]
    (m, n), gq, gr = a.shape[-2:], call.cotangents[0], call.xp.triu(call.cotangent(1))
    if q.shape[-1] > n:
        if gq is not None:
            call.refuse("the Q of mode='complete' for more rows than columns", "use mode='reduced'")
        q, r, gr = q[..., :n], r[..., :n, :], gr[..., :n, :]
    gq = xp.zeros_like(q) if gq is None else gq
    if m < n:  # the last columns of R are Q^H times those of A
        r, gr, rest = r[..., :m], gr[..., :m], gr[..., m:]
        gq = gq + a[..., m:] @ adjoint(rest)
    g = _right_divide(gq + q @ call.algebra.mirrored(r @ adjoint(gr) - adjoint(gq) @ q), r, True)
    return (call.algebra.join([g, q @ rest], -1) if m < n else g,)


def _all_pivoted(_: Algebra, inputs: Sequence[Array], options: Options) -> Sequence[Array]:
    return qr_ex(inputs[0], pivoting=True) if "_r_only" in options else ()


@rule("pivoted_qr", factors=_all_pivoted, results=lambda _algebra, factors, _options: (None, *factors[1:]))
def _pivoted_qr(call: Call) -> Sequence[Array]:
    """That of the plain QR of A P, with the permutation held."""
    (a,), order = call.inputs, (call.factors or call.outputs)[2]
    permutation = (column(call.algebra.positions(order) - 1) == row(order)) * call.algebra.eye(1, dtype=a.dtype)
    (gradient,) = _qr(call._replace(inputs=(a @ permutation,)))
    return (gradient @ permutation.mT,)


@rule("ormqr")
def _ormqr(call: Call) -> Sequence[Array]:
    if any(call.wanted[:2]):
        call.refuse("the reflectors", "use qr")
    a, tau, _ = call.inputs
    on_left, transpose = not call.options.get("right"), not call.options.get("adjoint")
    return None, None, ormqr_ex(a, tau, call.cotangents[0], on_left, transpose).result
