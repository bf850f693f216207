"""`guesskit backup`: copy a gradebook while other programs are using it."""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from guesskit._util.errors import GuesskitError, error_at
from guesskit.gradebook.storage.database import GRADEBOOK_FILE, explain_database_error
from guesskit.instructor.folder import open_folder


def back_up(folder: Path, target: Path) -> None:
    """Make `target` a results folder with the gradebook as it is at one moment.

    The copy appears only once it is whole and checked. An existing gradebook is never replaced,
    since it may have newer work.
    """
    path = target / GRADEBOOK_FILE
    if path.exists():
        raise GuesskitError(f"{target} has a gradebook already. Give a new folder for the backup.")
    with open_folder(folder) as book:
        try:
            target.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target) as drafts:
                (draft := Path(drafts, GRADEBOOK_FILE)).touch(0o600)  # It may have students' links.
                with closing(sqlite3.connect(draft)) as copy:
                    book.db.backup(copy)
                    is_sound = copy.execute("PRAGMA quick_check").fetchall() == [("ok",)]
                if not is_sound:
                    message = "this gradebook is damaged, so no backup was made. Keep the last one."
                    raise error_at(folder / GRADEBOOK_FILE, None, message)
                draft.rename(path)
        except OSError as error:
            raise error_at(target, None, f"cannot be written ({error.strerror}).") from None
        except sqlite3.OperationalError as error:
            raise error_at(path, None, explain_database_error(error) or str(error)) from None
