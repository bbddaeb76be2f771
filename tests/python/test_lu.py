import numpy as np
import pytest
import scipy.linalg
import shoal

TYPES = ["float32", "float64", "complex64", "complex128"]
every_type = pytest.mark.parametrize("dtype", TYPES)


def normal(*shape, dtype="float64", seed=0):
    x, y = np.random.default_rng([seed, *shape]).standard_normal((2, *shape))
    return (x + 1j * y if np.dtype(dtype).kind == "c" else x).astype(dtype)


def assert_solves(a, b, x):
    """LAPACK's test ratio is under 20."""
    a, b, wide = (y.astype(np.complex128) for y in (a, b, x))
    residual, size, length = (np.abs(y).sum(-2).max(-1) for y in (b - a @ wide, a, wide))
    assert (residual < 20 * a.shape[-1] * np.finfo(x.dtype).eps * size * length).all()


@every_type
@pytest.mark.parametrize("n", [1, 5, 20, 100])
def test_factors_interchange_with_lapacks(dtype, n):
    a, b = normal(9, n, n, dtype=dtype), normal(9, n, 2, dtype=dtype)
    lu, pivots = shoal.lu_factor(a)
    assert (lu.dtype, pivots.dtype) == (dtype, np.int32)
    theirs, their_pivots = map(np.stack, zip(*map(scipy.linalg.lu_factor, a), strict=True))
    assert_solves(a, b, np.stack([scipy.linalg.lu_solve((lu[k], pivots[k] - 1), b[k]) for k in range(9)]))
    assert_solves(a, b, shoal.lu_solve(theirs, their_pivots + 1, b))
    assert_solves(a.conj().swapaxes(1, 2), b, shoal.lu_solve(theirs, their_pivots + 1, b, adjoint=True))
    if np.finfo(dtype).bits == 64:  # in single precision, rounding can decide between two candidates
        np.testing.assert_array_equal(pivots, their_pivots + 1)


@every_type
@pytest.mark.parametrize("shape", [(4, 4), (7, 3), (3, 7)])
def test_lu_matches_scipy(dtype, shape):
    a = normal(2, 3, *shape, dtype=dtype)
    for ours, theirs in zip(shoal.lu(a), scipy.linalg.lu(a), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=100 * np.finfo(dtype).eps)


def test_without_pivoting():
    p, lower, upper = shoal.lu([[1, 2], [3, 4]], pivot=False)
    assert (p.shape, lower.tolist(), upper.tolist()) == ((0,), [[1, 0], [3, 1]], [[1, 2], [0, -2]])
    for function in (shoal.lu, shoal.lu_factor):
        with pytest.raises(shoal.LinAlgError, match="zero pivot at step 1"):
            function([[0, 1], [1, 0]], pivot=False)


@every_type
def test_solve_broadcasts(dtype):
    a, b = normal(3, 1, 6, 6, dtype=dtype), normal(4, 6, 2, dtype=dtype)
    x = shoal.solve(a, b)
    assert (x.shape, x.dtype) == ((3, 4, 6, 2), dtype)
    assert_solves(a, b, x)
    vector = shoal.lu_solve(*shoal.lu_factor(a), b[0, :, 0])
    assert vector.shape == (3, 1, 6)
    assert_solves(a, b[0, :, :1], vector[..., None])


@every_type
@pytest.mark.parametrize("n", [1, 3, 30, 90])
def test_inverses_and_determinants(dtype, n):
    a = normal(5, n, n, dtype=dtype) / n**0.5
    assert_solves(a, np.eye(n), shoal.inv(a))
    sign, logarithm = np.linalg.slogdet(a.astype(np.complex128))
    tolerance = 20 * np.finfo(dtype).eps * np.linalg.cond(a).max()
    result = shoal.slogdet(a)
    assert (result.sign.dtype, result.logabsdet.dtype) == (dtype, a.real.dtype)
    np.testing.assert_allclose(result.sign, sign, atol=tolerance)
    np.testing.assert_allclose(result.logabsdet, logarithm, atol=tolerance)
    np.testing.assert_allclose(shoal.det(a), sign * np.exp(logarithm), rtol=tolerance)


