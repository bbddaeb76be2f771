"""patch() beneath JAX, judged by JAX without it. With a card, every test also runs there."""

import os

import numpy as np
import pytest
import shoal
from patched import COUNT, HAS_GPU, assert_close, definite, normal, parts, python, serving_everything, spoiled

jax = pytest.importorskip("jax")
jnp, lax = jax.numpy, jax.lax.linalg
la = jnp.linalg


@pytest.fixture(params=["cpu", *["gpu"] * (HAS_GPU and jax.default_backend() == "gpu")], autouse=True)
def _device(request):
    with jax.default_device(jax.devices(request.param)[0]), jax.enable_x64(), jax.default_matmul_precision("highest"):
        yield


def assert_unchanged(f, *arguments):
    f = jax.jit(f)
    expected = f(*arguments)
    with serving_everything() as patch:
        results = f(*arguments)
    for x, y in zip(*map(jax.tree.leaves, (results, expected)), strict=True):
        assert_close(x, y)
    return patch.calls


def spectral(a):
    w, v = la.eigh(a)
    return w, (v * w[..., None, :] ** 0.5) @ v.conj().mT


def singular(b, full=False):
    u, s, vh = la.svd(b, full_matrices=full)
    return s, (u[..., :3] * s[..., None, :] ** 0.5) @ vh


def general(a):
    w, v = la.eig(a := 2 * jnp.triu(a) - 3 * jnp.tril(a, -1))
    return la.eigvals(a).real.sort(), w.imag.sort(), a @ v - v * w[..., None, :], la.norm(v, axis=-2)


def triangular(a, b):
    flags = [(left, turn, conj) for left in (True, False) for turn in (True, False) for conj in (True, False)]
    return [
        lax.triangular_solve(a, b if left else b.mT, left_side=left, lower=turn, transpose_a=turn, conjugate_a=conj)
        for left, turn, conj in flags
    ]


# By the primitive that must be served, of definite matrices a and three columns b.
CALLS = {
    "cholesky": lambda a, b: la.cholesky(a),
    "eigh": lambda a, b: (spectral(a), lax.eigh(jnp.triu(a), lower=False, symmetrize_input=False)[1]),
    "eig": lambda a, b: general(a),
    "svd": lambda a, b: (singular(b), singular(b, True), la.svdvals(b.mT)),
    "lu": lambda a, b: (la.solve(a, b), la.slogdet(a), lax.lu(b), lax.lu(b.mT)),
    "triangular_solve": triangular,
    "geqrf": lambda a, b: la.qr(b.mT),
    "householder_product": lambda a, b: la.qr(b, "complete"),
}


@pytest.mark.parametrize(("name", "dtype"), [*((name, "c16") for name in CALLS), ("cholesky", "f4"), ("eig", "f4")])
def test_results(name, dtype):
    a, b = definite(2, 5, 4, 4, dtype=dtype), normal(2, 5, 4, 3, dtype=dtype)
    assert assert_unchanged(CALLS[name], a, b)[f"jax.lax.linalg.{name}"]


def test_derivatives_of_a_mapped_function():
    def loss(a, b):
        return spectral(a)[1].sum() + singular(b)[1].sum() + la.solve(la.cholesky(a), b).sum() + la.qr(b)[0].sum()

    assert len(assert_unchanged(jax.vmap(jax.grad(loss, (0, 1))), definite(6, 4, 4), normal(6, 4, 3))) == 7


def test_nan_and_inf_go_where_they_did():
    def f(a, indefinite, b):
        spectra = la.eigvalsh(b @ b.mT).sum(-1), la.svdvals(b).sum(-1)
        return la.cholesky(indefinite), la.solve(a, b), la.inv(a), spectra

    a = definite(6, 4, 4)
    b = spoiled(normal(6, 4, 3), (2, slice(None), 1), np.nan)
    assert_unchanged(f, spoiled(a, (3, 1, 1), np.inf), spoiled(spoiled(a, (4, 2, 2), -1), (1, 2, 2), np.nan), b)


def test_a_compiled_function_is_served_from_patch_until_undo():
    shoal.patch().undo()  # the first one adds to what JAX knows its compiled functions by
    traces = []
    f, a = jax.jit(lambda a: traces.append(1) or la.eigh(a)), definite(4 * COUNT, 3, 3)
    before = f(a)
    with shoal.patch() as patch:
        assert not np.array_equal(f(a)[1], before[1])
    assert all(np.array_equal(x, y) for x, y in zip(parts(f(a)), parts(before), strict=True))
    assert patch.calls == {"jax.lax.linalg.eigh": 1}
    assert len(traces) == 2, "what was compiled before the patch is used again after it"


def test_what_is_left_to_jax_says_why():
    a = definite(COUNT, 3, 3)
    with shoal.patch(report=True) as patch:
        assert "@shoal" not in jax.export.export(jax.jit(la.cholesky))(a).mlir_module()
        lax.svd(a, algorithm=lax.SvdAlgorithm.QR)
    assert not patch.calls
    assert "no: it is exported" in patch.report() and "no: its arguments" in patch.report()


def test_sharded_batches():
    program = """
import jax, numpy as np, shoal
from jax.sharding import AxisType
x = np.random.default_rng(0).normal(size=(8192, 3, 6)).astype("f4")
def f(a):
    la = jax.lax.linalg
    return la.triangular_solve(la.cholesky_p.bind(a), la.lu(a)[0], lower=True) + la.eigh(a)[1][..., None]
for kind in AxisType.Auto, AxisType.Explicit:
    with jax.set_mesh(jax.make_mesh((4,), ("x",), (kind,))):
        a = jax.device_put(x @ x.mT, jax.P("x"))
        for g in jax.jit(f), jax.jit(jax.shard_map(f, in_specs=jax.P("x"), out_specs=jax.P("x"))):
            expected = g(a)
            with shoal.patch() as patch:
                result = g(a)
            assert len(patch.calls) == 4 and result.sharding == expected.sharding, patch.calls
            np.testing.assert_allclose(result, expected, atol=1e-3)
"""
    flags = {"XLA_FLAGS": "--xla_force_host_platform_device_count=4", "JAX_PLATFORMS": "cpu"}
    done = python("-c", program, env=os.environ | flags)
    assert done.returncode == 0, done.stderr
