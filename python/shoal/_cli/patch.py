"""`shoal patch`: runs a Python program under `patch()`."""

import argparse
import os
import re
import sys
from pathlib import Path
from typing import NoReturn

from .errors import CommandError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", action="store_true", help="end with a table of the calls, on standard error")
    parser.add_argument("-m", dest="module", action="store_true", help="PROGRAM is a module, as for python -m")
    parser.add_argument("program", metavar="PROGRAM [ARGUMENT ...]", nargs=argparse.REMAINDER, help="a Python script")
    parser.set_defaults(command=_patch)


def _patch(arguments: argparse.Namespace) -> NoReturn:
    """Starts Python anew, since this process has imported NumPy and a program may first want to set its threads."""
    if not arguments.program:
        raise CommandError("patch: name the program to run")
    if not arguments.module and not os.path.exists(arguments.program[0]):
        raise CommandError(f"patch: {arguments.program[0]} does not exist")
    options = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv)]  # the interpreter's
    if options and re.fullmatch(r"-\w*m", options[-1]):  # as in python -um shoal
        options[-1:] = [] if options[-1] == "-m" else [options[-1][:-1]]
    launcher = Path(__file__).with_name("launcher.py")
    settings = ["report" if arguments.report else "quiet", "module" if arguments.module else "script"]
    os.execv(sys.executable, [sys.executable, *options, str(launcher), *settings, *arguments.program])
