"""Run by test_jax.py in a process of its own, since the number of devices is fixed at the start."""

import jax
import numpy as np
import shoal
from jax.sharding import AxisType

jax.config.update("jax_num_cpu_devices", 4)
jax.config.update("jax_enable_x64", True)


def step(a, b):
    def loss(x):
        return (shoal.eigvalsh(x) ** 2).sum() + shoal.solve(x, b).sum()

    return shoal.eigh(a).eigenvectors, jax.grad(loss)(a)


def shared_step(b, a):
    """One matrix for all, whose gradient is summed over the devices."""
    return jax.grad(lambda a: (shoal.matmul(a, shoal.solve(a.T, b)) ** 2).sum())(a)


def check(function, mesh):
    sharding = jax.NamedSharding(mesh, jax.P("batch"))
    with jax.set_mesh(mesh):
        sharded = jax.device_put(a, sharding)
        compiled = jax.jit(function).lower(sharded, b).compile()
        results = compiled(sharded, b)
        assert shoal.eigvalsh(sharded).sharding.is_equivalent_to(sharding, 2)
    text = compiled.as_text()
    assert not any(word in text for word in ("all-gather", "all-reduce", "all-to-all", "collective-permute")), text
    assert "f64[2,3,3]" in text and "f64[8,3,3]" not in text, text
    for result, reference in zip(results, expected, strict=True):
        assert result.sharding.is_equivalent_to(sharding, 3)
        np.testing.assert_allclose(result, reference, rtol=1e-9)


a, b = np.random.default_rng(0).normal(size=(8, 3, 3)), np.arange(3.0)
a = a + a.mT
expected = jax.jit(step)(a, b)
for kind in (AxisType.Auto, AxisType.Explicit):
    mesh = jax.make_mesh((4,), ("batch",), (kind,))
    check(step, mesh)
    with jax.set_mesh(mesh):
        found = jax.jit(shared_step)(jax.device_put(a[..., :1], jax.NamedSharding(mesh, jax.P("batch"))), a[0] + b)
    np.testing.assert_allclose(found, jax.jit(shared_step)(a[..., :1], a[0] + b), rtol=1e-9)
check(jax.vmap(step, in_axes=(0, None)), mesh)
check(jax.shard_map(step, mesh=mesh, in_specs=(jax.P("batch"), jax.P()), out_specs=jax.P("batch")), mesh)
