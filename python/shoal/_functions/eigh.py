"""The Hermitian eigenproblem."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from .._dispatch import as_array, run
from .._operation import Array, Operand, Operation, Options, Out, Shape
from .arguments import Precision, choice, integer, iteration_options, precision_options

__all__ = ["EighExResult", "EighResult", "EigvalshExResult", "eigh", "eigh_ex", "eigvalsh", "eigvalsh_ex"]

Method = Literal["auto", "tridiagonal", "jacobi"]
Ties = Literal["hold"] | None


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EighExResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array
    info: Array


class EigvalshExResult(NamedTuple):
    eigenvalues: Array
    info: Array


def _shapes(options: Options, a: Shape, *_: Shape | None) -> tuple[Shape, Shape | None]:
    count = int(options["_count"]) if "_count" in options else a[0]
    return (count,), None if "_values_only" in options else (a[0], count)


_RESULTS = [Operand("eigenvalues", 1, "real"), Operand("eigenvectors")]
EIGH = Operation("eigh", [Operand("a")], _RESULTS, _shapes)
EIGH_GENERALIZED = Operation(
    "eigh_generalized",
    [Operand("a"), Operand("b", optional=True), Operand("sizes", 0, "int", optional=True)],
    _RESULTS,
    _shapes,
    "has a b whose leading minor of order {} is not positive definite",
)
EIGH_FACTORED = Operation(
    "eigh_factored",
    [Operand("a"), Operand("b_factor"), Operand("sizes", 0, "int", optional=True)],
    _RESULTS,
    _shapes,
    "has a singular b: entry {} of b_factor's diagonal is zero",
)


def _subset_options(name: str, a: Array, subset: Any) -> Options:
    if not hasattr(subset, "__len__") or len(subset) != 2:
        raise ValueError(f"{name}: subset_by_index must be a pair (first, last), got {subset!r}")
    first, last = (integer(name, "subset_by_index", index, 0) for index in subset)
    if a.ndim >= 2 and not first <= last < a.shape[-1]:
        raise ValueError(f"{name}: subset_by_index must have first <= last < {a.shape[-1]}, got {subset!r}")
    return {"first": first, "_count": last - first + 1}


def tie_options(name: str, ties: Ties) -> Options:
    choice(name, "ties", ties, (None, "hold"))
    return {"_hold_ties": 1} if ties else {}


def _options(
    name: str, uplo: str, method: Method, tol: float | None, max_sweeps: int | None, sort: bool, precision: Precision
) -> Options:
    options = iteration_options(name, "tridiagonal", method, tol, max_sweeps)
    if not isinstance(uplo, str) and (hasattr(uplo, "shape") or isinstance(uplo, Sequence)):
        raise TypeError(f"{name}: UPLO must be 'L' or 'U', got an array; for a second matrix, write {name}(a, b=b)")
    if uplo != "L":
        choice(name, "UPLO", uplo, ("L", "U", "l", "u"))
        options["upper"] = int(uplo in "Uu")
    if precision is not None:
        options |= precision_options(name, precision)
    if not sort:
        options["unsorted"] = 1
    if name == "eigvalsh":
        options["_values_only"] = 1
    return options


def _solve(
    name: str,
    arrays: tuple[Any, ...],
    itype: int,
    subset: Any,
    options: Options,
    check: bool,
    out: Out,
    ties: Ties = None,
) -> list[Array]:
    a, b, b_factor, sizes = arrays
    if ties is not None:
        options |= tie_options(name, ties)
    if subset is not None:
        options |= _subset_options(name, a := as_array(a), subset)
    if itype != 1:
        choice(name, "itype", itype, (1, 2, 3))
    if b_factor is not None:
        if b is not None:
            raise ValueError(f"{name}: give b or b_factor, not both")
        return run(name, EIGH_FACTORED, (a, b_factor, sizes), options | {"itype": int(itype)}, check, out)
    if b is None and sizes is None:
        return run(name, EIGH, (a,), options, check, out)
    return run(name, EIGH_GENERALIZED, (a, b, sizes), options | {"itype": int(itype)}, check, out)


def eigh(
    a: Any,
    UPLO: str = "L",
    *,
    b: Any = None,
    b_factor: Any = None,
    itype: int = 1,
    subset_by_index: Sequence[int] | None = None,
    sizes: Any = None,
    method: Method = "auto",
    tol: float | None = None,
    max_sweeps: int | None = None,
    sort: bool = True,
    precision: Precision = None,
    ties: Ties = None,
    out: Out = None,
) -> EighResult:
    """Eigenvalues and eigenvectors of Hermitian matrices: a = v @ diag(w) @ v.conj().T.

    Eigenvalues ascend and vectors are columns. A vector's first component whose modulus is at least 0.99 of the
    largest is real and positive.

    Args:
        a: Shape (..., n, n). One triangle is read, without the imaginary part of the diagonal.
        UPLO: "L" or "U", the triangle of `a` and `b` that is read.
        b: Positive definite matrices, for the generalized problem. The error grows with their condition.
        b_factor: In place of `b`: `cholesky(b)`, or with UPLO="U", `cholesky(b, upper=True)`. One triangle is read,
            without the imaginary part of the diagonal.
        itype: With `b`: 1 solves a v = w b v, 2 solves a b v = w v, and 3 solves b a v = w v.
        subset_by_index: (first, last), inclusive: return only these of the ascending eigenvalues.
        sizes: Integers of the batch's shape: matrix i is its leading `sizes[i]` square. The padding is not read, and
            the results are zero beyond the size.
        method: "auto", "tridiagonal" or "jacobi". `tol`, `max_sweeps` or `sort=False` selects Jacobi.
        tol: Jacobi stops once off(a) <= tol * norm(a), in the Frobenius norm. Without it, Jacobi goes on until the
            small eigenvalues are accurate too.
        max_sweeps: A matrix that this stops fails with info -2, and `eigh_ex` returns its last iterate.
        sort: False leaves Jacobi's eigenvalues in the order of the diagonal.
        precision: "double" computes single-precision input in double precision and rounds, as NumPy does.
        ties: For derivatives. Those through the vectors of eigenvalues within 16 * eps * norm(a) of each other are NaN.
            "hold" holds such vectors still instead, which is right if the loss does not depend on the basis among them.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, does not converge, or has a `b` that is not positive definite.
    """
    options = _options("eigh", UPLO, method, tol, max_sweeps, sort, precision)
    w, v, _ = _solve("eigh", (a, b, b_factor, sizes), itype, subset_by_index, options, True, out, ties)
    return EighResult(w, v)


def eigh_ex(
    a: Any,
    UPLO: str = "L",
    *,
    b: Any = None,
    b_factor: Any = None,
    itype: int = 1,
    subset_by_index: Sequence[int] | None = None,
    sizes: Any = None,
    method: Method = "auto",
    tol: float | None = None,
    max_sweeps: int | None = None,
    sort: bool = True,
    precision: Precision = None,
    ties: Ties = None,
    out: Out = None,
) -> EighExResult:
    """`eigh` with `info` for each matrix. A failed matrix's results are NaN."""
    options = _options("eigh", UPLO, method, tol, max_sweeps, sort, precision)
    return EighExResult(*_solve("eigh", (a, b, b_factor, sizes), itype, subset_by_index, options, False, out, ties))


