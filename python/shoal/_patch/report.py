"""The table of a program's calls."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable

Line = tuple[str, str, str, str, str]  # function, device, type, shapes, and why it was not served

_MOST_LINES = 40


class Report:
    def __init__(self) -> None:
        self._calls: Counter[Line] = Counter()
        self._seconds: defaultdict[Line, float] = defaultdict(float)  # NaN for what runs inside a compiled program

    def add(self, lines: Iterable[tuple[Line, int, float]]) -> None:
        for line, calls, seconds in lines:
            self._calls[line] += calls
            self._seconds[line] += seconds

    def __str__(self) -> str:
        if not self._calls:
            return "The program made no call that Shoal could serve."
        timed = {line: 0 if math.isnan(seconds) else seconds for line, seconds in self._seconds.items()}
        lines = sorted(timed, key=lambda line: (-timed[line], line))
        rows = [("Function", "Device", "Type", "Shapes", "Calls", "ms", "Served")]
        for line in lines[:_MOST_LINES]:
            time = "-" if math.isnan(self._seconds[line]) else f"{1e3 * self._seconds[line]:,.2f}"
            rows.append((*line[:4], f"{self._calls[line]:,}", time, f"no: {line[4]}" if line[4] else "yes"))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = [
            "  ".join(
                f"{cell:{side}{width}}" for cell, side, width in zip(row, "<<<<>><", widths, strict=True)
            ).rstrip()
            for row in rows
        ]
        if len(lines) > _MOST_LINES:
            table.append(f"... and {len(lines) - _MOST_LINES:,} lines with less time")

        def total(served: bool) -> str:
            chosen = [line for line in lines if served != bool(line[4])]
            calls, seconds = sum(self._calls[x] for x in chosen), sum(timed[x] for x in chosen)
            return f"{calls:,} call{'s' * (calls != 1)} in {1e3 * seconds:,.2f} ms"

        return "\n".join([*table, f"Shoal served {total(True)}, and left {total(False)} to the libraries."])
