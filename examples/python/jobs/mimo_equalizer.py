"""Recovers the symbols of 8 users from 64 antennas on each subcarrier, with the least mean squared error."""

from typing import Any

import numpy as np
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is


def inputs(subcarriers: int) -> tuple[np.ndarray, ...]:
    random = np.random.default_rng(0)
    channel, received = (random.standard_normal((subcarriers, 64, 2 * k), np.float32) for k in (8, 1))
    return channel.view(np.complex64), received.view(np.complex64), np.eye(8, dtype=np.complex64)


def plain(xp: Any, channel: Array, received: Array, noise: Array) -> Array:
    matched = channel.conj().mT
    return xp.linalg.solve(matched @ channel + noise, matched @ received)


def with_shoal(channel: Array, received: Array, noise: Array) -> Array:
    return shoal.solve(shoal.gram(channel) + noise, shoal.matmul(channel, received, adjoint_a=True))


if __name__ == "__main__":
    arguments = inputs(200)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-4 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
