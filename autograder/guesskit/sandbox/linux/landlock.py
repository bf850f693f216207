"""Landlock: the kernel's list of the only files that a process may open."""

import os
import stat
import struct
from contextlib import suppress

from guesskit.sandbox import libc

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # the same on every processor
_PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, LIST = 1 << 1, 1 << 2, 1 << 3
_REMOVE, _MAKE_FOLDER, _MAKE_FILE = 1 << 4 | 1 << 5, 1 << 7, 1 << 8
_MOVE, _TRUNCATE = 1 << 13, 1 << 14

READ = _READ_FILE | LIST
WRITE = READ | _WRITE_FILE | _TRUNCATE | _REMOVE | _MAKE_FOLDER | _MAKE_FILE | _MOVE
_FOR_A_FILE = _READ_FILE | _WRITE_FILE | _TRUNCATE

_FILE_RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # 16 from version 5
_TCP, _TCP_SINCE = 0b11, 4  # bind and connect
_SCOPES, _SCOPES_SINCE = 0b11, 6  # abstract sockets and signals


def version() -> int:
    """The kernel's version of the interface; 0 if it has none."""
    try:
        return libc.call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def ruleset(version: int, grants: list[tuple[str, int]]) -> int:
    """A descriptor for rules that refuse all that this version can, but for these rights."""
    known = (1 << _FILE_RIGHTS_IN_VERSION.get(version, 16)) - 1
    handled = struct.pack(
        "QQQ", known, _TCP * (version >= _TCP_SINCE), _SCOPES * (version >= _SCOPES_SINCE)
    )
    rules = libc.call("syscall", _CREATE_RULESET, handled, len(handled), 0)
    for path, rights in grants:
        with suppress(OSError):  # what cannot be granted stays refused
            _grant(rules, path, rights & known)
    return rules


def enforce(rules: int) -> None:
    libc.call("syscall", _RESTRICT_SELF, rules, 0)
    os.close(rules)  # or student code could add to the rules of the next child


def _grant(rules: int, path: str, rights: int) -> None:
    descriptor = os.open(path, getattr(os, "O_PATH", os.O_RDONLY))  # some builds lack it
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _FOR_A_FILE
        rule = struct.pack("=Qi", rights, descriptor)
        libc.call("syscall", _ADD_RULE, rules, _PATH_BENEATH, rule, 0)
    finally:
        os.close(descriptor)
