"""Aligns many noisy, rotated copies of a molecule with the original, by Kabsch's method."""

import numpy as np
import shoal
from scipy.spatial.transform import Rotation


def main(frames: int = 20_000, atoms: int = 30, noise: float = 0.01) -> None:
    random = np.random.default_rng(0)
    reference = random.normal(size=(atoms, 3))
    reference -= reference.mean(0)
    turns = Rotation.from_quat(random.normal(size=(frames, 4))).as_matrix()
    trajectory = reference @ turns + random.normal(size=(frames, 1, 3)) + noise * random.normal(size=(frames, atoms, 3))

    centred = trajectory - trajectory.mean(1, keepdims=True)
    rotations = shoal.nearest_rotation(centred.mT @ reference)  # each minimizes |centred @ R - reference|

    deviation = np.sqrt(((centred @ rotations - reference) ** 2).mean((1, 2)))
    assert deviation.max() < 1.5 * noise
    print(f"{frames} frames aligned; the largest deviation is {deviation.max():.4f}, with noise of {noise}")


if __name__ == "__main__":
    main()
