"""Derivatives at ties, graded and singular matrices and failures, where a formula gives the answer."""

import numpy as np
import pytest
import shoal
from differentiable import CASES, adjoint, as_tuple, hermitian, run_nested_in_jax, run_nested_in_torch
from patched import serving_everything

SWAP = 1 - np.eye(2)


class Torch:
    """Derivatives of f(t) at a scalar t = 0, with a letter for each nested mode: forward, reverse or `backward`."""

    modes = ("f", "r", "b")

    def __init__(self):
        self.xp = pytest.importorskip("torch")
        on_gpu = self.xp.cuda.is_available() and shoal._shoal.gpu_backend() in ("cuda", "hip")
        self.device = "cuda" if on_gpu else "cpu"

    def array(self, x):
        return self.xp.tensor(np.array(x), device=self.device)

    def along(self, f, a, direction, modes):
        torch, a, direction = self.xp, self.array(a), self.array(direction)
        zero = torch.zeros((), dtype=a.real.dtype, device=self.device)
        return run_nested_in_torch(torch, lambda t: f(a + t * direction.to(a.dtype)), modes, zero).item()


class Jax:
    modes = ("f", "r")

    def __init__(self):
        self.jax = pytest.importorskip("jax")

    def along(self, f, a, direction, modes):
        zero = np.zeros((), a.real.dtype)
        return run_nested_in_jax(self.jax, lambda t: f(a + t * direction.astype(a.dtype)), [modes], zero)[modes].item()


@pytest.fixture(params=[Torch, Jax], ids=["torch", "jax"])
def library(request):
    return request.param()


def first_derivatives(library, f, a, direction):
    return np.array([library.along(f, a, direction, mode) for mode in library.modes])


VECTORS = {
    "eigh": lambda a, **ties: shoal.eigh(a, **ties)[1],
    "generalized": lambda a, **ties: shoal.eigh(a, b=np.eye(len(a), dtype="f4").tolist(), **ties)[1],
    "svd": lambda a, **ties: shoal.svd(a, **ties)[0],
    "hermitian svd": lambda a, **ties: shoal.svd(a, hermitian=True, **ties)[2].mT,
}


@pytest.mark.parametrize("name", VECTORS)
def test_a_tied_vector_has_no_derivative_and_a_close_one_has(library, name):
    def f(a):
        return VECTORS[name](a)[:2, 1].prod()

    for gap in (0, 12 * 2.0**-52):
        assert np.isnan(first_derivatives(library, f, np.diag([1, 1 - gap, 0.5]), np.pad(SWAP, (0, 1)))).all()
    gap = 20 * 2.0**-52
    found = first_derivatives(library, f, np.diag([1, 1 - gap, 0.5]), np.pad(SWAP, (0, 1)))
    np.testing.assert_allclose(found, -1 / gap)


def test_the_longer_vector_of_a_zero_singular_value_is_tied_with_the_null_space(library):
    a = np.eye(3, 2) * [1, 0]
    assert np.isnan(first_derivatives(library, lambda a: shoal.svd(a, False)[0][0, 1], a, a + 1)).all()
    assert np.isnan(first_derivatives(library, lambda a: shoal.svd(a.mT, False)[2][1, 0], a, a + 1)).all()


def rebuilt(name, a, shift=0):
    """a - shift I, from its decomposition."""
    if name == "svd":
        u, s, vh = shoal.svd(a, False)
        return (u * (s - shift)[..., None, :]) @ vh
    w, v = shoal.eigh(a)
    return (v * (w - shift)[..., None, :]) @ v.mT


@pytest.mark.parametrize("name", ["eigh", "svd"])
def test_a_factor_of_zero_does_not_hide_the_use_of_tied_vectors(library, name):
    zero, ones = np.zeros((3, 3)), np.ones((3, 3))
    losses = [
        (zero, lambda a: rebuilt(name, a).sum()),
        (zero, lambda a: rebuilt(name, a)[0, 1]),
        (np.array([zero, zero]), lambda a: rebuilt(name, a)[:, 0, 1].sum()),
        (np.array([zero, np.diag([1.0, 2, 3])]), lambda a: rebuilt(name, a).sum()),
        (np.eye(3), lambda a: rebuilt(name, a, 1).sum()),
        (np.diag([0.0, 0, 3]), lambda a: rebuilt(name, a)[0, :2].sum()),
    ]
    for a, loss in losses:
        assert np.isnan([library.along(loss, a, ones + 0 * a, mode) for mode in library.modes[1:]]).all()


