# mypy: allow-untyped-calls
"""torch.ops.shoal: a custom operator for each operation in the table.

An operator takes the operation's inputs, the name that its errors begin with, and its encoded options. It returns all
outputs and then info; an output that the options leave out is an empty tensor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import torch

from .._operation import OPERATIONS, Array, Operation, Options, decode, encode
from .torch_memory import TENSORS, TO_TORCH

NAMESPACE = torch.library.Library("shoal", "DEF")


@dataclass(frozen=True)
class Site:
    """What a call has beside its tensors. Not a tuple, since torch.func would take that apart."""

    name: str
    operation: Operation
    options: Options
    present: tuple[bool, ...]  # of the outputs and info

    @classmethod
    def of(cls, name: str, operation: Operation, inputs: Sequence[Array], options: Options) -> Self:
        plan = operation.plan(name, inputs, TENSORS.dtype(inputs[0]), options)
        return cls(name, operation, options, tuple(shape is not None for shape in plan.shapes))

    def unpack(self, results: Sequence[Array]) -> list[Array]:
        return [x if present else None for x, present in zip(results, self.present, strict=True)]


def pack(results: Sequence[Array]) -> tuple[Array, ...]:
    info = results[-1]
    return tuple(info.new_empty((*info.shape, 0)) if x is None else x for x in results)


def call_operator(site: Site, inputs: Sequence[Array]) -> Any:
    return getattr(torch.ops.shoal, site.operation.entry).default(*inputs, site.name, encode(site.options))


def _kernel(operation: Operation, *arguments: Any) -> tuple[Array, ...]:
    *inputs, name, options = arguments
    return pack(TENSORS.apply(name, operation, inputs, TENSORS.dtype(inputs[0]), decode(options))[0])


def _fake_kernel(operation: Operation, *arguments: Any) -> tuple[Array, ...]:
    *inputs, name, options = arguments
    _, shapes, dtypes = operation.checked_plan(name, inputs, TENSORS.dtype(inputs[0]), decode(options))
    empty = inputs[0].new_empty
    return pack([None if shape is None else empty(shape, dtype=TO_TORCH[dtypes[k]]) for k, shape in enumerate(shapes)])


def mapped_axis_first(operation: Operation, inputs: Sequence[Array], axes: Sequence[int | None]) -> list[Array]:
    """Makes the axis of a vmap the first batch axis, over which the inputs that lack it broadcast."""
    moved = list(inputs)
    depths = {k: x.ndim - operation.ranks[k] - (axes[k] is not None) for k, x in enumerate(inputs) if x is not None}
    for k, depth in depths.items():
        if axes[k] is not None:
            moved[k] = inputs[k].movedim(axes[k], 0)[(slice(None),) + (None,) * (max(depths.values()) - depth)]
    return moved


def _mapped_kernel(operation: Operation, _: Any, axes: Sequence[int | None], *arguments: Any) -> tuple[Any, Any]:
    inputs = mapped_axis_first(operation, arguments[:-2], axes)
    results = getattr(torch.ops.shoal, operation.entry).default(*inputs, *arguments[-2:])
    return results, (0,) * len(results)


def _define(operation: Operation) -> None:
    inputs = ", ".join(f"Tensor{'?' * operand.optional} {operand.name}" for operand in operation.inputs)
    outputs = ", ".join(["Tensor"] * (len(operation.outputs) + 1))
    schema = f"{operation.entry}({inputs}, str name, str options) -> ({outputs})"
    qualified = f"shoal::{operation.entry}"
    NAMESPACE.define(schema, tags=(torch.Tag.pt2_compliant_tag, torch.Tag.flexible_layout))
    NAMESPACE.impl(operation.entry, partial(_kernel, operation), "CompositeExplicitAutograd")
    torch.library.register_fake(qualified, partial(_fake_kernel, operation), lib=NAMESPACE)
    torch.library.register_vmap(qualified, partial(_mapped_kernel, operation), lib=NAMESPACE)


for _operation in OPERATIONS.values():
    _define(_operation)
