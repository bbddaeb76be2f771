"""Runs the Python blocks of the README and the docs, and holds the reference to the real signatures."""

import inspect
import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
import shoal

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
NEEDS_GPU = re.compile(r"cuda|cupy")
HAS_GPU = shoal._shoal.gpu_backend() in ("cuda", "hip") and shoal._shoal.gpu_count() > 0
OPTIONAL = {"torch", "jax", "dask", "distributed", "cupy", "dipy", "matplotlib"}
PAGES = [page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))] if BLOCK.search(page.read_text())]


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
