"""`out=`, in every function."""

import inspect
import os
import signal
import threading
import time
import tracemalloc

import numpy as np
import pytest
import shoal
from differentiable import as_tuple, positive

FUNCTIONS = [
    name for name, f in vars(shoal).items() if inspect.isfunction(f) and "out" in inspect.signature(f).parameters
]
HAS_GPU = shoal._shoal.gpu_backend() in ("cuda", "hip") and shoal._shoal.gpu_count() > 0


def definite(*batch, n=3, seed=0):
    rng = np.random.default_rng(seed)
    return positive(rng.normal(size=(*batch, n, 2 * n)) + 1j * rng.normal(size=(*batch, n, 2 * n)))


@pytest.fixture(params=["numpy", "torch", "cupy"])
def put(request):
    """Copies a NumPy array into a library."""
    if request.param == "numpy":
        return np.array
    library = pytest.importorskip(request.param)
    if request.param == "cupy":
        return library.array if HAS_GPU else pytest.skip("needs a card")
    return lambda x: library.tensor(x, device="cuda" if HAS_GPU and library.cuda.is_available() else "cpu")


def get(x):
    return x.get() if hasattr(x, "get") else x.cpu().resolve_conj().numpy() if hasattr(x, "cpu") else np.asarray(x)


def assert_close(found, expected):
    for x, y in zip(as_tuple(found), as_tuple(expected), strict=True):
        np.testing.assert_allclose(get(x), get(y), rtol=1e-9, atol=1e-11, strict=True)


def arguments_of(name, put, n=3):
    known = {"pivots": np.tile(np.arange(1, n + 1, dtype=np.int32), (5, 1)), "tau": definite(5, n=n)[:, 0] / 9}
    parameters = inspect.signature(getattr(shoal, name)).parameters
    required = [key for key, p in parameters.items() if p.default is p.empty]
    arrays = {key: put(known.get(key, definite(5, n=n, seed=k))) for k, key in enumerate(required)}
    return arrays | {key: x for key, x in {"p": 0.5, "upper": True}.items() if key in required}


def blanks(results, put):
    out = tuple(put(np.full_like(get(x), 7)) for x in as_tuple(results))
    return out if isinstance(results, tuple) else out[0]


