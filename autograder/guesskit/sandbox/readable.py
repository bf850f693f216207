"""What student code may read: Python and its packages, less guesskit and the private folders."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from guesskit.sandbox.linux import landlock

_SYSTEM = (
    *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/etc/ld.so.cache"),
    *("/usr/share/zoneinfo", "/etc/localtime", "/etc/mime.types"),
    *("/dev/zero", "/dev/random", "/dev/urandom"),
    *("/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu"),
)
_MACOS = (
    *("/System/Library", "/System/Volumes/Preboot/Cryptexes/OS", "/private/var/db/timezone"),
    *("/opt/homebrew/Cellar", "/usr/local/Cellar", "/opt/local/lib"),  # Homebrew and MacPorts
    "/etc/apache2/mime.types",
)
# Where, below a folder of libraries, any Python on this machine may keep a guesskit.
_COPIES = ("guesskit", "*-packages/guesskit", "python3*/*-packages/guesskit")


def libraries() -> set[str]:
    """Return the system's and Python's own folders of libraries."""
    prefixes = {sys.prefix, sys.base_prefix, sys.base_exec_prefix}
    folders = [f"{prefix}/{name}" for prefix in prefixes for name in ("lib", "share/zoneinfo")]
    packages = [p for p in (*site.getsitepackages(), site.getusersitepackages()) if p in sys.path]
    system = (*_SYSTEM, *_MACOS) if sys.platform == "darwin" else _SYSTEM
    return _real([*system, *folders, sysconfig.get_path("stdlib"), *packages])


def roots_and_hidden(private: Iterable[str]) -> tuple[set[str], set[str]]:
    """Return the folders to read, and those to hide. The innermost of them decides for a file.

    So a library inside a private folder, as in a course's own venv, is still readable.
    """
    hidden = _real([*private, Path(__file__).parents[1]])
    # An editable install may point anywhere, also into the course.
    roots = libraries() | {path for path in _search_path() if not _is_within(path, hidden)}
    folders = [Path(root) for root in roots if os.access(root, os.X_OK, effective_ids=True)]
    hidden |= _real(copy for folder in folders for name in _COPIES for copy in folder.glob(name))
    return roots, hidden


def grants(private: Iterable[str]) -> list[tuple[str, int]]:
    """Express `roots_and_hidden` as paths with their rights, which is all that Landlock takes."""
    (roots, hidden), added = roots_and_hidden(private), _search_path()
    on_the_way = {str(parent) for path in hidden for parent in Path(path).parents}
    found, seen = [], set(hidden)

    def add(path: str) -> None:
        if path in seen:
            return
        seen.add(path)
        if path not in on_the_way:
            found.append((path, landlock.READ))
            return
        # Landlock has no exceptions, so a folder that holds something hidden is granted in parts.
        if path in added:
            found.append((path, landlock.LIST))  # `import` has to list it
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if not entry.is_symlink():
                    add(entry.path)
                elif not _is_within(target := os.path.realpath(entry), hidden) and path in added:
                    add(target)  # a package that was installed as a link

    for root in roots:
        add(root)
    return found


def _search_path() -> set[str]:
    return _real([*sys.path, *os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)])


def _real(paths: Iterable[str | Path]) -> set[str]:
    return {os.path.realpath(path) for path in paths if Path(path).is_absolute()}


def _is_within(path: str, folders: set[str]) -> bool:
    return any(f"{path}/".startswith(f"{folder.rstrip('/')}/") for folder in folders)
