"""expm against SciPy, with mpmath as the judge."""

import numpy as np
import pytest
import scipy.linalg
import shoal

mp = pytest.importorskip("mpmath")
TYPES = ["float32", "float64", "complex64", "complex128"]


def similar(rng, t):
    q = np.linalg.qr(rng.normal(size=t.shape))[0]
    return q @ t @ q.T


def rates(rng):
    a = 10 ** rng.uniform(-3, 3, (4, 4))
    return a - np.diag(a.sum(1))


def chain(rng):
    speeds = 10 ** rng.uniform(-4, 5, 4)
    return np.diag(speeds[:-1], -1) - np.diag(speeds)


KINDS = {
    "small": lambda rng, x: x / 1000,
    "large": lambda rng, x: 10 * x,
    "rotation": lambda rng, x: 200 * (x - x.conj().T),
    "decay": lambda rng, x: x - 30 * np.eye(4),
    "stiff": lambda rng, x: similar(rng, np.diag(-(10 ** rng.uniform(-1, 3, 4)))),
    "Markov": lambda rng, x: rates(rng),
    "chain": lambda rng, x: chain(rng),
    "badly scaled": lambda rng, x: (d := 10 ** rng.uniform(-6, 6, 4))[:, None] * x / d,
    "triangular": lambda rng, x: 15 * np.triu(x),
    "blocks": lambda rng, x: x * np.kron([[1, 1e6], [0, 1]], np.ones((2, 2))),
    "nonnormal": lambda rng, x: similar(rng, 10 * np.triu(x, 1) + np.diag(x[3])),
}


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
@pytest.mark.parametrize("kind", KINDS)
def test_is_as_accurate_as_scipy(kind, dtype):
    rng, unit = np.random.default_rng(0), 1j if dtype == "complex128" else 0
    a = np.array([KINDS[kind](rng, rng.normal(size=(4, 4)) + unit * rng.normal(size=(4, 4))) for _ in range(5)], dtype)
    with mp.workdps(40):
        right = np.array([mp.expm(mp.matrix(x.tolist())).tolist() for x in a], complex)
    ours, theirs = (
        np.nanmax(np.linalg.norm(y - right, axis=(1, 2)) / np.linalg.norm(right, axis=(1, 2)))
        for y in (shoal.expm(a), scipy.linalg.expm(a))
    )
    assert ours <= 4 * max(theirs, np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (2, 3, 5, 5), (2, 70, 70), (0, 3, 3), (2, 0, 0)])
def test_shapes_and_types(shape, dtype):
    a = (np.random.default_rng(0).normal(size=shape) / 4).astype(dtype)
    found = shoal.expm(a)
    assert (found.shape, found.dtype) == (a.shape, a.dtype)
    if a.size:
        right = scipy.linalg.expm(a.astype(complex))
        assert abs(found - right).max() < 100 * np.finfo(dtype).eps * abs(right).max()


def test_failures_name_their_cause():
    a = np.array([[[0, 1], [0, 0]], [[800, 1], [1, 0]], [[np.nan, 0], [0, 0]]])
    result, info = shoal.expm_ex(a)
    assert info.tolist() == [0, -4, -1]
    assert result[0].tolist() == [[1, 1], [0, 1]]
    assert np.isnan(result[1:]).all()
    with pytest.raises(shoal.LinAlgError, match="matrix 1 has a result too large"):
        shoal.expm(a)
    with pytest.raises(ValueError, match=r"expm: a must be square, got 2 x 3"):
        shoal.expm(np.ones((2, 3)))
