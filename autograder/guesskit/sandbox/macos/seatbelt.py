"""macOS's own sandbox, which is given a profile: the list of all that a process may do."""

import ctypes
import os
from collections.abc import Iterable
from pathlib import Path

from guesskit.sandbox import libc
from guesskit.sandbox.readable import roots_and_hidden

# The default does not cover process-info*, which shows the environment of other processes.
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


def profile(folder: str, private: Iterable[str]) -> str:
    """Return a profile that lets a process read Python, and write only in `folder`."""
    roots, hidden = roots_and_hidden(private)
    # The last rule that matches decides, so a folder's rule must follow that of its parent.
    rules = [
        f"({'deny' if path in hidden else 'allow'} file-read* (subpath {_quoted(path)}))\n"
        for path in sorted(roots | hidden)
    ]
    return f"{_BASE}{''.join(rules)}(allow file-read* file-write* (subpath {_quoted(folder)}))\n"


def reading(file: Path) -> str:
    """Return a rule, for the end of a profile, that lets a process read one more file."""
    return f"(allow file-read* (literal {_quoted(file)}))\n"


def enforce(text: str) -> bool:
    """Apply a profile to this process for good. Raises OSError if macOS refuses it."""
    return libc.call("sandbox_init", os.fsencode(text), 0, ctypes.byref(ctypes.c_char_p())) == 0


def _quoted(path: str | Path) -> str:
    """Quote the real path, because the sandbox follows links before it looks at its rules."""
    escaped = os.path.realpath(path).replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'
