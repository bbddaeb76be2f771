import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("band_structure", "from -6.56 to 14.84 eV, gap 0.00 eV"),
        ("kabsch", "20000 frames aligned"),
        ("diffusion_tensors", "1000 voxels, median anisotropy 0.3"),
        ("real_data", "eigh:lane"),
    ],
)
def test_python_example(script, expected, tmp_path):
    if script in ("diffusion_tensors", "real_data"):
        pytest.importorskip("dipy")
    command = [sys.executable, EXAMPLES / "python" / f"{script}.py"]
    assert expected in subprocess.check_output(command, cwd=tmp_path, text=True)
    assert (tmp_path / "anisotropy.png").exists() == (script == "diffusion_tensors")


@pytest.mark.parametrize("script", sorted((EXAMPLES / "python" / "jobs").glob("*.py")), ids=lambda path: path.stem)
def test_both_versions_of_a_job_agree(script, capsys):
    if "import torch" in script.read_text():
        pytest.importorskip("torch")
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out.startswith("Both versions agree")


def test_the_benchmark_of_jobs_prints_its_table():
    pytest.importorskip("torch")
    command = [sys.executable, EXAMPLES.parent / "bench" / "jobs.py", "small_gradient"]
    assert "\n| `small_gradient` | 16 | " in subprocess.check_output(command, text=True)


@pytest.mark.parametrize("project", ["examples/c", "examples/cpp", "examples/fortran", "tests/fortran"])
@pytest.mark.parametrize(("generator", "tool"), [("Unix Makefiles", "make"), ("Ninja", "ninja")])
def test_cmake_project_builds_against_an_installed_copy(project, generator, tool, prefix, tmp_path, monkeypatch):
    """The generators find Fortran's modules in different ways."""
    for program in [tool, "gfortran"] if project.endswith("fortran") else [tool]:
        if not shutil.which(program):
            pytest.skip(f"there is no {program}")
    monkeypatch.setenv("CMAKE_GENERATOR", generator)
    subprocess.check_call(["cmake", "-S", EXAMPLES.parent / project, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}"])
    subprocess.check_call(["cmake", "--build", tmp_path])
    subprocess.check_call(["ctest", "--test-dir", tmp_path, "--no-tests=error", "--output-on-failure"])


def test_pkg_config_builds_strict_c(prefix, tmp_path):
    folder = next(prefix.glob("**/pkgconfig"))
    environment = os.environ | {"PKG_CONFIG_PATH": str(folder)}
    if not (prefix / "VERSION").exists():  # a wheel's flags name the folder for the loader too
        environment["LD_LIBRARY_PATH"] = str(folder.parent)
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "shoal"], env=environment, text=True).split()
    source, program = EXAMPLES / "c" / "principal_stresses.c", tmp_path / "program"
    subprocess.check_call(["cc", "-std=c99", "-pedantic-errors", source, "-o", program, *flags, "-lm"])
    assert "info -1" in subprocess.check_output([program], env=environment, text=True)
