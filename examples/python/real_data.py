"""Decomposes matrices made from measured data, on the GPU if there is one, and compares with NumPy."""

import contextlib
import importlib
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import shoal
import shoal.testing
from diffusion_tensors import fit_tensors
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from skimage import data, feature


def datasets() -> dict[str, NDArray[Any]]:
    photograph = data.astronaut().astype(np.float32) / 255
    windows = sliding_window_view(photograph, (5, 5), axis=(0, 1)).reshape(-1, 3, 25)
    windows = windows - windows.mean(-1, keepdims=True)
    tiles = sliding_window_view(data.camera() / 255, (16, 16))[::8, ::8]
    patches = sliding_window_view(tiles, (4, 4), axis=(-2, -1)).reshape(-1, 13 * 13, 16)
    patches = patches - patches.mean(1, keepdims=True)
    rr, rc, cc = feature.structure_tensor(data.camera().astype(np.float32) / 255, sigma=1.5, order="rc")
    return {
        "diffusion tensors of a brain scan": fit_tensors().reshape(-1, 3, 3),
        "structure tensors of a photograph": np.stack([rr, rc, rc, cc], -1).reshape(-1, 2, 2),
        "local colour covariances": windows @ windows.mT,
        "texture covariances of 4x4 patches": patches.mT @ patches,
    }


def array_module() -> Any:
    """CuPy if it and Shoal both see a GPU."""
    if shoal.testing.gpu_count() > 0:
        with contextlib.suppress(ImportError):
            return importlib.import_module("cupy")
    return np


def seconds(call: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def main() -> None:
    shoal.show_config()
    xp = array_module()
    print(f"\n{'data':36}{'matrices':>24}  {'path':16}{'residual':>9}{'Shoal':>10}{'NumPy':>11}{'ratio':>7}")
    for name, a in datasets().items():
        x = xp.asarray(a)
        w, v = shoal.eigh(x)
        path = f"{'CPU' if xp is np else 'GPU'} {shoal.testing.last_path()}"
        sizes = xp.maximum(abs(x).sum((-2, -1)), np.finfo(a.dtype).tiny)
        residual = float((abs(x @ v - v * w[:, None]).sum((-2, -1)) / sizes).max())
        # shoal.eigh waits for the GPU, to see whether a matrix failed.
        ours, numpys = seconds(partial(shoal.eigh, x), 5), seconds(partial(np.linalg.eigh, a), 2)
        shape = f"{len(a):,} {a.shape[1]}x{a.shape[2]} {a.dtype}"
        times = f"{ours * 1e3:7.2f} ms{numpys * 1e3:8.1f} ms{numpys / ours:6.0f}x"
        print(f"{name:36}{shape:>24}  {path:16}{residual:9.1e}{times}")
        assert residual < 20 * a.shape[-1] * np.finfo(a.dtype).eps
    print("\nThe residual is the worst |AV - VW| / |A| in the batch.")


if __name__ == "__main__":
    main()
