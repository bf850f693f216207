"""Keep edited code from changing the student's files, modules, figures or random state.

This protects against accidents. It is no sandbox: the code is the student's own, in their kernel.
"""

import builtins
import logging
import os
import random
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from guesskit.runtime.scope import StudentScope
from guesskit.runtime.seeding import Patch

_ABSENT: Any = object()
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# Each of these functions of `os` changes the paths that are its first one or two arguments.
_PATHS_CHANGED = dict.fromkeys(["chmod", "mkdir", "remove", "rmdir", "truncate", "unlink"], 1)
_PATHS_CHANGED |= dict.fromkeys(["link", "rename", "replace", "symlink"], 2)
# These start something that would outlast the trial, or wait for something that may never come.
_REFUSED = {
    "os": ["fork", "kill", "posix_spawn", "_exit", "abort"],
    "socket": ["socket.connect", "socket.connect_ex", "socket.sendto", "socket.accept"],
    "subprocess": ["Popen.__init__"],
    "threading": ["Thread.start", "Condition.wait"],
    "webbrowser": ["open"],
}


@contextmanager
def kernel_state_kept(folder: Path) -> Iterator[None]:
    """Put back the kernel's random state, figures and built-in names at the end of the block.

    Inside it, the student's own modules are imported afresh, so that their variables are copies.
    """
    new_scope = partial(StudentScope, vars(sys.modules["__main__"]), str(folder))
    own_modules = {name: sys.modules.pop(name) for name in new_scope().modules()}
    path, names, random_state = sys.path[:], dict(vars(builtins)), random.getstate()
    numpy = sys.modules.get("numpy.random")
    numpy_state, log_level = numpy and numpy.get_state(), logging.root.manager.disable
    sys.path.insert(0, str(folder))
    writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    logging.disable()
    try:
        with _figures_kept(), warnings.catch_warnings():
            yield
    finally:
        logging.disable(log_level)
        new_scope().forget_modules()
        sys.modules.update(own_modules)
        sys.path[:], sys.dont_write_bytecode = path, writes_no_bytecode
        for name in vars(builtins).keys() - names.keys():
            delattr(builtins, name)
        random.setstate(random_state)
        if numpy:
            numpy.set_state(numpy_state)
        elif "numpy.random" in sys.modules:  # The checks have seeded it.
            sys.modules["numpy.random"].seed()


@contextmanager
def _figures_kept() -> Iterator[None]:
    """Hide the student's open figures inside the block, and close any new ones at its end."""

    def figures() -> Any:  # pyplot has no public way to set a figure aside.
        helpers = sys.modules.get("matplotlib._pylab_helpers")
        return helpers.Gcf.figs if helpers else {}

    own = dict(figures())
    figures().clear()
    matplotlib = sys.modules.get("matplotlib")
    try:
        with matplotlib.rc_context() if matplotlib else nullcontext():
            yield
    finally:
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
        figures().update(own)


class Confinement:
    """This keeps code from having effects outside one folder.

    The code cannot change files elsewhere, start programs or threads, or open connections.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._patches = folder, list[Patch]()
        self._thread: int | None = None  # This is the id of the thread that is confined, if any.
        self._allow("builtins", "open", self._may_open)
        self._allow("io", "open", self._may_open)
        self._allow("os", "open", self._may_open_descriptor)
        self._allow("sqlite3", "connect", partial(self._may_change, 1))
        for name, count in _PATHS_CHANGED.items():
            self._allow("os", name, partial(self._may_change, count))
        for module, names in _REFUSED.items():
            for name in names:
                self._allow(module, name, lambda *_, **__: False)

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """Confine this thread inside the block. The kernel's other threads go on as usual."""
        saved = [(owner, name, vars(owner).get(name)) for owner, name, _ in self._patches]
        outer, self._thread = self._thread, threading.get_ident()
        try:
            for patch in self._patches:
                setattr(*patch)
            yield
        finally:
            self._thread = outer
            for owner, name, real in saved:
                if real is None:  # The class inherits this method.
                    delattr(owner, name)
                else:
                    setattr(owner, name, real)

    def _allow(self, module: str, dotted: str, is_allowed: Callable[..., bool]) -> None:
        """Make a patch for a function, which first passes its arguments to `is_allowed`."""
        *classes, name = dotted.split(".")
        owner = sys.modules.get(module)
        owner = getattr(owner, classes[0], None) if classes else owner

        def checked(*arguments: Any, **named: Any) -> Any:
            if threading.get_ident() == self._thread and not is_allowed(*arguments, **named):
                raise PermissionError(f"{dotted} is not allowed here")
            return real(*arguments, **named)

        if callable(real := getattr(owner, name, _ABSENT)):
            self._patches.append((owner, name, checked))

    def _may_open(self, file: Any, mode: str = "r", *_: object, **__: object) -> bool:
        return set(mode).isdisjoint("wax+") or self._is_inside(file)

    def _may_open_descriptor(self, path: Any, flags: int, *_: object, **named: object) -> bool:
        return not flags & _WRITING or self._may_change(1, path, **named)

    def _may_change(self, count: int, /, *arguments: Any, **named: Any) -> bool:
        is_from_elsewhere = any(named[key] is not None for key in named if key.endswith("dir_fd"))
        paths = [*arguments, *named.values()][:count]
        return not is_from_elsewhere and all(map(self._is_inside, paths))

    def _is_inside(self, path: Any) -> bool:
        if isinstance(path, int):  # A file descriptor may be the kernel's own output.
            return False
        # Symbolic links are followed, because those in the folder lead to the course's own large
        # files, which must not be changed.
        return path == os.devnull or Path(os.fsdecode(path)).resolve().is_relative_to(self._folder)
