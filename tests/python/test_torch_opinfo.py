"""The sample inputs of PyTorch's own tests of torch.linalg, run through Shoal by way of patch()."""

import re

import pytest
import shoal
from patched import HAS_GPU, parts, serving_everything

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")  # which PyTorch's test package imports
from torch.testing._internal.opinfo.definitions.linalg import op_db  # noqa: E402

DEVICE = "cuda" if HAS_GPU and torch.cuda.is_available() else "cpu"
SERVED = re.compile(
    r"linalg\.(cholesky|cond|ldl_factor|lstsq$|s?(log)?det|eig|householder|inv|lu|matrix_(power|rank)|pinv|qr|solve|svd)"
)
INFOS = {info.full_name: info for info in op_db if SERVED.match(info.name)}


def comparable(name, results):
    """Takes out what PyTorch leaves open: the order of eigenvalues, and the phases and the extra columns of vectors."""
    if name == "eigh":
        return results[0], results[1] * results[0][..., None, :] @ results[1].mH
    if name in ("eig", "eigvals"):
        w, *v = parts(results)
        return w.real.sort().values, w.imag.sort().values, *(x * w[..., None, :] @ x.inverse() for x in v)
    if name == "svd":
        u, s, vh = results
        return u.shape, s, vh.shape, u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :]
    return results


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("info", INFOS.values(), ids=INFOS)
def test_samples_give_pytorchs_results(info, dtype):
    name, samples = info.name.removeprefix("linalg."), list(info.sample_inputs(DEVICE, dtype))
    theirs = [info.op(x.input, *x.args, **x.kwargs) for x in samples]
    with serving_everything() as patch:
        ours = [info.op(x.input, *x.args, **x.kwargs) for x in samples]
    assert patch.calls
    for sample, results, expected in zip(samples, ours, theirs, strict=True):
        assert type(results) is type(expected)
        assert [x.stride() for x in parts(results)] == [x.stride() for x in parts(expected)]
        # On a GPU, PyTorch chooses complex pivots by another size than LAPACK does.
        if name in ("lu", "lu_factor", "lu_factor_ex") and sample.kwargs.get("pivot", True):
            expected = info.op(sample.input.cpu(), **sample.kwargs)
        torch.testing.assert_close(
            comparable(name, results), comparable(name, expected), rtol=1e-6, atol=1e-7, check_device=False
        )


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
def test_least_squares_samples(dtype):
    (info,) = (info for info in op_db if info.full_name == "linalg.lstsq")
    for sample in info.sample_inputs(DEVICE, dtype):
        a, b = sample.input, sample.args[0]
        torch.testing.assert_close(shoal.lstsq(a, b).solution, torch.linalg.lstsq(a, b, **sample.kwargs).solution)
