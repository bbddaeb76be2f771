"""Runs clang-tidy once on each source of a build: tidy.py BUILD [FILE ...]"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def main(build: str, *files: str) -> int:
    root = Path(__file__).resolve().parent.parent if not files else Path.cwd()
    # A file that is compiled for each instruction set keeps its last command, the widest.
    commands = {Path(c["file"]): c for c in json.loads(Path(build, "compile_commands.json").read_text())}
    ours = [f for f in commands if f.is_relative_to(root) and not {".venv", "_deps"} & set(f.parts)]
    chosen = [Path(f).resolve() for f in files] or ours
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        include = subprocess.check_output(["c++", "-print-file-name=include"], text=True).strip()  # for omp.h

        def check(file: Path) -> bool:
            extra = [f"--extra-arg={flag}" for flag in ("-w", f"-idirafter{include}", "-D__malloc__(...)=")]
            result = subprocess.run(
                ["clang-tidy", "--quiet", "-p", folder, *extra, file], capture_output=True, text=True
            )
            print(result.stdout or (result.stderr if result.returncode else ""), end="", flush=True)
            return result.returncode == 0

        return 0 if all(list(pool.map(check, chosen))) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
