"""Each way of installing, into a clean environment outside the checkout: `pytest tests/packaging`.

Every install is a whole CPU build. With ccache on the PATH, only the first one compiles.
"""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import nanobind
import numpy as np
import pytest

CHECKOUT = Path(__file__).resolve().parents[2]

# ccache knows a file by its path from the build folder, so that must be the same each time, and likewise nanobind's.
BUILD_SETTINGS = ["-Cbuild-dir=build/wheel", f"-Ccmake.define.nanobind_DIR={nanobind.cmake_dir()}"]


@pytest.fixture(scope="session")
def outside(tmp_path_factory):
    return tmp_path_factory.mktemp("outside")


@pytest.fixture(scope="session")
def call(outside):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    environment |= {"SHOAL_GPU": "none", "TMPDIR": str(outside), "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
    if shutil.which("ccache"):
        environment |= {"CMAKE_CXX_COMPILER_LAUNCHER": "ccache", "CCACHE_BASEDIR": str(outside)}

    def run(*command):
        done = subprocess.run(command, cwd=outside, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def archives(call, outside):
    """The source archive, and the wheel that is built from it."""
    call(sys.executable, "-m", "build", CHECKOUT, "--outdir", "dist", *BUILD_SETTINGS)
    return {"sdist": next(outside.glob("dist/*.tar.gz")), "wheel": next(outside.glob("dist/*.whl"))}


@pytest.fixture(scope="session", params=["wheel", "sdist", "git"])
def scripts(request, call, outside):
    """The bin folder of a new environment with Shoal in it."""
    if request.param != "git":
        source = request.getfixturevalue("archives")[request.param]
    elif (CHECKOUT / ".git").exists():
        source = f"git+{CHECKOUT.as_uri()}"
    else:
        pytest.skip("this is not a git checkout")
    environment = outside / request.param
    call(sys.executable, "-m", "venv", environment)
    call(environment / "bin/python", "-m", "pip", "install", "--no-compile", source, *BUILD_SETTINGS)
    yield environment / "bin"
    shutil.rmtree(environment)


def test_the_command_decomposes_a_file(scripts, call, tmp_path):
    a = np.random.default_rng(0).standard_normal((1000, 5, 5))
    a += a.mT
    np.save(tmp_path / "a.npy", a)
    call(scripts / "shoal", "run", "eigh", tmp_path / "a.npy", "-o", tmp_path)
    w, v = np.load(tmp_path / "eigenvalues.npy"), np.load(tmp_path / "eigenvectors.npy")
    np.testing.assert_allclose(a @ v, v * w[:, None], atol=1e-13)
    np.testing.assert_allclose(w, np.linalg.eigvalsh(a), atol=1e-13)
    assert "GPU: not built in" in call(scripts / "shoal", "info")


def test_the_package_is_the_installed_one_and_finds_lapack(scripts, call):
    program = """
import importlib.metadata, sys, numpy as np, shoal
assert shoal.__file__.startswith(sys.prefix), shoal.__file__
assert shoal.__version__ == importlib.metadata.version("shoal")
np.testing.assert_allclose(shoal.eigvalsh(np.ones((300, 300)))[-1], 300)
print(shoal._shoal.last_path())
"""
    assert call(scripts / "python", "-c", program).split() == ["eigh:lapack"]


def test_the_c_example_builds_against_the_package(scripts, call, tmp_path):
    prefix = call(scripts / "shoal", "info", "--prefix").strip()
    assert f"CMake: {prefix}/lib/cmake/shoal\n" in call(scripts / "shoal", "info")
    call("cmake", "-S", CHECKOUT / "examples/c", "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", tmp_path)
    assert "info -1" in call(tmp_path / "principal_stresses")


def test_the_libraries_let_the_interpreter_choose_the_cxx_runtime(archives, call, tmp_path):
    """A RUNPATH would hide the interpreter's RPATH, which is how conda's libstdc++ is found."""
    with zipfile.ZipFile(archives["wheel"]) as wheel:
        libraries = [wheel.extract(name, tmp_path) for name in wheel.namelist() if name.endswith(".so")]
    assert len(libraries) == 2
    assert "(RUNPATH)" not in call("readelf", "--dynamic", *libraries)


def test_the_import_is_light(scripts, call):
    program = """
import sys, time, numpy
start = time.process_time()
import shoal
print(time.process_time() - start)
assert not {"scipy", "tqdm"} & set(sys.modules)
"""
    # One thread, or OpenBLAS's would be counted while they spin.
    command = ("env", "OPENBLAS_NUM_THREADS=1", scripts / "python", "-c", program)
    assert min(float(call(*command)) for _ in range(3)) < 0.1


def test_the_archives_hold_what_they_should(archives):
    with zipfile.ZipFile(archives["wheel"]) as wheel:
        names = set(wheel.namelist())
    assert {"shoal/lib/libshoal.so", "shoal/py.typed", "shoal/_shoal.pyi", "shoal/include/shoal/shoal.h"} <= names
    assert all(name.startswith(("shoal/", "shoal-")) for name in names)
    assert any(name.endswith("/LICENSE") for name in names)
    with tarfile.open(archives["sdist"]) as sdist:
        top = {Path(name).parts[1] for name in sdist.getnames()}
    assert {"LICENSE", "README.md", "docs", "include", "src", "tests"} <= top
    assert not {".git", ".venv", "build", "dist"} & top


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_the_cuda_runtime_is_the_compilers_own(call, outside):
    other = outside / "other_cuda"
    (other / "lib").mkdir(parents=True)
    for name in ("libcudart.so", "libcudart_static.a"):
        (other / "lib" / name).touch()
    options = ["-GNinja", "-DSHOAL_GPU=cuda", "-DSHOAL_OPS=expm", f"-DCMAKE_PREFIX_PATH={other}"]
    call("cmake", "-S", CHECKOUT, "-B", "beside_other_cuda", *options)
    rules = (outside / "beside_other_cuda/build.ninja").read_text()
    assert "libcudart_static.a" in rules
    assert str(other) not in rules
