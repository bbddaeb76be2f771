# mypy: allow-untyped-calls
"""torch.ops.shoal: a custom operator for each operation in the table.

An operator takes the operation's inputs, the name that its errors begin with, and its encoded options. It returns all
outputs and then info; one that is absent is an empty tensor.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from .._operation import INT32, OPERATIONS, Array, DType, Operation, Options, Shape, decode, encode
from .torch_memory import TENSORS

NAMESPACE = torch.library.Library("shoal", "DEF")


@dataclass(slots=True)
class Site:
    """What a call has beside its tensors. Not a tuple, since torch.func would take that apart."""

    name: str
    operation: Operation
    dtype: DType
    options: Options
    direct: bool = False  # the inputs are plain memory, and nothing but autograd watches

    def unpack(self, inputs: Sequence[Array], results: Sequence[Array]) -> list[Array]:
        """The operator's results, with None for those that are absent."""
        shapes = self.operation.remembered_plan(self.name, inputs, self.dtype, self.options).shapes
        return [None if shape is None else x for x, shape in zip(results, shapes, strict=True)]

    def call_operator(self, inputs: Sequence[Array]) -> list[Array]:
        operator = getattr(torch.ops.shoal, self.operation.entry).default
        return self.unpack(inputs, operator(*inputs, self.name, encode(self.options)))


def _pack(results: Sequence[Array], batch: Shape, like: Array) -> tuple[Array, ...]:
    return tuple(TENSORS.empty((*batch, 0), INT32, like) if x is None else x for x in results)


def _kernel(operation: Operation, *arguments: Any) -> tuple[Array, ...]:
    *inputs, name, options = arguments
    call = (inputs, TENSORS.dtype(inputs[0]), decode(options))
    return _pack(TENSORS.apply(name, operation, *call)[0], operation.remembered_plan(name, *call).batch, inputs[0])


def _fake_kernel(operation: Operation, *arguments: Any) -> tuple[Array, ...]:
    *inputs, name, options = arguments
    batch, shapes, dtypes = operation.checked_plan(name, inputs, TENSORS.dtype(inputs[0]), decode(options))
    results = [None if shape is None else TENSORS.empty(shape, dtypes[k], inputs[0]) for k, shape in enumerate(shapes)]
    return _pack(results, batch, inputs[0])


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
