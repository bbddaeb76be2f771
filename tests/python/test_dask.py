"""Dask arrays, on the threaded scheduler and on a local cluster."""

from collections import Counter

import numpy as np
import pytest
import shoal
from differentiable import CASES, as_tuple, positive
from shoal._libraries import HOST

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
rng = np.random.default_rng(5)


@pytest.mark.parametrize("name", CASES)
def test_lazy_results_equal_numpys(name):
    inputs = CASES[name].inputs("complex128")
    lazy = as_tuple(CASES[name].function(*(da.from_array(x, chunks=(1, 2, 2)[: x.ndim]) for x in inputs)))
    expected = as_tuple(CASES[name].function(*inputs))
    for promised, value, reference in zip(lazy, dask.compute(*lazy, scheduler="sync"), expected, strict=True):
        assert isinstance(promised, da.Array)
        assert (promised.shape, promised.dtype) == (reference.shape, reference.dtype)
        np.testing.assert_allclose(value, reference, rtol=1e-8, atol=1e-11)


def test_each_chunk_is_decomposed_once_and_only_when_asked(monkeypatch):
    counts, run = Counter(), HOST.apply
    monkeypatch.setattr(HOST, "apply", lambda name, *rest: counts.update([name]) or run(name, *rest))
    w, v, info = shoal.eigh_ex(da.from_array(rng.normal(size=(10, 3, 3)), chunks=(4, 3, 3)))
    assert (w.chunks, v.chunks, info.chunks) == (((4, 4, 2), (3,)), ((4, 4, 2), (3,), (3,)), ((4, 4, 2),))
    assert not counts
    dask.compute(w, v, info, scheduler="sync")
    assert counts == {"eigh": 3}


def test_inputs_broadcast_whatever_their_chunks():
    a, b = rng.normal(size=(6, 1, 3, 3)), rng.normal(size=(6, 4, 3, 2))
    expected = np.linalg.solve(a, b)
    np.testing.assert_allclose(shoal.solve(da.from_array(a, chunks=4), da.from_array(b, chunks=3)), expected)
    np.testing.assert_allclose(shoal.solve(a, da.from_array(b, chunks=3)), expected)


def test_failures_are_nan_and_bad_shapes_raise_at_once():
    a = da.from_array(np.stack([np.eye(2), -np.eye(2)]), chunks=1)
    assert np.isnan(shoal.cholesky(a).compute()).any(axis=(1, 2)).tolist() == [False, True]
    with pytest.raises(ValueError, match="eigh: a must be square"):
        shoal.eigh(da.ones((4, 3, 2)))


def test_only_the_number_of_matrices_may_be_unknown():
    x = rng.normal(size=(9, 3, 3))
    a = da.from_array(x, chunks=(4, 3, 3))
    np.testing.assert_allclose(shoal.det(a[a[:, 0, 0] > 0]).compute(), np.linalg.det(x[x[:, 0, 0] > 0]))
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        shoal.svdvals(a[:, a[0, 0] > 0])


def test_on_a_cluster_of_processes():
    distributed = pytest.importorskip("distributed")
    x = positive(rng.normal(size=(1000, 4, 8)))
    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
    with cluster, distributed.Client(cluster):
        w, v = dask.compute(*shoal.eigh(da.from_array(x, chunks=(125, 4, 4))))
    np.testing.assert_allclose(v * w[:, None] @ v.mT, x, atol=1e-12)
