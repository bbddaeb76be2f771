# mypy: allow-untyped-calls
"""JAX: every call is the primitive of jax_primitive.py, eager ones too."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from .._operation import INT32, Array, DType, Operation, Options, encode
from .base import INT32_RANGE, Library
from .jax_primitive import PRIMITIVE, batch_spec, fill


class Jax(Library):
    name = "JAX"
    array_types = (jax.Array, jax.core.Tracer)

    def same_device(self, x: Array, like: Array) -> bool:
        return True  # JAX moves what has no fixed place, and refuses the rest itself

    def convert(self, x: Array, dtype: DType) -> Array:
        if dtype == INT32 and not np.can_cast(x.dtype, INT32):
            x = x.clip(0 if x.dtype.kind == "u" else INT32_RANGE[0], INT32_RANGE[1])
        dtype = jax.dtypes.canonicalize_dtype(dtype)
        return x if x.dtype == dtype else x.astype(dtype)

    def adopt(self, x: NDArray[Any], like: Array) -> Array:
        return jnp.asarray(x)

    def apply(
        self, name: str, operation: Operation, arrays: Sequence[Array], dtype: DType, options: Options
    ) -> tuple[list[Array], bool]:
        plan = operation.plan(name, arrays, np.dtype(arrays[0].dtype), options)
        present = tuple(x is not None for x in (*arrays, *plan.shapes))
        given = [(x, x.ndim - rank) for x, rank in zip(arrays, operation.ranks, strict=False) if x is not None]
        operands = [x for x, _ in given] if len(given) == 1 else _align(given, len(plan.batch))
        results = PRIMITIVE.bind(*operands, name=name, entry=operation.entry, options=encode(options), present=present)
        return fill(present[len(arrays) :], results), True

    def failures(self, info: Array) -> NDArray[np.int32] | None:
        if isinstance(info, jax.core.Tracer) or not info.is_fully_addressable:
            return None
        codes = np.asarray(info)
        return codes if codes.any() else None


def _align(given: Sequence[tuple[Array, int]], depth: int) -> list[Array]:
    """Gives arrays, each with its number of batch axes, `depth` of them, which are spread over devices in one way."""
    arrays = [x if own == depth else x[(None,) * (depth - own)] for x, own in given]
    types = [jax.typeof(x) for x in arrays]
    varying = frozenset().union(*(t.manual_axis_type.varying for t in types))
    mesh, spec = batch_spec(types, depth)
    aligned = []
    for t, x in zip(types, arrays, strict=True):
        if missing := varying - t.manual_axis_type.varying:
            x = jax.lax.pcast(x, tuple(missing), to="varying")
        own = [None if length == 1 else names for length, names in zip(t.shape, spec, strict=False)]
        same = list(t.sharding.spec)[:depth] == own
        aligned.append(x if same else jax.sharding.reshard(x, jax.NamedSharding(mesh, jax.P(*own))))
    return aligned


LIBRARY = Jax()
