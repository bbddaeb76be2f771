"""The array libraries that are installed, each on one device: Shoal's peers, and its way onto a GPU."""

import importlib
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import _shoal
from .errors import CommandError


class Framework(NamedTuple):
    name: str
    function: Callable[[str], Callable[..., Any]]  # by its name in numpy.linalg
    put: Callable[[NDArray[Any]], Any]
    get: Callable[[Any], NDArray[Any]]
    wait: Callable[[Any], object] = lambda result: None


NUMPY = Framework("NumPy", lambda name: getattr(np.linalg, name), np.asarray, np.asarray)


def _numpy(device: str) -> Framework | None:
    return NUMPY if device == "cpu" else None


def _cupy(device: str) -> Framework | None:
    if device == "cpu" or not (cupy := importlib.import_module("cupy")).is_available():
        return None
    wait = cupy.cuda.Device().synchronize
    return Framework("CuPy", lambda name: getattr(cupy.linalg, name), cupy.asarray, cupy.asnumpy, lambda _: wait())


def _torch(device: str) -> Framework | None:
    torch = importlib.import_module("torch")
    if device == "gpu" and not torch.cuda.is_available():
        return None
    return Framework(
        "PyTorch",
        lambda name: getattr(torch.linalg, name),
        lambda x: torch.from_numpy(x).to("cuda" if device == "gpu" else "cpu"),
        lambda x: x.numpy(force=True),
        lambda _: device == "gpu" and torch.cuda.synchronize(),
    )


def _jax(device: str) -> Framework | None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # leaves the card's memory to the others
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    try:
        place = jax.devices(device)[0]
    except RuntimeError:
        return None
    return Framework(
        "JAX",
        lambda name: jax.jit(getattr(jax.numpy.linalg, name)),
        lambda x: jax.device_put(x, place),
        np.asarray,
        jax.block_until_ready,
    )


LOADERS = {"numpy": _numpy, "cupy": _cupy, "torch": _torch, "jax": _jax}


def load(package: str, device: str) -> Framework | None:
    """None if `package` is not installed, or cannot use `device`."""
    try:
        return LOADERS[package](device)
    except ImportError:
        return None


def shoals_gpu_framework(required: bool) -> Framework | None:
    """A library whose GPU arrays this build of Shoal can work on."""
    found = (load("cupy", "gpu") or load("torch", "gpu")) if _shoal.gpu_count() else None
    if required and found is None:
        raise CommandError("--device gpu needs a GPU, a build of Shoal for it, and CuPy or PyTorch; see `shoal info`")
    return found
