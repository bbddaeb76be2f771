"""`shoal info`: what this build can use, and where C, C++ and Fortran programs find it."""

import argparse
from pathlib import Path

from .. import _shoal, show_config
from .._native import PREFIX
from .errors import CommandError

_PLACES = {
    "Library": "lib/libshoal.so",
    "Headers": "include",
    "CMake": "lib/cmake/shoal",
    "pkg-config": "lib/pkgconfig",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--prefix", action="store_true", help="print only the folder for CMAKE_PREFIX_PATH")
    parser.set_defaults(command=_info)


def _info(arguments: argparse.Namespace) -> None:
    if arguments.prefix:
        if PREFIX is None:
            raise CommandError("info: this is a build folder, which has no prefix; install it with pip or CMake")
        print(PREFIX)
        return
    show_config()
    prefix = PREFIX or Path(_shoal.__file__).parents[2]
    for label, place in _PLACES.items():
        if (prefix / place).exists():
            print(f"{label}: {prefix / place}")
    vendor = "hipSOLVER" if _shoal.gpu_backend() == "hip" else "cuSOLVER"
    drop_in = prefix / f"lib/libshoal_{vendor.lower()}.so"
    print(f"{vendor} drop-in: {drop_in if drop_in.exists() else 'not in this build'}")
