"""Find the Python code in a Markdown cell, a web page, a PDF or a Word document.

The library for each format is imported only when a file needs it.
"""

import io
import re
import subprocess
import sys

from guesskit._util import parsing
from guesskit.intake import limits
from guesskit.intake.files import Unreadable, open_zip, refuse_if_large
from guesskit.program.cells import Cell
from guesskit.sandbox import kills

_DEFINITION = re.compile(r"(?:def +(\w+) *\(|class +(\w+) *[(:])")
_SETUP = re.compile(r"(?:import +\w|from +[\w.]+ +import |[A-Za-z_]\w* *= )")
_PROMPT = re.compile(r"^ *(?:In *)?\[[ \d*]*\]:", re.MULTILINE)
_FENCE = re.compile(r" *(?:```|~~~)")
_LONGEST_STATEMENT = 40  # lines
# This undoes what word processors and web editors do to the characters that were typed.
_AS_TYPED = str.maketrans(
    {"\xa0": " ", "\u200b": "", "\u201c": '"', "\u201d": '"', "\u2018": "'", "\u2019": "'"}
    | {"\ufb01": "fi", "\ufb02": "fl", "\ufb00": "ff", "\u2423": " ", "\f": "\n", "\0": ""}
)
# These HTML classes mark a code cell in nbconvert, JupyterLab, Notebook 6 and Colab.
_EDITORS = ["hl-ipython3", "hl-python", "cm-content", "CodeMirror-code", "view-lines"]
_BLOCKS = ["p", "div", "pre", "li", "tr", "h1", "h2", "h3", "h4"]
_EDGE = "\x1e"  # It marks the edges of HTML blocks. Edges that meet make one line break.


def defined_name(code: str) -> str | None:
    """Return the name of the function or class with which a block of code begins, if any."""
    match = _DEFINITION.match(code)
    return match and (match[1] or match[2])


def code_blocks(text: str) -> dict[int, str]:
    """Return each definition, import and assignment, unindented, by its first line's index."""
    text = _PROMPT.sub(lambda prompt: " " * len(prompt[0]), text.translate(_AS_TYPED))
    lines = text.expandtabs(4).split("\n")
    blocks, start = {}, 0
    while start < len(lines):
        if _DEFINITION.match(lines[start].lstrip()):
            block = _read_definition(lines, start)
        else:
            block = _read_statement(lines, start) if _SETUP.match(lines[start].lstrip()) else []
        if block:
            blocks[start] = "\n".join(block)
        start += len(block) or 1
    return blocks


def extract_cells(text: str) -> list[Cell]:
    """Return a cell for each block of code, or no cells if the text defines nothing."""
    blocks = list(code_blocks(text[: limits.CODE_CHARACTERS]).values()) if "def" in text else []
    if not any(map(defined_name, blocks)):
        return []
    return [Cell(number, block) for number, block in enumerate(blocks, start=1)]


def _read_definition(lines: list[str], start: int) -> list[str]:
    """Return the lines of the function or class that begins at `start`, unindented."""
    margin = _indent(lines[start])
    block = [lines[start][margin:]]
    in_string = False
    for index in range(start + 1, len(lines)):
        line = lines[index]
        continues = not line.strip() or _indent(line) > margin or line.lstrip()[0] in ")#"
        if _FENCE.match(line) or not (continues or in_string):
            break
        if index == start + 1 and _is_clipped_docstring(lines, index):
            line = line.rstrip('"\\ ') + ' """'
        in_string ^= line.count('"""') % 2 == 1
        block.append(line[min(margin, _indent(line)) :])
    while not block[-1].strip() or block[-1].startswith("#"):
        block.pop()
    return block


def _is_clipped_docstring(lines: list[str], index: int) -> bool:
    """Return whether printing cut this docstring off at the page's edge, which loses no code."""
    if not lines[index].lstrip().startswith('"""') or lines[index].count('"""') > 1:
        return False
    for line in lines[index + 1 : index + _LONGEST_STATEMENT]:
        if line.strip() and _indent(line) <= _indent(lines[index - 1]):
            return True
        if '"""' in line:
            return False
    return True


def _read_statement(lines: list[str], start: int) -> list[str]:
    block = [lines[start].lstrip()]
    for line in lines[start + 1 : start + _LONGEST_STATEMENT]:
        code = "".join(block)
        if sum(map(code.count, "([{")) <= sum(map(code.count, ")]}")):
            break
        block.append(line)
    return block if is_python("\n".join(block)) else []


def is_python(code: str) -> bool:
    try:
        parsing.parse(code)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def read_web_page(html: str) -> tuple[str, list[Cell]]:
    """Return the text and the code of a notebook's HTML export, a saved tab or an LMS text box."""
    from bs4 import BeautifulSoup, ParserRejectedMarkup

    try:
        page = BeautifulSoup(html, "html.parser", preserve_whitespace_tags={"body", *_BLOCKS})
    except ParserRejectedMarkup:
        raise Unreadable("The file is a damaged web page. Hand in the notebook.") from None
    for tag in page("title"):
        tag.clear()
    for tag in page("br"):
        tag.append("\n")
    for tag in page(_BLOCKS):
        tag.insert(0, _EDGE)
        tag.append(_EDGE)
    editors = [tag for tag in page("div", class_=_EDITORS) if not tag.find_parent(class_=_EDITORS)]
    sources = (_break_lines(tag.get_text()) for tag in editors)
    cells = [Cell(number, source) for number, source in enumerate(sources, start=1)]
    text = _break_lines(page.get_text())
    return text, cells or extract_cells(text)


def _break_lines(text: str) -> str:
    text = text.replace("\xa0", " ").replace("\u200b", "")
    return re.sub(f"\n?{_EDGE}+", "\n", text).strip("\n")


def pdf_text(data: bytes) -> str:
    """Return a PDF's text. A separate process reads it, since a broken PDF can hang the reader."""
    command = [sys.executable, "-P", "-m", __name__]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=limits.PDF_SECONDS)
    except subprocess.TimeoutExpired:
        raise Unreadable(f"The PDF took over {limits.PDF_SECONDS} s to read.") from None
    if done.returncode in kills.STATUSES:
        kills.note_kill()
    if done.returncode:
        raise Unreadable("The file is a PDF that is damaged or locked. Hand in the notebook.")
    return done.stdout.decode("utf-8", errors="replace")


def word_text(data: bytes) -> str:
    """Return the text of a Word document's paragraphs, in tables too. Refuse any other zip."""
    import docx

    with open_zip(data) as archive:
        if "word/document.xml" not in archive.namelist():
            raise Unreadable("The file is a zip archive. Unpack it, and use the notebook in it.")
        refuse_if_large(sum(entry.file_size for entry in archive.infolist()))
    try:
        text = "\n".join(p.text for p in docx.Document(io.BytesIO(data)).element.xpath("//w:p"))
    except Exception:  # python-docx passes on whatever zipfile and lxml raise.
        raise Unreadable("The file is a damaged Word document. Hand in the notebook.") from None
    return text.replace(" – ", " - ")  # Word's AutoCorrect turns a minus into a dash.


def _print_pdf() -> None:
    if sys.platform == "linux":
        from guesskit.sandbox.linux.privileges import die_with_parent

        die_with_parent()
    from pypdf import PdfReader

    for page in PdfReader(io.BytesIO(sys.stdin.buffer.read())).pages:
        if "/Contents" in page:
            text = page.extract_text(extraction_mode="layout", layout_mode_space_vertically=False)
            sys.stdout.buffer.write(text.encode("utf-8", errors="replace") + b"\n")


if __name__ == "__main__":
    _print_pdf()
