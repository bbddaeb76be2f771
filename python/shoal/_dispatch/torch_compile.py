# mypy: allow-untyped-calls
"""Calls under torch.compile. Imported while Dynamo reads the first one.

Dynamo puts the call into its graph unread. The stage after it runs the call on fake tensors, and so records the
conversions, the custom operator and the derivative rule.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from .._libraries import torch as _  # noqa: F401  (defines the operators before any fake tensor exists)
from .._operation import OPERATIONS, Array, Operation, Options, Out, decode, encode
from .route import route
from .views import ViewName

_run_outside_graph = torch.compiler.disable(route)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def _run_in_graph(
    name: str,
    entry: str,
    inputs: list[Any],
    keys: list[str],
    values: list[float],
    check: bool,
    out: Out,
    view: ViewName,
) -> list[Array]:
    options = decode(encode(dict(zip(keys, values, strict=True))))  # makes symbolic numbers constants
    return route(name, OPERATIONS[entry], inputs, options, check, out, view, waits=False)


def record(
    name: str, operation: Operation, inputs: Sequence[Any], options: Options, check: bool, out: Out, view: ViewName
) -> list[Array]:
    results: list[Array]
    if any(isinstance(x, torch.Tensor) for x in inputs):
        if forward_ad._current_level >= 0:
            # The graph raises when it runs. An exception while it is traced would only make Dynamo skip the function.
            message = f"{name}: forward-mode derivatives do not work under torch.compile; run it eagerly"
            torch._assert_async(torch.zeros((), dtype=torch.bool, device="cpu"), message)
            inputs = [x.detach() if isinstance(x, torch.Tensor) else x for x in inputs]
        out = [*out] if isinstance(out, (tuple, list)) else out
        results = _run_in_graph(name, operation.entry, [*inputs], [*options], [*options.values()], check, out, view)
    else:
        results = _run_outside_graph(name, operation, inputs, options, check, out, view)
    return results
