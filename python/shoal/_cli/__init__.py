"""The `shoal` command."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence

from .. import __version__, _shoal
from . import bench, info, patch, run
from .errors import CommandError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="shoal", description="Batched dense linear algebra on GPUs and CPUs.")
    parser.add_argument("--version", action="version", version=f"shoal {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    info.add_arguments(commands.add_parser("info", help="show what this build can use, and where its files are"))
    bench.add_arguments(commands.add_parser("bench", help="time this machine against the installed peers"))
    patch.add_arguments(commands.add_parser("patch", help="run a Python program under shoal.patch()"))
    run.add_arguments(commands.add_parser("run", help="apply an operation to .npy files"))
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    # Unwinding removes unfinished files. A signal that the caller ignores, as nohup does, stays ignored.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda received, _: sys.exit(128 + received))
    try:
        arguments.command(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)  # an orderly exit would flush again
    except (KeyboardInterrupt, SystemExit) as stop:
        status = stop.code if isinstance(stop, SystemExit) and isinstance(stop.code, int) else 128 + signal.SIGINT
        if _shoal.is_working():  # an orderly exit would wait for LAPACK to finish the matrix
            sys.stdout.flush()
            os._exit(status)
        return status
    except (CommandError, MemoryError) as error:
        print(f"shoal: {str(error) or 'out of memory'}", file=sys.stderr)
        return 1
    return 0
