"""patch() beneath numpy.linalg and scipy.linalg, judged by their own behaviour and tests."""

import importlib.util
import inspect
import json
import pickle

import numpy as np
import pytest
import scipy.linalg as sl
import shoal
from numpy import linalg as la
from patched import COUNT, assert_close, attempt, definite, normal, parts, python, serving_everything, spoiled
from scipy.linalg import eigh as imported_by_name

SCIPY_TAKES_BATCHES = attempt(lambda: sl.eigh(np.ones((2, 1, 1))))[1] is None


def layout(x):
    return (
        x.dtype,
        x.shape,
        [stride for stride, length in zip(x.strides, x.shape, strict=True) if length > 1 and x.size],
    )


def assert_unchanged(f, invariant=parts):
    """The same exception, warnings, types, strides and, through `invariant`, values. Returns the patch's calls."""
    expected, *their_complaints = attempt(f)
    with serving_everything() as patch:
        result, *complaints = attempt(f)
    assert complaints[0] == their_complaints[0]
    for ours, theirs in zip(complaints[1], their_complaints[1], strict=True):
        assert ours[:2] == theirs[:2] if " encountered in " in theirs[1] else ours == theirs  # a ufunc names its caller
    assert type(result) is type(expected)
    if expected is not None:
        for x, y in zip(parts(result), parts(expected), strict=True):
            assert type(x) is type(y) and layout(np.asarray(x)) == layout(np.asarray(y))
        for x, y in zip(invariant(result), invariant(expected), strict=True):
            assert_close(x, y)
    return patch.calls


def from_eigh(result):
    w, v = result
    return w, (v * w[..., None, :]) @ v.conj().mT


def from_svd(result):
    u, s, vh = result
    return s, (u[..., : s.shape[-1]] * s[..., None, :]) @ vh[..., : s.shape[-1], :]


def by_size(w):
    return [np.sort(w.real), np.sort(w.imag)]


def from_eig(result):
    w, v = result
    return *by_size(w), (v * w[..., None, :]) @ la.inv(v)


def from_schur(result):
    t, z = result
    return np.tril(t, -2), z @ t @ z.conj().mT


def twisted(a):
    """With complex eigenvalues, where a itself has real ones."""
    return 2 * np.triu(a) - 3 * np.tril(a, -1)


