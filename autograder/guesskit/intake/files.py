"""List the files in a folder or a zip. Zips are read in memory: no entry is ever written out."""

import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from guesskit._util.text import detect_zip_name_encoding
from guesskit.intake import limits

_CLUTTER = {
    *("__MACOSX", "__pycache__", "site-packages", "node_modules", "course_pack"),
    *("Thumbs.db", "desktop.ini", ".DS_Store", ".ipynb_checkpoints", ".virtual_documents"),
    *(".git", ".gitkeep", ".gitignore", ".venv", "venv", ".idea", ".vscode", ".pytest_cache"),
}
_BROKEN_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


class Unreadable(Exception):
    """No work can be read from a file. The message tells the student and the instructor why."""


@dataclass(frozen=True)
class File:
    """A file on disk or in a zip, whose bytes are loaded only when they are needed."""

    path: str  # It has forward slashes and no `..`. A file in a zip has one like `ann.zip/a.py`.
    load: Callable[[], bytes]  # It ignores the limit on size, and may raise Unreadable.
    size: int = 0  # 0 if it is not known

    def read(self) -> bytes:
        refuse_if_large(self.size)
        return self.load()

    @property
    def name(self) -> str:
        """Return the last part of the path, such as `a.py`."""
        return self.path.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.path).suffix.lower()


def refuse_if_large(size: int) -> None:
    if size > limits.FILE_BYTES:
        raise Unreadable(
            f"The file is {size / limits.MB:,.0f} MB, over the limit of "
            f"{limits.FILE_BYTES // limits.MB} MB. Clearing a notebook's outputs makes it smaller."
        )


def unreadable_file(path: str, reason: str) -> File:
    """Return a file whose `read` raises `Unreadable` with this reason."""

    def read() -> bytes:
        raise Unreadable(reason)

    return File(path, read)


def file_on_disk(path: Path, shown_as: str) -> File:
    size = 0
    with suppress(OSError):
        size = path.stat().st_size
    return File(clean_path(shown_as), partial(_read_file, path), size)


def list_folder(folder: Path, skip: Callable[[Path], bool], prefix: str = "") -> Iterator[File]:
    """Yield each file below a folder, with `prefix` before its path, but no clutter or `skip` path.

    A link or an empty folder becomes an unreadable file, so that its owner is still seen.
    """
    own_path = clean_path(prefix) + "/"
    try:
        paths = [p for p in sorted(folder.iterdir()) if not is_clutter(p.name) and not skip(p)]
    except OSError as error:
        yield unreadable_file(own_path, f"The folder cannot be read ({error.strerror}).")
        return
    if not paths and prefix:
        yield unreadable_file(own_path, "The folder is empty.")
    for path in paths:
        name = clean_path(prefix + path.name)
        if path.is_symlink():  # It could lead to the reference, or to another student's work.
            yield unreadable_file(name, "The file is a link, and links are not followed.")
        elif path.is_dir():
            yield from list_folder(path, skip, name + "/")
        else:
            yield file_on_disk(path, name)


def list_zip(archive: zipfile.ZipFile) -> list[File]:
    """Return a zip's files, without clutter. An empty folder is listed, so its owner is seen."""
    files, folders = [], set()
    for entry, name in zip(archive.infolist(), _entry_names(archive), strict=True):
        path = clean_path(name)
        if path and not any(map(is_clutter, path.split("/"))):
            if entry.filename.endswith(("/", "\\")):
                folders.add(path + "/")
            else:
                files.append(File(path, partial(_read_entry, archive, entry), entry.file_size))
    paths = sorted({*folders, *(file.path for file in files)})  # A folder precedes its files.
    for path, following in zip(paths, [*paths[1:], ""], strict=False):
        if path in folders and not following.startswith(path):
            files.append(unreadable_file(path, "The folder is empty."))
    return sorted(files, key=lambda file: file.path)


