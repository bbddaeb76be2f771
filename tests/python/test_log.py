"""SHOAL_LOG, which is read once in a process."""

import os
import re
import subprocess
import sys

import pytest
import shoal

PROGRAM = """
import numpy as np, shoal
a = np.tile(np.eye(3), (7, 1, 1))
shoal.cholesky(a)
shoal.solve(a.astype(np.complex64), np.ones((3, 2), np.complex64))
shoal.sqrtmh(a.astype(np.float32))
"""


def logged(setting):
    environment = {name: value for name, value in os.environ.items() if name != "SHOAL_LOG"} | setting
    environment["PYTHONPATH"] = os.path.dirname(os.path.dirname(shoal.__file__))
    done = subprocess.run([sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == ""
    return done.stderr.splitlines()


def test_a_line_for_each_call():
    patterns = [
        r"shoal: cholesky float64 a=\(7, 3, 3\) -> factor on cpu by cholesky:\w+",
        r"shoal: solve complex64 a=\(7, 3, 3\) b=\(3, 2\) -> \w+ on cpu by \w+:\w+.*",
        r"shoal: hermitian_function float32 a=\(7, 3, 3\) -> \w+ on cpu by \w+:\w+.*",
    ]
    for pattern, line in zip(patterns, logged({"SHOAL_LOG": "1"}), strict=True):
        assert re.fullmatch(pattern, line)


@pytest.mark.parametrize("setting", [{}, {"SHOAL_LOG": "0"}])
def test_silence_otherwise(setting):
    assert logged(setting) == []
