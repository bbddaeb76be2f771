"""Least squares, as X = A^+ B."""

from collections.abc import Sequence

from .._functions.qr import qr_ex
from .._functions.solve_triangular import solve_triangular_ex
from .._functions.svd import pinv_ex, svd_ex
from .._operation import Array
from .algebra import adjoint, row, total
from .rule import Call, rule
from .singular import through_pinv, through_truncated_pinv


def _full_rank_pinv(a: Array) -> Array:
    if a.shape[-2] < a.shape[-1]:
        return _full_rank_pinv(a.mT).mT
    q, r, _ = qr_ex(a)
    return solve_triangular_ex(r, adjoint(q), upper=True).solution


@rule("lstsq")
def _lstsq(call: Call) -> Sequence[Array]:
    algebra, xp, (a, b), (x, _, rank, _) = call.algebra, call.xp, call.inputs, call.outputs
    gx, (_, g_residuals, _, gs), ga, gb = call.cotangent(0), call.cotangents, None, None
    by_qr, truncated = call.options.get("driver"), call.options.get("rcond", 0) != 0
    if g_residuals is not None:
        gb = 2 * (b - a @ x) * row(g_residuals)
        ga, gx = -gb @ adjoint(x), gx - adjoint(a) @ gb
    if not by_qr and (truncated or gs is not None):
        u, s, vh, _ = svd_ex(a, False)  # type: ignore[misc]
        ga = ga if gs is None else total(ga, (u * row(gs)) @ vh)
    if truncated and not by_qr:
        kept = xp.cumsum(xp.ones_like(s), axis=-1) <= rank[..., None]
        inverse = adjoint((u * row(algebra.reciprocal(s, ~kept))) @ vh)
        through = through_truncated_pinv(algebra, u, s, vh, kept, gx @ adjoint(b))
    else:
        inverse = _full_rank_pinv(a) if by_qr else pinv_ex(a, rtol=None).inverse
        through = through_pinv(a, inverse, gx @ adjoint(b))
    return total(ga, through), total(gb, adjoint(inverse) @ gx)
