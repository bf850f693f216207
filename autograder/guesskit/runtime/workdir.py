"""Save, restore and change the files in the folder where student code runs."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from guesskit.sandbox.scratch import MAX_BYTES, MAX_OPEN_FILES


def write_files(folder: str | Path, files: Mapping[str, bytes]) -> None:
    """Write files into a folder, and skip any that this system refuses."""
    for name, data in files.items():
        with suppress(OSError, ValueError):  # This system may not allow the name.
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if path.is_symlink():  # Do not write through the link into a course's large file.
                path.unlink()
            path.write_bytes(data)


class FolderSnapshot:
    """A snapshot saves a folder's files and the position in each open file, to restore them.

    A forked process shares both with its parent, so its changes would reach the next exercise.
    """

    def __init__(self, folder: str) -> None:
        self._folder = Path(folder)
        self._contents: dict[Path, bytes | None] | None = None  # It stays None if reading fails.
        with suppress(OSError, RecursionError):
            self._large = list(filter(_is_large, _all_in(self._folder)))
            self._contents = {p: None if p.is_dir() else p.read_bytes() for p in self._paths()}
        self._positions = {}
        for descriptor in range(3, MAX_OPEN_FILES) if self._contents else ():
            with suppress(OSError):
                self._positions[descriptor] = os.lseek(descriptor, 0, os.SEEK_CUR)

    def restore(self) -> None:
        if self._contents is None or not all(map(_is_large, self._large)):
            raise OSError("the folder cannot be put back, so the program must be run again")
        if not (self._contents or os.listdir(self._folder)):  # noqa: PTH208
            return  # Most programs have no files.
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
        return [path for path in _all_in(self._folder) if not _is_large(path)]


def _all_in(folder: Path) -> list[Path]:
    """List every path under the folder in order, skipping the slow `rglob` for an empty folder."""
    return sorted(folder.rglob("*")) if os.listdir(folder) else []  # noqa: PTH208


def _is_large(path: Path) -> bool:
    """Return whether the path is a symbolic link or a file larger than `MAX_BYTES`.

    A course's large files are linked, not copied, and code can only read them.
    """
    return path.is_symlink() or (path.is_file() and path.stat().st_size > MAX_BYTES)


def replace_data_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write these files into the folder, and delete its other data files."""
    present = _data_files(folder)
    for name in present.keys() - files.keys():
        (folder / name).unlink()
    unchanged = {n for n in files.keys() & present.keys() if present[n].read_bytes() == files[n]}
    write_files(folder, {name: data for name, data in files.items() if name not in unchanged})


def changed_files(folder: Path, files: Mapping[str, bytes]) -> dict[str, str | None]:
    """Return the data files that differ from `files`, as Latin-1 text, or as None if deleted."""
    now = {name: path.read_bytes() for name, path in _data_files(folder).items()}
    gone = dict.fromkeys(name for name in files if name not in now and _is_data(name))
    return gone | {n: data.decode("latin-1") for n, data in now.items() if files.get(n) != data}


def apply_changes(
    folder: Path, files: Mapping[str, bytes], changed: Mapping[str, str | None]
) -> None:
    """Make the folder hold `files`, altered as `changed_files` reported for another folder."""
    kept = {name: data for name, data in files.items() if name not in changed}
    written = {n: text.encode("latin-1") for n, text in changed.items() if text is not None}
    replace_data_files(folder, kept | {n: data for n, data in written.items() if _is_data(n)})


def _is_data(name: str) -> bool:
    return not name.startswith(".") and not name.endswith((".py", ".pyc", ".pyd", ".so"))


def _data_files(folder: Path) -> dict[str, Path]:
    paths = {p.relative_to(folder).as_posix(): p for p in _all_in(folder) if not _is_large(p)}
    return {name: path for name, path in paths.items() if path.is_file() and _is_data(name)}
