"""Hard matrices, and LAPACK's test ratios for each operation on them: an error over n·eps, in the 1-norm.

A measure takes `linalg`, which is Shoal or a peer with the same functions, and a batch. It returns each matrix's worst
ratio, computed in double precision on the batch's device.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

LIMIT = 20
TYPES = (torch.float32, torch.float64, torch.complex64, torch.complex128)


def wide(a: Tensor) -> Tensor:
    return a.to(torch.complex128 if a.is_complex() else torch.float64)


def norm(a: Tensor) -> Tensor:
    return a.abs().sum(-2).amax(-1)


def hard_matrices(structure: str, count: int, n: int, dtype: torch.dtype, random: torch.Generator) -> Tensor:
    """Mixes spectra (uniform, graded, clustered, repeated, deficient), gradings of rows, sparsity and scales.

    `structure` is "general" or "hermitian", of any rank, or else "regular", "indefinite" or "definite", which leave out
    what is singular to working precision.
    """
    limits, device = torch.finfo(dtype), random.device
    any_rank, symmetric = structure in ("general", "hermitian"), structure not in ("general", "regular")

    def uniform(*shape: int) -> Tensor:
        return torch.rand(count, *shape, dtype=torch.float64, device=device, generator=random)

    def sometimes(chance: float, value: Tensor | float, otherwise: Tensor) -> Tensor:
        return torch.where(uniform(*[1] * (otherwise.ndim - 1)) < chance, value, otherwise)

    def reflector() -> Tensor:
        v = uniform(n, 1) - 0.5
        v = torch.complex(v, uniform(n, 1) - 0.5) if dtype.is_complex else v
        return v * (2 / v.abs().square().sum(-2, keepdim=True)).sqrt()

    smallest = limits.eps if any_rank else math.sqrt(limits.eps)
    values = 0.01 + uniform(n)
    values = sometimes(0.3, smallest ** uniform(n), values)
    values = sometimes(0.2, 1 + 8 * limits.eps * uniform(n), values)
    values = sometimes(0.2, (2 * uniform(n)).round() + (0 if any_rank else 1), values)
    if structure != "definite":
        values = sometimes(0.5, values * (uniform(n) - 0.5).sign(), values)
    a = diagonal = torch.diag_embed(values)
    for _ in range(min(n, 3)):
        u = reflector()
        v = u if symmetric else reflector()
        a = a - u * (u.conj() * a).sum(-2, keepdim=True)
        a = a - (a * v.mT).sum(-1, keepdim=True) * v.mH
    a = sometimes(0.1, diagonal + limits.eps * a, a)
    if any_rank:
        grades = limits.eps ** uniform(n, 1)
        a = sometimes(0.15, grades * a * grades.mT, a)
        a = sometimes(0.1, (4 * uniform(n, n)).floor() - 1, a)
    if symmetric:
        a = (a + a.mH) / 2
    reach = 0.4 * math.log2(limits.max)
    return (a * torch.exp2(sometimes(0.7, 0.0, (2 * uniform(1, 1) - 1) * reach).round())).to(dtype)


def ratio(error: Tensor, size: Tensor | float, a: Tensor) -> Tensor:
    length = norm(error)
    scaled = torch.where(length == 0, 0, length / size) / (a.shape[-1] * torch.finfo(a.dtype).eps)
    return scaled.nan_to_num(math.inf, math.inf)


def identity(a: Tensor) -> Tensor:
    return torch.eye(a.shape[-1], dtype=a.dtype, device=a.device).expand_as(a)


def factored(a: Tensor, product: Tensor, *unitary: Tensor) -> Tensor:
    ratios = [ratio(wide(q).mH @ wide(q) - identity(a), 1, a) for q in unitary]
    return torch.stack([ratio(product - wide(a), norm(wide(a)), a), *ratios]).amax(0)


def solved(a: Tensor, x: Tensor, b: Tensor) -> Tensor:
    return ratio(wide(a) @ wide(x) - wide(b), norm(wide(a)) * norm(wide(x)), a)


def right_side(a: Tensor) -> Tensor:
    return torch.arange(2 * a.shape[-1], device=a.device).cos().reshape(-1, 2).to(a.dtype).expand(len(a), -1, -1)


def eigh(linalg: Any, a: Tensor) -> Tensor:
    w, v = linalg.eigh(a)
    return factored(a, (wide(v) * w[:, None]) @ wide(v).mH, v)


def eig(linalg: Any, a: Tensor) -> Tensor:
    w, v = (wide(x) for x in linalg.eig(a))
    residual = ratio(a.to(v.dtype) @ v - v * w[:, None], norm(wide(a)) * norm(v), a)
    return residual.maximum(ratio(v.abs().square().sum(-2, keepdim=True).sqrt() - 1, 1, a))


def schur(linalg: Any, a: Tensor) -> Tensor:
    t, z = linalg.schur(a)
    return factored(a, wide(z) @ wide(t).triu(0 if t.is_complex() else -1) @ wide(z).mH, z)


def svd(linalg: Any, a: Tensor) -> Tensor:
    u, s, vh = linalg.svd(a)
    return factored(a, (wide(u) * s[:, None]) @ wide(vh), u, vh)


def polar(linalg: Any, a: Tensor) -> Tensor:
    u, p = linalg.polar(a)
    return factored(a, wide(u) @ wide(p), u)


def sqrtmh(linalg: Any, a: Tensor) -> Tensor:
    root = wide(linalg.sqrtmh(a))
    return factored(a, root @ root)


def eigh_generalized(linalg: Any, a: Tensor) -> Tensor:
    """B has a condition below 3, since the error grows with it."""
    index = torch.arange(a.shape[-1], device=a.device)
    b = (0.25 ** (index - index[:, None]).abs()).to(a.dtype).expand_as(a)
    w, v = linalg.eigh(a, b=b)
    bv = wide(b) @ wide(v)
    residual = ratio(wide(a) @ wide(v) - bv * w[:, None], norm(wide(a)) * norm(wide(v)), a)
    return residual.maximum(ratio(wide(v).mH @ bv - identity(a), 1, a))


def qr(linalg: Any, a: Tensor) -> Tensor:
    q, r = linalg.qr(a)
    return factored(a, wide(q) @ wide(r), q)


def pivoted_qr(linalg: Any, a: Tensor) -> Tensor:
    q, r, order = linalg.qr(a, pivoting=True)
    return factored(a.take_along_dim(order.long()[:, None], -1), wide(q) @ wide(r), q)


def expm(linalg: Any, a: Tensor) -> Tensor:
    """Of norms from 1/4 to 32, against Taylor's series in extended precision. The error is over the norm, too."""
    sizes = torch.logspace(-2, 5, len(a), 2, dtype=torch.float64, device=a.device)
    a = (wide(a) * (sizes / norm(wide(a)).clamp(min=1e-300))[:, None, None]).to(a.dtype)
    step = a.cpu().numpy().astype(np.clongdouble if a.is_complex() else np.longdouble) / 32
    right = unit = np.eye(a.shape[-1])
    for k in range(21, 0, -1):
        right = unit + step @ right / k
    right = wide(torch.from_numpy(np.linalg.matrix_power(right, 32).astype("D" if a.is_complex() else "d"))).to(
        a.device
    )
    return ratio(wide(linalg.expm(a)) - right, norm(right) * sizes.clamp(min=1), a)


