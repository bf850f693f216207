"""Confine a child on macOS with a Seatbelt profile, which lists all that a process may do."""

import ctypes
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from guesskit.sandbox import libc, workarounds
from guesskit.sandbox.confinement import Confinement
from guesskit.sandbox.readable import roots_and_hidden

# "deny default" does not cover process-info*, which shows the environment of other processes.
_BASE = """\
(version 1)
(deny default)
(deny process-info*)
(allow process-info* (target self))
(allow signal (target self))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name "kern.hostname") (sysctl-name "kern.version"))
(allow file-read-metadata)
(allow file-read-data (literal "/"))
(allow file-read* file-write-data (literal "/dev/null"))
"""


class MacConfinement(Confinement):
    def __init__(self, folder: str, private: Sequence[str]) -> None:
        super().__init__(folder, private)
        self._max_tasks = 1  # On macOS this limit counts processes, and not threads.
        self._profile = build_profile(folder, private)
        self._guards_files = libc.succeeds_in_a_fork(lambda: enforce(self._profile))
        if self._guards_files:
            workarounds.use_thread_locks()

    def confine(self, limits: dict[str, Any], gate_socket: int | None = None) -> None:
        super().confine(limits)
        if self._guards_files:
            enforce(self._profile + "".join(map(read_rule, self._links.values())))


def build_profile(folder: str, private: Iterable[str]) -> str:
    """Return a profile that lets a process read Python, and write only in `folder`."""
    roots, hidden = roots_and_hidden(private)
    # The last rule that matches decides, so a folder's rule must follow that of its parent.
    rules = [
        f"({'deny' if path in hidden else 'allow'} file-read* (subpath {_quote(path)}))\n"
        for path in sorted(roots | hidden)
    ]
    return f"{_BASE}{''.join(rules)}(allow file-read* file-write* (subpath {_quote(folder)}))\n"


def read_rule(file: Path) -> str:
    """Return a rule, for the end of a profile, that lets a process read one more file."""
    return f"(allow file-read* (literal {_quote(file)}))\n"


def enforce(profile: str) -> bool:
    """Apply a profile to this process for good. Raise OSError if macOS refuses it."""
    return libc.call("sandbox_init", os.fsencode(profile), 0, ctypes.byref(ctypes.c_char_p())) == 0


def _quote(path: str | Path) -> str:
    """Return the real path in quotes. Seatbelt follows links before it applies its rules."""
    escaped = os.path.realpath(path).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
