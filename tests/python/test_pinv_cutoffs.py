"""How `pinv` takes its cutoff."""

import numpy as np
import pytest
import shoal


@pytest.mark.parametrize("library", ["numpy", "torch", "jax.numpy"])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_an_array_of_cutoffs_leaves_the_type_to_the_matrix(library, dtype):
    asarray = pytest.importorskip(library).asarray
    a = asarray(np.array([np.diag([1, 0.25])] * 2, dtype))
    for rcond in ([0.1, 0.5], np.array([0.1, 0.5]), asarray(np.array([0.1, 0.5]))):
        inverse = shoal.pinv(a, rcond)
        assert inverse.dtype == a.dtype
        np.testing.assert_array_equal(np.asarray(inverse), [np.diag([1, 4]), np.diag([1, 0])])


def test_complex_and_masked_cutoffs_are_refused():
    a = np.eye(2, dtype=np.float32)
    with pytest.raises(TypeError, match="rcond must hold real numbers"):
        shoal.pinv(a, np.array(0.1j))
    with pytest.raises(TypeError, match="mask"):
        shoal.pinv(a, np.ma.masked_equal([0.1, 0.2], 0.1))


def test_a_cutoff_of_zero_survives_where_subnormals_are_flushed(request):
    torch = pytest.importorskip("torch")
    request.addfinalizer(lambda: torch.set_flush_denormal(False))
    torch.set_flush_denormal(True)
    np.testing.assert_allclose(shoal.pinv(np.diag([1, 1e-20]), 0).diagonal(), [1, 1e20])
