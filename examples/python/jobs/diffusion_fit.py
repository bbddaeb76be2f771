"""Diffusion MRI: a weighted fit of each voxel's tensor to one design matrix, and then its principal diffusivities."""

from typing import Any

import numpy as np
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is
SYMMETRIC = [0, 3, 4, 3, 1, 5, 4, 5, 2]  # the unknown behind each entry of the tensor


def inputs(voxels: int) -> tuple[np.ndarray, ...]:
    random = np.random.default_rng(0)
    directions = random.normal(size=(65, 3))
    x, y, z = (directions / np.linalg.norm(directions, axis=1, keepdims=True)).T
    design = -np.stack([x * x, y * y, z * z, 2 * x * y, 2 * x * z, 2 * y * z, -np.ones(65)], axis=1)
    design[0, :6] = 0  # one image has no diffusion weighting
    log_signal = design @ [1.7, 0.4, 0.3, 0, 0, 0, 0] + 0.05 * random.normal(size=(voxels, 65))
    return design, log_signal[..., None], np.exp(2 * log_signal)


def plain(xp: Any, design: Array, log_signal: Array, weights: Array) -> Array:
    left = design.T * weights[:, None]
    fit = xp.linalg.solve(left @ design, left @ log_signal)
    return xp.linalg.eigvalsh(fit[:, SYMMETRIC, 0].reshape(-1, 3, 3))


def with_shoal(design: Array, log_signal: Array, weights: Array) -> Array:
    fit = shoal.lstsq(design, log_signal, weights=weights, driver="gels").solution
    return shoal.eigvalsh(fit[:, SYMMETRIC, 0].reshape(-1, 3, 3))


if __name__ == "__main__":
    arguments = inputs(1000)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-10 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
