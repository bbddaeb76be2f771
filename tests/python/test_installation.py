"""Which library the package loads, and what it says when that lacks the GPU."""

import ctypes
import re
import runpy
import shutil
import sys
import tomllib
import types
from pathlib import Path

import numpy as np
import pytest
import shoal
from shoal import _gpu_support, _native

ROOT = Path(__file__).parents[2]


def test_the_version_is_the_same_everywhere():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["version"] == shoal.__version__
    for name in ("cuda12", "cuda13"):
        assert project["optional-dependencies"][name] == [f"shoal-{name}=={shoal.__version__}"]
    recipe = (ROOT / "release/conda/recipe.yaml").read_text()
    assert f"version: {shoal.__version__}\n" in recipe
    assert all(f"- {requirement.replace('>', ' >')}\n" in recipe for requirement in project["dependencies"])
    assert f"\n## {shoal.__version__}\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.parametrize(
    ("wheels", "driver", "own_gpu", "chosen"),
    [
        ({}, 13000, False, "shoal"),
        ({13: "2.0"}, None, False, "shoal_cuda13"),
        ({12: "2.0"}, 13000, False, "shoal_cuda12"),
        ({13: "1.0"}, 13000, False, "shoal"),
        ({13: None}, 13000, False, "shoal"),
        ({12: "2.0", 13: "1.0"}, 13000, False, "shoal_cuda12"),
        ({12: "2.0", 13: "2.0"}, 12080, False, "shoal_cuda12"),
        ({12: "2.0", 13: "2.0"}, 11080, False, "shoal_cuda12"),
        ({12: "2.0", 13: "2.0"}, 14000, False, "shoal_cuda13"),
        ({12: "2.0", 13: "2.0"}, None, False, "shoal_cuda13"),
        ({13: "2.0"}, 13000, True, "shoal"),
    ],
)
def test_the_choice_among_installed_wheels(wheels, driver, own_gpu, chosen, tmp_path, monkeypatch):
    for name, version in {"shoal": "2.0", **{f"shoal_cuda{k}": v for k, v in wheels.items()}}.items():
        (tmp_path / name / "lib").mkdir(parents=True)
        if version:
            (tmp_path / name / "VERSION").write_text(version)
    if own_gpu:
        (tmp_path / "shoal/lib/libshoal_hipsolver.so").touch()
    loaded = []

    def load(name):
        if name != "libcuda.so.1":
            return loaded.append(name)
        assert len(wheels) > 1, "the driver is asked only to choose"
        if driver is None:
            raise OSError
        return types.SimpleNamespace(cuDriverGetVersion=lambda version: setattr(version._obj, "value", driver))

    monkeypatch.setattr(ctypes, "CDLL", load)
    monkeypatch.setattr("sys.path", [str(tmp_path), *(x for x in sys.path if "site-packages" not in x)])
    assert runpy.run_path(shutil.copy(_native.__file__, tmp_path / "shoal"))["PREFIX"] == tmp_path / chosen
    assert loaded == ([] if chosen == "shoal" else [str(tmp_path / chosen / "lib/libshoal.so")])


@pytest.fixture
def installed(monkeypatch, tmp_path):
    monkeypatch.setattr(_native, "PREFIX", tmp_path)


def command(series):
    return f'run: pip install --no-index --find-links dist "shoal[cuda{series}]=={shoal.__version__}"'


def advice(series):
    return (
        f"^eigh: the array is on an NVIDIA GPU, and this Shoal has no kernels for it; .*{re.escape(command(series))}$"
    )


def test_a_build_folder_is_told_to_build_again(monkeypatch):
    """It would not load a CUDA wheel."""
    monkeypatch.setattr(_native, "PREFIX", None)
    assert "SHOAL_GPU=cuda pip install" in str(_gpu_support.refusal("eigh", 13))


@pytest.mark.parametrize(
    ("series", "expected"), [(11, advice(12)), (12, advice(12)), (13, advice(13)), (None, "AMD .* SHOAL_GPU=hip pip")]
)
def test_a_gpu_tensor_gets_the_command_for_its_wheel(series, expected, installed, monkeypatch):
    pytest.importorskip("torch")
    from shoal._libraries import torch_memory

    monkeypatch.setattr(torch_memory, "_LACKS_THE_GPU", True)
    monkeypatch.setattr(torch_memory, "_CUDA_SERIES", series)
    with pytest.raises(RuntimeError, match=expected):
        torch_memory.TENSORS.placement("eigh", types.SimpleNamespace(is_cpu=False, is_cuda=True))


def test_a_jax_function_for_a_gpu_gets_it_too(installed):
    jax = pytest.importorskip("jax")
    if shoal._shoal.gpu_backend() == "cuda":
        pytest.skip("this build has the kernels")
    with pytest.raises(RuntimeError, match=r'eigh: the array is on an NVIDIA GPU.* pip install .*"shoal\[cuda1.\]'):
        jax.export.export(jax.jit(shoal.eigh), platforms=["cuda"])(np.eye(3, dtype=np.float32))


@pytest.mark.parametrize(("built", "lacking"), [("none", "cuda hip"), ("cuda", "hip"), ("hip", "cuda")])
def test_a_build_lacks_the_other_vendor(built, lacking, monkeypatch):
    monkeypatch.setattr(shoal._shoal, "gpu_backend", lambda: built)
    assert [*filter(_gpu_support.lacks, ["cuda", "hip"])] == lacking.split()


def test_a_cpu_build_beside_a_driver_names_the_wheel(installed, monkeypatch, capsys):
    monkeypatch.setattr(shoal._shoal, "gpu_backend", lambda: "none")
    monkeypatch.setattr(_native, "driver_series", lambda: 12)
    shoal.show_config()
    assert capsys.readouterr().out.endswith(f"{command(12)}\n")
