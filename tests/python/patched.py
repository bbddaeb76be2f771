"""What the tests of patch() share."""

import contextlib
import subprocess
import sys
import warnings

import numpy as np
import shoal

HAS_GPU = shoal._shoal.gpu_backend() in ("cuda", "hip") and shoal._shoal.gpu_count() > 0
EMULATED = shoal._shoal.gpu_backend() == "emulated"
COUNT = 4096  # a batch that is worth serving on any CPU


@contextlib.contextmanager
def serving_everything(**options):
    """A patch that also takes the calls that it would not speed up."""
    shoal._shoal.overrule(True)
    try:
        with shoal.patch(**options) as patch:
            yield patch
    finally:
        shoal._shoal.overrule(None)


def normal(*shape, dtype=np.float64, seed=0):
    x = np.random.default_rng(seed).normal(size=(2, *shape))
    return (x[0] + 1j * x[1] if np.dtype(dtype).kind == "c" else x[0]).astype(dtype)


def definite(*shape, dtype=np.float64):
    x = normal(*shape[:-1], 2 * shape[-1], dtype=dtype)
    return (x @ x.conj().mT / shape[-1] + np.eye(shape[-1])).astype(dtype)


def spoiled(a, place, value):
    a = a.copy()
    a[place] = value
    return a


def parts(result):
    return list(result) if isinstance(result, tuple | list) else [result]


def attempt(f):
    """What f returns or None, its exception or None, and its warnings with the lines that they name."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result, error = f(), None
        except Exception as raised:
            result, error = None, (type(raised), str(raised))
    return result, error, [(x.category, str(x.message), x.filename, x.lineno) for x in caught]


def assert_close(x, y):
    """With NaN and Inf in the same places."""
    x, y = np.asarray(x), np.asarray(y)
    tolerance = 2e-3 if y.dtype in (np.float32, np.complex64) else 1e-9
    np.testing.assert_array_equal(np.isfinite(x), np.isfinite(y))
    np.testing.assert_allclose(x[np.isfinite(y)], y[np.isfinite(y)], rtol=tolerance, atol=tolerance, strict=True)


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
