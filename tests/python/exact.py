"""Shoal's functions on one matrix of mpmath's numbers, from their definitions: a reference for derivatives."""

import mpmath as mp
import numpy as np
from differentiable import adjoint

DIGITS = 160
_NEGLIGIBLE = mp.mpf(10) ** -140


def _call(function, a, *arguments, **keywords):
    results = function(mp.matrix(a.tolist()), *arguments, **keywords)
    arrays = [np.array(x.tolist(), object) for x in (results if isinstance(results, tuple) else [results])]
    return arrays if len(arrays) > 1 else arrays[0]


def _map(function, x):
    return np.array([function(entry) for entry in x], object)


def _mirrored(a):
    return np.tril(a, -1) + adjoint(np.tril(a, -1)) + np.diag(_map(mp.re, a.diagonal()))


def _eye(n):
    return np.eye(n, dtype=int).astype(object)


def inv(a):
    return _call(mp.inverse, a)


def solve(a, b):
    return inv(a) @ b


def det(a):
    minors = (det(np.delete(a[1:], j, 1)) * a[0, j] * (-1) ** j for j in range(len(a)))
    return sum(minors) if len(a) else mp.mpf(1)


def slogdet(a):
    return det(a) / abs(det(a)), mp.log(abs(det(a)))


def lu(a, pivot=True):
    order, lower, upper = list(range(len(a))), 0 * a, a.copy()
    for k in range(min(a.shape)):
        p = max(range(k, len(a)), key=lambda i: abs(upper[i, k].real) + abs(upper[i, k].imag)) if pivot else k
        upper[[k, p]], lower[[k, p]], order[k], order[p] = upper[[p, k]], lower[[p, k]], order[p], order[k]
        lower[k:, k] = upper[k:, k] / upper[k, k]
        upper[k + 1 :] -= np.outer(lower[k + 1 :, k], upper[k])
    return _eye(len(a))[:, order], lower[:, : k + 1], upper[: k + 1]


def lu_factor(a):
    _, lower, upper = lu(a)
    return (np.tril(lower, -1) + upper,)


def lu_solve(packed, pivots, b):
    b = b.copy()
    for k, p in enumerate(pivots):
        b[[k, p - 1]] = b[[p - 1, k]]
    return solve((np.tril(packed, -1) + _eye(len(b))) @ np.triu(packed), b)


def cholesky(a):
    _, lower, upper = lu(_mirrored(a), False)
    return lower * _map(mp.sqrt, upper.diagonal())


def cholesky_inverse(factor):
    return inv(np.tril(factor) @ adjoint(np.tril(factor)))


def cholesky_solve(b, factor):
    return cholesky_inverse(factor) @ b


def solve_triangular(a, b, upper):
    return solve(np.triu(a) if upper else np.tril(a), b)


def expm(a):
    return _call(mp.expm, a)


def qr(a, pivoting=False):
    if pivoting:
        order = []
        for _ in a.T:  # the longest remainder spans the largest volume with the columns before it
            volumes = {j: abs(det(adjoint(x := a[:, [*order, j]]) @ x)) for j in range(a.shape[1]) if j not in order}
            order.append(max(volumes, key=volumes.get))
        return qr(a[:, order])
    r = adjoint(cholesky(adjoint(a) @ a))
    return a @ inv(r), r


def eigh(a, b=None, itype=1, subset_by_index=None, ties=None):
    a, basis = _mirrored(a), _eye(len(a))
    if b is not None:
        factor = cholesky(b)
        basis, change = factor if itype == 3 else adjoint(inv(factor)), inv(factor) if itype == 1 else adjoint(factor)
        a = change @ a @ adjoint(change)
    w, v = _call(mp.eighe, a)
    v = basis @ v
    leading = np.array([next(x for x in column if abs(x) >= 0.99 * max(abs(column))) for column in v.T])
    first, last = subset_by_index or (0, len(a))
    return w[first : last + 1, 0], (v * abs(leading) / leading)[:, first : last + 1]


def eigvalsh(a, **keywords):
    return eigh(a, **keywords)[0]


def svd(a, full_matrices=False, hermitian=False, ties=None):
    u, s, vh = _call(mp.svd_c, _mirrored(a) if hermitian else a)
    return u, s[:, 0], vh


def svdvals(a):
    return svd(a)[1]


def pinv(a, rcond=None):
    u, s, vh = svd(a)
    return adjoint(u * _map(lambda x: 1 / x if x > (rcond or _NEGLIGIBLE) * s[0] else 0, s) @ vh)


def matmul(a, b, adjoint_a=False):
    return (adjoint(a) if adjoint_a else a) @ b


def gram(a, weights):
    return adjoint(a) * _map(mp.re, weights) @ a


def congruence(a, b):
    return a @ _mirrored(b) @ adjoint(a)


def lstsq(a, b, rcond=None, driver=None):
    x = pinv(a, rcond) @ b
    return x, (abs(a @ x - b) ** 2).sum(axis=0), None, svdvals(a)


def polar(a):
    u, s, vh = svd(a)
    return u @ vh, adjoint(vh) * s @ vh


def nearest_rotation(a):
    """U diag(exp(i t)) V^H, where s sin(t) is the same for all, and the angles make the determinant 1."""
    u, s, vh = svd(a)
    turn = -mp.arg(det(u @ vh))

    def angles(last):
        return [*(mp.asin(mp.sin(last) * s[-1] / x) for x in s[:-1]), last]

    last = turn if abs(mp.sin(turn)) < _NEGLIGIBLE else mp.findroot(lambda t: sum(angles(t)) - turn, turn)
    return u * _map(mp.expj, angles(last)) @ vh


def _function(f):
    def apply(a, *arguments, floor=-mp.inf):
        w, v = eigh(a)
        return v * _map(lambda x: f(max(0 if abs(x) < _NEGLIGIBLE else x, floor), *arguments), w) @ adjoint(v)

    return apply


sqrtmh, logmh, expmh, powmh = map(_function, (mp.sqrt, mp.log, mp.exp, mp.power))
invsqrtmh = _function(lambda x: 1 / mp.sqrt(x))


def derivatives(function, x, direction):
    """The first three of function(x + t direction) at t = 0, by central differences."""
    with mp.workdps(DIGITS):
        x, direction = (np.vectorize(mp.mpmathify, [object])(y) for y in (x, direction))
        h = mp.mpf(10) ** -36
        a, b, c, d = (function(x + direction * (k * h)) for k in (-3, -1, 1, 3))
        differences = (c - b) / (2 * h), (a - b - c + d) / (8 * h**2), (d - a - 3 * (c - b)) / (8 * h**3)
        return [float(y) for y in differences]
