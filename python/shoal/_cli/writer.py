"""Writes a folder of .npy files, which appear under their names only when all of them are complete."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy

from .errors import CommandError, naming
from .folder import Destination

Layout = tuple[tuple[int, ...], np.dtype[Any]]  # shape and type


@contextmanager
def _existing(folder: Path) -> Iterator[None]:
    """Creates `folder`, and takes it away again if the work fails."""
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    if not created and not folder.is_dir():
        raise CommandError(f"{folder}: is not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        with suppress(OSError):
            for path in created:
                path.rmdir()
        raise


@contextmanager
def writing(destination: Destination, layouts: dict[str, Layout]) -> Iterator[dict[str, BinaryIO]]:
    """Gives a file for each name, ready for the array's elements in C order.

    The file of the last name is removed first and appears last: where it exists, the others are of the same run.
    """
    folder = destination.folder
    with naming(folder), _existing(folder), ExitStack() as stack:
        destination.displaced_by([f"{name}.npy" for name in layouts])
        staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".shoal-", dir=folder)))
        files: dict[str, BinaryIO] = {}
        for name, (shape, dtype) in layouts.items():
            files[name] = stack.enter_context(open(staging / f"{name}.part", "wb"))
            header = {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
            npy.write_array_header_1_0(files[name], header)
        yield files
        for file in files.values():
            file.flush()
            os.fsync(file.fileno())
        destination.install({f"{name}.npy": staging / f"{name}.part" for name in files})
