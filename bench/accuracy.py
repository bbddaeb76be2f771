"""Prints the table of docs/accuracy.md: the worst test ratio of each operation and type, beside LAPACK's."""

import argparse
from typing import Any

import numpy as np
import scipy.linalg
import shoal
import torch
from ratios import LIMIT, MEASURES, TYPES, hard_matrices
from torch import Tensor


class Lapack:
    """The LAPACK of PyTorch's CPU build, which unlike NumPy's computes single precision in single precision.

    What PyTorch lacks is SciPy's.
    """

    def __getattr__(self, name: str) -> Any:
        return getattr(torch.linalg, name)

    def eigh(self, a: Tensor, b: Tensor | None = None) -> Any:
        if b is None:
            return torch.linalg.eigh(a)
        factor = torch.linalg.cholesky(b)
        half = torch.linalg.solve_triangular(factor, a, upper=False)
        w, v = torch.linalg.eigh(torch.linalg.solve_triangular(factor, half.mH, upper=False))
        return w, torch.linalg.solve_triangular(factor.mH, v, upper=True)

    def qr(self, a: Tensor, pivoting: bool = False) -> Any:
        if not pivoting:
            return torch.linalg.qr(a)
        return [
            torch.from_numpy(np.stack(x)) for x in zip(*(scipy.linalg.qr(x, pivoting=True) for x in a), strict=True)
        ]

    def expm(self, a: Tensor) -> Tensor:
        return torch.from_numpy(scipy.linalg.expm(a.numpy()))

    def schur(self, a: Tensor) -> list[Tensor]:
        """SciPy's, since PyTorch has none."""
        factors = [scipy.linalg.schur(x) for x in a.numpy()]
        return [torch.from_numpy(np.stack(x)) for x in zip(*factors, strict=True)]

    def polar(self, a: Tensor) -> tuple[Tensor, Tensor]:
        u, s, vh = torch.linalg.svd(a)
        return u @ vh, (vh.mH * s[:, None]) @ vh

    def sqrtmh(self, a: Tensor) -> Any:
        w, v = torch.linalg.eigh(a)
        return (v * w.sqrt()[:, None]) @ v.mH

    def lstsq(self, a: Tensor, b: Tensor) -> Any:
        return torch.linalg.lstsq(a, b, driver="gelsd")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[2, 3, 4, 6, 8, 16, 32, 64, 128])
    parser.add_argument("--entries", type=int, default=20_000, help="in each batch, of at least 8 matrices")
    arguments = parser.parse_args()
    solvers = {"CPU": (shoal, "cpu"), "GPU": (shoal, "cuda"), "LAPACK": (Lapack(), "cpu")}
    if not torch.cuda.is_available():
        del solvers["GPU"]

    names = " | ".join(str(dtype).removeprefix("torch.") for dtype in TYPES)
    print(f"| {' / '.join(solvers)} | {names} |\n|---|---|---|---|---|")
    passed = True
    for measure, structure in MEASURES.items():
        cells = []
        for dtype in TYPES:
            random, worst = torch.Generator().manual_seed(0), dict.fromkeys(solvers, 0.0)
            for n in arguments.sizes:
                a = hard_matrices(structure, max(arguments.entries // n**2, 8), n, dtype, random)
                for name, (linalg, device) in solvers.items():
                    worst[name] = max(worst[name], measure(linalg, a.to(device)).max().item())
            passed &= all(value < LIMIT for name, value in worst.items() if name != "LAPACK")
            cells.append(" / ".join(f"{value:.1f}" for value in worst.values()))
        print(f"| `{measure.__name__}` | {' | '.join(cells)} |", flush=True)
    return 0 if passed else 1


if __name__ == "__main__":
    raise SystemExit(main())
