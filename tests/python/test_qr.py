"""QR against NumPy and LAPACK."""

import numpy as np
import pytest
import shoal
from scipy.linalg import get_lapack_funcs

TYPES = ["float32", "float64", "complex64", "complex128"]


def normal(*shape, dtype="float64", seed=0):
    x, y = np.random.default_rng(seed).standard_normal((2, *shape))
    return (x + 1j * y if np.dtype(dtype).kind == "c" else x).astype(dtype)


def assert_close(actual, expected):
    assert actual.shape == expected.shape
    assert actual.dtype == expected.dtype
    bound = 20 * max(*actual.shape[-2:], 1) * np.finfo(actual.dtype).eps * np.abs(expected).max(initial=0)
    assert np.abs(actual - expected).max(initial=0) <= bound


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 9, 4), (5, 4, 9), (3, 40, 20), (0, 3, 2), (2, 3, 0), (2, 0, 3)])
@pytest.mark.parametrize("mode", ["reduced", "complete", "r", "raw"])
def test_every_mode_matches_numpy(mode, shape, dtype):
    a = normal(*shape, dtype=dtype)
    ours, theirs, (*extended, info) = shoal.qr(a, mode), np.linalg.qr(a, mode), shoal.qr_ex(a, mode)
    if mode == "r":
        ours, theirs = [ours], [theirs]
    for x, same, expected in zip(ours, extended, theirs, strict=True):
        assert_close(x, expected)
        np.testing.assert_array_equal(x, same)
    np.testing.assert_array_equal(info, np.zeros(shape[:-2], "int32"), strict=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_reflectors_interchange_with_lapack(dtype):
    a = normal(5, 12, 7, dtype=dtype)
    geqrf, orgqr = get_lapack_funcs(["geqrf", "orgqr"], [a])
    ours = shoal.geqrf(a)
    factors, tau = (np.stack([geqrf(x)[k] for x in a]) for k in (0, 1))
    q = np.stack([orgqr(*pair)[0] for pair in zip(*ours, strict=True)])
    assert_close(q @ np.triu(ours.a[:, :7]), a)
    assert_close(shoal.householder_product(factors, tau) @ np.triu(factors[:, :7]), a)
    assert_close(shoal.ormqr(factors, tau, a, transpose=True), np.triu(factors))


@pytest.mark.parametrize("left", [True, False])
@pytest.mark.parametrize("transpose", [False, True])
def test_ormqr_broadcasts(left, transpose):
    a, c = normal(3, 1, 6, 4, dtype="complex128"), normal(5, 6, 2, seed=1)
    q = np.linalg.qr(a, "complete").Q
    q = q.conj().swapaxes(-1, -2) if transpose else q
    c = c if left else c.swapaxes(-1, -2)
    assert_close(shoal.ormqr(*shoal.geqrf(a), c, left, transpose), q @ c if left else c @ q)


def test_fewer_reflectors_than_columns():
    a = normal(4, 6, 5)
    factors, tau = shoal.geqrf(a)
    assert_close(shoal.householder_product(factors, tau[:, :2]), np.linalg.qr(a[..., :2], "complete").Q[..., :5])


def test_a_bad_matrix_raises_or_is_flagged():
    a = normal(3, 4, 4)
    a[1, 3, 0] = np.nan
    with pytest.raises(shoal.LinAlgError, match="qr: matrix 1 holds NaN or Inf"):
        shoal.qr(a)
    factors, tau, _ = packed = shoal.geqrf_ex(a)
    for result in (packed, shoal.householder_product_ex(factors, tau), shoal.ormqr_ex(factors, tau, np.eye(4))):
        assert result.info.tolist() == [0, -1, 0]
        assert np.isnan(result[0]).all((1, 2)).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda a: shoal.qr(a, "economic"), "qr: mode must be one of"),
        (lambda a: shoal.qr(a[0]), "qr: a must have at least 2 axes"),
        (lambda a: shoal.householder_product(a.T, a[0]), "at least as many rows as columns, got 3 x 5"),
        (lambda a: shoal.householder_product(a, a[:, 0]), "tau must have at most 3 entries"),
        (lambda a: shoal.ormqr(a, a[0], a, left=False), "c must have 5 columns, got 5 x 3"),
    ],
)
def test_misuse_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(normal(5, 3))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("m", [100, 3000, 60_000])
def test_the_error_does_not_grow_with_the_rows(m, dtype):
    a = np.full((6, m, 1), 0.1, dtype) * np.arange(1, 7, dtype=dtype)[:, None, None]
    q, r = shoal.qr(a)
    bound = 20 * np.finfo(dtype).eps
    np.testing.assert_allclose(r / a[:, :1], -np.sqrt(m), bound)
    np.testing.assert_allclose(q[:, 1:], -1 / np.sqrt(m), bound)
