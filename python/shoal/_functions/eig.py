"""The eigenproblem and the Schur form of general matrices."""

from typing import Any, Literal, NamedTuple

from .._dispatch import run
from .._operation import Array, Operand, Operation, Options, Out, Shape
from .arguments import choice
from .eigh import Ties, tie_options

__all__ = [
    "EigExResult",
    "EigResult",
    "EigvalsExResult",
    "SchurExResult",
    "SchurResult",
    "eig",
    "eig_ex",
    "eigvals",
    "eigvals_ex",
    "schur",
    "schur_ex",
]

Output = Literal["real", "complex", "r", "c"]


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EigExResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array
    info: Array


class EigvalsExResult(NamedTuple):
    eigenvalues: Array
    info: Array


class SchurResult(NamedTuple):
    T: Array
    Z: Array


class SchurExResult(NamedTuple):
    T: Array
    Z: Array
    info: Array


def _pair_shapes(options: Options, a: Shape) -> tuple[Shape, Shape | None]:
    return a[:1], None if "_values_only" in options else a


def _form_shapes(_: Options, a: Shape) -> tuple[Shape, Shape]:
    return a, a


EIG = Operation(
    "eig", [Operand("a")], [Operand("eigenvalues", 1, "complex"), Operand("eigenvectors", 2, "complex")], _pair_shapes
)
SCHUR = Operation("schur", [Operand("a")], [Operand("T"), Operand("Z")], _form_shapes)
COMPLEX_SCHUR = Operation(
    "complex_schur", [Operand("a")], [Operand("T", 2, "complex"), Operand("Z", 2, "complex")], _form_shapes
)


def eig(a: Any, *, ties: Ties = None, out: Out = None) -> EigResult:
    """Eigenvalues and eigenvectors of square matrices: a @ v = v @ diag(w).

    Both are always complex, and come in the order of the diagonal of a Schur form. A real matrix's real eigenvalues are
    exactly real, and its others come in adjacent, exactly conjugate pairs, the positive imaginary part first.

    Vectors are columns of unit length, whose first component with at least 0.99 of the largest modulus is real and
    positive. Those of a defective matrix are dependent, or nearly so.

    Args:
        a: Shape (..., n, n).
        ties: For derivatives. Those through the vectors of eigenvalues that rounding cannot tell apart are NaN. "hold"
            holds such vectors still instead, which is right if the loss does not depend on the basis among them.
            Derivatives through a defective eigenvalue are NaN in any case.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, does not converge, or has an eigenvalue that overflows.
    """
    w, v, _ = run("eig", EIG, (a,), tie_options("eig", ties), True, out)
    return EigResult(w, v)


def eig_ex(a: Any, *, ties: Ties = None, out: Out = None) -> EigExResult:
    """`eig` with `info` for each matrix. A failed matrix's results are NaN."""
    return EigExResult(*run("eig", EIG, (a,), tie_options("eig", ties), False, out))


def eigvals(a: Any, *, out: Out = None) -> Array:
    """The eigenvalues of `eig`, without the vectors."""
    return run("eigvals", EIG, (a,), {"_values_only": 1}, True, out)[0]


def eigvals_ex(a: Any, *, out: Out = None) -> EigvalsExResult:
    """`eigvals` with `info` for each matrix. A failed matrix's eigenvalues are NaN."""
    w, _, info = run("eigvals", EIG, (a,), {"_values_only": 1}, False, out)
    return EigvalsExResult(w, info)


def _schur(a: Any, output: Output, check: bool, out: Out) -> list[Array]:
    choice("schur", "output", output, ("real", "complex", "r", "c"))
    return run("schur", SCHUR if output in ("real", "r") else COMPLEX_SCHUR, (a,), {}, check, out)


def schur(a: Any, output: Output = "real", *, out: Out = None) -> SchurResult:
    """The Schur form of square matrices: a = Z @ T @ Z.conj().T with a unitary Z. It has no derivative.

    A complex T is upper triangular. A real one also has a block [[x, b], [c, x]] with b * c < 0 on its diagonal for
    each pair of eigenvalues x +- sqrt(b * c).

    Args:
        a: Shape (..., n, n).
        output: "real" gives results of the type of `a`. "complex" treats a real `a` as complex.

    Raises:
        LinAlgError: A matrix holds NaN or Inf, does not converge, or has a T that overflows.
    """
    t, z, _ = _schur(a, output, True, out)
    return SchurResult(t, z)


def schur_ex(a: Any, output: Output = "real", *, out: Out = None) -> SchurExResult:
    """`schur` with `info` for each matrix. A failed matrix's results are NaN."""
    return SchurExResult(*_schur(a, output, False, out))
