"""Matrix algebra in the words that `torch` and `jax.numpy` share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from .._operation import Array, Operation, Options, Shape

Test = Callable[..., Array]


def adjoint(x: Array) -> Array:
    return x.mT.conj()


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


def left(x: Array, count: int, start: int = 0) -> Array:
    """Some columns. A slice of all of them would be an alias, which PyTorch's batched gradients cannot take."""
    return x if count >= x.shape[-1] else x[..., start : start + count]


def top(x: Array, count: int) -> Array:
    return left(x.mT, count).mT


def spread(x: Array, ndim: int) -> Array:
    """Appends axes of length 1, so that a value for each matrix broadcasts over the matrix."""
    return x if x.ndim == ndim else x[(..., *[None] * (ndim - x.ndim))]


def is_complex(x: Array) -> bool:
    return "complex" in str(x.dtype)


def total(*terms: Array) -> Array:
    """The sum of the terms that are not None."""
    first, *others = (term for term in terms if term is not None)
    return sum(others, first)


def sum_to(x: Array, shape: Shape) -> Array:
    """The adjoint of broadcasting from `shape`, but with all axes kept."""
    lengths = (1,) * (x.ndim - len(shape)) + tuple(shape)
    axes = tuple(axis for axis, length in enumerate(lengths) if length == 1 and x.shape[axis] != 1)
    return x.sum(axis=axes, keepdims=True) if axes else x


def in_every_use(failed: Array, batch: Shape) -> Array:
    """For an array of that batch shape, which may be broadcast."""
    while failed.ndim > len(batch):
        failed = failed.all(axis=0)
    for axis, length in enumerate(batch):
        if length != failed.shape[axis]:
            failed = failed.all(axis=axis, keepdims=True)
    return failed


class Algebra(ABC):
    """An array library, as the rules use it."""

    xp: Any  # `torch` or `jax.numpy`
    move_axes: Callable[..., Array]  # as numpy.moveaxis
    final = False  # it is known that what is computed now will not be differentiated in turn
    eager = False  # it is final and on plain memory: each step runs as it comes, and costs a call
    fuses = False  # it is compiled, so element-wise steps cost little, and less than reducing a short axis
    cholesky_symmetrizes = True  # the gradient of its input is Hermitian, and not that of the triangle which is read

    @abstractmethod
    def eye(self, *lengths: int, dtype: Any) -> Array:
        """On the call's device."""

    @abstractmethod
    def constant(self, x: Array) -> Array:
        """The same values, without a derivative."""

    @abstractmethod
    def may_move(self, cotangent: Array) -> bool:
        """False if it is known to have no derivative."""

    @abstractmethod
    def known_to_be_empty(self, mask: Array) -> bool:
        """Whether it is false everywhere, if that can be told without waiting."""

    @abstractmethod
    def in_every_mapping(self, failed: Array, x: Array) -> Array:
        """The mask, but without the axes of any vmap that x is not mapped over: true where it is all along them."""

    @abstractmethod
    def can_merge_batch(self, x: Array) -> bool:
        """Whether its batch axes may be reshaped into others."""

    @abstractmethod
    def with_derivative(self, value: Array, x: Array, derivative: Callable[["Algebra", Array, Array], Array]) -> Array:
        """The constant `value`, as a holomorphic function of x whose symmetric derivative(algebra, x, dx) is given."""

    @abstractmethod
    def undefined(self, cotangents: Sequence[Array], depth: int, like: Array, mask: Array = None) -> Array:
        """An infinite slope times the cotangents, which have `depth` batch axes, as a term that can be added to `like`.

        It is NaN for a matrix with a cotangent that is neither zero nor NaN, and 0 for the others. So is its adjoint,
        at least for the matrices in `mask`, outside which the cotangents must be zero.
        """

    @abstractmethod
    def veto(self, test: Test, arrays: Sequence[Array], cotangents: Sequence[Array], like: Array) -> Array:
        """NaN for the matrices with test(xp, depth, *arrays, *cotangents), as a term that can be added to `like`.

        It acts only in a backward pass that reaches the first cotangent and another; its adjoint is zero. The call's
        batch axes are the last `depth` of those that the test sees, and the first of `arrays` has one more axis.
        """

    @abstractmethod
    def join(self, parts: Sequence[Array], axis: int) -> Array: ...

    def compute_all(self, operation: Operation, inputs: Sequence[Array], options: Options) -> Sequence[Array]:
        """The results, if `eager`. It does without the public functions' checks, so the types must be right."""
        raise NotImplementedError

    def compute(self, operation: Operation, inputs: Sequence[Array], options: Options) -> Array:
        return self.compute_all(operation, inputs, options)[0]

    def entering(self, failed: Array, x: Array, cotangent: bool) -> Array:
        """An argument of a rule, which gets no cotangent where `failed`, whatever NaN the rule would make of it.

        Every rule is finite at the identity, so inputs that failed matrices share with others get no NaN either.
        """
        if cotangent:
            return self.xp.where(spread(failed, x.ndim), 0, x)
        harmless = self.eye(*x.shape[-2:], dtype=x.dtype) if x.ndim - failed.ndim == 2 else 1
        return self.xp.where(spread(self.in_every_mapping(failed, x), x.ndim), harmless, x)

    def leaving(self, failed: Array, gradient: Array, cotangents: Sequence[Array]) -> Array:
        """A result of a rule, with what is `undefined` for the cotangents where `failed`."""
        where, batch, ndim = self.xp.where, gradient.shape[: failed.ndim], gradient.ndim
        if batch == failed.shape:
            return where(spread(failed, ndim), self.undefined(cotangents, failed.ndim, gradient), gradient)
        # The rule has summed it over some batch axes. One entry for each matrix stands for all.
        corner = gradient[(..., *[slice(1)] * (ndim - failed.ndim))]
        absent = sum_to(where(spread(failed, ndim), self.undefined(cotangents, failed.ndim, corner), 0), corner.shape)
        return where(spread(in_every_use(failed, batch), ndim), 0, gradient) + absent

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
        """1 / x for real x, but 0 where `void`, by default where 1 / x would overflow. Its derivatives are finite."""
        if void is None:
            void = abs(x) < self.xp.finfo(x.dtype).tiny
        return self.xp.reciprocal(self.xp.where(void, inf, x))

    def largest(self, x: Array) -> Array:
        """The largest modulus along the last axis, which is kept."""
        return self.xp.amax(abs(x), axis=-1)[..., None] if x.shape[-1] else abs(x)

    def positions(self, like: Array) -> Array:
        """1, 2, ... along the last axis."""
        return self.xp.cumsum(self.xp.ones_like(like), axis=-1)

    def kink(self, x: Array, mask: Array, order: int = 1) -> Array:
        """A factor of 1 whose derivatives with respect to real x, from this order on, are non-finite within `mask`.

        A formula is multiplied by it where its value is right and its derivatives would not be.
        """
        return self.xp.where(mask, 0 * x, 1) ** (order - 0.5) + mask
