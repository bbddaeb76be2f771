"""Times the vendor's routines with and without the drop-in, on a card.

python tests/dropin/speed.py build/cuda/tests/dropin/dropin_speed table   # the tables of docs/drop-in.md
python tests/dropin/speed.py build/cuda/tests/dropin/dropin_speed sweep   # the vendor's time over the drop-in's

With SHOAL_CUSOLVER_SERVE=always the sweep shows where the crossovers of src/dropin/tuning.hpp belong.
"""

import itertools
import subprocess
import sys
from collections.abc import Iterator

# As in routines.cpp.
SINGLE = [
    f"cusolverDn{name}"
    for name in (
        *(
            "?sy|heevd",
            "Xsyevd",
            "?sy|heevj",
            "?sy|hegvd",
            "?gesvd",
            "Xgesvd",
            "?gesvdj",
            "?geqrf",
            "Xgeqrf",
            "?or|ungqr",
        ),
        *("?or|unmqr", "?getrf", "Xgetrf", "?getrs", "Xgetrs", "?potrf", "Xpotrf", "?potrs", "Xpotrs", "?sytrf"),
    )
]
BATCHED = [
    *(f"cusolverDn{name}Batched" for name in ("?sy|heevj", "Xsyev", "?gesvdj", "?gesvdaStrided", "?potrf", "?potrs")),
    *(f"cublas?{name}Batched" for name in ("getrf", "getrs", "getri", "geqrf", "trsm", "gels")),
]
TYPES = {"float32": 1, "float64": 2, "complex64": 3, "complex128": 4}


class Timer:
    def __init__(self, program: str) -> None:
        self.process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def __call__(self, routine: str, dtype: str, n: int, batch: int) -> tuple[float, float]:
        """Microseconds without the drop-in and with it. trsm has n right sides, and the other solves one."""
        assert self.process.stdin and self.process.stdout
        print(routine, TYPES[dtype], n, n, n if "trsm" in routine else 1, batch, 0, file=self.process.stdin, flush=True)
        without, with_dropin = map(float, self.process.stdout.readline().split())
        return without, with_dropin


def short(routine: str) -> str:
    name = routine.removeprefix("cusolverDn").removeprefix("cublas").removeprefix("?")
    return name[:2] + name[5:] if "|" in name else name


def table(time: Timer, routines: list[str], shapes: list[tuple[int, int]]) -> Iterator[str]:
    yield "| Routine | " + " | ".join(f"{batch:,} of order {n}".replace("1 of o", "O") for batch, n in shapes) + " |"
    yield "|---" * (len(shapes) + 1) + "|"
    for routine in routines:
        cells = ["{:,.0f} → {:,.0f}".format(*time(routine, "float32", n, batch)) for batch, n in shapes]
        yield f"| `{short(routine)}` | " + " | ".join(cells).replace("nan", "refused") + " |"


def tables(time: Timer) -> Iterator[str]:
    yield from table(time, SINGLE, [(1, 4), (1, 16), (1, 64), (1, 256)])
    yield ""
    yield from table(time, BATCHED, [(16, 16), (256, 32), (256, 128), (8192, 4), (8192, 16)])


def sweep(time: Timer) -> Iterator[str]:
    cases = [*itertools.product(SINGLE, [1]), *itertools.product(BATCHED, [1, 16, 256, 4096])]
    for (routine, batch), dtype in itertools.product(cases, TYPES):
        orders = [n for n in (2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 256, 512) if batch * n * n <= 1 << 23]
        times = {n: time(routine, dtype, n, batch) for n in orders}
        yield f"{short(routine)} {dtype} batch {batch}: " + " ".join(f"{n}:{a / b:.2f}" for n, (a, b) in times.items())


if __name__ == "__main__":
    for line in {"table": tables, "sweep": sweep}[sys.argv[2]](Timer(sys.argv[1])):
        print(line, flush=True)
