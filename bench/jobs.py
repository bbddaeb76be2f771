"""Whole jobs, as they are written with NumPy or PyTorch alone and with Shoal. They are in examples/python/jobs.

python bench/jobs.py [--cuda] [JOB ...]

On the CPU both versions get one thread, and NumPy's arrays unless there is a gradient. On a GPU they get PyTorch's.
"""

import argparse
import os
import runpy
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")  # before a library reads them

import numpy as np
import shoal
import torch

EXAMPLES = Path(__file__).parents[1] / "examples" / "python" / "jobs"
REPEATS = 16


class Job(NamedTuple):
    on_cpu: int  # matrices
    on_gpu: int
    example: str = ""  # if it has not the job's name


JOBS = {
    "diffusion_fit": Job(50_000, 500_000),
    "pixel_fit": Job(200_000, 4_000_000),
    "align_points": Job(50_000, 1_000_000),
    "elastic_stress": Job(100_000, 4_000_000),
    "kalman_step": Job(50_000, 1_000_000),
    "ensemble_transform": Job(1_000, 20_000),
    "mimo_equalizer": Job(10_000, 200_000),
    "tangent_space": Job(2_000, 50_000),
    "propagator": Job(20_000, 1_000_000),
    "snapshot_modes": Job(8, 16),
    "spectral_radius": Job(10_000, 500_000),
    "rotation_gradient": Job(20_000, 262_144),
    "gaussian_gradient": Job(4_096, 65_536),
    "small_gradient": Job(16, 16, "gaussian_gradient"),
}


def least_seconds(call: Callable[[], Any], cuda: bool, calls: int = 3, enough: float = 0.1) -> float:
    """Of at least so many calls, and of as many as fit in `enough` seconds."""
    clock, times = time.perf_counter if cuda else time.process_time, []
    while len(times) < calls or sum(times) < enough:
        start = clock()
        call()
        if cuda:
            torch.cuda.synchronize()
        times.append(clock() - start)
    return min(times)


def plain_seconds(plain: Callable[[int], Callable[[], Any]], count: int, cuda: bool) -> tuple[float, int]:
    """Also the matrices that were timed. PyTorch loops over some batches on a GPU, and refuses some long ones."""
    part = min(count, 64) if cuda else count
    while part < count and least_seconds(plain(part), cuda, 2, 0) < 0.02:
        try:
            plain(longer := min(8 * part, count))()
        except RuntimeError:
            break
        part = longer
    return least_seconds(plain(part), cuda) * count / part, part


def row(name: str, cuda: bool) -> str:
    job = JOBS[name]
    example, count = runpy.run_path(str(EXAMPLES / f"{job.example or name}.py")), job.on_gpu if cuda else job.on_cpu
    xp = torch if cuda or "torch" in example else np
    # Drawing a GPU's whole batch on the host would take longer than all the timings, so it repeats a part.
    drawn = example["inputs"](count // REPEATS if cuda else count)
    whole = [x if xp is np else torch.tensor(x, device="cuda" if cuda else "cpu") for x in drawn]
    shared = [x.shape == y.shape for x, y in zip(example["inputs"](1), example["inputs"](2), strict=True)]
    if cuda:
        whole = [x if same else torch.cat([x] * (count // len(x))) for x, same in zip(whole, shared, strict=True)]

    def on_part(version: Callable[..., Any], part: int) -> Callable[[], Any]:
        return partial(version, *(x if same else x[:part] for x, same in zip(whole, shared, strict=True)))

    plain, ours = partial(on_part, partial(example["plain"], xp)), partial(on_part, example["with_shoal"])
    expected, found = plain(64)(), ours(count)()[:64]
    if not abs(found - expected).max() < xp.finfo(found.dtype).eps ** 0.4 * abs(expected).max():
        raise SystemExit(f"{name}: the two versions disagree")
    (before, part), after = plain_seconds(plain, count, cuda), least_seconds(ours(count), cuda)
    note = "" if part == count else f" (scaled from {part:,})"
    return f"| `{name}` | {count:,} | {before * 1e3:.3g}{note} | {after * 1e3:.3g} | {before / after:.3g} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"of {', '.join(JOBS)}; all by default")
    parser.add_argument("--cuda", action="store_true", help="run on the current GPU")
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"there is no job {', '.join(unknown)}")
    shoal.show_config()
    print(
        f"NumPy {np.__version__}, PyTorch {torch.__version__}", torch.cuda.get_device_name() if arguments.cuda else ""
    )
    print("\n| Job | Matrices | Plain, ms | Shoal, ms | Speed-up |\n|---|---|---|---|---|")
    for name in arguments.jobs or JOBS:
        print(row(name, arguments.cuda), flush=True)


if __name__ == "__main__":
    main()
