"""`out=`: the caller's arrays as a call's results.

The library writes straight into an array where that is safe. Any other gets a copy of a fresh result.
"""

from collections.abc import Sequence
from itertools import combinations
from math import prod

from .. import _shoal
from .._libraries import AnyLibrary, library_of
from .._libraries.base import EagerLibrary
from .._libraries.footprint import Footprint
from .._libraries.masks import is_masked_type, refusal
from .._operation import Array, DType, Operation, Options, Out, Plan, Shape
from .views import VIEWS, ViewName


class Destination:
    """The checked `out` of one call."""

    def __init__(
        self,
        name: str,
        operation: Operation,
        library: AnyLibrary,
        arrays: Sequence[Array],
        dtype: DType,
        options: Options,
    ) -> None:
        if not isinstance(library, EagerLibrary):
            raise TypeError(f"{name}: out must be None for {library.name} arrays, which cannot be written into")
        self.name, self.operation, self.library, self.arrays = name, operation, library, arrays
        self.dtype, self.options, self.plan = dtype, options, operation.remembered_plan(name, arrays, dtype, options)
        self.given: list[Array] = [None] * len(self.plan.shapes)  # by the operation's results
        self.targets = list(self.given)  # the same memory, in the operation's shapes
        self.labels = ["out"] * len(self.given)

    def take(self, out: Out, with_info: bool, view: ViewName) -> None:
        fields = [*(operand.name for operand in self.operation.outputs), *["info"] * with_info]
        places = [k for k in range(len(fields)) if self.plan.shapes[k] is not None]
        several = isinstance(out, tuple | list)
        if len(out if several else [out]) != len(places):
            expected = f"a tuple ({', '.join(fields[k] for k in places)})" if len(places) > 1 else "one array"
            came = f"{len(out)} items" if several else f"one {type(out).__name__}"
            raise (ValueError if several else TypeError)(f"{self.name}: out must be {expected}, got {came}")
        for k, x in zip(places, out if several else [out], strict=True):
            if x is None:
                continue
            shape, seen = self.plan.shapes[k] or (), VIEWS[view] if view and k == 0 else None
            self.labels[k] = f"out for {fields[k]}" if len(places) > 1 else "out"
            shown = shape[:-2] + tuple(shape[axis] for axis in seen.axes) if seen else shape
            self._check(self.labels[k], x, shown, self.plan.dtypes[k])
            target = self.library.for_writing(self.name, self.labels[k], x, self.arrays)
            self.given[k], self.targets[k] = x, seen.hide(target) if seen else target

    def _check(self, label: str, x: Array, shape: Shape, dtype: DType) -> None:
        library, like, start = self.library, self.arrays[0], f"{self.name}: {label} must"
        if is_masked_type(type(x)):  # type: ignore[arg-type]
            raise refusal(self.name, label)
        if library_of(x) is not library or not issubclass(type(x), library.array_types):
            kind = f"{type(x).__module__}.{type(x).__name__}".removeprefix("builtins.")
            raise TypeError(f"{start} be a {library.name} array like the inputs, got {kind}")
        if not library.has_dtype(x, dtype):
            raise TypeError(f"{start} have type {dtype}, got {x.dtype}")
        if tuple(x.shape) != shape:
            raise ValueError(f"{start} have shape {shape}, got {tuple(x.shape)}")
        if not library.same_device(x, like):
            raise ValueError(f"{start} be on {library.device_name(like)} like the inputs, got {library.device_name(x)}")

    def fill(self) -> tuple[list[Array], bool]:
        """As `Library.apply`."""
        library, direct = self.library, self._direct()
        library.announce_writes([x for x in direct if x is not None])
        results, may_have_failed = library.apply(
            self.name, self.operation, self.arrays, self.dtype, self.options, direct
        )
        for target, written, result in zip(self.targets, direct, results, strict=True):
            if target is not None and written is None:
                library.copy(result, target)
        return results, may_have_failed

    def _direct(self) -> list[Array]:
        """The targets that the library may write into, and None for the others."""
        footprint, count, ranks = self.library.footprint, len(self.arrays), (*self.operation.ranks, 0)
        written = {k: found for k, x in enumerate(self.targets) if x is not None and (found := footprint(x))}
        for k, own in written.items():
            if own.overlaps_itself():
                raise ValueError(f"{self.name}: the elements of {self.labels[k]} must not share memory")
        for j, k in combinations(written, 2):
            if written[j].overlaps(written[k]):
                raise ValueError(f"{self.name}: {self.labels[j]} and {self.labels[k]} must not share memory")
        read = [(footprint(x), rank) for x, rank in zip(self.arrays, ranks, strict=False) if x is not None]

        def is_safe(k: int, own: Footprint) -> bool:
            if k == len(self.operation.outputs):
                return own.is_dense() and all(x is not None and not own.is_near(x) for x, _ in read)
            return all(x and (not own.is_near(x) or (own.is_same(x) and rank == ranks[count + k])) for x, rank in read)

        safe = [k for k, own in written.items() if own.addressable and is_safe(k, own)]
        on_cpu = safe and self.library.device_name(self.arrays[0]) == "cpu"
        if on_cpu and _may_outlive_the_call(self.plan, self.arrays, ranks, self.dtype):
            safe = []
        return [x if k in safe else None for k, x in enumerate(self.targets)]


def _may_outlive_the_call(plan: Plan, arrays: Sequence[Array], ranks: Sequence[int], dtype: DType) -> bool:
    """After Ctrl-C, LAPACK is left to end its routine on large matrices. That must not be in the caller's memory."""
    shapes = [*(None if x is None else x.shape for x in arrays), *plan.shapes]
    cores = [shape[len(shape) - rank :] for shape, rank in zip(shapes, ranks, strict=True) if shape is not None]
    order = max(min(core) if len(core) == 2 else 1 for core in cores)
    return bool(max(map(prod, cores)) * dtype.itemsize * order >= _shoal.LARGE_BYTES_TIMES_ORDER)
