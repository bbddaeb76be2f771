"""PyTorch's spellings of the calls that patch() serves, and the layouts that their arguments may have."""

import torch
from patched import parts

la = torch.linalg


def rebuilt(w, v):
    return w, (v * w[..., None, :]) @ v.mH


def from_svd(u, s, vh):
    k = s.shape[-1]
    return s, (u[..., :k] * s[..., None, :]) @ vh[..., :k, :]


def by_size(w):
    return w.real.sort().values, w.imag.sort().values


def from_eig(w, v):
    return *by_size(w), (v * w[..., None, :]) @ la.inv(v)


# Of definite matrices a and three columns b, each with what PyTorch does not leave free. None waits for a GPU.
QUIET = {
    "cholesky_ex": (lambda a, b: la.cholesky_ex(a), parts),
    "cholesky_ex upper": (lambda a, b: la.cholesky_ex(a, upper=True), parts),
    "cholesky_solve": (lambda a, b: torch.cholesky_solve(b, a), parts),
    "cholesky_solve upper": (lambda a, b: b.cholesky_solve(a, upper=True), parts),
    "lu_factor_ex": (lambda a, b: la.lu_factor_ex(a), parts),
    "lu": (lambda a, b: la.lu(a), parts),
    "lu_solve": (lambda a, b: la.lu_solve(*la.lu_factor_ex(a)[:2], b, adjoint=True), parts),
    "solve_ex": (lambda a, b: la.solve_ex(a, b), parts),
    "solve_ex vectors": (lambda a, b: la.solve_ex(a, a[..., 0]), parts),
    "solve_ex right": (lambda a, b: la.solve_ex(a, b.mT, left=False), parts),
    "inv_ex": (lambda a, b: la.inv_ex(a), parts),
    "det": (lambda a, b: a.det(), parts),
    "slogdet": (lambda a, b: torch.slogdet(a), parts),
    "logdet": (lambda a, b: torch.logdet(a), parts),
    "solve_triangular": (lambda a, b: la.solve_triangular(a, b, upper=False), parts),
    "solve_triangular right": (
        lambda a, b: la.solve_triangular(a, b.mH, upper=True, left=False, unitriangular=True),
        parts,
    ),
    "triangular_solve": (lambda a, b: torch.triangular_solve(b, a, transpose=True), parts),
    "qr": (lambda a, b: la.qr(b), parts),
    "qr complete": (lambda a, b: la.qr(b, "complete"), parts),
    "qr r": (lambda a, b: la.qr(b.mT, "r"), parts),
    "geqrf": (lambda a, b: torch.geqrf(b), parts),
    "orgqr": (lambda a, b: torch.orgqr(b, b[..., 0, :2]), parts),
    "ldl_factor_ex": (lambda a, b: la.ldl_factor_ex(a - 2), parts),
    "matmul": (lambda a, b: b.mH @ a, parts),
    "einsum": (lambda a, b: torch.einsum("...ij,...jk->...ik", a, a), parts),
}
WAITING = {
    "cholesky": (lambda a, b: la.cholesky(a), parts),
    "cholesky_inverse": (lambda a, b: torch.cholesky_inverse(a), parts),
    "inverse": (lambda a, b: a.inverse(), parts),
    "solve": (lambda a, b: la.solve(a, b), parts),
    "ldl_solve": (lambda a, b: la.ldl_solve(*la.ldl_factor(a - 2), a[..., :3]), parts),  # PyTorch cannot broadcast it
    "lstsq": (lambda a, b: la.lstsq(b, a), parts),
    "lstsq vectors": (lambda a, b: la.lstsq(b, a[..., 0], driver="gels"), parts),
    "lstsq wide": (lambda a, b: la.lstsq(b.mT, a[..., :3, :]), parts),
    "matrix_power": (lambda a, b: la.matrix_power(a, -2), parts),
    "eigh": (lambda a, b: la.eigh(a), lambda r: rebuilt(*r)),
    "eigh upper": (lambda a, b: la.eigh(a.triu(), "U"), lambda r: rebuilt(*r)),
    "eigvalsh": (lambda a, b: la.eigvalsh(a), parts),
    "svd": (lambda a, b: la.svd(b), lambda r: from_svd(*r)),
    "svd reduced": (lambda a, b: la.svd(b.mT, False), lambda r: from_svd(*r)),
    "torch.svd": (lambda a, b: torch.svd(b), lambda r: from_svd(r.U, r.S, r.V.mH)),
    "svdvals": (lambda a, b: la.svdvals(b), parts),
    "eig": (lambda a, b: la.eig(2 * a.triu() - 3 * a.tril(-1)), lambda r: from_eig(*r)),
    "eigvals": (lambda a, b: la.eigvals(2 * a.triu() - 3 * a.tril(-1)), by_size),
    "matrix_exp": (lambda a, b: torch.matrix_exp(a.triu(-1) / 4), parts),
    "pinverse": (lambda a, b: b.pinverse(), parts),
    "matrix_rank": (lambda a, b: la.matrix_rank(b), parts),
    "nuclear norm": (lambda a, b: la.matrix_norm(b, "nuc"), parts),
}
CALLS = QUIET | WAITING
UNDIFFERENTIATED = ("qr complete", "qr r", "geqrf", "matrix_rank", "ldl_factor_ex", "ldl_solve")

LAYOUTS = {
    "contiguous": lambda x: x,
    "column-major": lambda x: x.mT.contiguous().mT,
    "adjoint": lambda x: x.mH.contiguous().mH,
    "conjugated": lambda x: x.conj(),
    "negated": lambda x: torch._neg_view(-x),
    "gaps": lambda x: torch.stack([x, x], -1)[..., 0],
    "batch axes exchanged": lambda x: x.transpose(0, 1).contiguous().transpose(0, 1),
    "expanded": lambda x: x[:1].expand(x.shape),
    "broadcast": lambda x: x[0],
}
