"""Derivatives of weighted least squares, above all at weights of zero, which can move one way only."""

import numpy as np
import pytest
import shoal
from differentiable import run_nested_in_jax, run_nested_in_torch

mp = pytest.importorskip("mpmath")
exact = pytest.importorskip("exact")

# The shape of a, its rank, the keywords, and whether the loss uses the singular values.
CASES = {
    "gels": ((5, 2), 2, {"driver": "gels"}, False),
    "svd": ((5, 2), 2, {}, False),
    "low rank": ((5, 3), 2, {}, False),
    "values": ((5, 2), 2, {}, True),
    "truncated": ((5, 3), 3, {"rcond": 0.3}, True),
    "truncated wide": ((4, 5), 4, {"rcond": 0.3}, False),
}


def loss(results, with_values):
    x, residuals, _, values = results
    return (x + x * x).sum().real + (residuals**2).sum() + ((values**3).sum() if with_values else 0)


def problem(name, dropped):
    """Factors of a, then b and the weights; and a direction for each."""
    ((m, n), rank, *_), rng = CASES[name], np.random.default_rng(4)

    def normal(*shape):
        return rng.normal(size=shape) + 1j * rng.normal(size=shape)

    point = [normal(m, rank), normal(rank, n) * 0.4 ** np.arange(rank)[:, None], normal(m, 2), 1 + rng.random(m)]
    point[3][1] *= not dropped
    return point, [*(normal(*x.shape) / 4 for x in point[:3]), rng.random(m)]


def differences(name, point, direction):
    """The first two derivatives, from three points at t >= 0."""
    _, _, keywords, with_values = CASES[name]
    with mp.workdps(exact.DIGITS):
        step, values = mp.mpf(10) ** -30, []
        for t in (0 * step, step, 2 * step):
            left, right, b, w = (x.astype(object) + t * d.astype(object) for x, d in zip(point, direction, strict=True))
            root = np.array([[mp.sqrt(x)] for x in w], object)
            values.append(loss(exact.lstsq(root * (left @ right), root * b, keywords.get("rcond")), with_values))
        return float((values[1] - values[0]) / step), float((values[2] - 2 * values[1] + values[0]) / step**2)


def derivatives(library, name, point, direction, nestings):
    _, _, keywords, with_values = CASES[name]
    xp = pytest.importorskip(library)
    put = xp.tensor if library == "torch" else np.array

    def f(t):
        left, right, b, w = (put(x) + t * put(d) for x, d in zip(point, direction, strict=True))
        return loss(shoal.lstsq(left @ right, b, weights=w, **keywords), with_values)

    if library == "jax":
        return run_nested_in_jax(xp, f, nestings, np.zeros(()))
    return {modes: run_nested_in_torch(xp, f, modes, put(np.zeros(()))) for modes in nestings}


@pytest.mark.parametrize(
    ("library", "name", "dropped"),
    [
        *(("torch", name, dropped) for name in CASES for dropped in (False, True)),
        *(("jax", name, True) for name in ("gels", "truncated")),
    ],
)
def test_against_differences(library, name, dropped):
    point, direction = problem(name, dropped)
    right = differences(name, point, direction)
    nestings = ["b", "f", "bb", "fr"] if library == "torch" else ["r", "fr"]
    smooth = not dropped or name in ("gels", "svd", "low rank")
    for modes, found in derivatives(library, name, point, direction, nestings).items():
        second_through_svd = len(modes) == 2 and (not smooth or ("f" in modes and dropped and name != "gels"))
        if np.isfinite(float(found)) or not second_through_svd:
            assert float(found) == pytest.approx(right[len(modes) - 1], rel=1e-7), modes


@pytest.mark.parametrize("keywords", [{}, {"driver": "gels"}, {"rcond": 1e-3}], ids=str)
@pytest.mark.parametrize("library", ["torch", "jax"])
def test_a_dropped_row_of_nan_poisons_nothing(library, keywords):
    xp, rng = pytest.importorskip(library), np.random.default_rng(0)
    put, grad = (xp.tensor, xp.func.grad) if library == "torch" else (np.array, lambda *x: xp.jit(xp.grad(*x)))
    a, b, w = (rng.random(shape, np.float32) for shape in ((6, 2), (6, 1), (6,)))
    a[4], b[5], w[4:] = np.nan, np.inf, 0
    gradients = grad(lambda a, b, w: loss(shoal.lstsq(a, b, weights=w, **keywords), False), (0, 1, 2))
    for found, expected in zip(*(gradients(*(put(x[:m]) for x in (a, b, w))) for m in (6, 4)), strict=True):
        np.testing.assert_allclose(found[:4], expected, rtol=1e-3, atol=1e-4)
        assert not found[4:].any()
