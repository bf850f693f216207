"""Read Canvas's submissions download and gradebook export, and describe its upload format."""

import re
from collections.abc import Iterator

from guesskit.course.model import Stage
from guesskit.gradebook.lms import (
    Columns,
    FeedbackFormat,
    GradeColumn,
    Lms,
    RosterFormat,
    UploadFormat,
    title_without,
)
from guesskit.gradebook.people.sheets import Sheet, SheetRow
from guesskit.gradebook.storage.records import Student
from guesskit.intake.files import File
from guesskit.intake.layouts import DownloadLayout, Upload, match_paths

_NAME, _NUMBERED_TEAM = (
    re.compile(
        r"(?:^|/)(?:(?P<anon_late>LATE_)?anon_(?P<anon>[A-Za-z0-9]+)"
        rf"|(?P<name>[^/\s]*?{number})_(?P<late>LATE_|late_)?(?P<id>\d+))"
        r"_(?:(?P<serial>\d+)_(?P<file>.+)|(?P<typed>text\.html|link\.html))$"
    )
    for number in ("", r"_\d\d?")
)


def _named(files: list[File]) -> Iterator[Upload]:
    """Yield the files that are named like `byronada_LATE_1042_9001_game.ipynb`."""
    matches, of_teams = match_paths(_NAME, files), match_paths(_NUMBERED_TEAM, files)
    stems = {match["name"].rpartition("_")[0] for _, match in of_teams if match["name"]}
    if len(stems) == 1 and 1 < len(matches) == len({match["serial"] for _, match in of_teams}):
        matches = of_teams  # The names end in numbers, as in team_1_501_9001_a.py.
    ids, names = ({match[part] for _, match in matches} for part in ("id", "name"))
    if len(ids) < 0.9 * len(names):
        return  # A number that people share is not an id, as in ada_2026_09_shapes.ipynb.
    for file, match in matches:
        original = match["file"] or match["typed"]
        repeat = re.search(r"-(\d{1,3})(?=\.\w+$)", original)
        yield Upload(
            file,
            match["id"] or f"anon_{match['anon']}",
            match["name"] or "",
            original.replace(f"{repeat[0]}.", ".") if repeat else original,
            serial=(int(match["serial"]), int(repeat[1]) if repeat else 0) if match["file"] else (),
            late=bool(match["late"] or match["anon_late"]),
        )


def _uploads(files: list[File]) -> Iterator[Upload]:
    uploads = list(_named(files))
    # Canvas puts all files in one folder, so ada/hw_1_2_a.py and bob/hw_1_2_a.py do not fit.
    homes = {u.file.path.partition(f"_{u.student}_")[0].rpartition("/")[0] for u in uploads}
    if len(homes) <= max(1, len({upload.student for upload in uploads}) // 2):
        yield from uploads


def _recognise(rows: list[SheetRow], columns: Columns) -> Columns | None:
    header = set(rows[0].headings)
    if {"canvasuserid", "userid"} <= header:  # This is the roster of a set of groups.
        own = {"canvas": "canvasuserid", "number": "userid"}
        own |= {"group_id": "canvasgroupid"} if "canvasgroupid" in header else {}
        others = {kind: index for kind, index in columns.items() if kind != "id"}
        return others | {kind: rows[0].headings.index(heading) for kind, heading in own.items()}
    is_named = "student" in header or rows[0].headings[:3] == ["lastname", "firstname", "id"]
    if is_named and "id" in header and {"section", "sisuserid", "sisloginid"} & header:
        return {"canvas" if kind == "id" else kind: index for kind, index in columns.items()}
    return None


def _is_student_view(student: Student) -> bool:
    return student.name in ("Student, Test", "Test Student") and "number" not in student.ids


def _maximum(sheet: Sheet, _: list[SheetRow], column: int) -> GradeColumn:
    rows = [row for row in sheet.rows if "pointspossible" in row.headings]
    return GradeColumn(rows[0].line, rows[0][column]) if rows else GradeColumn()


def _entry(path: str, _: Stage) -> str | None:
    """Return the name of a student's own upload, by which Canvas places their feedback."""
    name = next((part for part in path.split("/") if _NAME.search(part)), "")
    match = _NAME.search(name)
    return name if match and match["serial"] else None


CANVAS = Lms(
    DownloadLayout("Canvas", _uploads),
    id_kind="canvas",
    feedback=FeedbackFormat(
        "Give it to Canvas's `Re-Upload Submissions`.", _entry, in_their_file=True
    ),
    marks_all_late=True,
    teams_under_member=True,
    roster=RosterFormat(
        _recognise,
        headings={
            "id": ("id", "userid", "canvasid", "canvasuserid"),
            "username": ("username", "sisloginid"),
            "number": ("sisuserid",),
        },
        not_students=("pointspossible", "muted", "manualposting"),
        is_test_student=_is_student_view,
    ),
    upload=UploadFormat(
        id_kinds={"canvas", "id", "number", "username"},
        id_columns="`Student` and `ID`",
        title=title_without(r"\s*\(\d+\)$"),
        column=_maximum,
        keeps=lambda heading: heading in ("integrationid", "rootaccount"),
    ),
)
