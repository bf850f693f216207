import ctypes
import os
import re
import struct

from guesskit.sandbox.libc import call

_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER, _PR_SET_NO_NEW_PRIVS = 1, 36, 38


_SIGKILL = 9


_CAPABILITY_VERSION = 0x20080522


_CAP_DAC_READ_SEARCH = 1 << 2


def kernel_version() -> list[int]:
    return [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]]


def adopt_orphans() -> None:
    call("prctl", _PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def die_with_parent() -> None:
    call("prctl", _PR_SET_PDEATHSIG, _SIGKILL, 0, 0, 0)


def drop_privileges() -> None:
    """For good. Root may still read a Python that another user owns, if Landlock lets it."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    header = struct.pack("Ii", _CAPABILITY_VERSION, 0)
    held = ctypes.create_string_buffer(24)
    call("capget", header, held)
    kept = struct.unpack_from("I", held)[0] & _CAP_DAC_READ_SEARCH
    call("capset", header, struct.pack("6I", kept, kept, 0, 0, 0, 0))