def test_singular_matrices():
    a = np.array([np.eye(2), [[49, 3], [49, 3]], [[1, np.nan], [0, 1]]])
    lu, pivots, info = shoal.lu_factor_ex(a)
    assert (info.tolist(), lu[1].tolist()) == ([0, 2, -1], [[49, 3], [1, 0]])
    for x, info in (shoal.solve_ex(a, [1, 2]), shoal.lu_solve_ex(lu, pivots, [1, 2]), shoal.inv_ex(a)):
        assert info.tolist() == [0, 2, -1]
        assert np.isnan(x[1:]).all()
    with pytest.raises(shoal.LinAlgError, match="inv: matrix 1 is singular: pivot 2 is zero"):
        shoal.inv(a)
    np.testing.assert_array_equal(shoal.det_ex(a), [[1, 0, np.nan], [0, 0, -1]])
    np.testing.assert_array_equal(shoal.slogdet_ex(a), [[1, 0, np.nan], [0, -np.inf, np.nan], [0, 0, -1]])
    p, lower, upper, info = shoal.lu_ex(a)
    assert info.tolist() == [0, 0, -1]
    np.testing.assert_array_equal(p[1] @ lower[1] @ upper[1], a[1])


@pytest.mark.parametrize("n", [4, 100])
def test_subnormal_matrices_have_finite_factors(n):
    lu, _, _ = shoal.lu_factor_ex(normal(3, n, n) * 1e-312)
    assert np.isfinite(lu).all()
    assert np.abs(np.tril(lu, -1)).max() <= 1


def test_empty_operands():
    assert shoal.det(np.zeros((2, 0, 0))).tolist() == [1, 1]
    assert shoal.slogdet(np.zeros((0, 0))) == (1, 0)
    assert shoal.inv(np.zeros((0, 3, 3))).shape == (0, 3, 3)
    assert shoal.solve(np.eye(3), np.zeros((0, 3, 1))).shape == (0, 3, 1)
    assert shoal.solve_ex(np.zeros((3, 3)), np.zeros((3, 0))).info == 1
    np.testing.assert_array_equal(shoal.lu(np.zeros((3, 0))).P, np.eye(3))


@pytest.mark.parametrize(
    ("function", "arguments", "error", "message"),
    [
        (shoal.inv, (np.ones((2, 3)),), ValueError, "inv: a must be square, got 2 x 3"),
        (shoal.det, (np.ones((2, 3)),), ValueError, "det: a must be square"),
        (shoal.solve, (np.eye(2), np.ones(3)), ValueError, "solve: b must be 2 x 1, got 3 x 1"),
        (shoal.lu_solve, (np.eye(2), [0, 1], [1, 1]), ValueError, "pivots must be from 1 to 2, got 0"),
        (shoal.lu_solve, (np.eye(2), [1], [1, 1]), ValueError, "pivots must be 2 x 1"),
        (shoal.lu_solve, (np.eye(2), [1.0, 2.0], [1, 1]), TypeError, "pivots must hold integers"),
    ],
)
def test_misuse_names_its_cause(function, arguments, error, message):
    with pytest.raises(error, match=message):
        function(*arguments)


@every_type
@pytest.mark.parametrize("n", [2, 9, 40])
def test_scaling_rows_and_columns_only_scales_the_determinant(dtype, n):
    rng, info = np.random.default_rng(n), np.finfo(dtype)
    a = normal(30, n, n, dtype=dtype) / 8 + 2 * np.eye(n, dtype=dtype)
    rows, cols = rng.integers(-info.maxexp + 30, info.maxexp - 10, (30, n, 1)), rng.integers(-8, 8, (30, 1, n))
    sign, logarithm = np.linalg.slogdet(a.astype(complex))
    result = shoal.slogdet((a * np.exp2(rows + cols)).astype(dtype))
    right = logarithm + (rows.sum((1, 2)) + cols.sum((1, 2))) * np.log(2)
    np.testing.assert_allclose(result.sign, sign, atol=20 * n * info.eps)
    np.testing.assert_allclose(result.logabsdet, right, 4 * info.eps, 20 * n * info.eps)


def test_slogdet_where_the_pivots_grow_out_of_range():
    n = 200
    a = np.eye(n, dtype="float32") - np.tri(n, k=-1, dtype="float32")
    a[:, -1] = 1
    np.testing.assert_allclose(shoal.slogdet(a), [1, (n - 1) * np.log(2)], 1e-6)


@every_type
def test_inverse_where_the_elimination_overflows(dtype):
    big = 2.0 ** (np.finfo(dtype).maxexp - 1)
    np.testing.assert_array_equal(shoal.inv(np.array([[1, 1], [-1, 1]], dtype) * big) * big, [[0.5, -0.5], [0.5, 0.5]])


@every_type
def test_determinants_of_one_matrix_are_scalars(dtype):
    a = np.eye(3, dtype=dtype)
    assert [type(x) for x in (shoal.det(a), *shoal.slogdet(a))] == [
        type(x) for x in (np.linalg.det(a), *np.linalg.slogdet(a))
    ]
