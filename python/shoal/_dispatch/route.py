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
    dtype_for,
)


def route(name: str, operation: Operation, inputs: Sequence[Any], options: Options, check: bool) -> list[Array]:
    """`run` on arrays that Python can look at."""
    library, arrays, dtype = _gather(name, operation.inputs, inputs)
    if library.chunked:
        return library.map_chunks(route, name, operation, arrays, dtype, options)
    results, may_have_failed = library.apply(name, operation, arrays, dtype, options)
    if check and may_have_failed and (info := library.failures(results[-1])) is not None:
        raise failure(name, operation.cause, info)
    return results


def _gather(name: str, operands: Sequence[Operand], inputs: Sequence[Any]) -> tuple[AnyLibrary, list[Array], DType]:
    first = inputs[0]
    if len(inputs) == 1 and type(first) is np.ndarray and first.dtype in FLOATING:
        return HOST, [first], first.dtype
    library = library_of(first)
    if len(inputs) == 1 and library is not HOST and (given_type := library.dtype(first)) in FLOATING:
        return library, [library.convert(first, given_type)], given_type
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
