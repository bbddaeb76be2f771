"""The singular value decomposition, and the matrices made from it."""

import numbers
import sys
from typing import Any, Literal, NamedTuple

import numpy as np

from .._dispatch import as_array, run
from .._operation import Array, Operand, Operation, Options, Out, Shape
from .arguments import Precision, integer, iteration_options, precision_options
from .eigh import Ties, tie_options

__all__ = [
    "NearestRotationExResult",
    "PinvExResult",
    "PolarExResult",
    "PolarResult",
    "SVDExResult",
    "SVDResult",
    "SvdvalsExResult",
    "nearest_rotation",
    "nearest_rotation_ex",
    "pinv",
    "pinv_ex",
    "polar",
    "polar_ex",
    "svd",
    "svd_ex",
    "svdvals",
    "svdvals_ex",
]

Method = Literal["auto", "bidiagonal", "jacobi"]


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


class SVDExResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array
    info: Array


class SvdvalsExResult(NamedTuple):
    S: Array
    info: Array


class PinvExResult(NamedTuple):
    inverse: Array
    info: Array


class PolarResult(NamedTuple):
    u: Array
    p: Array


class PolarExResult(NamedTuple):
    u: Array
    p: Array
    info: Array


class NearestRotationExResult(NamedTuple):
    rotation: Array
    info: Array


def _shapes(options: Options, a: Shape) -> tuple[Shape | None, Shape, Shape | None]:
    m, n = a
    k = int(options.get("_rank", min(m, n)))
    if "_values_only" in options:
        return None, (k,), None
    return ((m, m), (k,), (n, n)) if "_full" in options else ((m, k), (k,), (k, n))


SVD = Operation("svd", [Operand("a")], [Operand("U"), Operand("S", 1, "real"), Operand("Vh")], _shapes)
PINV = Operation(
    "pinv",
    [Operand("a"), Operand("rcond", 0, "real", optional=True)],
    [Operand("inverse")],
    lambda _, a, __: [a[::-1]],
)
POLAR = Operation("polar", [Operand("a")], [Operand("u"), Operand("p")], lambda _, a: [a, (a[1], a[1])])
NEAREST_ROTATION = Operation("nearest_rotation", [Operand("a")], [Operand("rotation")], lambda _, a: [a])


def _decompose(
    name: str,
    check: bool,
    out: Out,
    a: Any,
    full: bool,
    vectors: bool,
    hermitian: bool,
    rank: int | None,
    method: Method,
    tol: float | None,
    max_sweeps: int | None,
    precision: Precision,
    ties: Ties = None,
) -> list[Array]:
    options = iteration_options(name, "bidiagonal", method, tol, max_sweeps) | precision_options(name, precision)
    if hermitian:
        options["hermitian"] = 1
    if ties is not None:
        options |= tie_options(name, ties)
    if rank is not None:
        a, options["_rank"] = as_array(a), integer(name, "rank", rank, 0)
        if a.ndim >= 2 and rank > min(a.shape[-2:]):
            raise ValueError(f"{name}: rank must be at most min(m, n) = {min(a.shape[-2:])}, got {rank}")
    if not vectors:
        options["_values_only"] = 1
    elif full and rank is None:
        options["_full"] = 1
    return run(name, SVD, (a,), options, check, out)


def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    rank: int | None = None,
    method: Method = "auto",
    tol: float | None = None,
    max_sweeps: int | None = None,
    precision: Precision = None,
    ties: Ties = None,
    out: Out = None,
) -> SVDResult | Array:
    """The singular value decomposition: a = U[..., :k] * S[..., None, :] @ Vh[..., :k, :], with k = min(m, n).

    Singular values descend. The columns of U and the rows of Vh are orthonormal at any rank, and have no sign
    convention.

    Args:
        a: Shape (..., m, n).
        full_matrices: Whether U and Vh are square, instead of (..., m, k) and (..., k, n).
        compute_uv: False returns S alone.
        hermitian: Reads the lower triangle only, and works through `eigh`, which takes the arguments below.
        rank: Returns only this many leading triplets, whatever `full_matrices` says.
        method: "auto", "bidiagonal" or "jacobi". `tol` or `max_sweeps` selects Jacobi.
        tol: Jacobi stops once no cosine between two columns of a @ V exceeds it.
        max_sweeps: A matrix that this stops fails with info -2, and `svd_ex` returns its last iterate.
        precision: "double" computes single-precision input in double precision and rounds, as NumPy does.
        ties: As for `eigh`. A singular value of zero is also tied with the null space of a matrix that is not square.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, does not converge, or has a singular value that overflows.
    """
    u, s, vh, _ = _decompose(
        "svd", True, out, a, full_matrices, compute_uv, hermitian, rank, method, tol, max_sweeps, precision, ties
    )
    return SVDResult(u, s, vh) if compute_uv else s


def svd_ex(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    hermitian: bool = False,
    *,
    rank: int | None = None,
    method: Method = "auto",
    tol: float | None = None,
    max_sweeps: int | None = None,
    precision: Precision = None,
    ties: Ties = None,
    out: Out = None,
) -> SVDExResult | SvdvalsExResult:
    """`svd` with `info` for each matrix. A failed matrix's results are NaN."""
    u, s, vh, info = _decompose(
        "svd", False, out, a, full_matrices, compute_uv, hermitian, rank, method, tol, max_sweeps, precision, ties
    )
    return SVDExResult(u, s, vh, info) if compute_uv else SvdvalsExResult(s, info)


