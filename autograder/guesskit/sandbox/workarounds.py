"""Keep the guards from costing points: make harmless calls work, and record the refused ones."""

import errno
import os
import shutil
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from importlib import import_module
from pathlib import Path
from typing import Any

_PLAIN_LOCK = (1, 1, 1)  # A multiprocessing.Lock has this kind, value and maximum value.

# This names the calls that failed to start a process or thread, even if student code hid the error.
refused_calls: set[str] = set()


def record_refusals() -> None:
    """Add to `refused_calls` whenever this process fails to start a process or a thread."""
    for owner, name in (
        *((os, "fork"), (os, "posix_spawn"), (os, "posix_spawnp"), (threading.Thread, "start")),
        *((subprocess.Popen, "_execute_child"), (import_module("_posixsubprocess"), "fork_exec")),
    ):
        if hasattr(owner, name):
            setattr(owner, name, _recording_refusals(getattr(owner, name)))


def _recording_refusals(start: Callable[..., object]) -> Callable[..., object]:
    @wraps(start)
    def try_to_start(*arguments: Any, **options: Any) -> object:
        try:
            return start(*arguments, **options)
        except (OSError, RuntimeError) as error:
            if isinstance(error, OSError) or "new thread" in str(error):
                refused_calls.add(start.__name__)
            raise

    return try_to_start


def use_thread_locks() -> None:
    """Replace multiprocessing's semaphores with thread locks, so that ThreadPool works.

    The system's semaphores would be shared between submissions.
    """
    with suppress(ImportError):
        vars(import_module("_multiprocessing"))["SemLock"] = _Lock


def copy_without_times() -> None:
    """Make shutil's copy2, copytree and move skip file times, which the sandbox protects."""
    vars(shutil)["copystat"] = shutil.copymode


def move_by_copying() -> None:
    """Let a file move to another folder, which the first version of Landlock always refuses."""
    vars(os).update(rename=partial(_move, os.rename), replace=partial(_move, os.replace))


def _move(rename: Callable[..., None], src: str, dst: str, **folders: int | None) -> None:
    """Rename a file or folder. If Landlock refuses, copy it and delete the original."""
    try:
        rename(src, dst, **folders)
        return
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    source, target = _path(src, folders.get("src_dir_fd")), _path(dst, folders.get("dst_dir_fd"))
    # The copy is renamed within its folder, so the usual errors and overwriting apply.
    copy = target.with_name(f".{os.urandom(8).hex()}")
    duplicate, remove = (
        (shutil.copytree, shutil.rmtree) if source.is_dir() else (shutil.copyfile, os.unlink)
    )
    try:
        duplicate(source, copy)
        rename(copy, target)
    except OSError as error:
        with suppress(OSError):
            remove(copy)
        raise OSError(error.errno, error.strerror, os.fspath(src), None, os.fspath(dst)) from None
    remove(source)


def _path(name: str, folder: int | None) -> Path:
    return Path("." if folder is None else f"/proc/self/fd/{folder}", os.fsdecode(name))


class _Lock(threading.BoundedSemaphore):
    """A thread lock that replaces multiprocessing's semaphore. A pool of threads needs no more."""

    SEM_VALUE_MAX, handle, name = 2**31 - 1, 0, None

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        if (kind, value, maxvalue) != _PLAIN_LOCK:
            if kind:  # Kind 0 is a recursive lock, which tqdm and joblib ask for but do not need.
                refused_calls.add("SemLock")
            raise PermissionError(errno.EPERM, "processes cannot be started in grading")
        super().__init__()
        self.kind, self.maxvalue = kind, maxvalue

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        return super().acquire(block, timeout if block else None)
