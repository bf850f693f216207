"""`guesskit check --watch`: check again on every save.

It polls by name. That sees an editor's save by rename, and works on network and shared drives.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rich.console import Console

from guesskit._util.errors import GuesskitError
from guesskit.student.check import check_file, file_to_check
from guesskit.student.folder import code_files
from guesskit.student.output import say

_POLL_SECONDS = 0.15

Stamps = dict[Path, tuple[int, int, int]]


def check_every_save(place: Path, chosen: Path | None) -> None:
    """Watch a file, or whichever file of a folder is saved, until Ctrl-C."""
    with suppress(KeyboardInterrupt):
        for file in _saves(place, chosen):
            Console(force_jupyter=False).clear()
            say(f"{file}, at {time.strftime('%H:%M:%S')}\n")
            try:
                check_file(file, chosen)
            except GuesskitError as error:  # the next save may mend it
                say(str(error))
            say("\nWatching. Save to check again; press Ctrl-C to stop.")
    say("\nStopped watching.")


def _saves(place: Path, chosen: Path | None) -> Iterator[Path]:
    checked = previous = _stamps(place)
    yield file_to_check(place, chosen)
    while True:
        time.sleep(_POLL_SECONDS)
        now = _stamps(place)
        # A file that is still growing, or is empty or gone, is in the middle of being saved.
        saved = [p for p, stamp in now.items() if stamp == previous.get(p) != checked.get(p)]
        previous = now
        if saved:
            checked = checked | {path: now[path] for path in saved}
            yield max(saved, key=now.__getitem__)


def _stamps(place: Path) -> Stamps:
    stamps = {}
    for path in code_files(place) if place.is_dir() else [place]:
        with suppress(OSError):
            if (status := path.stat()).st_size:
                stamps[path] = status.st_mtime_ns, status.st_size, status.st_ino
    return stamps