@pytest.mark.parametrize("name", ["eigh", "svd"])
def test_tied_vectors_that_go_unused_leave_the_derivative_right(library, name):
    def with_a_vector(a):
        values, vectors = shoal.eigh(a) if name == "eigh" else shoal.svd(a)[1::-1]
        vector = vectors[:, 2 if name == "eigh" else 0]
        return (values**2).sum() + vector[0] * vector[2]

    ones, padded = np.ones((3, 3)), np.array([np.zeros((3, 3)), np.eye(3), np.diag([1.0, 2, 3])])
    for mode in library.modes[1:]:
        assert library.along(with_a_vector, np.diag([1.0, 1, 3]), ones, mode) == pytest.approx(10.5)
        assert library.along(lambda a: rebuilt(name, a)[2].sum(), padded, ones + 0 * padded, mode) == pytest.approx(9)
    values = {"eigh": lambda a: shoal.eigh(a)[0].sum(), "svd": lambda a: shoal.svd(a)[1].sum()}[name]
    assert first_derivatives(library, values, np.eye(3), ones) == pytest.approx(3)


def test_padding_is_no_tie(library):
    def f(a):
        return shoal.eigh(a, sizes=2)[1].sum()

    a, direction = np.diag([0.0, 2, 0, 0]), np.ones((4, 4)) + np.diag([1, 0, 0, 0])
    for modes in ("ff", "rr"):  # the vectors turn by t / (2 - t), and the sum is twice the cosine
        assert library.along(f, a, direction, modes) == pytest.approx(-0.5)


@pytest.mark.parametrize("function", [shoal.eigh, shoal.eigh_ex, shoal.svd, shoal.svd_ex])
def test_ties_is_validated(function):
    with pytest.raises(ValueError, match="ties must be one of None, 'hold', got 'keep'"):
        function(np.eye(2), ties="keep")


@pytest.mark.parametrize(("p", "small"), [(-1, 1e-6), (2, 1e-12), (0.5, 1e-12)])
def test_second_derivative_of_a_power_of_a_graded_matrix(library, p, small):
    """The leading block is `small` times [[1, t], [t, 2]], whose eigenvalues are 1 - t^2 and 2 + t^2."""
    a, direction = np.float32(np.diag([small, 2 * small, 1])), np.pad(small * SWAP, (0, 1))
    found = library.along(lambda a: shoal.powmh(a, p)[0, 0] / small**p, a, direction, library.modes[-1] * 2)
    assert found == pytest.approx(2 * (2**p - 1 - p), 1e-4)


def test_a_root_keeps_the_slope_at_a_small_eigenvalue_of_a_graded_matrix(library):
    found = first_derivatives(library, lambda a: shoal.sqrtmh(a)[0, 0], np.diag([1e-40, 1]), np.eye(2))
    np.testing.assert_allclose(found, 0.5e20)


def test_polar_of_a_graded_matrix(library):
    direction = np.pad([[0, 1.0], [0, 0]], (1, 0))
    found = first_derivatives(library, lambda a: shoal.polar(a).u[1, 2], np.diag([1, 3e-20, 1e-20]), direction)
    np.testing.assert_allclose(found, 1 / 4e-20)


@pytest.mark.parametrize(
    ("a", "entry", "cofactor"),
    [(np.eye(12, k=1), (11, 0), -1), (np.diag([1e-25, 1e-25]), (0, 0), 1e-25), (np.zeros((1, 1)), (0, 0), 1)],
    ids=["all pivots zero", "underflow", "zero"],
)
def test_gradient_of_det_where_it_is_zero(library, a, entry, cofactor):
    direction = np.zeros_like(a)
    direction[entry] = 1
    np.testing.assert_allclose(first_derivatives(library, shoal.det, np.float32(a), direction), cofactor, 1e-5)


def test_second_derivative_of_det_with_scaled_rows_and_columns(library):
    scales, a = np.outer([1e-12, 1, 1e12], [1e6, 1e-6, 1]), np.arange(1.0, 10).reshape(3, 3)
    assert library.along(shoal.det, a * scales, np.diag(scales.diagonal()), "rr") == pytest.approx(2 * a.trace())


@pytest.mark.parametrize("upper", [False, True])
def test_jax_differentiates_the_triangle_that_cholesky_reads(upper):
    a, direction = np.array([[4, 1j], [-1j, 3]]), np.array([[1 + 1j, 2 - 1j], [3 + 2j, -1]])

    def f(a):
        return ((1 + 2j) * shoal.cholesky(a, upper=upper)).sum().real

    right = (f(a + 1e-6 * direction) - f(a - 1e-6 * direction)) / 2e-6
    np.testing.assert_allclose(first_derivatives(Jax(), f, a, direction), right, 1e-8)


