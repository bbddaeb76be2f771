# mypy: allow-untyped-calls
"""JAX, as the derivative rules use it."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .._calculus import Algebra, Test, spread
from .._operation import Array, Shape

# A rule must be linear for JAX to transpose it, so these three are declared to be.
_UNDEFINED, _GATE = Primitive("shoal_undefined"), Primitive("shoal_gate")
_VETO = Primitive("shoal_veto")
_VETO.multiple_results = True
_IN_EVERY_MAPPING = Primitive("shoal_in_every_mapping")


def _batching_rule(
    primitive: Primitive, axis: Any, operands: Sequence[Array], axes: Sequence[Any], **parameters: Any
) -> Any:
    """For a primitive that takes any leading axes, the same for all operands."""
    mapped = any(k is not None for k in axes)
    if mapped:
        operands = [
            batching.bdim_at_front(x, k, axis.size, mesh_axis=axis.explicit_mesh_axis)
            for x, k in zip(operands, axes, strict=True)
        ]
    results, place = primitive.bind(*operands, **parameters), 0 if mapped else None
    return results, [place] * len(results) if primitive.multiple_results else place


def _undefined(x: Array, *, rank: int, core: Shape, dtype: Any) -> Array:
    """From each matrix of that rank, an array of the shape `core`: an infinite slope, like its transpose."""
    used = (abs(x) > 0).any(tuple(range(x.ndim - rank, x.ndim)))
    term = jnp.where(used, jnp.nan, 0).astype(dtype)
    return jnp.broadcast_to(spread(term, term.ndim + len(core)), term.shape + core)


def _undefined_type(x: Any, *, rank: int, core: Shape, dtype: Any) -> Any:
    depth = x.ndim - rank
    sharding = x.sharding.update(spec=jax.P(*tuple(x.sharding.spec)[:depth]))
    return x.update(shape=x.shape[:depth] + core, dtype=dtype, weak_type=False, sharding=sharding)


def _transpose_undefined(g: Array, x: Any, *, rank: int, core: Shape, dtype: Any) -> list[Array]:
    return [_UNDEFINED.bind(g, rank=len(core), core=x.aval.shape[x.aval.ndim - rank :], dtype=x.aval.dtype)]


def _veto(*operands: Array, test: Test, count: int, depth: int, cores: Any) -> list[Array]:
    """From `count` arrays and the cotangents, the term. Its transpose, which has their `cores`, gives zeros."""
    first = operands[0]
    if cores:
        return [
            jnp.broadcast_to(
                spread(jnp.zeros_like(operands[-1], dtype), first.ndim - 1 + len(core)), first.shape[:-1] + core
            )
            for core, dtype in cores
        ]
    return [jnp.where(test(jnp, depth, *operands), jnp.nan, 0).astype(first.dtype)]


def _veto_types(first: Any, *others: Any, cores: Any, **_: Any) -> list[Any]:
    like, rank = (others[-1], 0) if cores else (first, 1)
    return [_undefined_type(like, rank=rank, core=core, dtype=dtype) for core, dtype in cores or [((), first.dtype)]]


def _transpose_veto(given: Sequence[Any], *operands: Any, cores: Any, **parameters: Any) -> list[Array]:
    count, absent = parameters["count"], [isinstance(g, ad.Zero) for g in given]
    if absent[0] or (cores and all(absent[1:])):
        return [None] * len(operands)
    batch = operands[0].ndim - 1
    other = () if cores else tuple((x.aval.shape[batch:], x.aval.dtype) for x in operands[count:])
    return [
        *[None] * count,
        *_VETO.bind(*operands[:count], *map(ad.instantiate_zeros, given), cores=other, **parameters),
    ]


def _veto_derivative(primals: Sequence[Array], _: Sequence[Array], **parameters: Any) -> Any:
    results = _VETO.bind(*primals, **parameters)
    return results, [ad.Zero(jax.typeof(x).to_tangent_aval()) for x in results]


def _gate(mask: Array, x: Array, *, passes: bool) -> Array:
    """Zero within the mask, or the identity. Of two gates in a row only the last need act, in either direction."""
    return x if passes else jnp.where(spread(mask, x.ndim), 0, x)


def _transpose_gate(g: Array, mask: Array, _: Any, *, passes: bool) -> list[Array]:
    return [None, None if isinstance(g, ad.Zero) else _GATE.bind(mask, g, passes=not passes)]


def _map_mask(operands: Sequence[Array], axes: Sequence[Any]) -> Any:
    mask, x = operands
    if axes[1] is None:
        return _IN_EVERY_MAPPING.bind(mask.all(axes[0]), x), None
    return _IN_EVERY_MAPPING.bind(mask, x), axes[0]


for _primitive, _function in ((_UNDEFINED, _undefined), (_GATE, _gate), (_VETO, _veto)):
    _primitive.def_impl(_function)
    mlir.register_lowering(_primitive, mlir.lower_fun(_function, multiple_results=_primitive.multiple_results))
    batching.fancy_primitive_batchers[_primitive] = functools.partial(_batching_rule, _primitive)
_UNDEFINED.def_abstract_eval(_undefined_type)
ad.deflinear2(_UNDEFINED, _transpose_undefined)
_VETO.def_abstract_eval(_veto_types)
ad.primitive_jvps[_VETO], ad.primitive_transposes[_VETO] = _veto_derivative, _transpose_veto
_GATE.def_abstract_eval(lambda mask, x, passes: x)
ad.defjvp(_GATE, None, lambda t, mask, _, passes: _GATE.bind(mask, t, passes=passes))
ad.primitive_transposes[_GATE] = _transpose_gate
_IN_EVERY_MAPPING.def_impl(lambda mask, x: mask)
_IN_EVERY_MAPPING.def_abstract_eval(lambda mask, x: mask)
mlir.register_lowering(_IN_EVERY_MAPPING, lambda _context, mask, x: [mask])
batching.primitive_batchers[_IN_EVERY_MAPPING] = _map_mask


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _kink(_order: int, x: Array, mask: Array) -> Array:
    """Plain ones until it is differentiated, so that XLA drops what computes the mask."""
    return jnp.ones_like(x * mask)


@_kink.defjvp
def _kink_derivative(order: int, primals: Sequence[Array], tangents: Sequence[Array]) -> Any:
    return jax.jvp(lambda x: Algebra.kink(ALGEBRA, x, primals[1], order), primals[:1], tangents[:1])


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _with_derivative(_derivative: Callable[..., Array], value: Array, _x: Array) -> Array:
    return value


@_with_derivative.defjvp
def _given_derivative(derivative: Callable[..., Array], primals: Sequence[Array], tangents: Sequence[Array]) -> Any:
    with jax.default_matmul_precision("highest"):
        return _with_derivative(derivative, *primals), derivative(ALGEBRA, primals[1], tangents[1])


class JaxAlgebra(Algebra):
    xp = jnp
    move_axes = staticmethod(jnp.moveaxis)
    fuses, cholesky_symmetrizes = True, False

    def eye(self, *lengths: int, dtype: Any) -> Array:
        return jnp.eye(*lengths, dtype=dtype)  # type: ignore[misc, arg-type]

    def join(self, parts: Sequence[Array], axis: int) -> Array:
        return jnp.concatenate(parts, axis)

    def constant(self, x: Array) -> Array:
        return jax.lax.stop_gradient(x)

    def may_move(self, cotangent: Array) -> bool:
        return True

    def known_to_be_empty(self, mask: Array) -> bool:
        return False

    def in_every_mapping(self, failed: Array, x: Array) -> Array:
        return _IN_EVERY_MAPPING.bind(failed, self.constant(x))

    def can_merge_batch(self, x: Array) -> bool:
        return not any(jax.typeof(x).sharding.spec)

    def kink(self, x: Array, mask: Array, order: int = 1) -> Array:
        return _kink(order, x, mask)

    def with_derivative(self, value: Array, x: Array, derivative: Callable[[Algebra, Array, Array], Array]) -> Array:
        return _with_derivative(derivative, value, x)

    def veto(self, test: Test, arrays: Sequence[Array], cotangents: Sequence[Array], like: Array) -> Array:
        (term,) = _VETO.bind(*arrays, *cotangents, test=test, count=len(arrays), depth=arrays[0].ndim - 1, cores=())
        return spread(term, like.ndim)

    def undefined(self, cotangents: Sequence[Array], depth: int, like: Array, mask: Array = None) -> Array:
        core, dtype = like.shape[depth:], like.dtype
        first, *others = (_UNDEFINED.bind(g, rank=g.ndim - depth, core=core, dtype=dtype) for g in cotangents)
        return sum(others, first)


class _GatedAlgebra(JaxAlgebra):
    """For a call with one input, which no two matrices share. It masks failures in one pass and not in three."""

    def entering(self, failed: Array, x: Array, cotangent: bool) -> Array:
        return _GATE.bind(failed, x, passes=True)

    def leaving(self, failed: Array, gradient: Array, cotangents: Sequence[Array]) -> Array:
        absent = jnp.where(spread(failed, gradient.ndim), self.undefined(cotangents, failed.ndim, gradient), 0)
        return _GATE.bind(failed, gradient, passes=False) + absent


ALGEBRA, GATED_ALGEBRA = JaxAlgebra(), _GatedAlgebra()
