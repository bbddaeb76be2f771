"""`shoal run`: any function of the package on .npy files, a block of the batch at a time."""

import argparse
import ast
import inspect
import math
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

import shoal

from .._operation import OPERATIONS, Shape
from .errors import CommandError, positive
from .folder import Destination
from .frameworks import NUMPY, shoals_gpu_framework
from .reader import NpyFile
from .writer import writing


class Input(NamedTuple):
    file: NpyFile
    batch: Shape
    core: Shape

    def read(self, block: list[range]) -> NDArray[Any]:
        """What broadcasts to `block` of the whole batch."""
        own = block[len(block) - len(self.batch) :]
        box = [range(1) if length == 1 else axis for length, axis in zip(self.batch, own, strict=True)]
        return self.file.read(box + [range(length) for length in self.core])


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _number_or_file(text: str) -> float | Path:
    try:
        return float(text)
    except ValueError:
        return Path(text)


def _add_operation(parser: argparse.ArgumentParser, function: Callable[..., Any]) -> None:
    """Parameters of type Any are arrays, and become files. Optional ones but `b`, and all others, become options."""
    operand_ranks = {x.name: x.rank for operation in OPERATIONS.values() for x in operation.inputs}
    parameters = dict(inspect.signature(function, eval_str=True).parameters)
    del parameters["out"]
    ranks: dict[str, int] = {}  # of the arrays: the axes that are not batch axes
    for name, parameter in parameters.items():
        required = parameter.default is parameter.empty
        kind: dict[str, Any] = {"type": _literal, "metavar": "VALUE"}
        if parameter.annotation is Any:
            ranks[name] = operand_ranks.get(name, 2 if required else 0)
            kind = {"type": _number_or_file, "metavar": "NUMBER|FILE"}
        if ranks.get(name):
            kind = {"type": Path, "metavar": "FILE"}
        if ranks.get(name) and (required or name == "b"):
            parser.add_argument(name, type=Path, nargs=None if required else "?", metavar=f"{name.upper()}.npy")
            continue
        if parameter.annotation is bool:
            kind = {"action": argparse.BooleanOptionalAction}
        note = "required" if required else f"default: {parameter.default}"
        flag = "--form" if name == "output" else "--" + name.lower().replace("_", "-")  # --output is the folder
        parser.add_argument(flag, dest=name, required=required, default=argparse.SUPPRESS, help=note, **kind)
    parser.add_argument(
        "-o", "--output", dest="folder", type=Path, required=True, metavar="DIR", help="the folder for the results"
    )
    parser.add_argument("--overwrite", action="store_true", help="replace files that no earlier run wrote, too")
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu", help="gpu needs CuPy or PyTorch")
    parser.add_argument("--block-mib", type=positive, default=64, metavar="N", help="memory for a block (default: 64)")
    parser.set_defaults(command=_run, function=function, parameters=parameters, ranks=ranks)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.description = "Writes one .npy file for each field of the result, and info.npy if a matrix can fail."
    operations = parser.add_subparsers(title="operations", metavar="OP", required=True)
    infallible = [entry for entry, operation in OPERATIONS.items() if operation.cause is None]
    for name in (name for name in dir(shoal) if name in infallible or hasattr(shoal, f"{name}_ex")):
        text = inspect.getdoc(getattr(shoal, name)) or ""
        summary = " ".join(text.partition("\n\n")[0].split()).replace("%", "%%")
        own = operations.add_parser(
            name, help=summary, description=text, formatter_class=argparse.RawDescriptionHelpFormatter
        )
        _add_operation(own, getattr(shoal, name if name in infallible else f"{name}_ex"))


def _open(path: Path, rank: int) -> Input:
    file = NpyFile(path)
    split = max(len(file.shape) - rank, 0)
    return Input(file, file.shape[:split], file.shape[split:])


def _whole_batch(inputs: dict[str, Input]) -> Shape:
    try:
        return np.broadcast_shapes(*(x.batch for x in inputs.values()))
    except ValueError:
        shapes = " and ".join(f"{x.batch} of {x.file.path}" for x in inputs.values())
        raise CommandError(f"the batch axes must broadcast, got {shapes}") from None


def _blocks(batch: Shape, most: int) -> Iterator[list[range]]:
    """Covers `batch` in C order with blocks of at most `most` matrices."""
    if math.prod(batch) <= most:
        yield [range(length) for length in batch]
        return
    step = max(most // math.prod(batch[1:]), 1)
    for start in range(0, batch[0], step):
        for rest in _blocks(batch[1:], most):
            yield [range(start, min(start + step, batch[0])), *rest]


def _run(arguments: argparse.Namespace) -> None:
    ranks = arguments.ranks
    given = {name: value for name, value in vars(arguments).items() if name in arguments.parameters}
    inputs = {name: _open(value, ranks[name]) for name, value in given.items() if isinstance(value, Path)}
    options = {name: value for name, value in given.items() if name not in inputs}
    batch = _whole_batch(inputs)
    framework = (arguments.device == "gpu" and shoals_gpu_framework(required=True)) or NUMPY

    def apply(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        try:
            result = arguments.function(**{name: framework.put(x) for name, x in arrays.items()}, **options)
        except (ValueError, TypeError, RuntimeError) as error:
            files = ", ".join(str(x.file.path) for x in inputs.values())
            raise CommandError(f"{files}: {str(error).splitlines()[0]}") from None
        fields = result._asdict() if isinstance(result, tuple) else {"result": result}  # type: ignore[attr-defined]
        return {name: framework.get(x) for name, x in fields.items() if x is not None}

    # An empty batch checks the arguments, and shows the results' shapes and types. Its two axes tell a number for each
    # matrix from a field that is empty whatever the batch, as P is without pivoting.
    empty = {name: (0, 0, *x.core) if len(x.core) == ranks[name] else x.core for name, x in inputs.items()}
    fields = apply({name: np.zeros(empty[name], x.file.dtype.newbyteorder("=")) for name, x in inputs.items()})
    layouts = {name: (batch + x.shape[2:] if x.ndim >= 2 else x.shape, x.dtype) for name, x in fields.items()}
    destination = Destination(arguments.folder, [x.file.path for x in inputs.values()], arguments.overwrite)

    matrix_bytes = sum(math.prod(x.core) * x.file.dtype.itemsize for x in inputs.values())
    matrix_bytes += sum(math.prod(x.shape[2:]) * x.itemsize for x in fields.values())
    total, failed = math.prod(batch), 0
    with (
        writing(destination, layouts) as files,
        tqdm(total=total, unit=" matrices", unit_scale=True, disable=None, leave=False) as progress,
    ):
        for block in _blocks(batch, max((arguments.block_mib << 20) // max(matrix_bytes, 1), 1)):
            results = apply({name: x.read(block) for name, x in inputs.items()})
            for name, x in results.items():
                files[name].write(x.ravel().data)
            failed += int(np.count_nonzero(results.get("info", 0)))
            progress.update(math.prod(map(len, block)))
    print(f"{arguments.folder}: wrote {', '.join(f'{name}.npy' for name in fields)} for a batch of {total}")
    if failed:
        print(f"shoal: {failed} of {total} failed; {arguments.folder / 'info.npy'} says which", file=sys.stderr)