def unpack_file(file: File) -> Iterator[tuple[File, bytes | Unreadable]]:
    """Yield the file, or each file inside it if it is a zip, with its bytes or its error."""
    unpacked = count = 0

    def visit(file: File, depth: int) -> Iterator[tuple[File, bytes | Unreadable]]:
        nonlocal unpacked, count
        try:
            data = file.read()
            unpacked += len(data)
            inside = _files_inside(file, data, depth)
        except Unreadable as error:
            yield file, error
            return
        if inside is None:
            yield file, data
        count += len(inside or [])
        for inner in inside or []:
            if count > limits.FILES:
                raise Unreadable(f"The zip holds over {limits.FILES:,} files, which is the limit.")
            if unpacked > limits.UNPACKED_BYTES:
                limit = limits.UNPACKED_BYTES // limits.MB
                raise Unreadable(f"The zip unpacks to over {limit} MB, which is the limit.")
            yield from visit(inner, depth + 1)

    try:
        yield from visit(file, 0)
    except Unreadable as error:
        yield file, error


def _files_inside(file: File, data: bytes, depth: int) -> list[File] | None:
    """Return the files in a zip. Return None for any other file, including a Word document."""
    if not data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return None
    if file.suffix == ".whl":  # Its modules may have the names of the course's files.
        raise Unreadable("The file is a package to install. Hand in your own files.")
    archive = open_zip(data)
    if "word/document.xml" in archive.namelist():
        return None
    if depth >= limits.NESTING:
        raise Unreadable(f"Zips are nested over {limits.NESTING} deep here, which is the limit.")
    if not (files := list_zip(archive)):
        raise Unreadable("The zip is empty.")
    return [replace(inner, path=f"{file.path}/{inner.path}") for inner in files]


def open_zip(data: bytes) -> zipfile.ZipFile:
    if data.count(b"PK\x01\x02") > limits.ZIP_ENTRIES:  # Its index could fill the memory.
        raise Unreadable(f"The zip holds over {limits.ZIP_ENTRIES:,} entries, which is the limit.")
    try:
        return zipfile.ZipFile(io.BytesIO(data))
    except _BROKEN_ZIP:
        raise Unreadable("The zip is damaged or cut off.") from None


def _read_entry(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    if entry.flag_bits & 1:
        raise Unreadable("The zip is locked with a password.")
    # With any other method, zipfile does not stop unpacking at the size that it is asked for.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("The zip uses an unusual compression. Zip it again, with Deflate.")
    try:
        with archive.open(entry) as stream:
            return stream.read(entry.file_size + 1)
    except _BROKEN_ZIP:
        raise Unreadable("The file is damaged inside its zip.") from None


def clean_path(name: str) -> str:
    """Return a relative path in composed Unicode, with forward slashes and without `.` or `..`."""
    name = name.encode("utf-8", errors="replace").decode()  # The name may not be valid Unicode.
    parts = re.split(r"[/\\]", unicodedata.normalize("NFC", name))
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def _entry_names(archive: zipfile.ZipFile) -> list[str]:
    """Return the entries' names. One without the UTF-8 flag is in the sender's code page."""
    entries = archive.infolist()
    raw = {e: e.filename.encode("cp437", "replace") for e in entries if not e.flag_bits & 0x800}
    sample = b"\n".join(name for name in raw.values() if not name.isascii())
    encoding = detect_zip_name_encoding(sample)
    return [raw[e].decode(encoding, "replace") if e in raw else e.filename for e in entries]


def is_clutter(name: str) -> bool:
    """Return whether a name is no student's work. A release's wheel lies among the lessons."""
    is_our_wheel = name.startswith("guesskit-") and name.endswith(".whl")
    return name in _CLUTTER or name.startswith(("._", "~$", ".~")) or is_our_wheel


def _read_file(path: Path) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise Unreadable("This is not an ordinary file.")
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(f"The file cannot be read ({error.strerror}).") from None
