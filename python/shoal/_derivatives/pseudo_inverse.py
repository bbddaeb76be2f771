"""The pseudo-inverse, and least squares as X = A^+ B."""

from collections.abc import Sequence

from .._calculus.algebra import Algebra, adjoint, column, diagonal, hermitian_part, row, skew_part, total
from .._calculus.rule import Call, rule
from .._functions.qr import qr_ex
from .._functions.solve_triangular import solve_triangular_ex
from .._functions.svd import pinv_ex, svd_ex
from .._operation import Array
from .singular import outside, through_values
from .ties import Ties


def _at_constant_rank(a: Array, x: Array, g: Array) -> Array:
    """The gradient of A from the cotangent of X = A^+ (Golub and Pereyra, 1973)."""
    xh, gh = adjoint(x), adjoint(g)
    beyond_range, beyond_rows = gh - a @ (x @ gh), gh - (gh @ x) @ a
    return beyond_range @ (x @ xh) + xh @ (x @ beyond_rows - g @ xh)


def _truncated(algebra: Algebra, u: Array, s: Array, vh: Array, kept: Array, g: Array) -> Array:
    """The same where singular values that are not zero were dropped, so that X^H = U f(S) V^H with f = 1 / s or 0."""
    f, v, gh = algebra.reciprocal(s, ~kept), adjoint(vh), adjoint(g)
    inner, alike = adjoint(u) @ gh @ v, row(kept) == column(kept)
    across = (row(f) - column(f)) * algebra.reciprocal(row(s) - column(s), alike)
    differences = algebra.xp.where(alike, -row(f) * column(f), across)
    sums = (row(f) + column(f)) * algebra.reciprocal(row(s) + column(s), ~(row(kept) | column(kept)))
    within = u @ (hermitian_part(inner) * differences + skew_part(inner) * sums)
    if u.shape[-2] > s.shape[-1]:
        return (within + outside(u, gh @ v) * row(f * f)) @ vh
    return within @ vh + u @ adjoint(outside(v, g @ u) * row(f * f)) if v.shape[-2] > s.shape[-1] else within @ vh


def _with_cutoff(algebra: Algebra, a: Array, x: Array, triplets: Sequence[Array], kept: Array, g: Array) -> Array:
    """Where only rounding errors were dropped, this takes the formula whose own derivatives survive ties."""
    xp, (u, s, vh) = algebra.xp, triplets
    if algebra.final:
        return _truncated(algebra, u, s, vh, kept, g)
    dropped, inverse_least = algebra.largest(xp.where(kept, 0, s)), algebra.largest(algebra.reciprocal(s, ~kept))
    negligible = (dropped <= Ties(algebra, s, {}, False).reach) & (
        dropped * inverse_least <= xp.finfo(s.dtype).eps ** 0.5
    )
    exact = negligible.all(axis=-1)[..., None, None]
    u, s, vh = (xp.where(mask, algebra.constant(y), y) for mask, y in ((exact, u), (exact[..., 0], s), (exact, vh)))
    return xp.where(exact, _at_constant_rank(a, x, g), _truncated(algebra, u, s, vh, kept, g))


@rule("pinv")
def _pinv(call: Call) -> Sequence[Array]:
    (a, rcond), (x,), (g,), hermitian = call.inputs, call.outputs, call.cotangents, call.options.get("hermitian")
    if hermitian:
        a = call.algebra.mirrored(a)
    if rcond is None and call.options.get("rcond", 0) <= 0:
        gradient = _at_constant_rank(a, x, g)
    else:
        u, s, vh, _ = svd_ex(a, False)  # type: ignore[misc]
        kept = diagonal(vh @ x @ u).real * s > 0.5  # X itself says which, whatever the rounding at the cutoff
        gradient = _with_cutoff(call.algebra, a, x, (u, s, vh), kept, g)
    step = None if rcond is None else call.xp.zeros_like(x.real.sum(axis=(-2, -1)))  # X is a step function of it
    return hermitian_part(gradient) if hermitian else gradient, step


def full_rank_pinv(a: Array) -> Array:
    if a.shape[-2] < a.shape[-1]:
        return full_rank_pinv(a.mT).mT
    q, r, _ = qr_ex(a)
    return solve_triangular_ex(r, adjoint(q), upper=True).solution


@rule("lstsq")
def least_squares(call: Call) -> Sequence[Array]:
    algebra, (a, b), (x, _, rank, _) = call.algebra, call.inputs, call.outputs
    gx, (_, g_residuals, _, gs), ga, gb = call.cotangent(0), call.cotangents, None, None
    by_qr, truncated = call.options.get("driver"), call.options.get("rcond", 0) != 0
    if g_residuals is not None:
        gb = 2 * (b - a @ x) * row(g_residuals)
        ga, gx = -gb @ adjoint(x), gx - adjoint(a) @ gb
    if not by_qr and (truncated or gs is not None):
        u, s, vh, _ = svd_ex(a, False)  # type: ignore[misc]
        ga = ga if gs is None else total(ga, through_values(algebra, u, s, vh, gs, {}))
    if truncated and not by_qr:
        kept = algebra.positions(s) <= rank[..., None]
        inverse = adjoint((u * row(algebra.reciprocal(s, ~kept))) @ vh)
        through = _truncated(algebra, u, s, vh, kept, gx @ adjoint(b))
    else:
        inverse = full_rank_pinv(a) if by_qr else pinv_ex(a).inverse
        through = _at_constant_rank(a, inverse, gx @ adjoint(b))
    return total(ga, through), total(gb, adjoint(inverse) @ gx)
