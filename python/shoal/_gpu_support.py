"""What to tell a user whose GPU this build lacks."""

from . import _shoal

_OLDEST_SERIES, _NEWEST_SERIES = 12, 13


def lacks(backend: str) -> bool:
    """`backend` is "cuda" or "hip"."""
    return _shoal.gpu_backend() not in (backend, "emulated")


def install_command(series: int) -> str:
    """Installs the wheel for that series of CUDA, or the nearest, and leaves the package at its version."""
    return f'pip install "shoal[cuda{min(max(series, _OLDEST_SERIES), _NEWEST_SERIES)}]=={_shoal.version()}"'


def refusal(name: str, cuda_series: int | None) -> RuntimeError:
    """For an array of a library that uses that series of CUDA, or with None, ROCm."""
    if cuda_series is None:
        remedy = "in its source folder, run: SHOAL_GPU=hip pip install --force-reinstall --no-deps ."
        return RuntimeError(f"{name}: the array is on an AMD GPU, and this Shoal has no kernels for it; {remedy}")
    remedy = f"run: {install_command(cuda_series)}"
    return RuntimeError(f"{name}: the array is on an NVIDIA GPU, and this Shoal has no kernels for it; {remedy}")
