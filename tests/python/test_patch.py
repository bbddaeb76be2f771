"""patch() itself: its lifetime, its report, `shoal patch` and the notebook extension."""

import re
import textwrap

import numpy as np
import pytest
import shoal
from numpy.linalg import eigvalsh as imported_by_name
from patched import COUNT, definite, python

SPD = definite(COUNT, 3, 3)


def test_takes_effect_at_once_and_undoes_itself():
    patch = shoal.patch()
    imported_by_name(SPD)
    assert patch.calls == {"numpy.linalg.eigvalsh": 1}
    with patch:
        np.linalg.pinv(SPD)
    np.linalg.inv(SPD)
    assert patch.calls == {"numpy.linalg.eigvalsh": 1, "numpy.linalg.svd": 1}


def test_patches_can_be_undone_in_any_order():
    first = shoal.patch()
    np.linalg.inv(SPD)
    second = shoal.patch()
    first.undo()
    np.linalg.det(SPD)
    second.undo()
    second.undo()
    np.linalg.det(SPD)
    assert (first.calls, second.calls) == ({"numpy.linalg.inv": 1}, {"numpy.linalg.det": 1})


def test_the_report_has_every_call_with_its_reason():
    with shoal.patch(report=True) as patch:
        for _ in range(2):
            np.linalg.solve(SPD, SPD[0, 0])
        np.linalg.det(SPD[0].astype(np.float32))
        np.linalg.inv(definite(2, 300, 300))
    lines = [re.split(" {2,}", line) for line in patch.report().splitlines()]
    assert lines[0] == ["Function", "Device", "Type", "Shapes", "Calls", "ms", "Served"]
    assert sorted(line[:5] + line[6:] for line in lines[1:-1]) == [
        ["numpy.linalg.det", "CPU", "float32", "3x3", "1", "no: one matrix"],
        ["numpy.linalg.inv", "CPU", "float64", "2x300x300", "1", "no: no gain at this size"],
        ["numpy.linalg.solve", "CPU", "float64", "4096x3x3, 3", "2", "yes"],
    ]
    times = [float(line[5]) for line in lines[1:-1]]
    assert times == sorted(times, reverse=True) and times[0] > 0
    assert re.fullmatch(r"Shoal served 2 calls in .* ms, and left 2 calls in .* ms to the libraries\.", lines[-1][0])


def test_a_report_must_be_asked_for():
    with shoal.patch() as patch, pytest.raises(ValueError, match=r"patch\(report=True\)"):
        patch.report()


def run_script(folder, source, *options, arguments=()):
    (folder / "script.py").write_text(textwrap.dedent(source))
    return python(
        "-m", "shoal", "patch", *options, "script" if "-m" in options else "script.py", *arguments, cwd=folder
    )


@pytest.mark.parametrize("options", [[], ["-m"]])
def test_a_script_runs_as_it_does_under_python(tmp_path, options):
    (tmp_path / "neighbour.py").write_text("")
    source = """
        import sys, neighbour
        assert __name__ == "__main__" and "numpy" not in sys.modules  # so it can still set NumPy's threads
        import numpy as np
        np.linalg.eigh(np.tile(np.eye(3), (4096, 1, 1)))
        print(sys.argv[1:])
        sys.exit(3)
    """
    done = run_script(tmp_path, source, "--report", *options, arguments=["--report", "-m", "a b"])
    assert (done.returncode, done.stdout) == (3, "['--report', '-m', 'a b']\n"), done.stderr
    assert re.search(r"numpy.linalg.eigh +CPU +float64 +4096x3x3 +1 .* yes", done.stderr)


def test_a_scripts_traceback_is_its_own(tmp_path):
    done = run_script(tmp_path, "import shoal, numpy\nnumpy.linalg.inv(numpy.zeros((4096, 3, 3)))")
    assert done.returncode == 1 and done.stderr.endswith("LinAlgError: Singular matrix\n")
    assert done.stderr.splitlines()[1] == '  File "script.py", line 2, in <module>'


def test_a_missing_script_is_named(tmp_path):
    done = python("-m", "shoal", "patch", "absent.py", cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "shoal: patch: absent.py does not exist\n")


def test_libraries_are_patched_when_they_are_imported(tmp_path):
    pytest.importorskip("torch"), pytest.importorskip("jax")
    source = """
        import torch, jax, scipy.linalg
        a = torch.eye(3).repeat(16384, 1, 1)
        torch.linalg.eigh(a), scipy.linalg.inv(a.numpy())
        with jax.default_device(jax.devices("cpu")[0]):
            jax.numpy.linalg.eigh(a.numpy())
        assert type(torch.__loader__).__name__ == "SourceFileLoader"
    """
    done = run_script(tmp_path, source, "--report")
    assert done.returncode == 0 and "Warning" not in done.stderr, done.stderr
    assert "Shoal served 3 calls" in done.stderr


def test_the_notebook_extension(capsys):
    class Shell:
        """What an extension sees of IPython's."""

        def register_magic_function(self, function, kind):
            self.magic = function.__name__, kind, function

        def run_cell(self, cell):
            exec(cell, {"np": np, "a": SPD})

    plain = np.linalg.eigh(SPD).eigenvectors
    shoal.load_ipython_extension(shell := Shell())
    try:
        assert not np.array_equal(np.linalg.eigh(SPD).eigenvectors, plain)
        assert shell.magic[:2] == ("shoal_report", "cell")
        shell.magic[2]("", "np.linalg.det(a)")
    finally:
        shoal.unload_ipython_extension(shell)
    assert "numpy.linalg.det" in capsys.readouterr().out
    assert np.array_equal(np.linalg.eigh(SPD).eigenvectors, plain)
