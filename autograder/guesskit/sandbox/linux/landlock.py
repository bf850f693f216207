"""Use Landlock to give the kernel a list of the only files that a process may open."""

import os
import stat
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from guesskit.sandbox import libc, readable

Grant = tuple[str, int]  # This is a path, and the rights to all that lies at or below it.

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # All processors use these numbers.
_PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _LIST = 1 << 1, 1 << 2, 1 << 3
_REMOVE, _MAKE_FOLDER, _MAKE_FILE = 1 << 4 | 1 << 5, 1 << 7, 1 << 8
_MOVE, _TRUNCATE = 1 << 13, 1 << 14

READ = _READ_FILE | _LIST
WRITE = READ | _WRITE_FILE | _TRUNCATE | _REMOVE | _MAKE_FOLDER | _MAKE_FILE | _MOVE
_FOR_A_FILE = _READ_FILE | _WRITE_FILE | _TRUNCATE

_FILE_RIGHTS_IN_VERSION = {1: 13, 2: 14, 3: 15, 4: 15}  # Later versions know 16 rights.
_TCP_BIND_AND_CONNECT = _ABSTRACT_SOCKETS_AND_SIGNALS = 0b11


def version() -> int:
    """Return the version of Landlock that the kernel offers, or 0 if it has none."""
    try:
        return libc.call("syscall", _CREATE_RULESET, 0, 0, 1)
    except OSError:
        return 0


def library_grants(private: Iterable[str]) -> list[Grant]:
    """Return the grants that let a process read Python's libraries, but no `private` folder.

    Landlock cannot make an exception to a grant. So a folder that holds something hidden is not
    granted whole: its other entries are granted one by one.
    """
    roots, hidden = readable.roots_and_hidden(private)
    searched = readable.search_path()
    above_hidden = {str(parent) for path in hidden for parent in Path(path).parents}
    grants, seen = [], set(hidden)

    def add(path: str) -> None:
        if path in seen:
            return
        seen.add(path)
        if path not in above_hidden:
            grants.append((path, READ))
            return
        if path in searched:
            grants.append((path, _LIST))  # `import` has to list the folder.
        with suppress(OSError), os.scandir(path) as entries:
            for entry in entries:
                if not entry.is_symlink():
                    add(entry.path)
                    continue
                target = os.path.realpath(entry)  # A package may have been installed as a link.
                if path in searched and not readable.is_within(target, hidden):
                    add(target)

    for root in roots:
        add(root)
    return grants


def create_ruleset(grants: list[Grant]) -> int:
    """Return the descriptor of a ruleset that refuses all that it can, except for the grants."""
    offered = version()
    known = (1 << _FILE_RIGHTS_IN_VERSION.get(offered, 16)) - 1
    network = _TCP_BIND_AND_CONNECT if offered >= 4 else 0
    scopes = _ABSTRACT_SOCKETS_AND_SIGNALS if offered >= 6 else 0
    refused = struct.pack("QQQ", known, network, scopes)
    ruleset = libc.call("syscall", _CREATE_RULESET, refused, len(refused), 0)
    for path, rights in grants:
        with suppress(OSError):  # A path that cannot be granted stays refused.
            _grant(ruleset, path, rights & known)
    return ruleset


def enforce(ruleset: int) -> None:
    """Apply a ruleset to this process for good."""
    libc.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)  # If it stayed open, student code could add rules for the next child.


def _grant(ruleset: int, path: str, rights: int) -> None:
    descriptor = os.open(path, getattr(os, "O_PATH", os.O_RDONLY))  # Some Pythons lack O_PATH.
    try:
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= _FOR_A_FILE
        rule = struct.pack("=Qi", rights, descriptor)
        libc.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
    finally:
        os.close(descriptor)
