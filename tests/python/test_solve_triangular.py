import numpy as np
import pytest
import scipy.linalg
import shoal

TYPES = ["float32", "float64", "complex64", "complex128"]


def normal(*shape, dtype="float64"):
    x, y = np.random.default_rng(shape).standard_normal((2, *shape))
    return (x + 1j * y if np.dtype(dtype).kind == "c" else x).astype(dtype)


def dominant(*shape, dtype="float64"):
    n = shape[-1]
    return (normal(*shape, n, dtype=dtype) / n + 2 * np.eye(n)).astype(dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [1, 5, 140])
@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("unit", [False, True])
def test_matches_scipy_on_both_sides(dtype, n, upper, unit):
    a, b = dominant(3, n, dtype=dtype), normal(3, n, 2, dtype=dtype)
    left = shoal.solve_triangular(a, b, upper=upper, unitriangular=unit)
    right = shoal.solve_triangular(a, b.mT, upper=upper, left=False, unitriangular=unit)
    assert left.dtype == right.dtype == dtype
    for k in range(3):
        for x, trans in ((left[k], "N"), (right[k].T, "T")):
            expected = scipy.linalg.solve_triangular(a[k], b[k], trans, lower=not upper, unit_diagonal=unit)
            np.testing.assert_allclose(x, expected, rtol=0, atol=20 * n * np.finfo(dtype).eps)


def test_one_vector_and_batch_axes_broadcast():
    a, vector, b = np.tril(dominant(2, 1, 4)), normal(4), normal(3, 4, 4)
    np.testing.assert_allclose(shoal.solve_triangular(a, b, upper=False), np.linalg.solve(a, b))
    np.testing.assert_allclose(shoal.solve_triangular(a, vector, upper=False), np.linalg.solve(a, vector))
    np.testing.assert_allclose(
        shoal.solve_triangular(a, vector, upper=False, left=False), np.linalg.solve(a.mT, vector)
    )
    assert shoal.solve_triangular([[2, 0], [1, 4]], [2, 9], upper=False).tolist() == [1, 2]


@pytest.mark.parametrize("shape", [(0, 3, 2), (2, 0, 2), (2, 3, 0)])
def test_empty_systems(shape):
    count, n, _ = shape
    x, info = shoal.solve_triangular_ex(np.ones((count, n, n)), np.ones(shape), upper=True)
    assert x.shape == shape
    assert info.tolist() == [0] * count


def test_a_singular_member_is_named():
    a = dominant(3, 4)
    a[1, 2, 2] = 0
    with pytest.raises(shoal.LinAlgError, match="solve_triangular: matrix 1 is singular: entry 3"):
        shoal.solve_triangular(a, normal(4), upper=True)
    x, info = shoal.solve_triangular_ex(a, normal(4), upper=True)
    assert info.tolist() == [0, 3, 0]
    assert np.isnan(x).all(-1).tolist() == [False, True, False]


def test_bad_shapes_are_refused():
    with pytest.raises(ValueError, match="a must be square, got 3 x 2"):
        shoal.solve_triangular(np.ones((3, 2)), np.ones(3), upper=True)
    with pytest.raises(ValueError, match="b must be 3 x 1, got 2 x 1"):
        shoal.solve_triangular(np.eye(3), np.ones(2), upper=True)
    with pytest.raises(ValueError, match="b must have at least 2 axes"):
        shoal.solve_triangular(np.eye(3), 1.0, upper=True)
