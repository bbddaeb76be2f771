"""eig, eigvals and schur against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.linalg
import shoal
from differentiable import adjoint
from numpy.testing import assert_allclose, assert_array_equal

TYPES = ["float32", "float64", "complex64", "complex128"]


def normal(*shape, dtype="float64"):
    x, y = np.random.default_rng(0).standard_normal((2, *shape))
    return (x + 1j * y if np.dtype(dtype).kind == "c" else x).astype(dtype)


def distance(w, expected):
    return abs(w[..., :, None] - expected[..., None, :]).min(-2, initial=np.inf).max(initial=0)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (2, 19, 3, 3), (5, 12, 12), (90, 90), (0, 3, 3), (2, 0, 0)])
def test_eigenpairs_match_numpy(shape, dtype):
    a, eps = normal(*shape, dtype=dtype), np.finfo(dtype).eps
    w, v = shoal.eig(a)
    assert (w.shape, v.shape) == (shape[:-1], shape)
    assert w.dtype == v.dtype == np.result_type(dtype, "complex64")
    assert_allclose(a @ v, v * w[..., None, :], 0, 20 * shape[-1] * eps)
    assert_allclose(np.linalg.norm(v, axis=-2), 1, 10 * eps)
    assert distance(w, np.linalg.eigvals(a)) <= 200 * shape[-1] * eps
    assert distance(shoal.eigvals(a), w) <= 200 * shape[-1] * eps


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("output", ["real", "complex"])
@pytest.mark.parametrize("shape", [(7, 5, 5), (1, 90, 90)])
def test_schur_forms_are_those_of_scipy(shape, output, dtype):
    a, bound = normal(*shape, dtype=dtype), 20 * shape[-1] * np.finfo(dtype).eps
    t, z = shoal.schur(a, output)
    theirs = scipy.linalg.schur(a[0], output)[0]
    assert t.dtype == z.dtype == theirs.dtype
    assert np.count_nonzero(np.tril(t[0], -1)) == np.count_nonzero(np.tril(theirs, -1))
    assert_allclose(z @ t @ adjoint(z), a, 0, bound)
    assert_allclose(adjoint(z) @ z - np.eye(shape[-1]), 0, 0, bound)


def test_the_conventions_on_a_rotation():
    w, v = shoal.eig([[0, -2, 0], [2, 0, 0], [0, 0, -3]])
    assert w.tolist() == [2j, -2j, -3]
    assert_allclose(v, np.array([[1, 1, 0], [-1j, 1j, 0], [0, 0, 2**0.5]]) / 2**0.5, 1e-15)


def test_eigenvalues_follow_the_diagonal_of_the_schur_form():
    a = normal(9, 6, 6, dtype="complex128")
    assert_array_equal(shoal.eigvals(a), shoal.schur(a).T.diagonal(0, 1, 2))


@pytest.mark.parametrize("name", ["eig", "eigvals", "schur"])
def test_a_bad_matrix_fails_alone(name):
    a = normal(3, 4, 4)
    a[1, 0, 3] = np.nan
    with pytest.raises(shoal.LinAlgError, match=name) as error:
        getattr(shoal, name)(a)
    assert error.value.indices == [1]
    *results, info = getattr(shoal, f"{name}_ex")(a)
    assert info.tolist() == [0, -1, 0]
    assert all(np.isnan(x[1]).all() and np.isfinite(x[::2]).all() for x in results)


def test_out_may_be_the_input():
    a = normal(5, 4, 4, dtype="complex64")
    expected = shoal.eig(a)
    assert shoal.eig(a, out=(None, a)).eigenvectors is a
    assert_array_equal(a, expected.eigenvectors)


def test_misuse_names_its_cause():
    with pytest.raises(ValueError, match=r"eig: a must be square"):
        shoal.eig(np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"schur: output must be"):
        shoal.schur(np.eye(2), "upper")
    with pytest.raises(TypeError, match="complex128"):
        shoal.eigvals(np.eye(2), out=np.empty(2))
