"""Read the cells of one handed-in file. Its content tells its format; its name only breaks ties."""

import re
from pathlib import PurePosixPath

from guesskit._util.text import decode
from guesskit.intake import limits
from guesskit.intake.documents import cells_in, parses, pdf_text, read_page, word_text
from guesskit.intake.notebooks import looks_like_notebook, read_notebook
from guesskit.intake.work import Unreadable, Work
from guesskit.program.cells import Cell
from guesskit.program.colab_setup import cells_without_setup, without_setup

_OTHER_FORMATS = {
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "a picture",
    (b"\x1f\x8b", b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ", b"BZh9"): "an archive, but not a zip",
    (b"L\0\0\0\x01\x14", b"book\0\0\0\0mark", b"[InternetShortcut]"): "a shortcut to a file",
    (b"{\\rtf", b"\xd0\xcf\x11\xe0"): "a word processor's document",
}
_PAGE = re.compile(r"\s*<(?:!|\?xml|(?:html|head|body|meta|div|pre|p)\b)", re.IGNORECASE)
_ADVICE = "Hand in the notebook (.ipynb) itself."


def read_work(name: str, data: bytes) -> Work:
    """The file's cells, with their source as the student left it. Raises `Unreadable`."""
    limits.refuse_if_large(len(data))
    work = _read(PurePosixPath(name).suffix.lower(), data)
    if len(work.cells) > limits.CELLS:
        raise Unreadable(f"The file has {len(work.cells):,} cells; the limit is {limits.CELLS:,}.")
    size = sum(len(cell.source) for cell in work.cells if cell.is_code)
    if size > limits.CODE_CHARACTERS:
        raise Unreadable(
            f"The file has {size:,} characters of code; the limit is {limits.CODE_CHARACTERS:,}."
        )
    return work


def _read(suffix: str, data: bytes) -> Work:
    if data.startswith(b"%PDF-"):
        return _recovered("a PDF", cells_in(pdf_text(data)))
    if data.startswith(b"PK\x03\x04"):
        return _recovered("a Word document", cells_in(word_text(data)))
    for marks, kind in _OTHER_FORMATS.items():
        if data.startswith(marks):
            raise Unreadable(f"The file is {kind}. {_ADVICE}")
    # A BOM is left over where an editor added a second one, and zeros where a disk ran full.
    text = decode(data).lstrip("\ufeff").rstrip("\0")
    if not text.strip():
        raise Unreadable("The file is empty.")
    if looks_like_notebook(text):
        return read_notebook(text)
    if _PAGE.match(text):
        return _read_page(text)
    if "\0" not in text:
        text = without_setup(text)
        if suffix == ".py" or _is_script(text):
            return Work([Cell(0, text)])
        if cells := cells_in(text):
            return _recovered("plain text", cells)
    raise Unreadable(f"The file is neither a notebook nor a Python script. {_ADVICE}")


def _read_page(html: str) -> Work:
    text, cells = read_page(html)
    if looks_like_notebook(text):  # the notebook's own JSON, shown in a browser
        return read_notebook(text)
    return _recovered("a web page", cells_without_setup(cells))


def _is_script(text: str) -> bool:
    """Whether it is Python under another name, such as shapes.py.txt."""
    if len(text) > limits.CODE_CHARACTERS or not re.search(r"^def \w+\(", text, re.MULTILINE):
        return False
    return parses(text)


def _recovered(kind: str, cells: list[Cell]) -> Work:
    if not cells:
        raise Unreadable(f"The file is {kind} with no code that can be read. {_ADVICE}")
    note = f"The file is {kind}, not a notebook: some of its code may be missing or misread."
    return Work(cells, [note], damaged=True)
