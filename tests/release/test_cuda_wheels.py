"""The CUDA wheels of dist/, as far as a machine without a card can tell."""

import pytest
from environments import PYTHONS, Environment, wheel

NVIDIAS = {"cuda12": ["nvidia-cusolver-cu12"], "cuda13": ["nvidia-cusolver>=12,<13"]}
FILES = {"cuda12": ["libcusolver.so.11", "libcublas.so.12"], "cuda13": ["libcusolver.so.12", "libcublas.so.13"]}


@pytest.fixture(scope="module", params=NVIDIAS)
def cuda(request, tmp_path_factory):
    if not wheel(f"shoal_{request.param}"):
        pytest.skip("that wheel was not built")
    environment = Environment(tmp_path_factory.getbasetemp() / request.param, PYTHONS[-1])
    environment.install("--no-index", f"shoal[{request.param}]")
    environment.name = request.param
    return environment


def test_the_package_uses_its_library(cuda):
    info = dict(line.split(": ", 1) for line in cuda.shoal("info").splitlines()[1:])
    assert info["GPU"].startswith("cuda, ")
    for place in ("Library", "Headers", "CMake", "pkg-config", "cuSOLVER drop-in"):
        assert f"/shoal_{cuda.name}/" in info[place]
    program = "import shoal; print(shoal.eigvalsh([[2.0, 1], [1, 2]]).round())"
    assert cuda.run(program) == cuda.run(program, LD_PRELOAD=info["cuSOLVER drop-in"]) == "[1. 3.]\n"


def test_the_import_is_light_and_touches_no_card(cuda):
    program = """
import time, numpy
start = time.process_time()
import shoal
print(time.process_time() - start)
maps = open("/proc/self/maps").read()
assert "libcuda.so" not in maps and "/shoal/lib/libshoal.so" not in maps
"""
    assert min(float(cuda.run(program, OPENBLAS_NUM_THREADS="1")) for _ in range(3)) < 0.2


def test_nvidias_wheels_are_on_the_librarys_search_path(cuda):
    cuda.install(*NVIDIAS[cuda.name])
    library = cuda.shoal("info", "--prefix").strip() + "/lib"
    (line,) = (x for x in cuda.call("readelf", "--dynamic", f"{library}/libshoal.so").splitlines() if "(RPATH)" in x)
    folders = line.partition("[")[2].rstrip("]").replace("$ORIGIN", library)
    for file in FILES[cuda.name]:
        program = f"import ctypes; ctypes.CDLL('{file}'); print(open('/proc/self/maps').read())"
        assert any("/nvidia/" in x and file in x for x in cuda.run(program, LD_LIBRARY_PATH=folders).splitlines())
