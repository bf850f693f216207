"""Confine a child as far as any system can: give it a scratch folder and resource limits."""

import math
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from guesskit.sandbox import scratch, workarounds

if sys.platform != "win32":
    import resource

# The checking process limits each request. In case a child outlives that process, the kernel ends
# it after this many times the limit for one rule.
_LIFETIME_IN_RULES = 100


class Confinement:
    """The restrictions on a process that runs student code.

    The zygote prepares them once, and each child that forks from it switches them on. The
    subclasses for Linux and macOS add the guards on files, processes and the network.
    """

    def __init__(self, folder: str, private: Sequence[str]) -> None:
        """Prepare to keep a child in the scratch `folder`, and out of the `private` folders.

        The calling process must have no other thread.
        """
        self.folder, self.private = folder, private
        self._max_tasks: int | None = None  # This becomes RLIMIT_NPROC.
        self._guards_files = False
        self._links: dict[Path, Path] = {}  # It maps each link in the folder to its original.
        for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP"):
            os.environ[name] = folder
        os.environ["MPLCONFIGDIR"] = f"{folder}/.matplotlib"
        if sys.platform != "win32":
            workarounds.record_refusals()

    def link(self, name: str, path: str | Path) -> None:
        """Have `confine` put a read-only link to a file in the scratch folder, under `name`."""
        self._links[Path(self.folder, name)] = Path(path).resolve()

    def confine(self, limits: dict[str, Any], gate_socket: int | None = None) -> None:
        """Switch the guards on for good. A child calls this before it runs any student code.

        On Linux, the child sends its `ForkGate` through `gate_socket`, so that the checking
        process can later let it fork.
        """
        os.chdir(self.folder)
        if self._links:
            self._make_links()
        self._set_limits(limits)

    def renew(self) -> None:
        """Clean up in the zygote after a child has ended. Only Linux has anything to do here."""

    def close(self) -> None:
        scratch.remove(self.folder)

    def _make_links(self) -> None:
        for link, original in self._links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            if sys.platform == "win32":
                shutil.copyfile(original, link)
            else:
                link.symlink_to(original if self._guards_files else self._read_only_copy(original))

    def _read_only_copy(self, original: Path) -> Path:
        """Return a shared, read-only copy of a data file, for when no guard protects the file."""
        copies = scratch.copies_folder(self.folder)
        copies.mkdir(mode=0o700, exist_ok=True)
        status = original.stat()
        copy = copies / f"{status.st_dev}-{status.st_ino}-{status.st_mtime_ns}"
        if not copy.exists():
            shutil.copyfile(original, copies / "unfinished").rename(copy)
        copy.chmod(0o444)
        return copy

    def _set_limits(self, limits: dict[str, Any]) -> None:
        """Set this process's resource limits, which student code cannot raise again."""
        if sys.platform == "win32":
            return
        seconds = _LIFETIME_IN_RULES * max(limits["rule_seconds"], limits["call_seconds"])
        wanted = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_CPU: math.ceil(seconds),
            resource.RLIMIT_FSIZE: scratch.MAX_BYTES,
            resource.RLIMIT_NOFILE: scratch.MAX_OPEN_FILES,
            resource.RLIMIT_AS: limits["memory_mb"] * 2**20,
        }
        if self._max_tasks:
            wanted[resource.RLIMIT_NPROC] = self._max_tasks
        for kind, limit in wanted.items():
            hard = resource.getrlimit(kind)[1]
            limit = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
            with suppress(ValueError, OSError):  # macOS refuses some limits, as the probe reports.
                resource.setrlimit(kind, (limit, limit))
