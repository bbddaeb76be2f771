"""Batched dense linear algebra on GPUs and CPUs.

Functions take arrays of shape (..., m, n) and run where the data is. `NAME` raises `LinAlgError` if a matrix fails;
`NAME_ex` returns the same fields and then `info`, and neither raises for a failed matrix nor waits for a GPU.

Every function takes `out`: a NumPy, PyTorch or CuPy array of the result's shape and type, or a tuple like the result.
It is filled and returned, and may share memory with the inputs.
"""

# Before the compiled module, so that the C++ runtime of the process is the one that NumPy and SciPy were built for.
import numpy as _numpy  # noqa: F401

from . import _native  # noqa: F401

# isort: split
from . import _derivatives  # noqa: F401
from ._config import *
from ._errors import *
from ._functions.cholesky import *
from ._functions.eig import *
from ._functions.eigh import *
from ._functions.expm import *
from ._functions.hermitian_functions import *
from ._functions.ldl import *
from ._functions.lstsq import *
from ._functions.lu import *
from ._functions.products import *
from ._functions.qr import *
from ._functions.solve_triangular import *
from ._functions.svd import *
from ._operation import RESULT_TYPES as _RESULT_TYPES
from ._patch import *
from ._shoal import version as _version

__version__ = _version()
_RESULT_TYPES.extend([x for x in globals().values() if hasattr(x, "_fields")])
