import pickle

import numpy as np
import pytest
import scipy.linalg
import shoal
import shoal.testing
from hypothesis import given, settings
from hypothesis import strategies as st

TYPES = ["float32", "float64", "complex64", "complex128"]


def hermitian(*shape, dtype="float64", seed=0, definite=False):
    x, y = np.random.default_rng(seed).standard_normal((2, *shape, shape[-1]))
    a = x + 1j * y if np.dtype(dtype).kind == "c" else x
    a = a @ a.conj().mT / shape[-1] + np.eye(shape[-1]) if definite else a + a.conj().mT
    return a.astype(dtype)


def assert_close(actual, expected):
    scale = np.abs(expected).max(initial=1) * max(expected.shape[-1], 1) * np.finfo(actual.dtype).eps
    np.testing.assert_allclose(actual, expected, rtol=0, atol=20 * scale)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    batch=st.lists(st.integers(0, 3), max_size=3),
    n=st.integers(0, 19),
    dtype=st.sampled_from(TYPES),
    uplo=st.sampled_from("LU"),
    method=st.sampled_from(["auto", "tridiagonal", "jacobi"]),
    emulated=st.booleans(),
    data=st.data(),
)
def test_any_shape_and_strides(batch, n, dtype, uplo, method, emulated, data):
    a = hermitian(*batch, n, dtype=dtype)
    order = data.draw(st.permutations(range(a.ndim)))
    steps = [data.draw(st.sampled_from([1, 2, -1])) for _ in a.shape]
    storage = np.full([a.shape[axis] * abs(steps[axis]) for axis in order], np.nan, dtype).transpose(np.argsort(order))
    view = storage[tuple(slice(None, None, step) for step in steps)]
    np.copyto(view, a, where=np.tri(n, dtype=bool) if uplo == "L" else np.tri(n, dtype=bool).T)
    view.flags.writeable = False
    with shoal.testing.forced(emulated_gpu=emulated and shoal.testing.gpu_backend() == "emulated"):
        w, v = shoal.eigh(view, uplo, method=method)
        values = shoal.eigvalsh(view, uplo, method=method)
    assert (w.dtype, v.dtype, v.shape) == (a.real.dtype, a.dtype, a.shape)
    assert_close(w, np.linalg.eigvalsh(a))
    assert_close(values, w)
    assert_close(v * w[..., None, :] @ v.conj().mT, a)


def test_many_batch_axes_and_broadcast_input():
    a = np.broadcast_to(hermitian(2, 1, 2, 1, 2, 1, 2, 1, 2, 3), (2,) * 9 + (3, 3))
    assert_close(shoal.eigh(a).eigenvalues, np.linalg.eigvalsh(a))


@pytest.mark.parametrize(
    ("a", "dtype"),
    [
        ([[2, 1], [1, 2]], "float64"),
        (np.array([[2, 1], [1, 2]], "int8"), "float64"),
        (np.array([[2, 1], [1, 2]], "float16"), "float32"),
        (np.array([[2, 1], [1, 2]], ">f4"), "float32"),
        (np.array([[(0, 2), (0, 1)], [(0, 1), (0, 2)]], "u1,f8")["f1"], "float64"),
        (np.array([[(0, 2), (0, 1)], [(0, 1), (0, 2)]], "f4,c8")["f1"], "float32"),
    ],
)
def test_input_is_converted(a, dtype):
    w = shoal.eigvalsh(a)
    assert w.dtype == dtype
    assert_close(w, np.array([1.0, 3.0]))


@pytest.mark.parametrize(
    ("a", "options", "error", "message"),
    [
        (np.ones(3), {}, ValueError, r"eigvalsh: a must have at least 2 axes, got shape \(3,\)"),
        (np.ones((3, 4)), {}, ValueError, "eigvalsh: a must be square, got 3 x 4"),
        ([[1, 2], [3]], {}, ValueError, "rectangular"),
        (np.array([["a"]]), {}, TypeError, "a must hold real or complex numbers"),
        (None, {}, TypeError, "a must hold"),
        (np.eye(2), {"UPLO": "X"}, ValueError, "UPLO must be one of"),
        (np.eye(2), {"method": "qr"}, ValueError, "method must be one of"),
        (np.eye(2), {"method": "tridiagonal", "tol": 1e-3}, ValueError, "tol needs method jacobi"),
        (np.eye(2), {"tol": -1}, ValueError, "tol must be finite and not negative, got -1"),
        (np.eye(2), {"max_sweeps": 0}, ValueError, "max_sweeps must be at least 1"),
        (np.eye(2), {"precision": "half"}, ValueError, "precision must be one of"),
        (np.eye(2), {"subset_by_index": (1, 2)}, ValueError, "first <= last < 2"),
        (np.eye(2), {"b": np.eye(3)}, ValueError, "b must be 2 x 2, got 3 x 3"),
        (np.eye(2), {"b": np.eye(2), "itype": 4}, ValueError, "itype must be one of"),
        (np.ones((2, 2, 2)), {"b": np.ones((3, 2, 2))}, ValueError, "must broadcast"),
        (np.ones((2, 2, 2)), {"sizes": [1, 2**32 + 1]}, ValueError, "sizes"),
        (np.ones((2, 2, 2)), {"sizes": [1.0, 2.0]}, TypeError, "sizes must hold integers"),
    ],
)
def test_misuse_names_the_cause(a, options, error, message):
    with pytest.raises(error, match=message):
        shoal.eigvalsh(a, **options)


