"""patch() beneath PyTorch, judged by PyTorch without it. With a card, every test also runs on CUDA tensors."""

import contextlib
import functools
import io
import pickle
import threading

import numpy as np
import pytest
import shoal
from patched import (
    COUNT,
    EMULATED,
    HAS_GPU,
    assert_close,
    attempt,
    definite,
    normal,
    parts,
    serving_everything,
    spoiled,
)

torch = pytest.importorskip("torch")
from torch_calls import CALLS, LAYOUTS, QUIET, UNDIFFERENTIATED, rebuilt  # noqa: E402

la = torch.linalg
pytestmark = pytest.mark.filterwarnings("ignore:.*(deprecated|torch.jit)")
CUDA = HAS_GPU and torch.cuda.is_available()
on_a_card = pytest.mark.skipif(not CUDA, reason="needs a GPU")


@pytest.fixture(params=["cpu", *["cuda"] * CUDA])
def put(request):
    return lambda x: torch.from_numpy(x).to(request.param)


def each(cases):
    return pytest.mark.parametrize("f", cases.values(), ids=cases)


def values(x):
    return x.detach().cpu().resolve_conj().resolve_neg().numpy()


def assert_unchanged(f, invariant=parts, patch=serving_everything):
    """The same exception, warnings, types, strides and, through `invariant`, values. Returns the patch's calls."""
    expected, *their_complaints = attempt(f)
    with patch() as active:
        result, *complaints = attempt(f)
    assert complaints[0] == their_complaints[0]
    assert {x[:2] for x in complaints[1]} <= {x[:2] for x in their_complaints[1]}  # some come only once
    assert type(result) is type(expected)
    if expected is not None:
        for x, y in zip(parts(result), parts(expected), strict=True):
            assert (x.dtype, x.device, x.shape, x.stride()) == (y.dtype, y.device, y.shape, y.stride())
        for x, y in zip(invariant(result), invariant(expected), strict=True):
            assert_close(values(x), values(y))
    return active.calls


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("name", CALLS)
def test_every_spelling_keeps_its_results_and_strides(put, name, dtype):
    f, invariant = CALLS[name]
    a, b = put(definite(2, 5, 4, 4, dtype=dtype)), put(normal(2, 5, 4, 3, dtype=dtype))
    assert assert_unchanged(lambda: f(a, b), invariant).total()
    for change in LAYOUTS.values():
        assert_unchanged(lambda: f(change(a), b), invariant)  # noqa: B023
        assert_unchanged(lambda: f(a, change(b)), invariant)  # noqa: B023


@pytest.mark.parametrize("name", CALLS)
def test_misuse_has_pytorchs_exception(put, name):
    f, invariant = CALLS[name]
    a, b = put(definite(6, 4, 4)), put(normal(6, 4, 3))
    wrong = [(a[..., :3], b), (a, b[:, :3]), (a, b[:5]), (a, b.float()), (a.long(), b.long()), (a[0, 0], b[0, 0])]
    for x, y in [*wrong, (a[:0], b[:0]), (a[:, :0, :0], b[:, :0]), (a, b[..., :0]), (a, b.cpu())]:
        assert_unchanged(lambda: f(x, y), invariant)  # noqa: B023


FAULTS = {
    "zero": (3, 0),
    "indefinite": ((3, 2, 2), -1),
    "NaN": (3, np.nan),
    "one NaN": ((3, 2, 2), np.nan),
    "Inf": ((3, 2, 2), np.inf),
}


@pytest.mark.parametrize("fault", FAULTS)
@each(
    {
        **{name: getattr(la, name) for name in ("cholesky", "inv", "eigvalsh", "svdvals", "lu_factor")},
        "cholesky_inverse": torch.cholesky_inverse,
        "solve": lambda a: la.solve(a, a),
        "cholesky_ex": lambda a: la.cholesky_ex(a, check_errors=True),
        "inv_ex": lambda a: la.inv_ex(a, check_errors=True),
        "lu_factor_ex": lambda a: la.lu_factor_ex(a, check_errors=True),
    }
)
def test_a_failed_matrix_has_pytorchs_exception_and_spares_the_others(put, f, fault):
    a = put(spoiled(definite(6, 4, 4), *FAULTS[fault]))
    assert_unchanged(lambda: f(a), lambda r: [x[[0, 1, 2, 4, 5]] for x in parts(r)])


@pytest.fixture(params=["cpu", *["cuda"] * CUDA, *["emulated"] * EMULATED])
def put_anywhere(request):
    shoal._shoal.force(host_is_gpu=request.param == "emulated")
    yield lambda x: torch.from_numpy(x).to("cuda" if request.param == "cuda" else "cpu")
    shoal._shoal.force()