def test_every_operation_takes_it():
    with_twins = {name for name in vars(shoal) if hasattr(shoal, name.removesuffix("_ex") + "_ex")}
    assert set(FUNCTIONS) >= with_twins | {"matmul", "gram", "congruence"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_results_go_into_the_arrays_given(name, put):
    function, arguments = getattr(shoal, name), arguments_of(name, put)
    expected = function(**arguments)
    out = blanks(expected, put)
    found = function(**arguments, out=out)
    assert type(found) is type(expected)
    assert all(x is y for x, y in zip(as_tuple(found), as_tuple(out), strict=True))
    assert_close(found, expected)


@pytest.mark.parametrize("n", [3, 20])
@pytest.mark.parametrize("name", [name for name in FUNCTIONS if not name.endswith("_ex")])
def test_any_matrix_may_go_where_any_input_is(name, n, put):
    function, square = getattr(shoal, name), (5, n, n)
    expected = as_tuple(function(**arguments_of(name, put, n)))
    keys = [key for key, x in arguments_of(name, put, n).items() if getattr(x, "shape", ()) == square]
    for k in (k for k, x in enumerate(expected) if x.shape == square):
        for key in keys:
            for view in (lambda x: x, lambda x: x.swapaxes(-1, -2)):
                arguments = arguments_of(name, put, n)
                out = tuple(view(arguments[key]) if j == k else None for j in range(len(expected)))
                assert_close(function(**arguments, out=out), expected)


VARIANTS = {
    "vector": lambda a, **out: shoal.solve(a, a[0, 0], **out),
    "row": lambda a, **out: shoal.solve_triangular_ex(a, a[0, 0], upper=True, left=False, **out),
    "fit of a vector": lambda a, **out: shoal.lstsq_ex(a[..., :2], a[0, 0], driver="gels", **out),
    "raw": lambda a, **out: shoal.qr(a[..., :2], "raw", **out),
    "r": lambda a, **out: shoal.qr_ex(a, "r", **out),
    "values": lambda a, **out: shoal.svd_ex(a, compute_uv=False, **out),
    "subset": lambda a, **out: shoal.eigh(a, b=a[0], subset_by_index=(0, 1), **out),
    "no pivots": lambda a, **out: shoal.lu_ex(a, pivot=False, **out),
    "one number": lambda a, **out: shoal.slogdet_ex(a[0], **out),
    "dot": lambda a, **out: shoal.matmul(a[0, 0], a[0, 1], **out),
    "converted": lambda a, **out: shoal.solve(a.real, a, **out),
    "empty": lambda a, **out: shoal.eigh_ex(a[:0], **out),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_results_of_other_shapes(name, put):
    a = put(definite(5))
    out = blanks(expected := VARIANTS[name](a), put)
    assert all(x is y for x, y in zip(as_tuple(VARIANTS[name](a, out=out)), as_tuple(out), strict=True))
    assert_close(out, expected)


def test_partial_overlaps_and_broadcast_inputs(put):
    for source, target in ((slice(0, 40), slice(1, 41)), (slice(1, 41), slice(0, 40))):
        a = put(definite(41))
        expected = shoal.inv(a[source])
        assert_close(shoal.inv(a[source], out=a[target]), expected)
    a = put(definite(40))
    expected = shoal.solve(a[0], a)
    assert_close(shoal.solve(a[0], a, out=a), expected)


def test_strided_results_leave_their_gaps_alone(put):
    a, room, codes = put(definite(5)), put(np.zeros((5, 3, 7), complex)), put(np.full(10, 7, np.int32))
    out = (room[..., 0].real, room[..., 1::2], codes[::2])
    assert_close(shoal.eigh_ex(a, out=out), shoal.eigh_ex(a))
    assert not get(room)[..., 2::2].any()
    assert get(codes).tolist() == [0, 7] * 5


def test_numpy_subclasses_and_odd_addresses(tmp_path):
    a = definite(5)
    mapped = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", a.dtype, a.shape)
    unaligned = np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    for out in (mapped, unaligned, np.empty_like(a)[::-1, ::-1]):
        assert shoal.inv(a, out=out) is out
        assert_close(out, np.linalg.inv(a))


def test_no_result_is_allocated():
    a = definite(3000, n=4)
    for out in (np.empty_like(a), a):
        tracemalloc.start()
        shoal.inv(a, out=out)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < a.nbytes / 10


def test_misuse_writes_nothing(put):
    a, w, v = put(definite(5)), put(np.zeros((5, 3))), put(np.zeros((5, 3, 3), complex))
    for out, error, message in [
        (w, TypeError, r"out must be a tuple \(eigenvalues, eigenvectors\), got one"),
        ((w, v, w), ValueError, "got 3 items"),
        ((w, v[1:]), ValueError, r"out for eigenvectors must have shape \(5, 3, 3\), got \(4, 3, 3\)"),
        ((w, v.real), TypeError, "out for eigenvectors must have type complex128, got .*float64"),
        ((w, [0.0]), TypeError, "array like the inputs, got list"),
        ((w, np.ma.array(get(v))), TypeError, "masked"),
        ((v[:, 0].real, v), ValueError, "out for eigenvalues and out for eigenvectors must not share memory"),
    ]:
        with pytest.raises(error, match=f"^eigh: .*{message}"):
            shoal.eigh(a, out=out)
    with pytest.raises(ValueError, match=r"^solve: out must have shape \(5, 3\), got \(5, 3, 1\)"):
        shoal.solve(a, a[0, 0], out=v[..., :1])
    assert not get(w).any()
    assert not get(v).any()


def test_arrays_that_cannot_be_written():
    a = definite(5)
    with pytest.raises(ValueError, match="inv: out must be writable"):
        shoal.inv(a, out=np.broadcast_to(a, a.shape))
    with pytest.raises(ValueError, match="inv: the elements of out must not share memory"):
        shoal.inv(a, out=np.lib.stride_tricks.as_strided(a, strides=(0, 48, 16)))
    for module, make in (("jax.numpy", "asarray"), ("dask.array", "from_array")):
        x = getattr(pytest.importorskip(module), make)(a)
        with pytest.raises(TypeError, match=r"inv: out must be None for (JAX|Dask) arrays"):
            shoal.inv(x, out=x)
        with pytest.raises(TypeError, match="inv: out must be a NumPy array"):
            shoal.inv(a, out=x)


def test_a_failure_raises_once_the_others_are_written(put):
    a = put(np.stack([4 * np.eye(2), -np.eye(2)]))
    with pytest.raises(shoal.LinAlgError, match="matrix 1"):
        shoal.cholesky(a, out=a)
    np.testing.assert_array_equal(get(a)[0], 2 * np.eye(2))


def test_pytorch_knows_of_the_write():
    torch = pytest.importorskip("torch")
    a = torch.tensor(definite(5))
    leaf = a.clone().requires_grad_()
    for x, out in ((leaf, a), (a, leaf)):
        with pytest.raises(ValueError, match="out must be None where a tensor requires a gradient"):
            shoal.inv(x, out=out)
    with pytest.raises(ValueError, match="has a tangent"):
        torch.func.jvp(lambda x: shoal.inv(x, out=a), (a,), (a,))
    with pytest.raises(ValueError, match="out must be on cpu like the inputs, got meta"):
        shoal.inv(a, out=a.to("meta"))
    loss = (leaf * a).abs().sum()
    with torch.no_grad():
        shoal.inv(leaf, out=a)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_pytorchs_views_and_transforms():
    torch = pytest.importorskip("torch")
    a = torch.tensor(definite(5))
    expected = a.inverse()

    def into(x, out):
        shoal.inv(x, out=out)
        return out + 0

    for function in (into, torch.vmap(into), torch.compile(into, backend="aot_eager", fullgraph=True)):
        assert_close(function(a, out := torch.zeros_like(a)), expected)
        assert_close(out, expected)
    assert_close(shoal.inv(a, out=torch.zeros_like(a).conj()), expected)
    x = a.clone()
    assert_close(shoal.matmul(x.conj(), a, out=x), a.conj() @ a)


def test_an_interrupted_call_writes_no_more():
    a = np.random.default_rng(0).random((4, 1100, 1100))
    out = np.zeros_like(a)
    shoal.sqrtmh(np.eye(200))  # loads LAPACK
    timer = threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        timer.start()
        with pytest.raises(KeyboardInterrupt):
            shoal.eigh(a, out=(None, out))
    finally:
        timer.join()
        signal.signal(signal.SIGINT, previous)
    seen = out.copy()
    while shoal._shoal.is_working():
        time.sleep(0.01)
    np.testing.assert_array_equal(out, seen)
