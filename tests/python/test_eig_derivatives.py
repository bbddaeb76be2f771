"""Derivatives of eig and eigvals where eigenvalues meet, in PyTorch and JAX."""

import numpy as np
import pytest
import shoal
from differentiable import run_nested_in_jax, run_nested_in_torch
from numpy.testing import assert_allclose

BASIS, DIRECTION, WEIGHTS = np.random.default_rng(5).standard_normal((3, 4, 4))
NESTINGS = ["f", "r", "ff", "rr", "fr", "rrf"]


def similar(t):
    return BASIS @ t @ np.linalg.inv(BASIS)


TIED, JORDAN = np.diag([1.0, 1, -2, 4]), np.diag([1.0, 1, -2, 4]) + np.diag([1, 0, 0], 1)
SCALES = np.array([1, 1e9, 1e-6, 1e3])
MATRICES = {
    "apart": WEIGHTS + np.diag([0, 0, 0, 5]),
    "tied": TIED,
    "tied, dense": similar(TIED),
    "identity": np.eye(4),
    "ones": np.ones((4, 4)),
    "zero": np.zeros((4, 4)),
    "defective": JORDAN,
    "defective, dense": similar(JORDAN),
    "nilpotent": np.eye(4, k=1),
    "nilpotent, dense": similar(np.eye(4, k=1)),
}
SEMISIMPLE = [name for name in MATRICES if "defective" not in name and "nilpotent" not in name]


def cubes(xp, a):
    return (shoal.eigvals(a) ** 3).real.sum(-1)


def projection(xp, a, chosen, ties=None):
    """Onto the invariant subspace of the chosen eigenvalues, along the others."""
    w, v = shoal.eig(a, ties=ties)
    projector = (v * chosen(w.real)[..., None, :]) @ xp.linalg.inv(v)
    return (projector.real * xp.asarray(WEIGHTS)).sum((-2, -1))


def last_vector(xp, a):
    w, v = shoal.eig(a)
    return xp.where(w.real > 3, v[..., 0, :].real + w.real, 0).sum(-1)


def differences(f, a):
    return (f(np, a + 1e-6 * DIRECTION) - f(np, a - 1e-6 * DIRECTION)) / 2e-6


@pytest.fixture(params=["torch", "jax"])
def along(request):
    """The derivatives of f along a direction, for each nesting of modes and each matrix."""
    library = pytest.importorskip(request.param)

    def derivatives(f, matrices, nestings=("f", "r"), direction=DIRECTION):
        a = np.stack(matrices)
        if request.param == "jax":
            line = lambda t: f(library.numpy, a + t[:, None, None] * direction)  # noqa: E731
            found = run_nested_in_jax(library, line, nestings, np.zeros(len(a)))
        else:
            line = lambda t: f(library, library.tensor(a) + t[:, None, None] * library.tensor(direction))  # noqa: E731
            t = library.zeros(len(a), dtype=library.float64)
            found = {modes: run_nested_in_torch(library, line, modes, t) for modes in (*nestings, "b")}
        return {modes: np.asarray(x) for modes, x in found.items()}

    return derivatives


def test_a_symmetric_function_is_right_or_not_finite(along):
    d = DIRECTION
    for modes, found in along(cubes, [*MATRICES.values()], NESTINGS).items():
        for (name, a), x in zip(MATRICES.items(), found, strict=True):
            right = np.trace([3 * a @ a @ d, 6 * a @ d @ d, 6 * d @ d @ d][len(modes) - 1])
            if np.isfinite(x) or name == "apart" or (len(modes) == 1 and name in SEMISIMPLE):
                assert_allclose(x, right, 1e-10, 1e-10, err_msg=f"{name}, {modes}")


def test_a_vector_outside_a_tie_is_right(along):
    names = ["apart", "tied", "tied, dense", "defective", "defective, dense"]
    for found in along(last_vector, [MATRICES[name] for name in names]).values():
        for name, x in zip(names, found, strict=True):
            if np.isfinite(x) or name in SEMISIMPLE:
                assert_allclose(x, differences(last_vector, MATRICES[name]), 1e-5, err_msg=name)


def test_an_eigenvalue_beside_a_defective_one_is_right(along):
    def largest(xp, a):
        w = shoal.eigvals(a).real
        return xp.where(w > 3, w, 0).sum(-1)

    for found in along(largest, [similar(JORDAN)]).values():
        assert_allclose(found, differences(largest, similar(JORDAN)), 1e-5)


def test_tied_vectors_are_not_finite_unless_they_are_held(along):
    def loss(ties):
        return lambda xp, a: projection(xp, a, lambda w: abs(w - 1) < 0.5, ties)

    matrices = [TIED, similar(TIED)]
    assert not np.isfinite([*along(loss(None), matrices).values()]).any()
    for modes, found in along(loss("hold"), [*matrices, similar(JORDAN)], ["f", "r", "rr"]).items():
        if len(modes) == 1:
            assert_allclose(found[:2], differences(loss(None), np.stack(matrices)), 1e-6)
        assert not np.isfinite(found[2 if len(modes) == 1 else 0 :]).any()


def test_tied_vectors_behind_a_factor_of_zero_are_not_finite(along):
    def logarithm(xp, a):
        w, v = shoal.eig(a)
        return (((v * xp.log(w)[..., None, :]) @ xp.linalg.inv(v)).real * xp.asarray(WEIGHTS)).sum((-2, -1))

    for modes, found in along(logarithm, [np.eye(4), np.diag([1.0, 1, 2, 3])]).items():
        assert not np.isfinite(found).any(), modes


def test_a_gap_just_wider_than_a_tie_counts_in_full(along):
    gap = 32 * np.finfo(float).eps
    for found in along(lambda _, a: shoal.eig(a)[1][:, 0, 1].real, [np.diag([1 - gap, 1, 0, 0.5])]).values():
        assert_allclose(found, DIRECTION[0, 1] / gap, 1e-12)


def test_bad_scaling_makes_no_eigenvalue_defective(along):
    a, scales = MATRICES["apart"], SCALES[:, None] / SCALES
    for found in along(cubes, [a * scales], direction=DIRECTION * scales).values():
        assert_allclose(found, np.trace(3 * a @ a @ DIRECTION), 1e-10)


def test_unused_matrices_add_zero():
    torch = pytest.importorskip("torch")
    a = torch.tensor(np.stack([WEIGHTS, np.full((4, 4), np.nan), similar(np.eye(4, k=1))]), requires_grad=True)
    w, v, _ = shoal.eig_ex(a)
    (w[0].abs().sum() + v[0].real.sum()).backward()
    assert a.grad[0].isfinite().all()
    assert (a.grad[1:] == 0).all()


def test_schur_says_that_it_has_no_derivative():
    torch = pytest.importorskip("torch")
    t, _ = shoal.schur(torch.eye(2, requires_grad=True))
    with pytest.raises(NotImplementedError, match="schur"):
        t.sum().backward()
