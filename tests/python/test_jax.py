"""JAX's transforms and sharding."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import shoal
from differentiable import CASES, as_tuple, positive

jax = pytest.importorskip("jax")
jnp = jax.numpy
rng = np.random.default_rng(3)


@pytest.fixture(autouse=True)
def double_precision():
    with jax.enable_x64(True):
        yield


def dot(xs, ys):
    return sum(np.sum(np.asarray(x) * np.asarray(y)).real for x, y in zip(xs, ys, strict=True))


@pytest.mark.parametrize("name", CASES)
def test_values_jvp_and_vjp_agree_with_numpy_and_its_differences(name):
    case = CASES[name]
    inputs = case.inputs("complex128" if list(CASES).index(name) % 3 != 2 else "float64")
    tangents = [x[..., ::-1] ** 2 for x in inputs]

    def function(*arrays):
        return as_tuple(case.function(*arrays))

    def moved(step):
        return function(*(x + step * t for x, t in zip(inputs, tangents, strict=True)))

    @jax.jit
    def derivatives(inputs, tangents):
        values, pushed = jax.jvp(function, inputs, tangents)
        return values, pushed, jax.vjp(function, *inputs)[1](values)

    values, pushed, pulled = derivatives(inputs, tangents)
    for value, push, here, ahead, behind in zip(values, pushed, moved(0), moved(1e-7), moved(-1e-7), strict=True):
        np.testing.assert_allclose(value, here, rtol=1e-9, atol=1e-11)
        np.testing.assert_allclose(push, (ahead - behind) / 2e-7, rtol=1e-4, atol=1e-5)
    np.testing.assert_allclose(dot(pulled, tangents), dot(values, pushed), rtol=1e-8, atol=1e-10)


def test_hessian_of_a_log_determinant():
    x = jnp.asarray(rng.normal(size=(2, 4)))
    expected = jax.jit(jax.hessian(lambda x: jnp.linalg.slogdet(positive(x))[1]))(x)
    for loss in (
        lambda x: jnp.log(shoal.eigvalsh(positive(x))).sum(),
        lambda x: 2 * jnp.log(shoal.cholesky(positive(x)).diagonal()).sum(),
    ):
        np.testing.assert_allclose(jax.jit(jax.hessian(loss))(x), expected, atol=1e-12)
        np.testing.assert_allclose(jax.jit(jax.jacrev(jax.grad(loss)))(x), expected, atol=1e-12)


def test_eager_gradient_is_hermitian_and_finite_at_repeated_eigenvalues():
    a = jnp.asarray([[2.0, 0, 0], [0, 2, 0], [0, 0, 4]])
    np.testing.assert_allclose(jax.grad(lambda x: jnp.log(shoal.eigh(x)[0]).sum())(a), np.linalg.inv(a))


def test_vmap_maps_any_axis_of_some_inputs():
    a, b = rng.normal(size=(3, 5, 3)), rng.normal(size=(4, 3, 2))
    mapped = jax.vmap(shoal.solve, in_axes=(1, None))(jnp.asarray(a), jnp.asarray(b))
    np.testing.assert_allclose(mapped, np.linalg.solve(a.swapaxes(0, 1)[:, None], b))


def test_failures_raise_eagerly_and_are_nan_under_jit():
    a = jnp.asarray([np.eye(2), -np.eye(2)])
    with pytest.raises(shoal.LinAlgError, match="matrix 1"):
        shoal.cholesky(a)
    assert np.isnan(jax.jit(shoal.cholesky)(a)).any(axis=(1, 2)).tolist() == [False, True]
    assert jax.jit(shoal.cholesky_ex)(a).info.tolist() == [0, 1]


def test_bad_shapes_are_refused_while_tracing():
    with pytest.raises(ValueError, match="eigh: a must be square"):
        jax.eval_shape(shoal.eigh, jax.ShapeDtypeStruct((5, 3, 2), jnp.float32))


def test_types_without_x64():
    with jax.enable_x64(False):
        assert shoal.solve(jnp.eye(2, dtype=jnp.bfloat16), [1, 2]).dtype == jnp.float32
        assert shoal.det(jnp.asarray([[2, 0], [0, 3]])) == 6


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0), (3, 3), (1,) * 8 + (2, 3, 3)])
def test_empty_single_and_deep_batches(shape):
    a = positive(rng.normal(size=shape))
    np.testing.assert_allclose(shoal.eigvalsh(jnp.asarray(a)), np.linalg.eigvalsh(a), atol=1e-12)


def test_large_matrices_get_scratch_and_a_provider():
    a = positive(rng.normal(size=(2, 300, 300)))
    np.testing.assert_allclose(jax.jit(shoal.eigh)(a).eigenvalues, np.linalg.eigvalsh(a), atol=1e-9)


def test_subnormal_input_is_not_flushed_to_zero():
    a = np.diag([3e-310, 1e-310])
    np.testing.assert_array_equal(np.asarray(shoal.eigvalsh(jax.device_put(a))), shoal.eigvalsh(a))


def test_sharded_batches_are_not_gathered():
    program = Path(__file__).with_name("jax_on_four_devices.py")
    subprocess.run([sys.executable, program], check=True, env=os.environ | {"JAX_PLATFORMS": "cpu"})


def exported_step(a, b):
    return shoal.eigh_ex(shoal.gram(a)), jax.grad(lambda a: shoal.matmul(b, shoal.solve(a, b), adjoint_a=True).sum())(a)


@pytest.mark.parametrize("count", ["5", "count"])
def test_export_with_a_fixed_or_symbolic_batch(count):
    pytest.importorskip("flatbuffers")
    types = [jax.ShapeDtypeStruct(jax.export.symbolic_shape(shape), float) for shape in (f"{count}, 3, 3", "3, 2")]
    loaded = jax.export.deserialize(jax.export.export(jax.jit(exported_step))(*types).serialize())
    for length in (5,) if count == "5" else (1, 4):
        a, b = rng.normal(size=(length, 3, 3)), rng.normal(size=(3, 2))
        found, expected = loaded.call(a, b), jax.jit(exported_step)(a, b)
        assert isinstance(found[0], shoal.EighExResult)
        jax.tree.map(np.testing.assert_allclose, found, expected)


def test_an_exported_function_is_differentiated_in_another_process(tmp_path):
    pytest.importorskip("flatbuffers")
    function = jax.jit(lambda a: jnp.log(shoal.eigvalsh(a)).sum())
    exported = jax.export.export(function)(jax.ShapeDtypeStruct(jax.export.symbolic_shape("count, 2, 2"), "float32"))
    (tmp_path / "function").write_bytes(exported.serialize(vjp_order=1))
    program = f"""
import pathlib, jax, shoal
shoal.det(jax.numpy.eye(1))
loaded = jax.export.deserialize(bytearray(pathlib.Path({str(tmp_path / "function")!r}).read_bytes()))
assert jax.grad(loaded.call)(jax.numpy.array([[[2.0, 0], [0, 4]]])).tolist() == [[[0.5, 0], [0, 0.25]]]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_the_layouts_of_the_foreign_function_interface_are_jaxlibs():
    here = Path(__file__).parent
    folders = [f"-I{here.parents[1] / 'python/bindings'}", f"-I{jax.ffi.include_dir()}"]
    subprocess.check_call(["c++", "-std=c++20", "-fsyntax-only", *folders, here / "xla_layouts.cpp"])
