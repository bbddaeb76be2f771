"""Hands SciPy's LAPACK and BLAS to the library, so that the process needs no second copy. Imported on first use."""

import ctypes
import functools
from contextlib import suppress

from scipy.linalg import cython_blas, cython_lapack

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)

# A capsule's name is its C signature. From version 1.18 SciPy can be built with 64-bit integers, and Shoal's have 32.
_SCIPY_SERVES = b" int *" in _name_of(cython_lapack.__pyx_capi__["dpotrf"])


@functools.cache
def _library() -> ctypes.CDLL | None:
    """Where the routines come from, and so their thread controls."""
    if _SCIPY_SERVES:
        return ctypes.CDLL(cython_lapack.__file__)
    for file in ("libopenblas.so.0", "liblapack.so.3"):
        with suppress(OSError):
            return ctypes.CDLL(file)
    return None


def address_of(name: str) -> int:
    """Returns 0 for a routine, or a thread control of OpenBLAS or MKL, that is not to be had."""
    if "_" in name:
        symbols = [f"scipy_{name}", name]  # SciPy's wheels rename OpenBLAS's
    elif _SCIPY_SERVES:
        capsule = cython_lapack.__pyx_capi__.get(name) or cython_blas.__pyx_capi__.get(name)
        return int(_pointer_of(capsule, _name_of(capsule))) if capsule else 0
    else:
        symbols = [f"{name}_"]
    functions = (getattr(_library(), symbol, None) for symbol in symbols)
    return next((ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions if function), 0)
