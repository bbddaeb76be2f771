"""PyTorch's operators, transforms, compiler and CUDA graphs."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest
import shoal
from differentiable import CASES, as_tuple, hermitian, positive
from shoal._operation import OPERATIONS, encode

torch = pytest.importorskip("torch")

DEVICE = "cuda" if torch.cuda.is_available() and shoal._shoal.gpu_backend() in ("cuda", "hip") else "cpu"
needs_gpu = pytest.mark.skipif(DEVICE == "cpu", reason="needs a GPU")


@pytest.fixture(autouse=True)
def fresh_compiler():
    yield
    if "torch._dynamo" in sys.modules:
        torch.compiler.reset()


def random(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(1)).to(DEVICE)


def tensors(name, dtype="float64"):
    return [torch.tensor(x, device=DEVICE) for x in CASES[name].inputs(dtype)]


def values_and_gradients(function, inputs):
    inputs = [x.clone().requires_grad_() for x in inputs]
    results = as_tuple(function(*inputs))
    return results, torch.autograd.grad(sum(y.abs().square().sin().sum() for y in results), inputs)


def test_results_with_gradients_equal_those_without():
    for name, case in CASES.items():
        inputs = tensors(name, "complex128")
        tracked = values_and_gradients(case.function, inputs)[0]
        torch.testing.assert_close(tracked, as_tuple(case.function(*inputs)), msg=name)


def test_vmap_maps_any_axis_of_some_inputs():
    a, b = random(3, 5, 3), random(4, 3, 2)
    mapped = torch.vmap(shoal.solve, in_dims=(1, None))(a, b)
    torch.testing.assert_close(mapped, torch.linalg.solve(a.movedim(1, 0)[:, None], b))


def test_vmap_of_grad_gives_each_sample_its_gradient():
    a = positive(random(4, 3, 6))
    torch.testing.assert_close(torch.vmap(torch.func.grad(lambda x: shoal.eigvalsh(x).log().sum()))(a), a.inverse())


def test_backward_through_vmap():
    a = positive(random(4, 3, 6)).requires_grad_()
    torch.vmap(shoal.eigvalsh)(a).log().sum().backward()
    torch.testing.assert_close(a.grad, a.detach().inverse())


def test_failures_raise_where_they_can_be_waited_for():
    a = torch.stack([torch.eye(2), -torch.eye(2)]).to(DEVICE)
    subclass = type("Subclass", (torch.Tensor,), {})
    for eager in (
        lambda x: shoal.cholesky(x.as_subclass(subclass)),
        shoal.cholesky,
        torch.func.grad(lambda x: shoal.cholesky(x).sum()),
    ):
        with pytest.raises(shoal.LinAlgError, match="matrix 1"):
            eager(a)
    for deferred in (torch.vmap(shoal.cholesky), torch.compile(shoal.cholesky, backend="aot_eager", fullgraph=True)):
        assert deferred(a).isnan().any(-1).any(-1).tolist() == [False, True]


def test_meta_tensors_give_shapes_and_errors():
    w, v = shoal.eigh(torch.empty(7, 3, 3, dtype=torch.complex64, device="meta"))
    assert (w.shape, w.dtype, v.shape, v.is_meta) == ((7, 3), torch.float32, (7, 3, 3), True)
    with pytest.raises(ValueError, match="eigh: a must be square"):
        shoal.eigh(torch.empty(7, 3, 2, device="meta"))


def test_sparse_tensors_are_refused():
    with pytest.raises(TypeError, match="dense"):
        shoal.inv(torch.eye(2).to_sparse())


def test_autocast_leaves_results_and_gradients_in_single_precision():
    a = positive(random(2, 3, 6, dtype=torch.float32))
    expected = values_and_gradients(shoal.sqrtmh, [a])
    with torch.autocast(DEVICE, torch.bfloat16):
        torch.testing.assert_close(values_and_gradients(shoal.sqrtmh, [a]), expected)


@pytest.mark.parametrize(
    ("entry", "options", "dtype"),
    [("eigh", {}, torch.complex128), ("eigh", {"_values_only": 1}, torch.float64), ("solve", {}, torch.complex128)],
)
def test_opcheck(entry, options, dtype):
    shoal.eigh(random(1, 1))  # defines the operators
    inputs = [hermitian(random(2, 3, 3, dtype=dtype)).requires_grad_() for _ in OPERATIONS[entry].inputs]
    torch.library.opcheck(getattr(torch.ops.shoal, entry).default, (*inputs, entry, encode(options)))


def test_every_operator_agrees_with_its_schema_and_fake_kernel():
    shoal.eigh(random(1, 1))
    for entry, operation in OPERATIONS.items():
        inputs = []
        for operand in operation.inputs:
            x = positive(random(2, 3, 6, dtype=torch.complex64))[(slice(None),) + (0,) * (2 - operand.rank)]
            inputs.append(
                {"same": x, "real": x.real * 0, "int": torch.full_like(x, 3, dtype=torch.int32)}[operand.kind]
            )
        checks = ("test_schema", "test_faketensor")
        torch.library.opcheck(getattr(torch.ops.shoal, entry).default, (*inputs, entry, ""), test_utils=checks)


# One case for each Python function's own code, which is what Dynamo reads.
COMPILED = [name for name in CASES if " " not in name] + [
    "eigh itype 2", "eigh ragged", "svd rank", "pinv truncated", "polar tall", "lu_factor tall", "qr r", "lstsq tall",
    "logmh floor",
]  # fmt: skip


@pytest.mark.parametrize("name", COMPILED)
def test_compiles_to_one_graph_with_its_backward(name):
    function, inputs = CASES[name].function, tensors(name)
    compiled = torch.compile(function, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(values_and_gradients(compiled, inputs), values_and_gradients(function, inputs))


def test_one_graph_serves_every_batch_size():
    graphs = []
    compiled = torch.compile(shoal.solve, backend=lambda graph, _: graphs.append(graph) or graph, dynamic=True)
    for count in (5, 6, 7):
        a, b = random(count, 3, 3), random(count, 3, 2)
        torch.testing.assert_close(compiled(a, b), torch.linalg.solve(a, b))
    assert len(graphs) == 1


def test_inductor_in_a_process_whose_first_call_is_compiled():
    program = f"""
        import torch, shoal
        a = torch.randn(8, 3, 6, device="{DEVICE}")
        a = (a @ a.mT).requires_grad_()
        torch.compile(lambda x: shoal.eigvalsh(x.mT), fullgraph=True)(a).log().sum().backward()
        torch.testing.assert_close(a.grad, a.detach().inverse(), rtol=1e-3, atol=1e-4)
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(program)], check=True)


