"""Replaces functions of torch.linalg. Each has PyTorch's signature, and returns PyTorch's fields and then info."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch

from .. import _shoal
from .._dispatch import run
from .._functions.cholesky import cholesky_ex
from .._functions.eigh import EIGH
from .._functions.lu import det_ex, inv_ex, lu_ex, lu_factor_ex, lu_solve_ex, slogdet_ex, solve_ex
from .._functions.qr import qr_ex
from .._functions.solve_triangular import solve_triangular_ex
from .._functions.svd import SVD, pinv_ex
from .._libraries.torch import LIBRARY
from .._libraries.torch_memory import is_observed, is_plain
from .._operation import Array, Options

Results = Sequence[Array]
_TYPES = (torch.float32, torch.float64, torch.complex64, torch.complex128)
_GAPS: Options = {"_exact_ties": 1}  # in PyTorch's derivatives, every gap that is not zero counts in full
_VALUES = _GAPS | {"_values_only": 1}


def _expect(covered: bool) -> None:
    if not covered:
        raise ValueError("left to PyTorch")


def _with_info(results: Results) -> Results:
    """For PyTorch's own _ex functions, whose last field is info."""
    return *results, results[-1]


def _eigh(A: Array, UPLO: str, options: Options) -> Results:
    _expect(isinstance(UPLO, str) and UPLO in ("L", "U", "l", "u"))
    return [x for x in run("eigh", EIGH, (A,), options | {"upper": UPLO in "Uu"}, False) if x is not None]


def _svd(A: Array, full_matrices: bool = True, *, driver: None = None) -> Results:
    # PyTorch ignores the gradient of the extra vectors, where Shoal refuses it.
    _expect(driver is None and not (full_matrices and A.requires_grad and A.shape[-2:] != A.shape[-1:] * 2))
    return run("svd", SVD, (A,), _GAPS | {"_full": 1} if full_matrices else _GAPS, False)


def _pinv(A: Array, *, rtol: float | None = None, hermitian: bool = False) -> Results:
    _expect(rtol is None or (isinstance(rtol, float) and rtol > 0))
    return pinv_ex(A, hermitian=hermitian, rtol=rtol)


def _qr(A: Array, mode: Any = "reduced") -> Results:
    _expect(mode in ("reduced", "complete"))
    return qr_ex(A, mode)  # type: ignore[no-any-return]


def _solve(A: Array, B: Array, *, left: bool = True) -> Results:
    _expect(left)
    if B.ndim > 1 and B.shape == A.shape[:-1]:  # PyTorch takes this for a batch of vectors
        solution, info = solve_ex(A, B[..., None])
        return solution[..., 0], info
    return solve_ex(A, B)


def _solve_triangular(A: Array, B: Array, *, upper: bool, left: bool = True, unitriangular: bool = False) -> Results:
    _expect(B.ndim > 1)
    return solve_triangular_ex(A, B, upper=upper, left=left, unitriangular=unitriangular)


def _lu_solve(LU: Array, pivots: Array, B: Array, *, left: bool = True, adjoint: bool = False) -> Results:
    _expect(left and B.ndim > 1 and pivots.dtype == torch.int32 and pivots.shape == LU.shape[:-1])
    return lu_solve_ex(LU, pivots, B, adjoint=adjoint)


_FUNCTIONS: dict[str, Callable[..., Results]] = {
    "eigh": lambda A, UPLO="L": _eigh(A, UPLO, _GAPS),
    "eigvalsh": lambda A, UPLO="L": _eigh(A, UPLO, _VALUES),
    "svd": _svd,
    "svdvals": lambda A: run("svdvals", SVD, (A,), _VALUES, False)[1::2],
    "pinv": _pinv,
    "cholesky": cholesky_ex,
    "cholesky_ex": lambda A, *, upper=False, check_errors=False: _with_info(cholesky_ex(A, upper=upper)),
    "qr": _qr,
    "lu": lu_ex,
    "lu_factor": lu_factor_ex,
    "lu_solve": _lu_solve,
    "solve": _solve,
    "solve_triangular": _solve_triangular,
    "inv": lambda A: inv_ex(A),
    "inv_ex": lambda A, *, check_errors=False: _with_info(inv_ex(A)),
    "det": lambda A: det_ex(A),
    "slogdet": lambda A: slogdet_ex(A),
}


def _suits(arguments: Sequence[Any]) -> bool:
    """Whether Shoal can run these tensors, and then look at info."""
    tensors = [x for x in arguments if isinstance(x, torch.Tensor)]
    if not tensors or tensors[0] is not arguments[0] or tensors[0].dtype not in _TYPES or is_observed():
        return False
    if tensors[0].is_cuda and (not _shoal.gpu_count() or torch.cuda.is_current_stream_capturing()):
        return False
    same_type = all(x.dtype in (tensors[0].dtype, torch.int32) for x in tensors) and tensors[-1].dtype != torch.int32
    return same_type and all(map(is_plain, tensors)) and not torch.is_autocast_enabled(tensors[0].device.type)


def _replacement(calls: Counter[str], name: str) -> Callable[..., Any]:
    original, fields = getattr(torch.linalg, name), getattr(torch.return_types, f"linalg_{name}", None)

    @functools.wraps(original)
    def replacement(*arguments: Any, **keywords: Any) -> Any:
        if torch.compiler.is_compiling() or not arguments or not _suits([*arguments, *keywords.values()]):
            return original(*arguments, **keywords)
        try:
            *results, info = _FUNCTIONS[name](*arguments, **keywords)
        except (ValueError, TypeError, AttributeError):
            return original(*arguments, **keywords)
        if LIBRARY.failures(info) is not None:
            return original(*arguments, **keywords)
        calls[f"torch.linalg.{name}"] += 1
        return results[0] if fields is None else fields(results)

    return replacement


def replacements(calls: Counter[str]) -> list[tuple[Any, str, Any]]:
    """Modules, names of their attributes, and what to put there."""
    return [(torch.linalg, name, _replacement(calls, name)) for name in _FUNCTIONS]
