"""Hands SciPy's LAPACK and BLAS to the library, so that the process needs no second copy. Imported on first use."""

import ctypes

from scipy.linalg import cython_blas, cython_lapack

_name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def address_of(name: str) -> int:
    """Returns 0 for a routine that SciPy lacks."""
    for module in (cython_lapack, cython_blas):
        if capsule := module.__pyx_capi__.get(name):
            return int(_pointer_of(capsule, _name_of(capsule)))
    # OpenBLAS's thread controls, which SciPy's wheels rename.
    library = ctypes.CDLL(cython_lapack.__file__)
    function = getattr(library, f"scipy_{name}", None) or getattr(library, name, None)
    return (ctypes.cast(function, ctypes.c_void_p).value or 0) if function else 0
