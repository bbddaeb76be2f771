"""Solves and inverses.

For A X = B, the gradient of B solves A^H Y = G, and that of A is -Y X^H. JAX transposes a solve by asking its rule for
the gradient of B alone, and then gives it no X.
"""

from collections.abc import Sequence

from .._calculus.algebra import Algebra, adjoint, hermitian_part
from .._calculus.rule import Call, rule
from .._dispatch import run
from .._functions.cholesky import cholesky_solve_ex
from .._functions.ldl import ldl_solve_ex
from .._functions.lu import SOLVE, lu_solve_ex
from .._functions.solve_triangular import SOLVE_TRIANGULAR
from .._operation import Array, Operation, Options
from .fused import SOLVE_TRIANGULAR_GRADIENT
from .products import is_small, product


def unpermute(algebra: Algebra, pivots: Array, x: Array) -> Array:
    """P^T x, for the m x m permutation of m pivots."""
    return lu_solve_ex(algebra.identity(x.mT), pivots, x).solution


def _solution(call: Call, operation: Operation, options: Options) -> Array:
    """Y, which solves A^H Y = G."""
    inputs = adjoint(call.inputs[0]), call.cotangents[0]
    if call.algebra.eager:
        return call.algebra.compute(operation, inputs, options)
    return run(call.name, operation, inputs, options, False)[0]


def _through_solution(call: Call, y: Array) -> Array:
    """The gradient of A, from that of B."""
    return product(call.algebra, -y, adjoint(call.outputs[0]), call.inputs[0])


@rule("solve")
def _solve(call: Call) -> Sequence[Array]:
    y = _solution(call, SOLVE, {})
    return _through_solution(call, y) if call.wanted[0] else None, y


@rule("solve_triangular")
def _solve_triangular(call: Call) -> Sequence[Array]:
    options, a, x = call.options, call.inputs[0], call.outputs[0]
    upper, right, unit = bool(options.get("upper")), options.get("right"), bool(options.get("unit_diagonal"))
    if call.wanted[0] and not right and is_small(call.algebra, x) and a.shape[:-2] == x.shape[:-2]:
        inputs = a, x, call.cotangents[0]
        return call.algebra.compute_all(SOLVE_TRIANGULAR_GRADIENT, inputs, {"upper": upper, "unit_diagonal": unit})
    y = _solution(call, SOLVE_TRIANGULAR, options | {"upper": not upper})
    if not call.wanted[0]:
        return None, y
    gradient = product(call.algebra, adjoint(x), -y, a) if right else _through_solution(call, y)
    return call.algebra.triangle(gradient, upper, unit), y


def _through_product(call: Call, g: Array) -> Array:
    """The gradient of a Cholesky factor, from the cotangent g of A = L L^H or U^H U."""
    upper = call.options.get("upper", False)
    factor, twice = call.algebra.triangle(call.inputs[0], upper), g + adjoint(g)
    return call.algebra.triangle(product(call.algebra, *((factor, twice) if upper else (twice, factor))), upper)


@rule("cholesky_solve")
def _cholesky_solve(call: Call) -> Sequence[Array]:
    y = cholesky_solve_ex(call.cotangents[0], call.inputs[0], bool(call.options.get("upper"))).solution
    return _through_product(call, _through_solution(call, y)) if call.wanted[0] else None, y


@rule("cholesky_inverse")
def _cholesky_inverse(call: Call) -> Sequence[Array]:
    (x,) = call.outputs
    return (_through_product(call, -x @ hermitian_part(call.cotangents[0]) @ x),)


@rule("lu_solve")
def _lu_solve(call: Call) -> Sequence[Array]:
    xp, (lu, pivots, _), transposed = call.xp, call.inputs, bool(call.options.get("adjoint"))
    y = lu_solve_ex(lu, pivots, call.cotangents[0], adjoint=not transposed).solution
    if not call.wanted[0]:
        return None, None, y
    (x,) = call.outputs
    whole = unpermute(call.algebra, pivots, -(x @ adjoint(y) if transposed else y @ adjoint(x)))  # of L U
    lower = xp.tril(lu, -1) + call.algebra.identity(lu)
    return xp.tril(whole @ adjoint(xp.triu(lu)), -1) + xp.triu(adjoint(lower) @ whole), None, y


@rule("ldl_solve")
def _ldl_solve(call: Call) -> Sequence[Array]:
    if call.wanted[0]:
        call.refuse("the factors", "use solve")
    (ld, pivots, _), g = call.inputs, call.cotangents[0]
    hermitian, upper = bool(call.options.get("hermitian")), bool(call.options.get("upper"))
    y = ldl_solve_ex(ld, pivots, g if hermitian else g.conj(), hermitian=hermitian, upper=upper).solution
    return None, None, y if hermitian else y.conj()


@rule("inv", reads_input=False)
def _inv(call: Call) -> Sequence[Array]:
    x = adjoint(call.outputs[0])
    return (product(call.algebra, product(call.algebra, -x, call.cotangents[0]), x),)
