"""Turns each cloud of 20 points onto its partner, by the rotation that fits best (Kabsch's method)."""

from typing import Any

import numpy as np
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is


def inputs(clouds: int) -> tuple[np.ndarray, ...]:
    random = np.random.default_rng(0)
    points = random.standard_normal((clouds, 20, 3), np.float32)
    return points, np.roll(points, 1, -1) + random.standard_normal(points.shape, np.float32) / 10


def plain(xp: Any, points: Array, targets: Array) -> Array:
    u, _, vh = xp.linalg.svd(points.mT @ targets)
    u[..., -1] *= xp.linalg.det(u @ vh)[:, None]  # no reflections
    return points @ (u @ vh)


def with_shoal(points: Array, targets: Array) -> Array:
    rotations = shoal.nearest_rotation(shoal.matmul(points.mT, targets))
    return shoal.matmul(points, rotations)


if __name__ == "__main__":
    arguments = inputs(1000)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-4 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
