"""CuPy's arrays, streams, memory pool and graphs. These need a card."""

import numpy as np
import pytest
import shoal
import shoal.testing
from differentiable import CASES, as_tuple, positive

cupy = pytest.importorskip("cupy")
pytestmark = pytest.mark.skipif(
    shoal.testing.gpu_backend() != "cuda" or not shoal.testing.gpu_count(), reason="needs a card"
)


def definite(count, n):
    return positive(np.random.default_rng(n).normal(size=(count, n, 2 * n)))


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_the_cpu(name):
    """The cases are written for any array library, and their results do not depend on a choice of signs."""
    inputs = CASES[name].inputs("complex128")
    results = as_tuple(CASES[name].function(*map(cupy.asarray, inputs)))
    for result, expected in zip(results, as_tuple(CASES[name].function(*inputs)), strict=True):
        assert isinstance(result, cupy.ndarray)
        np.testing.assert_allclose(result.get(), expected, rtol=1e-9, atol=1e-10)


def test_views_and_other_types():
    a = definite(6, 5)
    view = cupy.asarray(a)[::-2, ::-1, ::-1]
    np.testing.assert_allclose(shoal.eigvalsh(view).get(), np.linalg.eigvalsh(a[::-2]), rtol=1e-12)
    assert shoal.eigvalsh(view.astype("float16")).dtype == "float32"
    assert shoal.eigvalsh(view.astype("int32")).dtype == "float64"


def test_a_failed_matrix_raises():
    a = cupy.asarray(definite(4, 3))
    a[2, 1, 0] = np.nan
    with pytest.raises(shoal.LinAlgError, match="matrix 2"):
        shoal.eigh(a)
    assert shoal.eigh_ex(a).info.tolist() == [0, 0, -1, 0]


def test_scratch_comes_from_the_current_allocator():
    a, pool = cupy.asarray(definite(20, 200)), cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        w = shoal.eigvalsh_ex(a)
    assert pool.total_bytes() > a.nbytes > 10 * pool.used_bytes() > w[0].nbytes


@pytest.mark.parametrize("n", [3, 40, 200])
def test_a_graph_on_the_current_stream_replays_with_new_data(n):
    host, pool = definite(10, n), cupy.cuda.MemoryPool()
    with cupy.cuda.Stream(non_blocking=True) as stream, cupy.cuda.using_allocator(pool.malloc):
        a = cupy.asarray(host)
        shoal.eigh(a)  # fills the pool, which cannot grow during a capture
        stream.begin_capture()
        w, _ = shoal.eigh(a)
        graph = stream.end_capture()
        a *= 2
        graph.launch(stream)
        np.testing.assert_allclose(w.get(), 2 * np.linalg.eigvalsh(host), rtol=1e-11)