@pytest.mark.parametrize("dtype", [np.float64, np.complex64])
@pytest.mark.parametrize("name", [name for name in QUIET if "solve" in name and "vectors" not in name])
def test_a_column_of_nan_leaves_the_other_columns(put_anywhere, name, dtype):
    """Distributions pass their samples as the columns of one matrix."""
    a = put_anywhere(definite(6, 4, 4, dtype=dtype) + 3 * np.eye(4, dtype=dtype)[[1, 2, 0, 3]])
    b = put_anywhere(spoiled(normal(6, 4, 3, dtype=dtype), (3, slice(None), 1), np.nan))
    assert assert_unchanged(lambda: QUIET[name][0](a, b)).total()


@pytest.mark.parametrize("name", ["cholesky_ex", "cholesky_ex upper", "inv_ex", "solve_ex", "det", "solve_triangular"])
def test_an_infinite_variance_is_no_failure(put_anywhere, name):
    a, b = put_anywhere(spoiled(definite(6, 4, 4), (3, 1, 1), np.inf)), put_anywhere(normal(6, 4, 3))
    assert assert_unchanged(lambda: QUIET[name][0](a, b)).total()


@pytest.mark.parametrize("name", ["cholesky_ex", "lu_factor_ex", "inv_ex", "solve_ex"])
def test_info_is_lapacks(put_anywhere, name):
    a = spoiled(spoiled(definite(6, 4, 4), (3, 2), 0), (3, slice(None), 2), 0)
    a, b = put_anywhere(a), put_anywhere(normal(6, 4, 3))
    assert assert_unchanged(lambda: QUIET[name][0](a, b).info).total()


def gradient(loss, x):
    x = x.clone().requires_grad_()
    loss(x).sum().backward()
    return x.grad


def test_a_failed_factor_that_is_not_used_adds_nothing_to_the_gradient(put):
    def loss(a):
        factor, info = la.cholesky_ex(a)
        return torch.where(info[:, None, None] == 0, factor, 0)

    a = put(spoiled(definite(6, 4, 4), (3, 2, 2), -1))
    with serving_everything():
        result = gradient(loss, a)
    assert_close(values(result), values(gradient(loss, a.cpu())))  # on a GPU, PyTorch's has NaN


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("name", [name for name in CALLS if name not in UNDIFFERENTIATED])
def test_derivatives_in_both_modes(put, name, dtype):
    f, invariant = CALLS[name]
    a, b = put(definite(6, 4, 4, dtype=dtype)), put(normal(6, 4, 3, dtype=dtype))

    def loss(t):
        return sum(x.abs().square().sum() for x in invariant(f(a * t[0] + a @ a * t[1], b + t[2])) if x.numel())

    t = put(np.array([1.0, 0.1, 0.2]))
    if "INTERNAL ASSERT" in str(attempt(lambda: torch.func.jvp(loss, (t,), (t,)))[1]):
        pytest.skip("PyTorch's own kernel fails")
    assert assert_unchanged(lambda: (gradient(loss, t), torch.func.jvp(loss, (t,), (t,))[1])).total()


def test_ties_keep_pytorchs_nan(put):
    a = put(np.tile(np.eye(3), (6, 1, 1)))
    assert_unchanged(lambda: gradient(lambda x: rebuilt(*la.eigh(x))[1], a))


def test_checkpointing_sees_the_same_signs_twice(put):
    from torch.utils.checkpoint import checkpoint

    def loss(x):
        u = checkpoint(lambda y: la.svd(y, False).U[..., :2], x, use_reentrant=True)
        return u @ u.mT

    assert assert_unchanged(lambda: gradient(loss, put(normal(6, 4, 3))))["torch.linalg.svd"] == 2


def log_likelihood(a: torch.Tensor) -> torch.Tensor:
    return torch.linalg.cholesky(a).diagonal(dim1=-2, dim2=-1).log().sum(-1) + torch.linalg.eigvalsh(a @ a)[..., 0]


def scripted(a):
    from torch.jit._script import script
    from torch.jit._serialization import load, save

    save(script(log_likelihood), file := io.BytesIO())
    return load(io.BytesIO(file.getvalue()))(a)


def observed(a):
    from torch.utils._python_dispatch import TorchDispatchMode

    class Counting(TorchDispatchMode):
        calls = 0

        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            self.calls += 1
            return func(*args, **(kwargs or {}))

    with Counting() as mode:
        return log_likelihood(a), torch.tensor(mode.calls)


def in_a_thread(a):
    results = []
    (thread := threading.Thread(target=lambda: results.append(log_likelihood(a)))).start()
    thread.join()
    return results[0]


@each(
    {
        "TorchScript": scripted,
        "compile": lambda a: torch.compile(log_likelihood, fullgraph=True, backend="aot_eager")(a),
        "vmap of grad": lambda a: torch.vmap(torch.func.grad(log_likelihood))(a),
        "inference mode": torch.inference_mode()(log_likelihood),
        "a dispatch mode": observed,
        "a thread": in_a_thread,
        "pickle": lambda a: pickle.loads(pickle.dumps(la.inv))(a),
        "a subclass": lambda a: log_likelihood(a.as_subclass(Marked)),
        "out": lambda a: la.inv(a, out=torch.empty_like(a)),
        "distributions": lambda a: torch.distributions.MultivariateNormal(a[..., 0], a).entropy(),
    }
)
def test_served_under(put, f):
    a = put(definite(6, 4, 4))
    assert assert_unchanged(lambda: f(a)).total()


