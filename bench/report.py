"""Runs the benchmark's programs, and writes their rows, a page and plots: report.py PROGRAMS OUTPUT [NAME=VALUE ...]

`page` in the place of the arguments makes the runs of docs/benchmarks.md. Without any program in PROGRAMS, it reports
the rows that OUTPUT holds already.
"""

import csv
import subprocess
import sys
from pathlib import Path

from matplotlib.figure import Figure

Row = dict[str, str]
MAIN = "eigh,svd,cholesky,lu_factor,geqrf"
SIZES = "sizes=3,8,16,32,64,128"
PYTHON = f"python={sys.executable}"
# The docs' runs on each device: the headline at every order, other operations, both sides of the steps, large matrices.
PAGE = {
    "gpu": [
        f"ops=eigh types=s,d {PYTHON}",
        f"ops=svd,cholesky,lu_factor,geqrf,inv,expm types=s {SIZES} {PYTHON}",
        f"ops=svd,cholesky,lu_factor,geqrf,inv,solve,matmul,gram types=d {SIZES}",
        f"ops=eigvalsh,eigh_jacobi,svdvals,solve,cholesky_solve,solve_triangular,ldl_factor types=s {SIZES}",
        f"ops=lstsq_gels,matmul,gram,sqrtmh,pivoted_qr types=s {SIZES}",
        f"ops={MAIN} types=c,z {SIZES}",
        f"ops={MAIN} types=s,d sizes=12,13,16,17,24,25,32,33,48,49,64,65,96,97,128,129 peers=no",
        "ops=eigh,svd,cholesky,lu_factor,geqrf types=s,d sizes=512,1024,2048 batch=1",
        "ops=eigh,cholesky,lu_factor types=s,d sizes=1024 batch=60",
        "ops=eigh types=s,d sizes=2048 batch=8",
        "ops=eigh types=s,d sizes=512 batch=640",
        "ops=eigh types=s,d sizes=4096 batch=1",
        "ops=eigh,cholesky,lu_factor types=s,d,c,z sizes=256,512",
    ],
    "cpu": [
        f"ops={MAIN},eigvalsh,solve,inv,solve_triangular types=s,d sizes=3,4,8,16,32,64,128,256",
        "ops=lstsq,lstsq_gels,matmul types=s,d sizes=3,4,8,16,32,64,128,256",
        f"ops={MAIN} types=c,z sizes=3,4,8,16,32,64,128,256",
    ],
}
INTRODUCTION = """# Benchmarks

`make bench-page` writes this page, and [Performance](performance.md) has the method and what the figures mean for a
program. A cell is the fastest accurate peer's time over Shoal's for matrices of order n, and in brackets Shoal's time
over the floor. A cell without a ratio was timed without its peer. Batches are full unless a row names their length.

`sqrtmh` and `pivoted_qr` have no batched peer, and are timed against Shoal's own `eigh` and `qr`. The peer of
`ldl_factor` is a loop. `eigh_jacobi` forces that method, and on a GPU to order 32 its peer is `syevjBatched` alone.
"""


def run(program: Path, runs: list[list[str]], rows: Path) -> None:
    with rows.open("w") as file:
        for arguments in runs:
            with subprocess.Popen([program, *arguments], stdout=subprocess.PIPE, text=True) as process:
                assert process.stdout is not None
                for line in process.stdout:
                    print(*line.split(",")[:10], sep="\t", flush=True)
                    file.write(line)
            if process.returncode != 0:
                sys.exit(f"{program.name} failed")


