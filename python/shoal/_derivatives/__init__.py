"""The derivatives of all operations, written once for PyTorch and JAX. Each module registers its rules."""

from . import (  # noqa: F401
    determinants,
    eigen,
    expm,
    factorizations,
    general_eigen,
    hermitian_functions,
    polar,
    products,
    pseudo_inverse,
    singular,
    solves,
    weighted,
)
