"""Least squares against NumPy."""

import numpy as np
import pytest
import shoal


def normal(*shape, dtype="float64"):
    x, y = np.random.default_rng(shape).standard_normal((2, *shape))
    return (x + 1j * y if np.dtype(dtype).kind == "c" else x).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize(("m", "n"), [(12, 5), (5, 12), (60, 20)])
@pytest.mark.parametrize(("driver", "repeats"), [(None, 0), (None, 2), ("gels", 0)])
def test_matches_numpy(m, n, driver, repeats, dtype):
    a, b = normal(4, m, n, dtype=dtype), normal(4, m, 3, dtype=dtype)
    a[:, :repeats], a[:, :, :repeats] = a[:, -1:], 0
    result = shoal.lstsq(a, b, driver=driver)
    tolerance = 20 * max(m, n) * np.finfo(dtype).eps
    assert result.solution.dtype == dtype
    assert result.residuals.dtype == result.singular_values.dtype == a.real.dtype
    for k in range(4):
        x, _, rank, s = np.linalg.lstsq(a[k], b[k])
        assert result.rank[k] == rank == min(m, n) - repeats
        np.testing.assert_allclose(result.solution[k], x, rtol=0, atol=tolerance * np.abs(x).max())
        squares = (np.abs(a[k] @ x - b[k]) ** 2).sum(0)
        np.testing.assert_allclose(result.residuals[k], squares, rtol=tolerance, atol=tolerance)
        np.testing.assert_allclose(result.singular_values[k], s[:0] if driver else s, rtol=0, atol=tolerance * s[0])


@pytest.mark.parametrize("driver", [None, "gels"])
def test_vectors_and_broadcasting(driver):
    a, b = normal(3, 1, 30, 10), normal(4, 30, 2)
    np.testing.assert_allclose(shoal.lstsq(a, b, driver=driver).solution, np.linalg.pinv(a) @ b, atol=1e-13)
    vector = shoal.lstsq(a, b[0, :, 0].tolist(), driver=driver)
    np.testing.assert_allclose(vector.solution, np.linalg.pinv(a) @ b[0, :, 0], atol=1e-13)
    assert vector.residuals.shape == (3, 1, 1)
    assert vector.rank.shape == (3, 1)


@pytest.mark.parametrize("driver", [None, "gels"])
@pytest.mark.parametrize(("count", "m", "n", "nrhs"), [(0, 3, 2, 1), (2, 0, 3, 1), (2, 3, 0, 2), (2, 3, 2, 0)])
def test_empty_input(count, m, n, nrhs, driver):
    result = shoal.lstsq(normal(count, m, n), np.ones((count, m, nrhs)), driver=driver)
    np.testing.assert_array_equal(result.solution, np.zeros((count, n, nrhs)), strict=True)
    np.testing.assert_array_equal(result.residuals, np.full((count, nrhs), float(m)), strict=True)
    assert result.rank.tolist() == [min(m, n)] * count


@pytest.mark.parametrize(("rcond", "rank"), [(0.1, 1), (None, 2), (-1, 3), (0, 4)])
def test_rcond(rcond, rank):
    assert shoal.lstsq(np.diag([1, 1e-3, 5e-16, 1e-17, 0]), np.ones(5), rcond).rank == rank


def test_gels_needs_full_rank():
    a, b = normal(3, 6, 3), normal(6)
    a[2, :, 1] = 0
    with pytest.raises(shoal.LinAlgError, match=r"matrix 2 lacks the full rank .* entry 2 of R"):
        shoal.lstsq(a, b, driver="gels")
    result = shoal.lstsq_ex(a, b, driver="gels")
    assert (result.info.tolist(), result.rank.tolist()) == ([0, 0, 2], [3, 3, 0])
    assert np.isnan(result.solution).all(1).tolist() == [False, False, True]


def test_misuse_names_the_cause():
    a = normal(5, 3)
    with pytest.raises(ValueError, match="b must have the 5 rows of a, got 3"):
        shoal.lstsq(a, a[0])
    with pytest.raises(ValueError, match="driver must be one of"):
        shoal.lstsq(a, a, driver="qr")
    with pytest.raises(ValueError, match="rcond must be finite"):
        shoal.lstsq(a, a, np.nan)
    with pytest.raises(TypeError, match="rcond must be a real number"):
        shoal.lstsq(a, a, "small")


