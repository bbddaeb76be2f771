"""The sample inputs of PyTorch's own tests of torch.linalg, run through Shoal by way of patch()."""

import pytest
import shoal

torch = pytest.importorskip("torch")
pytest.importorskip("expecttest")  # which PyTorch's test package imports
from shoal._patch.torch_linalg import _FUNCTIONS  # noqa: E402
from torch.testing._internal.opinfo.definitions.linalg import op_db  # noqa: E402

DEVICE = "cuda" if torch.cuda.is_available() and shoal._shoal.gpu_backend() in ("cuda", "hip") else "cpu"
INFOS = {info.full_name: info for info in op_db if info.name.removeprefix("linalg.") in _FUNCTIONS}


def comparable(name, results):
    """Takes out what PyTorch leaves open: the phases and the extra columns of vectors."""
    if name == "eigh":
        return results[0], results[1] * results[0][..., None, :] @ results[1].mH
    if name == "svd":
        u, s, vh = results
        return u.shape, s, vh.shape, u[..., : s.shape[-1]] * s[..., None, :] @ vh[..., : s.shape[-1], :]
    return results


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
@pytest.mark.parametrize("info", INFOS.values(), ids=INFOS)
def test_samples_give_pytorchs_results(info, dtype):
    name, served = info.name.removeprefix("linalg."), 0
    for sample in info.sample_inputs(DEVICE, dtype):
        arguments, keywords = (sample.input, *sample.args), sample.kwargs
        if info.variant_test_name == "singular":  # its samples are two factors
            arguments = (sample.input @ sample.args[0].mT,)
        # On a GPU, PyTorch chooses complex pivots by another size than LAPACK does.
        on_cpu = name in ("lu", "lu_factor") and keywords.get("pivot", True)
        expected = getattr(torch.linalg, name)(*([arguments[0].cpu()] if on_cpu else arguments), **keywords)
        with shoal.patch() as patch:
            results = getattr(torch.linalg, name)(*arguments, **keywords)
        served += patch.calls.total()
        assert type(results) is type(expected)
        torch.testing.assert_close(
            comparable(name, results), comparable(name, expected), rtol=1e-6, atol=1e-7, check_device=not on_cpu
        )
    assert served > 0


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128], ids=str)
def test_least_squares_samples(dtype):
    (info,) = (info for info in op_db if info.full_name == "linalg.lstsq")
    for sample in info.sample_inputs(DEVICE, dtype):
        a, b = sample.input, sample.args[0]
        torch.testing.assert_close(shoal.lstsq(a, b).solution, torch.linalg.lstsq(a, b, **sample.kwargs).solution)
