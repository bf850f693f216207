"""Put Linux's guards together, using whichever of them this kernel offers."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from guesskit.sandbox import scratch, workarounds
from guesskit.sandbox.confinement import Confinement
from guesskit.sandbox.linux import kernel_version, landlock, namespaces, privileges, seccomp
from guesskit.sandbox.meter import MAX_THREADS


class LinuxConfinement(Confinement):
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
        self._has_namespaces = not self._user and namespaces.enter(folder, private)
        # Before Linux 5.14, the limit on threads counts those of all the user's programs.
        if self._has_namespaces and kernel_version() >= [5, 14]:
            self._max_tasks = MAX_THREADS + 1 if is_zygote else MAX_THREADS  # The zygote counts.
        self._make_ruleset()

    def confine(self, limits: dict[str, Any], gate_line: int | None = None) -> None:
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
        is_gated = gate_line is not None and seccomp.install_gate(gate_line, bool(self._filter))
        if self._filter:
            seccomp.enforce(self._gated_filter if is_gated else self._filter)

    def renew(self) -> None:
        """Revoke access to the last child's file copies, and replace the scratch disk if used."""
        if self._user:
            for copy in scratch.copies_folder(self.folder).glob("*"):
                copy.chmod(0o600)
        if self._has_namespaces and scratch.is_used(self.folder):
            namespaces.unmount(self.folder)
            namespaces.mount(self.folder)
            self._make_ruleset()

    def close(self) -> None:
        if self._has_namespaces:
            namespaces.unmount(self.folder)
        super().close()

    def _make_links(self) -> None:
        originals = list(self._links.values())
        if self._has_namespaces:
            namespaces.mount(self.folder, originals)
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
