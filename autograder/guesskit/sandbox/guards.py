"""Find which guards this machine lacks, and refuse to run other people's code without them."""

import functools
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from guesskit._util.errors import GuesskitError
from guesskit.sandbox import meter, scratch
from guesskit.sandbox.child import start_python

# The consent is an environment variable, so that it reaches worker processes and nbgrader's kernel.
_CONSENT = "GUESSKIT_UNCONTAINED"
_PROBE = "guesskit.sandbox.zygote.report_missing_guards"
_NAMESPACES = "A strict limit needs Linux 5.14 or later, with user namespaces."
_ESCAPES = {
    "read": "Student code can read your files, including the solutions and other students' work.",
    "write": "Student code can write files outside its own folder.",
    "network": "Student code can use the network.",
}
_SENTENCES = _ESCAPES | {
    "metadata": "Student code can change the permissions and times of your files.",
    "environment": "Student code may be able to read the environment of your other programs.",
    "signals": "Student code can stop the grader and your other programs.",
    "processes": "Student code can start programs, and leave them running.",
    "memory": "Student code can use any amount of memory. A limit needs Linux.",
    "disk": f"Student code can write more to disk than its limit allows. {_NAMESPACES}",
    "threads": f"Student code can start more threads than its limit allows. {_NAMESPACES}",
    "clock": "Student code that switches off its timers is stopped by the wall clock, not by"
    " processor time. Measuring processor time needs Linux.",
}
_ADVICE = {
    "linux": "The sandbox needs Linux 5.13 or later on x86_64 or aarch64, with seccomp and"
    " Landlock. If /sys/kernel/security/lsm does not list landlock, add it to the kernel's `lsm=`"
    " boot parameter. A container uses its host's kernel, and must allow Landlock's system calls:"
    " update Docker or Podman, or grade on the host. In WSL, run `wsl --update` in Windows.",
    "darwin": "The sandbox of macOS did not confine the code. Run guesskit in Terminal,"
    " outside any other sandbox, or grade in a Linux virtual machine.",
    "win32": "guesskit has no sandbox on Windows. Run `wsl --install`, and then install guesskit"
    " and grade inside WSL 2.",
}


@contextmanager
def allow_uncontained() -> Iterator[None]:
    """Let code run even if the probe fails. Use this for the user's own code, or with consent."""
    before, os.environ[_CONSENT] = os.environ.pop(_CONSENT, ""), "1"
    try:
        yield
    finally:
        os.environ[_CONSENT] = before


def is_uncontained_allowed() -> bool:
    return os.environ.get(_CONSENT) == "1"


def require_containment(uncontained: bool = False, private: tuple[str, ...] = ()) -> None:
    """Raise an error if student code could escape the sandbox, unless the user has consented.

    `Launcher` makes the same test. A command calls this to stop before it has stored anything.
    """
    if not (uncontained or is_uncontained_allowed()) and _ESCAPES.keys() & missing_guard_names(
        *private
    ):
        raise refusal_error(private)


def insist_on_containment(private: tuple[str, ...]) -> None:
    """Raise an error if student code could escape the sandbox. No consent can override this.

    The course server and its workers run strangers' code while nobody is watching.
    """
    os.environ.pop(_CONSENT, None)
    if _ESCAPES.keys() & missing_guard_names(*private):
        raise refusal_error(private, can_consent=False)


def refusal_error(private: tuple[str, ...], can_consent: bool = True) -> GuesskitError:
    """Return the error that says what escaped, and how to get containment on this system."""
    lines = [
        "The sandbox does not work on this machine, so no student's code was run.",
        *(f"  {_ESCAPES[name]}" for name in missing_guard_names(*private) if name in _ESCAPES),
        _ADVICE.get(
            sys.platform, "Grade on Linux 5.13 or later, for example in a virtual machine."
        ),
    ]
    if can_consent:
        lines.append(
            "If you trust the code, or this machine holds nothing else, add --uncontained"
            f" (under nbgrader, set {_CONSENT}=1)."
        )
    return GuesskitError("\n".join(lines))


def missing_guards() -> list[str]:
    """Return a sentence for each guard that is not available here."""
    return [_SENTENCES[name] for name in missing_guard_names()]


@functools.cache
def missing_guard_names(*private: str) -> tuple[str, ...]:
    """Confine a trial process that must not read `private`, and name the guards that it lacks."""
    folder, outside = scratch.create(), scratch.create()
    try:
        with start_python(_PROBE, [folder, outside, *private], subprocess.DEVNULL) as process:
            names = process.communicate()[0].decode().split()
    finally:
        scratch.remove(folder)
        scratch.remove(outside)
    if process.returncode:
        raise GuesskitError(
            f"A trial process for student code ended with status {process.returncode}, so nothing"
            " can be graded on this machine."
        )
    if not meter.is_available():
        names.append("clock")
    return tuple(names)
