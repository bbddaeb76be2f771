"""Tells when modules have been imported. `shoal patch` loads this file alone, so it imports nothing of the package."""

import itertools
import sys
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


class Watcher:
    """A finder for `sys.meta_path`, which calls `then` whenever the code of one of the modules `names` has run."""

    def __init__(self, names: Collection[str], then: Callable[[], None]) -> None:
        self._names, self._then = names, then
        self.running: set[str] = set()

    def start(self) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def stop(self) -> None:
        if self in sys.meta_path:
            sys.meta_path.remove(self)

    def is_complete(self, name: str) -> bool:
        return sys.modules.get(name) is not None and name not in self.running

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in self._names:
            return None
        for finder in itertools.dropwhile(lambda x: x is not self, list(sys.meta_path)):
            if finder is not self and (spec := finder.find_spec(name, path, target)) is not None:
                if spec.loader is not None:
                    spec.loader = _Loader(spec, self)  # type: ignore[assignment]
                return spec
        return None


class _Loader:
    """Stands in for a module's loader until the module's code runs."""

    def __init__(self, spec: ModuleSpec, watcher: Watcher) -> None:
        self._spec, self._watcher = spec, watcher
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._watcher.running.add(self._spec.name)
        try:
            self._loader.exec_module(module)
        finally:
            self._watcher.running.discard(self._spec.name)
        self._watcher._then()
