"""The amplitude of the leading mode of a few simulated flows, each from 30 snapshots of 20,000 cells."""

from typing import Any

import numpy as np
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is


def inputs(flows: int) -> tuple[np.ndarray, ...]:
    return (np.random.default_rng(0).normal(size=(flows, 20_000, 30)) * 0.5 ** np.arange(30),)


def plain(xp: Any, snapshots: Array) -> Array:
    return abs(xp.linalg.svd(snapshots, full_matrices=False).U[..., 0])


def with_shoal(snapshots: Array) -> Array:
    return abs(shoal.svd(snapshots, full_matrices=False).U[..., 0])


if __name__ == "__main__":
    arguments = inputs(2)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-10 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
