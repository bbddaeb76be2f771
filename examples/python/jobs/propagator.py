"""One time step of many pairs of coupled spins: exp(-i H t) for each Hamiltonian."""

from typing import Any

import numpy as np
import scipy.linalg
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is


def inputs(systems: int) -> tuple[np.ndarray, ...]:
    real, imaginary = np.random.default_rng(0).standard_normal((2, systems, 4, 4))
    return (-0.5j * (real + real.mT + 1j * (imaginary - imaginary.mT)),)


def plain(xp: Any, generator: Array) -> Array:
    return scipy.linalg.expm(generator) if xp is np else xp.linalg.matrix_exp(generator)


def with_shoal(generator: Array) -> Array:
    return shoal.expm(generator)


if __name__ == "__main__":
    arguments = inputs(1000)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-13
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
