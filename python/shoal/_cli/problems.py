"""What `shoal bench` computes, and how it knows that an answer is right."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Matrices = NDArray[Any]


class Problem(NamedTuple):
    inputs: Callable[[Matrices], tuple[Matrices, ...]]  # from random normal matrices
    # From the inputs and then the results: x, y and z for which x @ y = z.
    equation: Callable[..., tuple[Matrices, Matrices, Matrices]]

    def error(self, *arrays: Matrices) -> float:
        """The worst residual in units of n eps, as in LAPACK's tests."""
        x, y, z = self.equation(*(array.astype(np.complex128) for array in arrays))
        size = np.linalg.matrix_norm(x) * np.linalg.matrix_norm(y) * x.shape[-1] * np.finfo(arrays[0].dtype).eps
        return float(np.max(np.linalg.matrix_norm(x @ y - z) / size))


def _adjoint(a: Matrices) -> Matrices:
    return a.mT.conj()


def _identity(a: Matrices) -> Matrices:
    return np.eye(a.shape[-1], dtype=a.dtype)


def _definite(a: Matrices) -> Matrices:
    return a + _adjoint(a) + (4 * a.shape[-1] + 16) * _identity(a)  # type: ignore[no-any-return]


PROBLEMS = {
    "eigh": Problem(lambda a: (a + _adjoint(a),), lambda a, w, v: (v * w[:, None], _adjoint(v), a)),
    "svd": Problem(lambda a: (a,), lambda a, u, s, vh: (u * s[:, None], vh, a)),
    "cholesky": Problem(lambda a: (_definite(a),), lambda a, factor: (factor, _adjoint(factor), a)),
    "qr": Problem(lambda a: (a,), lambda a, q, r: (q, r, a)),
    # The shift keeps a large batch from holding a matrix that is singular by chance.
    "solve": Problem(lambda a: (a + _identity(a) * 16, a[::-1, :, :1].copy()), lambda a, b, x: (a, x, b)),
    "inv": Problem(lambda a: (a + _identity(a) * 16,), lambda a, x: (a, x, _identity(a))),
}


def random_matrices(batch: int, n: int, dtype: np.dtype[Any]) -> Matrices:
    parts = 2 if dtype.kind == "c" else 1
    return np.random.default_rng(n).standard_normal((batch, n, n * parts), np.finfo(dtype).dtype).view(dtype)
