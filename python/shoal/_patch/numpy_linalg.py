"""Replaces the generalized ufuncs beneath numpy.linalg.

NumPy's Python functions keep their checks, result types and exceptions, and those that were imported by name before the
patch are served too. So are the functions built on them, such as pinv, cond and matrix_rank.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.linalg import _linalg, _umath_linalg

from .._functions.cholesky import cholesky_ex
from .._functions.eigh import eigh_ex, eigvalsh_ex
from .._functions.lstsq import lstsq_ex
from .._functions.lu import det_ex, inv_ex, slogdet_ex, solve_ex
from .._functions.qr import geqrf_ex, householder_product_ex
from .._functions.svd import svd_ex, svdvals_ex
from .._operation import Array


def _reduced_q(a: Array, tau: Array) -> Sequence[Array]:
    return householder_product_ex(a[..., : tau.shape[-1]], tau)


def _complete_q(a: Array, tau: Array) -> Sequence[Array]:
    square = np.zeros((*a.shape[:-1], a.shape[-2]), a.dtype)
    square[..., : a.shape[-1]] = a
    return householder_product_ex(square, tau)


def _factor_in_place(a: Array) -> Sequence[Array]:
    factors, tau, info = geqrf_ex(a)
    if not info.any():
        a[...] = factors
    return tau, info


def _lstsq(a: Array, b: Array, rcond: Array) -> Sequence[Array]:
    if not 0 < rcond < 1:
        raise ValueError("left to NumPy: the rank is then decided by LAPACK's own rounding errors")
    return lstsq_ex(a, b, float(rcond))


# For each ufunc: the function of numpy.linalg that it serves, and what gives its outputs and then info.
_UFUNCS: dict[str, tuple[str, Callable[..., Sequence[Array]]]] = {
    "eigh_lo": ("eigh", eigh_ex),
    "eigh_up": ("eigh", partial(eigh_ex, UPLO="U")),
    "eigvalsh_lo": ("eigvalsh", eigvalsh_ex),
    "eigvalsh_up": ("eigvalsh", partial(eigvalsh_ex, UPLO="U")),
    "svd": ("svd", svdvals_ex),
    "svd_s": ("svd", partial(svd_ex, full_matrices=False)),
    "svd_f": ("svd", svd_ex),
    "cholesky_lo": ("cholesky", cholesky_ex),
    "cholesky_up": ("cholesky", partial(cholesky_ex, upper=True)),
    "solve": ("solve", solve_ex),
    "solve1": ("solve", solve_ex),
    "inv": ("inv", inv_ex),
    "det": ("det", det_ex),
    "slogdet": ("slogdet", slogdet_ex),
    "qr_r_raw": ("qr", _factor_in_place),
    "qr_reduced": ("qr", _reduced_q),
    "qr_complete": ("qr", _complete_q),
    "lstsq": ("lstsq", _lstsq),
}


def _serve(calls: Counter[str], ufunc_name: str, *arguments: Any, signature: str) -> Any:
    name, compute = _UFUNCS[ufunc_name]
    original = partial(getattr(_umath_linalg, ufunc_name), signature=signature)
    try:
        # "dd->d" and the like start with the inputs' types.
        inputs = [np.asarray(x, code) for x, code in zip(arguments, signature, strict=False)]
        *results, info = compute(*inputs)
    except (ValueError, TypeError):
        return original(*arguments)
    if info.any():
        failed = info != 0
        if len(inputs) > 1 or name == "qr" or failed.all():
            return original(*arguments)
        # A few voxels of NaN should not cost the whole batch its speed.
        redone = original(inputs[0][failed])
        for result, part in zip(results, redone if len(results) > 1 else [redone], strict=True):
            result[failed] = part
    calls[f"numpy.linalg.{name}"] += 1
    results = [x if x.ndim else x[()] for x in results]
    return tuple(results) if len(results) > 1 else results[0]


def replacements(calls: Counter[str]) -> list[tuple[Any, str, Any]]:
    """Modules, names of their attributes, and what to put there."""
    served = {name: partial(_serve, calls, name) for name in _UFUNCS if hasattr(_umath_linalg, name)}
    return [(_linalg, "_umath_linalg", SimpleNamespace(**vars(_umath_linalg) | served))]
