"""The QR factorization."""

from typing import Any, Literal, NamedTuple

from .._dispatch import run
from .._operation import Array, Operand, Operation, Options, Out, Shape
from .arguments import choice

__all__ = [
    "Geqp3ExResult",
    "Geqp3Result",
    "GeqrfExResult",
    "GeqrfResult",
    "HouseholderProductExResult",
    "OrmqrExResult",
    "PivotedQRExResult",
    "PivotedQRResult",
    "PivotedTriangleExResult",
    "PivotedTriangleResult",
    "QRExResult",
    "QRResult",
    "QRTriangleExResult",
    "geqrf",
    "geqrf_ex",
    "householder_product",
    "householder_product_ex",
    "ormqr",
    "ormqr_ex",
    "qr",
    "qr_ex",
]

Mode = Literal["reduced", "complete", "r", "raw"]


class QRResult(NamedTuple):
    Q: Array
    R: Array


class QRExResult(NamedTuple):
    Q: Array
    R: Array
    info: Array


class QRTriangleExResult(NamedTuple):
    R: Array
    info: Array


class GeqrfResult(NamedTuple):
    a: Array
    tau: Array


class GeqrfExResult(NamedTuple):
    a: Array
    tau: Array
    info: Array


class PivotedQRResult(NamedTuple):
    Q: Array
    R: Array
    P: Array


class PivotedQRExResult(NamedTuple):
    Q: Array
    R: Array
    P: Array
    info: Array


class PivotedTriangleResult(NamedTuple):
    R: Array
    P: Array


class PivotedTriangleExResult(NamedTuple):
    R: Array
    P: Array
    info: Array


class Geqp3Result(NamedTuple):
    a: Array
    tau: Array
    P: Array


class Geqp3ExResult(NamedTuple):
    a: Array
    tau: Array
    P: Array
    info: Array


class HouseholderProductExResult(NamedTuple):
    Q: Array
    info: Array


class OrmqrExResult(NamedTuple):
    result: Array
    info: Array


def _qr_shapes(options: Options, a: Shape) -> tuple[Shape | None, Shape]:
    k = a[0] if "_complete" in options else min(a)
    return None if "_r_only" in options else (a[0], k), (k, a[1])


def _expect_reflectors(name: str, a: Shape, tau: Shape) -> None:
    if tau[0] > min(a):
        raise ValueError(f"{name}: tau must have at most {min(a)} entries for an a of {a[0]} x {a[1]}, got {tau[0]}")


def _product_shapes(_: Options, a: Shape, tau: Shape) -> tuple[Shape]:
    if a[0] < a[1]:
        raise ValueError(f"householder_product: a must have at least as many rows as columns, got {a[0]} x {a[1]}")
    _expect_reflectors("householder_product", a, tau)
    return (a,)


def _ormqr_shapes(options: Options, a: Shape, tau: Shape, c: Shape) -> tuple[Shape]:
    _expect_reflectors("ormqr", a, tau)
    axis = int(options.get("right", 0))
    if c[axis] != a[0]:
        raise ValueError(f"ormqr: c must have {a[0]} {('rows', 'columns')[axis]}, got {c[0]} x {c[1]}")
    return (c,)


_REFLECTORS = [Operand("a"), Operand("tau", 1)]
QR = Operation("qr", [Operand("a")], [Operand("Q"), Operand("R")], _qr_shapes)
GEQRF = Operation("geqrf", [Operand("a")], _REFLECTORS, lambda _, a: (a, (min(a),)))
HOUSEHOLDER_PRODUCT = Operation("householder_product", _REFLECTORS, [Operand("Q")], _product_shapes)
ORMQR = Operation("ormqr", [*_REFLECTORS, Operand("c")], [Operand("result")], _ormqr_shapes)
_ORDER = Operand("P", 1, "int")
PIVOTED_QR = Operation("pivoted_qr", QR.inputs, [*QR.outputs, _ORDER], lambda o, a: (*_qr_shapes(o, a), a[1:]))
GEQP3 = Operation("geqp3", GEQRF.inputs, [*_REFLECTORS, _ORDER], lambda _, a: (a, (min(a),), a[1:]))


def _factor(a: Any, mode: Mode, pivoting: bool, check: bool, out: Out) -> list[Array]:
    operation = PIVOTED_QR if pivoting else QR
    if mode == "reduced":
        return run("qr", operation, (a,), {}, check, out)
    choice("qr", "mode", mode, ("reduced", "complete", "r", "raw"))
    if mode == "raw":
        return run("qr", GEQP3 if pivoting else GEQRF, (a,), {}, check, out, "transposed")
    return run("qr", operation, (a,), {"_r_only" if mode == "r" else "_complete": 1}, check, out)


