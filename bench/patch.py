"""Measures where patch() pays, and prints the rows of its rule (python/bindings/patch/rule.cpp).

    python bench/patch.py [--gpu] [--only PATTERN] [--orders FIRST LAST] --save times.csv
    python bench/patch.py --load here.csv there.csv ...

Each function is timed through its library, served and not, on several types and shapes for each range of orders and on
longer and longer batches. A batch is served from the length on at which every one of those, in every file, gains.
"""

import argparse
import csv
import functools
import importlib
import re
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import shoal
from shoal import _shoal

GAIN = 1.15  # at the shortest batch that is served
LEAST_GAIN = 1.02  # at every longer one
PRODUCT_SECONDS = 1e-5  # every program has products, and on a GPU one must save this much more
ORDERS = [2**k for k in range(1, 13)]
MOST_BYTES = {False: 8 << 20, True: 256 << 20}  # of one operand, by whether it is on a GPU


class Function(NamedTuple):
    kind: str  # square, definite, tall, system, fit, product or folded
    call: Callable[..., Any]  # takes the library's module and the operands
    prepare: Callable[..., Any] | None = None  # the same, and gives the operands of `call`


class Sample(NamedTuple):
    dtype: str
    m: int
    n: int
    k: int = 0  # the columns of a second operand
    turned: int = 0  # bit i: operand i is column-major


def named(prefix: str, kind: str, names: str) -> dict[str, Function]:
    return {prefix + x: Function(kind, lambda la, *a, x=x: getattr(la, x)(*a)) for x in names.split()}


FUNCTIONS = {
    **named("numpy.linalg.", "definite", "cholesky eigh eigvalsh"),
    **named("numpy.linalg.", "square", "det eig eigvals inv slogdet"),
    **named("numpy.linalg.", "tall", "qr svdvals"),
    **named("numpy.linalg.", "system", "solve"),
    "numpy.linalg.svd": Function("tall", lambda la, a: la.svd(a, False)),
    **named("scipy.linalg.", "definite", "cho_factor cholesky eigh eigvalsh inv pinvh"),
    **named("scipy.linalg.", "square", "det eig eigvals expm qr schur svd"),
    **named("scipy.linalg.", "tall", "lu_factor pinv polar svdvals"),
    **named("scipy.linalg.", "system", "solve solve_triangular"),
    **named("scipy.linalg.", "fit", "lstsq"),
    "scipy.linalg.cho_solve": Function("system", lambda la, a, b: la.cho_solve((a, True), b)),
    "scipy.linalg.lu_solve": Function("system", lambda la, *x: la.lu_solve(*x), lambda la, a, b: (la.lu_factor(a), b)),
    **named("torch.linalg.", "definite", "eigh eigvalsh"),
    **named("torch.linalg.", "square", "eig eigvals matrix_exp"),
    **named("torch.linalg.", "tall", "qr svdvals"),
    **named("torch.", "definite", "cholesky_inverse"),
    **named("torch.", "tall", "geqrf"),
    **named("torch.", "product", "bmm"),
    "torch.mm": Function("folded", lambda t, a, b: t.mm(a, b), lambda _, a, b: (a.flatten(0, 1), b[0])),
    "torch.cholesky_solve": Function("system", lambda t, a, b: t.cholesky_solve(b, a)),
    "torch.triangular_solve": Function("system", lambda t, a, b: t.triangular_solve(b, a)),
    "torch.linalg.cholesky": Function("definite", lambda la, a: la.cholesky_ex(a)),
    "torch.linalg.inv": Function("square", lambda la, a: la.inv_ex(a)),
    "torch.linalg.ldl_factor": Function("definite", lambda la, a: la.ldl_factor_ex(a)),
    "torch.linalg.ldl_solve": Function(
        "system", lambda la, *x: la.ldl_solve(*x), lambda la, a, b: (*la.ldl_factor(a), b)
    ),
    "torch.linalg.lstsq": Function("fit", lambda la, a, b: la.lstsq(a, b)),
    "torch.linalg.lu_factor": Function("tall", lambda la, a: la.lu_factor_ex(a)),
    "torch.linalg.lu_solve": Function("system", lambda la, *x: la.lu_solve(*x), lambda la, a, b: (*la.lu_factor(a), b)),
    "torch.linalg.solve_triangular": Function("system", lambda la, a, b: la.solve_triangular(a, b, upper=False)),
    "torch.linalg.svd": Function("tall", lambda la, a: la.svd(a, False)),
    "torch.linalg.householder_product": Function(
        "tall", lambda la, *x: la.householder_product(*x), lambda _, a: a.geqrf()
    ),
    **named("jax.lax.linalg.", "definite", "cholesky eigh"),
    **named("jax.lax.linalg.", "tall", "lu"),
    "jax.lax.linalg.eig": Function("square", lambda la, a: la.eig(a, compute_left_eigenvectors=False)),
    "jax.lax.linalg.geqrf": Function("tall", lambda _, a: importlib.import_module("jax._src.lax.linalg").geqrf(a)),
    "jax.lax.linalg.householder_product": Function(
        "tall", lambda la, *x: la.householder_product(*x), lambda _, a: (a, a[:, 0] / 8)
    ),
    "jax.lax.linalg.svd": Function("tall", lambda la, a: la.svd(a, full_matrices=False)),
    "jax.lax.linalg.triangular_solve": Function("system", lambda la, *x: la.triangular_solve(*x, left_side=True)),
}


