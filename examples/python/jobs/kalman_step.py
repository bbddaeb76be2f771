"""One step of the covariances of many Kalman filters, each of which tracks a position and a velocity in space."""

from typing import Any

import numpy as np
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is


def inputs(tracks: int) -> tuple[np.ndarray, ...]:
    x = np.random.default_rng(0).standard_normal((tracks, 6, 12), np.float32)
    motion, sensor = np.eye(6) + 0.1 * np.eye(6, k=3), np.eye(3, 6)
    model = (motion, 0.01 * np.eye(6), sensor, 0.5 * np.eye(3))
    return x @ x.mT / 12, *(matrix.astype(np.float32) for matrix in model)


def plain(xp: Any, covariance: Array, motion: Array, motion_noise: Array, sensor: Array, sensor_noise: Array) -> Array:
    predicted = motion @ covariance @ motion.T + motion_noise
    cross = sensor @ predicted
    innovation = cross @ sensor.T + sensor_noise
    return predicted - cross.mT @ xp.linalg.solve(innovation, cross)


def with_shoal(covariance: Array, motion: Array, motion_noise: Array, sensor: Array, sensor_noise: Array) -> Array:
    predicted = shoal.congruence(motion, covariance) + motion_noise
    cross = shoal.matmul(sensor, predicted)
    innovation = shoal.matmul(cross, sensor.T) + sensor_noise
    return predicted - shoal.matmul(cross.mT, shoal.solve(innovation, cross))


if __name__ == "__main__":
    arguments = inputs(1000)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-4 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
