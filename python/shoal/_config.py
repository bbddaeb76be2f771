"""Threads, and what this build can do."""

import operator

from . import _shoal

__all__ = ["get_num_threads", "set_num_threads", "show_config"]


def set_num_threads(threads: int) -> None:
    """Sets the number of CPU threads for all later calls. 0, the default, follows OpenMP (`OMP_NUM_THREADS`)."""
    _shoal.set_threads(operator.index(threads))


def get_num_threads() -> int:
    """Returns the number of CPU threads that a call may use."""
    return _shoal.get_threads()


def show_config() -> None:
    """Prints the version, the CPU's instruction set and threads, and the GPUs that this build can use."""
    print(f"Shoal {_shoal.version()}")
    print(f"CPU: {_shoal.cpu_instruction_set()}, {get_num_threads()} threads")
    backend = _shoal.gpu_backend()
    print("GPU: not built in" if backend == "none" else f"GPU: {backend}, {_shoal.gpu_count()} found")
