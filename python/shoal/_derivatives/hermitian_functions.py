"""Functions of Hermitian matrices: df(A) = V (F * (V^H dA V)) V^H (Daleckii and Krein).

F[i, j] is the divided difference (f(x[i]) - f(x[j])) / (x[i] - x[j]), and f'(x[i]) where the two are equal. Each
function below gives F in a form that does not cancel, and f''. The library computes df, and the rules here its own
derivative, and those with respect to the floor and the power. Either is a number, or an array with a last axis of 1.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from math import inf
from sys import float_info
from typing import Any

from .._calculus.algebra import Algebra, adjoint, column, diagonal, hermitian_part, row, total
from .._calculus.rule import Call, rule, without
from .._dispatch import run
from .._functions.eigh import EIGH
from .._functions.hermitian_functions import DERIVATIVE, FUNCTIONS
from .._operation import Array, Options
from .ties import Ties, rounding_scales


def _choose(xp: Any, condition: Any, x: Any, y: Any) -> Any:
    """`where`, for a condition on parameters that may be numbers."""
    return (x if condition else y) if isinstance(condition, bool) else xp.where(condition, x, y)


def _over(xp: Any, function: Any, u: Array, slope: Any) -> Array:
    """function(u) / u for u >= 0, where that is 1 + slope u + O(u^2)."""
    small = u < xp.finfo(u.dtype).eps ** 0.5
    safe = xp.where(small, 1, u)
    return xp.where(small, 1 + slope * u, function(safe) / safe)


def _sqrt(xp: Any, x: Array, _: Any) -> tuple[Array, Array]:
    root = xp.sqrt(x)
    return 1 / (row(root) + column(root)), -0.25 / (x * root)


def _inverse_sqrt(xp: Any, x: Array, _: Any) -> tuple[Array, Array]:
    root = xp.sqrt(x)
    return -1 / (row(root) * column(root) * (row(root) + column(root))), 0.75 / (x * x * root)


def _log(xp: Any, x: Array, _: Any) -> tuple[Array, Array]:
    least = xp.minimum(row(x), column(x))
    return _over(xp, xp.log1p, abs(row(x) - column(x)) / least, -0.5) / least, -1 / (x * x)


def _exp(xp: Any, x: Array, _: Any) -> tuple[Array, Array]:
    most = xp.exp(xp.maximum(row(x), column(x)))
    return _over(xp, lambda u: -xp.expm1(-u), abs(row(x) - column(x)), -0.5) * most, xp.exp(x)


def _power(xp: Any, x: Array, p: Any) -> tuple[Array, Array]:
    def derivative(factor: Any, exponent: Any, at: Array) -> Array:
        return factor * _choose(xp, (factor == 0) | (exponent == 0), xp.ones_like(at), at) ** exponent

    q = p if isinstance(p, float) else column(p)
    gap, nearer = row(x) - column(x), xp.where(abs(row(x)) < abs(column(x)), row(x), column(x))
    equal, close = gap == 0, abs(gap) < abs(nearer)
    base, divisor = xp.where(close, nearer, 1), q + (q == 0)
    near = _over(xp, lambda u: xp.expm1(q * xp.log1p(u)) / divisor, xp.where(close, abs(gap / base), 0), (q - 1) / 2)
    far = (row(x**p) - column(x**p)) / xp.where(close | equal, 1, gap)
    unequal = xp.where(close, derivative(q, q - 1, base) * near, far)
    first = xp.where(equal, derivative(q, q - 1, row(x) - gap / 2), unequal)
    # Exactly 1 for p = 1, or its differences would not vanish.
    return _choose(xp, q == 1, xp.ones_like(first), first), derivative(p * (p - 1), p - 2, x)


_DIFFERENCES = {"sqrtmh": _sqrt, "invsqrtmh": _inverse_sqrt, "logmh": _log, "expmh": _exp, "powmh": _power}
_BY_CODE = {FUNCTIONS[name]: differences for name, differences in _DIFFERENCES.items()}


def _slope(xp: Any, function: float, x: Array, p: Any) -> Array:
    """f'(x), in a form that can be differentiated with respect to x and p."""
    if function == FUNCTIONS["expmh"]:
        return xp.exp(x)
    if function == FUNCTIONS["logmh"]:
        return 1 / x
    p = 0.5 if function == FUNCTIONS["sqrtmh"] else -0.5 if function == FUNCTIONS["invsqrtmh"] else p
    return p * x ** (p - 1)


