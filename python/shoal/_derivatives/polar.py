"""The polar decomposition and the nearest rotation."""

from collections.abc import Sequence

from .._calculus.algebra import Algebra, adjoint, column, diagonal, hermitian_part, is_complex, row, skew_part, total
from .._calculus.rule import Call, rule
from .._functions.eigh import eigh_ex
from .._operation import Array
from .fused import ROTATION_GRADIENT
from .products import is_small, product
from .singular import outside
from .ties import rounding_scales


def _turn(algebra: Algebra, h: Array, z: Array, void: Array, right_side: Array, keeps_determinant: bool) -> Array:
    """The skew K with K H + H K = right_side, for H = Z diag(h) Z^H. It is zero between the pairs in `void`.

    With `keeps_determinant`, tr K = 0 and the right side may move by i c I. Only h[0] may be zero or negative then.
    """
    inner = adjoint(z) @ right_side @ z
    k = (skew_part(inner) if is_complex(z) else inner) * algebra.reciprocal(row(h) + column(h), void)
    if keeps_determinant and is_complex(z) and h.shape[-1] > 1:
        sigma, h0, weights = diagonal(inner), h[..., :1], algebra.reciprocal(2 * h[..., 1:])
        excess = (sigma[..., 1:] - sigma[..., :1]) * weights
        first = -excess.sum(axis=-1)[..., None] / (1 + 2 * h0 * weights.sum(axis=-1)[..., None])
        k = k + algebra.diagonal_matrix(algebra.join([first, excess + 2 * h0 * first * weights], -1))
    return z @ k @ adjoint(z)


def _admissible(algebra: Algebra, k: Array, keeps_determinant: bool) -> Array:
    """Without the rounding errors that `_turn` treats in a way that depends on the basis."""
    k = skew_part(k)
    if keeps_determinant and is_complex(k):
        return k - algebra.identity(k) * diagonal(k).mean(axis=-1)[..., None, None]
    return k


def _lost_in_noise(algebra: Algebra, stretch: Array, h: Array, z: Array, sums: Array) -> Array:
    """The pairs of eigenvalues whose sums rounding cannot tell from zero."""
    limits = algebra.xp.finfo(h.dtype)
    noise = limits.eps * rounding_scales(algebra, stretch, h, z) + limits.tiny / 2
    return abs(sums) <= row(noise) + column(noise)


def _through_rotation(algebra: Algebra, a: Array, u: Array, g: Array) -> Array:
    """`_through_isometry` for real square matrices, in the fewest steps: K is made in the bases U Z and Z."""
    xp, limits, stretch = algebra.xp, algebra.xp.finfo(a.dtype), product(algebra, u.mT, a)
    h, z, _ = eigh_ex(stretch)
    sums, basis = row(h) + column(h), product(algebra, u, z)
    if a.is_cpu and algebra.known_to_be_empty(sums[..., 0, 1] <= 2 * limits.eps * h[..., -1] + limits.tiny):
        diagonal(sums)[...] = 1  # the numerators there are zero
    else:
        sums = xp.where(_lost_in_noise(algebra, stretch, h, z, sums), xp.inf, sums)
    turn = product(algebra, basis.mT, product(algebra, g, z))
    return product(algebra, product(algebra, basis, (turn - turn.mT) / sums), z.mT)


def _through_isometry(algebra: Algebra, a: Array, u: Array, g: Array, keeps_determinant: bool = False) -> Array:
    """For m >= n and H = U^H A: dU = U K + (I - U U^H) dA H^-1, where K H + H K = U^H dA - dA^H U."""
    if is_small(algebra, a) and a.shape[-2] == a.shape[-1] > 1 and not is_complex(a):
        if a.shape[-1] <= 3:
            return algebra.compute(ROTATION_GRADIENT, (a, u, g), {})
        return _through_rotation(algebra, a, u, g)
    tall, limits = a.shape[-2] > a.shape[-1], algebra.xp.finfo(a.dtype)
    stretch, turn = hermitian_part(adjoint(u) @ a), adjoint(u) @ g
    right_side = turn - adjoint(turn)
    h, z, _ = eigh_ex(stretch, ties="hold")
    sums, same = abs(row(h) + column(h)), algebra.eye(h.shape[-1], dtype=bool)
    singular = sums <= column(2 * limits.eps * h[..., -1:] + limits.tiny)
    if not algebra.known_to_be_empty(singular):
        singular = _lost_in_noise(algebra, stretch, h, z, sums)
    turns_phases = is_complex(a) and not keeps_determinant
    void = singular if turns_phases else singular | same
    k = _turn(algebra, h, z, void, right_side, keeps_determinant)
    inverse: Array = (z * row(algebra.reciprocal(h, diagonal(singular)))) @ adjoint(z) if tall else None
    if algebra.final:
        return u @ k + outside(u, g) @ inverse if tall else u @ k

    # A step of refinement squares the error in the derivative of Z, which is 1 in a tie and eps / gap beside one. That
    # makes the second derivative of U right, and the higher ones where no values crowd.
    k = _admissible(algebra, k, keeps_determinant)
    residual = _admissible(algebra, right_side - k @ stretch - stretch @ k, keeps_determinant)
    k = k + _turn(algebra, h, z, void, residual, keeps_determinant)
    gradient = u @ k + outside(u, g) @ (2 * inverse - inverse @ stretch @ inverse) if tall else u @ k
    crowded = (abs(row(h) - column(h)) <= limits.eps**0.5 * column(h[..., -1:])) & ~same
    for order, pairs in ((1, singular if tall or turns_phases else singular & ~same), (2, crowded)):
        if not algebra.known_to_be_empty(pairs):
            gradient = gradient * algebra.kink(h[..., -1:, None], pairs.any(axis=(-2, -1))[..., None, None], order)
    return gradient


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
