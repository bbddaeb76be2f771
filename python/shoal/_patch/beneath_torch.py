"""Puts Shoal's kernels into PyTorch's dispatcher. They are compiled, and Python sees none of their calls."""

from typing import Any

import torch

from .. import _shoal

# The compiled code calls into these, as some thread may still do after detach().
_KERNELS: dict[tuple[str, str, str], Any] = {}


def _check_schema(expected: str) -> None:
    schema = getattr(torch.ops.aten, expected.partition("(")[0]).default._schema
    if str(schema) != f"aten::{expected}":
        raise RuntimeError(f"it has {schema}, not aten::{expected}")


def _kernel(overload: str, key: str) -> Any:
    kernel = torch.library.get_kernel(f"aten::{overload}", key)
    _KERNELS[overload, key, repr(kernel)] = kernel
    return kernel


def attach() -> None:
    backend = "hip" if torch.version.hip else "cuda" if torch.version.cuda else None
    _shoal.attach_to_torch(torch._C.__file__, backend == _shoal.gpu_backend(), _check_schema, _kernel)


def detach() -> None:
    _shoal.detach_from_torch()
