"""The stress of each particle of an elastic body, in the fixed corotated model: (F - R) F^T + J (J - 1) I."""

from typing import Any

import numpy as np
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is


def inputs(particles: int) -> tuple[np.ndarray, ...]:
    identity = np.eye(3, dtype=np.float32)
    return identity + np.random.default_rng(0).standard_normal((particles, 3, 3), np.float32) / 10, identity


def plain(xp: Any, deformation: Array, identity: Array) -> Array:
    u, _, vh = xp.linalg.svd(deformation)
    volume = xp.linalg.det(deformation)[:, None, None]
    return (deformation - u @ vh) @ deformation.mT + volume * (volume - 1) * identity


def with_shoal(deformation: Array, identity: Array) -> Array:
    strain = deformation - shoal.nearest_rotation(deformation)
    volume = shoal.det(deformation)[:, None, None]
    return shoal.matmul(strain, deformation.mT) + volume * (volume - 1) * identity


if __name__ == "__main__":
    arguments = inputs(1000)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-4 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
