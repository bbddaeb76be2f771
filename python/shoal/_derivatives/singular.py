"""The singular value decomposition, and the matrices made from it."""

from collections.abc import Sequence

from .._dispatch import run
from .._functions.eigh import eigh_ex
from .._functions.svd import SVD, svd_ex
from .._operation import Array, Options
from .algebra import Algebra, adjoint, column, diagonal, hermitian_part, is_complex, left, row, skew_part, top, total
from .rule import Call, rule, without


def _all_triplets(_: Algebra, inputs: Sequence[Array], options: Options) -> Sequence[Array]:
    if "_values_only" not in options and "_rank" not in options:
        return ()
    return run("svd", SVD, inputs, without(options, "_values_only", "_rank"), False)


def _leading_triplets(_: Algebra, factors: Sequence[Array], options: Options) -> Sequence[Array]:
    u, s, vh, info = factors
    k = int(options.get("_rank", s.shape[-1]))
    return (None, left(s, k), None, info) if "_values_only" in options else (left(u, k), left(s, k), top(vh, k), info)


def _outside(basis: Array, x: Array) -> Array:
    """The part of x that is orthogonal to the orthonormal columns of `basis`."""
    return x - basis @ (adjoint(basis) @ x)


@rule("svd", factors=_all_triplets, results=_leading_triplets, reads_input=False)
def _svd(call: Call) -> Sequence[Array]:
    """Of X = U^H dA V, the Hermitian part turns U and V together, and the skew part against one another.

    A complex triplet's free phase is shared evenly, which is right for any loss that does not depend on it.
    """
    algebra, xp, (gu, _, gvh) = call.algebra, call.xp, call.cotangents
    u, s, vh = (call.factors or call.outputs)[:3]
    m, k, n = u.shape[-2], s.shape[-1], vh.shape[-1]
    if (gu is not None and u.shape[-1] > k) or (gvh is not None and vh.shape[-2] > k):
        call.refuse("the extra vectors of full_matrices=True", "use full_matrices=False")
    u, vh, gs = left(u, k), top(vh, k), algebra.widen(call.cotangent(1), k)
    if gu is None and gvh is None:
        g = (u * row(gs)) @ vh
    else:
        v = adjoint(vh)
        gu = xp.zeros_like(u) if gu is None else algebra.widen(gu, k)
        gv = xp.zeros_like(v) if gvh is None else algebra.widen(adjoint(gvh), k)
        turn_u, turn_v = skew_part(adjoint(u) @ gu), skew_part(vh @ gv)
        gx = (turn_u + turn_v) * algebra.gaps(s)[0] + (turn_u - turn_v) * algebra.reciprocal(row(s) + column(s))
        g, inverse = u @ (gx + algebra.diagonal_matrix(gs)), row(algebra.reciprocal(s))
        g = (g + _outside(u, gu) * inverse if m > k else g) @ vh
        g = g + u @ adjoint(_outside(v, gv) * inverse) if n > k else g
    return (hermitian_part(g) if call.options.get("hermitian") else g,)


def through_pinv(a: Array, x: Array, g: Array) -> Array:
    """The gradient of A from the cotangent of X = A^+, at constant rank (Golub and Pereyra, 1973)."""
    xh, gh = adjoint(x), adjoint(g)
    beyond_range, beyond_rows = gh - a @ (x @ gh), gh - (gh @ x) @ a
    return beyond_range @ (x @ xh) + xh @ (x @ beyond_rows - g @ xh)


def through_truncated_pinv(algebra: Algebra, u: Array, s: Array, vh: Array, kept: Array, g: Array) -> Array:
    """The same where singular values that are not zero were dropped, so that X^H = U f(S) V^H with f = 1 / s or 0."""
    f, v, gh = algebra.reciprocal(s, ~kept), adjoint(vh), adjoint(g)
    inner, both = adjoint(u) @ gh @ v, row(kept) & column(kept)
    differences = algebra.xp.where(both, -row(f) * column(f), (row(f) - column(f)) * algebra.gaps(s)[0])
    sums = (row(f) + column(f)) * algebra.reciprocal(row(s) + column(s))
    within = u @ (hermitian_part(inner) * differences + skew_part(inner) * sums)
    return (within + _outside(u, gh @ v) * row(f * f)) @ vh + u @ adjoint(_outside(v, g @ u) * row(f * f))


