# mypy: allow-untyped-calls
"""The derivative rules as PyTorch's backward and forward modes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from .._calculus import Call, around_failures, failed_matrices, rule_for, spread
from .._operation import OPERATIONS, Array, Operation, decode
from .torch_algebra import TorchAlgebra, is_inexact, without_tangent
from .torch_memory import known_to_be_zero
from .torch_operators import NAMESPACE, Site, call_operator, mapped_axis_first, pack


def differentiate(site: Site, inputs: Sequence[Array]) -> list[Array]:
    factors = rule_for(site.operation).factors(TorchAlgebra(inputs[0]), inputs, site.options)
    return site.unpack(_Function.apply(site, *inputs, *factors))


def _pull_back(site: Site, saved: Sequence[Array], wanted: Sequence[bool], cotangents: Sequence[Array]) -> list[Array]:
    """`saved` holds the inputs, then the rule's factors, then the operator's results."""
    count, first_result = len(site.operation.inputs), len(saved) - len(site.present)
    inputs, factors, outputs = saved[:count], saved[count:first_result], site.unpack(saved[first_result:])[:-1]
    if all(g is None for g in cotangents):
        return [None] * count
    call = Call(TorchAlgebra(saved[-1]), site.name, inputs, site.options, factors, outputs, cotangents, wanted)
    rule, info = rule_for(site.operation).gradients, saved[-1]
    with torch.autocast(info.device.type, enabled=False):
        if known_to_be_zero(info):
            gradients = rule(call)
        else:
            gradients = around_failures(rule, site.operation, call, failed_matrices(site.options, info))
    if count == 1:
        return [gradients[0]]
    return [gradients[k].sum_to_size(x.shape) if wanted[k] else None for k, x in enumerate(inputs)]


class _Function(torch.autograd.Function):
    """Takes the site, the inputs and the rule's factors.

    The factors get no gradient here. They are inputs so that the gradient's own derivative flows through them.
    """

    @staticmethod
    def forward(site: Site, *tensors: Array) -> Any:
        count = len(site.operation.inputs)
        if len(tensors) == count:
            return call_operator(site, tensors)
        with torch.autocast(tensors[0].device.type, enabled=False):
            results = rule_for(site.operation).results(TorchAlgebra(tensors[0]), tensors[count:], site.options)
        return pack([x if x is None else x.clone(memory_format=torch.contiguous_format) for x in results])

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.site, *tensors = inputs
        if not rule_for(ctx.site.operation).reads_input:
            tensors[0] = None  # so that it may be freed or overwritten
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors, *output)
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
        return results, (0,) * len(results)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Array) -> Any:
        """A rule is linear in the cotangents, and its adjoint is the derivative."""
        site = ctx.site
        tangents = tangents[: len(site.operation.inputs)]
        # PyTorch turns forward mode off in here, which would make a second forward derivative zero.
        with forward_ad._set_fwd_grad_enabled(True):
            saved = [without_tangent(x) for x in ctx.saved_tensors]
            wanted = [t is not None and is_inexact(t) for t in tangents]
            results = saved[-len(site.present) :]
            zeros = {k: torch.zeros_like(x) for k, x in enumerate(results) if is_inexact(x)}

            def linear(cotangents: dict[int, Array]) -> list[Array]:
                given = [cotangents.get(k) for k in range(len(results) - 1)]
                return [g for g in _pull_back(site, saved, wanted, given) if g is not None]

            adjoint = torch.func.vjp(linear, zeros)[1]
            (derivatives,) = adjoint([t for t, want in zip(tangents, wanted, strict=True) if want])
            if not known_to_be_zero(results[-1]):
                failed = failed_matrices(site.options, results[-1])
                derivatives = {k: d.masked_fill(spread(failed, d.ndim), torch.nan) for k, d in derivatives.items()}
        return tuple(derivatives.get(k) for k in range(len(results)))


def _register_backward(operation: Operation) -> None:
    """For graphs that hold the bare operator, such as exported ones."""

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        *tensors, name, options = inputs
        ctx.site = Site.of(name, operation, tensors, decode(options))
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors, *output)

    def backward(ctx: Any, *cotangents: Array) -> Any:
        count, saved = len(operation.inputs), ctx.saved_tensors
        factors = rule_for(operation).factors(TorchAlgebra(saved[0]), saved[:count], ctx.site.options)
        saved = (*saved[:count], *factors, *saved[count:])
        return *_pull_back(ctx.site, saved, ctx.needs_input_grad[:count], cotangents[:-1]), None, None

    torch.library.register_autograd(f"shoal::{operation.entry}", backward, setup_context=setup_context, lib=NAMESPACE)


for _operation in OPERATIONS.values():
    _register_backward(_operation)
