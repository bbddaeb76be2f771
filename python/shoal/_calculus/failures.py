"""Keeps the NaN of a failed matrix out of the gradient, unless the loss uses its results."""

from collections.abc import Sequence

from .._operation import Array, Operation, Options
from .algebra import in_every_use
from .rule import Call, Gradients

_NO_CONVERGENCE = -2


def failed_matrices(options: Options, info: Array) -> Array:
    """Not those that `max_sweeps` has stopped, whose last iterate is differentiated as if it had converged."""
    return (info != 0) & (info != _NO_CONVERGENCE) if "max_sweeps" in options else info != 0


def around_failures(gradients: Gradients, operation: Operation, call: Call, failed: Array) -> Sequence[Array]:
    """A failed matrix's gradient is NaN if the loss uses its results, and zero otherwise.

    A cotangent of NaN is no use: a loss that masks f(results) hands back 0 * f'(NaN).
    """
    algebra, given = call.algebra, [g for g in call.cotangents if g is not None]

    def entering(x: Array, rank: int | None = None, cotangent: bool = False) -> Array:
        if x is None or "int" in str(x.dtype):
            return x
        batch = x.shape[: failed.ndim if rank is None else x.ndim - rank]
        return algebra.entering(in_every_use(failed, batch), x, cotangent)

    # NaN anywhere in the rule would come back in its derivative as 0 * NaN, and spoil its sums over the batch.
    asked = zip(call.inputs, operation.ranks, call.wanted, strict=False)
    if not algebra.final or any(
        w and x is not None and x.shape[: x.ndim - rank] != failed.shape for x, rank, w in asked
    ):
        call = call._replace(
            inputs=[*map(entering, call.inputs, operation.ranks)],
            factors=[*map(entering, call.factors)],
            outputs=[*map(entering, call.outputs)],
            cotangents=[entering(g, cotangent=True) for g in call.cotangents],
        )
    return [
        algebra.leaving(failed, g, given) if wanted else None
        for g, wanted in zip(gradients(call), call.wanted, strict=False)
    ]
