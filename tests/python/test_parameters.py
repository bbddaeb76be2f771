"""Floors and powers for each matrix, and the generalized problem from a factor."""

import functools

import numpy as np
import pytest
import shoal
from differentiable import adjoint, hermitian, run_nested_in_jax, run_nested_in_torch
from test_derivatives import APART, CROWDED, EPS, FIRST, SECOND, Point, beside, loss, tie

exact = pytest.importorskip("exact", reason="needs mpmath")
TYPES = [np.float32, np.float64, np.complex64, np.complex128]


def normal(rng, dtype, *shape):
    return (rng.normal(size=shape) + (1j * rng.normal(size=shape) if np.dtype(dtype).kind == "c" else 0)).astype(dtype)


def assert_close(found, right, dtype):
    assert found.dtype == dtype
    np.testing.assert_allclose(found, right, rtol=0, atol=200 * np.finfo(dtype).eps * abs(right).max())


@pytest.mark.parametrize("dtype", TYPES)
def test_floors_and_powers_broadcast_with_the_batch(dtype):
    a = hermitian(normal(np.random.default_rng(0), dtype, 3, 4, 4))
    w, v = np.linalg.eigh(a.astype(complex))
    floor, p = np.array([[0.5], [0.75]]), [-1, 0.5, 2]
    for keyword, level in (("floor", floor), ("relative_floor", floor * w[:, -1])):
        images = np.maximum(w, level[..., None]) ** np.array(p)[:, None]
        assert_close(shoal.powmh(a, p, **{keyword: floor}), v * images[..., None, :] @ adjoint(v), dtype)
    assert_close(shoal.logmh(a, relative_floor=0.25), shoal.logmh(a, floor=w[:, -1] / 4), dtype)


def test_a_bad_floor_or_power_fails_its_matrix():
    a = np.diag([-1.0, 2])
    result, info = shoal.powmh_ex(a, [2, 0.5, np.nan, 0.5, 1], floor=[-np.inf, -np.inf, 1, 1, np.nan])
    assert info.tolist() == [0, 1, -1, 0, -1]
    assert np.isnan(result).all(axis=(1, 2)).tolist() == [False, True, True, False, True]
    with pytest.raises(ValueError, match="logmh: give floor or relative_floor, not both"):
        shoal.logmh(a, floor=1, relative_floor=0.1)
    with pytest.raises(ValueError, match="relative_floor must be finite"):
        shoal.logmh(a, relative_floor=np.nan)
    with pytest.raises(TypeError, match="p must hold real numbers"):
        shoal.powmh(a, [1j])


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("uplo", "LU")
def test_a_factor_stands_for_b(dtype, uplo):
    x, y = normal(np.random.default_rng(1), dtype, 2, 3, 5, 5)
    a, b = hermitian(x), y[0] @ adjoint(y[0]) / 8 + np.eye(5, dtype=dtype)
    factor = shoal.cholesky(b, upper=uplo == "U")
    for keywords in ({}, {"itype": 2, "subset_by_index": (1, 2)}, {"itype": 3, "sizes": [5, 2, 4]}):
        found, right = shoal.eigh(a, uplo, b_factor=factor, **keywords), shoal.eigh(a, uplo, b=b, **keywords)
        assert_close(found.eigenvectors, right.eigenvectors, dtype)
        assert_close(shoal.eigvalsh(a, uplo, b_factor=factor, **keywords), right.eigenvalues, np.finfo(dtype).dtype)


def test_a_bad_factor_is_named():
    with pytest.raises(ValueError, match="eigh: give b or b_factor, not both"):
        shoal.eigh(np.eye(2), b=np.eye(2), b_factor=np.eye(2))
    with pytest.raises(np.linalg.LinAlgError, match="entry 2 of b_factor's diagonal is zero"):
        shoal.eigvalsh(np.eye(2), b_factor=np.diag([1.0, 0]))


# ---- Derivatives along a path on which the matrix x and a parameter t, which starts at 0, move together ----


def floored(name, *arguments, **keywords):
    """`keywords` give the floor or the relative floor as a function of t."""

    def function(la, x, t):
        p, floors = [each(t) for each in arguments], {key: each(t) for key, each in keywords.items()}
        if la is exact and "relative_floor" in floors:
            floors = {"floor": floors["relative_floor"] * exact.eigvalsh(x)[-1]}
        return getattr(la, name)(x, *p, **floors)

    return function


def factored(uplo="L", size=None, **keywords):
    def function(la, x, t):
        factor = x @ x / 8 + x + beside(x, np.tri(3, k=-1) / 2) + t[..., None, None] * beside(x, 1 - np.tri(3))
        if la is shoal:
            sizes = {} if size is None else {"sizes": size}
            w, v = shoal.eigh(x, uplo, b_factor=factor, **sizes, **keywords)
            return w[..., :size], v[..., :size, :size]
        lower = np.tril(adjoint(factor) if uplo == "U" else factor)[:size, :size]
        return exact.eigh(x[:size, :size], lower @ adjoint(lower), **keywords)

    return lambda la, x, t: function(la, x, t if la is shoal else np.array(t))


def rank_one(function):
    return lambda la, x, t: function(la, x[..., :1] @ adjoint(x[..., :1]), t)


