"""What Shoal costs and gains inside the frameworks.

python bench/frameworks.py [--device cpu|cuda] [batch] [call] [logmh] [dipy]
"""

import argparse
import importlib.util
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import shoal
import torch
from torch.utils.dlpack import to_dlpack


def seconds(function: Callable[[], Any], wait: Callable[[Any], Any], calls: int, repeats: int = 7) -> float:
    """The median wall time of a call, in runs of `calls` with one wait at the end."""
    wait(function())
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        for _ in range(calls):
            result = function()
        wait(result)
        times.append((time.perf_counter() - start) / calls)
    return statistics.median(times)


def waiter(device: str) -> Callable[[Any], Any]:
    return lambda _: torch.cuda.synchronize() if device == "cuda" else None


def positive_definite(count: int, n: int, device: str) -> torch.Tensor:
    x = torch.randn(count, n, 2 * n, device=device, generator=torch.Generator(device).manual_seed(0))
    return x @ x.mT / n


def c_call(a: torch.Tensor) -> Callable[[], Any]:
    """shoal_eigh on arrays that were allocated beforehand, through the bare binding."""
    arrays = [a, *shoal.eigh_ex(a)]
    device = a.device.index if a.is_cuda else -1
    return lambda: shoal._shoal.run("eigh", "eigh", [*map(to_dlpack, arrays)], (2, 1, 2), {}, device, 0, None)


def batch(device: str) -> None:
    """A large batch through each framework, over the C call."""
    for n in (8, 32):
        a = positive_definite(2 ** (24 if device == "cuda" else 20) // n**2, n, device)
        ways = {"C": (c_call(a), waiter(device)), "PyTorch": (lambda a=a: shoal.eigh_ex(a), waiter(device))}
        if importlib.util.find_spec("jax"):
            import jax

            x, jitted = jax.device_put(a.cpu().numpy(), jax.devices(device)[0]), jax.jit(shoal.eigh_ex)
            ways["JAX"] = (lambda x=x, jitted=jitted: jitted(x), jax.block_until_ready)
        if device == "cuda" and importlib.util.find_spec("cupy"):
            import cupy

            y = cupy.asarray(a)
            ways["CuPy"] = (lambda y=y: shoal.eigh_ex(y), waiter(device))
        times = {
            name: seconds(function, wait, 40 if device == "cuda" else 1) for name, (function, wait) in ways.items()
        }
        ratios = ", ".join(f"{name} {t / times['C']:.2f}" for name, t in times.items() if name != "C")
        print(f"eigh, {len(a)} x {n} x {n}, float32: C call {times['C'] * 1e3:.3f} ms; over it: {ratios}")


def call(device: str) -> None:
    """What one eager call without gradients costs on the host."""
    a = positive_definite(1, 3, device)
    host = a.cpu().numpy()
    for name, function in [
        ("bare binding", c_call(a)),
        ("eigh_ex of a tensor", lambda: shoal.eigh_ex(a)),
        ("eigh of a tensor", lambda: shoal.eigh(a)),
        ("eigh of a NumPy array", lambda: shoal.eigh(host)),
    ]:
        print(f"one 3 x 3, {name}: {seconds(function, waiter(device), 500) * 1e6:.1f} us")


def logmh(device: str) -> None:
    """Forward plus backward."""
    a = positive_definite(16384 if device == "cuda" else 1024, 32, device).requires_grad_()
    g = torch.randn_like(a)

    def through_eigh(x: torch.Tensor) -> torch.Tensor:
        w, v = torch.linalg.eigh(x)
        return (v * w.log()[..., None, :]) @ v.mT

    theirs, ours = (
        seconds(lambda f=f: torch.autograd.grad(f(a), a, g), waiter(device), 3) for f in (through_eigh, shoal.logmh)
    )
    print(f"logmh and its gradient, {len(a)} x 32 x 32, float32: ", end="")
    print(f"torch.linalg.eigh {theirs * 1e3:.2f} ms, Shoal {ours * 1e3:.2f} ms, {theirs / ours:.1f} times as fast")


def dipy(_: str) -> None:
    """DIPY's tensor fit of 50,000 synthetic voxels with 64 directions, on the CPU."""
    from dipy.core.gradients import gradient_table
    from dipy.reconst.dti import TensorModel

    rng = np.random.default_rng(0)
    directions = rng.normal(size=(65, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    strengths = np.r_[0, np.full(64, 1000.0)]
    tensors = positive_definite(50_000, 3, "cpu").double().numpy() * 5e-4
    decay = strengths * np.einsum("gi,vij,gj->vg", directions, tensors, directions)
    signal = abs(1000 * np.exp(-decay) + rng.normal(scale=10, size=decay.shape))
    for method in ("WLS", "OLS"):
        model = TensorModel(gradient_table(strengths, bvecs=directions), fit_method=method)
        plain = seconds(lambda model=model: model.fit(signal), id, 1, 3)
        with shoal.patch():
            patched = seconds(lambda model=model: model.fit(signal), id, 1, 3)
        print(f"DIPY {method} fit: {plain:.3f} s, {patched:.3f} s under patch(), {plain / patched:.1f} times as fast")


def main() -> None:
    parts = {part.__name__: part for part in (batch, call, logmh, dipy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(parts)}; all by default")
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cuda" if shoal._shoal.gpu_count() else "cpu")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")
    shoal.show_config()
    if arguments.device == "cuda":
        print(torch.cuda.get_device_name())
    for name in arguments.parts or parts:
        parts[name](arguments.device)


if __name__ == "__main__":
    main()
