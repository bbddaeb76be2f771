import numpy as np
import pytest
import scipy.linalg
import shoal

KINDS = [
    ("float32", False),
    ("float64", True),
    ("complex64", True),
    ("complex64", False),
    ("complex128", True),
    ("complex128", False),
]


def normal(*shape, dtype="float64"):
    x, y = np.random.default_rng(shape).standard_normal((2, *shape))
    return (x + 1j * y if np.dtype(dtype).kind == "c" else x).astype(dtype)


def lapack(suffix, a, hermitian):
    return scipy.linalg.get_lapack_funcs(("he" if hermitian and a.dtype.kind == "c" else "sy") + suffix, (a,))


def assert_solves(a, x, b):
    limit = 20 * len(a) * np.finfo(a.dtype).eps * np.linalg.norm(a, 1) * np.linalg.norm(x, 1)
    assert np.linalg.norm(a @ x - b, 1) <= limit


@pytest.mark.parametrize(("dtype", "hermitian"), KINDS)
@pytest.mark.parametrize("n", [1, 2, 7, 30, 90])
@pytest.mark.parametrize("upper", [False, True])
def test_factors_interchange_with_lapack(dtype, hermitian, n, upper):
    x, b = normal(9, n, n, dtype=dtype), normal(9, n, 3, dtype=dtype)
    a = x + (x.conj() if hermitian else x).mT
    ld, pivots = shoal.ldl_factor(a, hermitian=hermitian, upper=upper)
    assert (ld.dtype, pivots.dtype) == (dtype, np.int32)
    for k in range(9):
        if hasattr(scipy.linalg.lapack, "dsytrs"):  # SciPy 1.13 lacks it
            assert_solves(a[k], lapack("trs", a, hermitian)(ld[k], pivots[k], b[k], lower=not upper)[0], b[k])
        theirs = lapack("trf", a, hermitian)(a[k], lower=not upper)[:2]
        assert_solves(a[k], shoal.ldl_solve(*theirs, b[k], hermitian=hermitian, upper=upper), b[k])
        if np.finfo(dtype).bits == 64:  # in single precision, rounding can decide between two pivots
            assert pivots[k].tolist() == theirs[1].tolist()


@pytest.mark.parametrize("upper", [False, True])
def test_ties_and_zero_pivots_fall_as_in_lapack(upper):
    a = np.stack([1 - np.eye(6), np.eye(6)[::-1], np.ones((6, 6)), np.diag([1.0, 0, 2, 0, 3, 4])])
    _, pivots, info = shoal.ldl_factor_ex(a, upper=upper)
    for k in range(4):
        _, expected_pivots, expected_info = lapack("trf", a, False)(a[k], lower=not upper)
        assert (pivots[k].tolist(), info[k]) == (expected_pivots.tolist(), expected_info)


def test_a_singular_member_is_named_in_both_steps():
    a = np.stack([np.eye(3), np.diag([1.0, 0, 2])])
    with pytest.raises(shoal.LinAlgError, match="ldl_factor: matrix 1 is singular: pivot 2"):
        shoal.ldl_factor(a)
    ld, pivots, _ = shoal.ldl_factor_ex(a)
    assert np.array_equal(ld, a)
    x, info = shoal.ldl_solve_ex(ld, pivots, [1, 2, 3])
    np.testing.assert_array_equal(x, [[1, 2, 3], [np.nan] * 3])
    assert info.tolist() == [0, 2]


@pytest.mark.parametrize("pivots", [[0, 2, 3], [1, 2, 4], [1, 1, 3], [-2, -3, 3], [1, 2, -3], [1, 2]])
def test_bad_pivots_are_refused(pivots):
    with pytest.raises(ValueError, match="ldl_solve: pivots"):
        shoal.ldl_solve(np.eye(3), pivots, np.ones(3))


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0)])
def test_empty_input(shape):
    ld, pivots = shoal.ldl_factor(np.ones(shape))
    assert pivots.shape == shape[:2]
    assert shoal.ldl_solve(ld, pivots, np.ones(shape)).shape == shape
