"""One adapter for each array library. A library is imported only when one of its arrays appears."""

import functools
import importlib
import sys

from .. import _shoal
from .base import ChunkedLibrary, Library
from .host import HOST
from .masks import is_masked_type

__all__ = ["HOST", "AnyLibrary", "library_of"]

AnyLibrary = Library | ChunkedLibrary

# By the package that defines an array's class.
_ADAPTERS = {"torch": "torch", "cupy": "cupy", "jax": "jax", "jaxlib": "jax", "dask": "dask"}


def library_of(x: object) -> AnyLibrary:
    """HOST for NumPy arrays, and for anything else that NumPy may be able to convert."""
    return _library_of_type(type(x))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=64)
def _library_of_type(kind: type) -> AnyLibrary:
    if is_masked_type(kind):
        return HOST  # whose arguments are searched for masks
    for base in kind.__mro__:
        if adapter := _ADAPTERS.get(base.__module__.partition(".")[0]):
            if (module := f"{__name__}.{adapter}") not in sys.modules:
                _shoal.import_undisturbed(module)  # it registers operators, which can be done only once
            library: AnyLibrary = importlib.import_module(module).LIBRARY
            if issubclass(kind, library.array_types):
                return library
    return HOST
