"""Functions of Hermitian matrices: df(A) = V (F * (V^H dA V)) V^H (Daleckii and Krein).

F[i, j] is the divided difference (f(x[i]) - f(x[j])) / (x[i] - x[j]), and f'(x[i]) where the two are equal. Each
function below gives F in a form that does not cancel, and f''.
"""

from collections.abc import Sequence
from math import inf
from typing import Any

from .._dispatch import run
from .._functions.eigh import EIGH
from .._functions.hermitian_functions import DERIVATIVE, FUNCTIONS
from .._operation import Array
from .algebra import Algebra, adjoint, column, diagonal, hermitian_part, row
from .rule import Call, rule


def _over(xp: Any, function: Any, u: Array, slope: float) -> Array:
    """function(u) / u for u >= 0, where that is 1 + slope u + O(u^2)."""
    small = u < xp.finfo(u.dtype).eps ** 0.5
    safe = xp.where(small, 1, u)
    return xp.where(small, 1 + slope * u, function(safe) / safe)


def _sqrt(xp: Any, x: Array, _: float) -> tuple[Array, Array]:
    root = xp.sqrt(x)
    return 1 / (row(root) + column(root)), -0.25 / (x * root)


def _inverse_sqrt(xp: Any, x: Array, _: float) -> tuple[Array, Array]:
    root = xp.sqrt(x)
    return -1 / (row(root) * column(root) * (row(root) + column(root))), 0.75 / (x * x * root)


def _log(xp: Any, x: Array, _: float) -> tuple[Array, Array]:
    least = xp.minimum(row(x), column(x))
    return _over(xp, xp.log1p, abs(row(x) - column(x)) / least, -0.5) / least, -1 / (x * x)


def _exp(xp: Any, x: Array, _: float) -> tuple[Array, Array]:
    most = xp.exp(xp.maximum(row(x), column(x)))
    return _over(xp, lambda u: -xp.expm1(-u), abs(row(x) - column(x)), -0.5) * most, xp.exp(x)


def _power(xp: Any, x: Array, p: float) -> tuple[Array, Array]:
    def derivative(factor: float, exponent: float, at: Array) -> Array:
        return factor * at**exponent if factor and exponent else xp.full_like(at, factor)

    gap, nearer = row(x) - column(x), xp.where(abs(row(x)) < abs(column(x)), row(x), column(x))
    equal, close = gap == 0, abs(gap) < abs(nearer)
    base = xp.where(close, nearer, 1)
    near = _over(xp, lambda u: xp.expm1(p * xp.log1p(u)) / (p or 1), xp.where(close, abs(gap / base), 0), (p - 1) / 2)
    far = (row(x**p) - column(x**p)) / xp.where(close | equal, 1, gap)
    unequal = xp.where(close, derivative(p, p - 1, base) * near, far)
    return xp.where(equal, derivative(p, p - 1, row(x) - gap / 2), unequal), derivative(p * (p - 1), p - 2, x)


_DIFFERENCES = {"sqrtmh": _sqrt, "invsqrtmh": _inverse_sqrt, "logmh": _log, "expmh": _exp, "powmh": _power}
_BY_CODE = {FUNCTIONS[name]: differences for name, differences in _DIFFERENCES.items()}


def _divided_differences(call: Call, w: Array) -> tuple[Array, Array]:
    """Of f(max(w, floor)): those of f at the raised values, times those of the maximum."""
    xp, options, power = call.xp, call.options, call.options.get("power", 0)
    differences = _BY_CODE[int(options.get("function", 0))]
    floor = options.get("floor", 0) if options.get("use_floor") else -inf
    if differences is _sqrt or (differences is _power and power % 1):
        floor = max(floor, 0)  # a root can only be differentiated along matrices that keep its zero eigenvalues
    if floor == -inf:
        return differences(xp, w, power)
    raised = w <= 0 if floor == 0 else w < floor
    x = xp.where(raised, floor, w)
    (first, second), across = differences(xp, x, power), row(raised) != column(raised)
    share = (row(x) - column(x)) * call.algebra.reciprocal(row(w) - column(w), ~across)
    first = xp.where(row(raised) & column(raised), 0, first) * xp.where(across, share, 1)
    return first, xp.where(raised, 0, second)


def _within_ties(algebra: Algebra, w: Array, inner: Array, first: Array, second: Array, g: Array) -> Array:
    """A term of value 0, whose derivative is what that of V leaves out where eigenvalues repeat.

    `inner` is V^H A V. Entries E that appear between equal eigenvalues change F * G by D * (E G) and its adjoint, where
    D[i, j] is the second divided difference at (w[i], w[i], w[j]).
    """
    inverse_gaps, tied = algebra.gaps(w, normwise=True)
    e = algebra.xp.where(tied & ~algebra.eye(w.shape[-1], dtype=bool), inner - algebra.constant(inner), 0)
    d = algebra.xp.where(tied, column(second) / 2, (first - column(diagonal(first))) * inverse_gaps)
    return 2 * algebra.xp.where(algebra.xp.isfinite(d), d, 0) * (e @ g)


@rule("hermitian_function")
def _hermitian_function(call: Call) -> Sequence[Array]:
    algebra, (a,) = call.algebra, call.inputs
    if algebra.final:  # the library's own form of what follows is faster, and cannot be differentiated
        return run(call.name, DERIVATIVE, (a, call.cotangents[0]), call.options, False)[:1]
    w, v, _ = run(call.name, EIGH, (a,), {"precision": call.options.get("precision", 0), "_normwise_ties": 1}, False)
    g = adjoint(v) @ call.cotangents[0] @ v
    first, second = _divided_differences(call, w)
    inner = adjoint(v) @ (algebra.mirrored(a) @ v)
    middle = first * g + _within_ties(algebra, w, inner, first, second, hermitian_part(g))
    return (hermitian_part(v @ middle @ adjoint(v)),)
