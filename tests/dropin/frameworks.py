"""Unmodified PyTorch and CuPy give the same results and exceptions with the drop-in preloaded as without it.

python tests/dropin/frameworks.py build/cuda/lib/libshoal_cusolver.so

Each library runs three times: alone, with the drop-in, and with the drop-in serving all that it can.
"""

import itertools
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

Calls = dict[str, Callable[[], Any]]


def common_calls(linalg: Any, a: Any, h: Any, tall: Any, b: Any) -> Calls:
    """Each gives what no choice of sign changes. `a` is well conditioned, and `h` positive definite."""

    def spectral() -> Any:
        w, v = linalg.eigh(h)
        return v * w[..., None, :] ** 2 @ v.conj().swapaxes(-1, -2)

    def polar(x: Any) -> Any:
        u, s, vh = linalg.svd(x, full_matrices=False)
        return u * s[..., None, :] ** 2 @ vh

    def projector() -> Any:
        q, r = linalg.qr(tall)
        return q @ r + q @ q.conj().swapaxes(-1, -2) @ tall

    return {
        "eigh": spectral,
        "eigvalsh": lambda: linalg.eigvalsh(h, UPLO="U"),
        "svd": lambda: polar(a),
        "svd of tall": lambda: polar(tall),
        "svd of wide": lambda: polar(tall.swapaxes(-1, -2)),
        "pinv": lambda: linalg.pinv(tall),
        "qr": projector,
        "cholesky": lambda: linalg.cholesky(h),
        "solve": lambda: linalg.solve(a, b),
        "inv": lambda: linalg.inv(a),
        "slogdet": lambda: linalg.slogdet(a)[1] + 1,
    }


def torch_calls(*arrays: np.ndarray) -> Calls:
    import torch

    linalg = torch.linalg
    a, h, tall, b = (torch.from_numpy(x).cuda() for x in arrays)

    def gradient() -> Any:
        x = h.clone().requires_grad_()
        loss = linalg.eigvalsh(x).log().sum() + linalg.solve(x, b).abs().square().sum() + linalg.svdvals(x).sum()
        return torch.autograd.grad(loss, x)[0]

    calls = common_calls(linalg, a, h, tall, b) | {
        "gesvd": lambda: linalg.svdvals(tall, driver="gesvd"),
        "gesvda": lambda: linalg.svdvals(tall, driver="gesvda"),
        "lstsq": lambda: linalg.lstsq(tall, tall @ b).solution,
        "lu_solve": lambda: linalg.lu_solve(*linalg.lu_factor(a), b, adjoint=True),
        "lu without pivots": lambda: linalg.lu_factor(a, pivot=False).LU,
        "cholesky_solve": lambda: torch.cholesky_solve(b, linalg.cholesky(h)),
        "cholesky_inverse": lambda: torch.cholesky_inverse(linalg.cholesky(h, upper=True), upper=True),
        "solve_triangular": lambda: linalg.solve_triangular(a, b.mT, upper=True, left=False),
        "ormqr": lambda: torch.ormqr(*torch.geqrf(tall), tall, transpose=True).abs(),
        "ldl_solve": lambda: linalg.ldl_solve(*linalg.ldl_factor(a + a.mT), b),
        "gradient": gradient,
    }
    return {name: lambda call=call: call().cpu().resolve_conj().numpy() for name, call in calls.items()}


def cupy_calls(*arrays: np.ndarray) -> Calls:
    import cupy
    import cupyx.cusolver
    import cupyx.scipy.linalg as scipy

    a, h, tall, b = map(cupy.asarray, arrays)
    calls = common_calls(cupy.linalg, a, h, tall, b) | {
        "syevj": lambda: cupyx.cusolver.syevj(h, "L", True)[0],
        "solve_triangular": lambda: scipy.solve_triangular(a, b, lower=True),
    }
    if a.ndim == 2:
        calls["gesvdj"] = lambda: cupyx.cusolver.gesvdj(tall)[1]
        calls["lstsq"] = lambda: cupy.linalg.lstsq(tall, tall @ b, rcond=None)[0]
        calls["lu_solve"] = lambda: scipy.lu_solve(scipy.lu_factor(a), b)
    else:
        calls["gesvda"] = lambda: cupyx.cusolver.gesvda(tall)[1]
    return {name: lambda call=call: call().get() for name, call in calls.items()}


