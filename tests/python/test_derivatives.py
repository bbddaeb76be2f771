"""Every derivative rule against differences in high precision, in each nesting of modes, in PyTorch and JAX."""

import functools
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pytest
import shoal
from differentiable import adjoint, as_tuple, hermitian, positive, run_nested_in_jax, run_nested_in_torch

exact = pytest.importorskip("exact", reason="needs mpmath")
EPS = np.finfo(float).eps


class Point(NamedTuple):
    """A matrix, by its eigenvalues or singular values. Derivatives beyond the order `right` may be non-finite."""

    values: tuple[float, ...]
    right: int = 3
    rotated: bool = True  # so that rounding parts equal values


class Case(NamedTuple):
    function: Callable  # of `shoal` or `exact`, and a matrix
    points: list[Point]
    shape: tuple[int, int] = (3, 3)
    hermitian: bool = False


def tie(*values, right):
    return [Point(values, right), Point(values, right, False)]


def projector(v):
    return v @ adjoint(v)


def smooth(values):
    """Even and symmetric, and stationary at 0 and 1."""
    return ((values**2 - 1) ** 2).sum(-1)


def triplet(u, s, vh):
    return s[..., 0], u[..., :1] @ vh[..., :1, :]


def rank_one(x):
    return x[..., :1] @ adjoint(x[..., 1:2])


def rank_two(x):
    return x[..., :2] @ x[..., 1:, :]


def pencil(x):
    """Has the eigenvalues of x, for itype 1."""
    return {"a": 2 * x + x @ x, "b": x + beside(x, 2 * np.eye(3))}


def beside(x, array):
    """A NumPy array in a form that goes with x."""
    return sys.modules["torch"].tensor(array, device=x.device) if hasattr(x, "new_tensor") else array


def bordered(x):
    """Beside a 1 on the diagonal."""
    inside, places = np.array([1, 1, 1, 0]), [0, 1, 2, 0]
    return x[..., places, :][..., places] * beside(x, np.outer(inside, inside)) + beside(x, np.diag(1 - inside))


def generalized(itype):
    return Case(lambda la, x: la.eigh(hermitian(x[..., :3]), b=positive(x), itype=itype), APART, (3, 4))


def general(function, shape=(3, 3)):
    return Case(function, APART, shape)


def matrix_function(name, *arguments, more=(), **keywords):
    return Case(lambda la, x: getattr(la, name)(x, *arguments, **keywords), [*CROWDED, *more], hermitian=True)


APART = [Point((3, 2, 1.25))]
TIED = [*APART, *tie(3, 1, 1, right=1)]
ALL_TIED = [*TIED, *tie(1, 1, 1, right=1), *tie(2, 0, 0, right=1), *tie(2, 1, 0, right=1)]
CLOSE = [Point((2, 1 + gap, 1), 2) for gap in (50 * EPS, 1e-12, 1e-8, 5e-6, 7e-6)] + [Point((1 + 1e-5, 1 + 4e-6, 1), 2)]
CROWDED = [*APART, *tie(3, 1, 1, right=2), *tie(1, 1, 1, right=2), *CLOSE, Point((2, 1.001, 1))]
SINGULAR = [*tie(2, 1, 0, right=2), *tie(2, 0, 0, right=2), Point((0, 0, 0), 2), Point((2, 1, 1e-9), 2)]
SAME_RANK = [Point((3, 2, 1.25), 2)]
TALL, WIDE = (4, 3), (3, 4)