def svdvals(
    a: Any,
    *,
    hermitian: bool = False,
    rank: int | None = None,
    method: Method = "auto",
    tol: float | None = None,
    max_sweeps: int | None = None,
    precision: Precision = None,
    out: Out = None,
) -> Array:
    """The singular values of `svd`, without the vectors."""
    return _decompose("svdvals", True, out, a, False, False, hermitian, rank, method, tol, max_sweeps, precision)[1]


def svdvals_ex(
    a: Any,
    *,
    hermitian: bool = False,
    rank: int | None = None,
    method: Method = "auto",
    tol: float | None = None,
    max_sweeps: int | None = None,
    precision: Precision = None,
    out: Out = None,
) -> SvdvalsExResult:
    """`svdvals` with `info` for each matrix. A failed matrix's singular values are NaN."""
    _, s, _, info = _decompose(
        "svdvals", False, out, a, False, False, hermitian, rank, method, tol, max_sweeps, precision
    )
    return SvdvalsExResult(s, info)


def _without_promotion(a: Array, rcond: Any) -> Any:
    """The cutoffs in a type that leaves the choice of precision to `a`."""
    cutoffs, single = as_array(rcond), str(a.dtype).endswith(("float16", "float32", "f2", "f4", "complex64", "c8"))
    if not (single and any(kind in str(cutoffs.dtype) for kind in ("float", "int", "bool", ">f", ">i"))):
        return rcond
    if isinstance(rcond, list | tuple):
        return list(cutoffs.astype(np.float32))  # still a list, which follows `a` to its device
    return cutoffs.astype(np.float32) if hasattr(cutoffs, "astype") else cutoffs.float()


def _invert(check: bool, out: Out, a: Any, rcond: Any, hermitian: bool, rtol: Any, precision: Precision) -> list[Array]:
    options = precision_options("pinv", precision)
    if hermitian:
        options["hermitian"] = 1
    if rtol is not ...:
        if rcond is not None:
            raise ValueError("pinv: give rcond or rtol, not both")
        rcond = rtol
        if rtol is None:
            options["rcond"] = -1
    if isinstance(rcond, numbers.Real):
        cutoff, rcond = float(rcond), None
        if not cutoff >= 0:
            raise ValueError(f"pinv: {'rcond' if rtol is ... else 'rtol'} must be at least 0, got {cutoff}")
        options["rcond"] = max(cutoff, sys.float_info.min)  # which C takes for zero; 0 means that none was given
    elif rcond is not None:
        rcond = _without_promotion(a := as_array(a), rcond)
    return run("pinv", PINV, (a, rcond), options, check, out)


def pinv(
    a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ..., precision: Precision = None, out: Out = None
) -> Array:
    """The Moore-Penrose pseudo-inverse, of shape (..., n, m).

    Args:
        a: Shape (..., m, n).
        rcond: Singular values of at most this times the largest count as zero: a number, or an array that broadcasts
            with the batch. The default is max(m, n) * eps, but at least 5 * eps and at most 100 * eps.
        hermitian: Reads the lower triangle only, and works through `eigh`.
        rtol: The same as `rcond`, except that None means max(m, n) * eps at every size.
        precision: As for `svd`.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, does not converge, or has a pseudo-inverse that overflows.
    """
    return _invert(True, out, a, rcond, hermitian, rtol, precision)[0]


def pinv_ex(
    a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = ..., precision: Precision = None, out: Out = None
) -> PinvExResult:
    """`pinv` with `info` for each matrix. A failed matrix's inverse is NaN."""
    return PinvExResult(*_invert(False, out, a, rcond, hermitian, rtol, precision))


def polar(a: Any, *, precision: Precision = None, out: Out = None) -> PolarResult:
    """The polar decomposition a = u @ p of matrices of shape (..., m, n).

    u has the shape of `a` and orthonormal columns, or rows if m < n, at any rank. p, of shape (..., n, n), is Hermitian
    and positive semidefinite.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, does not converge, or has a `p` that overflows.
    """
    return PolarResult(*run("polar", POLAR, (a,), precision_options("polar", precision), True, out)[:2])


def polar_ex(a: Any, *, precision: Precision = None, out: Out = None) -> PolarExResult:
    """`polar` with `info` for each matrix. A failed matrix's factors are NaN."""
    return PolarExResult(*run("polar", POLAR, (a,), precision_options("polar", precision), False, out))


def _rotate(check: bool, out: Out, a: Any, precision: Precision) -> list[Array]:
    return run("nearest_rotation", NEAREST_ROTATION, (a,), precision_options("nearest_rotation", precision), check, out)


def nearest_rotation(a: Any, *, precision: Precision = None, out: Out = None) -> Array:
    """The orthogonal or unitary matrices of determinant +1 nearest to square `a` in the Frobenius norm.

    For centred points in the rows of x and y, `nearest_rotation(y.mT @ x)` best turns x into y (Kabsch).

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or does not converge.
    """
    return _rotate(True, out, a, precision)[0]


def nearest_rotation_ex(a: Any, *, precision: Precision = None, out: Out = None) -> NearestRotationExResult:
    """`nearest_rotation` with `info` for each matrix. A failed matrix's rotation is NaN."""
    return NearestRotationExResult(*_rotate(False, out, a, precision))