def test_forward_mode_raises_when_compiled():
    a = positive(random(2, 3, 6))
    inside = torch.compile(lambda x: torch.func.jvp(shoal.inv, (x,), (x,)), backend="aot_eager")
    with pytest.raises(Exception, match="forward-mode derivatives do not work"):
        inside(a)
    # Newer releases of PyTorch refuse a dual input before Shoal sees it.
    outside = torch.compile(shoal.inv, backend="aot_eager", fullgraph=True)
    outside(a)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(Exception, match="forward-mode"):
        outside(torch.autograd.forward_ad.make_dual(a, a))


def test_lists_and_changing_options_when_compiled():
    def function(x, rcond):
        return shoal.solve(shoal.pinv(x, rcond) + x, [1.0, 2, 3])

    a, compiled = positive(random(2, 3, 6)).cpu(), torch.compile(function, backend="aot_eager", fullgraph=True)
    for rcond in (0.01, 0.5, 0.9):
        torch.testing.assert_close(compiled(a, rcond), function(a, rcond))


def test_numpy_arrays_work_inside_a_compiled_function():
    compiled = torch.compile(lambda x: x * shoal.det(np.diag([2.0, 3.0])).item(), backend="eager")
    assert compiled(torch.ones(())) == 6


def test_exported_program_holds_the_operator_and_can_be_trained():
    class LogDeterminant(torch.nn.Module):
        def forward(self, x):
            return shoal.eigvalsh(x).log().sum()

    a = positive(random(2, 3, 6))
    program = torch.export.export(LogDeterminant(), (a,))
    assert "shoal.eigh" in str(program.graph)
    torch.testing.assert_close(torch.autograd.grad(program.module()(a.requires_grad_()), a)[0], a.inverse())


@needs_gpu
@pytest.mark.parametrize("n", [3, 32, 80])
def test_cuda_graph_replays_forward_and_backward(n):
    def step(a):
        return torch.autograd.grad(shoal.eigh(a).eigenvalues.log().sum() + shoal.cholesky(a).sum() * 0, a)[0]

    a = positive(random(300, n, 2 * n)).requires_grad_()
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step(a)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        gradient = step(a)
    a.detach().mul_(2)
    graph.replay()
    torch.testing.assert_close(gradient, a.detach().inverse())
