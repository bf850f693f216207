"""Seccomp filters list the system calls that student code may make. All others fail.

The gate is a second filter. It lets a confined process fork when the checking process asks it to,
and at no other time. The kernel holds each `fork` and each signal of the child until the checking
process has ruled. It rules on registers alone, which the child cannot change while it waits.
"""

import ctypes
import errno
import fcntl
import functools
import os
import socket
import struct
import sys
from contextlib import suppress

from guesskit.sandbox import channel, libc
from guesskit.sandbox.linux.privileges import kernel_version
from guesskit.sandbox.linux.syscalls import HARMLESS, JUDGED, PROCESSORS

Code = list[tuple[int, int, int, int]]  # classic BPF: operation, skip if true, if false, constant

_LOAD, _AND, _SKIP, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x05, 0x15, 0x35, 0x06
_NUMBER_AT, _PROCESSOR_AT, _ARGUMENTS_AT = 0, 4, 16
_PR_SET_SECCOMP, _FILTER_MODE = 22, 2
_OWN_PID = 0x7E57AB1E  # stands in for it until the filter is installed
_ALL_BITS = 0xFFFFFFFF

_CLONE_THREAD, _PLAIN_FORK = 0x10000, 0x01200011
_PR_SET_PDEATHSIG, _SIGKILL = 1, 9
_AF_UNIX, _SOCK_STREAM, _SOCK_TYPE_BITS = 1, 1, 0xF
_O_ACCMODE, _O_TRUNC, _O_TMPFILE = 0o3, 0o1000, 0o20000000
# F_DUPFD to F_SETLKW, and F_DUPFD_CLOEXEC. Not F_SETOWN, which sends signals.
_FCNTLS = (*range(8), 1030)
# TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX. Others change a file opened to read.
_IOCTLS = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)

ALLOW: Code = [(_RETURN, 0, 0, 0x7FFF0000)]
_ASK_THE_GATE: Code = [(_RETURN, 0, 0, 0x7FC00000)]

_SECCOMP = (317, 277)  # its number on x86_64, and on aarch64
_SET_FILTER, _NEW_LISTENER = 1, 1 << 3
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_QUESTION = struct.Struct("QIIiIQQ40x")  # id, thread, flags, call, processor, address, 1st argument
_CONTINUE_SINCE = [5, 5]


def fail(number: int) -> Code:
    return [(_RETURN, 0, 0, 0x50000 | number)]


def is_available() -> bool:
    if os.uname().machine not in PROCESSORS or sys.maxsize < 2**32:
        return False
    try:
        libc.call("prctl", _PR_SET_SECCOMP, _FILTER_MODE, 0, 0, 0)
    except OSError as error:
        return error.errno == errno.EFAULT  # it got as far as looking for the filter
    return False


@functools.cache
def for_gate(machine: str) -> bytes:
    column = PROCESSORS[machine][0]
    gated = dict.fromkeys(("kill", "tgkill"), _ASK_THE_GATE)
    gated["clone"] = _when(0, (_CLONE_THREAD,), ALLOW, _ASK_THE_GATE, _CLONE_THREAD)
    return assemble(machine, {JUDGED[n][column] or 0: rule for n, rule in gated.items()}, ALLOW)


def for_student_code(machine: str, gated: bool = False) -> bytes:
    """If it is `gated`, forks and signals are left for the gate's filter to stop."""
    refuse = fail(errno.EPERM)
    fork = _when(0, (_PLAIN_FORK,), ALLOW, refuse) if gated else refuse
    signal = ALLOW if gated else _when(0, (_OWN_PID,), ALLOW, refuse)
    stream = _when(1, (_SOCK_STREAM,), ALLOW, refuse, _SOCK_TYPE_BITS)
    judged = {
        "open": _opening(1),
        "openat": _opening(2),
        "clone": _when(0, (_CLONE_THREAD,), ALLOW, fork, _CLONE_THREAD),
        "prctl": _when(0, (_PR_SET_PDEATHSIG,), _when(1, (_SIGKILL,), ALLOW, refuse), refuse),
        "prlimit64": _when(0, (0,), ALLOW, refuse),
        "socketpair": _when(0, (_AF_UNIX,), stream, refuse),  # a datagram can go to any address
        "fcntl": _when(1, _FCNTLS, ALLOW, refuse),
        "ioctl": _when(1, _IOCTLS, ALLOW, fail(errno.ENOTTY)),
        **dict.fromkeys(("kill", "tgkill"), signal),
        # Landlock does not judge these. Doing nothing, without an error, keeps shutil.copy working.
        **dict.fromkeys(("chmod", "fchmod", "fchmodat"), fail(0)),
        **dict.fromkeys(("socket", "fork", "vfork", "execve", "utimensat", "truncate"), refuse),
    }
    column, numbers = PROCESSORS[machine][0], HARMLESS | JUDGED
    named = dict.fromkeys(HARMLESS, ALLOW) | judged
    rules = {n: rule for name, rule in named.items() if (n := numbers[name][column]) is not None}
    # "No such call" makes the C library try an older one, such as clone for clone3.
    return assemble(machine, rules, fail(errno.ENOSYS))


