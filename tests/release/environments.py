"""New environments, with a Python from conda-forge and the wheels of dist/."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
DIST = CHECKOUT / "dist"
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
PYTHONS = re.findall(r"Python :: (3\.\d+)", str(PROJECT["classifiers"]))


def wheel(name):
    return next(DIST.glob(f"{name}-{PROJECT['version']}-*.whl"), None)


class Environment:
    def __init__(self, folder, python, pip=(), conda=()):
        assert wheel("shoal"), "there is no wheel to test; run `make wheels WHEELS=cpu`"
        self.folder, self.python = folder, folder / "bin/python"
        channel = ["--override-channels", "--channel", "conda-forge"]
        packages = [f"python={python}", "pip", *conda]
        subprocess.check_call(["micromamba", "create", "--yes", "--quiet", "--prefix", folder, *channel, *packages])
        self.install(wheel("shoal"), *pip)

    def install(self, *requirements):
        options = ["--quiet", "--no-compile", "--no-cache-dir", "--only-binary=:all:", "--find-links", DIST]
        self.call(self.python, "-m", "pip", "install", *options, *requirements)

    def call(self, *command, cwd=None, **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        done = subprocess.run(
            command, cwd=cwd or self.folder, env=inherited | variables, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def run(self, program, **variables):
        return self.call(self.python, "-c", program, **variables)

    def shoal(self, *arguments):
        return self.call(self.folder / "bin/shoal", *arguments)
