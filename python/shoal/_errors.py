"""The error for a matrix that fails."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._operation import Operation

__all__ = ["LinAlgError"]

_CAUSES = {
    -2: "did not converge",
    -3: "has a pivot or size out of range",
    -4: "has a result too large for its type",
}


class LinAlgError(np.linalg.LinAlgError):
    """Some matrices of a batch failed.

    Attributes:
        info: The status of every matrix, as a NumPy array of the batch's shape.
        indices: The positions of the failed matrices in ascending order: integers for one batch axis, else tuples.
    """

    def __init__(self, message: str, info: NDArray[np.int32]) -> None:
        super().__init__(message)
        self.info = info

    @property
    def indices(self) -> list[Any]:
        return [_position(row) for row in np.argwhere(self.info).tolist()]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.info)


def _position(index: list[int]) -> int | tuple[int, ...]:
    return index[0] if len(index) == 1 else tuple(index)


def failure(name: str, operation: Operation, info: NDArray[np.int32]) -> LinAlgError:
    failed = np.flatnonzero(info)
    code = int(info.flat[failed[0]])
    cause = operation.bad_input if code == -1 else _CAUSES.get(code, (operation.cause or "").format(code))
    if info.ndim == 0:
        return LinAlgError(f"{name}: the matrix {cause}", info)
    first = _position([int(k) for k in np.unravel_index(failed[0], info.shape)])
    count = f"{failed.size} of {info.size} failed; {name}_ex returns the others"
    return LinAlgError(f"{name}: matrix {first} {cause} ({count})", info)