@rule("pinv")
def _pinv(call: Call) -> Sequence[Array]:
    (a, rcond), (x,), (g,), hermitian = call.inputs, call.outputs, call.cotangents, call.options.get("hermitian")
    if hermitian:
        a = call.algebra.mirrored(a)
    if rcond is None and call.options.get("rcond", 0) <= 0:
        gradient = through_pinv(a, x, g)
    else:
        u, s, vh, _ = svd_ex(a, False)  # type: ignore[misc]
        kept = diagonal(vh @ x @ u).real * s > 0.5  # X itself says which, whatever the rounding at the cutoff
        gradient = through_truncated_pinv(call.algebra, u, s, vh, kept, g)
    step = None if rcond is None else call.xp.zeros_like(rcond)  # X is a step function of the cutoff
    return hermitian_part(gradient) if hermitian else gradient, step


def _turn(algebra: Algebra, h: Array, z: Array, right_side: Array, keeps_determinant: bool) -> Array:
    """The K with K H + H K = right_side, for H = Z diag(h) Z^H.

    With `keeps_determinant`, tr K = 0 and the right side may move by i c I. Only h[0] may be zero or negative then.
    """
    inner, sums, limits = adjoint(z) @ right_side @ z, row(h) + column(h), algebra.xp.finfo(h.dtype)
    void = abs(sums) <= limits.eps * abs(h[..., -1:, None]) + limits.tiny
    k = inner * algebra.reciprocal(sums, void | algebra.eye(h.shape[-1], dtype=bool) if keeps_determinant else void)
    if keeps_determinant and is_complex(z) and h.shape[-1] > 1:
        sigma, h0, weights = diagonal(inner), h[..., :1], algebra.reciprocal(2 * h[..., 1:])
        excess = (sigma[..., 1:] - sigma[..., :1]) * weights
        first = -excess.sum(axis=-1)[..., None] / (1 + 2 * h0 * weights.sum(axis=-1)[..., None])
        k = k + algebra.diagonal_matrix(algebra.join([first, excess + 2 * h0 * first * weights], -1))
    return z @ k @ adjoint(z)


def _through_isometry(algebra: Algebra, a: Array, u: Array, g: Array, keeps_determinant: bool = False) -> Array:
    """For m >= n and H = U^H A: dU = U K + (I - U U^H) dA H^-1, where K H + H K = U^H dA - dA^H U."""
    stretch, right_side = hermitian_part(adjoint(u) @ a), 2 * skew_part(adjoint(u) @ g)
    h, z, _ = eigh_ex(stretch)
    k = _turn(algebra, h, z, right_side, keeps_determinant)
    if not algebra.final:  # a step of refinement restores what the derivative of Z leaves out where values repeat
        k = k + _turn(algebra, h, z, right_side - k @ stretch - stretch @ k, keeps_determinant)
    if a.shape[-2] == a.shape[-1]:
        return u @ k
    inverse = (z * row(algebra.reciprocal(h))) @ adjoint(z)
    return u @ k + _outside(u, g) @ (inverse if algebra.final else 2 * inverse - inverse @ stretch @ inverse)


@rule("polar")
def _polar(call: Call) -> Sequence[Array]:
    """P = U^H A."""
    (a,), u, (gu, gp), direct = call.inputs, call.outputs[0], call.cotangents, None
    if gp is not None:
        gp = hermitian_part(gp)
        gu, direct = total(gu, a @ gp), u @ gp
    if a.shape[-2] >= a.shape[-1]:
        return (total(_through_isometry(call.algebra, a, u, gu), direct),)
    return (total(_through_isometry(call.algebra, a.mT, u.mT, gu.mT).mT, direct),)


@rule("nearest_rotation")
def _nearest_rotation(call: Call) -> Sequence[Array]:
    """R^H A is Hermitian but for a multiple of i I, and dR = R K keeps it so."""
    return (_through_isometry(call.algebra, call.inputs[0], call.outputs[0], call.cotangents[0], True),)
