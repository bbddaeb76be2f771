"""Takes a call from the public functions to the array library of its arguments."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import failure
from .._libraries import HOST, library_of
from .._libraries.host import SHORTCUT
from .._libraries.masks import has_mask
from .._operation import Array, Operation, Options, Out
from .route import route
from .views import VIEWS, ViewName


def run(
    name: str,
    operation: Operation,
    inputs: Sequence[Any],
    options: Options,
    check: bool,
    out: Out = None,
    view: ViewName = None,
) -> list[Array]:
    """Returns the outputs, None for an absent one, and then info.

    With `check`, a failed matrix raises, and info is of no use. `out` holds the outputs that are present and, without
    `check`, info. `view` is how the caller sees the first output, in `out` too.
    """
    if "torch._dynamo" in sys.modules and _in_torch_compile():  # the first test saves a call
        from .torch_compile import record

        return record(name, operation, inputs, options, check, out, view)
    if out is not None or (results := SHORTCUT.run(name, operation.entry, inputs, options, check)) is None:
        return route(name, operation, inputs, options, check, out, view)
    if check and results[-1] is not None:
        raise failure(name, operation, results[-1])
    if view:
        results[0] = VIEWS[view].show(results[0])
    return results


def as_array(x: Any) -> Array:
    """x if it is an array of a known library, else a NumPy array: for looking at shapes before `run`.

    What has a mask keeps one, for `run` to refuse.
    """
    if type(x) is np.ndarray:
        return x
    if _in_torch_compile():
        return x if isinstance(x, (sys.modules["torch"].Tensor, np.ndarray)) else np.asarray(x)
    if library_of(x) is not HOST:
        return x
    if has_mask(x) or has_mask(x := np.asanyarray(x)):
        return np.ma.MaskedArray(np.array(x, object)) if isinstance(x, list | tuple) else x
    return np.asarray(x)


def _in_torch_compile() -> bool:
    """Whether Dynamo is reading this code, rather than Python running it."""
    return "torch._dynamo" in sys.modules and bool(sys.modules["torch"].compiler.is_dynamo_compiling())
