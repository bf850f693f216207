"""Confine a child with Landlock, seccomp and namespaces, as far as the kernel offers them."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from guesskit.sandbox import libc, scratch, workarounds
from guesskit.sandbox.confinement import Confinement
from guesskit.sandbox.linux import kernel_version, landlock, privileges, seccomp
from guesskit.sandbox.meter import MAX_THREADS

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_MS_NOSUID_NODEV_NOEXEC, _MS_NOATIME, _MS_REC, _MS_PRIVATE = 0b1110, 1 << 10, 1 << 14, 1 << 18
_MS_REMOUNT, _MNT_DETACH = 1 << 5, 2
_UNUSED_USER = 65533


class LinuxConfinement(Confinement):
    """The guards on Linux: Landlock for files, seccomp for system calls, and namespaces."""

    def __init__(self, folder: str, private: Sequence[str], is_zygote: bool = False) -> None:
        super().__init__(folder, private)
        self._grants: list[landlock.Grant] = []
        self._ruleset: int | None = None
        self._user: int | None = None  # Without Landlock, root runs student code as this user.
        self._filter = self._gated_filter = b""
        if version := landlock.version():
            self._grants = landlock.library_grants(private)
            self._grants += [(folder, landlock.WRITE), (os.devnull, landlock.WRITE)]
            self._guards_files = True
            if version == 1:
                workarounds.move_by_copying()
        elif user := privileges.find_unused_user():
            self._user, self._max_tasks = user, MAX_THREADS
        if seccomp.is_available():
            self._filter = seccomp.student_filter(machine := os.uname().machine)
            self._gated_filter = seccomp.student_filter(machine, gated=True)
            seccomp.gate_filter(machine)  # This caches it, so that no child has to assemble it.
            workarounds.use_thread_locks()
            workarounds.copy_without_times()
        self._has_namespaces = not self._user and enter_namespaces(folder, private)
        # Before Linux 5.14, the limit on threads counts those of all the user's programs.
        if self._has_namespaces and kernel_version() >= [5, 14]:
            self._max_tasks = MAX_THREADS + 1 if is_zygote else MAX_THREADS  # The zygote counts.
        self._make_ruleset()

    def confine(self, limits: dict[str, Any], gate_socket: int | None = None) -> None:
        super().confine(limits)
        with suppress(OSError):  # If memory runs out, the kernel kills the child, not the grader.
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        if self._user:
            for folder, _, _ in os.walk(self.folder):
                os.chown(folder, self._user, self._user)
            privileges.become(self._user)
        privileges.drop_privileges()
        privileges.die_with_parent()
        if self._ruleset is not None:
            landlock.enforce(self._ruleset)
        is_gated = gate_socket is not None and seccomp.install_gate(gate_socket, bool(self._filter))
        if self._filter:
            seccomp.enforce(self._gated_filter if is_gated else self._filter)

    def renew(self) -> None:
        """Revoke access to the last child's file copies, and replace the scratch disk if used."""
        if self._user:
            for copy in scratch.copies_folder(self.folder).glob("*"):
                copy.chmod(0o600)
        if self._has_namespaces and scratch.is_used(self.folder):
            unmount_scratch_disk(self.folder)
            _mount_scratch_disk(self.folder)
            self._make_ruleset()

    def close(self) -> None:
        if self._has_namespaces:
            unmount_scratch_disk(self.folder)
        super().close()

    def _make_links(self) -> None:
        originals = list(self._links.values())
        if self._has_namespaces:
            _mount_scratch_disk(self.folder, originals)
        super()._make_links()
        if self._user:
            os.chown(copies := scratch.copies_folder(self.folder), -1, self._user)
            copies.chmod(0o710)
        if self._grants:
            self._grants += [(str(path), landlock.READ) for path in originals]
            self._make_ruleset()  # Adding to the zygote's ruleset would affect later children.

    def _make_ruleset(self) -> None:
        if self._ruleset is not None:
            os.close(self._ruleset)
        if self._grants:
            self._ruleset = landlock.create_ruleset(self._grants)


def enter_namespaces(folder: str, needed: Sequence[str]) -> bool:
    """Enter a new user and mount namespace, and mount a small disk in memory at `folder`.

    The kernel can then cap the folder's size, and count threads apart from the user's other
    programs. Return False if doing so fails or would make a `needed` path unreadable.
    """

    def readable() -> list[bool]:
        paths = (*sys.path, __file__, *needed)
        return [os.access(path, os.R_OK, effective_ids=True) for path in paths]

    def hides_nothing() -> bool:
        before = readable()
        _unshare(folder)
        return readable() == before  # In a user namespace, root cannot read other users' files.

    # Some systems refuse halfway through, and the steps cannot be undone. So a fork tries first.
    if works := libc.succeeds_in_a_fork(hides_nothing):
        _unshare(folder)
    return works


def _mount_scratch_disk(folder: str, linked: Sequence[Path] = ()) -> None:
    """Mount a size-limited tmpfs at `folder`.

    If `linked` lists files, enlarge the existing mount instead, to hold links to those files.
    """
    files, size = scratch.quota(linked)
    options = f"size={size},nr_inodes={files + 1},mode=0777".encode()
    flags = _MS_NOSUID_NODEV_NOEXEC | _MS_NOATIME | (_MS_REMOUNT if linked else 0)
    libc.call("mount", b"scratch", os.fsencode(folder), b"tmpfs", flags, options)
    scratch.mark_unused(folder)


def unmount_scratch_disk(folder: str) -> None:
    libc.call("umount2", os.fsencode(folder), _MNT_DETACH)


def _unshare(folder: str) -> None:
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
    _mount_scratch_disk(folder)
