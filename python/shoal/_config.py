"""Threads, scratch memory, and what this build can do."""

import numbers
import operator
import sys

from . import _gpu_support, _native, _shoal

__all__ = ["get_num_threads", "get_scratch_limit", "set_num_threads", "set_scratch_limit", "show_config"]


def set_num_threads(threads: int) -> None:
    """Sets the number of CPU threads for all later calls. 0, the default, follows OpenMP (`OMP_NUM_THREADS`)."""
    _shoal.set_threads(operator.index(threads))


def get_num_threads() -> int:
    """Returns the number of CPU threads that a call may use."""
    return _shoal.get_threads()


def set_scratch_limit(bytes: int) -> None:
    """Later calls work in chunks so as to hold at most this much scratch memory each, or what one matrix needs.

    It holds on every device and in every thread, and for functions that JAX or PyTorch has compiled already. The
    default is 1 GiB.
    """
    if not isinstance(bytes, numbers.Integral):
        raise TypeError(f"set_scratch_limit: bytes must be an integer, got {bytes!r}")
    if not 0 <= bytes <= sys.maxsize:
        raise ValueError(f"set_scratch_limit: bytes must be from 0 to {sys.maxsize}, got {bytes}")
    _shoal.set_scratch_cap(int(bytes))


def get_scratch_limit() -> int:
    """Returns the bytes of scratch memory that a call may hold."""
    return _shoal.get_scratch_cap()


def show_config() -> None:
    """Prints the version, the CPU's instruction set and threads, and the GPUs that this build can use."""
    print(f"Shoal {_shoal.version()}")
    print(f"CPU: {_shoal.cpu_instruction_set()}, {get_num_threads()} threads")
    backend = _shoal.gpu_backend()
    if backend != "none":
        print(f"GPU: {backend}, {_shoal.gpu_count()} found")
    elif series := _native.driver_series():
        print(f"GPU: not built in, but there is an NVIDIA driver; {_gpu_support.remedy(series)}")
    else:
        print("GPU: not built in")
