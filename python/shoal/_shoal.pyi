from collections.abc import Callable, Sequence
from typing import Any

LARGE_BYTES_TIMES_ORDER: float  # from here on, a call on the CPU may go on writing after an interruption has ended it

def run(
    name: str,
    entry: str,
    arrays: list[Any],
    core_ranks: tuple[int, ...],
    options: dict[str, float],
    device: int,
    stream: int,
    allocate: Callable[[int], Any] | None,
) -> bool:
    """Runs `entry` of the C ABI on the inputs, outputs and info in `arrays`; error messages start with `name`.

    `device` is -1 for the CPU. Returns False if it is known that no matrix failed.
    """

class Shortcut:
    """Whole calls on NumPy arrays.

    `planner(name, entry, inputs, options)` is asked once for each set of shapes, types and options. It gives the core
    ranks, the results' shapes and types as tuples, and the number of matrices; or None if an input must be converted.
    """

    def __init__(self, planner: Callable[..., tuple[Any, ...] | None], /) -> None: ...
    def run(
        self, name: str, entry: str, inputs: Sequence[Any], options: dict[str, float], check: bool, /
    ) -> list[Any] | None:
        """The outputs and info, which with `check` is None unless a matrix failed. None if it cannot take the call."""

def validate(name: str, entry: str, operands: list[tuple[int, int, int] | None], options: dict[str, float], /) -> None:
    """Raises what `run` would for inputs and outputs of these (shoal_dtype, rows, columns)."""

def leaf_types(x: object, /) -> list[type]:
    """The distinct types in nested lists and tuples but for float, or that of x if it is neither."""

def import_undisturbed(name: str, /) -> None:
    """Imports a module where Ctrl-C cannot leave it half run."""

def is_working() -> bool:
    """Whether some thread is inside the library, as one may be in LAPACK after an interruption."""

def xla_handler() -> object | None:
    """A capsule for JAX's foreign function interface, or None in a build without it."""

def set_scratch_cap(bytes: int, /) -> None: ...
def get_scratch_cap() -> int: ...
def set_threads(threads: int, /) -> None: ...
def get_threads() -> int: ...
def force(methods: str = "", isa: int = 0, host_is_gpu: bool = False) -> None: ...
def last_path() -> str: ...
def version() -> str: ...
def gpu_backend() -> str: ...
def gpu_count() -> int: ...
def cpu_instruction_set() -> str: ...
