"""What to tell a user whose GPU this build lacks."""

from . import _native, _shoal

_OLDEST_SERIES, _NEWEST_SERIES = 12, 13


def lacks(backend: str) -> bool:
    """`backend` is "cuda" or "hip"."""
    return _shoal.gpu_backend() not in (backend, "emulated")


def remedy(cuda_series: int | None) -> str:
    """For a program that uses that series of CUDA, or with None, ROCm."""
    if _native.PREFIX is None or cuda_series is None:
        backend = "hip" if cuda_series is None else "cuda"
        return f"in Shoal's source folder, run: SHOAL_GPU={backend} pip install --force-reinstall --no-deps ."
    # PyPI's `shoal` is another project.
    wanted = f"shoal[cuda{min(max(cuda_series, _OLDEST_SERIES), _NEWEST_SERIES)}]=={_shoal.version()}"
    return f'with the release\'s wheels in dist/, run: pip install --no-index --find-links dist "{wanted}"'


def refusal(name: str, cuda_series: int | None) -> RuntimeError:
    gpu = "an AMD GPU" if cuda_series is None else "an NVIDIA GPU"
    return RuntimeError(f"{name}: the array is on {gpu}, and this Shoal has no kernels for it; {remedy(cuda_series)}")
