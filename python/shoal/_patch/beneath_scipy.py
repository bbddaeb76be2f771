"""Serves the batched calls of scipy.linalg.

SciPy loops over a batch in Python, so there is no kernel to replace. Each function gets other code instead, and stays
the same object: for those who imported it by name, and for pickle.
"""

import functools
import importlib
import inspect
from collections.abc import Callable
from math import prod
from types import CodeType, FunctionType
from typing import Any

import numpy as np

from .. import _shoal
from .._operation import FLOATING, Array
from .arrays import UNUSUAL, Objection, axes_in_memory, laid_out
from .scipy_functions import FUNCTIONS, Results

_MATRICES, _PAIRS = ("a", "A", "b"), ("c_and_lower", "lu_and_piv")  # a pair begins with matrices
_PERMISSIONS = ("overwrite_a", "overwrite_b", "check_finite", "lwork")

# warnings.warn skips a frame whose file has these two words, so SciPy's warnings still name the caller's line.
_FILE = "<shoal.patch, unseen like importlib._bootstrap>"
_SOURCE = """
def outer({cells}):
    def inner{parameters}:
        {declaration}
        return _shoal_gate({arguments})
    return inner
"""


def _calling_the_gate(function: FunctionType) -> CodeType:
    """Code with the function's parameters and free variables, which finds the gate among the keywords' defaults."""
    own = inspect.signature(function, follow_wrapped=False).parameters.values()
    bare = [inspect.Parameter(x.name, x.kind) for x in own]
    arguments = ", ".join(f"{x}={x}" if x.kind == x.KEYWORD_ONLY else str(x) for x in bare)
    gate = inspect.Parameter("_shoal_gate", inspect.Parameter.KEYWORD_ONLY)
    parameters = inspect.Signature(sorted([*bare, gate], key=lambda x: x.kind))
    old = function.__code__
    cells = ", ".join(old.co_freevars)
    declaration = f"nonlocal {cells}" if cells else ""
    names: dict[str, Any] = {}
    source = _SOURCE.format(cells=cells, parameters=parameters, declaration=declaration, arguments=arguments)
    exec(compile(source, _FILE, "exec"), names)
    code: CodeType = names["outer"](*old.co_freevars).__code__
    return code.replace(co_name=old.co_name, co_qualname=old.co_qualname)


def _change_matrices(arguments: dict[str, Any], change: Callable[[Array], Array]) -> dict[str, Any]:
    changed = {name: change(x) for name, x in arguments.items() if name in _MATRICES and x is not None}
    return arguments | changed | {name: (change(x[0]), *x[1:]) for name, x in arguments.items() if name in _PAIRS}


def _in_one_type(arguments: dict[str, Any]) -> dict[str, Any]:
    arrays = []

    def check(x: Any) -> Any:
        if type(x) is not np.ndarray or x.dtype not in FLOATING:
            raise Objection("its type")
        if x.size == 0 or not np.isfinite(x).all():
            raise Objection("NaN or Inf" if x.size else "empty")
        arrays.append(x)

    _change_matrices(arguments, check)
    if all(x.ndim <= 2 for x in arrays):
        raise Objection("one matrix")
    return _change_matrices(arguments, lambda x: x.astype(np.result_type(*arrays), copy=False))


def _sample(arguments: dict[str, Any]) -> dict[str, Any]:
    """The same call on a batch of two."""

    def two(x: Array, rank: int = 2) -> Array:
        return np.stack([x[(0,) * (x.ndim - rank)]] * 2) if x.ndim > rank else x.copy("K")

    sample = _change_matrices(arguments, two)
    if "lu_and_piv" in sample:
        sample["lu_and_piv"] = sample["lu_and_piv"][0], two(sample["lu_and_piv"][1], 1)
    return sample


def _like(x: Array, model: Array) -> Array:
    """x with the type and the strides of `model`, which holds two of its matrices."""
    depth = x.ndim - model.ndim + 1
    # From 1.18 on, lstsq's residuals are complex if its matrices are.
    if (x.dtype.kind, model.dtype.kind) in (("i", "i"), ("f", "c")) or x.size == 0:
        x = x.astype(model.dtype, copy=False)
    if depth < 1 or x.shape[depth:] != model.shape[1:] or x.real.dtype != model.real.dtype:
        raise Objection(UNUSUAL)
    if x.dtype != model.dtype and not x.imag.any():  # eigenvectors are real if all of them can be
        x = x.real
    if x.dtype != model.dtype or x.size == 0 or model.strides[0] < max(model.strides) or min(model.strides) <= 0:
        return laid_out(x, [*range(depth), *(depth - 1 + axis for axis in axes_in_memory(model) if axis)])
    strides = (*(model.strides[0] * prod(x.shape[k + 1 : depth]) for k in range(depth)), *model.strides[1:])
    if x.strides == strides:
        return x
    result = np.ndarray(x.shape, x.dtype, np.empty(len(x) * strides[0], np.uint8), strides=strides)
    result[...] = x
    return result


def _as_scipy_returns(results: Results, model: Any) -> Any:
    """With the container and the layouts of `model`, which differ between SciPy's versions and functions."""
    models = model if isinstance(model, tuple | list) else [model]
    if len(models) != len(results) or not all(isinstance(y, np.ndarray) and y.ndim for y in models):
        raise Objection(UNUSUAL)
    shaped = list(map(_like, results, models))
    return type(model)(shaped) if models is model else shaped[0]


class _Function:
    def __init__(self, name: str) -> None:
        self._public = public = getattr(importlib.import_module("scipy.linalg"), name)
        self._own = public.__code__, public.__kwdefaults__
        self._theirs = FunctionType(public.__code__, public.__globals__, name, public.__defaults__, public.__closure__)
        self._theirs.__qualname__, self._theirs.__kwdefaults__ = public.__qualname__, public.__kwdefaults__
        self._signature = inspect.signature(public)
        self._ours = FUNCTIONS[name]
        self._known = {*inspect.signature(self._ours).parameters, *_PERMISSIONS}
        sides, complete = 1 if "solve" in name or name == "lstsq" else -1, name in ("qr", "svd")
        self._gate = _shoal.gate(f"scipy.linalg.{name}", self._theirs, self._serve, sides, complete)
        self._code = _calling_the_gate(public)

    def attach(self) -> None:
        self._public.__signature__ = self._signature
        self._public.__kwdefaults__ = (self._own[1] or {}) | {"_shoal_gate": self._gate}
        self._public.__code__ = self._code

    def detach(self) -> None:
        self._public.__code__, self._public.__kwdefaults__ = self._own
        del self._public.__signature__

    def _serve(self, *positional: Any, **keywords: Any) -> Any:
        try:
            given = self._signature.bind(*positional, **keywords).arguments
        except TypeError:
            return UNUSUAL
        defaults = self._signature.parameters
        if any(name not in self._known and x is not defaults[name].default for name, x in given.items()):
            return UNUSUAL
        try:
            wanted = {name: x for name, x in given.items() if name in self._known and name not in _PERMISSIONS}
            return _as_scipy_returns(self._ours(**_in_one_type(wanted)), self._model(given))
        except Objection as objection:
            return str(objection)

    def _model(self, given: dict[str, Any]) -> Any:
        try:
            return self._theirs(**_sample(given))
        except Exception as error:  # SciPy is about to raise it again, for the whole batch
            raise Objection(UNUSUAL) from error


@functools.cache
def _functions() -> list[_Function]:
    return [_Function(name) for name in FUNCTIONS]


def attach() -> None:
    for function in _functions():
        function.attach()


def detach() -> None:
    for function in _functions():
        function.detach()