def _step_differences(algebra: Algebra, w: Array, step: Array) -> Array:
    """Of the function that takes w to `step`, which has two values."""
    return (row(step) - column(step)) * algebra.reciprocal(row(w) - column(w), row(step) == column(step))


class _Spectrum:
    """The eigenvalues w under the floor `level`: x = max(w, level), where `raised` marks those that it moves.

    A root can only be differentiated along matrices that keep its zero eigenvalues, so it has a floor of at least 0,
    and `held` marks what that one raises. With `any_power`, a whole positive power counts as a root.
    """

    def __init__(
        self, call: Call, a: Array, w: Array, v: Array, floor: Array, p: Array, any_power: bool = False
    ) -> None:
        xp, options = call.xp, call.options
        self.call, self.function = call, options.get("function", 0)
        self.p = float(options.get("power", 0)) if p is None else p[..., None]
        level: Any = float(options.get("floor", -inf)) if floor is None else floor[..., None]
        if floor is None and p is not None:
            level = xp.full_like(self.p, level)
        root: Any = self.function == FUNCTIONS["sqrtmh"]
        if self.function == FUNCTIONS["powmh"]:
            root = (self.p > 0) & ((self.p % 1 != 0) | any_power)
        self.given_level, at_zero = level, False if root is False else root & (level <= 0)
        if at_zero is not False:  # as FindNullSpace does for the first derivative
            eps = float_info.epsilon if options.get("precision") else xp.finfo(w.dtype).eps
            w = xp.where((w <= 8 * eps * rounding_scales(call.algebra, a, w, v)) & at_zero, 0, w)
            level = _choose(xp, at_zero, 0.0, level)
        self.w, self.level, self.raised = w, level, _choose(xp, level == 0, w <= 0, w < level)
        self.held, self.x = self.raised & at_zero, xp.where(self.raised, level, w)

    def floored(self, first: Array) -> Array:
        """The divided differences of f(max(w, level)): `first`, those of f at x, times those of the maximum."""
        xp, w, x, raised = self.call.xp, self.w, self.x, self.raised
        if isinstance(self.level, float) and self.level == -inf:
            return first
        across = row(raised) != column(raised)
        share = (row(x) - column(x)) * self.call.algebra.reciprocal(row(w) - column(w), ~across)
        return xp.where(row(raised) & column(raised), 0, first) * xp.where(across, share, 1)

    def close(self, distance: float) -> Array:
        """The pairs within `distance`, in units of the length over which f changes."""
        xp, w, p = self.call.xp, self.w, abs(self.p)
        gap = abs(row(w) - column(w))
        if self.function == FUNCTIONS["expmh"]:
            return gap <= distance
        length = abs(w) / _choose(xp, p > 1, p, 1)
        return gap <= distance * xp.minimum(row(length), column(length))

    def kink(self, order: int, other: Any = 0) -> Array:
        """Algebra.kink of the parameters and `other`, for each matrix whose function they change."""
        touched = self.raised.any(axis=-1)[..., None]
        moving = self.call.xp.where(touched, self.level + 0 * self.call.algebra.constant(self.w[..., :1]), 0)
        mask = touched | (not isinstance(self.p, float))
        return self.call.algebra.kink(moving + self.p + other, mask, order)[..., 0]


