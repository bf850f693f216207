"""Put the guards together. The zygote prepares them once, and each child switches them on."""

import math
import os
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from guesskit.sandbox import libc, scratch, workarounds
from guesskit.sandbox.linux.privileges import die_with_parent, drop_privileges, kernel_version
from guesskit.sandbox.macos import seatbelt
from guesskit.sandbox.meter import MAX_THREADS

if sys.platform != "win32":
    import resource
if sys.platform == "linux":
    import pwd

    from guesskit.sandbox import readable
    from guesskit.sandbox.linux import landlock, namespaces, seccomp

# The checking process limits each request. This ends a child that has somehow outlived it.
_RULES_IN_A_LIFE = 100
_FIRST_USER, _USERS = 60000, 1000  # no system gives these to a person


class Confinement:
    def __init__(self, folder: str, private: Sequence[str], is_zygote: bool = False) -> None:
        """`folder` is the scratch folder. This process must have no other thread."""
        self.folder, self.private = folder, private
        self._has_namespaces = False
        self._most_tasks = 1 if sys.platform == "darwin" else None  # there, threads do not count
        self._grants: list[tuple[str, int]] = []
        self._rules: int | None = None
        self._user: int | None = None  # whom student code runs as, if not the grader's own
        self._filter = self._gated_filter = b""
        self._profile = ""  # for macOS's sandbox, if it accepts it
        self._links: dict[Path, Path] = {}  # from a place in the folder, to the file that it shows
        for name in ("HOME", "USERPROFILE", "TMPDIR", "TEMP"):
            os.environ[name] = folder
        os.environ["MPLCONFIGDIR"] = f"{folder}/.matplotlib"
        if sys.platform != "win32":
            workarounds.note_refusals()
        if sys.platform == "darwin":
            profile = seatbelt.profile(folder, private)
            if libc.succeeds_in_a_fork(lambda: seatbelt.enforce(profile)):
                self._profile = profile
                workarounds.use_thread_locks()
        if sys.platform == "linux":
            if version := landlock.version():
                self._grants = readable.grants(private)
                self._grants += [(folder, landlock.WRITE), (os.devnull, landlock.WRITE)]
                if version == 1:
                    workarounds.move_by_copying()
            elif user := _other_user():
                self._user, self._most_tasks = user, MAX_THREADS
            if seccomp.is_available():
                self._filter = seccomp.for_student_code(machine := os.uname().machine)
                self._gated_filter = seccomp.for_student_code(machine, gated=True)
                seccomp.for_gate(machine)  # assembled once, here
                workarounds.use_thread_locks()
                workarounds.copy_without_times()
            self._has_namespaces = not self._user and namespaces.enter(folder, private)
            # Before Linux 5.14, a limit on threads counts those of all the user's programs.
            if self._has_namespaces and kernel_version() >= [5, 14]:
                self._most_tasks = MAX_THREADS + is_zygote  # it counts too
            self._make_rules()

    def link(self, name: str, path: str | Path) -> None:
        """Have `confine` put a file in the folder as `name`, to be read and never changed."""
        self._links[Path(self.folder, name)] = Path(path).resolve()

    def confine(self, limits: dict[str, Any], gate_line: int | None = None) -> None:
        """In the child, before any student code. There is no way back.

        With `gate_line`, a socket, the checking process can later make this process fork.
        """
        os.chdir(self.folder)
        if self._links:
            self._make_links()
        if sys.platform != "win32":
            self._set_limits(limits)
        if self._profile:
            seatbelt.enforce(self._profile + "".join(map(seatbelt.reading, self._links.values())))
        if sys.platform == "linux":
            with suppress(OSError):  # if the machine runs out of memory, the grader is spared
                Path("/proc/self/oom_score_adj").write_bytes(b"1000")
            if self._user:
                for folder, _, _ in os.walk(self.folder):
                    os.chown(folder, self._user, self._user)
                _become(self._user)
            drop_privileges()
            die_with_parent()
            if self._rules is not None:
                landlock.enforce(self._rules)
            is_gated = gate_line is not None and seccomp.install_gate(gate_line, bool(self._filter))
            if self._filter:
                seccomp.enforce(self._gated_filter if is_gated else self._filter)

    def renew(self) -> None:
        """Revoke access to the last child's file copies, and replace the scratch disk if used.

        The zygote calls this method after a child has ended.
        """
        if self._user:
            for copy in scratch.copies_folder(self.folder).glob("*"):
                copy.chmod(0o600)
        if sys.platform == "linux" and self._has_namespaces and scratch.is_used(self.folder):
            namespaces.unmount(self.folder)
            namespaces.mount(self.folder)
            self._make_rules()

    def close(self) -> None:
        if sys.platform == "linux" and self._has_namespaces:
            namespaces.unmount(self.folder)
        scratch.remove(self.folder)

    def _make_links(self) -> None:
        originals, is_guarded = list(self._links.values()), bool(self._grants or self._profile)
        if sys.platform == "linux" and self._has_namespaces:
            namespaces.mount(self.folder, originals)
        for place, path in self._links.items():
            place.parent.mkdir(parents=True, exist_ok=True)
            if sys.platform == "win32":
                shutil.copyfile(path, place)
            else:
                place.symlink_to(path if is_guarded else self._read_only_copy(path))
        if sys.platform == "linux" and self._grants:
            self._grants += [(str(path), landlock.READ) for path in originals]
            self._make_rules()  # anew, because the next child shares the zygote's rules

    def _read_only_copy(self, path: Path) -> Path:
        """Copy a file once for all of a zygote's children."""
        assert sys.platform != "win32"
        copies = scratch.copies_folder(self.folder)
        copies.mkdir(mode=0o700, exist_ok=True)
        if self._user:
            os.chown(copies, -1, self._user)
            copies.chmod(0o710)
        found = path.stat()
        copy = copies / f"{found.st_dev}-{found.st_ino}-{found.st_mtime_ns}"
        if not copy.exists():
            shutil.copyfile(path, copies / "unfinished").rename(copy)
        copy.chmod(0o444)
        return copy

    def _make_rules(self) -> None:
        if sys.platform == "linux" and self._grants:
            if self._rules is not None:
                os.close(self._rules)
            self._rules = landlock.ruleset(landlock.version(), self._grants)

    def _set_limits(self, limits: dict[str, Any]) -> None:
        assert sys.platform != "win32"
        seconds = _RULES_IN_A_LIFE * max(limits["rule_seconds"], limits["call_seconds"])
        wanted = {
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_CPU: math.ceil(seconds),
            resource.RLIMIT_FSIZE: scratch.MAX_BYTES,
            resource.RLIMIT_NOFILE: scratch.MAX_OPEN_FILES,
            resource.RLIMIT_AS: limits["memory_mb"] * 2**20,
        }
        if self._most_tasks:
            wanted[resource.RLIMIT_NPROC] = self._most_tasks
        for kind, most in wanted.items():
            hard = resource.getrlimit(kind)[1]
            most = most if hard == resource.RLIM_INFINITY else min(most, hard)
            with suppress(ValueError, OSError):  # macOS refuses some; the probe finds out which
                resource.setrlimit(kind, (most, most))


def _other_user() -> int | None:
    """Where root grades without Landlock, choose a user that owns nothing for student code.

    Return None if this process cannot become another user, or that user could not run this Python.
    """
    if os.geteuid() != 0:
        return None
    taken = {entry.pw_uid for entry in pwd.getpwall()}
    # One for each zygote, because the kernel counts threads by user.
    free = [user for user in range(_FIRST_USER, _FIRST_USER + _USERS) if user not in taken]
    if not free:
        return None
    user = free[os.getpid() % len(free)]
    libraries = [path for path in sys.path if os.access(path, os.R_OK)]

    def can_import() -> bool:
        _become(user)
        return all(os.access(path, os.R_OK) for path in libraries)

    return user if libc.succeeds_in_a_fork(can_import) else None


def _become(user: int) -> None:
    """Become this user for good."""
    os.setgroups([])
    os.setgid(user)
    os.setuid(user)
