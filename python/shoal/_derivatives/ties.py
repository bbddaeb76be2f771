"""Eigenvalues and singular values that rounding cannot tell from one another, or from zero."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from .._calculus.algebra import Algebra, column, diagonal, row
from .._operation import Array, Options
from .fused import CHECK_TIES

REACH = 16  # in eps times the norm. Rounding alone parts equal values by up to 10.
_SHORT = 4  # XLA on a CPU reduces an axis of this length more slowly than it compares neighbours


def _hides_a_use(xp: Any, depth: int, values: Array, tied: Array, whole: Array, g: Array, *of_vectors: Array) -> Array:
    """Whether the loss may use tied vectors through a factor of zero, as V diag(w) V^H does at A = 0.

    Their cotangent is then zero too. But a symmetric function gives equal values equal cotangents `g`. And where the
    `whole` spectrum is tied, a loss that takes vectors can take no others, unless it leaves the matrix out for others.
    """
    above = xp.where(tied, g + xp.finfo(g.dtype).eps ** 0.5 * abs(g), xp.inf)
    uneven = ((row(values) == column(values)) & (row(xp.where(tied, g, -xp.inf)) > column(above))).any(axis=(-2, -1))
    reached = anywhere = g.any(axis=-1)
    for cotangent in of_vectors:
        anywhere = anywhere | cotangent.any(axis=(-2, -1))
    if depth:
        anywhere = anywhere.any(axis=tuple(range(-depth, 0)), keepdims=True)
    return uneven | (whole & (reached | ~anywhere))


def _hides_a_use_of_singular_vectors(
    xp: Any, depth: int, s: Array, tied: Array, whole: Array, g: Array, *others: Array
) -> Array:
    """A singular value of zero is equal to its negative, so a loss that has a derivative gives it no cotangent."""
    return _hides_a_use(xp, depth, s, tied, whole, g, *others) | (tied & (s == 0) & (g != 0)).any(axis=-1)


class Ties:
    """Among the values of one call. Those beyond `sizes` are padding, which makes no value a repeated one.

    `vectors` says whether `pairs` will be needed in any case.

    Attributes:
        reach: The widest gap that is a tie.
        repeated: Whether a value is tied with another.
    """

    def __init__(self, algebra: Algebra, values: Array, options: Options, vectors: bool, sizes: Array = None) -> None:
        self.algebra, self.values, xp = algebra, values, algebra.xp
        share = REACH * xp.finfo(values.dtype).eps
        self.inside = None if sizes is None else algebra.positions(values) <= sizes[..., None]
        if (vectors and (algebra.final or values.shape[-1] > _SHORT)) or sizes is not None or "unsorted" in options:
            self.reach = share * algebra.largest(values)
            others = self.pairs ^ algebra.eye(values.shape[-1], dtype=bool)
            if self.inside is not None:
                others = others & row(self.inside) & column(self.inside)
            self.repeated = diagonal(others) if algebra.known_to_be_empty(others) else others.any(axis=-1)
        else:  # of sorted values the neighbours suffice
            values = algebra.constant(values)
            self.reach = share * xp.maximum(abs(values[..., :1]), abs(values[..., -1:]))
            close, end = abs(values[..., 1:] - values[..., :-1]) <= self.reach, self.reach < 0
            self.repeated = algebra.join([close, end], -1) | algebra.join([end, close], -1)

    @cached_property
    def gaps(self) -> Array:
        """values[j] - values[i]"""
        return row(self.values) - column(self.values)

    @cached_property
    def pairs(self) -> Array:
        """Whether values i and j are tied, or i = j."""
        return abs(self.gaps) <= column(self.reach)

    def inverse_gaps(self) -> Array:
        """1 / (values[j] - values[i]), and 0 within a tie.

        Vectors that are held still in a tie miss the entries that appear between them, so a rule that is built on these
        has no derivative at a matrix with any repeated value.
        """
        algebra, gaps = self.algebra, self.gaps
        if not (algebra.final or algebra.known_to_be_empty(self.repeated)):
            gaps = gaps * row(algebra.kink(self.values, self.repeated.any(axis=-1)[..., None]))
        return algebra.reciprocal(gaps, self.pairs)

    def unless_used(self, vectors: Array, cotangent: Array, x: Array) -> Array:
        """x, or NaN if the loss uses one of the columns that `vectors` marks."""
        algebra, xp = self.algebra, self.algebra.xp
        if cotangent is None or algebra.known_to_be_empty(vectors):
            return x
        if algebra.final:
            return xp.where(row(vectors & cotangent.any(axis=-2)), xp.nan, x)
        return x + algebra.undefined([xp.where(row(vectors), cotangent, 0)], vectors.ndim - 1, x, vectors.any(axis=-1))

    def unless_hidden(self, of_values: Array, of_vectors: Sequence[Array], x: Array, singular: bool = False) -> Array:
        """x, or NaN if the cotangents of the values show that tied vectors may be used although theirs is zero."""
        algebra, tied = self.algebra, self.repeated
        if of_values is None or algebra.known_to_be_empty(tied):
            return x
        given = [g for g in of_vectors if g is not None]
        if algebra.eager and self.inside is None:
            inputs = *[*given, None][:2], self.values, tied.to(self.values.dtype), of_values
            return x + algebra.compute(CHECK_TIES, inputs, {"singular": singular})
        whole = tied.all(axis=-1) if self.inside is None else (tied == self.inside).all(axis=-1) & tied.any(axis=-1)
        test = _hides_a_use_of_singular_vectors if singular else _hides_a_use
        return x + algebra.veto(test, (algebra.constant(self.values), tied, whole), (of_values, *given), x)


def without_second_derivative(algebra: Algebra, values: Array, repeated: Array, cotangent: Array) -> Array:
    """The cotangent of the values, made to give a non-finite second derivative through the repeated ones.

    That needs the loss's curvature between them, which no rule sees. A cotangent of zero does not show that a value is
    unused, unless it is constant: sum((w - 1)^2) has one at the identity.
    """
    if algebra.known_to_be_empty(repeated):
        return cotangent
    return cotangent * algebra.kink(values, repeated if algebra.may_move(cotangent) else repeated & (cotangent != 0))


def rounding_scales(algebra: Algebra, a: Array, w: Array, v: Array) -> Array:
    """For the ascending eigenvalues of a semidefinite matrix, the errors that rounding gives them, in units of eps.

    That is the norm, or (sum_i |v_i| sqrt(a_ii))^2, which spares the small eigenvalues of a graded matrix.
    """
    roots = (abs(v) * column(algebra.xp.sqrt(abs(diagonal(a))))).sum(axis=-2)
    return algebra.xp.minimum(roots * roots, w[..., -1:])
