"""The gradient of a Gaussian log-likelihood with respect to the covariances, as in training Gaussian processes."""

from typing import Any

import numpy as np
import shoal
import torch


def inputs(models: int) -> tuple[np.ndarray, ...]:
    random = np.random.default_rng(0)
    x = random.standard_normal((models, 16, 32), np.float32)
    return x @ x.mT / 32, random.standard_normal((models, 16, 1), np.float32)


def gradient(linalg: Any, covariances: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
    covariances = covariances.detach().requires_grad_()
    factors = linalg.cholesky(covariances)
    whitened = linalg.solve_triangular(factors, samples, upper=False)
    loss = whitened.square().sum() / 2 + factors.diagonal(0, -2, -1).log().sum()
    return torch.autograd.grad(loss, covariances)[0]


def plain(xp: Any, covariances: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
    return gradient(xp.linalg, covariances, samples)


def with_shoal(covariances: torch.Tensor, samples: torch.Tensor) -> torch.Tensor:
    return gradient(shoal, covariances, samples)


if __name__ == "__main__":
    arguments = [torch.from_numpy(x) for x in inputs(200)]
    expected, found = plain(torch, *arguments), with_shoal(*arguments)
    assert abs(found - expected).max() < 1e-4 * abs(expected).max()
    print(f"Both versions agree, on results of shape {tuple(found.shape)}")
