"""The table of operations: what each entry of the C ABI takes and returns, whatever the array library."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _shoal

Array = Any  # of NumPy, PyTorch, CuPy, JAX or Dask
Out = Any  # None, an array, or a tuple like the result, whose items may be None
DType = np.dtype[Any]
Shape = tuple[int, ...]
Options = dict[str, float]  # fields of the C options struct; names that start with "_" are Python's own
Kind = Literal["same", "real", "complex", "int"]  # the operation's type, its real or complex counterpart, or int32

FLOAT32, FLOAT64, COMPLEX64, COMPLEX128, INT32 = map(np.dtype, ("f4", "f8", "c8", "c16", "i4"))
_REAL: dict[DType, DType] = {FLOAT32: FLOAT32, FLOAT64: FLOAT64, COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}
FLOATING = frozenset(_REAL)
_C_TYPES: dict[DType, int] = {FLOAT32: 1, FLOAT64: 2, COMPLEX64: 3, COMPLEX128: 4, INT32: 5}


class Operand(NamedTuple):
    name: str
    rank: int = 2  # the axes that are not batch axes
    kind: Kind = "same"
    optional: bool = False  # an input that may be None
    adjoint: str = ""  # the option, if there is one, that makes the entry take the adjoint of this input


class Plan(NamedTuple):
    """The shapes and types of a call's results, the last of which is info. An absent result's shape is None."""

    batch: Shape
    shapes: tuple[Shape | None, ...]
    dtypes: tuple[DType, ...]


OPERATIONS: dict[str, "Operation"] = {}
RESULT_TYPES: list[type] = []  # the named tuples that the public functions return


class Operation:
    """An entry of the C ABI.

    Args:
        entry: Its name in the bindings' table.
        inputs, outputs: Its batches in order, without info.
        shapes: Takes the options and the inputs' shapes without their batch axes, and gives those of the outputs, with
            None for one that is not wanted.
        cause: What a positive info, put in for {}, says about a matrix. None if none can fail: there is no info.
        bad_input: What an info of -1 says about it.
        listed: Whether it enters `OPERATIONS`, and so becomes an operator of each framework.
    """

    def __init__(
        self,
        entry: str,
        inputs: Sequence[Operand],
        outputs: Sequence[Operand],
        shapes: Callable[..., Sequence[Shape | None]],
        cause: str | None = "failed with info {}",
        bad_input: str = "holds NaN or Inf",
        listed: bool = True,
    ) -> None:
        self.entry, self.inputs, self.outputs, self.shapes, self.cause = entry, inputs, outputs, shapes, cause
        self.bad_input = bad_input
        self.ranks = tuple(operand.rank for operand in (*inputs, *outputs))
        self._dtypes = {dtype: (*(dtype_for(x.kind, dtype) for x in outputs), INT32) for dtype in FLOATING}
        if listed:
            OPERATIONS[entry] = self

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.entry,)

    def plan(self, name: str, arrays: Sequence[Array], dtype: DType, options: Options) -> Plan:
        return self.plan_shapes(name, [None if x is None else x.shape for x in arrays], dtype, options)

    def remembered_plan(self, name: str, arrays: Sequence[Array], dtype: DType, options: Options) -> Plan:
        """Planning would be a quarter of a small call's time."""
        shapes = [None if x is None else x.shape for x in arrays]
        try:
            return _remembered_plan(self, name, dtype, tuple(options.items()), *shapes)
        except TypeError:  # symbolic sizes cannot be hashed
            return self.plan_shapes(name, shapes, dtype, options)

    def plan_shapes(self, name: str, given: Sequence[Shape | None], dtype: DType, options: Options) -> Plan:
        batch: Shape | None = None
        cores: list[Shape | None] = []
        for operand, shape in zip(self.inputs, given, strict=True):
            if shape is None:
                cores.append(None)
                continue
            shape = tuple(shape)
            split = len(shape) - operand.rank
            if split < 0:
                raise ValueError(f"{name}: {operand.name} must have at least {operand.rank} axes, got shape {shape}")
            cores.append(shape[split:])
            batch = shape[:split] if batch is None else _broadcast(name, operand, batch, shape[:split])
        assert batch is not None
        shapes = [None if core is None else batch + core for core in self.shapes(options, *cores)]
        return Plan(batch, (*shapes, None if self.cause is None else batch), self._dtypes[dtype])

    def checked_plan(self, name: str, arrays: Sequence[Array], dtype: DType, options: Options) -> Plan:
        """`plan` for a call that will run later, raising now what the library would then say about its arguments."""
        plan = self.plan(name, arrays, dtype, options)
        shapes = [*(None if x is None else tuple(x.shape) for x in arrays), *plan.shapes[:-1]]
        operands: list[tuple[int, int, int] | None] = []
        for operand, shape in zip((*self.inputs, *self.outputs), shapes, strict=True):
            core: Shape = () if shape is None else shape[len(shape) - operand.rank :]
            rows, columns, *_ = (*core, 1, 1)
            if not (isinstance(rows, int) and isinstance(columns, int)):
                return plan  # symbolic sizes are checked when they are known
            operands.append(None if shape is None else (_C_TYPES[dtype_for(operand.kind, dtype)], rows, columns))
        _shoal.validate(name, self.entry, operands, options)
        return plan


@functools.lru_cache(maxsize=256)
def _remembered_plan(operation: Operation, name: str, dtype: DType, options: Any, *shapes: Shape | None) -> Plan:
    return operation.plan_shapes(name, shapes, dtype, dict(options))


def dtype_for(kind: Kind, dtype: DType) -> DType:
    if kind == "complex":
        return COMPLEX64 if _REAL[dtype] == FLOAT32 else COMPLEX128
    return dtype if kind == "same" else _REAL[dtype] if kind == "real" else INT32


def encode(options: Options) -> str:
    """Options as a constant of a compiled graph: "name=value name=value"."""
    return " ".join(f"{key}={float(value)!r}".removesuffix(".0") for key, value in options.items())


def decode(text: str) -> Options:
    items = (item.split("=") for item in text.split())
    return {key: int(value) if value.isdigit() else float(value) for key, value in items}


def _named(entry: str) -> Operation:
    return OPERATIONS[entry]


def _broadcast(name: str, operand: Operand, batch: Shape, other: Shape) -> Shape:
    rank = max(len(batch), len(other))
    pairs = list(zip((1,) * (rank - len(batch)) + batch, (1,) * (rank - len(other)) + other, strict=True))
    if any(x != y and x != 1 and y != 1 for x, y in pairs):
        raise ValueError(f"{name}: the batch axes of {operand.name} must broadcast with {batch}, got {other}")
    return tuple(y if x == 1 else x for x, y in pairs)
