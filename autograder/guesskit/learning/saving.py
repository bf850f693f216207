"""Write to a learner's folder without ever losing what is there."""

import os
from datetime import datetime
from itertools import count
from pathlib import Path

from guesskit.atomic import write_whole
from guesskit.course.locate import PACK_FOLDER
from guesskit.errors import error_at
from guesskit.learning.documents import Block, Document

# Grading ignores the pack's folder, so a backup is never taken for the submission.
BACKUPS = Path(PACK_FOLDER, "backups")
RELOAD = (
    "\nIs the notebook open in JupyterLab? Choose File > Reload Notebook from Disk, and restart\n"
    "the kernel. But if it has unsaved work, save, choose Overwrite, and run this command again."
)


def rewrite(document: Document, blocks: list[Block]) -> Path:
    """Give the file these cells. Returns the backup of what it held."""
    path, data = document.path, document.holding(blocks)
    try:
        backup = _back_up(document)
        if path.read_bytes() != document.data:
            message = "it was saved just now, so it is left as it is. Run the command again."
            raise error_at(path, None, message)
        save(path.resolve(), data)
    except OSError as error:
        reason = f"{error.strerror}: {error.filename}"
        raise error_at(path, None, f"cannot be changed ({reason}). It is as it was.") from None
    return backup


def save(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, [data], precious=True)


def _back_up(document: Document) -> Path:
    path = document.path
    stem = f"{path.stem}_{datetime.now():%Y-%m-%d_%H%M%S}"
    names = (f"{stem}{f'_{n}' if n > 1 else ''}{path.suffix}" for n in count(1))
    backup = next(p for name in names if not os.path.lexists(p := path.parent / BACKUPS / name))
    save(backup, document.data)
    return backup
