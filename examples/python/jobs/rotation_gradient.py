"""A pose network's 3 x 3 outputs are projected onto rotations, and the loss is differentiated."""

from typing import Any

import numpy as np
import shoal
import torch


def inputs(poses: int) -> tuple[np.ndarray, ...]:
    random = np.random.default_rng(0)
    targets = shoal.nearest_rotation(random.standard_normal((poses, 3, 3), np.float32))
    return targets + random.standard_normal(targets.shape, np.float32) / 4, targets


def gradient(project: Any, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    outputs = outputs.detach().requires_grad_()
    return torch.autograd.grad((project(outputs) * targets).sum(), outputs)[0]


def plain(xp: Any, outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    def project(a: torch.Tensor) -> torch.Tensor:
        u, _, vh = xp.linalg.svd(a)
        signs = xp.ones_like(u[:, :1])
        signs[:, 0, -1] = xp.linalg.det((u @ vh).detach())  # no reflections
        return (u * signs) @ vh

    return gradient(project, outputs, targets)


def with_shoal(outputs: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return gradient(shoal.nearest_rotation, outputs, targets)


if __name__ == "__main__":
    arguments = [torch.from_numpy(x) for x in inputs(200)]
    expected, found = plain(torch, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-3 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
