# mypy: allow-untyped-calls
"""One JAX primitive for all operations, with its types, lowering, batching and derivatives.

Its operands are the inputs that are present, all of one batch shape. Its results are the outputs that are present, and
info. Its parameters are the `name` that errors begin with, the table's `entry`, the encoded `options`, and which of the
inputs and outputs are `present`.
"""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _lapack, _shoal  # noqa: F401  (_lapack is loaded now, so that none of XLA's threads has to import it)
from .._calculus import Call, around_failures, failed_matrices, rule_for
from .._operation import OPERATIONS, Array, decode
from .jax_algebra import ALGEBRA, batching_rule

_TARGET = "shoal"
_PLATFORMS = {"cuda": "CUDA", "hip": "ROCM"}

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


def _result_types(*types: Any, name: str, entry: str, options: str, present: tuple[bool, ...]) -> list[Any]:
    operation, first = OPERATIONS[entry], types[0]
    inputs = fill(present[: len(operation.inputs)], types)
    batch, shapes, dtypes = operation.checked_plan(name, inputs, first.dtype, decode(options))
    for operand, t in zip(operation.inputs, inputs, strict=True):
        if t is not None and any(axis is not None for axis in tuple(t.sharding.spec)[len(batch) :]):
            raise ValueError(f"{name}: only the batch axes of {operand.name} may be sharded, got {t.sharding.spec}")
    sharding = first.sharding.update(spec=jax.P(*tuple(first.sharding.spec)[: len(batch)]))
    return [
        first.update(shape=shape, dtype=dtype, weak_type=False, sharding=sharding)
        for shape, dtype in zip(shapes, dtypes, strict=True)
        if shape is not None
    ]


def _sharding_rule(inputs: Sequence[Any], outputs: Sequence[Any]) -> Any:
    """Tells the partitioner that operands and results share their batch axes, and nothing else."""
    sizes = list(outputs[-1].shape)
    depth = len(sizes)

    def factor(k: int) -> str:
        return chr(ord("i") + k) if k < 18 else f"z_{k - 17}"

    def factors(t: Any) -> str:
        own = range(len(sizes), len(sizes) + t.ndim - depth)
        sizes.extend(t.shape[depth:])
        return f"[{', '.join(map(factor, (*range(depth), *own)))}]"

    mapping = f"({', '.join(map(factors, inputs))})->({', '.join(map(factors, outputs))})"
    lengths = ", ".join(f"{factor(k)}={size}" for k, size in enumerate(sizes))
    return mlir.ir.Attribute.parse(f"#sdy.op_sharding_rule<{mapping} {{{lengths}}}, custom>")


def _lower(gpu: bool, context: Any, *operands: Any, present: tuple[bool, ...], **parameters: str) -> Any:
    types, attributes = (*context.avals_in, *context.avals_out), {}
    if (depth := types[-1].ndim) and all(isinstance(size, int) and size > 0 for t in types for size in t.shape):
        attributes["mhlo.frontend_attributes"] = mlir.ir_attribute({"num_batch_dims": str(depth)})
        if getattr(jax.config, "jax_use_shardy_partitioner", True):
            attributes["sdy.sharding_rule"] = _sharding_rule(context.avals_in, context.avals_out)
    bits = np.int64(sum(here << k for k, here in enumerate(present)))
    lowering = jax.ffi.ffi_lowering(_TARGET, extra_attributes=attributes)
    return lowering(context, *operands, present=bits, gpu=gpu, **parameters)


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
    inputs, outputs = fill(present[:count], primals), fill(present[count:], results)
    wanted = [t is not None for t in fill(present[:count], tangents)]
    inexact = [x is not None and jnp.issubdtype(x.dtype, jnp.inexact) for x in outputs]

    def linear(*cotangents: Array) -> list[Array]:
        call = Call(ALGEBRA, name, inputs, settings, factors, outputs, fill(inexact, cotangents), wanted)
        gradients = around_failures(rule.gradients, operation, call, failed_matrices(settings, results[-1]))
        return list(itertools.compress(gradients, wanted))

    with jax.default_matmul_precision("highest"):
        transpose = jax.linear_transpose(linear, *itertools.compress(outputs, inexact))
        return _conjugates(transpose(_conjugates(t for t in tangents if t is not None)))


def _jvp(primals: Sequence[Array], tangents: Sequence[Any], **parameters: Any) -> tuple[Any, Any]:
    operation, options = OPERATIONS[parameters["entry"]], decode(parameters["options"])
    rule, inputs = rule_for(operation), fill(parameters["present"][: len(operation.inputs)], primals)
    if factors := rule.factors(ALGEBRA, inputs, options):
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
    inputs = [None if want else x for x, want in zip(operands, wanted, strict=True)]
    call = Call(ALGEBRA, name, inputs, decode(options), (), [None], _conjugates(cotangents[:1]), wanted)
    gradients = rule_for(OPERATIONS[entry]).gradients(call)
    return [g.conj() if want else None for g, want in zip(gradients, wanted, strict=True)]


def _refuse(platform: str, *_: Any, name: str, **__: Any) -> Any:
    raise RuntimeError(f"{name}: this build of Shoal cannot run on {platform}; see shoal.show_config()")


def _register() -> None:
    if (handler := _shoal.xla_handler()) is None:
        raise ImportError("this build of Shoal cannot take JAX arrays, because it was built without jaxlib's headers")
    jax.ffi.register_ffi_target(_TARGET, handler, platform="cpu")
    mlir.register_lowering(PRIMITIVE, functools.partial(_lower, False), platform="cpu")
    for backend, platform in _PLATFORMS.items():
        built = backend == _shoal.gpu_backend()
        if built:
            jax.ffi.register_ffi_target(_TARGET, handler, platform=platform)
        lowering = functools.partial(_lower, True) if built else functools.partial(_refuse, platform)
        mlir.register_lowering(PRIMITIVE, lowering, platform=platform.lower())
    jax.ffi.register_ffi_target_as_batch_partitionable(_TARGET)
    PRIMITIVE.def_impl(_run)
    PRIMITIVE.def_abstract_eval(_result_types)
    batching.fancy_primitive_batchers[PRIMITIVE] = functools.partial(batching_rule, PRIMITIVE)
    ad.primitive_jvps[PRIMITIVE] = _jvp
    ad.primitive_transposes[PRIMITIVE] = _transpose


_register()
