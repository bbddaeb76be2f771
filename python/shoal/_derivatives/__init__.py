"""The derivatives of all operations, written once for PyTorch and JAX.

A rule maps the cotangents of an operation's outputs to the gradients of its inputs: it is the adjoint of the derivative
under the inner product Re tr(x^H y). It is linear in the cotangents and made of differentiable calls, so forward mode
is its adjoint, and higher derivatives are its own.
"""

from .._operation import Operation
from . import (  # noqa: F401  (they fill RULES)
    determinants,
    eigen,
    factorizations,
    hermitian_functions,
    polar,
    pseudo_inverse,
    singular,
    solves,
)
from .algebra import Algebra, spread
from .failures import around_failures, failed_matrices
from .rule import RULES, Call, Rule

__all__ = ["Algebra", "Call", "around_failures", "failed_matrices", "rule_for", "spread"]


def rule_for(operation: Operation) -> Rule:
    return RULES.get(operation.entry, _NO_RULE)


_NO_RULE = Rule(lambda call: call.refuse("this function"))