def assemble(machine: str, rules: dict[int, Code], otherwise: Code) -> bytes:
    runs: list[tuple[int, Code]] = []  # from each number on, this rule
    for number in range(max(rules) + 2):
        rule = rules.get(number, otherwise)
        if not runs or runs[-1][1] != rule:
            runs.append((number, rule))
    code = [
        (_LOAD, 0, 0, _PROCESSOR_AT),
        (_IF_EQUAL, 1, 0, PROCESSORS[machine][1]),
        *fail(errno.ENOSYS),  # the 32-bit calls have other numbers
        (_LOAD, 0, 0, _NUMBER_AT),
        *_search(runs),
    ]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in code)


def enforce(program: bytes) -> None:
    program = program.replace(struct.pack("I", _OWN_PID), struct.pack("I", os.getpid()))
    libc.call("prctl", _PR_SET_SECCOMP, _FILTER_MODE, _described(program), 0, 0)


def _described(program: bytes) -> bytes:
    """What the kernel takes in place of a program, which the caller must keep alive meanwhile."""
    address = ctypes.cast(ctypes.c_char_p(program), ctypes.c_void_p).value
    return struct.pack("HP", len(program) // 8, address)


def _opening(flags: int) -> Code:
    """Before version 3, Landlock lets a file be emptied as it is opened to read."""
    emptying = (_O_TRUNC, _O_TRUNC | _O_ACCMODE)
    named = _when(flags, emptying, fail(errno.EPERM), ALLOW, _O_TRUNC | _O_ACCMODE)
    # A file with no name would leave no sign that the scratch folder has been used.
    return _when(flags, (_O_TMPFILE,), fail(errno.EOPNOTSUPP), named, _O_TMPFILE)


def _when(
    argument: int, values: tuple[int, ...], then: Code, otherwise: Code, bits: int = _ALL_BITS
) -> Code:
    """Test an argument's low half, which is all that the kernel reads of the ones judged here."""
    load = [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * argument), (_AND, 0, 0, bits)]
    tests = [
        (_IF_EQUAL, len(values) - 1 - index + len(otherwise), 0, value)
        for index, value in enumerate(values)
    ]
    return load + tests + otherwise + then


def _search(runs: list[tuple[int, Code]]) -> Code:
    """By halves: the kernel tries the filter on every number as it installs it."""
    if len(runs) == 1:
        return runs[0][1]
    middle = len(runs) // 2
    lower, upper = _search(runs[:middle]), _search(runs[middle:])
    if len(lower) < 256:
        return [(_IF_AT_LEAST, len(lower), 0, runs[middle][0]), *lower, *upper]
    return [(_IF_AT_LEAST, 0, 1, runs[middle][0]), (_SKIP, 0, 0, len(lower)), *lower, *upper]


def install_gate(line: int, has_seccomp: bool) -> bool:
    """In the child, before any student code: send the gate down the line, if there can be one."""
    machine, gate = os.uname().machine, []
    with suppress(OSError):
        if has_seccomp and kernel_version() >= _CONTINUE_SINCE:
            program = for_gate(machine)
            number = _SECCOMP[PROCESSORS[machine][0]]
            gate = [libc.call("syscall", number, _SET_FILTER, _NEW_LISTENER, _described(program))]
    sender = socket.socket(fileno=line)
    socket.send_fds(sender, [channel.GATE], gate)
    sender.detach()
    for descriptor in gate:
        os.close(descriptor)
    return bool(gate)


class Gate:
    """A handle with which the checking process allows or refuses a child's forks and signals."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.may_fork = False  # for one fork
        self._clone = JUDGED["clone"][PROCESSORS[os.uname().machine][0]]

    def rule(self, pid: int) -> None:
        """Answer a waiting call. `pid`, which is being listened to, may signal itself."""
        question = bytearray(_QUESTION.size)
        with suppress(OSError):  # the caller has gone
            fcntl.ioctl(self.descriptor, _RECEIVE, question)
            key, thread, _, call, _, _, target = _QUESTION.unpack(question)
            if call == self._clone:
                allowed, self.may_fork = self.may_fork, False
            else:
                is_own = thread == pid or os.access(f"/proc/{pid}/task/{thread}", os.F_OK)
                allowed = is_own and target & 0xFFFFFFFF == pid
            answer = (0, _CONTINUE) if allowed else (-errno.EPERM, 0)
            fcntl.ioctl(self.descriptor, _SEND, struct.pack("QqiI", key, 0, *answer))
