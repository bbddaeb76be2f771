"""Compilers from conda-forge whose programs run on any Linux with glibc 2.28."""

import platform
import subprocess
from dataclasses import dataclass
from pathlib import Path

MACHINE = platform.machine()
_CONDA_PLATFORM = "linux-" + {"x86_64": "64"}.get(MACHINE, MACHINE)


@dataclass(frozen=True)
class Toolchain:
    environment: dict[str, str]
    openmp: Path
    licences: tuple[Path, ...]  # of GCC's runtime libraries


def _installed(folder: Path, *arguments: str) -> Path:
    """A conda environment, which is kept for as long as the same packages are asked for."""
    stamp = folder / "asked.txt"
    if not stamp.exists() or stamp.read_text().split() != list(arguments):
        channel = ["--override-channels", "--channel", "conda-forge"]
        subprocess.run(
            ["micromamba", "create", "--yes", "--quiet", "--prefix", folder, *channel, *arguments], check=True
        )
        stamp.write_text(" ".join(arguments))
    return folder


def install(folder: Path, cuda: str | None) -> Toolchain:
    """Installs GCC under `folder`, and that version of nvcc."""
    gcc = _installed(folder / "gcc", f"gxx_impl_{_CONDA_PLATFORM}=12", f"sysroot_{_CONDA_PLATFORM}=2.28", "libgomp")
    compiler = gcc / f"bin/{MACHINE}-conda-linux-gnu-g++"

    # Exceptions cross between Shoal and PyTorch, so both must use the process's one libstdc++. As manylinux's own
    # compilers do, this links the oldest that the policy allows, and takes only what that lacks from the new archive.
    oldest = _installed(folder / "libstdc++", "--no-deps", "libstdcxx-ng=7.5") / "lib/libstdc++.so.6"
    archive = subprocess.check_output([compiler, "-print-file-name=libstdc++.a"], text=True).strip()
    scripts = folder / "linker"
    scripts.mkdir(exist_ok=True)
    (scripts / "libstdc++.so").write_text(f'GROUP("{oldest}" "{archive}")\n')

    # conda's GCC would add its own folder to every library's search path.
    specs = scripts / "specs"
    specs.write_text(subprocess.check_output([compiler, "-dumpspecs"], text=True))

    environment = {
        "CXX": str(compiler),
        "CXXFLAGS": "",
        "LDFLAGS": f"-L{scripts} -specs={specs} -Wl,--exclude-libs,ALL",
    }
    if cuda:
        packages = [f"cuda-nvcc-impl={cuda}", f"cuda-version={cuda}", "cuda-cudart-static"]
        nvcc = _installed(folder / f"cuda-{cuda}", *packages) / "bin/nvcc"
        environment |= {"CUDACXX": str(nvcc), "CUDAHOSTCXX": str(compiler)}
    licences = gcc / "man/man7/gpl.7", gcc / "share/licenses/gcc/RUNTIME.LIBRARY.EXCEPTION"
    return Toolchain(environment, gcc / "lib/libgomp.so.1", licences)