# Of definite matrices a and three columns b, each with what the library does not leave free.
NUMPY = {
    "cholesky": (lambda a, b: la.cholesky(a), parts),
    "cholesky upper": (lambda a, b: la.cholesky(a, upper=True), parts),
    "det": (lambda a, b: la.det(a), parts),
    "slogdet": (lambda a, b: la.slogdet(a), parts),
    "inv": (lambda a, b: la.inv(a), parts),
    "solve": (lambda a, b: la.solve(a, b), parts),
    "solve vector": (lambda a, b: la.solve(a, np.arange(4, dtype=b.dtype)), parts),
    "eigh": (lambda a, b: la.eigh(a), from_eigh),
    "eigvalsh": (lambda a, b: la.eigvalsh(np.triu(a), "U"), parts),
    "eig": (lambda a, b: la.eig(twisted(a)), from_eig),
    "eig real": (lambda a, b: la.eig(a), from_eig),
    "eigvals": (lambda a, b: la.eigvals(a), by_size),
    "svd": (lambda a, b: la.svd(b), from_svd),
    "svd wide": (lambda a, b: la.svd(b.mT, False), from_svd),
    "svdvals": (lambda a, b: la.svdvals(b), parts),
    "pinv": (lambda a, b: la.pinv(b), parts),
    "cond": (lambda a, b: la.cond(a, 1), parts),
    **{f"qr {mode}": (lambda a, b, mode=mode: la.qr(b, mode), parts) for mode in ("reduced", "complete", "r", "raw")},
    "qr wide": (lambda a, b: la.qr(b.mT), parts),
}
SCIPY = {
    "cholesky": (lambda a, b: sl.cholesky(a), parts),
    "cho_factor": (lambda a, b: sl.cho_factor(a, lower=True)[0], lambda x: [np.tril(x)]),
    "cho_solve": (lambda a, b: sl.cho_solve(sl.cho_factor(a), b), parts),
    "lu_factor": (lambda a, b: sl.lu_factor(b), parts),
    "lu_solve": (lambda a, b: sl.lu_solve(sl.lu_factor(a), b, trans=2), parts),
    "solve": (lambda a, b: sl.solve(a, b), parts),
    "solve_triangular": (lambda a, b: sl.solve_triangular(a, b, "T", True, check_finite=False), parts),
    "solve_triangular vector": (lambda a, b: sl.solve_triangular(a, np.ones(4), unit_diagonal=True), parts),
    "inv": (lambda a, b: sl.inv(a), parts),
    "det": (lambda a, b: sl.det(a), lambda x: [x.astype(np.complex64)]),
    **{f"qr {mode}": (lambda a, b, mode=mode: sl.qr(b, mode=mode), parts) for mode in ("full", "economic", "r")},
    "eigh": (lambda a, b: imported_by_name(a), from_eigh),
    "eigh generalized": (lambda a, b: sl.eigh(a, a @ a, lower=False, type=2, subset_by_index=[1, 2]), from_eigh),
    "eigvalsh": (lambda a, b: sl.eigvalsh(a, subset_by_index=(0, 1)), parts),
    "eig": (lambda a, b: sl.eig(twisted(a)), from_eig),
    "eig real": (lambda a, b: sl.eig(a), from_eig),
    "eigvals": (lambda a, b: sl.eigvals(a), by_size),
    "schur": (lambda a, b: sl.schur(twisted(a)), from_schur),
    "schur complex": (lambda a, b: sl.schur(a, "complex"), from_schur),
    "svd": (lambda a, b: sl.svd(b), from_svd),
    "svdvals": (lambda a, b: sl.svdvals(b), parts),
    "pinv": (lambda a, b: sl.pinv(b, rtol=0.2), parts),
    "qr pivoted": (lambda a, b: sl.qr(b, pivoting=True), parts),
    "expm": (lambda a, b: sl.expm(np.triu(a, -1)), parts),
    "pinvh": (lambda a, b: sl.pinvh(np.triu(a), lower=False), parts),
    "lstsq": (lambda a, b: sl.lstsq(b, a), parts),
    "lstsq vector": (lambda a, b: sl.lstsq(b, np.arange(4, dtype=b.dtype)), parts),
    "lstsq square": (lambda a, b: sl.lstsq(a, b), parts),
    "solve definite": (lambda a, b: sl.solve(np.triu(a, 1) + 5 * np.eye(4, dtype="f4"), b, assume_a="pos"), parts),
    "solve symmetric": (lambda a, b: sl.solve(np.tril(a), b, lower=True, assume_a="sym"), parts),
    "polar": (lambda a, b: sl.polar(b), parts),
}
CALLS = {f"numpy {name}": x for name, x in NUMPY.items()}
CALLS |= {f"scipy {name}": x for name, x in SCIPY.items() if SCIPY_TAKES_BATCHES}

LAYOUTS = [
    np.asfortranarray,
    lambda x: x.mT.copy().mT,
    lambda x: x.swapaxes(0, 1).copy().swapaxes(0, 1),
    lambda x: x[::-1, ::-1],
    lambda x: np.broadcast_to(x[:1], x.shape),
    lambda x: x[0],
    lambda x: x[0, 0],
    lambda x: x.astype(x.dtype.newbyteorder()),
    list,
]


@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("name", CALLS)
def test_results_and_strides(name, dtype):
    f, invariant = CALLS[name]
    a, b = definite(2, 3, 4, 4, dtype=dtype), normal(2, 3, 4, 3, dtype=dtype)
    assert any(x.startswith(name.split()[0]) for x in assert_unchanged(lambda: f(a, b), invariant))
    for change in LAYOUTS:
        assert_unchanged(lambda: f(change(a), b), invariant)  # noqa: B023
        assert_unchanged(lambda: f(a, change(b)), invariant)  # noqa: B023


@pytest.mark.parametrize("name", CALLS)
def test_bad_input_has_the_librarys_own_outcome(name):
    f, invariant = CALLS[name]
    a, b = definite(6, 4, 4), normal(6, 4, 3)
    wrong = [(a[..., :3], b), (a, b[:, :3]), (a, b[:5]), (a.astype("f2"), b.astype("f2")), (a[0, 0], b[0, 0])]
    wrong += [(a[:0], b[:0]), (a[:, :0, :0], b[:, :0]), (spoiled(a, 3, 0), b), (spoiled(a, (3, 1, 1), 1e200), b)]
    wrong += [(spoiled(a, (3, 2, 1), np.nan), spoiled(b, (2, 1, 1), np.nan)), (spoiled(a, (3, 1, 1), np.inf), b)]
    for x, y in wrong:
        graded = x.ndim == 3 and x.size and float(x[3, 1, 1]) == 1e200  # whose small results LAPACK loses
        assert_unchanged(lambda: f(x, y), (lambda _: []) if graded else invariant)  # noqa: B023


def test_an_overflowing_determinant_still_warns():
    assert assert_unchanged(lambda: la.det(1e200 * definite(6, 4, 4)))