class _Frame:
    """The eigenpairs of A as constants. To first order, h(A) = V (diag(h(w)) + H * (V^H dA V)) V^H, also at ties.

    The derivatives with respect to the floor and the power are such functions h, with divided differences H.
    """

    def __init__(self, call: Call) -> None:
        self.call, self.a = call, call.algebra.constant(call.inputs[0])
        self.w, self.v, _ = run(call.name, EIGH, (self.a,), {"precision": call.options.get("precision", 0)}, False)

    def inside(self, x: Array) -> Array:
        return hermitian_part(adjoint(self.v) @ x @ self.v)

    @cached_property
    def motion(self) -> Array:
        """V^H dA V, whose value is zero."""
        xp, a = self.call.xp, self.call.inputs[0]
        a = xp.where(xp.isfinite(self.a), a, 0)  # the triangle that is not read may hold anything
        return self.inside(a - self.call.algebra.constant(a))

    def kink(self, spectrum: _Spectrum, order: int) -> Any:
        return 1 if self.call.algebra.final else spectrum.kink(order, self.motion[..., 0, :1].real)

    def by_floor(self, floor: Array, p: Array) -> tuple[_Spectrum, Array, Callable[[], Array]]:
        """h is f'(floor) below the floor, and 0 above it. Returns h(w), and a function that gives H."""
        xp, s = self.call.xp, _Spectrum(self.call, self.a, self.w, self.v, floor, p)
        lifted = s.raised & ~s.held
        level = xp.where(lifted.any(axis=-1)[..., None], s.level, 1)
        h = xp.where(lifted, _slope(xp, s.function, level, s.p), 0)
        return s, h, lambda: _step_differences(self.call.algebra, s.w, h)

    def by_power(self, floor: Array, p: Array) -> tuple[_Spectrum, Array, Callable[[], Array]]:
        """h = x^p log x, with the product rule for H. Where only whole powers exist, it is NaN."""
        xp, w, s = self.call.xp, self.w, _Spectrum(self.call, self.a, self.w, self.v, floor, p, any_power=True)
        slack = (w.shape[-1] + 16) * xp.finfo(w.dtype).eps * w[..., -1:]
        undefined = ((w < -slack) & (s.given_level < 0)) | ((s.x <= 0) & ~s.held)
        x = xp.where(s.x > 0, s.x, 1)
        logs, powers = xp.where(undefined, xp.nan, xp.log(x)), xp.where(s.x > 0, x**s.p, 0)

        def differences() -> Array:
            rises = row(s.x) >= column(s.x)
            high, low = xp.where(rises, row(logs), column(logs)), xp.where(rises, column(powers), row(powers))
            return s.floored(_power(xp, s.x, s.p)[0] * high + low * _log(xp, x, 0)[0]) + 0 * row(logs)

        return s, powers * logs, differences

    def gradient(self, parts: tuple[_Spectrum, Array, Callable[[], Array]], g: Array) -> Array:
        """<G, h(A)>, given V^H G V."""
        (spectrum, h, differences), algebra = parts, self.call.algebra
        value = (h * diagonal(g).real).sum(axis=-1)
        if not algebra.final:
            value = value + _paired(g, algebra.constant(differences()) * self.motion)
        return value * self.kink(spectrum, 2)

    def largest(self) -> tuple[Array, Array]:
        """The largest eigenvalue, as the mean of those that tie for it, and its gradient."""
        algebra, xp, w = self.call.algebra, self.call.xp, self.w
        top = xp.where(w >= w[..., -1:] - Ties(algebra, w, {}, False).reach, xp.ones_like(w), 0)
        share = top / top.sum(axis=-1)[..., None]
        value, inner = w[..., -1], self.v * row(share)
        if not algebra.final:
            value = value + (share * diagonal(self.motion).real).sum(axis=-1)
            inner = inner + self.v @ (_step_differences(algebra, w, share) * self.motion)
        return value, hermitian_part(inner @ adjoint(self.v))


