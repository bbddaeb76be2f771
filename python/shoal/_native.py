"""Chooses the compiled library, and loads it before the module that calls it: a CUDA wheel's, or the package's own."""

import ctypes
import importlib.util
from pathlib import Path

_PACKAGE = Path(__file__).parent
_SERIES = (13, 12)  # of CUDA, for which there are wheels


def driver_series() -> int | None:
    """The newest CUDA that NVIDIA's driver runs, or None without one. Asking touches no card."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    version = ctypes.c_int()
    driver.cuDriverGetVersion(ctypes.byref(version))
    return version.value // 1000 or None


def _cuda_wheels(version: str) -> dict[int, Path]:
    """One that an upgrade of the package has left behind does not count."""
    specs = {series: importlib.util.find_spec(f"shoal_cuda{series}") for series in _SERIES}
    folders = [
        (k, Path(folder)) for k, spec in specs.items() if spec for folder in spec.submodule_search_locations or ()
    ]
    return {series: folder for series, folder in reversed(folders) if _version_in(folder) == version}


def _version_in(folder: Path) -> str | None:
    file = folder / "VERSION"
    return file.read_text() if file.exists() else None


def _choose() -> Path | None:
    if (version := _version_in(_PACKAGE)) is None:
        return None
    built_for_a_gpu = any(_PACKAGE.glob("lib/libshoal_*solver.so"))
    if built_for_a_gpu or not (wheels := _cuda_wheels(version)):
        return _PACKAGE
    newest = (len(wheels) > 1 and driver_series()) or max(wheels)
    folder = wheels[max((series for series in wheels if series <= newest), default=min(wheels))]
    ctypes.CDLL(str(folder / "lib/libshoal.so"))
    return folder


# The folder with that library's lib/ and include/. None in a build folder.
PREFIX = _choose()
