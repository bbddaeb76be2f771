"""Shoal behind other libraries' linalg functions."""

import sys
from collections import Counter
from typing import Any, Self

from . import numpy_linalg

__all__ = ["Patch", "patch"]


class Patch:
    """What `patch` returns. As a context manager, it calls `undo` at the end.

    Attributes:
        calls: How many calls Shoal has computed, by names such as "numpy.linalg.eigh".
    """

    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()
        self._originals: list[tuple[Any, str, Any]] = []

    def _install(self) -> None:
        replacements = numpy_linalg.replacements(self.calls)
        if "torch" in sys.modules:
            from . import torch_linalg

            replacements += torch_linalg.replacements(self.calls)
        for module, name, replacement in replacements:
            self._originals.append((module, name, getattr(module, name)))
            setattr(module, name, replacement)

    def _remove(self) -> None:
        while self._originals:
            setattr(*self._originals.pop())

    def undo(self) -> None:
        """Gives the libraries their own functions back, unless another patch is still in effect."""
        if self in _ACTIVE:
            _ACTIVE[-1]._remove()
            _ACTIVE.remove(self)
            if _ACTIVE:
                _ACTIVE[-1]._install()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()


_ACTIVE: list[Patch] = []  # only the last is installed, so they can be undone in any order


def patch() -> Patch:
    """Puts Shoal behind `numpy.linalg` and, if PyTorch has been imported, `torch.linalg`, in the whole process.

    NumPy's calls are computed in double precision, as NumPy does. Arguments that Shoal does not cover and matrices that
    fail go to the library's own code, so its exceptions and its treatment of NaN stay as they are.
    """
    if _ACTIVE:
        _ACTIVE[-1]._remove()
    _ACTIVE.append(Patch())
    _ACTIVE[-1]._install()
    return _ACTIVE[-1]
