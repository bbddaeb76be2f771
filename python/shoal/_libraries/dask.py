# mypy: allow-untyped-calls
"""Dask: one lazy task for each chunk of the batch, from which all outputs are taken."""

import functools
from collections.abc import Sequence
from typing import Any

import dask.array as da
import numpy as np
from numpy.typing import NDArray

from .._operation import INT32, Array, DType, Operation, Options
from .base import ChunkedLibrary, Run
from .masks import has_mask, refusal


class Dask(ChunkedLibrary):
    name = "Dask"
    array_types = (da.Array,)

    def same_device(self, x: Array, like: Array) -> bool:
        return True

    def convert(self, x: Array, dtype: DType) -> Array:
        return x if dtype == INT32 else x.astype(dtype)  # each task narrows its own indices

    def adopt(self, x: NDArray[Any], like: Array) -> Array:
        return da.from_array(x.copy())

    def map_chunks(
        self, run: Run, name: str, operation: Operation, arrays: Sequence[Array], dtype: DType, options: Options
    ) -> list[Array]:
        given = [(x, operand) for x, operand in zip(arrays, operation.inputs, strict=True) if x is not None]
        for x, operand in given:
            if has_mask(x._meta):  # chunks that Dask does not know to be masked are refused by their tasks
                raise refusal(name, operand.name)
        inputs = [_whole_matrices(name, x, operand.name, operand.rank) for x, operand in given]
        batch, shapes, dtypes = operation.checked_plan(name, arrays, dtype, options)
        cores = {k: shape[len(batch) :] for k, shape in enumerate(shapes) if shape is not None}
        sizes = {f"out{k}_{axis}": size for k, core in cores.items() for axis, size in enumerate(core)}
        takes = ",".join(_axes(f"in{k}", operand.rank) for k, (_, operand) in enumerate(given))
        gives = ",".join(_axes(f"out{k}", len(core)) for k, core in cores.items())
        task = functools.partial(_run_chunk, run, name, operation, [x is not None for x in arrays], options)
        meta = tuple(np.empty_like(arrays[0]._meta, dtypes[k], shape=(0,) * len(shapes[k] or ())) for k in cores)
        signature, several = f"{takes}->{gives}", len(cores) > 1
        results = da.apply_gufunc(
            task, signature, *inputs, output_sizes=sizes, meta=meta if several else meta[0], allow_rechunk=True
        )
        found = dict(zip(cores, results if several else [results], strict=True))
        return [found.get(k) for k in range(len(shapes))]


def _axes(prefix: str, rank: int) -> str:
    return f"({','.join(f'{prefix}_{axis}' for axis in range(rank))})"


def _whole_matrices(name: str, x: Array, argument: str, rank: int) -> Array:
    """Joins chunks that split matrices, and then splits the batch so that chunks keep a usual size."""
    depth = max(x.ndim - rank, 0)
    if np.isnan(x.shape[depth:]).any():
        raise ValueError(f"{name}: the matrix size of {argument} must be known; call compute_chunk_sizes()")
    if all(count == 1 for count in x.numblocks[depth:]):
        return x
    limit = max(np.prod(x.chunksize) * x.itemsize, 2**27)
    return x.rechunk(("auto",) * depth + (-1,) * rank, block_size_limit=limit)


def _run_chunk(run: Run, name: str, operation: Operation, present: list[bool], options: Options, *chunks: Array) -> Any:
    remaining = iter(chunks)
    results = run(name, operation, [next(remaining) if here else None for here in present], options, False)
    found = tuple(x for x in results if x is not None)
    return found if len(found) > 1 else found[0]


LIBRARY = Dask()
