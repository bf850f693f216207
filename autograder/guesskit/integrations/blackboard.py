"""Read Blackboard's assignment download and roster, and describe its Grade Center file."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import takewhile

from guesskit.gradebook.lms import (
    Columns,
    GradeColumn,
    Lms,
    RosterFormat,
    UploadFormat,
    title_without,
)
from guesskit.gradebook.people.sheets import Sheet, SheetRow
from guesskit.intake.files import File, unreadable_file
from guesskit.intake.layouts import DownloadLayout, Upload, first_lines, match_paths

_NAME = re.compile(
    r"(?:^|/)(?P<head>[^/]+?)_[^\W\d_]+_(?P<time>\d{4}(?:-\d\d){5})(?:_(?P<file>.+)|\.txt)$"
)


def _uploads(files: list[File]) -> Iterator[Upload]:
    matches = match_paths(_NAME, files)
    # Both halves of `{assignment}_{username}` may hold underscores. A receipt settles it.
    owners = {m["head"]: owner for f, m in matches if not m["file"] and (owner := _owner(f, m))}
    titles = {head.removesuffix(username) for head, (username, _) in owners.items()}
    titles = titles or {_shared_start([match["head"] for _, match in matches])}
    with_files = {(match["head"], match["time"]) for _, match in matches if match["file"]}
    for file, match in matches:
        head, time = match["head"], None
        title = max((t for t in titles if head.startswith(t)), key=len, default=None)
        # The title is stored too, so that the gradebook can end it earlier once it knows more.
        title = title or head[: head.rfind("_") + 1]
        username, name = owners.get(head, (head.removeprefix(title), ""))
        with suppress(ValueError):
            time = datetime.strptime(match["time"], "%Y-%m-%d-%H-%M-%S")
        if match["file"]:
            yield Upload(file, username, name, match["file"], time, assignment=title)
        elif (head, match["time"]) not in with_files:
            empty = unreadable_file(file.path, "This attempt has a receipt, but no file.")
            yield Upload(empty, username, name, "", time, assignment=title)


def _shared_start(heads: list[str]) -> str:
    """Return the words that all the file names begin with, which are the assignment's title."""
    columns = zip(*(head.split("_")[:-1] for head in heads), strict=False)
    return "".join(f"{words[0]}_" for words in takewhile(lambda w: len(set(w)) == 1, columns))


def _owner(receipt: File, match: re.Match[str]) -> tuple[str, str] | None:
    """Return the username and name in a receipt's `Name: Ada Byron (abyron)`, in any language."""
    for name, username in re.findall(
        r"[:\uff1a] *(.*?) *\(([^()]+)\) *$", first_lines(receipt), re.M
    ):
        if match["head"].endswith(f"_{username}"):
            return username, name
    return None


def _recognise(rows: list[SheetRow], columns: Columns) -> Columns | None:
    has_column_id = any(re.search(r"\|\s*\d+\s*$", cell) for cell in rows[0].cells)
    return columns if "username" in columns and has_column_id else None


def _column(sheet: Sheet, _: list[SheetRow], column: int) -> GradeColumn:
    """Read a column's maximum and display format from a heading's `[Total Pts: 20 Percentage]`.

    The format matters because Blackboard reads uploaded grades the way the column is shown.
    """
    match = re.search(r"\[[^\[\]]*?(\d[\d.,]*)([^\[\]]*)\][^\[\]]*$", sheet.header[column])
    maximum, shown = match.groups() if match else ("", "")
    if re.search(r"(?i)letter|text|complete", shown):
        unfit = "is not shown as a number. Set its display to Score, and download it again."
        return GradeColumn(sheet.header.line, unfit=unfit)
    return GradeColumn(
        sheet.header.line, maximum, bool(re.search(r"(?i)p(?:er|our|or|ro)[cz]ent|%", shown))
    )


BLACKBOARD = Lms(
    # The extra files are the receipts.
    DownloadLayout("Blackboard", _uploads, is_extra=lambda file: bool(_NAME.search(file.path))),
    id_kind="username",
    roster=RosterFormat(_recognise),
    upload=UploadFormat(
        id_kinds={"username"},
        id_columns="`Username`",
        title=title_without(r"\s*(?:\[[^\[\]]*\])?\s*\|\s*\d+$"),
        column=_column,
        untitled="has no column id (|12345), so Blackboard would make a new text column of it. "
        "Create the column in Blackboard, and download the gradebook again.",
    ),
)
