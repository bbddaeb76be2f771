"""Matrix algebra in the words that `torch` and `jax.numpy` share."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .._operation import Array


def adjoint(x: Array) -> Array:
    return x.conj().mT


def hermitian_part(x: Array) -> Array:
    return (x + adjoint(x)) / 2


def skew_part(x: Array) -> Array:
    return (x - adjoint(x)) / 2


def diagonal(x: Array) -> Array:
    return x.diagonal(0, -2, -1)


def row(x: Array) -> Array:
    """Entry (i, j) is x[j]."""
    return x[..., None, :]


def column(x: Array) -> Array:
    """Entry (i, j) is x[i]."""
    return x[..., :, None]


def left(x: Array, count: int) -> Array:
    """The first columns. A slice of all of them would be an alias, which PyTorch's batched gradients cannot take."""
    return x if count >= x.shape[-1] else x[..., :count]


def top(x: Array, count: int) -> Array:
    return left(x.mT, count).mT


def is_complex(x: Array) -> bool:
    return "complex" in str(x.dtype)


def total(*terms: Array) -> Array:
    """The sum of the terms that are not None."""
    first, *others = (term for term in terms if term is not None)
    return sum(others, first)


class Algebra(NamedTuple):
    """An array library, as the rules use it."""

    xp: Any  # `torch` or `jax.numpy`
    eye: Callable[..., Array]  # its function of that name, for the call's device
    join: Callable[..., Array]  # concatenates a list of arrays along an axis
    constant: Callable[[Array], Array]  # the same values, without a derivative
    final: bool = False  # it is known that what is computed now will not be differentiated in turn

    def identity(self, like: Array) -> Array:
        """Of the order of the last axis of `like`."""
        return self.eye(like.shape[-1], dtype=like.dtype)

    def diagonal_matrix(self, x: Array) -> Array:
        return self.xp.where(self.eye(x.shape[-1], dtype=bool), row(x), 0)

    def triangle(self, x: Array, upper: float, strict: float = False) -> Array:
        return self.xp.triu(x, int(strict)) if upper else self.xp.tril(x, -int(strict))

    def mirrored(self, x: Array) -> Array:
        """The Hermitian matrix whose lower triangle is that of x."""
        below = self.xp.tril(x, -1)
        return below + adjoint(below) + self.diagonal_matrix(diagonal(x).real)

    def widen(self, x: Array, length: int, start: int = 0) -> Array:
        """Pads the last axis with zeros."""
        after = length - start - x.shape[-1]
        if start == after == 0:
            return x
        zero = self.xp.zeros_like(x.sum(axis=-1))[..., None]
        before, behind = (zero * self.eye(1, count, dtype=x.dtype)[0] for count in (start, after))
        return self.join([before, x, behind], -1)

    def reciprocal(self, x: Array, void: Array = None) -> Array:
        """1 / x, but 0 where `void`, by default where 1 / x would overflow. Its derivatives are finite too."""
        if void is None:
            void = abs(x) < self.xp.finfo(x.dtype).tiny
        return self.xp.where(void, 0, 1 / self.xp.where(void, 1, x))

    def gaps(self, values: Array, normwise: bool = False) -> tuple[Array, Array]:
        """1 / (values[j] - values[i]), with 0 for a pair that only rounding tells apart; and the mask of those.

        Rounding is relative to the pair, so that small values of a graded matrix stay apart, or else to the norm.
        """
        limits = self.xp.finfo(values.dtype)
        gap = row(values) - column(values)
        size = self.xp.amax(abs(values), axis=-1)[..., None] if normwise and values.shape[-1] else abs(values)
        reach = size * (2 * limits.eps * values.shape[-1]) + limits.tiny
        tied = abs(gap) <= row(reach) + column(reach)
        return self.reciprocal(gap, tied), tied