CASES = {
    "eigh": Case(lambda la, x: la.eigh(x), APART, hermitian=True),
    "eigh values": Case(lambda la, x: smooth(la.eigh(x)[0]), ALL_TIED, hermitian=True),
    "eigvalsh": Case(lambda la, x: smooth(la.eigvalsh(x)), ALL_TIED, hermitian=True),
    "eigvalsh subset": Case(
        lambda la, x: la.eigvalsh(x, subset_by_index=(2, 2)), tie(3, 1, 1, right=2), hermitian=True
    ),
    "eigh outside": Case(lambda la, x: projector(la.eigh(x)[1][..., 2:]), TIED, hermitian=True),
    "eigh hold": Case(
        lambda la, x: projector(la.eigh(x, subset_by_index=(0, 1), ties="hold")[1]), TIED, hermitian=True
    ),
    "eigh itype 1": generalized(1),
    "eigh itype 2": generalized(2),
    "eigh itype 3": generalized(3),
    "pencil values": Case(lambda la, x: smooth(la.eigvalsh(**pencil(x))), ALL_TIED, hermitian=True),
    "pencil outside": Case(lambda la, x: projector(la.eigh(**pencil(x))[1][..., 2:]), TIED, hermitian=True),
    "pencil hold": Case(lambda la, x: projector(la.eigh(**pencil(x), ties="hold")[1][..., :2]), TIED, hermitian=True),
    "svdvals": Case(lambda la, x: smooth(la.svdvals(x)), ALL_TIED, TALL),
    "svd values": Case(lambda la, x: smooth(la.svd(x)[1]), ALL_TIED),
    "svd outside": Case(lambda la, x: triplet(*la.svd(x, False)), [*TIED, *tie(2, 0, 0, right=1)], WIDE),
    "svd null vector": Case(
        lambda la, x: projector(adjoint(la.svd(x, False)[2])[..., 2:]), tie(2, 1, 0, right=1), TALL
    ),
    "svd hold": Case(lambda la, x: projector(la.svd(x, False, ties="hold")[0][..., 1:]), TIED, TALL),
    "svd hermitian": Case(
        lambda la, x: triplet(*la.svd(x, hermitian=True)), [*TIED, *tie(3, 1, -1, right=1)], hermitian=True
    ),
    "polar": Case(lambda la, x: la.polar(x), CROWDED, TALL),
    "polar wide": Case(lambda la, x: la.polar(x), CROWDED[:3], WIDE),
    "nearest_rotation": Case(lambda la, x: la.nearest_rotation(x), [*CROWDED, Point((3, 3, -1), 2, False)]),
    "sqrtmh": matrix_function("sqrtmh"),
    "invsqrtmh": matrix_function("invsqrtmh"),
    "logmh": matrix_function("logmh", floor=0.5, more=[*tie(2, 0, 0, right=2), Point((2, 1, -1))]),
    "expmh": matrix_function("expmh", more=[Point((0, 0, 0), 2), *tie(0, 0, -2, right=2)]),
    "powmh": matrix_function("powmh", -1.5),
    "powmh whole": matrix_function("powmh", 3, more=[*SINGULAR, Point((2, 0.5, -2))]),
    "sqrtmh singular": Case(lambda la, x: la.sqrtmh(positive(x[..., :1])), SAME_RANK * 4),
    "powmh singular": Case(lambda la, x: la.powmh(positive(x[..., :2]), 1.5), SAME_RANK * 4),
    "pinv": Case(lambda la, x: la.pinv(x), [*APART, Point((1, 1, 1))], TALL),
    "pinv singular": general(lambda la, x: la.pinv(rank_two(x))),
    "pinv cutoff": Case(lambda la, x: la.pinv(rank_one(x), 1e-9), SAME_RANK),
    "pinv truncated": Case(lambda la, x: la.pinv(x, 0.5), [*TIED, *tie(3, 3, 1, right=1)], WIDE),
    "lstsq": general(lambda la, x: (y := la.lstsq(x[..., :2], x[..., 2:]))[:2] + y[3:], TALL),
    "lstsq singular": general(lambda la, x: la.lstsq(rank_one(x), x[..., 2:])[:2]),
    "lstsq truncated": Case(lambda la, x: la.lstsq(x, x[..., :1] ** 2, 0.5)[:2], TIED, TALL),
    "lstsq gels": general(lambda la, x: la.lstsq(x[..., :2], x[..., 2:], driver="gels")[:2], TALL),
    "det": Case(lambda la, x: la.det(x), [*APART, Point((1, 1, 1)), *SINGULAR]),
    "det of order 4": Case(lambda la, x: la.det(bordered(x)), [*APART, Point((1, 1, 1)), *SINGULAR]),
    "slogdet": general(lambda la, x: la.slogdet(x)),
    "inv": general(lambda la, x: la.inv(x)),
    "solve": general(lambda la, x: la.solve(x[..., :3], x[..., 3:]), WIDE),
    "solve_triangular": general(lambda la, x: la.solve_triangular(x[..., :3], x[..., 3:], upper=True), WIDE),
    "cholesky": Case(lambda la, x: la.cholesky(x), APART, hermitian=True),
    "cholesky_solve": general(lambda la, x: la.cholesky_solve(x[..., 3:], x[..., :3]), WIDE),
    "cholesky_inverse": general(lambda la, x: la.cholesky_inverse(x)),
    "lu": general(lambda la, x: la.lu(x)[1:], TALL),
    "lu_factor": general(lambda la, x: la.lu_factor(x)[0]),
    "lu_solve": general(lambda la, x: la.lu_solve(x[..., :3], [2, 3, 3], x[..., 3:]), WIDE),
    "expm": Case(lambda la, x: la.expm(x), [*APART, *tie(1, 1, 1, right=3), Point((0, 0, 0))]),
    "qr pivoted": general(lambda la, x: (y := la.qr(x, pivoting=True))[0][..., :1] @ y[1][..., :1, :], TALL),
    "qr": general(lambda la, x: (y := la.qr(x))[0][..., :1] @ y[1][..., :1, :], TALL),
    "matmul": general(lambda la, x: la.matmul(x, x[..., :2] ** 2, adjoint_a=True), TALL),
    "gram": general(lambda la, x: la.gram(x, weights=x[..., 0].real), TALL),
    "congruence": general(lambda la, x: la.congruence(x, hermitian(x[..., :3, :])), TALL),
}


