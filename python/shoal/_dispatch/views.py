"""How a function's first result may differ from its operation's. Views go by name, which a compiled graph can hold."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from .._operation import Array

ViewName = Literal["column", "row", "entry", "transposed"] | None


class View(NamedTuple):
    show: Callable[[Array], Array]
    hide: Callable[[Array], Array]  # its inverse
    axes: tuple[int, ...]  # those of the matrix that it shows


VIEWS = {
    "column": View(lambda x: x[..., 0], lambda x: x[..., None], (-2,)),
    "row": View(lambda x: x[..., 0, :], lambda x: x[..., None, :], (-1,)),
    "entry": View(lambda x: x[..., 0, 0], lambda x: x[..., None, None], ()),
    "transposed": View(lambda x: x.swapaxes(-1, -2), lambda x: x.swapaxes(-1, -2), (-1, -2)),
}
