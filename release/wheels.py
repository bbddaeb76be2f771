"""Builds the source archive, and wheels from it: wheels.py [--out FOLDER] [cpu] [cuda12] [cuda13]

`shoal` is the Python package with the library for the CPU. `shoal-cuda12` and `shoal-cuda13` hold a library with the
GPU kernels too, which the package loads instead of its own.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import Any

import tomli_w
import toolchain

CHECKOUT = Path(__file__).resolve().parent.parent
WORK = CHECKOUT / "build/wheels"
POLICY = f"manylinux_2_28_{toolchain.MACHINE}"
MOST_BYTES = 100_000_000  # PyPI's limit

# A driver reads PTX only up to its own version, so each is the oldest toolkit of its series that knows every card.
CUDA_VERSIONS = {"cpu": None, "cuda12": "12.8", "cuda13": "13.0"}
# No kernel uses an instruction newer than Hopper's, so the later cards share its PTX. Making PTX is three quarters of
# the time that a card takes to compile.
CARDS = (
    "-gencode=arch=compute_75,code=compute_75 -gencode=arch=compute_80,code=sm_80 "
    "-gencode=arch=compute_90,code=sm_90 -gencode=arch=compute_90,code=sm_100 -gencode=arch=compute_90,code=sm_120"
)


def build(kind: str, source: Path, out: Path, environment: dict[str, str]) -> Path:
    """Runs the build backend for `kind`, "sdist" or "wheel", and returns the file."""
    shutil.rmtree(out, ignore_errors=True)
    command = [sys.executable, "-m", "build", f"--{kind}", "--no-isolation", "--outdir", str(out), str(source)]
    subprocess.run(command, env=os.environ | environment, check=True)
    (made,) = out.iterdir()
    return made


def describe_cpu_wheel(settings: dict[str, Any]) -> None:
    settings["project"]["dependencies"].append("nanobind-backend>=1.0")  # the ABI of nanobind 3.1
    backend = settings["tool"]["scikit-build"]
    backend["wheel"]["py-api"] = "cp311"
    backend["cmake"]["define"] |= {"SHOAL_GPU": "none", "SHOAL_STABLE_ABI": True}


def describe_cuda_wheel(settings: dict[str, Any], name: str) -> None:
    project = settings["project"]
    del project["scripts"], project["optional-dependencies"]
    project |= {
        "name": f"shoal-{name}",
        "description": f"Shoal's kernels for NVIDIA GPUs, built with CUDA {CUDA_VERSIONS[name]}",
        "dependencies": [f"shoal=={project['version']}"],
    }
    backend = settings["tool"]["scikit-build"]
    backend["wheel"] |= {"py-api": "py3", "packages": [], "install-dir": f"shoal_{name}"}
    defines = backend["cmake"]["define"]
    defines |= {"SHOAL_GPU": "cuda", "SHOAL_PYTHON": False, "CMAKE_CUDA_FLAGS": "-compress-mode=size"}
    if cards := os.environ.get("CUDAARCHS"):
        backend["wheel"]["build-tag"] = (
            f"0sm{'_'.join(re.findall('[0-9]+', cards))}"  # so that it is not taken for a release
        )
    else:
        defines |= {"CMAKE_CUDA_ARCHITECTURES": "OFF", "CMAKE_CUDA_FLAGS": f"{defines['CMAKE_CUDA_FLAGS']} {CARDS}"}


def audit(wheel: Path) -> None:
    """Ends the program unless the wheel is what its name says."""
    report = json.loads(subprocess.check_output([sys.executable, "-m", "auditwheel", "show", "--json", wheel]))
    tag = report["overall_tag"]
    if not tag.startswith("manylinux_2_") or int(tag.split("_")[2]) > 28:
        sys.exit(f"{wheel.name} is {tag}, not {POLICY}:\n{json.dumps(report, indent=1)}")
    if "-abi3-" in wheel.name:
        subprocess.run([sys.executable, "-m", "abi3audit", "--strict", wheel], check=True)
    if wheel.stat().st_size >= MOST_BYTES:
        sys.exit(f"{wheel} has {wheel.stat().st_size:,} bytes, and the limit is {MOST_BYTES:,}")


def build_wheel(name: str, archive: Path) -> Path:
    tools = toolchain.install(WORK / "tools", CUDA_VERSIONS[name])
    folder = WORK / name
    shutil.rmtree(folder, ignore_errors=True)
    source = folder / "source"
    source.mkdir(parents=True)
    subprocess.run(["tar", "--extract", "--strip-components=1", "--file", archive, "--directory", source], check=True)

    settings = tomllib.loads((source / "pyproject.toml").read_text())
    if name == "cpu":
        describe_cpu_wheel(settings)
    else:
        describe_cuda_wheel(settings, name)
    backend = settings["tool"]["scikit-build"]
    backend["build-dir"] = "build"  # ccache knows a file by its path
    # It keeps its name, as in PyTorch's wheels, so that a process loads one OpenMP and has one pool of threads.
    backend["cmake"]["define"]["SHOAL_BUNDLED_OPENMP"] = str(tools.openmp)
    settings["project"]["license"] += " AND GPL-3.0-or-later WITH GCC-exception-3.1"
    licences = [Path(shutil.copy(file, source)).name for file in (*tools.licences, source / "release/NOTICE")]
    settings["project"]["license-files"] += licences
    (source / "pyproject.toml").write_text(tomli_w.dumps(settings))

    environment = tools.environment | {"_PYTHON_HOST_PLATFORM": POLICY, "CCACHE_BASEDIR": str(source)}
    wheel = build("wheel", source, folder / "wheel", environment)
    audit(wheel)
    return wheel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=CHECKOUT / "dist")
    parser.add_argument("wheels", nargs="+", choices=list(CUDA_VERSIONS))
    arguments = parser.parse_args()
    if not shutil.which("micromamba"):
        sys.exit("The wheels' compilers are installed with micromamba, which is not on the PATH")
    arguments.out.mkdir(parents=True, exist_ok=True)
    archive = build("sdist", CHECKOUT, WORK / "sdist", {})
    shutil.copy(archive, arguments.out)
    for name in arguments.wheels:
        wheel = Path(shutil.copy(build_wheel(name, archive), arguments.out))
        print(f"{wheel}: {wheel.stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    main()
