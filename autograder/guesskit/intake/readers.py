"""Read the cells of one handed-in file. Its content tells its format; its name only breaks ties."""

import json
import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any

from guesskit._util.text import decode
from guesskit.intake import limits
from guesskit.intake.documents import extract_cells, parses, pdf_text, read_page, word_text
from guesskit.intake.files import Unreadable, refuse_if_large
from guesskit.program.cells import Cell, Files
from guesskit.program.colab_setup import cells_without_setup, without_setup


@dataclass(frozen=True)
class Work:
    cells: list[Cell]
    notes: list[str] = field(default_factory=list)  # what had to be repaired, in plain words
    damaged: bool = False  # part of the work may be lost, so a person should look
    files: Files = field(default_factory=dict)  # those beside it that it may use
    name: str = ""  # its path, with the name that the student gave it
    parts: dict[str, str] = field(default_factory=dict)  # the stage of each part that it imports


_DECODER = json.JSONDecoder(strict=False)  # an editor may leave a raw tab inside a string
_CONFLICT = re.compile(r"^(?:<{7} .*|={7}\n(?s:.*?)^>{7} .*)$", re.MULTILINE)
_STRING_OR_STUMP = re.compile(r'("(?:[^"\\\n]|\\.)*+")|".*\Z')
_PASS = re.compile(r"^✓ (\w{1,100}) +[\d.]+ of [\d.]+ point", re.MULTILINE)


def looks_like_notebook(text: str) -> bool:
    if not re.match(r"\s*\{", text):
        return False
    return any(f'"{key}"' in text for key in ("cells", "worksheets", "nbformat"))


def read_notebook(text: str) -> Work:
    try:
        notebook = _DECODER.decode(text)
    except json.JSONDecodeError as error:
        return _salvage(text, error)
    except (RecursionError, ValueError):  # nested too deeply, or a number too long
        return _salvage(text, None)
    cells = _cells_of(notebook)
    if cells is None:
        raise Unreadable("The file is JSON, but it holds no notebook cells.")
    return Work(cells_without_setup(_cell(n, cell) for n, cell in enumerate(cells, start=1)))


def _cells_of(notebook: Any) -> list[Any] | None:
    if not isinstance(notebook, dict):
        return None
    if isinstance(cells := notebook.get("cells"), list):
        return cells
    if isinstance(sheets := notebook.get("worksheets"), list):  # nbformat 2 and 3
        return [cell for sheet in sheets for cell in _cells_of(sheet) or []]
    return None


def _cell(number: int, cell: Any) -> Cell:
    if not isinstance(cell, dict):
        return Cell(number, "", is_code=False)
    source = _joined(cell.get("source", cell.get("input")))
    count = cell.get("execution_count", cell.get("prompt_number"))
    is_code, passes = cell.get("cell_type", "code") == "code", _passes(cell.get("outputs"))
    return Cell(number, source, is_code, count if type(count) is int else None, passes)


def _passes(outputs: Any) -> tuple[str, ...]:
    """The exercises that the saved output of `check()` shows as passed."""
    texts = []
    for output in outputs if isinstance(outputs, list) else ():
        if isinstance(output, dict):
            data = output.get("data")
            texts.append(data.get("text/plain") if isinstance(data, dict) else output.get("text"))
    lines = (line for text in texts for line in (text if isinstance(text, list) else [text]))
    found = (_PASS.findall(line) for line in lines if isinstance(line, str) and "✓" in line)
    return tuple(sorted({name for names in found for name in names}))


def _joined(source: Any) -> str:
    if isinstance(source, list):
        lines = [line for line in source if isinstance(line, str)]
        # nbformat 2, and some early files of version 3, store lines without their endings.
        bare = not any("\n" in line or "\r" in line for line in lines)
        source = ("\n" if bare else "").join(lines)
    if not isinstance(source, str):
        return ""
    text = source.replace("\r\n", "\n").replace("\r", "\n") if "\r" in source else source
    try:
        text.encode()  # far quicker than the mending, in a cell that holds a picture or a wheel
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def _salvage(text: str, error: json.JSONDecodeError | None) -> Work:
    """Read the cells out of broken JSON. Of a merge conflict, the first side counts."""
    import json_repair

    # json-repair would complete a line that was cut off, and take a Markdown fence for a wrapper.
    mended = _STRING_OR_STUMP.sub(r"\1", _CONFLICT.sub("", text)).replace("`", "\\u0060")
    try:
        found = _cells_of(json_repair.loads(mended, stream_stable=True)) or []
    except (RecursionError, ValueError):
        found = []
    cells, cause = [_cell(n, cell) for n, cell in enumerate(found, start=1)], _damage(text, error)
    while cells and not cells[-1].source:
        cells.pop()
    if not cells:
        raise Unreadable(f"{cause} No cell could be read from it.")
    note = f"{cause} It was read as far as cell {len(cells)}."
    return Work(cells_without_setup(cells), [note], damaged=True)


def _damage(text: str, error: json.JSONDecodeError | None) -> str:
    if re.search(r"^<{7} ", text, re.MULTILINE):
        return "The notebook holds an unresolved merge conflict (<<<<<<<)."
    if error is None:
        return "The notebook's JSON is damaged."
    if error.msg.startswith("Unterminated") or len(text[error.pos :].rstrip("\0 \n")) < 6:
        return "The notebook is cut off: its upload or its saving did not finish."
    return f"The notebook's JSON is damaged at line {error.lineno}."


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
    refuse_if_large(len(data))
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
        return _recovered("a PDF", extract_cells(pdf_text(data)))
    if data.startswith(b"PK\x03\x04"):
        return _recovered("a Word document", extract_cells(word_text(data)))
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
        if cells := extract_cells(text):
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