LOW = [*APART, *tie(3, 1, 1, right=2), *tie(3, 0, 0, right=2), Point((3, 1 + 50 * EPS, 1)), Point((3, 2, -1))]
CASES = {
    "floor": (floored("logmh", floor=lambda t: 1.5 + t), [*LOW, *tie(2, 2, 0, right=2), *tie(1, 1, 1, right=2)]),
    "floor of a root": (floored("sqrtmh", floor=lambda t: 1.5 + t), LOW),
    "floor of exp": (floored("expmh", floor=lambda t: t - 0.5), [Point((1, -1, -1)), Point((1, 0, 0))]),
    "relative floor": (floored("invsqrtmh", relative_floor=lambda t: 0.5 + t), [*LOW, *tie(1, 1, 1, right=2)]),
    "relative number": (floored("logmh", relative_floor=lambda t: 0.5), [*LOW, *tie(1, 1, 1, right=2)]),
    "power": (floored("powmh", lambda t: t - 0.5), CROWDED),
    "power of 0": (floored("powmh", lambda t: t), CROWDED[:3]),
    "power of 1": (floored("powmh", lambda t: 1 + t), CROWDED[:3]),
    "power of a singular matrix": (rank_one(floored("powmh", lambda t: 2 + t)), APART * 3),
    "power and floor": (floored("powmh", lambda t: 1 + t, floor=lambda t: 1.5 - t), LOW),
    "power and relative floor": (floored("powmh", lambda t: t - 1, relative_floor=lambda t: 0.5 + t), LOW),
    "factor": (factored(), APART),
    "upper factor": (factored("U", itype=2, subset_by_index=(1, 2)), APART),
    "ragged factor": (factored(size=2, itype=3), APART),
}


@functools.cache
def problem(name, dtype):
    """The matrices, their directions, and the first three derivatives."""
    (function, points), rng = CASES[name], np.random.default_rng(3)
    bases = [np.linalg.qr(normal(rng, dtype, 3, 3))[0] if point.rotated else np.eye(3, dtype=dtype) for point in points]
    x = np.stack([hermitian(q * point.values @ adjoint(q)) / 2 for q, point in zip(bases, points, strict=True)])
    d = hermitian(normal(rng, dtype, len(points), 3, 3)) / 4

    def of_one(y):
        return loss(function(exact, y[:9].reshape(3, 3), y[9].real), 0)

    right = [exact.derivatives(of_one, np.append(y, 0), np.append(z, 0.5)) for y, z in zip(x, d, strict=True)]
    return x, d, np.transpose(right)


def check(name, dtype, found):
    """Third derivatives may be non-finite."""
    for modes, got in found.items():
        tolerance = (1e-11, 1e-8, 1e-6)[len(modes) - 1]
        for point, x, y in zip(CASES[name][1], np.asarray(got), problem(name, dtype)[2][len(modes) - 1], strict=True):
            if len(modes) <= 2 or np.isfinite(x):
                assert x == pytest.approx(y, rel=tolerance, abs=tolerance), (modes, point)


def path(name, x, d):
    return lambda t: loss(CASES[name][0](shoal, x + t[:, None, None] * d, t / 2), 1)


def torch_device(torch):
    return "cuda" if torch.cuda.is_available() and shoal._shoal.gpu_backend() in ("cuda", "hip") else "cpu"


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("name", CASES)
def test_derivatives_in_pytorch(name, dtype):
    torch = pytest.importorskip("torch")
    x, d = (torch.tensor(y, device=torch_device(torch)) for y in problem(name, dtype)[:2])
    zero, nestings = torch.zeros_like(x[:, 0, 0].real), [*FIRST, *SECOND, "ffr", "b", "bb", "bbb"]
    check(name, dtype, {modes: run_nested_in_torch(torch, path(name, x, d), modes, zero).cpu() for modes in nestings})


@pytest.mark.parametrize("name", CASES)
def test_derivatives_in_jax(name):
    jax = pytest.importorskip("jax")
    turn = list(CASES).index(name)
    dtype = (complex, float)[turn % 2]
    x, d, _ = problem(name, dtype)
    nestings = [FIRST[turn // 2 % 2], SECOND[turn % 4]]
    check(name, dtype, run_nested_in_jax(jax, path(name, x, d), nestings, np.zeros(len(x))))


def test_gradients_of_shared_parameters_leave_out_a_failed_matrix():
    torch = pytest.importorskip("torch")
    a = torch.diag_embed(torch.tensor([[1.0, 4], [np.nan, 1], [9, 0.5]], device=torch_device(torch)))
    floor, p = (torch.tensor(x, device=a.device, requires_grad=True) for x in (2.0, 3.0))
    result, info = shoal.powmh_ex(a, p, floor=floor)
    result[info == 0].sum().backward()
    assert floor.grad.item() == pytest.approx(2 * 3 * 2**2)
    assert p.grad.item() == pytest.approx(sum(x**3 * np.log(x) for x in (2, 4, 9, 2)), rel=1e-5)


def test_a_whole_power_of_an_indefinite_matrix_has_no_derivative_in_p():
    torch = pytest.importorskip("torch")
    p = torch.tensor([2.0, 2], requires_grad=True)
    shoal.powmh(torch.diag_embed(torch.tensor([[-1.0, 2], [0, 2]])), p).sum().backward()
    assert p.grad.tolist() == pytest.approx([np.nan, 4 * np.log(2)], nan_ok=True)
