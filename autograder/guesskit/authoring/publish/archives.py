"""Write a zip file whole or not at all, with bytes that depend on its contents alone."""

import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import Content


def write_zip(path: Path, files: Mapping[str, Content], programs: Collection[str] = ()) -> Path:
    """Write `files`, which maps names to contents, as a zip archive at `path`.

    A content that is a `Path` is copied in small pieces. Files named in `programs` are executable.
    """
    with replacing(path) as draft, ZipFile(draft, "w") as archive:
        for name, content in files.items():
            entry = zip_entry(name, mode=0o100755 if name in programs else 0o100644)
            if isinstance(content, Path):
                with content.open("rb") as source, archive.open(entry, "w") as target:
                    shutil.copyfileobj(source, target)
            else:
                archive.writestr(entry, content)
    return path


def zip_entry(name: str, method: int = ZIP_DEFLATED, mode: int = 0o100644) -> ZipInfo:
    """Return an entry that is the same at any time and on any system."""
    entry = ZipInfo(name)
    entry.create_system, entry.compress_type, entry.external_attr = 3, method, mode << 16
    return entry


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path to write to, and move that file to `path` if the block succeeds."""
    draft = path.with_name(f".{path.name}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        message = f"Cannot write {path} ({error.strerror}). Name another place."
        raise GuesskitError(message) from None
    finally:
        with suppress(OSError):
            draft.unlink()
