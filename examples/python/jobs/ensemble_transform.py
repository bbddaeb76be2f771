"""Weather analysis: at each grid point, the transform of 40 ensemble members that takes in 12 nearby observations."""

from typing import Any

import numpy as np
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is


def inputs(points: int) -> tuple[np.ndarray, ...]:
    random = np.random.default_rng(0)
    departures = random.standard_normal((points, 12, 40), np.float32)
    return departures, 0.1 + 2 * random.random((points, 12), np.float32), 39 * np.eye(40, dtype=np.float32)


def plain(xp: Any, departures: Array, precisions: Array, prior: Array) -> Array:
    w, v = xp.linalg.eigh(departures.mT @ (precisions[..., None] * departures) + prior)
    return (v / xp.sqrt(w)[:, None]) @ v.mT


def with_shoal(departures: Array, precisions: Array, prior: Array) -> Array:
    return shoal.invsqrtmh(shoal.gram(departures, weights=precisions) + prior)


if __name__ == "__main__":
    arguments = inputs(50)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-4 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
