"""svd, svdvals, pinv, polar and nearest_rotation against NumPy and SciPy."""

import numpy as np
import pytest
import scipy.linalg
import shoal

TYPES = ["float32", "float64", "complex64", "complex128"]
SHAPES = [(1, 1), (3, 3), (7, 4), (2, 5), (40, 3), (4, 30), (20, 20)]


def normal(*shape, dtype="float64"):
    x, y = np.random.default_rng(shape).standard_normal((2, *shape))
    return (x + 1j * y if np.dtype(dtype).kind == "c" else x).astype(dtype)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


def assert_close(actual, expected, scale=1.0):
    assert actual.shape == np.broadcast_shapes(actual.shape, np.shape(expected))
    unit = max(actual.shape[-2:], default=1) * np.finfo(actual.dtype).eps
    assert np.abs(actual - expected).max(initial=0) <= 20 * unit * scale


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [*SHAPES, (0, 3), (3, 0)])
@pytest.mark.parametrize("full", [True, False])
def test_svd_matches_numpy(dtype, shape, full):
    a, k = normal(2, 3, *shape, dtype=dtype), min(shape)
    result, expected = shoal.svd(a, full), np.linalg.svd(a, full)
    assert [(x.shape, x.dtype) for x in result] == [(x.shape, x.dtype) for x in expected]
    size = expected.S.max(initial=0)
    assert_close(result.S, expected.S, size)
    assert_close(shoal.svdvals(a), expected.S, size)
    assert_close(result.U[..., :k] * result.S[..., None, :] @ result.Vh[..., :k, :], a, size)
    assert_close(adjoint(result.U) @ result.U, np.eye(result.U.shape[-1]))
    assert_close(result.Vh @ adjoint(result.Vh), np.eye(result.Vh.shape[-2]))


def test_rank_leaves_the_norm_of_the_other_values():
    a = normal(5, 9, 6)
    u, s, vh = shoal.svd(a, rank=2)
    assert (u.shape, s.shape, vh.shape) == ((5, 9, 2), (5, 2), (5, 2, 6))
    left = np.linalg.norm(a - u * s[:, None] @ vh, axis=(1, 2))
    assert_close(left, np.linalg.norm(shoal.svdvals(a)[:, 2:], axis=1), left.max())
    assert shoal.svd(a, rank=0).U.shape == (5, 9, 0)


def test_hermitian_reads_the_lower_triangle():
    a = normal(4, 6, 6, dtype="complex128")
    a += adjoint(a)
    u, s, vh = shoal.svd(np.tril(a), hermitian=True)
    assert_close(u * s[:, None] @ vh, a, s.max())
    assert_close(shoal.svd(np.tril(a), compute_uv=False, hermitian=True), np.linalg.svd(a).S, s.max())
    assert_close(shoal.pinv(np.tril(a), hermitian=True) @ a, np.eye(6), np.linalg.cond(a).max())


@pytest.mark.parametrize("name", ["svd", "svdvals", "pinv", "polar", "nearest_rotation"])
@pytest.mark.parametrize("n", [3, 5])
def test_a_failed_matrix_raises_or_is_flagged(name, n):
    a = normal(3, n, n)
    a[1, 0, 2] = np.inf
    with pytest.raises(shoal.LinAlgError, match=name):
        getattr(shoal, name)(a)
    *results, info = getattr(shoal, name + "_ex")(a)
    assert info.tolist() == [0, -1, 0]
    assert all(np.isnan(x[1]).all() and np.isfinite(x[::2]).all() for x in results)


