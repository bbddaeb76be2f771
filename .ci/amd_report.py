"""Compiles kernels for AMD cards, and fails if the compiler reports bad spills or too much static LDS.

Only device code is made, and a file's report is kept until it or a header that it includes changes.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
CACHE = ROOT / "build" / "amd"
# The flags of cmake/hip.cmake.
FLAGS = ["-std=c++20", "-O3", "-fno-strict-aliasing", "-DSHOAL_GPU_HIP", "-DSHOAL_HAS_GPU=1", "-Isrc", "-Iinclude"]
FLAGS += ["-mllvm", "-disable-promote-alloca-to-lds"]
READ_FIRST = Path("src/gpu/hip_bounds.hpp")

# A lane has 512 registers. An eighth of that in memory stays in the first-level cache for a few wavefronts.
MOST_SPILLED_REGISTERS = 64
# What src/gpu/runtime.cpp keeps back. The dynamic part is fitted to the rest of the 64 KB when a method is chosen.
MOST_STATIC_LDS = 256
# Shoal never asks an AMD card for blocks that wait for each other, or for NVIDIA's tensor cores.
NEVER_LAUNCHED = ("spread_kernel<", "hermitian_fragment_kernel<")


class Kernel(NamedTuple):
    name: str
    registers: int
    spilled: int  # to memory
    lds_bytes: int

    def is_bad(self) -> bool:
        exceeds = self.spilled > MOST_SPILLED_REGISTERS or self.lds_bytes > MOST_STATIC_LDS
        return exceeds and not self.name.startswith(NEVER_LAUNCHED)


def contents(file: Path, seen: set[Path]) -> bytes:
    """Of the file and of the project's headers that it includes."""
    seen.add(file)
    text = file.read_bytes()
    for name in re.findall(r'#include "(.*)"', text.decode()):
        header = next(
            folder / name for folder in (file.parent, ROOT / "src", ROOT / "include") if (folder / name).exists()
        )
        text += b"" if header in seen else contents(header, seen)
    return text


def spilled_words(assembly: str, function: str) -> int:
    """Those that it stores to memory. The remarks also count what is parked in the accumulation registers."""
    start = assembly.index(f"\n{function}:")
    code = assembly[start : assembly.index("\n.Lfunc_end", start)]
    return sum(map(int, re.findall(r"(\d+)-byte Folded Spill", code))) // 4


def read_kernels(remarks: str, assembly: str) -> list[Kernel]:
    kernels = []
    for part in remarks.split("Function Name: ")[1:]:
        figure = dict(re.findall(r"remark: +([A-Za-z][^:]*): (\d+)", part))
        if "LDS Size [bytes/block]" in figure:  # which a function that kernels call does not have
            name, registers = part.split()[0], int(figure["VGPRs"]) + int(figure["AGPRs"])
            spilled = min(int(figure["VGPRs Spill"]), spilled_words(assembly, name))
            kernels.append(Kernel(name, registers, spilled, int(figure["LDS Size [bytes/block]"])))
    names = subprocess.check_output(["c++filt", "-p"], input="\n".join(k.name for k in kernels), text=True)
    short = re.sub(r"shoal::\w+::|\(anonymous namespace\)::|gpu::", "", names).splitlines()
    return [kernel._replace(name=name) for kernel, name in zip(kernels, short, strict=True)]


def report(rocm: Path, file: Path, architecture: str) -> list[Kernel]:
    # conda-forge's clang would look for the C++ library in a system root of its own.
    command = [
        *(f"{rocm}/bin/clang", "--no-default-config", "--sysroot=/", "--gcc-toolchain=/usr", "-x", "hip", "-w"),
        *("--hip-version=6.3", f"--rocm-path={rocm}", f"--rocm-device-lib-path={rocm}/lib/amdgcn/bitcode"),
        *(f"--offload-arch={architecture}", "--cuda-device-only", "-Rpass-analysis=kernel-resource-usage", *FLAGS),
        f"--include={READ_FIRST}",
    ]
    kept = (
        CACHE
        / hashlib.sha256(
            " ".join(command).encode() + contents(ROOT / READ_FIRST, set()) + contents(file, set())
        ).hexdigest()
    )
    if not kept.exists():
        done = subprocess.run([*command, "-S", "-o", "-", file], cwd=ROOT, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(done.stderr)
        CACHE.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(read_kernels(done.stderr, done.stdout)))
    return [Kernel(*fields) for fields in json.loads(kept.read_text())]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rocm", type=Path, help="a conda environment with clang and ROCm's device libraries")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--architectures", default="gfx90a,gfx942")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    given = parser.parse_args()
    tasks = [(file, architecture) for file in given.files for architecture in given.architectures.split(",")]
    bad = 0
    with ThreadPoolExecutor(given.jobs) as pool:
        reports = pool.map(lambda task: report(given.rocm.resolve(), task[0].resolve(), task[1]), tasks)
        for (file, architecture), kernels in zip(tasks, reports, strict=True):
            spilled = max((kernel.spilled for kernel in kernels), default=0)
            print(f"{file} for {architecture}: {len(kernels)} kernels, at most {spilled} registers spilled", flush=True)
            for kernel in filter(Kernel.is_bad, kernels):
                bad += 1
                print(f"  FAILED {kernel}", flush=True)
    return 1 if bad else 0


if __name__ == "__main__":
    sys.exit(main())
