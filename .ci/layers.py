"""Checks that includes run one way: ops -> math, cpu, gpu, providers -> core -> include/shoal."""

import re
import sys
from pathlib import Path

ALLOWED = {
    "core": {"core"},
    "math": {"core", "math"},
    "cpu": {"core", "cpu"},
    "gpu": {"core", "gpu"},
    "providers": {"core", "cpu", "gpu", "providers"},
    "ops": {"core", "math", "cpu", "gpu", "providers", "ops"},
    "dropin": {"dropin"},
}


def main() -> int:
    source = Path(__file__).resolve().parent.parent / "src"
    wrong = [
        f"{file.relative_to(source)} must not include from {layer}/"
        for folder, allowed in ALLOWED.items()
        for file in (source / folder).rglob("*.*")
        for layer in re.findall(r'#include "(\w+)/', file.read_text())
        if layer not in allowed | {"shoal"}
    ]
    print(*wrong, sep="\n", end="\n" if wrong else "")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
