import re
import shutil

import pytest
from environments import EXTRAS, PROJECT, PYTHONS, Environment


def oldest(requirements):
    return [requirement.replace(">=", "==") for requirement in requirements]


def named(requirement):
    return re.match(r"[\w-]+", requirement)[0]


TOOLS = [r for r in EXTRAS["test"] if named(r) not in {"jax", "torch"}]
NUMPY = [r for r in PROJECT["dependencies"] if named(r) == "numpy"]
STACKS = {
    "oldest": dict(
        python=PYTHONS[0], pip=[*oldest(PROJECT["dependencies"] + EXTRAS["torch"]), *TOOLS, *EXTRAS["demo"]]
    ),
    # The oldest JAX does not take the oldest SciPy.
    "oldest_jax": dict(python=PYTHONS[0], pip=[*oldest(NUMPY + EXTRAS["jax"]), *TOOLS]),
    "newest": dict(python=PYTHONS[-1], pip=[*EXTRAS["torch"], *EXTRAS["jax"], *TOOLS]),
    "conda": dict(python="3.13", conda=["numpy", "scipy", "pytorch-cpu", "jax", "jaxlib=*=cpu*"]),
}


@pytest.fixture(scope="session", params=STACKS)
def stack(request, tmp_path_factory):
    """An environment with the CPU wheel among other libraries. Each takes gigabytes, so only one exists at a time."""
    folder = tmp_path_factory.getbasetemp() / request.param
    environment = Environment(folder, **STACKS[request.param])
    environment.name = request.param
    yield environment
    if not request.session.testsfailed:
        shutil.rmtree(folder)
