"""The pi bands of graphene, from a tight-binding model whose orbitals overlap: H(k) c = E S(k) c at every k."""

import numpy as np
import shoal

HOPPING, OVERLAP = -3.033, 0.129  # eV, and no unit


def main() -> None:
    # k in units of the reciprocal lattice vectors. The mesh holds the Dirac point (1/3, 2/3).
    k1, k2 = np.meshgrid(*2 * [np.arange(300) / 300], indexing="ij")
    f = 1 + np.exp(2j * np.pi * k1) + np.exp(2j * np.pi * k2)
    neighbours = np.zeros((*f.shape, 2, 2), complex)
    neighbours[..., 1, 0] = f  # only the lower triangle is read

    energies, _ = shoal.eigh(HOPPING * neighbours, b=np.eye(2) + OVERLAP * neighbours)

    exact = np.stack([HOPPING * abs(f) / (1 + OVERLAP * abs(f)), -HOPPING * abs(f) / (1 - OVERLAP * abs(f))], -1)
    np.testing.assert_allclose(energies, exact, atol=1e-12)
    gap = np.diff(energies).min()
    print(f"{f.size} k-points: bands from {energies.min():.2f} to {energies.max():.2f} eV, gap {gap:.2f} eV")


if __name__ == "__main__":
    main()
