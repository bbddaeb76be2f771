"""The rules of the products, and the products that other rules are made of."""

from collections.abc import Sequence
from math import prod

from .._calculus.algebra import Algebra, adjoint, column, hermitian_part, is_complex, row
from .._calculus.rule import Call, rule
from .._functions.products import CONGRUENCE, GRAM, MATMUL, matmul
from .._operation import Array

_LONGEST = 64  # beyond this the framework's BLAS is as fast, and it has the threads


def is_small(algebra: Algebra, x: Array) -> bool:
    """Whether it is small and the pass is eager, where one of Shoal's calls beats the framework's."""
    return algebra.eager and x.shape[-1] <= _LONGEST and x.shape[-2] <= _LONGEST


def _shared_axes(algebra: Algebra, x: Array, y: Array, like: Array) -> list[int]:
    """Those that x and y have and `like` lacks, if a product for each matrix would outgrow the factors."""
    if x.shape[:-2] == like.shape[:-2]:
        return []
    (m, k), n = x.shape[-2:], y.shape[-1]
    axes = [
        axis
        for axis in range(-min(x.ndim, y.ndim), -2)
        if (axis < -like.ndim or like.shape[axis] == 1) and x.shape[axis] != 1 and y.shape[axis] != 1
    ]
    outgrows = axes and all(isinstance(length, int) for length in (m, k, n)) and m * n > (m + n) * k
    return axes if outgrows and algebra.can_merge_batch(x) and algebra.can_merge_batch(y) else []


def _summed(algebra: Algebra, x: Array, y: Array, axes: list[int]) -> Array:
    """The sum of x y over some batch axes, as one long product."""
    count, terms = len(axes), prod(x.shape[axis] for axis in axes) * x.shape[-1]
    x = algebra.move_axes(x, axes, [*range(-1 - count, -1)])
    y = algebra.move_axes(y, axes, [*range(-2 - count, -2)])
    result = x.reshape((*x.shape[: -1 - count], terms)) @ y.reshape((*y.shape[: -2 - count], terms, y.shape[-1]))
    shape = [*result.shape]
    for axis in reversed(axes):
        shape.insert(len(shape) + 1 + axis, 1)
    return result.reshape(shape)


def product(algebra: Algebra, x: Array, y: Array, like: Array = None) -> Array:
    """x y, by Shoal or the framework. As the gradient of `like`, it may be summed where that is shared."""
    if like is not None and (axes := _shared_axes(algebra, x, y, like)):
        return _summed(algebra, x, y, axes)
    return algebra.compute(MATMUL, (x, y), {}) if is_small(algebra, x) and y.shape[-1] <= _LONGEST else x @ y


def hermitian_congruence(algebra: Algebra, basis: Array, x: Array) -> Array:
    """The Hermitian part of basis x basis^H. x may be real."""
    x = x + 0j if is_complex(basis) and not is_complex(x) else x
    if is_small(algebra, basis):
        return algebra.compute(CONGRUENCE, (basis, hermitian_part(x)), {})
    return hermitian_part(basis @ x @ adjoint(basis))


def with_spectrum(algebra: Algebra, vectors: Array, values: Array) -> Array:
    """vectors diag(values) vectors^H, exactly Hermitian."""
    if is_small(algebra, vectors):
        return algebra.compute(GRAM, (adjoint(vectors), values), {})
    return hermitian_part((vectors * row(values)) @ adjoint(vectors))


def _gradient(call: Call, k: int, x: Array, y: Array, adjoint_x: bool = False, adjoint_y: bool = False) -> Array:
    """Of input k. The framework's own product would copy a shared factor for each matrix."""
    left, right = adjoint(x) if adjoint_x else x, adjoint(y) if adjoint_y else y
    if axes := _shared_axes(call.algebra, left, right, call.inputs[k]):
        return _summed(call.algebra, left, right, axes)
    return matmul(x, y, adjoint_a=adjoint_x, adjoint_b=adjoint_y)


@rule("matmul", reads_outputs=False)
def _matmul(call: Call) -> Sequence[Array]:
    """For C = A B, the gradients are G B^H and A^H G. That of an adjoint's argument is the adjoint."""
    (a, b), (g,), ga, gb = call.inputs, call.cotangents, None, None
    adjoint_a, adjoint_b = bool(call.options.get("adjoint_a")), bool(call.options.get("adjoint_b"))
    if call.wanted[0]:
        ga = _gradient(call, 0, b, g, adjoint_b, True) if adjoint_a else _gradient(call, 0, g, b, False, not adjoint_b)
    if call.wanted[1]:
        gb = _gradient(call, 1, g, a, True, adjoint_a) if adjoint_b else _gradient(call, 1, a, g, not adjoint_a)
    return ga, gb


@rule("gram", reads_outputs=False)
def _gram(call: Call) -> Sequence[Array]:
    (a, weights), (g,) = call.inputs, call.cotangents
    twice = matmul(a, g + adjoint(g))
    if weights is None:
        return twice, None
    return (
        column(weights) * twice if call.wanted[0] else None,
        (a.conj() * twice).real.sum(axis=-1) / 2 if call.wanted[1] else None,
    )


@rule("congruence", reads_outputs=False)
def _congruence(call: Call) -> Sequence[Array]:
    """With the Hermitian part S of the cotangent, the gradients are 2 S A B and A^H S A."""
    (a, b), (g,) = call.inputs, call.cotangents
    half = matmul(hermitian_part(g), a)
    return (
        _gradient(call, 0, half, 2 * call.algebra.mirrored(b)) if call.wanted[0] else None,
        hermitian_part(_gradient(call, 1, a, half, True)) if call.wanted[1] else None,
    )
