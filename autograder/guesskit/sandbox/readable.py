"""Decide what student code may read: Python and its packages, but not guesskit or the course."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/etc/localtime", "/etc/mime.types"),
    *("/dev/zero", "/dev/random", "/dev/urandom"),
    *("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"),
)
_MACOS = (
    *("/System/Library", "/System/Volumes/Preboot/Cryptexes/OS", "/private/var/db/timezone"),
    *("/opt/homebrew/Cellar", "/usr/local/Cellar", "/opt/local/lib"),
    "/etc/apache2/mime.types",
)
# Any Python on this machine may keep a guesskit at these paths below a folder of libraries.
_GUESSKIT_COPIES = ("guesskit", "*-packages/guesskit", "python3*/*-packages/guesskit")


def libraries() -> set[str]:
    """Return the system's and Python's own folders of libraries."""
    prefixes = {sys.prefix, sys.base_prefix, sys.base_exec_prefix}
    folders = [f"{prefix}/{name}" for prefix in prefixes for name in ("lib", "share/zoneinfo")]
    packages = [p for p in (*site.getsitepackages(), site.getusersitepackages()) if p in sys.path]
    system = (*_SYSTEM, *_MACOS) if sys.platform == "darwin" else _SYSTEM
    return _real_paths([*system, *folders, sysconfig.get_path("stdlib"), *packages])


def roots_and_hidden(private: Iterable[str]) -> tuple[set[str], set[str]]:
    """Return the folders that student code may read, and those that are hidden from it.

    The innermost folder decides for a file, so a venv inside a private course is still readable.
    """
    hidden = _real_paths([*private, Path(__file__).parents[1]])
    # An editable install may point anywhere, also into the course.
    roots = libraries() | {path for path in search_path() if not is_within(path, hidden)}
    folders = [Path(root) for root in roots if os.access(root, os.X_OK, effective_ids=True)]
    hidden |= _real_paths(
        copy for folder in folders for name in _GUESSKIT_COPIES for copy in folder.glob(name)
    )
    return roots, hidden


def search_path() -> set[str]:
    """Return the folders in which Python and the linker look for libraries."""
    return _real_paths([*sys.path, *os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)])


def _real_paths(paths: Iterable[str | Path]) -> set[str]:
    return {os.path.realpath(path) for path in paths if Path(path).is_absolute()}


def is_within(path: str, folders: set[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)
