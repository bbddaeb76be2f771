"""An operand that is broadcast stays one matrix, on the way to the library and in gradients. And the cap on scratch."""

import tracemalloc

import numpy as np
import pytest
import shoal
import shoal.testing
from differentiable import positive
from shoal._libraries import HOST

COUNT, N = 500, 24
rng = np.random.default_rng(2)
A, B = positive(rng.normal(size=(N, 2 * N))), rng.normal(size=(COUNT, N, 1))
COPIES = COUNT * A.size  # the entries of one copy for each system


def peak_bytes(call):
    call()  # may import SciPy
    tracemalloc.start()
    result = call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return result, peak


@pytest.mark.parametrize("dtype", ["f4", ">f8", "i8", "unaligned"])
def test_numpy_converts_it_once(dtype):
    if dtype == "unaligned":
        a = np.zeros(A.nbytes + 1, np.uint8)[1:].view(float).reshape(A.shape)
        a[...] = A
    else:
        a = A.astype(dtype)
    x, peak = peak_bytes(lambda: shoal.solve(np.broadcast_to(a, (COUNT, N, N)), B))
    np.testing.assert_allclose(x, np.linalg.solve(a, B), rtol=1e-7, atol=1e-12)
    assert peak < COPIES


@pytest.mark.parametrize("lengths", [(2,) * 10, (1,) * 12 + (2, 3), (2,) * 9 + (0,)])
def test_any_number_of_batch_axes(lengths):
    """Alternate axes belong to a and to b, so that none can be merged."""
    batches = [tuple(n if axis % 2 == own else 1 for axis, n in enumerate(lengths)) for own in (0, 1)]
    a, b = positive(rng.normal(size=(*batches[0], N, 2 * N))), rng.normal(size=(*batches[1], N, 1))
    a[(-1,) * len(lengths)] = np.nan
    (x, info), peak = peak_bytes(lambda: shoal.solve_ex(a, b))
    expected = np.linalg.solve(a, b)
    np.testing.assert_allclose(x, expected, rtol=1e-7, atol=1e-12)
    np.testing.assert_array_equal(info, -np.isnan(expected).any((-2, -1)).astype(int))
    assert peak < 2 * x.nbytes + 20_000


def largest_tensor(torch, call):
    """The entries of the largest block of memory that an operator takes or gives."""
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    sizes = []

    class Watch(TorchDispatchMode):
        def __torch_dispatch__(self, function, _types, arguments=(), keywords=None):
            results = function(*arguments, **keywords or {})
            tensors = [x for x in tree_leaves((arguments, results)) if isinstance(x, torch.Tensor)]
            sizes.extend(x.untyped_storage().nbytes() // x.element_size() for x in tensors)
            return results

    with Watch():
        return call(), max(sizes)


def test_pytorch_converts_it_once_and_gives_each_copy_its_gradient():
    torch = pytest.importorskip("torch")
    a, b = torch.tensor(A, dtype=torch.float32), torch.tensor(B * 1j)
    for shared in (a, (a * (1 + 1j)).to(b.dtype).conj()):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
            x = shoal.solve(shared.expand(COUNT, N, N), b)
        assert 0 < max(event.cpu_memory_usage for event in profile.events()) < COPIES
        torch.testing.assert_close(x, torch.linalg.solve(shared.to(b.dtype), b))
    expanded = a.expand(3, N, N).requires_grad_()
    ours, theirs = shoal.solve(expanded, b[:3]), torch.linalg.solve(expanded.to(b.dtype), b[:3])
    torch.testing.assert_close(*(torch.autograd.grad(x.abs().sum(), expanded) for x in (ours, theirs)))


def transformed(vmap, grad, function):
    """Ways to use one matrix with many vectors. None has a result as large as a matrix for each."""

    def loss(a, b):
        return (function(a, b) ** 2).sum()

    return {
        "vmap": vmap(function, (None, 0)),
        "grad": grad(loss, (0, 1)),
        "grad of vmap": grad(lambda a, b: vmap(loss, (None, 0))(a, b).sum(), (0, 1)),
        "vmap of grad": vmap(grad(loss, 1), (None, 0)),
    }


WAYS = ["vmap", "grad", "grad of vmap", "vmap of grad"]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["solve", "matmul"])
def test_pytorchs_transforms(name, way):
    torch = pytest.importorskip("torch")
    a, b = torch.tensor(A), torch.tensor(B)
    ours, theirs = (transformed(torch.vmap, torch.func.grad, getattr(x, name))[way] for x in (shoal, torch.linalg))
    found, largest = largest_tensor(torch, lambda: ours(a, b))
    torch.testing.assert_close(found, theirs(a, b))
    assert largest < COPIES / 4


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["solve", "matmul"])
def test_jaxs_transforms(name, way):
    jax = pytest.importorskip("jax")
    ours, theirs = (transformed(jax.vmap, jax.grad, getattr(x, name))[way] for x in (shoal, jax.numpy.linalg))
    with jax.enable_x64(True):
        compiled = jax.jit(ours).lower(A, B).compile()
        for x, y in zip(jax.tree.leaves(compiled(A, B)), jax.tree.leaves(jax.jit(theirs)(A, B)), strict=True):
            np.testing.assert_allclose(x, y, rtol=1e-7, atol=1e-9)
    assert compiled.memory_analysis().temp_size_in_bytes < 8 * COPIES / 2