def loss(results, depth):
    """Of each matrix. It is not linear, so that the cotangents move too."""
    terms = []
    for y in as_tuple(results):
        y = y if hasattr(y, "shape") else np.array(y)
        flat = y.reshape((*y.shape[:depth], -1))
        weights = np.cos(np.arange(flat.shape[-1]) + 1.0) * np.exp(1j * np.arange(flat.shape[-1]) ** 2)
        terms.append((flat * beside(flat, weights)).sum(-1).real)
    return sum(terms) + sum(terms) ** 2 / 8


@functools.cache
def problem(name, dtype):
    """The points, a direction at each, and the derivatives along it."""
    case, rng = CASES[name], np.random.default_rng(5)

    def normal(*shape):
        return rng.normal(size=shape) + (1j * rng.normal(size=shape) if dtype is complex else 0)

    def rotation(n, point):
        q = np.linalg.qr(normal(n, n))[0] if point.rotated else np.eye(n, dtype=dtype)
        return (q / np.where(np.arange(n) == 0, np.linalg.det(q), 1))[:, :3]

    points = []
    for point in case.points:
        u, v = (rotation(n, point) for n in case.shape)
        points.append(hermitian(u * point.values @ adjoint(u)) / 2 if case.hermitian else u * point.values @ adjoint(v))
    x, d = np.stack(points), normal(len(points), *case.shape) / 2
    d = hermitian(d) / 2 if case.hermitian else d
    for k, point in enumerate(case.points):
        if not point.rotated and len(set(point.values)) < 3:
            np.fill_diagonal(d[k], 0)  # so that tied values do not seem to move
    right = [exact.derivatives(lambda y: loss(case.function(exact, y), 0), *pair) for pair in zip(x, d, strict=True)]
    return x, d, np.transpose(right)


def check(name, dtype, found):
    """`found` has the derivatives by their nestings of modes, such as "fr" for forward over reverse."""
    right, case = problem(name, dtype)[2], CASES[name]
    for modes, got in found.items():
        order = len(modes)
        tolerance = 1e-5 if "mh singular" in name else (1e-11, 1e-8, 1e-6)[order - 1]
        for point, x, y in zip(case.points, np.asarray(got), right[order - 1], strict=True):
            if order <= point.right or np.isfinite(x):
                assert x == pytest.approx(y, rel=tolerance, abs=tolerance), (modes, point)


FIRST, SECOND = ["f", "r"], ["ff", "fr", "rf", "rr"]
# JAX takes half a second to compile a nesting. These cases have them all, and the others take turns.
IN_EVERY_NESTING = ("eigvalsh", "eigh hold", "svd outside", "polar wide", "expmh", "det of order 4", "cholesky")


@pytest.mark.parametrize("dtype", [float, complex])
@pytest.mark.parametrize("name", CASES)
def test_pytorch(name, dtype, monkeypatch):
    torch = pytest.importorskip("torch")
    shoal.det(torch.eye(1))  # imports the adapter
    if dtype is complex:  # as on a GPU, where the rules cannot look whether there are ties or failures
        for module in ("torch_algebra", "torch_autograd"):
            monkeypatch.setattr(f"shoal._libraries.{module}.known_to_be_zero", lambda _: False)
    device = "cuda" if torch.cuda.is_available() and shoal._shoal.gpu_backend() in ("cuda", "hip") else "cpu"
    x, d = (torch.tensor(y, device=device) for y in problem(name, dtype)[:2])
    zero = torch.zeros(len(x), dtype=torch.float64, device=device)

    def f(t):
        return loss(CASES[name].function(shoal, x + t[:, None, None] * d), 1)

    nestings = [*FIRST, *SECOND, "ffr", "b", "bb", "bbb"]
    check(name, dtype, {modes: run_nested_in_torch(torch, f, modes, zero).cpu() for modes in nestings})


@pytest.mark.parametrize("name", CASES)
def test_jax(name):
    jax = pytest.importorskip("jax")
    turn = list(CASES).index(name)
    dtype = (complex, float)[turn % 2]
    x, d, _ = problem(name, dtype)

    def f(t):
        return loss(CASES[name].function(shoal, x + t[:, None, None] * d), 1)

    nestings = FIRST + SECOND if name in IN_EVERY_NESTING else [FIRST[turn // 4 % 2], SECOND[turn // 2 % 4]]
    check(name, dtype, run_nested_in_jax(jax, f, nestings, np.zeros(len(x))))
