"""Keeps the NaN of a failed matrix out of the gradient, unless the loss uses its results."""

from collections.abc import Sequence

from .._operation import Array, Operation, Options, Shape
from .rule import Call, Gradients

_NO_CONVERGENCE = -2


def failed_matrices(options: Options, info: Array) -> Array:
    """Not those that `max_sweeps` has stopped, whose last iterate is differentiated as if it had converged."""
    return (info != 0) & (info != _NO_CONVERGENCE) if "max_sweeps" in options else info != 0


def _in_every_use(failed: Array, batch: Shape) -> Array:
    """For an input of that batch shape, which may be broadcast."""
    while failed.ndim > len(batch):
        failed = failed.all(axis=0)
    for axis, length in enumerate(batch):
        if length != failed.shape[axis]:
            failed = failed.all(axis=axis, keepdims=True)
    return failed


def around_failures(gradients: Gradients, operation: Operation, call: Call, failed: Array) -> Sequence[Array]:
    """A failed matrix's gradient is NaN if the loss uses its results, and zero otherwise.

    A cotangent of NaN is no use: a loss that masks f(results) hands back 0 * f'(NaN).
    """
    algebra, given = call.algebra, [g for g in call.cotangents if g is not None]

    def entering(x: Array, rank: int | None = None) -> Array:
        if x is None or "int" in str(x.dtype):
            return x
        batch = x.shape[: failed.ndim if rank is None else x.ndim - rank]
        return algebra.entering(_in_every_use(failed, batch), x)

    if not algebra.final:  # NaN anywhere in the rule would come back in its derivative, as 0 * NaN
        call = call._replace(
            inputs=[*map(entering, call.inputs, operation.ranks)],
            factors=[*map(entering, call.factors)],
            outputs=[*map(entering, call.outputs)],
            cotangents=[*map(entering, call.cotangents)],
        )
    return [
        algebra.leaving(failed, g, given) if wanted else None
        for g, wanted in zip(gradients(call), call.wanted, strict=False)
    ]
