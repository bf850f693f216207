"""Open the gradebook in an output folder, whichever version wrote it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from guesskit.gradebook.database import (
    GRADEBOOK_FILE,
    VERSION,
    connected,
    create_tables,
    transaction,
    version_of,
)
from guesskit.gradebook.lms import Lms
from guesskit.gradebook.store import Gradebook


@contextmanager
def open_gradebook(
    folder: Path, systems: Sequence[Lms], create: bool = False
) -> Iterator[Gradebook]:
    path = folder / GRADEBOOK_FILE
    with connected(folder, create) as connection:
        if version_of(connection, path) != VERSION:
            with transaction(connection, "BEGIN IMMEDIATE"):
                version = version_of(connection, path)  # another process may have been first
                if not version:
                    create_tables(connection)
                elif version < VERSION:
                    from guesskit.gradebook.migration import migrate

                    migrate(connection, path, version, systems)
        yield Gradebook(connection, folder)
