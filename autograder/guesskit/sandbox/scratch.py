"""Create, measure and empty the scratch folder, the only place where student code may write."""

import os
import sys
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

MAX_BYTES = 32 * 2**20
MAX_FILES = 1000
MAX_OPEN_FILES = 128
_LINK_BYTES = 4096  # A symbolic link takes at most this much of the disk.


class Quota(NamedTuple):
    files: int
    size: int


def quota(linked: Collection[Path] = ()) -> Quota:
    """Return the scratch folder's limits, with room added for the data files in `linked`."""
    folders = {folder for path in linked for folder in path.parents}
    sizes = (path.stat().st_size if sys.platform == "win32" else _LINK_BYTES for path in linked)
    return Quota(MAX_FILES + len(linked) + len(folders), MAX_BYTES + sum(sizes))


def copies_folder(folder: str) -> Path:
    """Return where data files are copied on a system whose guards cannot protect the originals."""
    return Path(f"{folder}-copies")


def create() -> str:
    folder = os.path.realpath(tempfile.mkdtemp(prefix="guesskit-"))
    mark_unused(folder)
    return folder


def mark_unused(folder: str) -> None:
    """Set the folder's time to zero, so that `is_used` notices any later change to it."""
    os.utime(folder, (0, 0))


def is_used(folder: str) -> bool:
    try:
        return Path(folder).stat().st_mtime_ns != 0
    except OSError:
        return True


def is_overfull(folder: str, limit: Quota) -> bool:
    """Return whether the folder holds more than its quota, or cannot be measured."""
    files, size, waiting = 0, 0, [folder]
    while waiting:
        try:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    files, size = files + 1, size + entry.stat(follow_symlinks=False).st_size
                    if files > limit.files or size > limit.size:
                        return True
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
        except FileNotFoundError:
            continue
        except OSError:
            return True
    return False


def empty(folder: str) -> None:
    """Delete all that a folder holds, even subfolders too deep or locked for shutil.rmtree."""
    top = Path(folder)
    top.mkdir(mode=0o700, exist_ok=True)
    waiting = list(top.iterdir())
    while waiting:
        path = waiting.pop()
        if not _unlock_folder(path):
            path.unlink()
            continue
        for inner in list(path.iterdir()):
            _unlock_folder(inner)
            waiting.append(inner.rename(top / os.urandom(12).hex()))
        path.rmdir()
    mark_unused(folder)


def remove(folder: str) -> None:
    for path in (Path(folder), copies_folder(folder)):
        with suppress(OSError):
            if path.exists():
                empty(str(path))
                path.rmdir()


def _unlock_folder(path: Path) -> bool:
    """Make a folder writable. Return False if the path is a file, a link or a junction instead."""
    if not path.is_dir() or path.resolve() != path:
        return False
    path.chmod(0o700)
    return True
