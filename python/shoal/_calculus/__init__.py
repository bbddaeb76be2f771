"""What the derivative rules and the array libraries agree on. `_derivatives` hands its rules down through here.

A rule maps the cotangents of an operation's outputs to the gradients of its inputs: it is the adjoint of the derivative
under the inner product Re tr(x^H y). It is linear in the cotangents and made of differentiable calls, so forward mode
is its adjoint, and higher derivatives are its own.
"""

from .algebra import Algebra, Test, spread, sum_to
from .failures import around_failures, failed_matrices
from .rule import Call, rule_for

__all__ = ["Algebra", "Call", "Test", "around_failures", "failed_matrices", "rule_for", "spread", "sum_to"]
