"""Reads parts of a .npy file, however large the whole is."""

import math
import os
import stat
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from .errors import CommandError, naming

_WINDOW = 16 << 20  # the most bytes that are mapped at a time
_MOST_AXES, _MOST_ELEMENTS = 32, 1 << 56  # beyond these NumPy cannot describe even an empty array


class NpyFile:
    """The constructor checks the header against the file's size, so that no later read runs past the end."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with naming(path):
            status = os.stat(path)
            if not stat.S_ISREG(status.st_mode):
                raise self._error("is a folder" if stat.S_ISDIR(status.st_mode) else "is not a regular file")
            with open(path, "rb") as file:
                self.shape, fortran, self.dtype = self._read_header(file)
                self._offset = file.tell()
        if self.dtype.hasobject:
            raise self._error("holds Python objects, and only pickle could read those")
        if self.dtype.kind not in "biufc":
            raise self._error(f"must hold numbers, got {self.dtype}")
        if any(length < 0 or type(length) is bool for length in self.shape):
            raise self._error(f"has a damaged header: its shape is {self.shape}")
        if len(self.shape) > _MOST_AXES or math.prod(filter(None, self.shape)) > _MOST_ELEMENTS:
            raise self._error(f"has too large a shape: {self.shape}")
        needed, found = math.prod(self.shape) * self.dtype.itemsize, status.st_size - self._offset
        if found != needed:
            fault = "is truncated" if found < needed else "holds more than one array, or is damaged"
            raise self._error(f"{fault}: shape {self.shape} of {self.dtype.name} takes {needed} bytes, found {found}")
        faster = [self.shape[:k] if fortran else self.shape[k + 1 :] for k in range(len(self.shape))]
        self._strides = [math.prod(axes) * self.dtype.itemsize for axes in faster]

    def _error(self, cause: str) -> CommandError:
        return CommandError(f"{self.path}: {cause}")

    def _read_header(self, file: BinaryIO) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
        start = file.read(npy.MAGIC_LEN)
        if start.startswith(b"PK"):
            raise self._error("is a .npz or zip archive; unzip it and name one of its .npy files")
        if not npy.MAGIC_PREFIX.startswith(start[: len(npy.MAGIC_PREFIX)]):
            raise self._error("is not a .npy file; numpy.save writes those")
        if len(start) < npy.MAGIC_LEN:
            raise self._error("is truncated in its header" if start else "is empty")
        if start[-2] not in (1, 2, 3) or start[-1] != 0:
            raise self._error(f"has the unknown .npy version {start[-2]}.{start[-1]}")
        try:
            with warnings.catch_warnings(action="ignore"):  # that Python 2 wrote the file
                return (npy.read_array_header_1_0 if start[-2] == 1 else npy.read_array_header_2_0)(file)
        except Exception as error:  # NumPy evaluates the header, and passes on whatever Python's parser raises
            raise self._error(
                "is truncated in its header" if "EOF: " in str(error) else "has a damaged header"
            ) from None

    def read(self, box: list[range]) -> NDArray[Any]:
        """The elements in a range of each axis, in native byte order."""
        part = np.empty([len(axis) for axis in box], self.dtype.newbyteorder("="))
        if part.size:
            with naming(self.path):
                self._fill(part, self._offset + sum(x.start * s for x, s in zip(box, self._strides, strict=True)))
        return part

    def _fill(self, part: NDArray[Any], offset: int) -> None:
        extents = [(length - 1) * stride for length, stride in zip(part.shape, self._strides, strict=True)]
        span = sum(extents) + self.dtype.itemsize
        if span <= _WINDOW:
            try:
                window = np.memmap(self.path, np.uint8, "r", offset, span)
            except ValueError:
                raise self._error("was truncated while it was being read") from None
            part[...] = np.ndarray(part.shape, self.dtype, window, strides=self._strides)
            return
        axis = extents.index(max(extents))
        first, second = np.array_split(part, 2, axis)
        self._fill(first, offset)
        self._fill(second, offset + first.shape[axis] * self._strides[axis])
