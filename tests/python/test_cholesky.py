import numpy as np
import pytest
import scipy.linalg
import shoal

TYPES = ["float32", "float64", "complex64", "complex128"]


def normal(*shape, dtype="float64"):
    x, y = np.random.default_rng(shape).standard_normal((2, *shape))
    return (x + 1j * y if np.dtype(dtype).kind == "c" else x).astype(dtype)


def definite(*shape, dtype="float64"):
    n = shape[-1]
    x = normal(*shape, n, dtype=dtype)
    return (x @ x.conj().mT / n + np.eye(n)).astype(dtype)


def assert_close(actual, expected):
    assert actual.dtype == expected.dtype
    limit = 20 * len(expected) * np.finfo(expected.dtype).eps * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=limit)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [1, 6, 33, 140])
@pytest.mark.parametrize("upper", [False, True])
def test_factors_interchange_with_scipy(dtype, n, upper):
    a, b = definite(5, n, dtype=dtype), normal(5, n, 2, dtype=dtype)
    ours = shoal.cholesky(a, upper=upper)
    theirs = np.stack([scipy.linalg.cho_factor(x, lower=not upper)[0] for x in a])
    x, inverse = shoal.cholesky_solve(b, theirs, upper), shoal.cholesky_inverse(theirs, upper)
    for k in range(5):
        assert_close(ours[k], scipy.linalg.cholesky(a[k], lower=not upper))
        assert_close(x[k], scipy.linalg.cho_solve((ours[k], not upper), b[k]))
        assert_close(inverse[k], np.linalg.inv(a[k]))
    assert np.array_equal(inverse, inverse.conj().mT)


def test_one_factor_serves_many_right_hand_sides():
    a, b = definite(4), normal(3000, 4, 2)
    np.testing.assert_allclose(a @ shoal.cholesky_solve(b, shoal.cholesky(a)), b, atol=1e-13)
    np.testing.assert_allclose(a @ shoal.cholesky_solve([1, 2, 3, 4], shoal.cholesky(a)), [1, 2, 3, 4])


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0)])
def test_empty_input(shape):
    a = np.ones(shape)
    for result, info in (shoal.cholesky_ex(a), shoal.cholesky_solve_ex(a, a), shoal.cholesky_inverse_ex(a)):
        assert result.shape == shape
        assert info.tolist() == [0] * shape[0]


def test_an_indefinite_member_gets_lapacks_index():
    a = definite(4, 9)
    a[2] -= 1.5 * np.eye(9)
    expected = scipy.linalg.lapack.dpotrf(a[2], lower=True)[1]
    with pytest.raises(shoal.LinAlgError, match=f"cholesky: matrix 2 is not positive definite.* order {expected} "):
        shoal.cholesky(a)
    factor, info = shoal.cholesky_ex(a)
    assert info.tolist() == [0, 0, expected, 0]
    assert np.isnan(factor[2]).all()
    assert shoal.cholesky_inverse_ex(factor).info.tolist() == [0, 0, -1, 0]
    with pytest.raises(shoal.LinAlgError, match="cholesky_solve: the matrix is singular: entry 2"):
        shoal.cholesky_solve([1, 1], np.diag([1, 0]))
