"""The CPU wheel among the oldest and newest libraries that the package declares, and among conda's."""

import itertools
import os

import pytest
from environments import CHECKOUT

USES = {
    "shoal": "assert shoal.eigvalsh([[[2.0, 1], [1, 2]]] * 100_000).round().sum() == 400_000",
    "scipy": "import scipy.linalg, scipy.optimize, scipy.spatial; assert scipy.linalg.det([[2.0]]) == 2",
    "torch": "assert torch.ones(1000, 1000).matmul(torch.ones(1000, 1000)).sum() == 1e9",
    "jax": "assert jax.jit(lambda x: x @ x)(jax.numpy.ones((9, 9))).sum() == 729",
}
# The gradient of log det A is the inverse of A.
GRADIENTS = {
    "torch": """
a = (2 * torch.eye(5)).repeat(1000, 1, 1).requires_grad_()
shoal.eigh(a).eigenvalues.log().sum().backward()
assert torch.allclose(a.grad, a.detach() / 4)
with shoal.patch() as patch:
    try:
        torch.linalg.cholesky(-a)
    except torch.linalg.LinAlgError:
        assert patch.calls
    else:
        raise AssertionError
""",
    "jax": """
a = jax.numpy.tile(2 * jax.numpy.eye(5), (1000, 1, 1))
assert jax.numpy.allclose(jax.grad(lambda x: jax.numpy.log(shoal.eigh(x).eigenvalues).sum())(a), a / 4)
""",
}
ONE_CXX_RUNTIME = """
try:
    shoal.eigh([[1.0, 2.0]])
except ValueError:
    loaded = {line.split()[-1] for line in open("/proc/self/maps") if "/libstdc++.so" in line}
    assert len(loaded) == 1, loaded
else:
    raise AssertionError
"""


def installed(stack):
    program = f"import importlib.util as u; print(*filter(u.find_spec, {list(USES)}))"
    return stack.run(program).split()


def test_gradients_in_any_order_of_imports(stack):
    names = installed(stack)
    assert set(names) & set(GRADIENTS)
    # Shoal has each place among the others, which come forwards and backwards.
    others = names[1:]
    for place, order in itertools.product(range(len(names)), [others, others[::-1]]):
        steps = [f"import {name}; {USES[name]}" for name in [*order[:place], "shoal", *order[place:]]]
        stack.run("\n".join([*steps, *(GRADIENTS.get(name, "") for name in names), ONE_CXX_RUNTIME]))


@pytest.mark.parametrize("order", ["shoal, torch", "torch, shoal"])
def test_pytorch_and_shoal_have_one_pool_of_threads(stack, order):
    if "torch" not in installed(stack):
        pytest.skip("there is no PyTorch")
    program = f"import {order}\ntorch.set_num_threads(3)\nprint(shoal.get_num_threads())"
    assert stack.run(program, OMP_NUM_THREADS="5") == "3\n"


@pytest.mark.parametrize("language", ["c", "cpp", "fortran"])
def test_an_example_builds_against_the_wheel(stack, language, tmp_path):
    prefix = stack.shoal("info", "--prefix").strip()
    stack.call("cmake", "-S", CHECKOUT / "examples" / language, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    stack.call("cmake", "--build", tmp_path)
    stack.call("ctest", "--test-dir", tmp_path, "--no-tests=error", "--output-on-failure")


def test_the_python_tests_pass(stack, capsys):
    if stack.name == "conda":
        pytest.skip("it is there for its runtime libraries")
    # The second has nothing new but JAX.
    chosen = ["-k", "jax or Jax"] if stack.name == "oldest_jax" else []
    options = [
        "-q",
        "-p",
        "no:cacheprovider",
        "--tb=short",
        "--numprocesses",
        str(os.cpu_count()),
        "--dist",
        "loadfile",
    ]
    output = stack.call(stack.python, "-m", "pytest", *options, *chosen, cwd=CHECKOUT)
    frozen = stack.call(stack.python, "-m", "pip", "list", "--format=freeze").split()
    with capsys.disabled():
        print("", *(x for x in frozen if x.partition("==")[0] in {"numpy", *USES}), output.splitlines()[-1])