def full_batch(n: int, device: str) -> int:
    entries = 2**24 if device == "gpu" else 2**20
    return min(max(entries // n**2, 1), entries // 16)


def read(path: Path) -> tuple[str, dict[tuple[str, str], list[Row]]]:
    """The machine, and the rows of each operation and type. A batch that is not full counts as another operation."""
    lines = path.read_text().splitlines()
    series: dict[tuple[str, str], list[Row]] = {}
    for row in csv.DictReader(line for line in lines if not line.startswith("#")):
        if row["op"] != "op":
            full = int(row["batch"]) == full_batch(int(row["n"]), path.stem)
            operation = row["op"] if full else f"{row['op']}, batch {row['batch']}"
            series.setdefault((operation, row["dtype"]), []).append(row)
    return lines[0].removeprefix("# "), series


def cell(row: Row) -> str:
    floor = f"({float(row['over_floor']):,.{int(float(row['over_floor']) < 10)}f})"
    ratio = float(row["ratio"])
    return f"{ratio:,.{(ratio < 10) + (ratio < 1)}f} {floor}" if row["peer"] else floor


def tables(series: dict[tuple[str, str], list[Row]]) -> str:
    """One for the batches that are not full, and one for each other set of orders up to 128."""
    groups: dict[tuple[int, ...], dict[str, dict[int, str]]] = {}
    for (operation, dtype), rows in sorted(series.items()):
        cells = {int(row["n"]): cell(row) for row in sorted(rows, key=lambda row: bool(row["peer"]))}
        orders = (4096,) if "batch" in operation else tuple(sorted(n for n in cells if n <= 128))
        groups.setdefault(orders, {})[f"`{operation}` {dtype}"] = cells
    lines = []
    for orders in sorted(groups, key=len, reverse=True):
        sizes = sorted({n for cells in groups[orders].values() for n in cells})
        lines += ["", "| n | " + " | ".join(map(str, sizes)) + " |", "|---" * (len(sizes) + 1) + "|"]
        lines += [f"| {name} | {' | '.join(x.get(n, '') for n in sizes)} |" for name, x in groups[orders].items()]
    return "\n".join(lines)


def cliffs(series: dict[tuple[str, str], list[Row]]) -> str:
    """Where one more row above 8 doubles the time of a full batch, and where the peer is a tenth faster."""
    lines = []
    for (operation, dtype), rows in sorted(series.items()):
        times = {int(row["n"]): float(row["ns"]) for row in rows if "batch" not in operation}
        steps = {n: times[n + 1] / time for n, time in times.items() if n > 8 and n + 1 in times}
        found = [f"{step:.1f} times as long at {n + 1} as at {n}" for n, step in steps.items() if step > 2]
        rivalled = [row for row in rows if not row["peer"].startswith("shoal_")]
        found += [f"ratio {row['ratio']} at {row['n']}" for row in rivalled if float(row["ratio"]) < 0.9]
        if found:
            lines.append(f"- `{operation}` {dtype}: {'; '.join(found)}")
    return "\n".join(lines) or "None."


def plot(machine: str, series: dict[tuple[str, str], list[Row]], path: Path) -> None:
    operations = list(dict.fromkeys(operation for operation, _ in series))
    operations = [name for name in operations if name in MAIN.split(",")] or operations
    columns = min(len(operations), 3 if len(operations) <= 6 else 4)
    lines = -(-len(operations) // columns)
    figure = Figure(figsize=(max(3 * columns, 6), 2.5 * lines + 0.8), layout="constrained")
    for index, operation in enumerate(operations):
        axes = figure.add_subplot(lines, columns, index + 1, title=operation, xlabel="n", yscale="log")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.axhline(1, color="grey", linewidth=0.8)
        for (name, dtype), rows in series.items():
            if name == operation:
                points = sorted((int(row["n"]), float(row["ratio"])) for row in rows if row["peer"])
                axes.plot([n for n, _ in points], [ratio for _, ratio in points], marker=".", label=dtype)
    figure.axes[0].legend(fontsize="small")
    figure.suptitle(f"The fastest peer's time over Shoal's\n{machine[:90]}")
    figure.savefig(path, dpi=80)


def main(programs: str, output: str, *arguments: str) -> None:
    folder = Path(output)
    folder.mkdir(parents=True, exist_ok=True)
    text = INTRODUCTION
    for device in ("gpu", "cpu"):
        program, rows = Path(programs, f"shoal_bench_{device}"), folder / f"{device}.csv"
        if program.exists():
            runs = [line.split() for line in PAGE[device]] if arguments == ("page",) else [[PYTHON, *arguments]]
            run(program, runs, rows)
        machine, series = read(rows) if rows.exists() else ("", {})
        if series:
            text += f"\n## {device.upper()}\n\n{machine}\n\n![The ratio against the order](benchmarks-{device}.png)\n"
            text += f"{tables(series)}\n\n### Cliffs and losses\n\n{cliffs(series)}\n"
            plot(machine, series, folder / f"benchmarks-{device}.png")
    (folder / "benchmarks.md").write_text(text)
    print(f"\n{text}\nThe rows, this page and the plots are in {folder}")


if __name__ == "__main__":
    main(*sys.argv[1:])
