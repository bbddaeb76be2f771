"""The exponential. Its derivative L(A, G) is an operation of its own, and the adjoint of L(A, .) is L(A^H, .)."""

from collections.abc import Sequence

from .._calculus.algebra import adjoint
from .._calculus.rule import Call, rule
from .._dispatch import run
from .._functions.expm import EXPM_DERIVATIVE
from .._operation import Array


def _pull_back(call: Call, a: Array, cotangent: Array) -> Array:
    return run(call.name, EXPM_DERIVATIVE, (adjoint(a), cotangent), {}, False)[0]


@rule("expm", reads_outputs=False)
def _expm(call: Call) -> Sequence[Array]:
    return (_pull_back(call, call.inputs[0], call.cotangents[0]),)


@rule("expm_derivative", reads_outputs=False)
def _expm_derivative(call: Call) -> Sequence[Array]:
    """L(A, G) is the upper right block of exp [A, G; 0, A], in which A stands twice."""
    (a, direction), g, join = call.inputs, call.cotangents[0], call.algebra.join
    through_direction = _pull_back(call, a, g) if call.wanted[1] else None
    if not call.wanted[0]:
        return None, through_direction
    n, zero = a.shape[-1], call.xp.zeros_like(g)
    joined = join([join([a + zero, direction + zero], -1), join([zero, a + zero], -1)], -2)
    whole = _pull_back(call, joined, join([join([zero, g], -1), join([zero, zero], -1)], -2))
    return whole[..., :n, :n] + whole[..., n:, n:], through_direction
