"""A user and a mount namespace: a small scratch disk in memory, and a count of threads apart."""

import os
import sys
from contextlib import suppress
from pathlib import Path

from guesskit.sandbox import libc, scratch

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_NOSUID_NODEV_NOEXEC, _MS_NOATIME, _MS_REC, _MS_PRIVATE = 0b1110, 1 << 10, 1 << 14, 1 << 18
_MNT_DETACH = 2
_UNUSED_USER = 65533


def enter(folder: str) -> bool:
    """Enter them and mount the disk at `folder`, if this machine allows all of that."""
    # Some systems refuse only halfway, and there is no way back. So a copy goes first.
    trial = os.fork()
    if trial == 0:
        try:
            before = _importable()
            _enter(folder)
            os._exit(_importable() != before)  # in here, root cannot read other users' files
        finally:
            os._exit(1)
    if os.waitpid(trial, 0)[1] != 0:
        return False
    _enter(folder)
    return True


def counts_threads_apart() -> bool:
    """Before Linux 5.14, a limit on threads counts those of all the user's programs."""
    return libc.kernel_version() >= [5, 14]


def mount(folder: str) -> None:
    options = f"size={scratch.MOST_BYTES},nr_inodes={scratch.MOST_FILES + 1},mode=0777".encode()
    flags = _MS_NOSUID_NODEV_NOEXEC | _MS_NOATIME
    libc.call("mount", b"scratch", os.fsencode(folder), b"tmpfs", flags, options)
    scratch.mark_unused(folder)


def unmount(folder: str) -> None:
    libc.call("umount2", os.fsencode(folder), _MNT_DETACH)


def _enter(folder: str) -> None:
    user, group = os.geteuid(), os.getegid()
    if user == 0 and hasattr(os, "setresuid"):
        # The kernel counts threads by the real user, and never limits root's.
        with suppress(OSError):
            os.setresuid(_UNUSED_USER, 0, 0)
    libc.call("unshare", _CLONE_NEWUSER | _CLONE_NEWNS)
    settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    for name, text in settings.items():
        Path("/proc/self", name).write_bytes(text.encode())
    libc.call("mount", None, b"/", None, _MS_REC | _MS_PRIVATE, None)
    mount(folder)


def _importable() -> list[bool]:
    return [os.access(path, os.R_OK, effective_ids=True) for path in (*sys.path, __file__)]
