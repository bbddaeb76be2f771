"""The Hermitian eigenproblem, standard and generalized."""

from collections.abc import Sequence
from functools import partial

from .._calculus.algebra import Algebra, adjoint, column, is_complex, left, row, total
from .._calculus.rule import Call, rule, without
from .._dispatch import run
from .._functions.eigh import EIGH, EIGH_FACTORED, EIGH_GENERALIZED
from .._functions.lu import inv_ex
from .._operation import Array, Operation, Options
from .products import hermitian_congruence, product, with_spectrum
from .ties import Ties, without_second_derivative


def _all_pairs(operation: Operation, _: Algebra, inputs: Sequence[Array], options: Options) -> Sequence[Array]:
    if "_values_only" not in options and "_count" not in options:
        return ()
    name = "eigvalsh" if "_values_only" in options else "eigh"
    return run(name, operation, inputs, without(options, "_values_only", "_count", "first"), False)


def _chosen_pairs(_: Algebra, factors: Sequence[Array], options: Options) -> Sequence[Array]:
    w, v, info = factors
    first = int(options.get("first", 0))
    chosen = slice(first, first + int(options["_count"])) if "_count" in options else slice(None)
    return w[..., chosen], None if "_values_only" in options else v[..., chosen], info


def through_phase(algebra: Algebra, v: Array, g: Array) -> Array:
    """The cotangent for vectors whose phase is free, from that for vectors whose leading component is kept real.

    Keeping v[p] real adds -i v Im(dv[p]) / v[p] to dv, whose adjoint adds -i Im(v^H g) / v[p] to g[p].
    """
    xp, size = algebra.xp, abs(v)
    share = 0.99 * (1 - 8 * xp.finfo(size.dtype).eps)
    candidate = (size >= share * xp.amax(size, axis=-2, keepdims=True)) & (v.imag == 0) & (v.real > 0)
    leading = candidate & (xp.cumsum(candidate, axis=-2) == 1)
    overlap = (v.conj() * g).sum(axis=-2, keepdims=True)
    return g - algebra.reciprocal(v.real, ~leading) * ((overlap - overlap.conj()) / 2)


def _dual_basis(algebra: Algebra, v: Array) -> Array:
    """V^-H, which needs neither the triangle of b nor the sizes of a ragged batch."""
    padding = algebra.xp.where(row((v == 0).all(axis=-2)), algebra.identity(v), 0)
    return adjoint(inv_ex(v + padding).inverse) - padding


@rule("eigh", factors=partial(_all_pairs, EIGH), results=_chosen_pairs, reads_input=False)
@rule("eigh_generalized", factors=partial(_all_pairs, EIGH_GENERALIZED), results=_chosen_pairs)
def _eigh(call: Call) -> Sequence[Array]:
    """dw = diag(X) and dV = V C, where C[i, j] = X[i, j] / (w[j] - w[i]) and, with Z = V^-H,

    itype 1:  X = V^H dA V - (V^H dB V) W,   C = -V^H dB V / 2 within a group of equal eigenvalues;
    itype 2:  X = Z^H dA Z + W (V^H dB V),   C as for itype 1;
    itype 3:  X = V^H dA V + (Z^H dB Z) W,   C = +Z^H dB Z / 2 there.
    """
    algebra, (gw, gv) = call.algebra, call.cotangents
    w, v = (call.factors or call.outputs)[:2]
    n, first = w.shape[-1], int(call.options.get("first", 0))
    b, sizes = call.inputs[1:] or (None, None)
    generalized = b is not None
    if gv is not None or not algebra.final:
        ties = Ties(algebra, w, call.options, gv is not None, sizes)
    if gw is not None and not algebra.final:
        count = gw.shape[-1]
        gw = without_second_derivative(algebra, left(w, count, first), left(ties.repeated, count, first), gw)
    if gv is None and not generalized:
        return with_spectrum(algebra, left(v, gw.shape[-1], first), gw), None, None

    gx: Array
    gw = None if gw is None else algebra.widen(gw, n, first)
    gx, within = None if gw is None else algebra.diagonal_matrix(gw), None
    if gv is not None:
        gv = algebra.widen(gv, n, first)
        gc = product(algebra, adjoint(v), through_phase(algebra, v, gv) if is_complex(v) and n else gv)
        gx = total(gx, gc * ties.inverse_gaps())
        within = call.xp.where(ties.pairs, gc, 0) / 2 if generalized else None
        if "_hold_ties" not in call.options:
            gx = ties.unless_hidden(gw, [gv], ties.unless_used(ties.repeated, gv, gx))

    congruence = partial(hermitian_congruence, algebra)
    if not generalized:
        return congruence(v, gx), None, None
    if (itype := call.options.get("itype", 1)) <= 1:
        return congruence(v, gx), -congruence(v, total(gx * row(w), within)), None
    z = _dual_basis(algebra, v)
    if itype == 2:
        return congruence(z, gx), -congruence(v, total(-gx * column(w), within)), None
    return congruence(v, gx), congruence(z, total(gx * row(w), within)), None


@rule("eigh_factored", factors=partial(_all_pairs, EIGH_FACTORED), results=_chosen_pairs)
def _eigh_factored(call: Call) -> Sequence[Array]:
    """dB = dL L^H + L dL^H, where L is the triangle that is read, with a real diagonal."""
    algebra, (_, factor, sizes), upper = call.algebra, call.inputs, call.options.get("upper")
    ga, gb, _ = _eigh(call)
    if not call.wanted[1]:
        return ga, None, None
    lower = adjoint(factor) if upper else factor
    if sizes is not None:
        inside = algebra.positions((call.factors or call.outputs)[0]) <= sizes[..., None]
        lower = call.xp.where(column(inside), lower, 0)
    gradient = call.xp.tril(algebra.mirrored(2 * gb @ call.xp.tril(algebra.mirrored(lower))))
    return ga, adjoint(gradient) if upper else gradient, None
