import io
import itertools
import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import shoal
from shoal._cli import bench, main, reader
from shoal._cli.folder import RECORD
from shoal._cli.frameworks import NUMPY
from shoal._cli.problems import PROBLEMS, random_matrices

OPERATIONS = [name.removesuffix("_ex") for name in dir(shoal) if name.endswith("_ex")]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.path.dirname(os.path.dirname(os.path.abspath(shoal.__file__))))
    monkeypatch.chdir(tmp_path)
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGHUP)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


def definite(*shape):
    a = np.random.default_rng(0).standard_normal((*shape, shape[-1]))
    return a @ a.mT + np.eye(shape[-1])


def saved(a, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, a, **options)
    return file.getvalue()


def run(operation, *arrays, options=()):
    for k, a in enumerate(arrays):
        np.save(f"{k}.npy", a)
    return main(["run", operation, *(f"{k}.npy" for k in range(len(arrays))), "-o", "out", *options])


def expect_files(result, tolerance=1e-11):
    fields = {f"{name}.npy": x for name, x in result._asdict().items() if x is not None}
    assert set(os.listdir("out")) == {*fields, RECORD}
    for name, x in fields.items():
        found = np.load(f"out/{name}", allow_pickle=False)
        np.testing.assert_allclose(found, x, rtol=tolerance, atol=tolerance, strict=True)