def test_default_cutoff_keeps_a_long_line_fit():
    a = np.vander(np.arange(5000), 2).astype("float32")
    result = shoal.lstsq(a, a @ np.float32([3, 700]))
    assert result.rank == 2
    np.testing.assert_allclose(result.solution, [3, 700], 1e-4)


def test_rcond_zero_needs_no_subnormals():
    torch = pytest.importorskip("torch")
    torch.set_flush_denormal(True)
    try:
        x = shoal.lstsq(np.diag([1e200, 1e-200]), np.ones(2), rcond=0).solution
    finally:
        torch.set_flush_denormal(False)
    np.testing.assert_allclose(x, [1e-200, 1e200])


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize(("m", "n"), [(4, 1), (5, 5), (12, 5), (5, 12), (400, 30)])
@pytest.mark.parametrize("driver", [None, "gels"])
def test_scaling_and_permuting_the_system_change_only_the_scale(m, n, driver, dtype):
    rng, info = np.random.default_rng([m, n]), np.finfo(dtype)
    a, b = (np.round(normal(m, k, dtype=dtype) * 8).astype(complex) for k in (n, 2))
    a, b = (x / 2.0 ** np.ceil(np.log2(abs(x).max() + 1)) for x in (a + 32 * np.eye(m, n), b))
    right = np.linalg.lstsq(a, b)[0]
    top, bottom = info.maxexp, info.minexp - info.nmant + 8
    pairs = [(top, top), (bottom, bottom), (top, 30), (bottom, -60), (-60, bottom), (4, top)]
    pairs += [(e, e + rng.integers(-15, 15)) for e in rng.integers(bottom + 15, top - 15, 10)]
    p = rng.permutation(m)

    def scaled(x, exponents):
        x = np.stack([np.ldexp(x.real, e) + 1j * np.ldexp(x.imag, e) for e in exponents])
        return (x if dtype.startswith("c") else x.real).astype(dtype)

    of_a, of_b = np.transpose(pairs)
    x = shoal.lstsq(scaled(a[p], of_a), scaled(b[p], of_b), driver=driver).solution
    error = abs(x - scaled(right, of_b - of_a)).max((1, 2)) / abs(x).max((1, 2))
    assert error.max() < 20 * max(m, n) * info.eps


@pytest.mark.parametrize("driver", [None, "gels"])
def test_weights_scale_drop_or_fail_their_rows(driver):
    rng = np.random.default_rng(0)
    a, b, weights = rng.normal(size=(7, 3)), rng.normal(size=7), rng.random((4, 7))
    a[6], b[5], weights[:, 5:], weights[3, 0] = np.nan, np.inf, 0, -1
    x, residuals, _, _, info = shoal.lstsq_ex(a, b, driver=driver, weights=weights)
    assert (info != 0).tolist() == [False, False, False, True]
    for k, root in enumerate(np.sqrt(weights[:3, :5])):
        expected = np.linalg.lstsq(root[:, None] * a[:5], root * b[:5])
        np.testing.assert_allclose(x[k], expected[0], rtol=1e-10)
        np.testing.assert_allclose(residuals[k], expected[1], rtol=1e-10)
    with pytest.raises(ValueError, match="lstsq: weights must have an entry for each of the 7 rows of a, got 6"):
        shoal.lstsq(a, b, weights=weights[:, 1:])


def test_errors_name_a_negative_weight_and_an_overflowing_solution():
    with pytest.raises(shoal.LinAlgError, match=r"lstsq: matrix 1 .* has a weight that is negative"):
        shoal.lstsq(np.eye(2), np.ones(2), weights=[[1, 1], [1, -1]])
    with pytest.raises(shoal.LinAlgError, match="lstsq: the matrix has a result too large for its type"):
        shoal.lstsq(1e-200 * np.eye(2), np.full(2, 1e200))
