"""Replace a file atomically, so that a reader finds either all of the old or all of the new."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from guesskit._util.errors import error_at


def write_atomically(path: Path, parts: Iterable[bytes], *, durable: bool = False) -> None:
    """Write the parts to a temporary file, and rename it to `path`. This may raise OSError.

    Use `durable` for a file that cannot be made again. It then keeps its permissions, and survives
    a power cut or a second writer. That waits for the disk, which is too slow for a class's pages.
    """
    draft = path.parent / (f".~{path.name}.{os.getpid()}" if durable else f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.writelines(parts)
            if durable:
                file.flush()
                os.fsync(file.fileno())
                with suppress(OSError):
                    shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_privately(path: Path, data: bytes) -> None:
    """Replace a file with one that only its owner can read, even while it is being written."""
    try:
        handle, draft = tempfile.mkstemp(prefix=f".{path.name}.", dir=path.parent)
        try:
            with os.fdopen(handle, "wb") as file:
                file.write(data)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        raise error_at(path, None, f"cannot be written ({error.strerror}).") from None
