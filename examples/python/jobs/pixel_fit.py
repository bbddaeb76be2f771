"""Fits a polynomial in time to every pixel of a film. All pixels share the design matrix, which is factored once."""

from typing import Any

import numpy as np
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is


def inputs(pixels: int) -> tuple[np.ndarray, ...]:
    design = np.polynomial.legendre.legvander(np.linspace(-1, 1, 65), 6).astype(np.float32)
    return design, np.random.default_rng(0).standard_normal((pixels, 65, 1), np.float32)


def plain(xp: Any, design: Array, series: Array) -> Array:
    return series[..., 0] @ xp.linalg.pinv(design).T


def with_shoal(design: Array, series: Array) -> Array:
    return shoal.lstsq(design, series).solution[..., 0]


if __name__ == "__main__":
    arguments = inputs(1000)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-4 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
