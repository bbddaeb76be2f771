"""Stands in for the generalized ufuncs of numpy.linalg.

NumPy's Python functions keep their checks, result types and exceptions, and those that were imported by name before the
patch are served too. So are the functions built on them, such as pinv, cond and matrix_rank.
"""

import functools
from collections.abc import Callable, Sequence
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import _linalg, _umath_linalg

from .. import _shoal
from .._functions.cholesky import CHOLESKY
from .._functions.eig import EIG
from .._functions.eigh import EIGH
from .._functions.lu import DET, INV, SLOGDET, SOLVE
from .._functions.qr import GEQRF, HOUSEHOLDER_PRODUCT
from .._functions.svd import SVD
from .._operation import Array, Operation
from .arrays import Objection, axes_in_memory, barely_complex, compute, laid_out


class Ufunc(NamedTuple):
    function: str  # of numpy.linalg
    compute: Callable[..., list[Array]]  # gives the outputs and then info
    ranks: tuple[int, ...] = (2,)  # of the inputs, without their batch axes
    complete: bool = False  # whether it makes a complete basis
    in_place: bool = False  # whether its first output is its input


def _plain(operation: Operation, **options: float) -> Callable[..., list[Array]]:
    return lambda *inputs: compute(operation, inputs, options)


def _solve_vector(a: Array, b: Array) -> list[Array]:
    x, info = compute(SOLVE, (a, b[..., None]), {})
    return [x.reshape(x.shape[:-1]), info]


def _det(a: Array) -> list[Array]:
    value, info = compute(DET, (a,), {})
    return [value, info | ~np.isfinite(value)]  # NumPy warns of an overflow


def _eig(a: Array, **options: float) -> list[Array]:
    *results, info = compute(EIG, (a,), options)
    return [*results, info | barely_complex(a, results[0])]


def _reduced_q(a: Array, tau: Array) -> list[Array]:
    return compute(HOUSEHOLDER_PRODUCT, (a[..., : tau.shape[-1]], tau), {})


def _complete_q(a: Array, tau: Array) -> list[Array]:
    square = np.zeros((*a.shape[:-1], a.shape[-2]), a.dtype)
    square[..., : a.shape[-1]] = a
    return compute(HOUSEHOLDER_PRODUCT, (square, tau), {})


_UFUNCS = {
    "cholesky_lo": Ufunc("cholesky", _plain(CHOLESKY)),
    "cholesky_up": Ufunc("cholesky", _plain(CHOLESKY, upper=1)),
    "det": Ufunc("det", _det),
    "eig": Ufunc("eig", _eig),
    "eigh_lo": Ufunc("eigh", _plain(EIGH)),
    "eigh_up": Ufunc("eigh", _plain(EIGH, upper=1)),
    "eigvals": Ufunc("eigvals", functools.partial(_eig, _values_only=1)),
    "eigvalsh_lo": Ufunc("eigvalsh", _plain(EIGH, _values_only=1)),
    "eigvalsh_up": Ufunc("eigvalsh", _plain(EIGH, _values_only=1, upper=1)),
    "inv": Ufunc("inv", _plain(INV)),
    "qr_complete": Ufunc("qr", _complete_q, (2, 1), complete=True),
    "qr_r_raw": Ufunc("qr", _plain(GEQRF), in_place=True),
    "qr_reduced": Ufunc("qr", _reduced_q, (2, 1)),
    "slogdet": Ufunc("slogdet", _plain(SLOGDET)),
    "solve": Ufunc("solve", _plain(SOLVE), (2, 2)),
    "solve1": Ufunc("solve", _solve_vector, (2, 1)),
    "svd": Ufunc("svdvals", _plain(SVD, _values_only=1)),
    "svd_f": Ufunc("svd", _plain(SVD, _full=1), complete=True),
    "svd_s": Ufunc("svd", _plain(SVD)),
}

# NumPy 2.0 has one of each of these for wide matrices, and one for tall ones.
_PAIRS = {"qr_r_raw": "qr_r_raw_{}", "svd": "svd_{}", "svd_f": "svd_{}_f", "svd_s": "svd_{}_s"}


def _batch_axes(inputs: Sequence[Array], ranks: Sequence[int]) -> list[int]:
    """In the order that a ufunc gives them in memory, which follows its inputs."""
    corners = [x[(..., *[0] * rank)] for x, rank in zip(inputs, ranks, strict=True)]
    return axes_in_memory(np.nditer([*corners, None]).operands[-1])


def _serve(ufunc: Ufunc, theirs: np.ufunc, *arguments: Array, signature: str) -> Any:
    inputs = [np.asarray(x, signature[0]) for x in arguments]  # "dd->d" and the like
    try:
        *results, info = ufunc.compute(*inputs)
    except Objection as objection:
        return str(objection)
    if info.any():
        # NumPy raises for such a matrix, or spreads its NaN. A few should not cost the whole batch its speed.
        failed = info != 0
        cores = (x.shape[x.ndim - rank :] for x, rank in zip(inputs, ufunc.ranks, strict=True))
        parts = [np.broadcast_to(x, info.shape + core)[failed] for x, core in zip(inputs, cores, strict=True)]
        redone = theirs(*parts, signature=signature)
        outputs = [*parts[: ufunc.in_place], *(redone if isinstance(redone, tuple) else [redone])]
        for result, part in zip(results, outputs, strict=True):
            result[failed] = part
    if ufunc.in_place:
        arguments[0][...] = results.pop(0)
    if info.ndim > 1 and not all(x.flags.c_contiguous for x in arguments):
        axes = _batch_axes(arguments, ufunc.ranks)
        results = [laid_out(x, [*axes, *range(info.ndim, x.ndim)]) for x in results]
    results = [x if x.ndim else x[()] for x in results]
    return tuple(results) if len(results) > 1 else results[0]


@functools.cache
def _stand_in() -> ModuleType:
    module = ModuleType(_umath_linalg.__name__)
    vars(module).update(vars(_umath_linalg))
    for name, ufunc in _UFUNCS.items():
        paired = name in _PAIRS and not hasattr(_umath_linalg, name)
        for spelling in [_PAIRS[name].format(side) for side in "mn"] if paired else [name]:
            theirs = getattr(_umath_linalg, spelling)
            ours, sides = functools.partial(_serve, ufunc, theirs), 1 if ufunc.function == "solve" else -1
            setattr(
                module, spelling, _shoal.gate(f"numpy.linalg.{ufunc.function}", theirs, ours, sides, ufunc.complete)
            )
    return module


def attach() -> None:
    if vars(_linalg).get("_umath_linalg") is not _umath_linalg:
        raise RuntimeError("numpy.linalg does not call the ufuncs of _umath_linalg")
    vars(_linalg)["_umath_linalg"] = _stand_in()


def detach() -> None:
    vars(_linalg)["_umath_linalg"] = _umath_linalg
