"""Enter a user and a mount namespace, in which the kernel can cap a child's disk and threads.

The scratch folder becomes a small disk in memory, and the child's threads are counted separately
from those of the user's other programs.
"""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from guesskit.sandbox import libc, scratch

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_NOSUID_NODEV_NOEXEC, _MS_NOATIME, _MS_REC, _MS_PRIVATE = 0b1110, 1 << 10, 1 << 14, 1 << 18
_MS_REMOUNT, _MNT_DETACH = 1 << 5, 2
_UNUSED_USER = 65533


def enter(folder: str, needed: Sequence[str]) -> bool:
    """Enter new Linux namespaces and mount the scratch disk at `folder`.

    Return False if doing so fails or would make a `needed` path unreadable.
    """

    def readable() -> list[bool]:
        paths = (*sys.path, __file__, *needed)
        return [os.access(path, os.R_OK, effective_ids=True) for path in paths]

    def hides_nothing() -> bool:
        before = readable()
        _enter(folder)
        return readable() == before  # In a user namespace, root cannot read other users' files.

    # Some systems refuse halfway through, and the steps cannot be undone. So a fork tries first.
    if works := libc.succeeds_in_a_fork(hides_nothing):
        _enter(folder)
    return works


def mount(folder: str, linked: Sequence[Path] = ()) -> None:
    """Mount a size-limited tmpfs at `folder`.

    If `linked` lists files, enlarge the existing mount instead, to hold links to those files.
    """
    files, size = scratch.quota(linked)
    options = f"size={size},nr_inodes={files + 1},mode=0777".encode()
    flags = _MS_NOSUID_NODEV_NOEXEC | _MS_NOATIME | (_MS_REMOUNT if linked else 0)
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
