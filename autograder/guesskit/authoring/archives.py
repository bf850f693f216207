"""Write a zip file whole or not at all, with bytes that depend on its contents alone."""

import io
import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path

from guesskit.atomic import write_whole
from guesskit.errors import GuesskitError

_PLAIN_FILE = 0o100644 << 16
_PROGRAM = 0o100755 << 16


def write_zip(path: Path, files: Mapping[str, bytes], programs: Collection[str] = ()) -> Path:
    """`programs` names the files that are to be executable."""
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3
            entry.external_attr = _PROGRAM if name in programs else _PLAIN_FILE
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, [zipped.getvalue()])
    except OSError as error:
        message = f"Cannot write {path} ({error.strerror}). Name another place."
        raise GuesskitError(message) from None
    return path
