"""Checks that includes and imports run one way. docs/architecture.md draws the layers."""

import ast
import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ALLOWED = {
    "core": {"core"},
    "math": {"core", "math"},
    "cpu": {"core", "math", "cpu"},
    "gpu": {"core", "math", "gpu"},
    "providers": {"core", "cpu", "gpu", "providers"},
    "ops": {"core", "math", "cpu", "gpu", "providers", "ops"},
    "dropin": {"core", "gpu", "dropin"},
}


def cycle_in(graph: dict[str, set[str]], kind: str) -> Iterator[str]:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        yield f"{kind} form a cycle: {' -> '.join(reversed(error.args[1]))}"


def include_faults(source: Path) -> Iterator[str]:
    operations: dict[str, set[str]] = {}
    for file in source.glob("*/**/*.*"):
        name = file.relative_to(source)
        layer, own = name.parts[:2]
        for header in map(Path, re.findall(r'#include "(\w+/.*)"', file.read_text())):
            if header.parts[0] not in ALLOWED[layer] | {"shoal"}:
                yield f"{name} must not include from {header.parts[0]}/"
            elif header.parts[0] == "ops" and (other := header.parts[1]) != own:
                operations.setdefault(own, set()).add(other)
                if other != "common" and header.name != f"{other}.hpp":
                    yield f"{name} includes {header}, and {other} shows others only {other}.hpp"
    yield from cycle_in(operations, "The operations")


def import_faults(package: Path) -> Iterator[str]:
    """Imports inside functions and under TYPE_CHECKING count too."""
    files = {
        ".".join(file.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"): file
        for file in [*package.rglob("*.py"), *package.rglob("*.pyi")]
    }
    graph: dict[str, set[str]] = {module: set() for module in files}
    for module, file in files.items():
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                graph[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                parents = file.relative_to(package.parent).parts[: -node.level] if node.level else ()
                origin = ".".join([*parents, *filter(None, [node.module])])
                graph[module] |= {f"{origin}.{a.name}" if f"{origin}.{a.name}" in files else origin for a in node.names}
    yield from cycle_in(graph, "The imports")


def main() -> int:
    faults = [*include_faults(ROOT / "src"), *import_faults(ROOT / "python" / "shoal")]
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
