"""Shapes, strides, types and broadcasting against NumPy, on arrays that Hypothesis draws."""

import numpy as np
import pytest
import shoal
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, mutually_broadcastable_shapes

repeatable = settings(derandomize=True, database=None, deadline=None, max_examples=40)
batch_shapes = array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=3)
orders = st.integers(0, 6)
DTYPES = ("float32", "float64", "complex64", "complex128", "float16", "int16", "int64", ">f8")


def read_only(a):
    a.flags.writeable = False
    return a


def in_records(a):
    """Neither the address nor the strides are multiples of the element's size."""
    records = np.zeros(a.shape, [("tag", "u1"), ("value", a.dtype)])
    records["value"] = a
    return records["value"]


LAYOUTS = (
    np.ascontiguousarray,
    np.asfortranarray,
    lambda a: np.flip(np.flip(a).copy()),
    lambda a: np.repeat(a, 2, -1)[..., ::2],
    lambda a: np.broadcast_to(a[:1], a.shape) if a.ndim > 2 else a,
    read_only,
    in_records,
)


def adjoint(a):
    return a.conj().swapaxes(-1, -2)


@st.composite
def arrays(draw, batch, rows, cols):
    """Well conditioned, and positive definite if square."""
    dtype, random = np.dtype(draw(st.sampled_from(DTYPES))), np.random.default_rng(draw(st.integers(0, 99)))
    a = random.integers(-2, 3, (*batch, rows, cols))
    if dtype.kind == "c":
        a = a + 1j * random.integers(-2, 3, a.shape)
    if rows == cols:
        a = a + adjoint(a)
    return draw(st.sampled_from(LAYOUTS))((a + 40 * np.eye(rows, cols)).astype(dtype))


def working_type(*inputs):
    return np.result_type(*(float if a.dtype.kind == "i" else np.promote_types(a.dtype, np.float32) for a in inputs))


def assert_agrees(ours, reference, *inputs):
    """The reference computes in double precision, and tells which results are real."""
    dtype, before = working_type(*inputs), [a.tobytes() for a in inputs]
    found, expected = ours(*inputs), reference(*(a.astype(np.promote_types(dtype, float)) for a in inputs))
    assert [a.tobytes() for a in inputs] == before
    if not isinstance(expected, tuple):
        found, expected = (found,), (expected,)
    for x, y in zip(found, expected, strict=True):
        assert x.shape == y.shape
        assert x.dtype == (dtype if np.iscomplexobj(y) else np.finfo(dtype).dtype)
        np.testing.assert_allclose(x, y, rtol=0, atol=200 * np.finfo(dtype).eps * np.abs(y).max(initial=0))


def spectral(function):
    def reference(a):
        w, v = np.linalg.eigh(a)
        return (v * function(w)[..., None, :]) @ adjoint(v)

    return reference


def product_of_eigh(a):
    w, v = shoal.eigh(a)
    return (v * w[..., None, :]) @ adjoint(v)


def product_of_svd(a):
    u, s, vh = shoal.svd(a, full_matrices=False)
    return (u * s[..., None, :]) @ vh


def product_of_lu(a):
    p, lower, upper = shoal.lu(a)
    return p @ lower @ upper


def ldl_solve(a, b):
    return shoal.ldl_solve(*shoal.ldl_factor(a, hermitian=True), b, hermitian=True)


def promoted(solve):
    """Factors in the type of the solve, which may be wider than the matrix's."""
    return lambda a, b: solve(a.astype(working_type(a, b)), b)


SQUARE = {
    **{
        name: (getattr(shoal, name), getattr(np.linalg, name))
        for name in ("eigvalsh", "cholesky", "inv", "det", "slogdet")
    },
    "eigh": (product_of_eigh, np.asarray),
    "sqrtmh": (shoal.sqrtmh, spectral(np.sqrt)),
    "logmh": (shoal.logmh, spectral(np.log)),
    "cholesky_inverse": (lambda a: shoal.cholesky_inverse(shoal.cholesky(a)), np.linalg.inv),
}
RECTANGULAR = {
    "svd": (product_of_svd, np.asarray),
    "svdvals": (shoal.svdvals, lambda a: np.linalg.svd(a, compute_uv=False)),
    "pinv": (shoal.pinv, np.linalg.pinv),
    "polar": (lambda a: np.matmul(*shoal.polar(a)), np.asarray),
    "qr": (shoal.qr, np.linalg.qr),
    "qr_complete": (lambda a: shoal.qr(a, "complete"), lambda a: np.linalg.qr(a, "complete")),
    "lu": (product_of_lu, np.asarray),
}
SOLVES = {
    "solve": (shoal.solve, np.linalg.solve),
    "lstsq": (lambda a, b: shoal.lstsq(a, b).solution, np.linalg.solve),
    "solve_triangular": (
        lambda a, b: shoal.solve_triangular(a, b, upper=True),
        lambda a, b: np.linalg.solve(np.triu(a), b),
    ),
    "cholesky_solve": (promoted(lambda a, b: shoal.cholesky_solve(b, shoal.cholesky(a))), np.linalg.solve),
    "lu_solve": (promoted(lambda a, b: shoal.lu_solve(*shoal.lu_factor(a), b)), np.linalg.solve),
    "ldl_solve": (promoted(ldl_solve), np.linalg.solve),
}


@pytest.mark.parametrize("name", SQUARE)
@repeatable
@given(st.data(), batch_shapes, orders)
def test_square(name, data, batch, n):
    assert_agrees(*SQUARE[name], data.draw(arrays(batch, n, n)))


@pytest.mark.parametrize("name", RECTANGULAR)
@repeatable
@given(st.data(), batch_shapes, orders, orders)
def test_rectangular(name, data, batch, m, n):
    assert_agrees(*RECTANGULAR[name], data.draw(arrays(batch, m, n)))


@pytest.mark.parametrize("name", SOLVES)
@repeatable
@given(st.data(), mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=3), orders, orders)
def test_solves_broadcast_and_promote(name, data, batches, n, columns):
    a, b = data.draw(arrays(batches.input_shapes[0], n, n)), data.draw(arrays(batches.input_shapes[1], n, columns))
    assert_agrees(*SOLVES[name], a, b[:, 0] if b.ndim == 2 and columns == 1 else b)


@pytest.mark.parametrize("name", SOLVES)
@repeatable
@given(batch_shapes, array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3), st.integers(1, 3))
def test_solves_refuse_the_shapes_that_numpy_refuses(name, batch, b_shape, n):
    a, b = np.broadcast_to(np.eye(n), (*batch, n, n)), np.ones(b_shape)
    try:
        expected = np.linalg.solve(a, b)
    except ValueError:
        with pytest.raises(ValueError, match=r"shape|must"):
            SOLVES[name][0](a, b)
    else:
        np.testing.assert_allclose(SOLVES[name][0](a, b), expected)
