"""Read a table as people save it: as CSV with any separator and encoding, or as an .xlsx workbook.

Titles and empty rows around the table are skipped.
"""

import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice, product
from pathlib import Path

from guesskit._util.errors import GuesskitError, error_at
from guesskit._util.text import guess_encoding
from guesskit._util.words import join_names

_SEPARATORS = ",;\t|"
_TITLE_LINES = 30  # how far down a header is looked for


@dataclass(frozen=True)
class SheetRow:
    """A row of a table. Indexing gives a stripped cell, or "" for a column that it lacks."""

    line: int
    cells: list[str]
    text: str  # as it stands in the file, with its line ending

    def __getitem__(self, column: int | None) -> str:
        return self.cells[column].strip() if column is not None and column < len(self.cells) else ""

    @property
    def headings(self) -> list[str]:
        return [normalize_heading(cell) for cell in self.cells]


@dataclass(frozen=True)
class Sheet:
    """A table, with what is needed to write it back in the form that it came in."""

    path: Path
    header: SheetRow
    rows: list[SheetRow]  # without the empty ones
    separator: str
    encoding: str  # It writes a byte order mark if the file had one.
    is_workbook: bool  # A workbook is written back as CSV.
    # These notes are for the user, such as on an encoding that was assumed.
    notes: list[str] = field(default_factory=list)

    def with_values(self, values: dict[int, dict[int, str]], kept: list[int]) -> bytes:
        """Return the header and the rows in `values`, with only the `kept` columns.

        `values` has the new cells, by line and column. Every other cell keeps its text.
        """
        is_whole = len(kept) == len(self.header.cells)
        texts = [
            row.text
            if is_whole and not values.get(row.line)
            else self._rewritten(row, values.get(row.line, {}), kept)
            for row in [self.header, *self.rows]
            if row is self.header or row.line in values
        ]
        return "".join(texts).encode(self.encoding, errors="surrogateescape")

    def _rewritten(self, row: SheetRow, values: dict[int, str], kept: list[int]) -> str:
        old = row.cells + [""] * len(self.header.cells)
        cells = [values.get(index, old[index]) for index in kept]
        all_quoted = self.header.text.count('"') >= 2 * len(self.header.cells)
        out = io.StringIO()
        csv.writer(
            out,
            delimiter=self.separator,
            quoting=csv.QUOTE_ALL if all_quoted else csv.QUOTE_MINIMAL,
        ).writerow(cells)
        return out.getvalue().removesuffix("\r\n") + row.text[len(row.text.rstrip("\r\n")) :]


def normalize_heading(heading: str) -> str:
    """Return a heading in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).casefold())


def read_sheet(
    path: Path,
    data: bytes,
    header_score: Callable[[list[SheetRow]], int],
    encoding: str | None = None,
) -> Sheet | None:
    """Return the table in a file, or None if no header row is found.

    `header_score` rates how well some rows fit a table whose header is the first of them. The
    sheet, the separator and the header line with the best score are taken. `encoding` is from
    `--encoding`; without it, the encoding is detected.
    """
    is_workbook = data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
    if is_workbook:
        texts, encoding, notes = _sheets_as_csv(path, data), "utf-8", list[str]()
    else:
        text, encoding, notes = _decode(path, data, encoding)
        texts = {"": text}
    found = {}
    for title, separator in product(texts, "," if is_workbook else _SEPARATORS):
        rows = list(islice(_rows(path, texts[title], separator, strict=False), _TITLE_LINES + 1))
        for index, row in enumerate(rows):
            if score := header_score(rows[index:]):
                found[title, separator, row.line] = score, sum(map(bool, row.cells))
    if not found:
        return None
    title, separator, line = best = max(found, key=found.__getitem__)
    if others := {key[0] for key in found if found[key][0] == found[best][0]} - {title}:
        message = (
            f"the sheets `{title}` and `{min(others)}` both list students. Hide or remove one."
        )
        raise error_at(path, None, message)
    header, *rows = [r for r in _rows(path, texts[title], separator, strict=True) if r.line >= line]
    return Sheet(path, header, rows, separator, encoding, is_workbook, notes)


def _decode(path: Path, data: bytes, given: str | None) -> tuple[str, str, list[str]]:
    """Return a file's text, its encoding, and a note if that encoding is only assumed."""
    encoding, is_sure = (given, True) if given else guess_encoding(data)
    try:  # A byte that a detected encoding lacks is written back as it was.
        text = data.decode(encoding, errors="strict" if given else "surrogateescape")
    except LookupError:
        message = f"There is no encoding `{given}`. Give one such as utf-8, cp1252 or mac_roman."
        raise GuesskitError(message) from None
    except UnicodeError:
        message = "this file is cut off or damaged. Export it again."
        message = f"this file is not in {given}. Give another --encoding." if given else message
        raise error_at(path, None, message) from None
    notes = []
    if not is_sure:
        words = re.findall(r"\w*[^\0-\x7f]+\w*", data.decode(encoding, errors="replace"))
        examples = join_names(list(dict.fromkeys(words))[:3], code=True)
        notes.append(
            f"The encoding of {path.name} is unclear, so {encoding} was assumed, which gives "
            f"{examples}. If that is misspelt, save the file as UTF-8. Or name its encoding, "
            "such as cp1252, cp1250 or mac_roman, with --encoding."
        )
    return text.lstrip("\ufeff").rstrip("\x1a"), encoding, notes


def _rows(path: Path, text: str, separator: str, strict: bool) -> Iterator[SheetRow]:
    """Yield the rows that are not empty. At a broken row, stop, or raise an error if `strict`."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.StringIO(text, newline=""):
            taken.append(line)
            yield line

    csv.field_size_limit(max(len(text), csv.field_size_limit()))  # A cell may hold an essay.
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for cells in reader:
            raw = "".join(taken)
            if strict and len(taken) > 1 and not _quotes_close(raw, separator):
                raise csv.Error("a quotation mark is not closed")
            if any(cell.strip() for cell in cells):
                yield SheetRow(number, cells, raw)
            number += len(taken)
            taken.clear()
    except csv.Error as error:
        if strict:
            raise error_at(path, number, f"this row cannot be read: {error}.") from None


def _quotes_close(raw: str, separator: str) -> bool:
    """Return whether a row's quotes are closed. An open one would swallow the rows below it."""
    end = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]|"")*+" *|[^"\r\n{end}][^\r\n{end}]*+|)'
    return re.fullmatch(rf"{cell}(?:{end}{cell})*+[\r\n]*", raw) is not None


def _sheets_as_csv(path: Path, data: bytes) -> dict[str, str]:
    """Return the sheets of a workbook that are not hidden, as CSV text by title."""
    import openpyxl

    warnings.filterwarnings("ignore", module="openpyxl")  # Its warnings are about styles.
    try:
        book = openpyxl.load_workbook(io.BytesIO(data), data_only=True)
    except Exception:  # openpyxl passes on whatever its zip and XML readers raise.
        message = "this file cannot be read as an .xlsx workbook. Save or export it as CSV."
        raise error_at(path, None, message) from None
    found = {}
    for sheet in (sheet for sheet in book.worksheets if sheet.sheet_state == "visible"):
        out = io.StringIO()
        csv.writer(out).writerows(map(_text, row) for row in sheet.iter_rows(values_only=True))
        found[sheet.title] = out.getvalue()
    return found


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)
