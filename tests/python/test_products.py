"""matmul, gram and congruence."""

import itertools

import numpy as np
import pytest
import shoal
from differentiable import adjoint, hermitian

TYPES = [np.float32, np.float64, np.complex64, np.complex128]
rng = np.random.default_rng(11)


def integers(shape, dtype):
    """Their products are exact."""
    x = rng.integers(-9, 10, shape)
    return (x + 1j * rng.integers(-9, 10, shape) if np.dtype(dtype).kind == "c" else x).astype(dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize(
    "shapes",
    [
        [(7, 3, 4), (7, 4, 2)],
        [(3, 4), (2, 5, 4, 4)],
        [(2, 1, 3, 4), (5, 4, 1)],
        [(4,), (6, 4, 3)],
        [(6, 3, 4), (4,)],
        [(4,), (4,)],
        [(3, 2, 0), (0, 5)],
        [(0, 2, 3), (3, 3)],
        [(2, 70, 90), (90, 80)],
    ],
    ids=str,
)
def test_matmul_follows_numpy(shapes, dtype):
    a, b = (integers(shape, dtype) for shape in shapes)
    expected = a @ b
    for flags in itertools.product([False, True], repeat=2):
        x, y = ((adjoint(z) if z.ndim > 1 else z.conj()) if flag else z for z, flag in zip((a, b), flags, strict=True))
        found = shoal.matmul(x, y, adjoint_a=flags[0], adjoint_b=flags[1])
        assert type(found) is type(expected)
        np.testing.assert_array_equal(found, expected, strict=True)


@pytest.mark.parametrize("dtype", TYPES)
def test_gram_and_congruence(dtype):
    a, b = integers((6, 5, 3), dtype), hermitian(integers((2, 1, 3, 3), dtype))
    weights = integers((2, 1, 5), a.real.dtype)
    np.testing.assert_array_equal(shoal.gram(a), adjoint(a) @ a, strict=True)
    np.testing.assert_array_equal(shoal.gram(a, weights=weights), adjoint(a) @ (weights[..., None] * a), strict=True)
    unread = np.where(np.tri(3, dtype=bool), b, np.nan)
    np.testing.assert_array_equal(shoal.congruence(a, unread), a @ b @ adjoint(a), strict=True)
    for result in (shoal.gram(a / 7, weights=weights / 3), shoal.congruence(a / 7, b / 3)):
        np.testing.assert_array_equal(result, adjoint(result))


def test_nan_and_inf_spread_and_nothing_raises():
    found = shoal.matmul([[np.inf, 0], [np.nan, 1], [1, 2]], [[1, 0], [1, 1]])
    np.testing.assert_array_equal(found, [[np.inf, np.nan], [np.nan, np.nan], [3, 2]])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda a: shoal.matmul(a, a), ValueError, "matmul: b must have 3 rows, as a has columns, got 2 x 3"),
        (lambda a: shoal.matmul(a, 2.0), ValueError, "matmul: b must have at least"),
        (lambda a: shoal.gram(a, weights=[1, 2, 3]), ValueError, "gram: weights must be 2"),
        (lambda a: shoal.gram(a, weights=[1j, 2]), TypeError, "gram: weights must hold real numbers"),
        (lambda a: shoal.congruence(a, np.eye(2)), ValueError, "congruence: b must be 3 x 3"),
        (lambda a: shoal.matmul(np.ma.array([1.0, 2]), a), TypeError, "matmul: a must not be a masked"),
    ],
)
def test_misuse(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((2, 3)))


def test_pytorchs_conjugated_views_are_not_copied(monkeypatch):
    torch = pytest.importorskip("torch")
    a, b = (torch.tensor(integers((4, 3, 3), complex)) for _ in range(2))
    expected = a.mH @ b.conj(), a.mT @ b
    monkeypatch.setattr(torch.Tensor, "resolve_conj", None)
    assert torch.equal(shoal.matmul(a.mH, b.conj()), expected[0])
    assert torch.equal(shoal.matmul(a.conj(), b, adjoint_a=True), expected[1])


def test_a_product_may_be_overwritten_before_its_backward_pass():
    torch = pytest.importorskip("torch")
    a = torch.eye(2, requires_grad=True)
    shoal.matmul(a, a).mul_(3).sum().backward()
    assert a.grad.tolist() == [[6, 6], [6, 6]]


def test_a_mask_as_weights_keeps_single_precision():
    a, mask = np.arange(8, dtype=np.float32).reshape(4, 2), np.array([True, False, True, True])
    g, x = shoal.gram(a, weights=mask), shoal.lstsq(a, a[:, 0], weights=mask).solution
    assert g.dtype == x.dtype == np.float32
    assert np.array_equal(g, a[mask].T @ a[mask]) and np.allclose(x, [1, 0], atol=1e-5)