def start(*arguments, **options):
    command = [sys.executable, "-m", "shoal", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def sparse_zeros(batch):
    np.lib.format.open_memmap("a.npy", "w+", np.float64, (batch, 8, 8))


def test_info():
    output, _ = start("info").communicate()
    assert output.startswith(f"Shoal {shoal.__version__}\nCPU: ")
    assert "cuSOLVER drop-in: " in output


def test_a_reader_that_leaves_ends_the_command_quietly():
    process = start("info")
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == ("", 141)


@pytest.mark.parametrize("operation", OPERATIONS)
def test_every_operation_writes_its_fields(operation):
    a, b = definite(2, 3, 4), definite(3, 4)
    arrays = {
        "cholesky_solve": lambda: (b, a),
        "householder_product": lambda: shoal.geqrf(a),
        "ldl_solve": lambda: (*shoal.ldl_factor(a), b),
        "lstsq": lambda: (a, b),
        "lu_solve": lambda: (*shoal.lu_factor(a), b),
        "ormqr": lambda: (*shoal.geqrf(a), b),
        "solve": lambda: (a, b[0, 0]),
        "solve_triangular": lambda: (a, b),
    }.get(operation, lambda: (a,))()
    flags, options = {
        "powmh": (["--p", "0.5"], {"p": 0.5}),
        "schur": (["--form", "complex"], {"output": "complex"}),
        "solve_triangular": (["--no-upper"], {"upper": False}),
    }.get(operation, ([], {}))
    assert run(operation, *arrays, options=flags) == 0
    expect_files(getattr(shoal, f"{operation}_ex")(*arrays, **options))


def test_products_write_one_result():
    a, weights = definite(5, 4), np.arange(20.0).reshape(5, 4)
    np.save("weights.npy", weights)
    for name, arrays, options, expected in [
        ("matmul", (a, a[0, :, :2]), ["--adjoint-a"], a.mT @ a[0, :, :2]),
        ("matmul", (a[0, 0], a), [], a[0, 0] @ a),
        ("matmul", (a[0, 0], a[0, 1]), [], a[0, 0] @ a[0, 1]),
        ("gram", (a,), ["--weights", "weights.npy"], a.mT * weights[:, None] @ a),
        ("congruence", (a[0, :2], a), [], a[0, :2] @ a @ a[0, :2].T),
    ]:
        assert run(name, *arrays, options=options) == 0
        assert set(os.listdir("out")) == {"result.npy", RECORD}
        np.testing.assert_allclose(np.load("out/result.npy"), expected, strict=True)


def test_options_reach_the_function():
    a = np.triu(definite(5, 4))
    assert run("eigh", a, options=["--uplo", "U", "--subset-by-index", "1,2"]) == 0
    expect_files(shoal.eigh_ex(a, "U", subset_by_index=(1, 2)))


def test_a_number_for_each_matrix_is_an_option_or_a_file():
    a, rcond = definite(5, 4), np.linspace(0, 0.9, 5)
    np.save("rcond.npy", rcond)
    for option, value in (("rcond.npy", rcond), ("0.5", 0.5)):
        assert run("pinv", a, options=["--rtol", option]) == 0
        expect_files(shoal.pinv_ex(a, rtol=value))


@pytest.mark.parametrize("shape", [(3,), (0, 3), (4, 0), (2, 0, 3), (1, 1)])
def test_single_and_empty_batches(shape):
    assert run("eigh", definite(*shape)) == 0
    expect_files(shoal.eigh_ex(definite(*shape)))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f8", ">c16", ">i2"])
@pytest.mark.parametrize("batch", [(20_000,), (2, 9_000), (300, 1, 70)])
def test_layouts_in_several_blocks(order, dtype, batch, monkeypatch):
    monkeypatch.setattr(reader, "_WINDOW", 50_000)
    a = (9 * np.random.default_rng(0).standard_normal((*batch, 3, 3))).astype(dtype, order)
    assert run("eigh", a, options=["--block-mib", "1"]) == 0
    expect_files(shoal.eigh_ex(a))


@pytest.mark.parametrize("version", [(2, 0), (3, 0)])
def test_later_versions_of_the_format(version, tmp_path):
    (tmp_path / "a.npy").write_bytes(saved(definite(5, 3), version=version))
    assert main(["run", "eigh", "a.npy", "-o", "out"]) == 0
    expect_files(shoal.eigh_ex(definite(5, 3)))


def test_a_failed_matrix_is_reported_and_its_neighbours_are_written(capsys):
    a = definite(5, 3)
    a[3, 1, 0] = np.nan
    assert run("eigh", a) == 0
    assert "1 of 5 failed" in capsys.readouterr().err
    expect_files(shoal.eigh_ex(a))


GOOD = saved(definite(5, 3))
BAD_FILES = {
    "is empty": b"",
    "is truncated in its header": GOOD[:40],
    "is truncated: shape (5, 3, 3) of float64 takes 360 bytes, found 359": GOOD[:-1],
    "holds more than one array": GOOD + GOOD,
    "is not a .npy file": b"1,2\n3,4\n",
    "is a .npz or zip archive": b"PK\3\4" + GOOD,
    "unknown .npy version 9.0": GOOD[:6] + b"\x09" + GOOD[7:],
    "has a damaged header": GOOD.replace(b"(5, 3, 3)", b"(5, 3, 3 "),
    "its shape is (-5, -3, 3)": GOOD.replace(b"(5, 3, 3)", b"(-5,-3,3)"),
    "too large a shape": saved(np.ones((1,) * 40)),
    "only pickle could read": saved(np.array([[None]])),
    "must hold numbers, got <U1": saved(np.array([["a"]])),
    "must be square, got 3 x 4": saved(np.ones((2, 3, 4))),
    "must have at least 2 axes": saved(np.ones(4)),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_gets_one_line(cause, tmp_path, capsys):
    (tmp_path / "bad.npy").write_bytes(BAD_FILES[cause])
    assert main(["run", "eigh", "bad.npy", "-o", "out"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("shoal: bad.npy: ") and cause in line
    assert os.listdir() == ["bad.npy"]


@pytest.mark.parametrize(
    ("arguments", "line"),
    [
        ("missing.npy -o out", "missing.npy: No such file or directory"),
        (". -o out", ".: is a folder"),
        ("info.npy -o info.npy", "info.npy: is not a folder"),
        ("info.npy -o .", "info.npy: is an input, and a result would replace it"),
        ("info.npy b.npy -o out", "the batch axes must broadcast, got (5,) of info.npy and (4,) of b.npy"),
    ],
)
def test_a_bad_path_gets_one_line(arguments, line, capsys):
    np.save("info.npy", definite(5, 3))
    np.save("b.npy", definite(4, 3))
    assert main(["run", "eigh", *arguments.split()]) == 1
    assert capsys.readouterr().err == f"shoal: {line}\n"


@pytest.mark.parametrize("batch", [(), (3,), (2, 3)])
def test_fields_that_an_option_leaves_empty(batch):
    a = definite(*batch, 4)
    assert run("lu", a, options=["--no-pivot"]) == 0
    expect_files(shoal.lu_ex(a, pivot=False))
    assert run("qr", a, options=["--mode", "r"]) == 0
    expect_files(shoal.qr_ex(a, "r"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_run_takes_the_place_of_the_earlier_one_and_of_nothing_else(tmp_path):
    assert run("svd", definite(5, 3)) == 0
    os.rename("out/U.npy", "out/kept.npy")
    np.save("out/S.npy", [1])
    np.save("out/eigenvectors.npy", [2])
    before = contents(tmp_path / "out")
    assert run("eigvalsh", definite(4, 2)) == 0
    for name in ("kept.npy", "S.npy", "eigenvectors.npy"):
        assert (tmp_path / "out" / name).read_bytes() == before[name]
        os.remove(f"out/{name}")
    expect_files(shoal.eigvalsh_ex(definite(4, 2)))


@pytest.mark.parametrize("make", [lambda path: np.save(path, [1]), lambda path: os.symlink("elsewhere", path)])
@pytest.mark.parametrize("earlier_run", [False, True])
def test_a_file_of_the_users_is_replaced_only_on_request(make, earlier_run, capsys):
    os.mkdir("out")
    if earlier_run:
        assert run("eigh", definite(5, 3)) == 0
        os.remove("out/eigenvalues.npy")
    make("out/eigenvalues.npy")
    before = {name: os.lstat(f"out/{name}") for name in os.listdir("out")}
    assert run("eigvalsh", definite(4, 2)) == 1
    assert capsys.readouterr().err.startswith("shoal: out/eigenvalues.npy: is not as an earlier run left it")
    assert {name: os.lstat(f"out/{name}").st_ino for name in os.listdir("out")} == {
        k: x.st_ino for k, x in before.items()
    }
    assert run("eigvalsh", definite(4, 2), options=["--overwrite"]) == 0
    expect_files(shoal.eigvalsh_ex(definite(4, 2)))


def test_earlier_results_stay_while_they_are_inputs():
    a = definite(5, 3)
    assert run("geqrf", a) == 0
    assert main(["run", "geqrf", "out/a.npy", "-o", "out", "--overwrite"]) == 1
    assert main(["run", "householder_product", "out/a.npy", "out/tau.npy", "-o", "out"]) == 0
    np.testing.assert_array_equal(np.load("out/a.npy"), shoal.geqrf(a)[0])
    assert run("eigh", a) == 0
    expect_files(shoal.eigh_ex(a))


@pytest.mark.parametrize("error", [KeyboardInterrupt, OSError])
@pytest.mark.parametrize("moves", range(1, 7))
def test_a_run_that_stops_while_it_moves_files_puts_them_back(error, moves, monkeypatch):
    assert run("eigh", definite(5, 3)) == 0
    replace, count = os.replace, itertools.count(1)

    def replace_and_stop(*paths):
        replace(*paths)
        if next(count) == moves:
            raise error

    monkeypatch.setattr(os, "replace", replace_and_stop)
    assert run("eigvalsh", definite(4, 2)) != 0
    expect_files(shoal.eigh_ex(definite(5, 3)))
    assert run("eigvalsh", definite(4, 2)) == 0
    expect_files(shoal.eigvalsh_ex(definite(4, 2)))


def test_memory_does_not_grow_with_the_file():
    sparse_zeros(1 << 20)  # 512 MiB
    program = (
        "import shoal._cli; shoal._cli.main('run eigvalsh a.npy -o out --block-mib 8'.split());"
        "print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    )
    peak_kib = int(subprocess.check_output([sys.executable, "-c", program], text=True).split()[-1])
    assert peak_kib < 160 << 10
    assert np.load("out/eigenvalues.npy", mmap_mode="r").shape == (1 << 20, 8)


def test_a_write_that_fails_keeps_the_earlier_results():
    assert run("eigh", definite(5, 3)) == 0
    sparse_zeros(10_000)
    limit = f"import resource, shoal._cli; resource.setrlimit({resource.RLIMIT_FSIZE}, (1 << 20, 1 << 20));"
    program = limit + "exit(shoal._cli.main('run eigh a.npy -o out'.split()))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "shoal: out: File too large\n")
    expect_files(shoal.eigh_ex(definite(5, 3)))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_leaves_no_result(number, tmp_path):
    sparse_zeros(1 << 24)
    with start("run", "eigvalsh", "a.npy", "-o", "out", "--block-mib", "1") as process:
        while process.poll() is None and not any(x.stat().st_size for x in tmp_path.glob("out/*/*.part")):
            time.sleep(0.01)
        process.send_signal(number)
    assert process.returncode in (128 + number, -number)
    assert not list(tmp_path.glob("out/**/*.npy"))
    assert (tmp_path / "out").exists() == (number == signal.SIGKILL)


def test_a_terminal_gets_a_progress_bar(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    assert run("eigh", definite(5, 3)) == 0
    assert "%|" in terminal.getvalue()


def test_bench_prints_a_table_and_draws_a_plot(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(bench._BATCH_LIMITS, "cpu", (500, 10_000))
    assert main(["bench", "--device", "cpu", "--sizes", "3", "8", "--peers", "numpy", "--dtype", "complex64"]) == 0
    _, header, *rows, _ = (line.split() for line in capsys.readouterr().out.splitlines())
    assert header == ["operation", "n", "Shoal", "NumPy", "speed-up"]
    assert [row[:2] for row in rows] == [[name, n] for name in PROBLEMS for n in "38"]
    for *_, ours, theirs, ratio in rows:
        expected = float(theirs.replace(",", "")) / float(ours.replace(",", ""))
        assert float(ratio.removesuffix("x")) == pytest.approx(expected, rel=0.02, abs=0.06)
    assert (tmp_path / "shoal-bench.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("operation", PROBLEMS)
def test_bench_gives_no_time_for_a_wrong_result(operation):
    inputs = PROBLEMS[operation].inputs(random_matrices(4, 3, np.dtype("f8")))
    wrong = NUMPY._replace(put=lambda x: x + 1e-9)
    assert bench._measure(NUMPY, operation, inputs) > 0
    assert np.isnan(bench._measure(wrong, operation, inputs))
