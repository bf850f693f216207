"""Build the seccomp filter that lists the system calls that student code may make.

A second filter, the gate, lets a confined process fork when the checking process asks it to, and
at no other time. The kernel suspends each `fork` and each signal of the child until the checking
process has allowed or refused it. That decision rests on registers alone, which the child cannot
change while it waits.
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
from guesskit.sandbox.linux import kernel_version
from guesskit.sandbox.linux.privileges import PR_SET_PDEATHSIG, SIGKILL
from guesskit.sandbox.linux.syscalls import HARMLESS, PROCESSORS, RESTRICTED

# An instruction of classic BPF is an operation, the skips if true and if false, and a constant.
Code = list[tuple[int, int, int, int]]

_LOAD, _AND, _SKIP, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x05, 0x15, 0x35, 0x06
_NUMBER_AT, _PROCESSOR_AT, _ARGUMENTS_AT = 0, 4, 16
_PR_SET_SECCOMP, _FILTER_MODE = 22, 2
_OWN_PID = 0x7E57AB1E  # `enforce` replaces this placeholder with the child's process id.
_ALL_BITS = 0xFFFFFFFF

_CLONE_THREAD, _PLAIN_FORK = 0x10000, 0x01200011
_AF_UNIX, _SOCK_STREAM, _SOCK_TYPE_BITS = 1, 1, 0xF
_O_ACCMODE, _O_TRUNC, _O_TMPFILE = 0o3, 0o1000, 0o20000000
# F_DUPFD to F_SETLKW, and F_DUPFD_CLOEXEC, are allowed. F_SETOWN is not, as it sends signals.
_FCNTLS = (*range(8), 1030)
# TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX and FIOCLEX are allowed. Some other requests
# can change a file that was opened only for reading.
_IOCTLS = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)

ALLOW: Code = [(_RETURN, 0, 0, 0x7FFF0000)]
_ASK_THE_GATE: Code = [(_RETURN, 0, 0, 0x7FC00000)]

_SECCOMP = (317, 277)  # These are the system call's numbers on x86_64 and aarch64.
_SET_FILTER, _NEW_LISTENER = 1, 1 << 3
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
# A notification holds its id, the thread, flags, the call, the processor, an address and arguments.
_NOTIFICATION = struct.Struct("QIIiIQQ40x")
_CONTINUE_SINCE = [5, 5]


def fail(number: int) -> Code:
    """Return filter code that fails a system call with this errno. With 0, it fakes success."""
    return [(_RETURN, 0, 0, 0x50000 | number)]


def is_available() -> bool:
    if os.uname().machine not in PROCESSORS or sys.maxsize < 2**32:
        return False
    try:
        libc.call("prctl", _PR_SET_SECCOMP, _FILTER_MODE, 0, 0, 0)
    except OSError as error:
        return error.errno == errno.EFAULT  # The kernel got as far as reading the filter.
    return False


@functools.cache
def gate_filter(machine: str) -> bytes:
    """Return the filter that refers every fork and signal to the checking process."""
    column = PROCESSORS[machine][0]
    gated = dict.fromkeys(("kill", "tgkill"), _ASK_THE_GATE)
    gated["clone"] = _when(0, (_CLONE_THREAD,), ALLOW, _ASK_THE_GATE, _CLONE_THREAD)
    return assemble(machine, {RESTRICTED[n][column] or 0: rule for n, rule in gated.items()}, ALLOW)


def student_filter(machine: str, gated: bool = False) -> bytes:
    """Return the filter for student code.

    If `gated`, it lets forks and signals through, because a `ForkGate` decides on those.
    """
    refuse = fail(errno.EPERM)
    fork = _when(0, (_PLAIN_FORK,), ALLOW, refuse) if gated else refuse
    signal = ALLOW if gated else _when(0, (_OWN_PID,), ALLOW, refuse)
    stream = _when(1, (_SOCK_STREAM,), ALLOW, refuse, _SOCK_TYPE_BITS)
    restricted = {
        "open": _open_rule(1),
        "openat": _open_rule(2),
        "clone": _when(0, (_CLONE_THREAD,), ALLOW, fork, _CLONE_THREAD),
        "prctl": _when(0, (PR_SET_PDEATHSIG,), _when(1, (SIGKILL,), ALLOW, refuse), refuse),
        "prlimit64": _when(0, (0,), ALLOW, refuse),
        "socketpair": _when(0, (_AF_UNIX,), stream, refuse),  # A datagram could go anywhere.
        "fcntl": _when(1, _FCNTLS, ALLOW, refuse),
        "ioctl": _when(1, _IOCTLS, ALLOW, fail(errno.ENOTTY)),
        **dict.fromkeys(("kill", "tgkill"), signal),
        # Landlock does not guard these. They succeed and do nothing, so that shutil.copy works.
        **dict.fromkeys(("chmod", "fchmod", "fchmodat"), fail(0)),
        **dict.fromkeys(("socket", "fork", "vfork", "execve", "utimensat", "truncate"), refuse),
    }
    column, numbers = PROCESSORS[machine][0], HARMLESS | RESTRICTED
    named = dict.fromkeys(HARMLESS, ALLOW) | restricted
    rules = {n: rule for name, rule in named.items() if (n := numbers[name][column]) is not None}
    # "No such call" makes the C library try an older one, such as clone for clone3.
    return assemble(machine, rules, fail(errno.ENOSYS))


def assemble(machine: str, rules: dict[int, Code], otherwise: Code) -> bytes:
    """Return a filter that applies the rule for each system call's number, or else `otherwise`."""
    runs: list[tuple[int, Code]] = []  # Each rule applies from its number up to the next one's.
    for number in range(max(rules) + 2):
        rule = rules.get(number, otherwise)
        if not runs or runs[-1][1] != rule:
            runs.append((number, rule))
    code = [
        (_LOAD, 0, 0, _PROCESSOR_AT),
        (_IF_EQUAL, 1, 0, PROCESSORS[machine][1]),
        *fail(errno.ENOSYS),  # 32-bit calls have other numbers, so none is allowed.
        (_LOAD, 0, 0, _NUMBER_AT),
        *_binary_search(runs),
    ]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in code)