def test_jacobi_returns_its_last_iterate():
    a = normal(2, 6, 6)
    u, s, vh, info = shoal.svd_ex(a, max_sweeps=1)
    assert info.tolist() == [-2, -2]
    assert_close(u * s[:, None] @ vh, a, s.max())


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda a: shoal.svd(a, rank=3), ValueError, "rank must be at most"),
        (lambda a: shoal.svd(a, rank=1.5), TypeError, "rank must be an integer"),
        (lambda a: shoal.svd(a, method="tridiagonal"), ValueError, "method must be one of"),
        (lambda a: shoal.svd(a, method="bidiagonal", tol=1e-3), ValueError, "tol needs method jacobi"),
        (lambda a: shoal.svd(a, hermitian=True), ValueError, "a must be square"),
        (lambda a: shoal.svdvals(a[0]), ValueError, "at least 2 axes"),
        (lambda a: shoal.pinv(a, 1e-3, rtol=1e-3), ValueError, "not both"),
        (lambda a: shoal.pinv(a, np.nan), ValueError, "rcond must be at least 0"),
        (lambda a: shoal.nearest_rotation(a), ValueError, "a must be square"),
    ],
)
def test_misuse_names_its_cause(call, error, text):
    with pytest.raises(error, match=text):
        call(normal(3, 2))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [*SHAPES, (0, 3)])
def test_pinv_matches_numpy_at_any_rank(dtype, shape):
    a = normal(3, *shape, dtype=dtype)
    a[1], a[2] = 0, 1
    expected = np.linalg.pinv(a, 1e-5)
    assert_close(shoal.pinv(a, 1e-5), expected, np.abs(a).max(initial=0) * max(np.abs(expected).max(initial=0), 1) ** 2)


@pytest.mark.parametrize("dtype", TYPES)
def test_pinv_fails_where_a_cutoff_is_nan_or_negative(dtype):
    a = np.ones((5, 5, 3), dtype)
    a[3] = 0
    x, info = shoal.pinv_ex(a, np.array([np.nan, -1, np.inf, np.inf, 1e-4]))
    assert info.tolist() == [-1, -1, 0, 0, 0] and np.isnan(x[:2]).all() and not x[2:4].any()
    assert_close(x[4], np.full((3, 5), 1 / 15), 5)


def test_pinv_cuts_off_where_it_is_told():
    def kept(dtype, *arguments, **keywords):
        a = np.diag(np.array([1, 1e-3, 1e-9, 0.95e-15, 1e-20], dtype))
        inverse = shoal.pinv(a, *arguments, **keywords)
        return np.count_nonzero(inverse, axis=(-2, -1)).tolist()

    assert [kept("f8"), kept("f8", 0), kept("f8", 1e-2), kept("f8", rtol=1e-16), kept("f8", rtol=None)] == [
        3,
        5,
        1,
        4,
        3,
    ]
    assert [kept("f4"), kept("f4", precision="double")] == [2, 3]
    assert kept("f8", [1e-2, 1e-6, 0]) == [1, 2, 5]
    assert shoal.pinv_ex(np.float32([[1e-44]])).info == -4


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", SHAPES)
def test_polar_factors_have_their_properties(dtype, shape):
    a = normal(3, *shape, dtype=dtype)
    a[2] = 1
    u, p = shoal.polar(a)
    size = np.linalg.norm(a, 2, axis=(1, 2)).max()
    assert_close(u @ p, a, size)
    assert_close(adjoint(u) @ u if shape[0] >= shape[1] else u @ adjoint(u), np.eye(min(shape)), max(shape))
    assert np.array_equal(p, adjoint(p))
    assert_close(p[0], scipy.linalg.polar(a[0])[1], size)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [1, 2, 3, 4, 9])
