"""One adapter for each array library. A library is imported only when one of its arrays appears."""

import functools
import importlib

from .base import Library
from .host import HOST

__all__ = ["HOST", "Library", "library_of"]

# By the package that defines an array's class.
_ADAPTERS = {"torch": "torch", "cupy": "cupy", "jax": "jax", "jaxlib": "jax", "dask": "dask"}


def library_of(x: object) -> Library:
    """HOST for NumPy arrays, and for anything else that NumPy may be able to convert."""
    return _library_of_type(type(x))  # type: ignore[arg-type]


@functools.lru_cache(maxsize=64)
def _library_of_type(kind: type) -> Library:
    for base in kind.__mro__:
        if adapter := _ADAPTERS.get(base.__module__.partition(".")[0]):
            library: Library = importlib.import_module(f".{adapter}", __name__).LIBRARY
            if issubclass(kind, library.array_types):
                return library
    return HOST