class Marked(torch.Tensor):
    pass


@each(
    {
        "in place": lambda a: la.cholesky(a, out=a),
        "solved in place": lambda a: la.solve(a + 1, a, out=a),
        "resized": lambda a: la.eigvalsh(a, out=a.new_empty(0)),
        "of another shape": lambda a: torch.bmm(a, a, out=a.new_empty(2, 6, 4, 4)),
        "of another type": lambda a: la.inv(a, out=torch.empty_like(a, dtype=torch.float32)),
        "overlapping itself": lambda a: torch.bmm(a, a, out=a.new_empty(1, 4, 4).expand(6, 4, 4))[:0],
        "empty factors": lambda a: la.lu_factor(a, out=(a.new_empty(0), a.new_empty(0, dtype=torch.int32))),
    }
)
def test_unusual_outs(put, f):
    assert_unchanged(lambda: f(put(definite(6, 4, 4))))


def test_the_rule_serves_long_batches_until_undo(put):
    a = put(definite(16 * COUNT, 4, 4, dtype=np.float32))
    before = la.cholesky(a @ a)
    with shoal.patch() as patch:
        la.cholesky(a @ a)
    assert torch.equal(la.cholesky(a @ a), before)
    assert patch.calls == {"torch.linalg.cholesky": 1, "torch.bmm": 1}


@pytest.mark.parametrize("shape", [(4, 4), (2, 300, 300)])
@pytest.mark.parametrize("name", ["cholesky", "solve", "inverse", "matmul", "eigvalsh"])
def test_what_the_cpu_would_not_gain_on_keeps_pytorchs_bits(name, shape):
    a = torch.from_numpy(definite(*shape))
    expected = CALLS[name][0](a, a)
    with shoal.patch() as patch:
        assert torch.equal(CALLS[name][0](a, a), expected)
    assert not patch.calls


def test_a_version_with_another_operator_is_left_alone(monkeypatch):
    from shoal import _patch

    with shoal.patch():
        hooks = _patch._STATE._attached["torch"]

    def check_schema(schema, real=hooks._check_schema):
        return real(schema.replace("mat2", "other"))  # one of the last

    monkeypatch.setattr(hooks, "_check_schema", check_schema)
    monkeypatch.setattr(_patch._STATE, "_warned", set())
    a = definite(COUNT, 3, 3)
    with (
        pytest.warns(RuntimeWarning, match="PyTorch is left alone.*bmm") as caught,
        shoal.patch(),
        shoal.patch() as patch,
    ):
        la.cholesky(torch.from_numpy(a)), np.linalg.cholesky(a)
    assert len(caught) == 1 and patch.calls == {"numpy.linalg.cholesky": 1}


@contextlib.contextmanager
def never_waiting():
    torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@on_a_card
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("name", CALLS)
def test_a_call_that_did_not_wait_still_does_not(name):
    def waits():
        """By PyTorch's own account, or because the work that was queued before the call is done after it."""
        call()  # loads the kernels
        torch.cuda._sleep(10**8)
        (slept := torch.cuda.Event()).record()
        with never_waiting():
            refused = attempt(call)[1] is not None
        return refused or slept.query()

    a = spoiled(definite(64, 4, 4), 3, np.nan) if name in QUIET else definite(64, 4, 4)
    call = functools.partial(CALLS[name][0], torch.from_numpy(a).cuda(), torch.from_numpy(normal(64, 4, 3)).cuda())
    may_wait = name not in QUIET and waits()
    with serving_everything() as patch:
        assert may_wait or not waits()
    assert may_wait or patch.calls


@on_a_card
@pytest.mark.parametrize("report", [False, True])
def test_calls_are_captured_in_a_graph_on_the_current_stream(report):
    def step(a, b):
        return (
            la.solve_triangular(la.cholesky_ex(a @ a).L, la.solve_ex(a, b).result, upper=False) @ b.mT @ la.inv_ex(a)[0]
        )

    a, b = torch.from_numpy(definite(64, 4, 4)).cuda(), torch.from_numpy(normal(64, 4, 3)).cuda()
    graph = torch.cuda.CUDAGraph()
    with serving_everything(report=report), torch.cuda.graph(graph):
        result = step(a, b)
    a *= 2
    graph.replay()
    assert_close(values(result), values(step(a, b)))


@on_a_card
def test_a_batch_that_is_folded_into_one_product_is_served():
    a, shared = torch.from_numpy(normal(2**20, 6, 6)).cuda(), torch.from_numpy(normal(6, 3)).cuda()
    assert assert_unchanged(lambda: a @ shared, patch=shoal.patch) == {"torch.mm": 1}
