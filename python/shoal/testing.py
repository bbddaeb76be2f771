"""Forces and reports the way that calls run, for tests and benchmarks. This module is not stable."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import _shoal
from ._shoal import gpu_backend, gpu_count, last_path

__all__ = ["forced", "gpu_backend", "gpu_count", "last_path"]

_WAYS = ("auto", "lane", "team", "block", "provider")
_INSTRUCTION_SETS = ("auto", "scalar", "baseline", "avx2", "avx512")


@contextmanager
def forced(way: str = "auto", isa: str = "auto", *, emulated_gpu: bool = False) -> Iterator[None]:
    """Calls in every thread take `way` where it can serve. `emulated_gpu` runs NumPy arrays through the GPU kernels."""
    _shoal.force(_WAYS.index(way), _INSTRUCTION_SETS.index(isa), emulated_gpu)
    try:
        yield
    finally:
        _shoal.force()