def lu(linalg: Any, a: Tensor) -> Tensor:
    p, lower, upper = linalg.lu(a)
    return factored(a, wide(p.to(a.dtype)) @ wide(lower) @ wide(upper))


def cholesky(linalg: Any, a: Tensor) -> Tensor:
    factor = wide(linalg.cholesky(a))
    return factored(a, factor @ factor.mH)


def solve(linalg: Any, a: Tensor) -> Tensor:
    return solved(a, linalg.solve(a, right_side(a)), right_side(a))


def inv(linalg: Any, a: Tensor) -> Tensor:
    return solved(a, linalg.inv(a), identity(a))


def ldl(linalg: Any, a: Tensor) -> Tensor:
    return solved(
        a, linalg.ldl_solve(*linalg.ldl_factor(a, hermitian=True), right_side(a), hermitian=True), right_side(a)
    )


def solve_triangular(linalg: Any, a: Tensor) -> Tensor:
    return solved(a.tril(), linalg.solve_triangular(a, right_side(a), upper=False), right_side(a))


def lstsq(linalg: Any, a: Tensor) -> Tensor:
    return solved(a, linalg.lstsq(a, right_side(a))[0], right_side(a))


MEASURES: dict[Callable[[Any, Tensor], Tensor], str] = {
    eigh: "hermitian",
    eig: "general",
    schur: "general",
    svd: "general",
    qr: "general",
    pivoted_qr: "general",
    expm: "general",
    lu: "general",
    cholesky: "definite",
    solve: "regular",
    polar: "general",
    eigh_generalized: "hermitian",
    sqrtmh: "definite",
    inv: "regular",
    ldl: "indefinite",
    solve_triangular: "definite",
    lstsq: "regular",
}
