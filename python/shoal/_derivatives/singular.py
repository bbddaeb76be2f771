"""The singular value decomposition."""

from collections.abc import Sequence

from .._calculus.algebra import Algebra, adjoint, column, hermitian_part, is_complex, left, row, skew_part, top
from .._calculus.rule import Call, rule, without
from .._dispatch import run
from .._functions.svd import SVD
from .._operation import Array, Options
from .ties import Ties, without_second_derivative


def _all_triplets(_: Algebra, inputs: Sequence[Array], options: Options) -> Sequence[Array]:
    if "_values_only" not in options and "_rank" not in options:
        return ()
    return run("svd", SVD, inputs, without(options, "_values_only", "_rank"), False)


def _leading_triplets(_: Algebra, factors: Sequence[Array], options: Options) -> Sequence[Array]:
    u, s, vh, info = factors
    k = int(options.get("_rank", s.shape[-1]))
    return (None, left(s, k), None, info) if "_values_only" in options else (left(u, k), left(s, k), top(vh, k), info)


def outside(basis: Array, x: Array) -> Array:
    """The part of x that is orthogonal to the orthonormal columns of `basis`."""
    return x - basis @ (adjoint(basis) @ x)


def _find_ties(
    algebra: Algebra, u: Array, s: Array, vh: Array, options: Options, vectors: bool
) -> tuple[Ties, Array, Array]:
    """Also the columns of U, and those of V, that are tied.

    At a zero singular value, the longer vector is tied with the null space beyond it. If complex ones have one length,
    their relative phase is free, which is counted against U.
    """
    ties, m, n = Ties(algebra, s, options, vectors), u.shape[-2], vh.shape[-1]
    repeated = ties.repeated
    if m == n and (options.get("hermitian") or not is_complex(u)):
        return ties, repeated, repeated
    ties.repeated = repeated | (s <= ties.reach)
    return (ties, ties.repeated, repeated) if m >= n else (ties, repeated, ties.repeated)


def through_values(algebra: Algebra, u: Array, s: Array, vh: Array, g: Array, options: Options) -> Array:
    """The gradient of A from the cotangent of its leading singular values."""
    count = g.shape[-1]
    if not algebra.final:
        repeated = _find_ties(algebra, u, s, vh, options, False)[0].repeated
        g = without_second_derivative(algebra, left(s, count), left(repeated, count), g)
    return (left(u, count) * row(g)) @ top(vh, count)


def _through_triplets(call: Call, u: Array, s: Array, vh: Array) -> Array:
    """Of X = U^H dA V, the Hermitian part turns U and V together, and the skew part against one another.

    A complex triplet's free phase is shared evenly, which is right for any loss that does not depend on it.
    """
    algebra, (gu, gs, gvh), k, v = call.algebra, call.cotangents, s.shape[-1], adjoint(vh)
    ties, tied_u, tied_v = _find_ties(algebra, u, s, vh, call.options, True)
    gu = None if gu is None else algebra.widen(gu, k)
    gv = None if gvh is None else algebra.widen(adjoint(gvh), k)
    turn_u: Array = 0 if gu is None else skew_part(adjoint(u) @ gu)
    turn_v: Array = 0 if gv is None else skew_part(vh @ gv)
    zero = s <= ties.reach
    inverse_sums = algebra.reciprocal(row(s) + column(s), row(zero) & column(zero))
    gx = (turn_u + turn_v) * ties.inverse_gaps() + (turn_u - turn_v) * inverse_sums
    if "_hold_ties" not in call.options:
        gx = ties.unless_used(tied_u, gu, ties.unless_used(tied_v, gv, gx))
        gx = ties.unless_hidden(None if gs is None else algebra.widen(gs, k), [gu, gv], gx, singular=True)
    if gs is not None:
        if not algebra.final:
            gs = without_second_derivative(algebra, left(s, gs.shape[-1]), left(ties.repeated, gs.shape[-1]), gs)
        gx = gx + algebra.diagonal_matrix(algebra.widen(gs, k))
    g = u @ gx
    if gu is not None and u.shape[-2] > k:
        g = g + outside(u, gu) * row(algebra.reciprocal(s, zero))
    g = g @ vh
    if gv is not None and v.shape[-2] > k:
        g = g + u @ adjoint(outside(v, gv) * row(algebra.reciprocal(s, zero)))
    return g


@rule("svd", factors=_all_triplets, results=_leading_triplets, reads_input=False)
def _svd(call: Call) -> Sequence[Array]:
    (gu, gs, gvh), (u, s, vh) = call.cotangents, (call.factors or call.outputs)[:3]
    k = s.shape[-1]
    if (gu is not None and u.shape[-1] > k) or (gvh is not None and vh.shape[-2] > k):
        call.refuse("the extra vectors of full_matrices=True", "use full_matrices=False")
    u, vh = left(u, k), top(vh, k)
    if gu is None and gvh is None:
        g = through_values(call.algebra, u, s, vh, gs, call.options)
    else:
        g = _through_triplets(call, u, s, vh)
    return (hermitian_part(g) if call.options.get("hermitian") else g,)