def test_eigenvalues_are_real_where_numpys_are():
    """Rounding turns some repeated ones into pairs, and not the same in both."""
    rotations = la.qr(normal(5000, 4, 4)).Q
    a = rotations * [1, 1, 1, 2] @ rotations.mT
    a = a[~la.eigvals(a).imag.any(-1)]
    assert shoal.eigvals(a).imag.any()
    assert assert_unchanged(lambda: la.eigvals(a), by_size)


def test_one_nan_costs_one_matrix(monkeypatch):
    from shoal._patch import beneath_numpy

    a, b, lengths = definite(COUNT, 3, 3), spoiled(normal(COUNT, 3, 2), (5, 0, 1), np.nan), []

    def theirs(a, b, signature):
        lengths.append(len(a))
        return la.solve(a, b)

    assert_close(beneath_numpy._serve(beneath_numpy._UFUNCS["solve"], theirs, a, b, signature="dd->d"), la.solve(a, b))
    assert lengths == [1]


def test_single_precision_is_computed_in_double_as_numpy_does():
    a = definite(COUNT, 3, 3, dtype=np.float32)
    with shoal.patch():
        np.testing.assert_array_equal(la.eigvalsh(a), shoal.eigvalsh(a.astype(float)).astype(np.float32))


@pytest.mark.parametrize("shape", [(4, 4), (1, 4, 4), (2, 300, 300)])
@pytest.mark.parametrize("name", ["numpy eigh", "numpy inv", "numpy qr r", "numpy svdvals", "scipy inv", "scipy det"])
def test_what_shoal_would_not_gain_on_keeps_its_bits(name, shape):
    a, (f, _) = definite(*shape), CALLS.get(name, CALLS["numpy det"])
    expected = f(a, a)
    with shoal.patch() as patch:
        assert all(np.array_equal(x, y) for x, y in zip(parts(f(a, a)), parts(expected), strict=True))
    assert not patch.calls


def test_a_served_call_never_wakes_scipys_blas():
    a = definite(2, 300, 300)
    with serving_everything():
        la.eigh(a)
    assert "eigh:" in shoal._shoal.last_path() and "lapack" not in shoal._shoal.last_path()
    shoal.eigh(a)
    assert "lapack" in shoal._shoal.last_path()


@pytest.mark.parametrize("function", [sl.eigh, sl.expm, sl.solve, la.eigh])
def test_functions_stay_the_same_objects(function):
    def looks():
        return inspect.signature(function), function.__doc__, pickle.loads(pickle.dumps(function))

    before, code = looks(), getattr(function, "__code__", None)
    with shoal.patch():
        assert looks() == before
    assert looks() == before and getattr(function, "__code__", None) is code


@pytest.mark.parametrize("keywords", [{"driver": "evd"}, {"subset_by_value": (-9, 99)}, {"spelling": 1}])
def test_scipy_keeps_calls_with_other_arguments(keywords):
    assert not assert_unchanged(lambda: sl.eigh(definite(6, 4, 4), **keywords))


def test_a_numpy_without_one_ufunc_is_left_alone():
    program = (
        "import numpy as np, shoal; del np.linalg._umath_linalg.slogdet; patch = shoal.patch(); shoal.patch().undo();"
        "np.linalg.inv(np.tile(np.eye(3), (4096, 1, 1))); assert not patch.calls"
    )
    done = python("-W", "always", "-c", program)
    assert done.returncode == 0 and done.stderr.count("this version of NumPy is left alone") == 1, done.stderr


def calls_during_suite(tmp_path, *arguments):
    """Runs another project's tests in a process of their own, with every call served."""
    program = (
        "import json, sys, pytest, shoal; patch = shoal.patch(); shoal._shoal.overrule(True);"
        "status = pytest.main(sys.argv[1:]); print(json.dumps(patch.calls)); sys.exit(status)"
    )
    done = python("-c", program, "-q", "-p", "no:cacheprovider", "--pyargs", *arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_numpys_own_tests_pass(tmp_path):
    calls = calls_during_suite(tmp_path, "numpy.linalg", "-m", "not slow")
    for name in ("eigh", "eigvalsh", "svd", "svdvals", "cholesky", "solve", "inv", "det", "slogdet", "qr"):
        assert calls[f"numpy.linalg.{name}"] > 5, name


@pytest.mark.skipif(not importlib.util.find_spec("dipy"), reason="needs DIPY")
def test_dipys_tensor_tests_pass(tmp_path):
    calls = calls_during_suite(tmp_path, "dipy.reconst.tests.test_dti")
    assert calls["numpy.linalg.eigh"] > 100
    assert calls["numpy.linalg.svd"] > 100