def samples(kind: str, order: int) -> list[Sample]:
    """Both ends of the orders up to this one, and other shapes of about the same volume."""
    high, low, half = order, order // 2 + 1, max(order // 2, 2)
    squares = [("f4", high), ("f8", low), ("f8", high), ("c8", low), ("c16", high)]
    long = order**3 // half**2
    if kind == "folded":
        return [Sample(t, n, n, n) for t, n in squares]
    if kind == "product":
        side = min(int(order**1.5), 8 * order)
        some = [Sample(t, n, n, n, 2 * (k % 2)) for k, (t, n) in enumerate([*squares, ("f4", low)])]
        some += [Sample("f4", half, long, half, 1), Sample("f4", long, half, half), Sample("f4", high, high, high, 1)]
        thin = [Sample("f8", side, side, 1), Sample("f4", side, side, 1, 1), Sample("f4", side, 1, side)]
        return some + thin * (order <= 16) + [Sample("f4", 1, min(8 * order, order**3), 1)] * (order <= 4)
    narrow = max(order // 8, 2)
    tall = [(t, order**3 // narrow**2, narrow) for t in ("f4", "f8", "c16") if order >= 8]
    oblong = [("f4", long, half), *tall]
    if kind in ("system", "fit"):
        thin = [Sample("f4", high, high, 1), Sample("f8", low, low, 1), Sample("c16", high, high, 1)]
        fits = [Sample(*x, k) for x in oblong for k in (1, 2) if kind == "fit"]
        return [*(Sample(t, n, n, n) for t, n in squares), Sample("f4", half, half, long), *thin, *fits]
    return [Sample(t, n, n) for t, n in squares] + [Sample(*x) for x in oblong if kind == "tall"]


def form(sample: Sample) -> str:
    """The part of a rule that it belongs to."""
    if sample.n > 1 and sample.m > 12 * sample.n:
        return "tall"
    thin = 1 in (sample.m, sample.n, sample.k)
    return "thin" if thin else "complex" if sample.dtype[0] == "c" else "real"


@functools.lru_cache(maxsize=64)
def matrices(dtype: str, rows: int, cols: int, definite: bool) -> np.ndarray:
    """A few, which make a batch by repetition."""
    x = np.random.default_rng(0).normal(size=(2, 1 + min(63, 2**16 // (rows * cols)), rows, cols)) / cols**0.5
    x = x[0] + 1j * x[1] if dtype[0] == "c" else x[0]
    return ((x + x.conj().mT) / 8 + np.eye(rows) if definite else x).astype(dtype)


def seconds(name: str, sample: Sample, count: int, gpu: bool) -> list[float]:
    """The best times of the library and of Shoal. They take turns, so that a busy machine slows both alike."""
    function, library = FUNCTIONS[name], importlib.import_module(name.partition(".")[0])
    module, (dtype, m, n, k, turned) = importlib.import_module(name.rpartition(".")[0]), sample
    given = [matrices(dtype, m, n, function.kind in ("definite", "system"))]
    if k > 0:
        given.append(matrices(dtype, m if function.kind == "fit" else n, k, False))
    repeats, wait = np.arange(count), lambda _: None
    if name.startswith("torch"):
        given = [library.from_numpy(x).to("cuda" if gpu else "cpu") for x in given]
        repeats = library.arange(count, device=given[0].device)
        operands = [x[repeats % len(x)] for x in given]
        operands = [x.mT.contiguous().mT if turned >> i & 1 else x for i, x in enumerate(operands)]
    else:
        operands = [x[repeats % len(x)] for x in given]
    operands = function.prepare(module, *operands) if function.prepare else operands
    if name.startswith("jax"):
        library.config.update("jax_enable_x64", True)
        operands = library.device_put(operands, library.devices("gpu" if gpu else "cpu")[0])
        wait = library.block_until_ready

    calls = []
    for served in (False, True):
        _shoal.overrule(served)
        call = functools.partial(function.call, module)
        calls.append(library.jit(call).lower(*operands).compile() if name.startswith("jax") else call)

    # On a GPU the slower of the host and the card sets a program's pace. Events leave out other processes' turns on it.
    events = [library.cuda.Event(enable_timing=True) for _ in range(2)] if gpu and name.startswith("torch") else []
    host, card = np.full(2, np.inf), np.full(2, np.inf if events else 0)
    for repeat in range(6 if gpu else 12):
        for served, call in enumerate(calls):
            _shoal.overrule(bool(served))
            if events:
                events[0].record()
            start = time.perf_counter()
            wait(call(*operands))
            host[served] = min(host[served], time.perf_counter() - start)
            if events:
                events[1].record()
                events[1].synchronize()
                card[served] = min(card[served], events[0].elapsed_time(events[1]) / 1e3)
        if repeat > 0 and (repeat + 1) * np.maximum(host, card).sum() > (1e-3 if gpu else 6e-3):
            break
    return np.maximum(host, card).tolist()


def measure(name: str, gpu: bool, orders: list[int]) -> Iterator[list[Any]]:
    for order in orders:
        gains = False
        for sample in dict.fromkeys(samples(FUNCTIONS[name].kind, order)):
            count, size = 1 if gpu else 2, np.dtype(sample.dtype).itemsize * sample.n * max(sample.m, sample.k)
            while count * size <= MOST_BYTES[gpu]:
                try:
                    theirs, ours = seconds(name, sample, count, gpu)
                except RuntimeError:  # cuSOLVER refuses some long batches
                    break
                yield [name, int(gpu), order, *sample, count, f"{theirs:.3g}", f"{ours:.3g}"]
                if count >= 4 and theirs > (5e-4 if theirs > (1.5 if gpu else GAIN) * ours else 0.01 if gpu else 4e-3):
                    break
                if gpu:
                    count *= 16 if theirs < 6e-5 and count < 1024 else 4  # while the launch is all of the time
                else:
                    count *= 2 if count < 256 and not name.startswith("jax") else 4
            gains |= theirs > GAIN * ours
        if not gains:
            return


def shortest_batch(ratios: dict[int, float]) -> int | None:
    """Of those that gain, and after which none loses. A running median drops the times that were disturbed."""
    counts = sorted(ratios)
    raw = [ratios[x] for x in counts]
    smooth = [raw[0], *(statistics.median(raw[k - 1 : k + 2]) for k in range(1, len(raw) - 1)), raw[-1]]
    fit = [x for k, x in enumerate(counts) if smooth[k] >= GAIN and min(smooth[k:]) >= LEAST_GAIN]
    return min(fit, default=None)


def rule(files: list[Path]) -> Iterator[str]:
    series: dict[Any, dict[Any, dict[int, float]]] = defaultdict(lambda: defaultdict(dict))
    for file in files:
        for name, gpu, order, dtype, *lengths, count, theirs, ours in csv.reader(file.read_text().splitlines()):
            sample = Sample(dtype, *map(int, lengths))
            ratio = float(theirs) / (float(ours) + PRODUCT_SECONDS * int(gpu) * name.endswith("mm"))
            series[int(gpu), name][form(sample), int(order), file, sample][int(count)] = ratio
    for (gpu, name), lines in sorted(series.items()):
        parts = []
        for part in ("real", "complex", "thin", "tall"):
            found = [[shortest_batch(x) for key, x in lines.items() if key[:2] == (part, order)] for order in ORDERS]
            least = ", ".join(str(0 if not x or None in x else max(x)) for x in found)
            parts.append("{" + re.sub(r"(^0)?(, 0)+$", "", least) + "}")
        start = f'    {{"{name}", {"kGpu" if gpu else "kCpu"}, '
        line = start + ", ".join(parts) + "},"
        yield line if len(line) <= 120 else start + ",\n     ".join([parts[0], parts[1], ", ".join(parts[2:])]) + "},"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpu", action="store_true")
    parser.add_argument("--only", default="", help="a regular expression for the functions' names")
    parser.add_argument("--orders", type=int, nargs=2, default=(2, 128), metavar=("FIRST", "LAST"))
    parser.add_argument("--save", type=Path, help="measure, and write the times here")
    parser.add_argument("--load", type=Path, nargs="+", default=[], help="times that were saved")
    arguments = parser.parse_args(argv)
    if arguments.save:
        orders = [x for x in ORDERS if arguments.orders[0] <= x <= arguments.orders[1]]
        absent = ("numpy", "scipy", "torch.linalg.ldl_solve") if arguments.gpu else ("torch.mm",)
        with shoal.patch(), arguments.save.open("a", buffering=1) as file:
            for name in FUNCTIONS:
                if re.search(arguments.only, name) and not name.startswith(absent):
                    csv.writer(file).writerows(measure(name, arguments.gpu, orders))
    print("\n".join(rule([*arguments.load, *filter(None, [arguments.save])])))


if __name__ == "__main__":
    main()