def test_nearest_rotation_is_a_rotation_that_none_nearby_beats(dtype, n):
    a = normal(12, n, n, dtype=dtype)
    a[0], a[1], a[2] = 0, 1, np.diag([1] * (n - 1) + [-1])
    r = shoal.nearest_rotation(a)
    assert_close(adjoint(r) @ r, np.eye(n))
    assert_close(np.linalg.det(r)[:, None], 1, n)
    steps = normal(50, 1, n, n, dtype=np.result_type(dtype, "f8")) * np.geomspace(1e-2, 3, 50)[:, None, None, None]
    steps -= adjoint(steps)
    steps -= np.trace(steps, axis1=-2, axis2=-1)[..., None, None] * np.eye(n) / n
    distance = np.linalg.norm(a - r, axis=(-2, -1))
    others = np.linalg.norm(a - r @ scipy.linalg.expm(steps), axis=(-2, -1))
    assert (distance <= others * (1 + 20 * n * np.finfo(dtype).eps)).all()


def test_nearest_rotation_aligns_planar_points():
    rotation = scipy.linalg.expm(np.cross(np.eye(3), [0.3, -1.1, 2.0]))
    points = normal(8, 10, 3) * [1, 1, 0]
    assert_close(shoal.nearest_rotation(adjoint(points @ rotation.T) @ points), rotation, 10)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", ["auto", "jacobi", "bidiagonal"])
@pytest.mark.parametrize("n", [2, 3, 5, 8, 16, 24])
def test_grading_and_permutation_keep_every_singular_value(n, method, dtype):
    """D C D has the determinant det(D)^2 det(C), and its least value is one over the norm of D^-1 C^-1 D^-1."""
    rng, info = np.random.default_rng(n), np.finfo(dtype)
    x = normal(40, n, 4 * n, dtype=dtype)
    c = x @ adjoint(x) / (4 * n)
    spans = np.geomspace(1, min(info.maxexp // 2 - 5, 200), 40)[:, None]
    d = np.exp2(np.round(-spans * rng.random((40, n))))
    grading, wide = d[:, :, None] * d[:, None], c.astype(complex)
    a, p = (c * grading).astype(dtype), rng.permutation(n)
    s = shoal.svdvals(a, method=method).astype(float)
    tolerance = 100 * n * info.eps
    np.testing.assert_allclose(shoal.svd(a[:, p][:, :, p], method=method).S, s, tolerance)
    np.testing.assert_allclose(s[:, -1] * np.linalg.norm(np.linalg.inv(wide) / grading, 2, (1, 2)), 1, tolerance)
    np.testing.assert_allclose((s / np.sort(d)[:, ::-1] ** 2).prod(-1), np.linalg.det(wide).real, tolerance)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("method", ["auto", "jacobi", "bidiagonal"])
@pytest.mark.parametrize("n", [2, 20, 170])
def test_diagonal_matrices_give_exact_values(n, method, dtype):
    info = np.finfo(dtype)
    d = np.exp2(np.linspace(info.maxexp - 0.3, info.minexp - 9.3, n)).astype(info.dtype)
    a = np.diag(np.random.default_rng(n).permutation(d) * (1j if dtype.startswith("c") else -1)).astype(dtype)
    u, s, vh = shoal.svd(a, method=method)
    np.testing.assert_array_equal([s, shoal.svdvals(a, method=method)], [d, d])
    np.testing.assert_array_equal(u * s @ vh, a)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(3, 3), (65, 2), (2, 65), (3, 5000, 3), (90, 90)])
def test_pinv_finds_rank_one_by_default(shape, dtype):
    error = shoal.pinv(np.ones(shape, dtype)) * shape[-1] * shape[-2] - 1
    assert np.sqrt(np.mean(abs(error) ** 2)) < 20 * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n", [3, 30])
def test_polar_and_rotation_where_a_singular_value_overflows(n, dtype):
    a, big = (1.5 + np.eye(n) / 4).astype(dtype), 2.0 ** (np.finfo(dtype).maxexp - 1)
    u, p = shoal.polar(a * big)
    assert_close(u, np.eye(n), n), assert_close(p / big, a, n), assert_close(shoal.nearest_rotation(a * big), u, n)
    too_long = shoal.polar_ex(a[:, :1] * big)
    assert too_long.info == -4
    assert np.isnan(too_long.u).all()
