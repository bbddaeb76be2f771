"""Shoal as a guest: what importing it, interrupting it and exiting around it do to a process."""

import os
import subprocess
import sys
import textwrap

import pytest
import shoal


def python(program, status=0):
    package = os.path.dirname(os.path.dirname(shoal.__file__))
    environment = os.environ | {"PYTHONPATH": package, "OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}
    command = [sys.executable, "-c", textwrap.dedent(program)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=100)
    assert (done.returncode, done.stderr) == (status, "")


@pytest.mark.parametrize(
    ("call", "warm"),
    [
        ("shoal.eigh(a.reshape(-1, 6, 6))", True),
        ("shoal.det(a[:2, :2])", True),
        ("shoal.eigh(a)", True),
        ("shoal.eigh(a)", False),  # the exit comes while SciPy is imported
        ("shoal.svd(a, method='jacobi')", False),
    ],
)
def test_the_process_exits_while_daemon_threads_compute(call, warm):
    program = f"""
        import sys, threading, time, numpy as np, shoal
        a = np.random.default_rng(0).random((600, 600))
        def work():
            while True:
                {call}
        if {warm}:
            {call}
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        sys.exit(7)
    """
    python(program, status=7)


def test_importing_after_a_fork_that_lost_openmps_threads():
    python("""
        import ctypes, os, signal, warnings, numpy as np
        warnings.filterwarnings("ignore", ".* is multi-threaded, use of fork")
        nothing = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: None)
        ctypes.CDLL("libgomp.so.1").GOMP_parallel(nothing, None, 2, 0)
        if os.fork() == 0:
            signal.alarm(60)
            import shoal
            for count, n in [(100, 4), (20_000, 4), (3, 300)]:
                np.testing.assert_allclose(shoal.eigvalsh(np.ones((count, n, n)))[:, -1], n)
            os._exit(0)
        assert os.wait()[1] == 0
    """)


def test_numpy_is_loaded_before_the_compiled_module():
    python("""
        import sys
        loaded = []
        class Watcher:
            def find_spec(name, *_):
                if name == "shoal._shoal":
                    loaded.append("numpy" in sys.modules)
        sys.meta_path.insert(0, Watcher)
        import shoal
        assert loaded == [True]
    """)


@pytest.mark.parametrize(
    ("library", "module", "part"),
    [
        ("numpy", "scipy.linalg", "scipy.linalg._decomp"),
        ("torch", "shoal._libraries.torch", "shoal._libraries.torch_operators"),
    ],
)
def test_ctrl_c_does_not_land_in_a_lazy_import(library, module, part):
    python(f"""
        import os, signal, sys, time, numpy as np, {library}, shoal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        class Interrupter:
            def find_spec(name, *_):
                if name == "{part}":
                    os.kill(os.getpid(), signal.SIGINT)
                    time.sleep(0.01)
        sys.meta_path.insert(0, Interrupter)
        a = {library}.asarray(np.ones((300, 300)))
        np.testing.assert_raises(KeyboardInterrupt, shoal.eigvalsh, a)
        assert "{module}" in sys.modules
        np.testing.assert_allclose(shoal.eigvalsh(a)[-1], 300)
    """)


# Puts `routine` in the place of SciPy's dpotrf, under the given C signature.
REPLACE_DPOTRF = """
import ctypes, numpy as np, shoal
from scipy.linalg import cython_lapack
def replace(routine, signature):
    global kept
    kept = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 5)(routine), signature
    new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
    cython_lapack.__pyx_capi__["dpotrf"] = new(("PyCapsule_New", ctypes.pythonapi))(*kept, None)
"""


def test_ctrl_c_does_not_wait_for_lapack():
    program = """
        import gc, os, signal, threading, time, weakref
        signal.signal(signal.SIGINT, signal.default_int_handler)
        caught, returned = threading.Event(), threading.Event()
        def stuck(*_):
            os.kill(os.getpid(), signal.SIGINT)
            caught.wait(30)
            returned.set()
        replace(stuck, b"void (char *, int *, double *, int *, int *)")
        a = np.eye(900)
        try:
            shoal.cholesky(a)
        except KeyboardInterrupt:
            pass
        assert not returned.is_set()
        np.testing.assert_allclose(shoal.inv(2 * a), a / 2)

        # The input lives for as long as LAPACK may read it.
        reference, a = weakref.ref(a), None
        gc.collect()
        assert reference() is not None
        caught.set()
        while reference() is not None:
            time.sleep(0.01)
    """
    python(REPLACE_DPOTRF + textwrap.dedent(program))


def test_a_scipy_with_64_bit_integers_is_not_called():
    program = """
        calls = []
        replace(lambda *_: calls.append(1), b"void (char *, int64_t *, double *, int64_t *, int64_t *)")
        np.testing.assert_allclose(shoal.cholesky(4 * np.eye(300)), 2 * np.eye(300))
        assert not calls
    """
    python(REPLACE_DPOTRF + textwrap.dedent(program))


def test_blas_threads_are_left_as_found():
    python("""
        import numpy as np, scipy.linalg, shoal, threadpoolctl
        with threadpoolctl.threadpool_limits(3):
            before = threadpoolctl.threadpool_info()
            for shape in [(3, 300, 300), (300, 300), (900, 900)]:
                shoal.cholesky(np.ones(shape) + np.eye(shape[-1]))
                assert threadpoolctl.threadpool_info() == before
    """)