@pytest.mark.parametrize("library", ["torch", "jax"])
def test_a_masked_failure_stays_out_of_the_summed_gradient(library):
    xp = pytest.importorskip(library)
    put, grad = (xp.tensor, xp.func.grad) if library == "torch" else (xp.numpy.asarray, xp.grad)
    a, b = put(A.astype("f4")), B[:4].astype("f4")
    b[3] = np.nan
    expected = grad(lambda a: (shoal.solve(a, put(b[:3])) ** 2).sum())(a)
    found = grad(lambda a: (shoal.solve_ex(a, put(b)).solution ** 2)[:3].sum())(a)
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-7)
    assert np.isnan(np.asarray(grad(lambda a: shoal.solve_ex(a, put(b)).solution.sum())(a))).all()


def test_scratch_limit(monkeypatch):
    a, sizes = positive(rng.normal(size=(64, N, 2 * N))).astype("f4"), []
    monkeypatch.setattr(HOST, "placement", lambda *_: (-1, 0, lambda size: sizes.append(size) or np.empty(size, "u1")))
    expected, default = shoal.sqrtmh(a, precision="double", out=np.empty_like(a)), shoal.get_scratch_limit()
    assert default == 2**30
    largest = max(sizes)
    sizes.clear()
    try:
        shoal.set_scratch_limit(np.int64(1))
        assert shoal.get_scratch_limit() == 1
        np.testing.assert_allclose(shoal.sqrtmh(a, precision="double", out=np.empty_like(a)), expected, atol=1e-5)
        assert max(sizes) < largest / 4
        for bad, error in ((-1, ValueError), (2**64, ValueError), (1.5, TypeError)):
            with pytest.raises(error, match="set_scratch_limit: bytes must"):
                shoal.set_scratch_limit(bad)
    finally:
        shoal.set_scratch_limit(default)


SOLVES = {
    "solve": lambda a, b: shoal.solve_ex(a, b),
    "lu_solve": lambda a, b: shoal.lu_solve_ex(*shoal.lu_factor_ex(a)[:2], b, adjoint=True),
    "cholesky_solve": lambda a, b: shoal.cholesky_solve_ex(b, a * (1 + 40 * np.eye(a.shape[-1])), True),
    "ldl_solve": lambda a, b: shoal.ldl_solve_ex(*shoal.ldl_factor_ex(a)[:2], b),
    "hermitian": lambda a, b: shoal.ldl_solve_ex(
        *shoal.ldl_factor_ex(a, hermitian=True, upper=True)[:2], b, hermitian=True, upper=True
    ),
}


@pytest.mark.parametrize("dtype", ["f8", "c16"])
@pytest.mark.parametrize("n", [4, 11])
@pytest.mark.parametrize("name", SOLVES)
@pytest.mark.parametrize("on_gpu", [False, True])
def test_one_pass_for_shared_factors_agrees_with_a_solve_for_each(on_gpu, name, n, dtype):
    if on_gpu and shoal._shoal.gpu_backend() != "emulated":
        pytest.skip("host memory serves only an emulated GPU")
    a = (rng.normal(size=(3, 1, n, n, 2)) @ [1, 1j if dtype == "c16" else 0]).astype(dtype)
    a[..., range(n), range(n)] = 0.1  # so that LDL takes pairs
    a[1, :, 2] = a[1, :, :, 2] = 0
    a[2, :, 1, 1] = np.nan
    b = rng.normal(size=(3, 70, n, 1)).astype(dtype)
    b[:, 5, 3] = np.inf
    expected = SOLVES[name](np.repeat(a, 70, 1), b)
    with shoal.testing.forced("shared", emulated_gpu=on_gpu):
        found = SOLVES[name](a, b)
    np.testing.assert_array_equal(found.info, expected.info)
    np.testing.assert_allclose(found.solution, expected.solution, rtol=1e-9, atol=1e-10)
