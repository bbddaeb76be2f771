# mypy: allow-untyped-calls
"""One JAX primitive for all operations, with its types, batching and derivatives.

Its operands are the inputs that are present, with equally many batch axes; one that is shared has length 1 there. Its
results are the outputs and info that are present. Its parameters are the `name` that errors begin with, the table's
`entry`, the encoded `options`, and which of the inputs, outputs and info are `present`.
"""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching

from .._calculus import Call, around_failures, failed_matrices, rule_for, sum_to
from .._operation import OPERATIONS, Array, decode
from .jax_algebra import ALGEBRA, GATED_ALGEBRA
from .jax_lowering import register_lowerings

PRIMITIVE = Primitive("shoal")
PRIMITIVE.multiple_results = True


def fill(present: Iterable[bool], values: Iterable[Any]) -> list[Any]:
    """Puts `values` in the places that are present, and None in the others."""
    remaining = iter(values)
    return [next(remaining) if here else None for here in present]


@functools.lru_cache(maxsize=256)
def _compiled(**parameters: Any) -> Any:
    return jax.jit(functools.partial(PRIMITIVE.bind, **parameters))


def _run(*operands: Array, **parameters: Any) -> Any:
    with jax.disable_jit(False):
        return _compiled(**parameters)(*operands)


def batch_spec(types: Sequence[Any], depth: int) -> tuple[Any, list[Any]]:
    """The mesh, and for each batch axis the mesh axes that some operand spreads it over."""
    mesh, spec = types[0].sharding.mesh, [None] * depth
    for t in types:
        for axis, names in enumerate(tuple(t.sharding.spec)[:depth]):
            if names is not None:
                mesh, spec[axis] = t.sharding.mesh, names
    return mesh, spec


def _result_types(*types: Any, name: str, entry: str, options: str, present: tuple[bool, ...]) -> list[Any]:
    operation, first = OPERATIONS[entry], types[0]
    inputs = fill(present[: len(operation.inputs)], types)
    batch, shapes, dtypes = operation.checked_plan(name, inputs, first.dtype, decode(options))
    for operand, t in zip(operation.inputs, inputs, strict=True):
        if t is not None and any(axis is not None for axis in tuple(t.sharding.spec)[len(batch) :]):
            raise ValueError(f"{name}: only the batch axes of {operand.name} may be sharded, got {t.sharding.spec}")
    mesh, spec = batch_spec(types, len(batch))
    return [
        first.update(shape=shape, dtype=dtype, weak_type=False, sharding=jax.NamedSharding(mesh, jax.P(*spec)))
        for shape, dtype in zip(shapes, dtypes, strict=True)
        if shape is not None
    ]


def _map(axis: Any, operands: Sequence[Array], axes: Sequence[Any], **parameters: Any) -> Any:
    mapped = any(k is not None for k in axes)
    if mapped:
        operands = [x[None] if k is None else jnp.moveaxis(x, k, 0) for x, k in zip(operands, axes, strict=True)]
    results = PRIMITIVE.bind(*operands, **parameters)
    return results, [0 if mapped else None] * len(results)


def _conjugates(arrays: Iterable[Array]) -> list[Array]:
    """The rules give adjoints, as PyTorch wants them; JAX works with transposes."""
    return [x.conj() for x in arrays]


@functools.partial(jax.jit, static_argnames=("name", "entry", "options", "present"))
def _push_forward(
    primals: Sequence[Array],
    factors: Sequence[Array],
    results: Sequence[Array],
    tangents: Sequence[Array],
    *,
    name: str,
    entry: str,
    options: str,
    present: tuple[bool, ...],
) -> list[Array]:
    """A rule is linear in the cotangents, and its adjoint is the derivative. An input at rest has the tangent None."""
    operation, settings = OPERATIONS[entry], decode(options)
    rule, count = rule_for(operation), len(operation.inputs)
    inputs, (*outputs, info) = fill(present[:count], primals), fill(present[count:], results)
    algebra = GATED_ALGEBRA if len(primals) == 1 else ALGEBRA
    wanted = [t is not None for t in fill(present[:count], tangents)]
    inexact = [x is not None and jnp.issubdtype(x.dtype, jnp.inexact) for x in outputs]

    def linear(*cotangents: Array) -> list[Array]:
        call = Call(algebra, name, inputs, settings, factors, outputs, fill(inexact, cotangents), wanted)
        if info is None:
            gradients = rule.gradients(call)
        else:
            gradients = around_failures(rule.gradients, operation, call, failed_matrices(settings, info))
        return [sum_to(g, x.shape) for g, x, want in zip(gradients, inputs, wanted, strict=False) if want]

    with jax.default_matmul_precision("highest"):
        transpose = jax.linear_transpose(linear, *itertools.compress(outputs, inexact))
        return _conjugates(transpose(_conjugates(t for t in tangents if t is not None)))


def _jvp(primals: Sequence[Array], tangents: Sequence[Any], **parameters: Any) -> tuple[Any, Any]:
    operation, options = OPERATIONS[parameters["entry"]], decode(parameters["options"])
    rule, inputs = rule_for(operation), fill(parameters["present"][: len(operation.inputs)], primals)
    if factors := rule.factors(ALGEBRA, inputs, options) if rule.factors else ():
        results = [x for x in rule.results(ALGEBRA, factors, options) if x is not None]
    else:
        results = PRIMITIVE.bind(*primals, **parameters)
    moving = [None if isinstance(t, ad.Zero) or t.dtype == jax.dtypes.float0 else t for t in tangents]
    found = iter(_push_forward(primals, factors, results, moving, **parameters))
    return results, [
        next(found) if jnp.issubdtype(x.dtype, jnp.inexact) else ad.Zero(jax.typeof(x).to_tangent_aval())
        for x in results
    ]


def _transpose(cotangents: Sequence[Any], *operands: Any, name: str, entry: str, options: str, present: Any) -> Any:
    """The rules pass cotangents to operations that are linear in them, such as solves."""
    wanted = [ad.is_undefined_primal(x) for x in operands]
    if isinstance(cotangents[0], ad.Zero):
        return [None] * len(operands)
    inputs = [x.aval if want else x for x, want in zip(operands, wanted, strict=True)]  # of those, a rule gets the type
    call = Call(ALGEBRA, name, inputs, decode(options), (), [None], _conjugates(cotangents[:1]), wanted)
    with jax.default_matmul_precision("highest"):
        gradients = rule_for(OPERATIONS[entry]).gradients(call)
    return [sum_to(g, x.shape).conj() if want else None for g, x, want in zip(gradients, inputs, wanted, strict=True)]


PRIMITIVE.def_impl(_run)
PRIMITIVE.def_abstract_eval(_result_types)
register_lowerings(PRIMITIVE)
batching.fancy_primitive_batchers[PRIMITIVE] = _map
ad.primitive_jvps[PRIMITIVE] = _jvp
ad.primitive_transposes[PRIMITIVE] = _transpose