def test_failure_is_per_matrix():
    a = hermitian(2, 3, 4)
    a[1, 0, 2, 1] = a[1, 2, 0, 0] = np.nan
    with pytest.raises(np.linalg.LinAlgError, match=r"eigh: matrix \(1, 0\) holds NaN or Inf \(2 of 6") as caught:
        shoal.eigh(a)
    w, _, info = shoal.eigh_ex(a)
    error = pickle.loads(pickle.dumps(caught.value))
    assert np.array_equal(error.indices, [[1, 0], [1, 2]])
    assert info.dtype == np.int32 and info.tolist() == error.info.tolist() == [[0, 0, 0], [-1, 0, -1]]
    assert np.array_equal(np.isnan(w).all(-1), info != 0)


def test_large_matrices_go_to_scipys_lapack():
    a = hermitian(2, 300)
    assert_close(shoal.eigvalsh(a), np.linalg.eigvalsh(a))
    assert shoal.testing.last_path() == "eigh:lapack"


def test_threads_do_not_change_the_bits():
    a = hermitian(3000, 6, dtype="float32")
    results = []
    for threads in (1, 3, 0):
        shoal.set_num_threads(threads)
        assert shoal.get_num_threads() == threads or threads == 0
        results.append(shoal.eigh(a).eigenvectors.tobytes())
    assert len(set(results)) == 1


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("itype", [1, 2, 3])
def test_generalized_agrees_with_scipy(dtype, itype):
    a, b = hermitian(4, 7, dtype=dtype), hermitian(3, 1, 7, dtype=dtype, definite=True)
    w, v = shoal.eigh(a, b=b, itype=itype, subset_by_index=(2, 4))
    assert v.shape == (3, 4, 7, 3)
    expected, vectors = scipy.linalg.eigh(a[3], b[2, 0], type=itype, subset_by_index=(2, 4))
    assert_close(w[2, 3], expected)
    assert_close(abs(v[2, 3]), abs(vectors))


def test_indefinite_b_names_its_minor():
    with pytest.raises(shoal.LinAlgError, match="matrix 1 has a b whose leading minor of order 2"):
        shoal.eigh(np.eye(2), b=[np.eye(2), np.diag([1, -1])])


def test_ragged_batch():
    a, sizes = hermitian(4, 20), [20, 0, 3, 17]
    for matrix, size in zip(a, sizes, strict=True):
        matrix[size:] = np.nan
    w = shoal.eigvalsh(a, sizes=sizes, precision="double")
    for matrix, values, size in zip(a, w, sizes, strict=True):
        assert_close(values, np.pad(np.linalg.eigvalsh(matrix[:size, :size]), (0, 20 - size)))


@pytest.mark.parametrize("dtype", TYPES)
def test_matrix_functions_undo_one_another(dtype):
    a = hermitian(40, 5, dtype=dtype, definite=True)
    root = shoal.sqrtmh(a)
    assert_close(root @ root, a)
    assert_close(shoal.invsqrtmh(a) @ a, root)
    assert_close(shoal.expmh(shoal.logmh(a)), a)
    assert_close(shoal.powmh(a, 1.5), root @ a)


def test_matrix_function_names_the_eigenvalue_outside_its_domain():
    a = np.diag([1.0, 0.0])
    with pytest.raises(shoal.LinAlgError, match="logmh: the matrix has eigenvalue 1"):
        shoal.logmh(a)
    assert_close(shoal.logmh(a, floor=np.exp(-3)), np.diag([0.0, -3.0]))


@pytest.mark.parametrize("function", [shoal.eigh, shoal.eigh_ex, shoal.eigvalsh, shoal.eigvalsh_ex])
@pytest.mark.parametrize("b", [np.eye(2), [[1, 0], [0, 1]]], ids=["array", "list"])
def test_a_second_matrix_is_told_its_keyword(function, b):
    with pytest.raises(TypeError, match=r"UPLO must be .* write eig\w+\(a, b=b\)"):
        function(np.eye(2), b)
