"""Shoal beneath other libraries, which keep their own checks, derivatives and tracing."""

import importlib
import threading
import warnings
from collections import Counter
from typing import Any, Protocol, Self

from .. import _shoal
from .imports import Watcher
from .report import Report

__all__ = ["Patch", "load_ipython_extension", "patch", "unload_ipython_extension"]

# By the module that a program imports: the library's name, and the module here that knows its hooks.
_LIBRARIES = {
    "numpy": ("NumPy", "beneath_numpy"),
    "scipy.linalg": ("SciPy", "beneath_scipy"),
    "torch": ("PyTorch", "beneath_torch"),
    "jax": ("JAX", "beneath_jax"),
}


class Hooks(Protocol):
    def attach(self) -> None:
        """Changes nothing if it raises: ImportError, AttributeError or RuntimeError, for a hook that is missing."""

    def detach(self) -> None: ...


class Patch:
    """What `patch` returns. As a context manager, it calls `undo` at the end."""

    def __init__(self, report: bool = False) -> None:
        self._calls: Counter[str] = Counter()
        self._report = Report() if report else None

    @property
    def calls(self) -> Counter[str]:
        """How many calls Shoal has computed, by names such as "numpy.linalg.eigh". JAX's count when they compile."""
        _STATE.collect()
        return self._calls

    def report(self) -> str:
        """A table of calls and time by function and shape, with the reason for each that Shoal did not serve."""
        if self._report is None:
            raise ValueError("report: calls are timed only under patch(report=True)")
        _STATE.collect()
        return str(self._report)

    def undo(self) -> None:
        """Gives the libraries their own kernels back, unless another patch is still in effect."""
        _STATE.remove(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()


class _State:
    """The patches in effect. They share one set of hooks, and calls count for the latest."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._patches: list[Patch] = []
        self._attached: dict[str, Hooks] = {}
        self._warned: set[str] = set()
        self._loading: set[str] = set()
        self._watcher = Watcher(_LIBRARIES, self._attach)

    def add(self, patch: Patch) -> None:
        with self._lock:
            self.collect()
            self._patches.append(patch)
            self._turn_to_latest()
            self._watcher.start()
        self._attach()

    def remove(self, patch: Patch) -> None:
        with self._lock:
            if patch not in self._patches:
                return
            self.collect()
            self._patches.remove(patch)
            if not self._patches:
                self._watcher.stop()
                while self._attached:
                    self._attached.popitem()[1].detach()
            self._turn_to_latest()

    def collect(self) -> None:
        with self._lock:
            counts, lines = _shoal.take_counts(), _shoal.take_report()
            if self._patches:
                latest = self._patches[-1]
                latest._calls.update(counts)
                if latest._report is not None:
                    latest._report.add(lines)

    def _turn_to_latest(self) -> None:
        _shoal.set_reporting(bool(self._patches) and self._patches[-1]._report is not None)
        if jax := self._attached.get("jax"):  # its calls count only when they are compiled again
            jax.detach()
            jax.attach()

    def _attach(self) -> None:
        """To the libraries that have been imported."""
        for module, (name, own) in _LIBRARIES.items():
            if module in self._attached or module in self._loading or not self._watcher.is_complete(module):
                continue
            self._loading.add(module)  # its hooks may import another library, which leads here again
            try:
                hooks: Any = importlib.import_module(f"{__name__}.{own}")  # without the lock: it may wait for a thread
                with self._lock:
                    if self._patches and module not in self._attached:
                        hooks.attach()
                        self._attached[module] = hooks
            except (ImportError, AttributeError, RuntimeError) as error:
                if module not in self._warned:
                    self._warned.add(module)
                    warnings.warn(f"patch: this version of {name} is left alone: {error}", RuntimeWarning, stacklevel=4)
            finally:
                self._loading.discard(module)


_STATE = _State()
_NOTEBOOK: list[Patch] = []


def patch(*, report: bool = False) -> Patch:
    """Puts Shoal beneath NumPy, `scipy.linalg`, PyTorch and JAX in the whole process, also if they are imported later.

    Shoal takes the calls that it speeds up, and the libraries keep the others. Only rounding changes, and what their
    documentation leaves free, such as the signs of eigenvectors.

    Args:
        report: Time every call for `Patch.report`. Calls on a GPU then wait for it.
    """
    _STATE.add(new := Patch(report))
    return new


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext shoal` calls `patch`. A cell that begins with `%%shoal_report` ends with a table of its calls."""

    def shoal_report(_line: str, cell: str) -> None:
        with patch(report=True) as timed:
            shell.run_cell(cell)
        print(timed.report())

    _NOTEBOOK.append(patch())
    shell.register_magic_function(shoal_report, "cell")


def unload_ipython_extension(shell: Any) -> None:
    """`%unload_ext shoal` undoes the patch."""
    while _NOTEBOOK:
        _NOTEBOOK.pop().undo()
