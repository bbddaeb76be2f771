"""Keyword arguments that several families share, as options of the C ABI."""

import numbers
from typing import Any, Literal

import numpy as np

from .._dispatch import as_array
from .._operation import Array, Options

Precision = Literal["double"] | None
_METHODS = {"auto": 0, "jacobi": 1, "tridiagonal": 2, "bidiagonal": 3}


def choice(name: str, argument: str, value: Any, allowed: tuple[Any, ...]) -> None:
    if value not in allowed:
        raise ValueError(f"{name}: {argument} must be one of {', '.join(map(repr, allowed))}, got {value!r}")


def integer(name: str, argument: str, value: Any, least: int) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name}: {argument} must be an integer, got {value!r}")
    if int(value) < least:
        raise ValueError(f"{name}: {argument} must be at least {least}, got {value}")
    return int(value)


def number(name: str, argument: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name}: {argument} must be a real number, got {value!r}")
    return float(value)


def precision_options(name: str, precision: Precision) -> Options:
    if precision is None:
        return {}
    choice(name, "precision", precision, (None, "double"))
    return {"precision": 1}


def iteration_options(name: str, direct: str, method: str, tol: float | None, max_sweeps: int | None) -> Options:
    """`direct` is the method that the operation offers beside Jacobi's."""
    options: Options = {}
    if method != "auto":
        choice(name, "method", method, ("auto", direct, "jacobi"))
        options["method"] = _METHODS[method]
    if tol is not None:
        # In C, 0 means that none was given. Any tolerance below the type's precision acts as that precision.
        options["tol"] = number(name, "tol", tol) or 1e-300
    if max_sweeps is not None:
        options["max_sweeps"] = min(integer(name, "max_sweeps", max_sweeps, 1), 2**31 - 1)
    return options


def without_promotion(a: Array, value: Any) -> Any:
    """A parameter in a type that leaves the choice of precision to `a`."""
    array, single = as_array(value), str(a.dtype).endswith(("float16", "float32", "f2", "f4", "complex64", "c8"))
    if not (single and any(kind in str(array.dtype) for kind in ("float", "int", "bool", ">f", ">i"))):
        return value
    if isinstance(value, list | tuple):
        return list(array.astype(np.float32))  # still a list, which follows `a` to its device
    return array.astype(np.float32) if hasattr(array, "astype") else array.float()


def as_weights(a: Any, weights: Any) -> Any:
    """A boolean mask does not raise the precision, as in NumPy's `a * mask`."""
    if weights is None or "bool" not in str(as_array(weights).dtype):
        return weights
    return without_promotion(as_array(a), weights)