def enforce(program: bytes) -> None:
    """Apply a filter to this process for good."""
    program = program.replace(struct.pack("I", _OWN_PID), struct.pack("I", os.getpid()))
    libc.call("prctl", _PR_SET_SECCOMP, _FILTER_MODE, _pointer_to(program), 0, 0)


def _pointer_to(program: bytes) -> bytes:
    """Return the kernel's `sock_fprog` for a filter. The caller must keep the filter alive."""
    address = ctypes.cast(ctypes.c_char_p(program), ctypes.c_void_p).value
    return struct.pack("HP", len(program) // 8, address)


def _open_rule(flags: int) -> Code:
    """Return the rule for a call that opens a file. `flags` is the position of its flags."""
    # Before version 3, Landlock lets a file be emptied as it is opened for reading.
    emptying = (_O_TRUNC, _O_TRUNC | _O_ACCMODE)
    named = _when(flags, emptying, fail(errno.EPERM), ALLOW, _O_TRUNC | _O_ACCMODE)
    # A file with no name would leave no sign that the scratch folder has been used.
    return _when(flags, (_O_TMPFILE,), fail(errno.EOPNOTSUPP), named, _O_TMPFILE)


def _when(
    argument: int, values: tuple[int, ...], then: Code, otherwise: Code, bits: int = _ALL_BITS
) -> Code:
    """Return filter code that runs `then` if an argument's `bits` equal one of the values.

    Only the low 32 bits are tested, which is all that the kernel reads of these arguments.
    """
    load = [(_LOAD, 0, 0, _ARGUMENTS_AT + 8 * argument), (_AND, 0, 0, bits)]
    tests = [
        (_IF_EQUAL, len(values) - 1 - index + len(otherwise), 0, value)
        for index, value in enumerate(values)
    ]
    return load + tests + otherwise + then


def _binary_search(runs: list[tuple[int, Code]]) -> Code:
    """Return filter code that finds a call's rule. A linear search would be slow to install."""
    if len(runs) == 1:
        return runs[0][1]
    middle = len(runs) // 2
    lower, upper = _binary_search(runs[:middle]), _binary_search(runs[middle:])
    if len(lower) < 256:
        return [(_IF_AT_LEAST, len(lower), 0, runs[middle][0]), *lower, *upper]
    return [(_IF_AT_LEAST, 0, 1, runs[middle][0]), (_SKIP, 0, 0, len(lower)), *lower, *upper]


def install_gate(gate_socket: int, has_seccomp: bool) -> bool:
    """Install the gate in a child, and send its descriptor through `gate_socket`.

    Return False if this kernel cannot have a gate. The message then carries no descriptor.
    """
    machine, gate = os.uname().machine, []
    with suppress(OSError):
        if has_seccomp and kernel_version() >= _CONTINUE_SINCE:
            program = gate_filter(machine)
            number = _SECCOMP[PROCESSORS[machine][0]]
            gate = [libc.call("syscall", number, _SET_FILTER, _NEW_LISTENER, _pointer_to(program))]
    sender = socket.socket(fileno=gate_socket)
    socket.send_fds(sender, [channel.GATE], gate)
    sender.detach()
    for descriptor in gate:
        os.close(descriptor)
    return bool(gate)


class ForkGate:
    """A handle with which the checking process allows or refuses a child's forks and signals."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor
        self.may_fork = False  # The next fork that is allowed resets this.
        self._clone = RESTRICTED["clone"][PROCESSORS[os.uname().machine][0]]

    def answer(self, pid: int) -> None:
        """Allow or refuse the fork or signal that is waiting. `pid` may signal only itself."""
        notification = bytearray(_NOTIFICATION.size)
        with suppress(OSError):  # The thread that made the call may have ended.
            fcntl.ioctl(self.descriptor, _RECEIVE, notification)
            key, thread, _, call, _, _, target = _NOTIFICATION.unpack(notification)
            if call == self._clone:
                allowed, self.may_fork = self.may_fork, False
            else:
                is_own = thread == pid or os.access(f"/proc/{pid}/task/{thread}", os.F_OK)
                allowed = is_own and target & 0xFFFFFFFF == pid
            answer = (0, _CONTINUE) if allowed else (-errno.EPERM, 0)
            fcntl.ioctl(self.descriptor, _SEND, struct.pack("QqiI", key, 0, *answer))
