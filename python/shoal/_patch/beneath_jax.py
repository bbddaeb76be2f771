# mypy: allow-untyped-calls
"""Stands in for the lowerings of jax.lax.linalg's primitives. Their types, batching and derivatives stay JAX's own."""

import functools
import inspect
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
from jax._src.interpreters.mlir import _lowerings, _platform_specific_lowerings
from jax.interpreters import mlir
from jax.lax import linalg

from .. import _shoal
from .._dispatch import run
from .._functions.cholesky import CHOLESKY
from .._functions.eig import EIG
from .._functions.eigh import EIGH
from .._functions.lu import LU_FACTOR
from .._functions.qr import GEQRF, HOUSEHOLDER_PRODUCT
from .._functions.solve_triangular import SOLVE_TRIANGULAR
from .._functions.svd import SVD
from .._libraries import jax as _adapter  # noqa: F401  (it raises now if this build cannot serve JAX)
from .._operation import FLOATING, Array, Operation
from .arrays import UNUSUAL

Results = Sequence[Array]

# JAX keeps a compiled function for each value of this, so those from before a patch are valid again after it.
# JAX 0.10.0 can set it for all threads only through `_obj`.
_GENERATION = jax.make_user_context(None)._obj
_REPLACED: list[tuple[str, Any, Any]] = []
_PLATFORMS = {"cuda": ("cpu", "cuda"), "hip": ("cpu", "rocm")}.get(_shoal.gpu_backend(), ("cpu",))

# The values of the parameters that choose an algorithm or a part of the results, with which a call is served.
_USUAL: dict[str, Sequence[Any]] = {
    "algorithm": (None, linalg.SvdAlgorithm.DEFAULT),
    "subset_by_index": (None,),
    "implementation": (None,),
    "compute_left_eigenvectors": (False,),
    "sort_eigenvalues": (False, True),
    "enable_eigvec_derivs": (False, True),
}


def _run(operation: Operation, *inputs: Array, **options: float) -> list[Array]:
    """The results that are present, and then info."""
    return [x for x in run(operation.entry, operation, inputs, options, False) if x is not None]


def _cholesky(a: Array, *, gpu: bool) -> Results:
    accept_nan = gpu or jax.__version_info__ < (0, 12, 2)  # from there on, a NaN fails the whole matrix on the CPU
    factor, info = _run(CHOLESKY, a, _ieee=1, _accept_nan=accept_nan)
    return [jnp.where(info[..., None, None] == 0, factor, complex("nan+nanj") if a.dtype.kind == "c" else jnp.nan)]


def _lu(a: Array) -> Results:
    lu, pivots, _ = _run(LU_FACTOR, a, _ieee=1)
    return lu, pivots - 1, linalg.lu_pivots_to_permutation(pivots - 1, a.shape[-2])


def _triangular_solve(
    a: Array, b: Array, *, left_side: bool, lower: bool, transpose_a: bool, conjugate_a: bool, unit_diagonal: bool
) -> Results:
    options = {"upper": not lower, "right": not left_side, "unit_diagonal": unit_diagonal}
    options["adjoint" if conjugate_a else "transpose"] = transpose_a
    return _run(SOLVE_TRIANGULAR, a.conj() if conjugate_a and not transpose_a else a, b, _ieee=1, **options)[:1]


def _eigh(a: Array, *, lower: bool) -> Results:
    w, v, _ = _run(EIGH, a, upper=not lower)
    return v, w


def _eig(a: Array, *, compute_right_eigenvectors: bool) -> Results:
    return _run(EIG, a, **({} if compute_right_eigenvectors else {"_values_only": 1}))[:-1]


def _svd(a: Array, *, full_matrices: bool, compute_uv: bool) -> Results:
    if not compute_uv:
        return _run(SVD, a, _values_only=1)[:1]
    u, s, vh, _ = _run(SVD, a, **({"_full": 1} if full_matrices else {}))
    return s, u, vh


_FUNCTIONS: dict[Any, Callable[..., Results]] = {
    linalg.cholesky_p: _cholesky,
    linalg.eig_p: _eig,
    linalg.eigh_p: _eigh,
    jax._src.lax.linalg.geqrf_p: lambda a: _run(GEQRF, a)[:2],
    linalg.householder_product_p: lambda a, tau: _run(HOUSEHOLDER_PRODUCT, a, tau)[:1],
    linalg.lu_p: _lu,
    linalg.svd_p: _svd,
    linalg.triangular_solve_p: _triangular_solve,
}


def _objection(name: str, gpu: bool, context: Any, parameters: dict[str, Any]) -> str:
    a, *others = context.avals_in
    if context.module_context.lowering_parameters.for_export:
        return "it is exported, and would need Shoal to run"
    if gpu and not _shoal.gpu_count():
        return "this build cannot use the GPU"
    if not all(isinstance(length, int) for t in context.avals_in for length in t.shape):
        return "symbolic shapes"
    if a.dtype not in FLOATING:
        return "its type"
    *batch, rows, cols = a.shape
    sides = max(rows, cols) if parameters.get("full_matrices") and parameters["compute_uv"] else 0
    if "left_side" in parameters:
        sides = others[0].shape[-1 if parameters["left_side"] else -2]
    return _shoal.objection(name, gpu, a.dtype.kind == "c", prod(batch), rows, cols, sides)


def _lower(primitive: Any, gpu: bool, theirs: Any, context: Any, *operands: Any, **parameters: Any) -> Any:
    ours, name = _FUNCTIONS[primitive], f"jax.lax.linalg.{primitive.name}"
    taken = {key: x for key, x in (parameters | {"gpu": gpu}).items() if key in inspect.signature(ours).parameters}
    usual = all(key in taken or x in _USUAL.get(key, ()) for key, x in parameters.items())
    objection = _objection(name, gpu, context, taken) if usual else UNUSUAL
    shapes = ", ".join("x".join(map(str, t.shape)) for t in context.avals_in)
    _shoal.note_untimed_call(name, gpu, context.avals_in[0].dtype.name, shapes, objection)
    if objection:
        return theirs(context, *operands, **parameters)
    return mlir.lower_fun(functools.partial(ours, **taken))(context, *operands)


def attach() -> None:
    changes = []
    for platform in _PLATFORMS:
        for primitive in _FUNCTIONS:
            own = _platform_specific_lowerings[platform].get(primitive)
            if (theirs := own or _lowerings.get(primitive)) is None:
                raise RuntimeError(f"it has no lowering of {primitive.name} for {platform}")
            rule = functools.partial(_lower, primitive, platform != "cpu", theirs.rule)
            changes.append((platform, primitive, own, rule, theirs.inline))
    _GENERATION.set_global(object())
    for platform, primitive, own, rule, inline in changes:
        _REPLACED.append((platform, primitive, own))
        mlir.register_lowering(primitive, rule, platform, inline)


def detach() -> None:
    while _REPLACED:
        platform, primitive, own = _REPLACED.pop()
        if own is None:
            del _platform_specific_lowerings[platform][primitive]
        else:
            _platform_specific_lowerings[platform][primitive] = own
    _GENERATION.set_global(None)
