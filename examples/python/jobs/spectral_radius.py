"""Whether each of many linear systems x <- A x is stable: the largest modulus among the eigenvalues of A."""

from typing import Any

import numpy as np
import shoal

Array = Any  # of NumPy or PyTorch, as `xp` is


def inputs(systems: int) -> tuple[np.ndarray, ...]:
    return (np.random.default_rng(0).standard_normal((systems, 8, 8)) / 3,)


def plain(xp: Any, jacobians: Array) -> Array:
    return xp.amax(abs(xp.linalg.eigvals(jacobians)), -1)


def with_shoal(jacobians: Array) -> Array:
    moduli = abs(shoal.eigvals(jacobians))
    return moduli.max(-1) if isinstance(moduli, np.ndarray) else moduli.amax(-1)


if __name__ == "__main__":
    arguments = inputs(1000)
    expected, found = plain(np, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-10
    print(f"Both versions agree: {(found < 1).sum()} of {len(found)} systems are stable")