def eigvalsh(
    a: Any,
    UPLO: str = "L",
    *,
    b: Any = None,
    b_factor: Any = None,
    itype: int = 1,
    subset_by_index: Sequence[int] | None = None,
    sizes: Any = None,
    method: Method = "auto",
    tol: float | None = None,
    max_sweeps: int | None = None,
    sort: bool = True,
    precision: Precision = None,
    out: Out = None,
) -> Array:
    """The eigenvalues of `eigh`, without the vectors."""
    options = _options("eigvalsh", UPLO, method, tol, max_sweeps, sort, precision)
    return _solve("eigvalsh", (a, b, b_factor, sizes), itype, subset_by_index, options, True, out)[0]


def eigvalsh_ex(
    a: Any,
    UPLO: str = "L",
    *,
    b: Any = None,
    b_factor: Any = None,
    itype: int = 1,
    subset_by_index: Sequence[int] | None = None,
    sizes: Any = None,
    method: Method = "auto",
    tol: float | None = None,
    max_sweeps: int | None = None,
    sort: bool = True,
    precision: Precision = None,
    out: Out = None,
) -> EigvalshExResult:
    """`eigvalsh` with `info` for each matrix. A failed matrix's eigenvalues are NaN."""
    options = _options("eigvalsh", UPLO, method, tol, max_sweeps, sort, precision)
    w, _, info = _solve("eigvalsh", (a, b, b_factor, sizes), itype, subset_by_index, options, False, out)
    return EigvalshExResult(w, info)
