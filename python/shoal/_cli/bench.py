"""`shoal bench`: Shoal beside the installed libraries, called from Python on this machine."""

import argparse
import importlib.util
import itertools
import math
import statistics
import time
from pathlib import Path

import numpy as np
from tqdm import tqdm

import shoal

from .errors import CommandError, naming, positive
from .frameworks import LOADERS, NUMPY, Framework, load, shoals_gpu_framework
from .problems import PROBLEMS, Matrices, random_matrices

_BATCH_LIMITS = {"cpu": (1 << 16, 1 << 20), "gpu": (1 << 20, 1 << 24)}  # in matrices, and in elements
_ENOUGH_SECONDS = 0.05  # a call that takes this long is not tried on a larger batch
_LARGEST_ERROR = 20
_CHECKED = 64  # matrices at the end of each batch

Times = dict[str, float]  # ns a matrix by library; NaN for one that gave no accurate result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Times Shoal and each installed peer on random matrices, and checks their results."
    parser.add_argument("--ops", nargs="+", choices=PROBLEMS, default=list(PROBLEMS), help="default: all")
    parser.add_argument(
        "--sizes",
        nargs="+",
        type=positive,
        default=[3, 8, 16, 32, 64],
        metavar="N",
        help="orders of the matrices (default: 3 8 16 32 64)",
    )
    parser.add_argument(
        "--dtype", choices=("float32", "float64", "complex64", "complex128"), default="float64", help="default: float64"
    )
    parser.add_argument("--device", choices=("cpu", "gpu"), help="default: the GPU if Shoal can use one")
    parser.add_argument("--peers", nargs="+", choices=LOADERS, default=list(LOADERS), help="default: all installed")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="default: shoal-bench.png, if Matplotlib is installed"
    )
    parser.set_defaults(command=_bench)


def _measure(framework: Framework, operation: str, inputs: tuple[Matrices, ...]) -> float:
    """The best time a matrix over growing batches, since a peer may refuse the whole batch or take too long on it."""
    function, whole, found = framework.function(operation), len(inputs[0]), []
    for batch in sorted({math.ceil(whole / share) for share in (4096, 256, 32, 4, 1)}):
        seconds = []
        try:
            arrays = [framework.put(x[:batch]) for x in inputs]
            for _ in range(4):
                start = time.perf_counter()
                framework.wait(result := function(*arrays))
                seconds.append(time.perf_counter() - start)
        except Exception:  # every library has its own errors for a batch that is too large
            break
        results = [framework.get(x[-_CHECKED:]) for x in (result if isinstance(result, tuple) else (result,))]
        if not PROBLEMS[operation].error(*(x[:batch][-_CHECKED:] for x in inputs), *results) < _LARGEST_ERROR:
            return math.nan
        typical = statistics.median(seconds[1:])  # the first call compiles and allocates
        found.append(1e9 * typical / batch)
        if typical > _ENOUGH_SECONDS:
            break
    return min(found, default=math.nan)


def _row(operation: str, n: object, cells: list[str]) -> str:
    return f"{operation:<9}{n!s:>5}" + "".join(f"{cell:>14}" for cell in cells)


def _cells(times: Times) -> list[str]:
    peers = [value for name, value in times.items() if name != "Shoal" and not math.isnan(value)]
    ratio = min(peers, default=math.nan) / times["Shoal"]
    cells = ["failed" if math.isnan(t) else f"{t:,.0f}" if t >= 100 else f"{t:.3g}" for t in times.values()]
    return [*cells, "-" if math.isnan(ratio) else f"{ratio:.1f}x"]


def _plot(path: Path, title: str, results: dict[str, dict[int, Times]]) -> None:
    from matplotlib.figure import Figure

    columns = min(len(results), 3)
    rows = math.ceil(len(results) / columns)
    figure = Figure(figsize=(max(4 * columns, 6), 3.2 * rows + 0.5), layout="constrained")
    figure.suptitle(title)
    for place, (operation, by_size) in enumerate(results.items(), 1):
        axes = figure.add_subplot(rows, columns, place, title=operation, xlabel="n", ylabel="ns a matrix")
        for name in next(iter(by_size.values())):
            axes.loglog(list(by_size), [times[name] for times in by_size.values()], "o-", label=name)
        axes.set_xticks(list(by_size), map(str, by_size))
        axes.set_xticks([], minor=True)
        axes.legend()
    with naming(path):
        try:
            figure.savefig(path)
        except ValueError as error:
            raise CommandError(f"{path}: {error}") from None
    print(f"The plot is in {path}")


def _bench(arguments: argparse.Namespace) -> None:
    can_plot = importlib.util.find_spec("matplotlib") is not None
    if arguments.plot and not can_plot:
        raise CommandError("--plot needs Matplotlib: pip install matplotlib")
    on_gpu = None if arguments.device == "cpu" else shoals_gpu_framework(required=arguments.device == "gpu")
    device = "gpu" if on_gpu else "cpu"
    ours = (on_gpu or NUMPY)._replace(name="Shoal", function=lambda name: getattr(shoal, name))
    frameworks = [ours, *filter(None, (load(package, device) for package in dict.fromkeys(arguments.peers)))]

    title = f"{arguments.dtype} on the {device.upper()}"
    title += "" if on_gpu else f" (Shoal's threads: {shoal.get_num_threads()})"
    print(f"{title}: ns a matrix, and how much faster Shoal is than the best peer")
    print(_row("operation", "n", [x.name for x in frameworks] + ["speed-up"]), flush=True)
    results: dict[str, dict[int, Times]] = {operation: {} for operation in arguments.ops}
    matrices, elements = _BATCH_LIMITS[device]
    for operation, n in tqdm(list(itertools.product(results, sorted(set(arguments.sizes)))), disable=None, leave=False):
        batch = max(min(matrices, elements // n**2), 1)
        inputs = PROBLEMS[operation].inputs(random_matrices(batch, n, np.dtype(arguments.dtype)))
        results[operation][n] = {x.name: _measure(x, operation, inputs) for x in frameworks}
        tqdm.write(_row(operation, n, _cells(results[operation][n])))
    if can_plot:
        _plot(arguments.plot or Path("shoal-bench.png"), title, results)
    else:
        print("For a plot, install Matplotlib")
