"""Small smooth functions of matrices that cover every derivative rule, for any array library."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shoal


class Case(NamedTuple):
    function: Callable
    shapes: list[tuple[int, ...]]

    def inputs(self, dtype):
        rng = np.random.default_rng(7)
        unit = 1j if np.dtype(dtype).kind == "c" else 0
        return [(rng.normal(size=shape) + unit * rng.normal(size=shape)).astype(dtype) for shape in self.shapes]


def adjoint(x):
    return x.conj().swapaxes(-1, -2)


def hermitian(x):
    return x + adjoint(x)


def positive(x):
    """Of a wide x, which makes it well-conditioned."""
    return x @ adjoint(x)


def triplets(u, s, vh):
    """What does not depend on the phases of singular vectors."""
    return s, u[..., :, None, :] * vh.swapaxes(-1, -2)[..., None, :, :]


def parts(*results):
    """PyTorch's vectorized Jacobians drop the imaginary parts of a real input's results."""
    return tuple(part for x in results for part in (x.real, x.imag))


def generalized(itype, **keywords):
    return Case(lambda a, b: shoal.eigh(hermitian(a), b=positive(b), itype=itype, **keywords), [SQUARE, (3, 6)])


def triangular(**keywords):
    return Case(lambda a, b: shoal.solve_triangular(a, b, **keywords), [(3, 3), SQUARE])


SQUARE, TALL, WIDE, LONG = (2, 3, 3), (2, 4, 2), (2, 2, 4), (2, 3, 6)
PIVOTS, PACKED = [2, 3, 3], [[2, 0, 0], [1, 3, 0], [-1, 4, 1]]

CASES = {
    "eigh": Case(lambda a: shoal.eigh(hermitian(a)), [SQUARE]),
    "eigh subset": Case(lambda a: shoal.eigh(hermitian(a), "U", subset_by_index=(1, 1)), [SQUARE]),
    "eigvalsh": Case(lambda a: shoal.eigvalsh(hermitian(a)), [SQUARE]),
    "eigh ragged": Case(lambda a: shoal.eigh(hermitian(a), sizes=[2, 3]), [SQUARE]),
    "eigh itype 1": generalized(1),
    "eigh itype 2": generalized(2, subset_by_index=(1, 2)),
    "eigh itype 3": generalized(3, sizes=[3, 2]),
    "eigvalsh itype 2": Case(lambda a, b: shoal.eigvalsh(hermitian(a), b=positive(b), itype=2), [(3, 3), LONG]),
    "eig": Case(lambda a: parts(*shoal.eig(a)), [SQUARE]),
    "eigvals": Case(lambda a: parts(shoal.eigvals(a)), [SQUARE]),
    "svd tall": Case(lambda a: triplets(*shoal.svd(a, False)), [TALL]),
    "svd wide": Case(lambda a: triplets(*shoal.svd(a, False)), [WIDE]),
    "svd rank": Case(lambda a: triplets(*shoal.svd(a, False, rank=2)), [(2, 4, 3)]),
    "svd hermitian": Case(lambda a: triplets(*shoal.svd(hermitian(a), hermitian=True)), [SQUARE]),
    "svdvals": Case(lambda a: shoal.svdvals(a), [WIDE]),
    "pinv tall": Case(lambda a: shoal.pinv(a), [TALL]),
    "pinv low rank": Case(lambda a, b: shoal.pinv(a @ b), [TALL, (2, 3)]),
    "pinv truncated": Case(lambda a: shoal.pinv(a, 0.6), [(2, 3, 4)]),
    "pinv hermitian": Case(lambda a: shoal.pinv(hermitian(a), hermitian=True), [SQUARE]),
    "polar tall": Case(lambda a: shoal.polar(a), [TALL]),
    "polar wide": Case(lambda a: shoal.polar(a), [WIDE]),
    "nearest_rotation": Case(lambda a: shoal.nearest_rotation(a), [(4, 3, 3)]),
    "cholesky": Case(lambda a: shoal.cholesky(positive(a)), [LONG]),
    "cholesky upper": Case(lambda a: shoal.cholesky(positive(a), upper=True), [LONG]),
    "cholesky_solve": Case(lambda a, b: shoal.cholesky_solve(b, shoal.cholesky(positive(a))), [LONG, (3,)]),
    "cholesky_inverse": Case(lambda a: shoal.cholesky_inverse(shoal.cholesky(positive(a), upper=True), True), [LONG]),
    "solve_triangular": triangular(upper=False),
    "solve_triangular right": triangular(upper=True, left=False, unitriangular=True),
    "lu_factor tall": Case(lambda a: shoal.lu_factor(a).LU, [TALL]),
    "lu_factor unpivoted": Case(lambda a: shoal.lu_factor(a, pivot=False).LU, [WIDE]),
    "lu": Case(lambda a: shoal.lu(a)[1:], [SQUARE]),
    "lu_solve": Case(lambda a, b: shoal.lu_solve(a, PIVOTS, b), [SQUARE, (3, 2)]),
    "lu_solve adjoint": Case(lambda a, b: shoal.lu_solve(a, PIVOTS, b, adjoint=True), [(3, 3), (2, 3, 1)]),
    "solve": Case(shoal.solve, [SQUARE, (3,)]),
    "ldl_solve": Case(lambda b: shoal.ldl_solve(PACKED, [1, -3, -3], b), [(2, 3, 2)]),
    "ormqr": Case(lambda c: shoal.ormqr(PACKED, [0.5, 1.5], c, left=False), [(2, 2, 3)]),
    "inv": Case(shoal.inv, [SQUARE]),
    "det": Case(shoal.det, [SQUARE]),
    "det of order 2": Case(shoal.det, [(2, 2, 2)]),
    "det of order 4": Case(shoal.det, [(2, 4, 4)]),
    "solve shared": Case(shoal.solve, [(3, 3), (2, 3, 1)]),
    "slogdet": Case(shoal.slogdet, [SQUARE]),
    "qr tall": Case(lambda a: shoal.qr(a), [TALL]),
    "qr wide": Case(lambda a: shoal.qr(a, "complete"), [WIDE]),
    "qr r": Case(lambda a: shoal.qr(a, "r"), [TALL]),
    "qr pivoted": Case(lambda a: shoal.qr(a, pivoting=True)[:2], [WIDE]),
    "qr pivoted r": Case(lambda a: shoal.qr(a, "r", pivoting=True).R, [(2, 4, 3)]),
    "lstsq tall": Case(lambda a, b: shoal.lstsq(a, b)[:2] + shoal.lstsq(a, b)[3:], [TALL, (4, 2)]),
    "lstsq wide": Case(lambda a, b: shoal.lstsq(a, b).solution, [WIDE, (2,)]),
    "lstsq truncated": Case(lambda a, b: shoal.lstsq(a, b, 0.6)[:2], [(2, 4, 3), (4,)]),
    "lstsq gels": Case(lambda a, b: shoal.lstsq(a, b, driver="gels")[:2], [TALL, (2, 4, 1)]),
    "lstsq weights": Case(lambda a, b, w: shoal.lstsq(a, b, weights=abs(w))[:2], [(4, 2), (2, 4, 2), (2, 4)]),
    "matmul": Case(shoal.matmul, [TALL, (2, 3)]),
    "matmul vectors": Case(lambda a, x: (shoal.matmul(a, x), shoal.matmul(x, a, adjoint_a=True)), [SQUARE, (3,)]),
    "matmul adjoints": Case(lambda a, b: shoal.matmul(a, b, adjoint_a=True, adjoint_b=True), [(3, 4), (2, 1, 3)]),
    "matmul shared": Case(lambda a, b: shoal.matmul(a, b, adjoint_b=True), [(2, 1, 3), (3, 3)]),
    "gram": Case(lambda a: shoal.gram(a), [TALL]),
    "gram weights": Case(lambda a, w: shoal.gram(a, weights=w.real), [(4, 2), (2, 4)]),
    "congruence": Case(lambda a, b: shoal.congruence(a, hermitian(b)), [(2, 3), SQUARE]),
    "congruence shared": Case(lambda a, b: shoal.congruence(a, hermitian(b)), [(2, 1, 3), (3, 3)]),
    "sqrtmh": Case(lambda a: shoal.sqrtmh(positive(a)), [LONG]),
    "invsqrtmh": Case(lambda a: shoal.invsqrtmh(positive(a)), [LONG]),
    "logmh floor": Case(lambda a: shoal.logmh(hermitian(a), floor=0.5), [SQUARE]),
    "expmh": Case(lambda a: shoal.expmh(hermitian(a) / 2), [SQUARE]),
    "expm": Case(shoal.expm, [SQUARE]),
    "powmh": Case(lambda a: shoal.powmh(positive(a), -0.3), [LONG]),
}


def as_tuple(results):
    return tuple(results) if isinstance(results, tuple) else (results,)


def nest(f, modes, transforms):
    """Differentiates once for each letter, the last one first."""
    for mode in reversed(modes):
        f = transforms[mode](f)
    return f


def run_nested_in_jax(jax, f, nestings, t):
    """The derivatives of f(t).sum(), for t whose entries act separately. Optimizing would take most of the time."""
    transforms = {
        "f": lambda g: lambda t: jax.jvp(g, (t,), (jax.numpy.ones_like(t),))[1],
        "r": lambda g: jax.grad(lambda t: g(t).sum()),
    }
    quickly = {"xla_backend_optimization_level": 0}
    if jax.__version_info__ < (0, 11):
        quickly["xla_cpu_use_fusion_emitters"] = False
    with jax.enable_x64(True):
        return jax.jit(
            lambda t: {modes: nest(f, modes, transforms)(t) for modes in nestings}, compiler_options=quickly
        )(t)


def run_nested_in_torch(torch, f, modes, t):
    """The same for one nesting. "b" is `backward`, whose last pass is not recorded and takes other paths."""
    if modes[0] == "b":
        y = f(t := t.clone().requires_grad_())
        for later in reversed(range(len(modes))):
            (y,) = torch.autograd.grad(y.sum(), t, create_graph=later > 0)
        return y
    transforms = {
        "f": lambda g: lambda t: torch.func.jvp(g, (t,), (torch.ones_like(t),))[1],
        "r": lambda g: torch.func.grad(lambda t: g(t).sum()),
    }
    return nest(f, modes, transforms)(t)
