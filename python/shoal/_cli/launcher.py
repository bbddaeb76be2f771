"""The main program of `shoal patch`. It imports Shoal only after the user's program has imported NumPy.

usage: python launcher.py (report | quiet) (module | script) PROGRAM [ARGUMENT ...]
"""

import atexit
import importlib
import os
import runpy
import sys
from typing import Any

# While one of these is half imported, Shoal cannot be imported or cannot patch it.
_MODULES = ("numpy", "scipy.linalg", "torch", "jax", "shoal")


def _patch_after_numpy(report: bool) -> None:
    patches: list[Any] = []

    def start() -> None:
        if watcher.is_complete("numpy") and not watcher.running and watcher in sys.meta_path:
            watcher.stop()
            patches.append(importlib.import_module("shoal").patch(report=report))

    def finish(process: int = os.getpid()) -> None:
        if os.getpid() == process:  # not in a forked child
            print(patches[0].report() if patches else "The program did not import NumPy.", file=sys.stderr)

    imports = os.path.join(os.path.dirname(__file__), os.pardir, "_patch", "imports.py")
    watcher = runpy.run_path(imports)["Watcher"](_MODULES, start)
    watcher.start()
    start()
    if report:
        atexit.register(finish)


def _main() -> None:
    report, kind, *sys.argv = sys.argv[1:]
    if not sys.flags.safe_path:
        sys.path[0] = os.getcwd() if kind == "module" else os.path.dirname(os.path.realpath(sys.argv[0]))
    _patch_after_numpy(report == "report")
    try:
        if kind == "module":
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(sys.argv[0], run_name="__main__")
    except Exception as error:
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_code.co_filename in (
            __file__,
            runpy.run_path.__code__.co_filename,
        ):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)


if __name__ == "__main__":
    _main()
