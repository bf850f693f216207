"""Let a confined process fork when the checking process asks it to, and at no other time.

The kernel holds each `fork` and each signal of the child until the checking process has ruled.
It rules on registers alone, which the child cannot change while it waits.
"""

import errno
import fcntl
import os
import socket
import struct
from contextlib import suppress

from guesskit.sandbox import channel, libc, seccomp
from guesskit.sandbox.syscalls import JUDGED, PROCESSORS

_SECCOMP = (317, 277)  # its number on x86_64, and on aarch64
_SET_FILTER, _NEW_LISTENER = 1, 1 << 3
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_QUESTION = struct.Struct("QIIiIQQ40x")  # id, thread, flags, call, processor, address, 1st argument
_CONTINUE_SINCE = [5, 5]


def install(line: int, has_seccomp: bool) -> bool:
    """In the child, before any student code: send the gate down the line, if there can be one."""
    machine, gate = os.uname().machine, []
    with suppress(OSError):
        if has_seccomp and libc.kernel_version() >= _CONTINUE_SINCE:
            program = seccomp.for_gate(machine)
            number = _SECCOMP[PROCESSORS[machine][0]]
            described = seccomp.described(program)
            gate = [libc.call("syscall", number, _SET_FILTER, _NEW_LISTENER, described)]
    sender = socket.socket(fileno=line)
    socket.send_fds(sender, [channel.GATE], gate)
    sender.detach()
    for descriptor in gate:
        os.close(descriptor)
    return bool(gate)


class Gate:
    """The checking process's side."""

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
