"""The derivative rules against finite differences, through PyTorch."""

import numpy as np
import pytest
import shoal
from differentiable import CASES, as_tuple, hermitian

torch = pytest.importorskip("torch")

DEVICE = "cuda" if torch.cuda.is_available() and shoal._shoal.gpu_backend() in ("cuda", "hip") else "cpu"


def leaves(case, dtype):
    return [torch.tensor(x, device=DEVICE, requires_grad=True) for x in case.inputs(dtype)]


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("name", CASES)
def test_first_and_second_derivatives(name, dtype):
    torch.manual_seed(0)
    inputs = leaves(CASES[name], dtype)

    def function(*arrays):
        return as_tuple(CASES[name].function(*arrays))

    assert torch.autograd.gradcheck(function, inputs, fast_mode=True, check_forward_ad=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True, check_fwd_over_rev=True)


@pytest.mark.parametrize("name", ["eigh", "eigvalsh", "solve", "sqrtmh"])
def test_every_way_to_nest_transforms_gives_one_hessian(name):
    first, *others = (x.detach() for x in leaves(CASES[name], "float64"))

    def loss(x):
        return sum(y.sin().sum() for y in as_tuple(CASES[name].function(x, *others)))

    expected = torch.autograd.functional.hessian(loss, first)
    modes = (torch.func.jacfwd, torch.func.jacrev)
    for outer, inner in [(outer, inner) for outer in modes for inner in modes]:
        torch.testing.assert_close(outer(inner(loss))(first), expected)


FUSED = {
    "cholesky": lambda a, _: shoal.cholesky(a @ a.mH, upper=True),
    "solve_triangular": lambda a, b: shoal.solve_triangular(a, b[..., :2], upper=False, unitriangular=True),
    "nearest_rotation": lambda a, _: shoal.nearest_rotation(a.real),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex128])
@pytest.mark.parametrize("n", [2, 3, 20])
@pytest.mark.parametrize("name", FUSED)
def test_a_rule_in_one_call_agrees_with_the_one_that_can_be_differentiated(name, n, dtype):
    torch.manual_seed(0)
    a, b = (torch.randn(2, 5, n, n, dtype=dtype) / n + 2 * torch.eye(n)).to(DEVICE)
    result = FUSED[name](a.requires_grad_(), b)
    g = torch.randn_like(result.mT).mH
    fused, stepwise = (torch.autograd.grad(result, a, g, retain_graph=True, create_graph=x)[0] for x in (False, True))
    torch.testing.assert_close(fused, stepwise)


def with_spectrum(values, dtype):
    """One matrix whose eigenvalues repeat exactly, and one where they differ by rounding."""
    torch.manual_seed(1)
    diagonal = torch.diag(torch.tensor(values, dtype=dtype))
    q = torch.linalg.qr(torch.randn_like(diagonal)).Q
    return torch.stack([diagonal, q @ diagonal @ q.mH]).to(DEVICE).requires_grad_()


def halved(x):
    return hermitian(x) / 2


DEGENERATE = {
    "eigvalsh": (lambda a: shoal.eigvalsh(halved(a)).exp().sum(-1), [0, 0, 2, 2]),
    "eigh values": (lambda a: shoal.eigh(halved(a)).eigenvalues.exp().sum(-1), [0, 0, 2, 2]),
    "generalized": (lambda a: shoal.eigh(halved(a), b=a @ a.mH).eigenvalues.exp().sum(-1), [1, 1, 2, 2]),
    "projector": (lambda a: (v := shoal.eigh(halved(a), subset_by_index=(0, 1), ties="hold")[1]) @ v.mH, [1, 1, 2, 2]),
    "svdvals": (lambda a: shoal.svdvals(a).cosh().sum(-1), [0, 0, 2, 2]),
    "svd values": (lambda a: shoal.svd(a[..., :3], False).S.cosh().sum(-1), [0, 2, 2, 0]),
    "polar": (lambda a: shoal.polar(a), [1, 1, 2, 2]),
    "nearest_rotation": (shoal.nearest_rotation, [1, 1, 1]),
    "nearest_rotation of a plane": (shoal.nearest_rotation, [0, 1, 1]),
    "nearest_rotation of a reflection": (shoal.nearest_rotation, [-1, 3, 3]),
    "pinv": (lambda a: shoal.pinv(a, 1e-3), [0, 0, 2, 2]),
    "det of rank n - 1": (shoal.det, [0, 1, 1]),
    "det of rank 0": (shoal.det, [0, 0]),
    "sqrtmh": (lambda a: shoal.sqrtmh(halved(a)), [1, 1, 2, 2]),
    "invsqrtmh": (lambda a: shoal.invsqrtmh(halved(a), floor=0.5), [0, 0, 2, 2]),
    "logmh": (lambda a: shoal.logmh(halved(a)), [1, 1, 1 + 1e-9, 2]),
    "expmh": (lambda a: shoal.expmh(halved(a)), [0, 0, -2, -2]),
    "powmh": (lambda a: shoal.powmh(halved(a), 3), [0, 0, -2, -2]),
}


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("name", DEGENERATE)
def test_at_repeated_and_zero_values(name, dtype):
    function, values = DEGENERATE[name]
    assert torch.autograd.gradcheck(function, with_spectrum(values, dtype), fast_mode=True, check_forward_ad=True)


