"""Replace a file whole or not at all."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def write_atomically(path: Path, parts: Iterable[bytes], *, durable: bool = False) -> None:
    """Whoever reads the file finds all of the old or all of the new. Raises `OSError`.

    A `durable` file is one that cannot be made again. It keeps its permissions, and survives a
    power cut or a second writer. That takes a wait for the disk, too slow for a class's pages.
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
