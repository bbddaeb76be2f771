# mypy: allow-untyped-calls
"""Shoal's primitive as a custom call of XLA: on one device, over several, and in exported programs."""

import functools
import importlib.util
from collections.abc import Sequence
from contextlib import suppress
from math import prod
from typing import Any

import jax
import numpy as np
from jax._src.export._export import _CUSTOM_CALL_TARGETS_GUARANTEED_STABLE
from jax.extend.core import Primitive
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir

from .. import _gpu_support, _lapack, _shoal  # noqa: F401  (so that none of XLA's threads has to import _lapack)
from .._operation import OPERATIONS, RESULT_TYPES, Shape, decode

_TARGET = "shoal"
_PLATFORMS = {"cuda": "CUDA", "hip": "ROCM"}


def _sharding_rule(inputs: Sequence[Any], outputs: Sequence[Any], batch: Shape) -> Any:
    """Tells the partitioner that operands and results share the batch axes that they have in full, and nothing else."""
    sizes = list(batch)

    def factor(k: int) -> str:
        return chr(ord("i") + k) if k < 18 else f"z_{k - 17}"

    def factors(t: Any) -> str:
        places = []
        for axis, length in enumerate(t.shape):
            common = axis < len(batch) and length == batch[axis]
            places.append(axis if common else len(sizes))
            sizes.extend([] if common else [length])
        return f"[{', '.join(map(factor, places))}]"

    mapping = f"({', '.join(map(factors, inputs))})->({', '.join(map(factors, outputs))})"
    lengths = ", ".join(f"{factor(k)}={size}" for k, size in enumerate(sizes))
    return mlir.ir.Attribute.parse(f"#sdy.op_sharding_rule<{mapping} {{{lengths}}}, custom>")


def _devices(context: Any) -> int:
    """Those that the partitioner may spread a call over."""
    axes = context.module_context.axis_context
    if hasattr(axes, "num_devices"):
        return int(axes.num_devices)
    return prod(size for name, size in axes.mesh.shape.items() if name not in axes.manual_axes)


def _for_each_device(context: Any, operands: Sequence[Any], batch: Shape) -> tuple[Any, list[Any]]:
    """The partitioner cuts the batch axes of all operands alike, so a shared one needs a copy for each device."""
    devices, types, copies = _devices(context), [], []
    for x, t in zip(operands, context.avals_in, strict=True):
        lengths = (max(own, min(devices, whole)) for own, whole in zip(t.shape, batch, strict=False))
        types.append(wider := t.update(shape=(*lengths, *t.shape[len(batch) :])))
        result = mlir.ir.RankedTensorType.get(wider.shape, x.type.element_type)
        copies.append(x if wider.shape == t.shape else stablehlo.broadcast_in_dim(result, x, [*range(t.ndim)]))
    return context.replace(avals_in=types), copies


def _lower(gpu: bool, context: Any, *operands: Any, present: tuple[bool, ...], **parameters: str) -> Any:
    types, attributes = (*context.avals_in, *context.avals_out), {}
    depth = types[0].ndim - OPERATIONS[parameters["entry"]].ranks[0]
    batch = types[-1].shape[:depth]
    if depth and all(isinstance(size, int) and size > 0 for t in types for size in t.shape):
        # An exported program may be partitioned later, which would cut an axis of length 1 if it had these attributes.
        shared = any(t.shape[:depth] != batch for t in types)
        if not shared or _devices(context) > 1:
            context, arguments = _for_each_device(context, operands, batch)
            operands = tuple(arguments)
            attributes["mhlo.frontend_attributes"] = mlir.ir_attribute({"num_batch_dims": str(depth)})
            if getattr(jax.config, "jax_use_shardy_partitioner", True):
                attributes["sdy.sharding_rule"] = _sharding_rule(context.avals_in, context.avals_out, batch)
    if "_ieee" in decode(parameters["options"]):  # its twin in shoal/ieee.h
        parameters["entry"] = f"ieee_{parameters['entry']}"
    bits = np.int64(sum(here << k for k, here in enumerate(present)))
    lowering = jax.ffi.ffi_lowering(_TARGET, extra_attributes=attributes)
    return lowering(context, *operands, present=bits, depth=np.int64(depth), gpu=gpu, **parameters)


def _refuse(backend: str, *_: Any, name: str, **__: Any) -> Any:
    series = 12 if importlib.util.find_spec("jax_cuda12_plugin") else 13
    raise _gpu_support.refusal(name, series if backend == "cuda" else None)


def register_lowerings(primitive: Primitive) -> None:
    handler = _shoal.xla_handler()
    jax.ffi.register_ffi_target(_TARGET, handler, platform="cpu")
    mlir.register_lowering(primitive, functools.partial(_lower, False), platform="cpu")
    for backend, platform in _PLATFORMS.items():
        built = backend == _shoal.gpu_backend()
        if built:
            jax.ffi.register_ffi_target(_TARGET, handler, platform=platform)
        lowering = functools.partial(_lower, True) if built else functools.partial(_refuse, backend)
        mlir.register_lowering(primitive, lowering, platform=platform.lower())
    jax.ffi.register_ffi_target_as_batch_partitionable(_TARGET)

    # jax.export takes only targets whose attributes keep their meanings, as these do, and has no public way to say so.
    _CUSTOM_CALL_TARGETS_GUARANTEED_STABLE.add(_TARGET)
    for result in RESULT_TYPES:
        with suppress(ValueError):  # the program has given it a name already
            jax.export.register_namedtuple_serialization(result, serialized_name=f"shoal.{result.__name__}")