def _paired(x: Array, y: Array) -> Array:
    return (x.conj() * y).real.sum(axis=(-2, -1))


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
    algebra, xp, (a, floor, p, _) = call.algebra, call.xp, call.inputs
    w, v, _ = run(call.name, EIGH, (a,), {"precision": call.options.get("precision", 0)}, False)
    fixed_floor, fixed_p = (x if x is None else algebra.constant(x) for x in (floor, p))
    s = _Spectrum(call, a, w, v, fixed_floor, fixed_p)
    w, raised, eps = s.w, s.raised, xp.finfo(w.dtype).eps
    first, second = _BY_CODE[int(s.function)](xp, s.x, s.p)
    first, second = s.floored(first), xp.where(raised, 0, second)
    free_below = xp.cumsum(~raised, axis=-1)
    flat = row(raised) & column(raised) & (row(free_below) == column(free_below))
    near = xp.where(row(raised) | column(raised), flat, s.close(eps ** (1 / 3)))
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
    if floor is not None or p is not None:
        moving = total(*(x if x is None else xp.where(xp.isfinite(x), x, 0) for x in (floor, p)))
        result = result * s.kink(1, moving[..., None])[..., None, None]
    # Each further derivative goes through V, and divides the rounding errors by a gap once more.
    crowded = (s.close(eps**0.25).sum(axis=-1) > 1) | Ties(algebra, w, {}, False).repeated
    return result * (1 + (algebra.kink(w, crowded) - 1).sum(axis=-1))[..., None, None]


def _first_derivative(call: Call, floor: Array, p: Array, options: Options) -> Array:
    """It is self-adjoint, unless the floor is relative."""
    return run(call.name, DERIVATIVE, (call.inputs[0], floor, p, call.cotangents[0]), options, False)[0]


@rule("hermitian_function")
def _hermitian_function(call: Call) -> Sequence[Array]:
    (a, floor, p), g, options, wanted = call.inputs, call.cotangents[0], call.options, call.wanted
    relative = "relative_floor" in options
    if a.shape[-1] == 0:
        return g, *[g.real.sum(axis=(-2, -1))] * 2
    if not (wanted[1] or wanted[2] or (relative and not call.algebra.final)):
        return _first_derivative(call, floor, p, options | {"adjoint": 1} if relative else options), None, None

    frame, level = _Frame(call), floor
    if relative:
        fraction: Array = options["floor"] if floor is None else floor
        largest, projector = frame.largest()
        level, options = fraction * largest, without(options, "relative_floor", "use_floor", "floor")
    inner = frame.inside(g)
    ga = _first_derivative(call, level, p, options) if wanted[0] else None
    g_floor: Array = frame.gradient(frame.by_floor(level, p), inner) if wanted[1] or relative else None
    gp = frame.gradient(frame.by_power(level, p), inner) if wanted[2] else None
    if relative:
        return total(ga, (fraction * g_floor)[..., None, None] * projector), g_floor * largest, gp
    return ga, g_floor, gp


@rule("hermitian_function_derivative")
def _hermitian_function_derivative(call: Call) -> Sequence[Array]:
    _, *parameters, direction = call.inputs
    if len(parameters) < 2:  # JAX transposes it with only the operands that are present
        p = None if "power" in call.options else parameters.pop()
        floor = parameters[0] if parameters else None
        return *[None] * (len(call.inputs) - 1), _first_derivative(call, floor, p, call.options)
    (floor, p), g, wanted = parameters, call.cotangents[0], call.wanted
    gradients = [
        _second_derivative(call, (direction, g)) if wanted[0] else None,
        None,
        None,
        _first_derivative(call, floor, p, call.options) if wanted[3] else None,
    ]
    if wanted[1] or wanted[2]:
        frame = _Frame(call)
        x, y = frame.inside(direction), frame.inside(g)
        for k, by in ((1, frame.by_floor), (2, frame.by_power)):
            if wanted[k]:
                spectrum, _, differences = by(floor, p)
                gradients[k] = _paired(y, call.algebra.constant(differences()) * x) * frame.kink(spectrum, 1)
    return gradients
