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
def writing(folder: Path, layouts: dict[str, Layout]) -> Iterator[dict[str, BinaryIO]]:
    """Gives a file for each name, ready for the array's elements in C order.

    The file of the last name is removed first and appears last: where it exists, the others are of the same run.
    """
    with naming(folder), _existing(folder), ExitStack() as stack:
        staging = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=".shoal-", dir=folder)))
        files: dict[str, BinaryIO] = {}
        for name, (shape, dtype) in layouts.items():
            if (folder / f"{name}.npy").is_dir():
                raise CommandError(f"{folder / name}.npy: is a folder")
            files[name] = stack.enter_context(open(staging / f"{name}.part", "wb"))
            header = {"descr": npy.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
            npy.write_array_header_1_0(files[name], header)
        yield files
        for file in files.values():
            file.flush()
            os.fsync(file.fileno())
        (folder / f"{list(files)[-1]}.npy").unlink(missing_ok=True)
        for name in files:
            os.replace(staging / f"{name}.part", folder / f"{name}.npy")
