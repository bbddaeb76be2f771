"""Features for EEG: the covariance of each trial's 22 channels, whitened by their mean, and its logarithm."""

from typing import Any

import numpy as np
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is


def inputs(trials: int) -> tuple[np.ndarray, ...]:
    signals = np.random.default_rng(0).normal(size=(trials, 22, 44))
    covariances = signals @ signals.mT / 44
    return covariances, shoal.invsqrtmh(covariances.mean(0))


def plain(xp: Any, covariances: Array, whitening: Array) -> Array:
    w, v = xp.linalg.eigh(whitening @ covariances @ whitening.T)
    return (v * xp.log(w)[:, None]) @ v.mT


def with_shoal(covariances: Array, whitening: Array) -> Array:
    return shoal.logmh(shoal.congruence(whitening, covariances))


if __name__ == "__main__":
    arguments = inputs(100)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-10 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
