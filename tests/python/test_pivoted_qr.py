"""QR with column pivoting against SciPy."""

import numpy as np
import pytest
import scipy.linalg
import shoal
from test_qr import TYPES, assert_close, normal


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (9, 4), (4, 9), (20, 20), (5000, 3)])
def test_every_mode_matches_scipy(shape, dtype):
    a = normal(3, *shape, dtype=dtype) * np.linspace(1, 2, shape[1], dtype="f4")
    q, r, order = shoal.qr(a, pivoting=True)
    packed, tau, again = shoal.qr(a, "raw", pivoting=True)
    alone = shoal.qr_ex(a, "r", pivoting=True)
    assert order.dtype == np.int32
    assert alone._fields == ("R", "P", "info")
    for k in range(3):
        (their_packed, their_tau), their_r, their_order = scipy.linalg.qr(a[k], mode="raw", pivoting=True)
        assert order[k].tolist() == again[k].tolist() == alone.P[k].tolist() == their_order.tolist()
        assert_close(q[k] @ r[k], a[k][:, order[k]])
        assert_close(abs(alone.R[k]), abs(their_r))
        assert_close(packed[k].T, their_packed)
        assert_close(tau[k][None], their_tau[None])


@pytest.mark.parametrize("shape", [(2, 5, 3), (0, 3, 2), (2, 3, 0), (2, 0, 3)])
def test_complete_factors_of_any_shape(shape):
    a = normal(*shape)
    q, r, order = shoal.qr(a, "complete", pivoting=True)
    assert (np.sort(order) == np.arange(shape[-1])).all()
    assert_close(q @ r, np.take_along_axis(a, order[:, None], -1))
    assert_close(q.mT @ q, np.zeros_like(q) + np.eye(shape[1]))


@pytest.mark.parametrize("n", [4, 30, 300])
def test_the_diagonal_shows_the_rank(n):
    diagonal = abs(shoal.qr(normal(3, n, 3) @ normal(3, 3, n, seed=1), "r", pivoting=True).R.diagonal(0, 1, 2))
    assert ((diagonal > 1e-12 * diagonal[:, :1]) == (np.arange(n) < 3)).all()
