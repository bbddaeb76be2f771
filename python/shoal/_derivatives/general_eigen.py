"""The eigenproblem of general matrices (Giles, Oxford report NA-08/01, 3.1)."""

from collections.abc import Sequence

from .._calculus.algebra import Algebra, adjoint, column, is_complex, row, total
from .._calculus.rule import Call, rule
from .._dispatch import run
from .._functions.eig import EIG
from .._functions.lu import inv_ex
from .._operation import Array, Options
from .eigen import through_phase
from .products import product
from .ties import REACH, Ties, without_second_derivative


def _with_vectors(_: Algebra, inputs: Sequence[Array], options: Options) -> Sequence[Array]:
    return run("eigvals", EIG, inputs, {}, False) if "_values_only" in options else ()


def _without_vectors(_: Algebra, factors: Sequence[Array], _options: Options) -> Sequence[Array]:
    return factors[0], None, factors[2]


def _on_a_line(z: Array) -> Array:
    """Real numbers that are equal where the complex ones are, and elsewhere only by accident."""
    return z.real + 0.5**0.5 * z.imag


class _Spectrum(Ties):
    """Ties among complex values, which rounding moves the further the larger their left vectors `y` are.

    Attributes:
        lost: Whether a left vector is of no use: its eigenvalue is defective as far as rounding can tell, or another's
            has spoiled the inverse. Even a symmetric function's derivative then needs the loss's curvature.
        hidden: Whether, besides, the eigenvalue is exactly repeated. A cotangent of zero does not show that it is
            unused: sum(w^2) has one at a nilpotent matrix.
    """

    def __init__(self, algebra: Algebra, a: Array, w: Array, v: Array, y: Array) -> None:
        self.algebra, self.values, self.inside, xp = algebra, _on_a_line(w), None, algebra.xp
        self.gaps = (row(w) - column(w)).conj()
        a, w, v, y = map(algebra.constant, (a, w, v, y))
        limits, sizes, lengths = xp.finfo(w.real.dtype), abs(a), abs(y)
        eps, radius = float(limits.eps), algebra.largest(w)
        norm = xp.maximum(radius, algebra.largest(xp.amax(sizes, axis=-1)))
        condition = xp.sqrt((lengths * lengths).sum(axis=-2))

        # The error of w[k] to first order, which no scaling of rows against columns changes.
        residual = product(algebra, adjoint(a + 0j), y) - y * row(w.conj())
        error = abs((residual.conj() * v).sum(axis=-2)) + eps * (lengths * product(algebra, sizes, abs(v))).sum(axis=-2)
        reach = REACH * xp.minimum(error, eps * norm * condition * condition)
        distances, others = abs(algebra.constant(self.gaps)), ~algebra.eye(w.shape[-1], dtype=bool)
        blurred = ~((distances > row(reach)) | (distances > column(reach)))
        self.pairs = blurred | (distances <= column(REACH * eps * norm))
        self.repeated = (self.pairs & others).any(axis=-1)

        defective = (blurred & others).any(axis=-1) & (condition > eps ** (-1 / 3))
        cancels = radius * (eps**0.75 * condition) > norm
        solves = xp.amax(abs(residual), axis=-2) <= (eps**0.4 * norm + float(limits.tiny)) * condition
        self.lost = defective | cancels | ~(solves & xp.isfinite(condition))
        self.hidden = self.lost & ((distances == 0) & others).any(axis=-1)

    def inverse_gaps(self) -> Array:
        algebra, xp, gaps = self.algebra, self.algebra.xp, self.gaps
        if not (algebra.final or algebra.known_to_be_empty(self.repeated)):
            gaps = gaps * row(algebra.kink(self.values, self.repeated.any(axis=-1)[..., None]))
        return xp.where(self.pairs, 0, 1 / xp.where(self.pairs, 1, gaps))


@rule("eig", factors=_with_vectors, results=_without_vectors)
def _eig(call: Call) -> Sequence[Array]:
    """dw = diag(X) and dV = V C, where X = V^-1 dA V and C[i, j] = X[i, j] / (w[j] - w[i]).

    C's diagonal keeps each vector's length and phase.
    """
    algebra, xp, (a,), (gw, gv) = call.algebra, call.xp, call.inputs, call.cotangents
    w, v = (call.factors or call.outputs)[:2]
    if w.shape[-1] == 0:
        return [xp.zeros_like(a)]
    y = inv_ex(adjoint(v)).inverse
    spectrum = _Spectrum(algebra, a, w, v, y)
    lost = spectrum.lost
    weighed = y
    if not algebra.known_to_be_empty(lost):
        y = xp.where(row(lost), 0, y)
        weighed = xp.where(row(spectrum.hidden), xp.nan, y)

    of_values = of_vectors = None
    if gw is not None:
        if not algebra.final:
            gw = without_second_derivative(algebra, spectrum.values, spectrum.repeated | lost, gw)
        of_values = spectrum.unless_used(lost, row(gw), weighed * row(gw))
    if gv is not None:
        free = through_phase(algebra, v, gv)
        free = free - v * (v.conj() * free).real.sum(axis=-2, keepdims=True)
        of_vectors = product(algebra, y, product(algebra, adjoint(v), free) * spectrum.inverse_gaps())
        # A vector moves along all the others.
        unknown = lost | lost.any(axis=-1)[..., None]
        if "_hold_ties" not in call.options:
            unknown = unknown | spectrum.repeated
            of_vectors = spectrum.unless_hidden(None if gw is None else _on_a_line(gw), [gv], of_vectors)
        of_vectors = spectrum.unless_used(unknown, gv, of_vectors)
    gradient = product(algebra, total(of_values, of_vectors), adjoint(v))
    return [gradient if is_complex(a) else gradient.real]
