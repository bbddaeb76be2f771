"""Runs the benchmark's programs, and writes their rows, a table and a plot: report.py PROGRAMS OUTPUT [NAME=VALUE ...]

Without any program in PROGRAMS, it reports the rows that OUTPUT holds already.
"""

import csv
import subprocess
import sys
from pathlib import Path

from matplotlib.figure import Figure

Row = dict[str, str]


def run(program: Path, arguments: list[str], rows: Path) -> None:
    with subprocess.Popen([program, *arguments], stdout=subprocess.PIPE, text=True) as process, rows.open("w") as file:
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
        if row["peer"] not in ("", "peer"):
            full = int(row["batch"]) == full_batch(int(row["n"]), path.stem)
            operation = row["op"] if full else f"{row['op']}, batch {row['batch']}"
            series.setdefault((operation, row["dtype"]), []).append(row)
    return lines[0].removeprefix("# "), series


def table(series: dict[tuple[str, str], list[Row]]) -> str:
    sizes = sorted({int(row["n"]) for rows in series.values() for row in rows})
    lines = ["| n | " + " | ".join(map(str, sizes)) + " |", "|---" * (len(sizes) + 1) + "|"]
    for (operation, dtype), rows in series.items():
        cells = {int(row["n"]): f"{float(row['ratio']):.4g} ({float(row['over_floor']):.2g})" for row in rows}
        lines.append(f"| `{operation}` {dtype} | " + " | ".join(cells.get(n, "") for n in sizes) + " |")
    return "\n".join(lines)


def cliffs(series: dict[tuple[str, str], list[Row]]) -> str:
    """Where one more row above 8 doubles the time of a full batch, and where the peer is a tenth faster."""
    lines = []
    for (operation, dtype), rows in series.items():
        times = {int(row["n"]): float(row["ns"]) for row in rows if "batch" not in operation}
        steps = {n: times[n + 1] / time for n, time in times.items() if n > 8 and n + 1 in times}
        found = [f"{step:.1f} times as long at {n + 1} as at {n}" for n, step in steps.items() if step > 2]
        found += [f"ratio {row['ratio']} at {row['n']}" for row in rows if float(row["ratio"]) < 0.9]
        if found:
            lines.append(f"- `{operation}` {dtype}: {'; '.join(found)}")
    return "\n".join(lines) or "None."


def plot(machine: str, series: dict[tuple[str, str], list[Row]], path: Path) -> None:
    operations = list(dict.fromkeys(operation for operation, _ in series))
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
                points = sorted((int(row["n"]), float(row["ratio"])) for row in rows)
                axes.plot(*zip(*points, strict=True), marker=".", label=dtype)
    figure.axes[0].legend(fontsize="small")
    figure.suptitle(f"The fastest peer's time over Shoal's\n{machine[:90]}")
    figure.savefig(path, dpi=80)


def main(programs: str, output: str, *arguments: str) -> None:
    folder = Path(output)
    folder.mkdir(parents=True, exist_ok=True)
    text = "Each cell is the fastest peer's time over Shoal's, and in brackets Shoal's time over the floor.\n"
    for device in ("gpu", "cpu"):
        program, rows = Path(programs, f"shoal_bench_{device}"), folder / f"{device}.csv"
        if program.exists():
            run(program, list(arguments), rows)
        machine, series = read(rows) if rows.exists() else ("", {})
        if series:
            text += f"\n## {machine}\n\n{table(series)}\n\n### Cliffs and losses\n\n{cliffs(series)}\n"
            plot(machine, series, folder / f"{device}.png")
    (folder / "table.md").write_text(text)
    print(f"\n{text}\nThe rows, this table and the plots are in {folder}")


if __name__ == "__main__":
    main(*sys.argv[1:])
