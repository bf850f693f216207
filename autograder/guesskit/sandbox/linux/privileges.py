"""Take a child's privileges away, and make sure that no process outlives its parent."""

import ctypes
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

from guesskit.sandbox import libc

PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38
SIGKILL = 9  # Windows imports this module too, and has no `signal.SIGKILL`.
_CAPABILITY_VERSION, _CAP_DAC_READ_SEARCH = 0x20080522, 1 << 2
_CapabilitySets = ctypes.c_char * 24
_SPARE_USERS = range(60000, 61000)  # No system gives these ids to a person.


def drop_privileges() -> None:
    """Give up all of root's capabilities for good, except that of reading other users' files.

    The Python that is running may belong to another user. Landlock still limits what is read.
    """
    libc.call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    header = struct.pack("Ii", _CAPABILITY_VERSION, 0)
    held = _CapabilitySets()
    libc.call("capget", header, held)
    kept = struct.unpack_from("I", held)[0] & _CAP_DAC_READ_SEARCH
    libc.call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))


def find_unused_user() -> int | None:
    """Return the id of a user who owns nothing, for student code to run as.

    Return None if this process cannot become another user, or that user could not run this Python.
    """
    import pwd  # Windows has no such module.

    if os.geteuid() != 0:
        return None
    taken = {entry.pw_uid for entry in pwd.getpwall()}
    if not (free := [user for user in _SPARE_USERS if user not in taken]):
        return None
    user = free[os.getpid() % len(free)]  # Zygotes differ, as the kernel counts threads by user.
    libraries = [path for path in sys.path if os.access(path, os.R_OK)]

    def can_import() -> bool:
        become(user)
        return all(os.access(path, os.R_OK) for path in libraries)

    return user if libc.succeeds_in_a_fork(can_import) else None


def become(user: int) -> None:
    """Make this process run as another user for good."""
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)


def die_with_parent() -> None:
    libc.call("prctl", PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0)


def adopt_orphans() -> None:
    """Make this process the parent of any descendant whose own parent ends."""
    libc.call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def kill_orphans() -> None:
    """Kill all remaining children of this process. Without seccomp, student code can leave some."""
    with suppress(ChildProcessError):  # `waitpid` raises this once no child is left.
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            for record in Path("/proc").glob("[0-9]*/stat"):
                with suppress(OSError, IndexError):  # The process may have just ended.
                    if int(record.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(record.parent.name), SIGKILL)
