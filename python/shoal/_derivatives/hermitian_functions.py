"""Functions of Hermitian matrices: df(A) = V (F * (V^H dA V)) V^H (Daleckii and Krein).

F[i, j] is the divided difference (f(x[i]) - f(x[j])) / (x[i] - x[j]), and f'(x[i]) where the two are equal. Each
function below gives F in a form that does not cancel, and f''. The library computes df, and the rules here its own
derivative.
"""

from collections.abc import Sequence
from math import inf
from sys import float_info
from typing import Any

from .._calculus.algebra import Algebra, adjoint, column, hermitian_part, row, total
from .._calculus.rule import Call, rule
from .._dispatch import run
from .._functions.eigh import EIGH
from .._functions.hermitian_functions import DERIVATIVE, FUNCTIONS
from .._operation import Array
from .ties import Ties, rounding_scales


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

    if p == 1:  # exactly, or its differences would not vanish
        return xp.ones_like(row(x) - column(x)), xp.zeros_like(x)
    gap, nearer = row(x) - column(x), xp.where(abs(row(x)) < abs(column(x)), row(x), column(x))
    equal, close = gap == 0, abs(gap) < abs(nearer)
    base = xp.where(close, nearer, 1)
    near = _over(xp, lambda u: xp.expm1(p * xp.log1p(u)) / (p or 1), xp.where(close, abs(gap / base), 0), (p - 1) / 2)
    far = (row(x**p) - column(x**p)) / xp.where(close | equal, 1, gap)
    unequal = xp.where(close, derivative(p, p - 1, base) * near, far)
    return xp.where(equal, derivative(p, p - 1, row(x) - gap / 2), unequal), derivative(p * (p - 1), p - 2, x)


_DIFFERENCES = {"sqrtmh": _sqrt, "invsqrtmh": _inverse_sqrt, "logmh": _log, "expmh": _exp, "powmh": _power}
_BY_CODE = {FUNCTIONS[name]: differences for name, differences in _DIFFERENCES.items()}


def _floor(call: Call) -> tuple[float, bool]:
    """Also whether f is a root, which can only be differentiated along matrices that keep its zero eigenvalues."""
    function, power = call.options.get("function", 0), call.options.get("power", 0)
    floor = call.options.get("floor", 0) if call.options.get("use_floor") else -inf
    root = function == FUNCTIONS["sqrtmh"] or (function == FUNCTIONS["powmh"] and power > 0 and power % 1 != 0)
    return (0, True) if root and floor <= 0 else (floor, False)


def _divided_differences(call: Call, w: Array, floor: float, raised: Array) -> tuple[Array, Array]:
    """Of f(max(w, floor)): those of f at the raised values, times those of the maximum."""
    xp, power = call.xp, call.options.get("power", 0)
    differences = _BY_CODE[int(call.options.get("function", 0))]
    if floor == -inf:
        return differences(xp, w, power)
    x = xp.where(raised, floor, w)
    (first, second), across = differences(xp, x, power), row(raised) != column(raised)
    share = (row(x) - column(x)) * call.algebra.reciprocal(row(w) - column(w), ~across)
    first = xp.where(row(raised) & column(raised), 0, first) * xp.where(across, share, 1)
    return first, xp.where(raised, 0, second)


def _close(call: Call, w: Array, distance: float) -> Array:
    """The pairs within `distance`, in units of the length over which f changes."""
    gap = abs(row(w) - column(w))
    if call.options.get("function", 0) == FUNCTIONS["expmh"]:
        return gap <= distance
    length = call.xp.minimum(abs(row(w)), abs(column(w))) / max(1, abs(call.options.get("power", 0)))
    return gap <= distance * length


def _contract(algebra: Algebra, x: Array, y: Array, low: Array, high: Array, across: Array) -> Array:
    """sum_k t(i, k, j) x[i, k] y[k, j] for i <= j, where t(p, q, r) = low[p, q] high[q, r] across[p, r] once sorted."""
    triu, tril = algebra.xp.triu, algebra.xp.tril
    before = high * (tril(x * low.mT, -1) @ (y * across))
    between = across * (triu(x * low) @ triu(y * high))
    after = low * ((x * across) @ tril(y * high.mT, -1))
    return before + between + after


def _second_derivative(call: Call, directions: Sequence[Array]) -> Array:
    """V T V^H, with T[i, j] = sum_k f[w[i], w[k], w[j]] (X[i, k] Y[k, j] + Y[i, k] X[k, j]) for the directions X and Y.

    For p <= q <= r, the second divided difference is (F[q, r] - F[p, q]) / (w[r] - w[p]): over the widest gap, it
    cancels least. Below eps^(1/3) the mean of f'' / 2 is better. Both are sums of products, so no n^3 array is formed.
    """
    algebra, xp, a, precision = call.algebra, call.xp, call.inputs[0], call.options.get("precision", 0)
    w, v, _ = run(call.name, EIGH, (a,), {"precision": precision}, False)
    eps, (floor, root) = xp.finfo(w.dtype).eps, _floor(call)
    if root:  # as FindNullSpace does for the first derivative
        w = xp.where(w <= 8 * (float_info.epsilon if precision else eps) * rounding_scales(algebra, a, w, v), 0, w)
    raised = w <= 0 if floor == 0 else w < floor
    first, second = _divided_differences(call, w, floor, raised)
    free_below = xp.cumsum(~raised, axis=-1)
    flat = row(raised) & column(raised) & (row(free_below) == column(free_below))
    near = xp.where(row(raised) | column(raised), flat, _close(call, w, eps ** (1 / 3)))
    inverse_gaps, ones = algebra.reciprocal(row(w) - column(w), near), xp.ones_like(first)
    terms = [
        (ones, first, inverse_gaps),
        (first, ones, -inverse_gaps),
        (ones, ones, xp.where(near, (row(second) + column(second)) / 6, 0)),
        (ones * row(second) / 6, ones, xp.where(near, ones, 0)),
    ]
    x, y = (hermitian_part(adjoint(v) @ direction @ v) for direction in directions)
    upper = total(*(_contract(algebra, *pair, *term) for term in terms for pair in ((x, y), (y, x))))
    result = hermitian_part(v @ algebra.mirrored(adjoint(upper)) @ adjoint(v))
    if algebra.final:
        return result
    # Each further derivative goes through V, and divides the rounding errors by a gap once more.
    crowded = (_close(call, w, eps**0.25).sum(axis=-1) > 1) | Ties(algebra, w, {}, False).repeated
    return result * (1 + (algebra.kink(w, crowded) - 1).sum(axis=-1))[..., None, None]


def _first_derivative(call: Call) -> Array:
    """It is self-adjoint."""
    return run(call.name, DERIVATIVE, (call.inputs[0], call.cotangents[0]), call.options, False)[0]


@rule("hermitian_function")
def _hermitian_function(call: Call) -> Sequence[Array]:
    return (_first_derivative(call),)


@rule("hermitian_function_derivative")
def _hermitian_function_derivative(call: Call) -> Sequence[Array]:
    return (
        _second_derivative(call, (call.inputs[1], call.cotangents[0])) if call.wanted[0] else None,
        _first_derivative(call) if call.wanted[1] else None,
    )
