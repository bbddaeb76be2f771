"""Weighted least squares, which is the plain problem for the rows scaled by the roots of the weights.

Those roots have no derivative at zero, where the solution has one. So the rule is written in the weights, and a dropped
row takes part with its weight of zero, as a term without a value that has a derivative.
"""

from collections.abc import Sequence

from .._calculus.algebra import Algebra, adjoint, column, row, total
from .._calculus.rule import Call, rule
from .._functions.lu import solve_ex
from .._functions.svd import pinv_ex, svd_ex
from .._operation import Array
from .pseudo_inverse import full_rank_pinv, least_squares
from .singular import outside, through_values


def _along_rows(x: Array, y: Array) -> Array:
    return (x.conj() * y).real.sum(axis=-1)


def _without_garbage(algebra: Algebra, a: Array, b: Array, dropped: Array) -> tuple[Array, Array]:
    """Clears the dropped rows that hold NaN, Inf or a fill value that would overflow. Their weights get no gradient."""
    xp, most = algebra.xp, algebra.xp.finfo(a.dtype).max ** 0.75
    usable_a, usable_b = ((abs(algebra.constant(x)) < most).all(axis=-1) for x in (a, b))
    garbage = column(dropped & ~(usable_a & usable_b))
    return (a, b) if algebra.known_to_be_empty(garbage) else (xp.where(garbage, 0, a), xp.where(garbage, 0, b))


def _at_constant_rank(call: Call, a: Array, b: Array, root: Array, dropped: Array) -> Sequence[Array]:
    """For R = B - A X and Z = (A^H W A)^+ G: <dX, G> = <dB - dA X, W A Z> + <dA Z, W R> + <dW R, A Z>.

    P = (W^1/2 A)^+ gives W A Z without the squared condition of the normal equations.
    """
    algebra, w, x = call.algebra, column(call.inputs[2]), call.outputs[0]
    gx, g_residuals = call.cotangent(0), call.cotangents[1]
    scaled, by_qr, idle = root * a, call.options.get("driver"), call.xp.where(column(dropped), w, 0)
    p = full_rank_pinv(scaled) if by_qr else pinv_ex(scaled).inverse

    def through_inverse(y: Array) -> tuple[Array, Array, Array]:
        """Z, A Z and W A Z, with y for G."""
        if not algebra.final:  # (M + D)^-1 = M^-1 (I + D M^-1)^-1, where D is the dropped rows' part of A^H W A
            y = solve_ex(algebra.identity(a) + (adjoint(a) @ (idle * a) @ p) @ adjoint(p), y).solution
        t = adjoint(p) @ y
        az = a @ (z := p @ t)
        return z, az, root * t if algebra.final else root * t + idle * az

    (z, pull, gb), r = through_inverse(gx), b - a @ x
    if g_residuals is not None:
        gb, pull = gb + 2 * w * r * row(g_residuals), pull + r * row(g_residuals)
    ga = (w * r) @ adjoint(z) - gb @ adjoint(x)
    if not by_qr or a.shape[-2] < a.shape[-1]:  # X turns with the row space
        ga = ga + through_inverse(x)[2] @ adjoint(gx - p @ (scaled @ gx))
    return ga, gb, _along_rows(r, pull)


def _truncated(call: Call, a: Array, b: Array, root: Array, triplets: Sequence[Array]) -> Sequence[Array]:
    """X = f(M) A^H W B for M = A^H W A, with f = 1 / x or 0.

    The weights' gradient gains the divided differences of f between kept and dropped eigenvalues of M.
    """
    algebra, (u, s, vh), (x, _, rank, _) = call.algebra, triplets, call.outputs
    cotangents, r = (*call.cotangents[:3], None), b - a @ x
    ga, gb = least_squares(call._replace(inputs=(root * a, root * b), cotangents=cotangents))
    gx, pull = call.cotangent(0), None
    if (g_residuals := call.cotangents[1]) is not None:
        pull = r * row(g_residuals)
        gx = gx - 2 * adjoint(a) @ (column(call.inputs[2]) * pull)
    kept, v = algebra.positions(s) <= rank[..., None], adjoint(vh)
    f, av, along, c = column(algebra.reciprocal(s, ~kept)), a @ v, vh @ gx, adjoint(u) @ (root * b)
    kept_c, kept_g = f * c, f * along  # V^H X, and S V^H Z
    across = column(kept) & row(~kept)
    inverse_gaps = algebra.reciprocal(column(s) - row(s), ~across) * algebra.reciprocal(column(s) + row(s), ~across)
    turn = (f * (kept_g @ adjoint(column(s) * c)) + kept_c @ adjoint(along)) * inverse_gaps
    gw = _along_rows(r, total(av @ (f * kept_g), pull)) + _along_rows(av, av @ turn)
    if v.shape[-2] > v.shape[-1]:
        gw = gw + _along_rows(av @ (f * f * kept_c), a @ outside(v, gx))
    return root * ga, root * gb, gw


@rule("lstsq_weighted")
def _lstsq_weighted(call: Call) -> Sequence[Array]:
    algebra, xp, w, gs = call.algebra, call.xp, call.inputs[2], call.cotangents[3]
    dropped, by_qr = w == 0, call.options.get("driver")
    a, b = _without_garbage(algebra, call.inputs[0], call.inputs[1], dropped)
    root = column(xp.where(dropped, 0, xp.sqrt(xp.where(dropped, 1, w))))
    truncated = not by_qr and call.options.get("rcond", 0) != 0
    values = not by_qr and gs is not None
    if truncated or values:
        u, s, vh, _ = svd_ex(root * a, False)  # type: ignore[misc]
    ga, gb, gw = _truncated(call, a, b, root, (u, s, vh)) if truncated else _at_constant_rank(call, a, b, root, dropped)
    if values:  # s^2 is an eigenvalue of A^H W A, and the root of a zero one has no slope at a constant rank
        ga = ga + root * through_values(algebra, u, s, vh, gs, {})
        av, zero = a @ adjoint(vh), s <= xp.finfo(s.dtype).eps * s[..., :1]
        gw = gw + _along_rows(av, av * row(gs * algebra.reciprocal(2 * s, zero)))
    if algebra.final or not (truncated or values):
        return ga, gb, gw
    # The singular vectors do not move with the weights of dropped rows, which is right for the first derivative alone.
    factor = 1 + (algebra.kink(w, dropped) - 1).sum(axis=-1)[..., None]
    return ga * factor[..., None], gb * factor[..., None], gw * factor
