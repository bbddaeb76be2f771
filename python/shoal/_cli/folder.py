"""Tells the results of an earlier run from the user's files, and swaps them for new ones."""

import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from .errors import CommandError

RECORD = ".shoal-results.json"  # lists the stamps of the files that `shoal run` wrote


def _stamp(path: Path) -> list[Any]:
    """Changes when the file is renamed, edited or replaced."""
    status = path.lstat()
    return [path.name, status.st_size, status.st_mtime_ns]


class Destination(NamedTuple):
    folder: Path
    inputs: Sequence[Path]
    overwrite: bool  # also files that no run wrote

    def earlier_results(self) -> list[Path]:
        """Those that are still as they were written."""
        try:
            stamps = list(json.loads((self.folder / RECORD).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return []
        return [path for path in sorted(self.folder.glob("*.npy")) if _stamp(path) in stamps]

    def displaced_by(self, names: Sequence[str]) -> list[Path]:
        """The files that must go for results of these names, the last name's first. Raises if one must stay."""
        earlier = self.earlier_results()
        taken = [path for name in reversed(names) if os.path.lexists(path := self.folder / name)]
        for path in taken:
            if path.is_dir():
                raise CommandError(f"{path}: is a folder")
            if self._is_input(path):
                raise CommandError(f"{path}: is an input, and a result would replace it")
            if path not in earlier and not self.overwrite:
                raise CommandError(
                    f"{path}: is not as an earlier run left it, and a result would replace it; "
                    "move it, choose another folder, or give --overwrite"
                )
        return taken + [path for path in earlier if path not in taken and not self._is_input(path)]

    def install(self, staged: dict[str, Path]) -> None:
        """Gives the files their names in order, in place of the earlier results; or, if it raises, changes nothing."""
        with self._locked():
            displaced, had_record = self.displaced_by(list(staged)), (self.folder / RECORD).exists()
            stamps = [_stamp(path) for path in self.earlier_results()]
            stamps += [[name, *_stamp(path)[1:]] for name, path in staged.items()]
            record = next(iter(staged.values())).with_name(RECORD)
            with open(record, "w") as file:
                json.dump(stamps, file)
                file.flush()
                os.fsync(file.fileno())
            # It is deleted only once it is not needed, so that a failure to put the files back loses none.
            aside = Path(tempfile.mkdtemp(prefix=".shoal-earlier-", dir=self.folder))
            try:
                os.replace(record, self.folder / RECORD)
                for path in displaced:
                    os.replace(path, aside / path.name)
                for name, path in staged.items():
                    os.replace(path, self.folder / name)
            except BaseException:
                for name, path in reversed(staged.items()):
                    if not path.exists():
                        (self.folder / name).unlink()
                for path in reversed(displaced):
                    if os.path.lexists(aside / path.name):
                        os.replace(aside / path.name, path)
                if not had_record:
                    (self.folder / RECORD).unlink(missing_ok=True)
                aside.rmdir()
                raise
            shutil.rmtree(aside)

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(x.exists() and path.samefile(x) for x in self.inputs)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Against another run that ends at the same time."""
        descriptor = os.open(self.folder, os.O_RDONLY)
        try:
            with suppress(OSError):  # NFS cannot lock a folder
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
