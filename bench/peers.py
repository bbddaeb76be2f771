"""The benchmark's peers that only Python has: PyTorch on a GPU, and SciPy's expm on the CPU.

python_peers.cpp starts this. A request is a line "OPERATION BATCH", and the reply names the peer and counts the
operands that it wants. Each comes as a line "TYPE MATRICES ROWS COLUMNS BY_COLUMNS" and its bytes, and is repeated to
fill the batch. The second reply has the seconds for one matrix.
"""

import os
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")  # before a library reads them

import numpy as np

Peer = Callable[..., Any]  # of the leading buffers that Shoal's side of the benchmark names
LONG_ENOUGH = 0.02  # seconds, after which a larger part of the batch would take no less for each matrix


class SciPy:
    def __init__(self) -> None:
        import scipy.linalg

        self.peers: dict[str, Peer] = {"expm": lambda a: scipy.linalg.expm(a)}

    def place(self, x: np.ndarray, count: int) -> Any:
        return x[np.arange(count) % len(x)]

    def seconds(self, call: Callable[[], Any]) -> float:
        start = time.thread_time()
        call()
        return time.thread_time() - start

    def release(self) -> None:
        """NumPy keeps no memory."""


class PyTorch:
    def __init__(self) -> None:
        import torch

        self.torch, linalg = torch, torch.linalg
        self.peers: dict[str, Peer] = {
            "eigh": lambda a: linalg.eigh(a),
            "eigvalsh": lambda a: linalg.eigvalsh(a),
            "svd": lambda a: linalg.svd(a, full_matrices=False),
            "svdvals": lambda a: linalg.svdvals(a),
            "cholesky": lambda a: linalg.cholesky_ex(a),
            "cholesky_solve": lambda factor, b: torch.cholesky_solve(b, factor),
            "lu_factor": lambda a: linalg.lu_factor_ex(a),
            "solve": lambda a, b: linalg.solve_ex(a, b),
            "inv": lambda a: linalg.inv_ex(a),
            "geqrf": lambda a: torch.geqrf(a),
            "qr": lambda a: linalg.qr(a),
            "matmul": lambda a, b: a @ b,
            "expm": lambda a: linalg.matrix_exp(a),
        }

    def place(self, x: np.ndarray, count: int) -> Any:
        return self.torch.from_numpy(x).cuda()[self.torch.arange(count, device="cuda") % len(x)]

    def seconds(self, call: Callable[[], Any]) -> float:
        start, stop = (self.torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        call()
        stop.record()
        stop.synchronize()
        return start.elapsed_time(stop) / 1e3

    def release(self) -> None:
        """Its cache would keep cuSOLVER's work space, which can be most of the card, from the benchmark."""
        self.torch.cuda.empty_cache()


def read_operand() -> np.ndarray:
    code, count, rows, columns, by_columns = map(int, sys.stdin.buffer.readline().split())
    x = np.empty((count, columns, rows) if by_columns else (count, rows, columns), "-fdFDi"[code])
    sys.stdin.buffer.readinto(x.data.cast("B"))
    return x.mT if by_columns else x


def seconds_each(library: PyTorch | SciPy, peer: Peer, operands: list[np.ndarray], batch: int) -> float:
    """The least over growing parts of the batch, since some peers loop and would take minutes over all of it."""
    least, count = float("inf"), 1
    while True:
        placed = [library.place(x, count) for x in operands]
        try:
            times = [library.seconds(lambda placed=placed: peer(*placed)) for _ in range(2)][1:]
        except RuntimeError:  # cuSOLVER refuses some long batches
            return least
        if last := count == batch or times[0] > LONG_ENOUGH:
            times += [library.seconds(lambda placed=placed: peer(*placed)) for _ in range(2 * (times[0] < 0.1))]
        least = min(least, statistics.median(times) / count)
        if last:
            return least
        count = min(8 * count, batch)


def main(device: str) -> None:
    library = PyTorch() if device == "gpu" else SciPy()
    name = type(library).__name__
    for request in sys.stdin.buffer:
        operation, batch = request.decode().split()
        peer = library.peers.get(operation)
        print(name, wanted := peer.__code__.co_argcount if peer else 0, flush=True)
        if peer:
            seconds = seconds_each(library, peer, [read_operand() for _ in range(wanted)], int(batch))
            library.release()
            print(name, seconds, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