OF_ONE_MATRIX = [
    "eigh", "eigvalsh", "svdvals", "pinv", "polar", "nearest_rotation", "logmh", "cholesky", "cholesky_inverse", "lu",
    "lu_factor", "qr", "inv", "det", "slogdet", "expm",
]  # fmt: skip
FALLIBLE = {
    **{name: getattr(shoal, f"{name}_ex") for name in OF_ONE_MATRIX},
    "svd": lambda a: shoal.svd_ex(a)[1:],
    "qr pivoted": lambda a: shoal.qr_ex(a, pivoting=True),
    "generalized": lambda a: shoal.eigh_ex(a[0] @ a[0] + 1, b=a, itype=2),
    "pinv cutoff": lambda a: shoal.pinv_ex(a, [0.01, 0.01]),
    "solve": lambda a: shoal.solve_ex(a, a[0] + 1),
    "solve shared": lambda a: shoal.solve_ex(a[0] + 1, a),
    "solve_triangular": lambda a: shoal.solve_triangular_ex(a, a[0] + 1, upper=False),
    "cholesky_solve": lambda a: shoal.cholesky_solve_ex(a[0] + 1, a),
    "lu_solve": lambda a: shoal.lu_solve_ex(a, [1, 2], a[0] + 1),
    "ldl_solve": lambda a: shoal.ldl_solve_ex([[2, 0], [1, 3]], [1, 2], a),
    "ormqr": lambda a: shoal.ormqr_ex([[2, 0], [1, 3]], [1.0], a),
    "lstsq": lambda a: shoal.lstsq_ex(a, a[0] + 1, driver="gels"),
    "chain": lambda a: shoal.cholesky_inverse_ex(shoal.cholesky_ex(a).factor),
}
IN_JAX = ("eigvalsh", "cholesky", "solve shared")


@pytest.mark.parametrize(("kind", "name"), [*((Torch, x) for x in FALLIBLE), *((Jax, x) for x in IN_JAX)])
def test_a_failed_matrix_that_the_loss_masks_adds_nothing(kind, name):
    library, good = kind(), np.array([[3.0, 1], [1, 2]])
    direction = np.stack([SWAP + np.diag([1, 0])] * 2)

    def results(a):
        return [y for y in FALLIBLE[name](a) if "float" in str(y.dtype)]

    def masked_last(a):
        return sum((y**3)[0].sum() for y in results(a))

    def masked_first(a):
        return sum((y[0] ** 3).sum() for y in results(a))

    sound, failing = np.stack([good, good]), np.stack([good, good * np.nan])
    first, second = (library.along(masked_first, sound, direction, "f" * order) for order in (1, 2))
    np.testing.assert_allclose(first_derivatives(library, masked_last, failing, direction), first, 1e-10, 1e-13)
    for modes in ("fr", "rf", library.modes[-1] * 2):
        assert library.along(masked_last, failing, direction, modes) == pytest.approx(second, 1e-9, 1e-11), modes
    if name != "chain":
        assert np.isnan(first_derivatives(library, lambda a: results(a)[0].sum(), failing, direction)).all()


def test_a_nan_cotangent_of_a_sound_matrix_is_passed_on(library):
    a = np.stack([np.eye(2), -np.eye(2)])
    assert np.isnan(library.along(lambda a: shoal.cholesky_ex(a).factor[0].sum() * np.nan, a, a, library.modes[-1]))


def test_an_iterate_that_max_sweeps_has_stopped_is_differentiated(library):
    a = hermitian(np.random.default_rng(0).normal(size=(6, 6)))
    assert shoal.eigh_ex(a, max_sweeps=1).info == -2
    found = first_derivatives(library, lambda a: shoal.eigh_ex(a, max_sweeps=1)[0].sum(), a, np.eye(6))
    np.testing.assert_allclose(found, 6)


@pytest.mark.parametrize("backend", ["vmap", "compile"])
def test_pytorch_masks_failures_that_it_cannot_look_at(backend):
    library = Torch()
    torch, a = library.xp, library.array([4 * np.eye(2), -np.eye(2)])
    mapped = torch.vmap(shoal.cholesky)
    f = mapped if backend == "vmap" else torch.compile(shoal.cholesky, backend="aot_eager", fullgraph=True)
    assert library.along(lambda a: f(a)[0].sum(), a.cpu().numpy(), np.stack([np.eye(2)] * 2), "b") == 0.5


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("name", CASES)
def test_vectorized_forward_mode(name):
    library = Torch()
    inputs = tuple(map(library.array, CASES[name].inputs("float64")))

    def jacobian(strategy):
        return library.xp.autograd.functional.jacobian(
            lambda *x: as_tuple(CASES[name].function(*x)), inputs, vectorize=True, strategy=strategy
        )

    library.xp.testing.assert_close(jacobian("forward-mode"), jacobian("reverse-mode"))


@pytest.mark.parametrize("name", ["eigh", "svd"])
def test_patch_counts_every_gap_as_pytorch_does(name):
    library = Torch()

    def f(a):
        v = getattr(library.xp.linalg, name)(a)[name == "eigh"]
        return (v[:, 1:2] @ adjoint(v[:, 1:2]))[0, 1]

    a, direction = np.diag([1, 1 + 2.0**-50, 3]), np.pad(SWAP, (0, 1))
    with serving_everything() as patch:
        assert library.along(f, a, direction, "b") == pytest.approx(2**50)
    assert patch.calls[f"torch.linalg.{name}"] == 1
