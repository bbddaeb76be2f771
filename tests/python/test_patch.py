"""shoal.patch(), judged by the patched libraries' own behaviour and tests."""

import importlib.util
import json
import subprocess
import sys

import numpy as np
import pytest
import shoal
from differentiable import positive
from numpy.linalg import eigvalsh as imported_by_name

rng = np.random.default_rng(9)
SPD = positive(rng.normal(size=(5, 3, 6)))


def test_takes_effect_at_once_and_undoes_itself():
    patch = shoal.patch()
    imported_by_name(SPD)
    with patch:
        np.linalg.pinv(SPD)
    np.linalg.inv(SPD)
    assert patch.calls == {"numpy.linalg.eigvalsh": 1, "numpy.linalg.svd": 1}


def test_patches_can_be_undone_in_any_order():
    first, second = shoal.patch(), shoal.patch()
    first.undo()
    np.linalg.det(SPD)
    second.undo()
    second.undo()
    np.linalg.det(SPD)
    assert (first.calls.total(), second.calls.total()) == (0, 1)


def test_single_precision_is_computed_in_double():
    a = SPD.astype(np.float32)
    with shoal.patch():
        np.testing.assert_array_equal(np.linalg.eigvalsh(a), shoal.eigvalsh(a.astype(float)).astype(np.float32))


def outcome(function, *arguments):
    try:
        results = function(*arguments)
    except Exception as error:
        return type(error), str(error)
    return [np.isnan(np.asarray(x)).tolist() for x in (results if isinstance(results, tuple) else [results])]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("library", ["numpy", "torch"])
@pytest.mark.parametrize("name", ["eigh", "eigvalsh", "svd", "pinv", "cholesky", "qr", "inv", "det", "slogdet"])
def test_bad_input_has_the_librarys_own_outcome(library, name):
    module = pytest.importorskip(library)
    with_nan, singular = SPD.copy(), SPD.copy()
    with_nan[1, 2, 0], singular[3] = np.nan, 0
    for x in map(module.asarray, (with_nan, singular, SPD[0, 0], SPD[:, :2], SPD.astype(np.float16))):
        expected = outcome(getattr(module.linalg, name), x)
        with shoal.patch():
            assert outcome(getattr(module.linalg, name), x) == expected


def test_torch_keeps_its_result_types_gradients_and_other_arguments():
    torch = pytest.importorskip("torch")
    a, original = torch.tensor(SPD, requires_grad=True), torch.linalg.eigh
    with shoal.patch() as patch:
        result = torch.linalg.eigh(a)
        result.eigenvalues.log().sum().backward()
        inverse = torch.linalg.inv(a.detach(), out=torch.empty(5, 3, 3, dtype=a.dtype))
    assert type(result) is torch.return_types.linalg_eigh
    assert patch.calls == {"torch.linalg.eigh": 1}
    assert torch.linalg.eigh is original
    torch.testing.assert_close(a.grad, inverse)


def calls_during_suite(tmp_path, *arguments):
    """Runs another project's tests under the patch, in a process of their own."""
    program = (
        "import json, sys, pytest, shoal; patch = shoal.patch(); status = pytest.main(sys.argv[1:]);"
        "print(json.dumps(patch.calls)); sys.exit(status)"
    )
    command = [sys.executable, "-c", program, "-q", "-p", "no:cacheprovider", "--pyargs", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_numpys_own_tests_pass(tmp_path):
    calls = calls_during_suite(tmp_path, "numpy.linalg", "-m", "not slow")
    for name in ("eigh", "eigvalsh", "svd", "cholesky", "solve", "inv", "det", "slogdet", "qr", "lstsq"):
        assert calls[f"numpy.linalg.{name}"] > 5, name


@pytest.mark.skipif(not importlib.util.find_spec("dipy"), reason="needs DIPY")
def test_dipys_tensor_tests_pass(tmp_path):
    calls = calls_during_suite(tmp_path, "dipy.reconst.tests.test_dti")
    assert calls["numpy.linalg.eigh"] > 100
    assert calls["numpy.linalg.svd"] > 100
