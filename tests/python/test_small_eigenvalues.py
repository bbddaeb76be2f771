"""Seeded properties of the Hermitian eigensolver under scaling, grading and permutation, on the CPU and on a card."""

import mpmath
import numpy as np
import pytest
import shoal
from numpy.testing import assert_allclose, assert_array_equal

DTYPES = ("float32", "float64", "complex64", "complex128")
each_type = pytest.mark.parametrize("dtype", DTYPES)
each_method = pytest.mark.parametrize("method", ["auto", "tridiagonal", "jacobi"])


@pytest.fixture(params=["cpu", "cuda"])
def call(request):
    """Calls a function of Shoal on the device, from and to NumPy."""
    if request.param == "cpu":
        return lambda name, a, **options: getattr(shoal, name)(a, **options)
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("needs a card")

    def on_card(name, a, **options):
        result = getattr(shoal, name)(torch.from_numpy(a.copy()).cuda(), **options)
        return result.cpu().numpy() if torch.is_tensor(result) else tuple(x.cpu().numpy() for x in result)

    return on_card


def normal(rng, shape, dtype):
    x = rng.standard_normal(shape)
    return x + 1j * rng.standard_normal(shape) if np.dtype(dtype).kind == "c" else x


def covariance(rng, n, span, dtype):
    """Of variables whose units span `span`, from the largest down."""
    x = normal(rng, (n, 3 * n), dtype) * np.geomspace(1, 1 / span, n)[:, None]
    a = x @ x.conj().T
    return ((a + a.conj().T) / 2).astype(dtype)


def permuted(rng, a, count):
    orders = np.array([rng.permutation(len(a)) for _ in range(count)])
    return a[orders[:, :, None], orders[:, None, :]], orders


def exact_eigenvalues(a):
    with mpmath.workdps(80):
        return np.array([float(w) for w in mpmath.eigh(mpmath.matrix(a.tolist()), eigvals_only=True)])


def span_and_tolerance(dtype):
    """An error of eps times the norm would leave the smallest eigenvalue no digit."""
    return (1e5, 5e-3) if np.finfo(dtype).bits == 32 else (1e11, 1e-9)


@each_type
@pytest.mark.parametrize("n", [2, 3, 6, 13, 24])
def test_grading_keeps_small_eigenvalues_in_any_order(call, n, dtype):
    rng, (span, tolerance) = np.random.default_rng(n), span_and_tolerance(dtype)
    a = covariance(rng, n, span, dtype)
    exact = exact_eigenvalues(a)
    for count in (1, 3, 20):  # the batch's length decides the kernel
        batch, _ = permuted(rng, a, count)
        for w in (call("eigh", batch)[0], call("eigvalsh", batch), -call("eigvalsh", -batch)[:, ::-1]):
            assert_allclose(w / exact, 1, tolerance)
        assert_allclose(call("eigvalsh", batch, subset_by_index=(0, 0)), exact[0], tolerance)
        assert_allclose(call("eigvalsh", batch, method="jacobi") / exact, 1, 100 * np.finfo(dtype).eps)
        assert_allclose(np.trace(call("logmh", batch), axis1=1, axis2=2), np.log(exact).sum(), atol=n * tolerance)


@each_type
@pytest.mark.parametrize("n", [25, 70, 128])
def test_eigenvalues_alone_keep_the_determinant_at_larger_orders(call, n, dtype):
    rng, (span, tolerance) = np.random.default_rng(n), span_and_tolerance(dtype)
    a = covariance(rng, n, span, dtype)
    exact = 2 * np.log(np.linalg.cholesky(a.astype(complex)).diagonal().real).sum()  # grading does not harm Cholesky
    for count in (1, 20):
        w = call("eigvalsh", permuted(rng, a, count)[0])
        assert_allclose(np.log(w.astype(float)).sum(1), exact, rtol=0, atol=tolerance)


@each_type
@pytest.mark.parametrize("n", [4, 7, 20])
def test_permuting_a_graded_matrix_permutes_its_vectors(call, n, dtype):
    rng, (span, tolerance) = np.random.default_rng(n), span_and_tolerance(dtype)
    a = covariance(rng, n, span, dtype)
    batch, orders = permuted(rng, a, 10)
    overlaps = (call("eigh", a)[1][orders].conj() * call("eigh", batch)[1]).sum(1)
    assert_allclose(abs(overlaps), 1, tolerance)


@each_type
@each_method
@pytest.mark.parametrize("n", [3, 10, 40])
def test_scaling_by_a_power_of_two_changes_no_digit(call, n, method, dtype):
    rng = np.random.default_rng(n)
    a = np.array([covariance(rng, n, span, dtype) for span in (1, 1, 1e3, 1e3)])
    w, v = call("eigh", a, method=method)
    for factor in np.exp2(np.finfo(dtype).maxexp // 8 * np.array([-4, -1, 7])).astype(w.dtype):
        scaled = call("eigh", a * factor, method=method)
        assert_array_equal(scaled[0], w * factor)
        assert_array_equal(scaled[1], v)


@each_type
@each_method
@pytest.mark.parametrize("n", [2, 9, 60, 300])
def test_a_diagonal_across_the_whole_range_comes_back_exactly(call, n, method, dtype):
    rng, limits = np.random.default_rng(n), np.finfo(dtype)
    exponents = rng.integers(limits.minexp - limits.nmant, limits.maxexp, (3, n))
    d = np.ldexp(rng.uniform(-1, 1, (3, n)), exponents).astype(limits.dtype)
    a = (d[:, None] * np.eye(n, dtype=limits.dtype)).astype(dtype)
    assert_array_equal(call("eigvalsh", a, method=method), np.sort(d))
    assert_array_equal(call("eigh", a, method=method)[0], np.sort(d))


@each_type
@pytest.mark.parametrize("precision", [None, "double"])
@pytest.mark.parametrize(("n", "rank"), [(2, 1), (3, 1), (5, 3), (30, 2)])
def test_sqrtmh_accepts_every_rounded_gram_matrix(call, n, rank, precision, dtype):
    x = normal(np.random.default_rng(n), (3000 // n, n, rank), dtype).astype(dtype)
    a = x @ x.conj().swapaxes(1, 2)
    root = call("sqrtmh", a, precision=precision)
    assert (abs(root @ root - a).max((1, 2)) <= 20 * n * np.finfo(dtype).eps * abs(a).max((1, 2))).all()
