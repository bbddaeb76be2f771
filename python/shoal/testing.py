"""Forces and reports the methods that calls run, for tests and benchmarks. This module is not stable."""

from collections.abc import Iterator
from contextlib import contextmanager

from . import _shoal
from ._shoal import gpu_backend, gpu_count, last_path

__all__ = ["forced", "gpu_backend", "gpu_count", "last_path"]

_INSTRUCTION_SETS = ("auto", "scalar", "baseline", "avx2", "avx512")


@contextmanager
def forced(methods: str = "", isa: str = "auto", *, emulated_gpu: bool = False) -> Iterator[None]:
    """Calls in every thread take `methods`, such as "lapack" or "cholesky:team eigh:block", wherever those fit.

    `emulated_gpu` runs NumPy arrays through the GPU kernels.
    """
    _shoal.force(methods, _INSTRUCTION_SETS.index(isa), emulated_gpu)
    try:
        yield
    finally:
        _shoal.force()
