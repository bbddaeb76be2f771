# mypy: allow-untyped-calls
"""The derivative rules as PyTorch's backward and forward modes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from .._calculus import Call, around_failures, failed_matrices, rule_for, spread
from .._operation import OPERATIONS, Array, Operation, decode
from .torch_algebra import TorchAlgebra, is_inexact, without_autocast, without_tangent
from .torch_memory import TENSORS, is_plain, known_to_be_zero, mark_as_zero
from .torch_operators import NAMESPACE, Site, mapped_axis_first


def differentiate(site: Site, inputs: Sequence[Array]) -> list[Array]:
    rule = rule_for(site.operation)
    factors = rule.factors(TorchAlgebra(inputs[0]), inputs, site.options) if rule.factors else ()
    return list((_DirectFunction if site.direct else _Function).apply(site, *inputs, *factors))


def _pull_back(site: Site, saved: Sequence[Array], wanted: Sequence[bool], cotangents: Sequence[Array]) -> list[Array]:
    """`saved` holds the inputs, then the rule's factors, then the outputs and info."""
    operation, info = site.operation, saved[-1]
    count, first_output = len(operation.inputs), len(saved) - len(operation.outputs) - 1
    inputs, factors, outputs = saved[:count], saved[count:first_output], saved[first_output:-1]
    if all(g is None for g in cotangents):
        return [None] * count
    like = inputs[0] if info is None else info
    plain = site.direct and all(g is None or is_plain(g) for g in cotangents)
    call = Call(TorchAlgebra(like, plain), site.name, inputs, site.options, factors, outputs, cotangents, wanted)
    rule = rule_for(operation).gradients
    with without_autocast(like):
        if info is None or known_to_be_zero(info):
            gradients = rule(call)
        else:
            gradients = around_failures(rule, operation, call, failed_matrices(site.options, info))
    if count == 1:
        return [gradients[0]]
    return [_summed(gradients[k], x.shape) if wanted[k] else None for k, x in enumerate(inputs)]


def _summed(gradient: Array, shape: torch.Size) -> Array:
    return gradient if gradient.shape == shape else gradient.sum_to_size(shape)


def _save(ctx: Any, site: Site, tensors: Sequence[Array], results: Sequence[Array]) -> None:
    rule = rule_for(site.operation)
    # What the rule does not read may be freed or overwritten.
    saved = [*tensors, *results] if rule.reads_outputs else [*tensors, *[None] * (len(results) - 1), results[-1]]
    if not rule.reads_input:
        saved[0] = None
    ctx.site = site
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*saved)


def _from_factors(site: Site, factors: Sequence[Array]) -> tuple[Array, ...]:
    with without_autocast(factors[0]):
        results = rule_for(site.operation).results(TorchAlgebra(factors[0]), factors, site.options)
    return tuple(x if x is None else x.clone(memory_format=torch.contiguous_format) for x in results)


class _Function(torch.autograd.Function):
    """Takes the site, the inputs and the rule's factors.

    The factors get no gradient here. They are inputs so that the gradient's own derivative flows through them.
    """

    @staticmethod
    def forward(site: Site, *tensors: Array) -> Any:
        count = len(site.operation.inputs)
        return tuple(site.call_operator(tensors)) if len(tensors) == count else _from_factors(site, tensors[count:])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        site, *tensors = inputs
        _save(ctx, site, tensors, output)
        ctx.save_for_forward(*tensors, *output)

    @staticmethod
    def backward(ctx: Any, *cotangents: Array) -> Any:
        count, saved = len(ctx.site.operation.inputs), ctx.saved_tensors
        gradients = _pull_back(ctx.site, saved, ctx.needs_input_grad[1 : count + 1], cotangents[:-1])
        return None, *gradients, *[None] * (len(saved) - len(cotangents) - count)

    @staticmethod
    def vmap(_: Any, axes: Sequence[Any], site: Site, *tensors: Array) -> Any:
        count = len(site.operation.inputs)
        inputs = mapped_axis_first(site.operation, tensors[:count], axes[1:])
        factors = [x.movedim(axis, 0) for x, axis in zip(tensors[count:], axes[1 + count :], strict=True)]
        results = _Function.apply(site, *inputs, *factors)
        return results, tuple(None if x is None else 0 for x in results)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Array) -> Any:
        """A rule is linear in the cotangents, and its adjoint is the derivative."""
        site = ctx.site
        tangents = tangents[: len(site.operation.inputs)]
        # PyTorch turns forward mode off in here, which would make a second forward derivative zero.
        with forward_ad._set_fwd_grad_enabled(True):
            saved = [without_tangent(x) for x in ctx.saved_tensors]
            wanted = [t is not None and is_inexact(t) for t in tangents]
            *outputs, info = saved[-len(site.operation.outputs) - 1 :]
            zeros = {k: torch.zeros_like(x) for k, x in enumerate(outputs) if x is not None and is_inexact(x)}

            def linear(cotangents: dict[int, Array]) -> list[Array]:
                given = [cotangents.get(k) for k in range(len(outputs))]
                return [g for g in _pull_back(site, saved, wanted, given) if g is not None]

            adjoint = torch.func.vjp(linear, zeros)[1]
            (derivatives,) = adjoint([t for t, want in zip(tangents, wanted, strict=True) if want])
            if info is not None and not known_to_be_zero(info):
                failed = failed_matrices(site.options, info)
                derivatives = {k: d.masked_fill(spread(failed, d.ndim), torch.nan) for k, d in derivatives.items()}
        return tuple(derivatives.get(k) for k in range(len(outputs) + 1))


class _DirectFunction(torch.autograd.Function):
    """The same around the dispatcher. PyTorch applies this form, which transforms cannot take, in far less time."""

    @staticmethod
    def forward(ctx: Any, site: Site, *tensors: Array) -> Any:
        count = len(site.operation.inputs)
        if len(tensors) == count:
            results, may_have_failed = TENSORS.apply(site.name, site.operation, tensors, site.dtype, site.options)
        else:
            results, may_have_failed = list(_from_factors(site, tensors[count:])), not known_to_be_zero(tensors[-1])
        if not may_have_failed and results[-1] is not None:
            mark_as_zero(results[-1])
        _save(ctx, site, tensors, results)
        if forward_ad._current_level >= 0:
            ctx.save_for_forward(*tensors, *results)
        return tuple(results)

    backward = staticmethod(_Function.backward)
    jvp = staticmethod(_Function.jvp)


def _register_backward(operation: Operation) -> None:
    """For graphs that hold the bare operator, such as exported ones."""

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        *tensors, name, options = inputs
        ctx.site = Site(name, operation, TENSORS.dtype(tensors[0]), decode(options))
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors, *ctx.site.unpack(tensors, output))

    def backward(ctx: Any, *cotangents: Array) -> Any:
        count, saved, rule = len(operation.inputs), ctx.saved_tensors, rule_for(operation)
        factors = rule.factors(TorchAlgebra(saved[0]), saved[:count], ctx.site.options) if rule.factors else ()
        saved = (*saved[:count], *factors, *saved[count:])
        return *_pull_back(ctx.site, saved, ctx.needs_input_grad[:count], cotangents[:-1]), None, None

    torch.library.register_autograd(f"shoal::{operation.entry}", backward, setup_context=setup_context, lib=NAMESPACE)


for _operation in OPERATIONS.values():
    _register_backward(_operation)
