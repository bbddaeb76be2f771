"""Brings a call's arguments to one array library and type, and runs an operation on them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import failure
from .._libraries import HOST, AnyLibrary, library_of
from .._libraries.masks import has_mask, refusal
from .._operation import (
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    FLOATING,
    Array,
    DType,
    Operand,
    Operation,
    Options,
    Out,
    dtype_for,
)
from .out import Destination
from .views import VIEWS, ViewName


def route(
    name: str,
    operation: Operation,
    inputs: Sequence[Any],
    options: Options,
    check: bool,
    out: Out = None,
    view: ViewName = None,
    waits: bool = True,
) -> list[Array]:
    """`run` on arrays that Python can look at. Unless it `waits`, no failure raises."""
    library, arrays, dtype = _alike(operation.inputs, inputs) or _gather(name, operation.inputs, inputs)
    if out is not None:
        destination = Destination(name, operation, library, arrays, dtype, options)
        destination.take(out, not check, view)
        results, may_have_failed = destination.fill()
    elif library.chunked:
        results, may_have_failed = library.map_chunks(route, name, operation, arrays, dtype, options), False
    else:
        results, may_have_failed = library.apply(name, operation, arrays, dtype, options)
    if check and waits and may_have_failed and results[-1] is not None:
        assert not library.chunked
        if (info := library.failures(results[-1])) is not None:
            raise failure(name, operation, info)
    if view:
        results[0] = VIEWS[view].show(results[0])
    if out is not None:
        results = [x if given is None else given for x, given in zip(results, destination.given, strict=True)]
    return results


def _alike(operands: Sequence[Operand], inputs: Sequence[Any]) -> tuple[AnyLibrary, list[Array], DType] | None:
    """The common case of `_gather`: arrays of one library, device and floating-point type."""
    first = inputs[0]
    if (library := library_of(first)) is HOST or (dtype := library.dtype(first)) not in FLOATING:
        return None
    for k in range(1, len(inputs)):
        if (x := inputs[k]) is None and operands[k].optional:
            continue
        same = type(x) is type(first) and x.dtype == first.dtype and library.same_device(x, first)
        if not same or operands[k].kind != "same":
            return None
    return library, [x if x is None else library.convert(x, dtype) for x in inputs], dtype


def _gather(name: str, operands: Sequence[Operand], inputs: Sequence[Any]) -> tuple[AnyLibrary, list[Array], DType]:
    library: AnyLibrary
    if len(inputs) == 1 and type(inputs[0]) is list:
        only = _host_array(name, operands[0], inputs[0])
        if only.dtype in FLOATING:
            return HOST, [only], only.dtype
        inputs = [only]
    library, like, dtype = HOST, None, None
    found: list[tuple[AnyLibrary, Array]] = []
    for operand, x in zip(operands, inputs, strict=True):
        own = library_of(x)
        array = x if own is not HOST or (x is None and operand.optional) else _host_array(name, operand, x)
        found.append((own, array))
        if array is None:
            continue
        if own is not HOST and like is None:
            library, like = own, array
        elif own is not HOST and own is not library:
            raise TypeError(f"{name}: {operand.name} must be a {library.name} array like the others, got {own.name}")
        if (working := _working_type(name, operand, own.dtype(array))) is not None:
            dtype = working if dtype is None else np.promote_types(dtype, working)
    assert dtype is not None
    arrays = []
    for operand, given, (own, array) in zip(operands, inputs, found, strict=True):
        if array is not None:
            # Lists and indices follow the other arguments to their device; data that has a place is not moved.
            placed = own is not HOST or (isinstance(given, np.ndarray) and operand.kind != "int")
            if like is not None and placed and not library.same_device(array, like):
                places = f"{library.device_name(like)} like the others, got {own.device_name(array)}"
                raise ValueError(f"{name}: {operand.name} must be on {places}")
            array = own.convert(array, dtype_for(operand.kind, dtype))
            array = array if own is library else library.adopt(array, like)
        arrays.append(array)
    return library, arrays, dtype


def _host_array(name: str, operand: Operand, x: Any) -> Array:
    array = x
    if type(x) is not np.ndarray:
        try:
            # An object's __array__ may give a masked array, as a netCDF variable's does.
            if has_mask(x) or (type(array := np.asanyarray(x)) is not np.ndarray and has_mask(array)):
                raise refusal(name, operand.name)
        except ValueError as error:
            raise ValueError(f"{name}: {operand.name} must be a rectangular array: {error}") from None
        array = np.asarray(array)
    return array.astype(np.int32) if operand.kind == "int" and array.size == 0 else array


def _working_type(name: str, operand: Operand, dtype: DType) -> DType | None:
    if operand.kind == "int":
        if dtype.kind not in "iu":
            raise TypeError(f"{name}: {operand.name} must hold integers, got {dtype}")
        return None
    if dtype.kind in "biu":
        return FLOAT64
    if (dtype.kind == "f" and dtype.itemsize <= 8) or dtype.name == "bfloat16":
        return FLOAT64 if dtype.itemsize == 8 else FLOAT32
    if dtype.kind == "c" and dtype.itemsize <= 16 and operand.kind == "same":
        return COMPLEX128 if dtype.itemsize == 16 else COMPLEX64
    expected = "real or complex numbers" if operand.kind == "same" else "real numbers"
    raise TypeError(f"{name}: {operand.name} must hold {expected} of at most double precision, got {dtype}")
