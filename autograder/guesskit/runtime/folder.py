"""In the child: the student's folder, which each exercise finds as the program left it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from guesskit.sandbox.confinement import MOST_OPEN_FILES


def write_files(folder: str, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        with suppress(OSError, ValueError):  # a name that this system does not take
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)


class FolderState:
    """Its files, and how far each open file has been read: a fork shares both."""

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._contents: dict[Path, bytes | None] | None = None  # if it cannot be read
        with suppress(OSError, RecursionError):
            self._contents = {p: None if p.is_dir() else p.read_bytes() for p in self._paths()}
        self._positions = {}
        for descriptor in range(3, MOST_OPEN_FILES) if self._contents else ():
            with suppress(OSError):
                self._positions[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)

    def restore(self) -> None:
        if self._contents is None:
            raise OSError("the folder cannot be put back, so the program must be run again")
        for path in reversed(self._paths()):
            if path not in self._contents or path.is_dir() != (self._contents[path] is None):
                (path.rmdir if path.is_dir() else path.unlink)()
        for path, data in self._contents.items():
            if data is None:
                path.mkdir(exist_ok=True)
            elif not path.exists() or path.read_bytes() != data:
                path.write_bytes(data)
        for descriptor, position in self._positions.items():
            with suppress(OSError):
                os.lseek(descriptor, position, os.SEEK_SET)

    def _paths(self) -> list[Path]:
        return sorted(self._folder.rglob("*")) if any(self._folder.iterdir()) else []