def problems() -> Iterator[tuple[str, list[np.ndarray]]]:
    generator = np.random.default_rng(0)
    for dtype, batch, n in itertools.product("fdFD", [(), (12,)], [3, 20, 70]):
        parts = generator.standard_normal((2, *batch, n + 5, n)) / (8 * np.sqrt(n))
        noise = parts[0] + 1j * parts[1] if dtype.isupper() else parts[0]
        tall = noise + np.eye(n + 5, n)
        a = tall[..., :n, :]
        arrays = [np.ascontiguousarray(x, dtype) for x in (a, a + a.conj().swapaxes(-1, -2), tall, noise[..., :n, :3])]
        yield f"{dtype} {batch} {n}", arrays
        if dtype == "d" and n == 20:
            singular = [x.copy() for x in arrays]
            for x in singular[:2]:
                x[..., 4, :] = x[..., :, 4] = 0
            yield f"{dtype} {batch} {n} singular", singular


def record(library: str) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for problem, arrays in problems():
        for name, call in {"torch": torch_calls, "cupy": cupy_calls}[library](*arrays).items():
            try:
                result = call()
                results[f"{name}, {problem}"] = None if problem.endswith("singular") else result
            except Exception as error:
                results[f"{name}, {problem}"] = f"{type(error).__name__}: {error}"
    return results


def agree(ours: Any, theirs: Any) -> bool:
    if not isinstance(ours, np.ndarray) or not isinstance(theirs, np.ndarray):
        return type(ours) is type(theirs) and ours == theirs
    size = max(theirs.shape[-2:], default=1) + 70
    return bool(np.abs(ours - theirs).max() <= 20 * size * np.finfo(theirs.dtype).eps * np.abs(theirs).max())


def main(dropin: str) -> int:
    preloaded = {"LD_PRELOAD": os.path.abspath(dropin), "SHOAL_CUSOLVER_LOG": "1"}
    ways = {"alone": {}, "preloaded": preloaded, "serving all": preloaded | {"SHOAL_CUSOLVER_SERVE": "always"}}

    def run(library: str, way: str) -> tuple[dict[str, Any], set[str]]:
        done = subprocess.run([sys.executable, __file__, library], env=os.environ | ways[way], capture_output=True)
        assert done.returncode == 0, done.stderr.decode()[-2000:]
        served = re.findall(r": (?:cusolverDn|cublas)[SDCZ]?([A-Za-z]+): served", done.stderr.decode())
        return pickle.loads(done.stdout), set(served)

    faults = 0
    for library in ("torch", "cupy"):
        with ThreadPoolExecutor() as pool:
            (expected, _), *others = pool.map(run, [library] * 3, ways)
        for way, (results, served) in zip(list(ways)[1:], others, strict=True):
            wrong = [call for call in expected if not agree(results[call], expected[call])]
            raising = sum(isinstance(result, str) for result in expected.values())
            print(
                f"{library}, {way}: {len(wrong)} of {len(expected)} calls differ; {raising} raise without the drop-in"
            )
            print("  Shoal served", *sorted(served))
            for call in wrong:
                print(f"  {call}: {str(results[call])[:200]} against {str(expected[call])[:200]}")
            faults += len(wrong) + (not served)
    return 1 if faults else 0


if __name__ == "__main__":
    if sys.argv[1] in ("torch", "cupy"):
        pickle.dump(record(sys.argv[1]), sys.stdout.buffer)
    else:
        sys.exit(main(sys.argv[1]))