@pytest.mark.parametrize("name", ["polar", "nearest_rotation", "sqrtmh", "invsqrtmh", "logmh", "expmh", "powmh"])
def test_second_derivatives_at_repeated_values(name):
    function, values = DEGENERATE[name]
    assert torch.autograd.gradgradcheck(function, with_spectrum(values, torch.complex128), fast_mode=True)


@pytest.mark.parametrize("name", ["sqrtmh", "invsqrtmh", "logmh", "expmh", "powmh"])
def test_gradient_is_the_same_whether_or_not_it_is_recorded(name):
    function, values = DEGENERATE[name]
    a = with_spectrum(values, torch.complex128)
    plain, recorded = (torch.autograd.grad(function(a).abs().sum(), a, create_graph=c)[0] for c in (False, True))
    torch.testing.assert_close(plain, recorded, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("name", ["eigh", "eigvalsh", "cholesky"])
def test_gradient_of_a_hermitian_input_is_pytorchs(name):
    x = leaves(CASES["cholesky"], "complex128")[0].detach()
    a = (x @ x.mH).requires_grad_()
    ours, theirs = (
        torch.autograd.grad(sum(y.abs().sin().sum() for y in as_tuple(getattr(library, name)(a))), a)[0]
        for library in (shoal, torch.linalg)
    )
    assert torch.equal(ours, ours.mH)
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda a: shoal.svd(a).U, "full_matrices"),
        (lambda a: shoal.qr(a, "complete").Q, "mode='complete'"),
        (lambda a: shoal.geqrf(a).tau, "geqrf"),
        (lambda a: shoal.householder_product(a, a[0]), "householder_product"),
        (lambda a: shoal.ormqr(a, a[0], a), "reflectors"),
        (lambda a: shoal.ldl_factor(a[:2]).LD, "ldl_factor"),
        (lambda a: shoal.ldl_solve(a[:2], [1, 2], a[0]), "factors"),
    ],
)
def test_what_cannot_be_differentiated_says_so(function, message):
    a = torch.tensor(np.arange(1.0, 7).reshape(3, 2), device=DEVICE, requires_grad=True)
    with pytest.raises(NotImplementedError, match=f"{message}.*cannot be differentiated"):
        function(a).sum().backward()
    with pytest.raises(NotImplementedError, match=f"{message}.*cannot be differentiated"):
        torch.func.jvp(function, (a,), (a,))


def test_factors_that_cannot_be_differentiated_may_go_unused():
    (a,) = leaves(CASES["svd tall"], "float64")
    loss = shoal.svd(a).S.square().sum() + shoal.qr(a, "complete").R.square().sum()
    torch.testing.assert_close(torch.autograd.grad(loss, a)[0], 4 * a)


def test_root_of_a_singular_matrix_along_its_rank():
    x = torch.tensor([[1.0, 2], [3, 4], [0, 0]], dtype=torch.float64, device=DEVICE, requires_grad=True)
    nuclear_norms = shoal.sqrtmh(x @ x.mT).trace(), torch.linalg.svdvals(x).sum()
    torch.testing.assert_close(*(torch.autograd.grad(norm, x) for norm in nuclear_norms))


def test_the_input_of_a_factorization_may_be_overwritten():
    x = torch.eye(2, device=DEVICE, requires_grad=True)
    a = 2 * x
    w = shoal.eigvalsh(a)
    a.zero_()
    torch.testing.assert_close(torch.autograd.grad(w.sum(), x)[0], 2 * x)


@pytest.mark.parametrize("shape", [(0, 2, 2), (2, 0, 0), (1, 1)])
@pytest.mark.parametrize(
    "name", ["eigh", "svd", "pinv", "polar", "nearest_rotation", "cholesky", "lu", "qr", "det", "slogdet", "powmh"]
)
def test_empty_and_scalar_matrices(name, shape):
    a = torch.ones(shape, dtype=torch.complex64, device=DEVICE, requires_grad=True)
    results = as_tuple(shoal.powmh(a, 1.5) if name == "powmh" else getattr(shoal, name)(a))
    (gradient,) = torch.autograd.grad(sum(y.real.sum() for y in results), a)
    assert gradient.shape == shape
    assert gradient.isfinite().all()
