"""Runs the examples of the README and the docs, and holds the reference to the real signatures."""

import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
import tomllib
from pathlib import Path

import numpy as np
import pytest
import shoal

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
NEEDS_GPU = re.compile(r"cuda|cupy")
HAS_GPU = shoal._shoal.gpu_backend() in ("cuda", "hip") and shoal._shoal.gpu_count() > 0
OPTIONAL = {"torch", "jax", "dask", "distributed", "cupy", "dipy", "matplotlib"}
ALL_PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = [page for page in ALL_PAGES if BLOCK.search(page.read_text())]


def givens(page):
    """The page of an operation shows its calls on `a` and `b`, without making them."""
    if page.parent.name != "operations":
        return {}
    rng = np.random.default_rng(0)
    x = rng.normal(size=(10, 4, 8))
    return {"np": np, "shoal": shoal, "a": x @ x.mT, "b": rng.normal(size=(10, 4, 2))}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_examples_run(page, tmp_path, monkeypatch):
    """The blocks of a page share their names. Without a GPU, those that name CUDA or CuPy are only compiled."""
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), givens(page)
    for block in BLOCK.finditer(text):
        lines_before = "\n" * text.count("\n", 0, block.start(2))
        code = compile(lines_before + textwrap.dedent(block[2]), page, "exec")
        if NEEDS_GPU.search(re.sub("#.*", "", block[2])) and not HAS_GPU:
            continue
        try:
            exec(code, names)
        except ModuleNotFoundError as error:
            if error.name not in OPTIONAL:
                raise
            pytest.skip(f"needs {error.name}")


def test_reference_has_every_function_with_its_signature():
    reference = (ROOT / "docs/reference.md").read_text()
    functions = {name: f for name, f in vars(shoal).items() if inspect.isfunction(f) and not name.startswith("_")}
    assert "eigh" in functions
    for name, function in functions.items():
        parameters = [p.replace(annotation=p.empty) for p in inspect.signature(function).parameters.values()]
        signature = str(inspect.Signature(parameters)).replace("'", '"').replace("Ellipsis", "...")
        assert f"`{name.removesuffix('_ex')}{signature}`" in reference


def blocks(page, language):
    found = re.findall(rf"^( *)```{language}\n(.*?)^\1```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return [textwrap.dedent(code) for _, code in found]


@pytest.fixture
def shell(prefix, tmp_path):
    """Runs lines in a folder that has the examples, with `shoal` on the PATH."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    # A build folder has no prefix of its own.
    start = f"""shoal() {{ [ "$2" = --prefix ] && echo "$PREFIX" || {shlex.quote(sys.executable)} -m shoal "$@"; }}"""

    def run(lines, status=0):
        command, environment = ["bash", "-ec", f"{start}\n{lines}"], os.environ | {"PREFIX": str(prefix)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


def test_every_example_is_of_a_kind_that_is_tested():
    kinds = {(page.name, x) for page in ALL_PAGES for x in re.findall(r"(?m)^ *```(\w+)", page.read_text())}
    assert {kind for kind in kinds if kind[1] not in ("python", "sh", "text")} == {
        ("architecture.md", "cpp"),
        ("command-line.md", "console"),
        ("drop-in.md", "cpp"),
        ("fortran.md", "cmake"),
        ("fortran.md", "fortran"),
        ("guide.md", "cpp"),
    }


@pytest.mark.parametrize(
    ("page", "caller"),
    [
        ("docs/guide.md", ""),
        (
            "docs/drop-in.md",
            """int main() {
              double a[] = {2, 99, 99, 1, 2, 99}, w[2];
              int info = 1;
              shoal::Context cpu = shoal::Context::cpu();
              syevj_batched(cpu, 2, a, 3, w, &info, 1);
              return info != 0 || w[1] < 2.999 || w[1] > 3.001;
            }""",
        ),
    ],
    ids=["guide", "drop-in"],
)
def test_cpp_examples_run(page, caller, shell, tmp_path):
    (code,) = blocks(page, "cpp")
    (tmp_path / "main.cpp").write_text(code + caller)
    shell("c++ -std=c++20 main.cpp -I$PREFIX/include -L$PREFIX/lib -Wl,-rpath,$PREFIX/lib -lshoal; ./a.out")


def test_the_fortran_example_runs_however_it_is_built(shell, tmp_path):
    if not shutil.which("gfortran"):
        pytest.skip("there is no gfortran")
    for name, language in {"program.f90": "fortran", "CMakeLists.txt": "cmake"}.items():
        (tmp_path / name).write_text(*blocks("docs/fortran.md", language))
    shell("cmake -B build -DCMAKE_PREFIX_PATH=$PREFIX; cmake --build build; build/program")
    shell("".join(blocks("docs/fortran.md", "sh")) + "./a.out")


def test_the_c_example_builds_as_the_page_says(shell):
    assert "info -1" in shell(*blocks("docs/install.md", "sh"))


def test_the_architectures_excerpts_are_the_source():
    sources = [file.read_text() for file in (ROOT / "src/ops/cholesky").iterdir()]
    for excerpt in blocks("docs/architecture.md", "cpp"):
        pattern = ".*".join(map(re.escape, re.split(r" *// \.\.\.\n", excerpt)))
        assert any(re.search(pattern, source, re.DOTALL) for source in sources), excerpt


def test_the_command_lines_print_what_the_page_shows(shell, tmp_path):
    arrays = {"tensors": np.zeros((10**6, 3, 3), np.float32), "cut": np.zeros((5, 3, 3)), "b": np.ones((2, 4, 4))}
    for name, x in (arrays | dict.fromkeys("ahs", np.tile(np.eye(4), (2, 1, 1)))).items():
        np.save(tmp_path / f"{name}.npy", x)
    os.truncate(tmp_path / "cut.npy", 128 + 200)
    for session in blocks("docs/command-line.md", "console"):
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", session):
            quick = " --peers numpy --sizes 3" if command.startswith("shoal bench") else ""
            assert shell(command + quick, status=shown.startswith("shoal:")).startswith(shown)


def test_the_patch_command_runs_a_script(shell, tmp_path):
    (tmp_path / "script.py").write_text("import numpy as np\nnp.linalg.eigh(np.ones((10000, 3, 3)))")
    header = blocks("docs/patch.md", "text")[0].splitlines()[0]
    lines = shell(*blocks("docs/patch.md", "sh")).splitlines()
    assert lines[0].split() == header.split()
    assert lines[1].split()[:4] == ["numpy.linalg.eigh", "CPU", "float64", "10000x3x3"]


@pytest.mark.parametrize("page", [x for x in ALL_PAGES if blocks(x, "sh")], ids=lambda page: page.name)
def test_commands_that_build_or_need_a_card_name_what_exists(page):
    for line in "".join(blocks(page, "sh")).splitlines():
        words = shlex.split(line, comments=True)
        if words[:1] == ["make"]:
            subprocess.run(["make", "--dry-run", *words[1:]], cwd=ROOT, check=True, capture_output=True)
        for word in words:
            assert not re.match(r"(tests|bench|examples)/", word) or (ROOT / word).exists()
            if extra := re.fullmatch(r"shoal\[(\w+)\]", word):
                assert (
                    extra[1] in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
                )
