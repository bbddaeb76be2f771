"""Linear systems, whose right-hand side may be one vector."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._dispatch import as_array, run
from .._operation import Array, Operation, Options


class SolutionExResult(NamedTuple):
    solution: Array
    info: Array


def run_system(
    name: str, operation: Operation, matrices: Sequence[Any], b: Any, options: Options, check: bool
) -> SolutionExResult:
    """Runs an operation whose last input is `b`. A 1-D `b` is a column, or a row with the option "right"."""
    b = as_array(b)
    if b.ndim != 1:
        return SolutionExResult(*run(name, operation, (*matrices, b), options, check))
    row = options.get("right")
    x, info = run(name, operation, (*matrices, b[None, :] if row else b[:, None]), options, check)
    return SolutionExResult(x[..., 0, :] if row else x[..., 0], info)
