"""Matrix products. No matrix fails in them, so they have no info and never wait for a GPU."""

from typing import Any

import numpy as np

from .._dispatch import as_array, run
from .._dispatch.views import ViewName
from .._operation import Array, Operand, Operation, Options, Out, Shape
from .arguments import as_weights

__all__ = ["congruence", "gram", "matmul"]


def _matmul_shapes(options: Options, a: Shape, b: Shape) -> tuple[Shape]:
    adjoint_a, adjoint_b = options.get("adjoint_a"), options.get("adjoint_b")
    (m, k), (depth, n) = a[::-1] if adjoint_a else a, b[::-1] if adjoint_b else b
    if depth != k:
        own, other = "columns" if adjoint_b else "rows", "rows" if adjoint_a else "columns"
        raise ValueError(f"matmul: b must have {k} {own}, as a has {other}, got {b[0]} x {b[1]}")
    return ((m, n),)


_A, _RESULT = Operand("a"), [Operand("result")]
MATMUL = Operation(
    "matmul", [Operand("a", adjoint="adjoint_a"), Operand("b", adjoint="adjoint_b")], _RESULT, _matmul_shapes, None
)
GRAM = Operation("gram", [_A, Operand("weights", 1, "real", True)], _RESULT, lambda _, a, _w: ((a[1], a[1]),), None)
CONGRUENCE = Operation("congruence", [_A, Operand("b")], _RESULT, lambda _, a, _b: ((a[0], a[0]),), None)


def matmul(a: Any, b: Any, *, adjoint_a: bool = False, adjoint_b: bool = False, out: Out = None) -> Array:
    """The products a @ b, with `numpy.matmul`'s rules for broadcasting and for vectors.

    They round, overflow and spread NaN and Inf as BLAS does, in the full precision of the type.

    Args:
        a: Shape (..., m, k), or one vector (k,).
        b: Shape (..., k, n), or one vector (k,).
        adjoint_a: Take the conjugate transpose of `a`, without a copy; of a vector, the conjugate.
        adjoint_b: Likewise for `b`.
    """
    options: Options = {"adjoint_a": 1} if adjoint_a else {}
    if adjoint_b:
        options["adjoint_b"] = 1
    a, b = as_array(a), as_array(b)
    if a.ndim != 1 and b.ndim != 1:
        return run("matmul", MATMUL, (a, b), options, True, out)[0]
    view: ViewName = "column" if a.ndim != 1 else "row" if b.ndim != 1 else "entry"
    if a.ndim == 1:
        a = a[:, None] if adjoint_a else a[None, :]
    if b.ndim == 1:
        b = b[None, :] if adjoint_b else b[:, None]
    result = run("matmul", MATMUL, (a, b), options, True, out, view)[0]
    return result[()] if view == "entry" and out is None and isinstance(result, np.ndarray) else result


def gram(a: Any, *, weights: Any = None, out: Out = None) -> Array:
    """The Gram matrices a.conj().T @ diag(weights) @ a, of shape (..., n, n), which are exactly Hermitian.

    Args:
        a: Shape (..., m, n).
        weights: Real numbers of any sign, of shape (..., m). None is ones.
    """
    return run("gram", GRAM, (a, as_weights(a, weights)), {}, True, out)[0]


def congruence(a: Any, b: Any, *, out: Out = None) -> Array:
    """The products a @ b @ a.conj().T, of shape (..., m, m), which are exactly Hermitian.

    Args:
        a: Shape (..., m, n).
        b: Hermitian, of shape (..., n, n). The lower triangle is read, without the imaginary part of the diagonal.
    """
    return run("congruence", CONGRUENCE, (a, b), {}, True, out)[0]
