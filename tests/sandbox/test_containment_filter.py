"""The system-call filter of each processor, run by a small interpreter."""

import errno
import struct

import pytest

from guesskit.sandbox.linux import seccomp
from guesskit.sandbox.linux.syscalls import HARMLESS, PROCESSORS, RESTRICTED

ALLOWED, NO_SUCH_CALL = 0x7FFF0000, 0x50000 | errno.ENOSYS
I386 = 0x40000003


def verdict(program, processor, number):
    data = struct.pack("<II", number, processor) + bytes(56)
    code, at, value = list(struct.iter_unpack("HBBI", program)), 0, 0
    while True:
        operation, if_true, if_false, constant = code[at]
        at += 1
        match operation:
            case 0x06:
                return constant
            case 0x20:
                [value] = struct.unpack_from("<I", data, constant)
            case 0x54:
                value &= constant
            case 0x05:
                at += constant
            case _:
                holds = {0x15: value == constant, 0x35: value >= constant}[operation]
                at += if_true if holds else if_false


@pytest.mark.parametrize("machine", PROCESSORS)
def test_only_listed_calls_get_through(machine):
    column, processor = PROCESSORS[machine]
    program = seccomp.student_filter(machine)
    restricted = {numbers[column] for numbers in RESTRICTED.values()}
    harmless = {numbers[column] for numbers in HARMLESS.values()}
    for number in set(range(600)) - restricted:
        expected = ALLOWED if number in harmless else NO_SUCH_CALL
        assert verdict(program, processor, number) == expected
    for name in ("socket", "execve", "clone", "kill"):
        assert verdict(program, processor, RESTRICTED[name][column]) == 0x50000 | errno.EPERM
    read = HARMLESS["read"][column]
    assert verdict(program, I386, read) == NO_SUCH_CALL
    assert verdict(program, processor, 0x40000000 | read) == NO_SUCH_CALL  # the x32 calls
