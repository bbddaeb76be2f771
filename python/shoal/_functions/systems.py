"""Linear systems, whose right-hand side may be one vector."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._dispatch import as_array, run
from .._operation import Array, Operation, Options, Out


class SolutionExResult(NamedTuple):
    solution: Array
    info: Array


def run_system(
    name: str, operation: Operation, matrices: Sequence[Any], b: Any, options: Options, check: bool, out: Out
) -> list[Array]:
    """Runs an operation whose last input is `b`. A 1-D `b` is a column, or a row with the option "right"."""
    b = as_array(b)
    if b.ndim != 1:
        return run(name, operation, (*matrices, b), options, check, out)
    if options.get("right"):
        return run(name, operation, (*matrices, b[None, :]), options, check, out, "row")
    return run(name, operation, (*matrices, b[:, None]), options, check, out, "column")