def qr(a: Any, mode: Mode = "reduced", *, pivoting: bool = False, out: Out = None) -> Any:
    """Factors a = Q @ R, where Q has orthonormal columns and R is upper triangular with a real diagonal.

    Args:
        a: Shape (..., m, n), of any rank. Below, k is min(m, n).
        mode: "reduced" returns `QRResult(Q, R)` with shapes (..., m, k) and (..., k, n), and "complete" with
            (..., m, m) and (..., m, n). "r" returns the reduced R alone. "raw" returns the results of `geqrf` with
            the first transposed, as NumPy does.
        pivoting: Take the columns in the order that makes the moduli of R's diagonal descend, which shows the rank.
            The results then end with `P`, int32 of shape (..., n), and a[:, P] = Q @ R as in `scipy.linalg.qr`.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or has a column whose norm overflows.
    """
    first, second, *rest = _factor(a, mode, pivoting, True, out)
    if not pivoting:
        return second if mode == "r" else GeqrfResult(first, second) if mode == "raw" else QRResult(first, second)
    if mode == "r":
        return PivotedTriangleResult(second, rest[0])
    return Geqp3Result(first, second, rest[0]) if mode == "raw" else PivotedQRResult(first, second, rest[0])


def qr_ex(a: Any, mode: Mode = "reduced", *, pivoting: bool = False, out: Out = None) -> Any:
    """`qr` with `info` for each matrix. A failed matrix's results are NaN, and its `P` is 0, 1, 2, ..."""
    results = _factor(a, mode, pivoting, False, out)
    if mode == "r":
        return PivotedTriangleExResult(*results[1:]) if pivoting else QRTriangleExResult(*results[1:])
    if mode == "raw":
        return Geqp3ExResult(*results) if pivoting else GeqrfExResult(*results)
    return PivotedQRExResult(*results) if pivoting else QRExResult(*results)


def geqrf(a: Any, *, out: Out = None) -> GeqrfResult:
    """The QR factorization of (..., m, n) in LAPACK's format.

    The result's `a` holds R on and above the diagonal. Q is the product of I - tau[j] v v^H over j < min(m, n), where v
    is 0 before entry j, 1 there, and column j of `a` after it.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, or has a column whose norm overflows.
    """
    return GeqrfResult(*run("geqrf", GEQRF, (a,), {}, True, out)[:2])


def geqrf_ex(a: Any, *, out: Out = None) -> GeqrfExResult:
    """`geqrf` with `info` for each matrix. A failed matrix's results are NaN."""
    return GeqrfExResult(*run("geqrf", GEQRF, (a,), {}, False, out))


def householder_product(a: Any, tau: Any, *, out: Out = None) -> Array:
    """The first n columns of the Q that `geqrf` or LAPACK left as reflectors.

    Args:
        a: Shape (..., m, n) with m >= n. Only its first k columns are read, below the diagonal.
        tau: Shape (..., k) with k <= n.

    Raises:
        LinAlgError: What is read holds NaN or Inf.
    """
    return run("householder_product", HOUSEHOLDER_PRODUCT, (a, tau), {}, True, out)[0]


def householder_product_ex(a: Any, tau: Any, *, out: Out = None) -> HouseholderProductExResult:
    """`householder_product` with `info` for each matrix. A failed matrix's result is NaN."""
    return HouseholderProductExResult(*run("householder_product", HOUSEHOLDER_PRODUCT, (a, tau), {}, False, out))


def _multiply(a: Any, tau: Any, c: Any, left: bool, transpose: bool, check: bool, out: Out) -> list[Array]:
    return run("ormqr", ORMQR, (a, tau, c), {"right": int(not left), "adjoint": int(bool(transpose))}, check, out)


def ormqr(a: Any, tau: Any, c: Any, left: bool = True, transpose: bool = False, *, out: Out = None) -> Array:
    """Multiplies by the m x m matrix Q that `geqrf` or LAPACK left as reflectors, without forming it.

    Args:
        a: Shape (..., m, n). Only its first k columns are read, below the diagonal.
        tau: Shape (..., k) with k <= min(m, n).
        c: Shape (..., m, p), or (..., p, m) if not `left`.
        left: Q @ c if true, else c @ Q.
        transpose: Use the conjugate transpose of Q.

    Raises:
        LinAlgError: What is read holds NaN or Inf, or the product overflows.
    """
    return _multiply(a, tau, c, left, transpose, True, out)[0]


def ormqr_ex(a: Any, tau: Any, c: Any, left: bool = True, transpose: bool = False, *, out: Out = None) -> OrmqrExResult:
    """`ormqr` with `info` for each matrix. A failed matrix's result is NaN."""
    return OrmqrExResult(*_multiply(a, tau, c, left, transpose, False, out))
