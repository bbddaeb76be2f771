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

def xla_handler() -> object:
    """A capsule for JAX's foreign function interface."""

def gate(
    name: str, theirs: Callable[..., Any], ours: Callable[..., Any], sides: int = -1, complete: bool = False
) -> Callable[..., Any]:
    """A function that calls `ours` if the rule `name` agrees, and `theirs` if not or if `ours` returns an objection.

    Its first argument is a NumPy array of matrices, or a tuple that begins with one. Argument `sides` holds right-hand
    sides, and `complete` says that the results include a complete basis.
    """

def compute_without_lapack(
    entry: str, arrays: list[Any], core_ranks: tuple[int, ...], options: dict[str, float], /
) -> None:
    """`run` for the caller of another BLAS: on the CPU, and with threads only where they outweigh that one's."""

def attach_to_torch(
    path: str, gpu: bool, check_schema: Callable[[str], None], get_kernel: Callable[[str, str], Any], /
) -> None:
    """Registers all of Shoal's kernels, or none and raises. `path` is that of torch._C.

    `get_kernel` takes an overload and a dispatch key, and keeps its result alive.
    """

def objection(name: str, gpu: bool, complex: bool, count: int, rows: int, cols: int, sides: int, /) -> str:
    """Why the rule `name` leaves such a call to the library, or ""."""

def take_report() -> list[tuple[tuple[str, str, str, str, str], int, float]]:
    """((function, device, type, shapes, objection), calls, seconds), since it was last called."""

def detach_from_torch() -> None: ...
def overrule(serve: bool | None) -> None: ...
def note_untimed_call(name: str, gpu: bool, dtype: str, shapes: str, objection: str, /) -> None: ...
def set_reporting(on: bool, /) -> None: ...
def take_counts() -> dict[str, int]: ...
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
