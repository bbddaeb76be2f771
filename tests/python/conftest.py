import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """The folder with the headers and the library of the package under test. A build folder is installed first."""
    import shoal

    if shoal._native.PREFIX:
        return shoal._native.PREFIX
    folder, build = tmp_path_factory.mktemp("prefix"), Path(shoal._shoal.__file__).parents[2]
    subprocess.check_call(["cmake", "--install", build, "--prefix", folder])
    return folder
