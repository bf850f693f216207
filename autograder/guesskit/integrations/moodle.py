"""Read Moodle's download and its grading worksheet, and describe what it takes back.

Moodle translates the worksheet, but its columns keep their order: identifier, name, other ids,
status, [with overrides: opening, deadline, cut-off], [group], [marker], grade, maximum or scale,
[workflow], whether the grade can be changed, time of the submission, [online text], time of the
grade, [comments].
"""

import re
from collections.abc import Callable, Iterator

from guesskit.course.model import Stage
from guesskit.gradebook.lms import (
    Columns,
    FeedbackFormat,
    GradeColumn,
    Lms,
    RosterFormat,
    UploadFormat,
)
from guesskit.gradebook.people.sheets import Sheet, SheetRow, normalize_heading
from guesskit.gradebook.storage.records import RosterStatus
from guesskit.intake.files import File
from guesskit.intake.layouts import DownloadLayout, Upload, match_paths
from guesskit.intake.times import read_time, read_unit

# Students who are in no group share one folder, which has no number.
_NAME = re.compile(
    r"(?:^|/)(?P<name>[^/]*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+(?:_?/|_)(?P<file>.*)$"
)
_PARTICIPANT = re.compile(r"([^\W\d_][^\d,;\t|]*?)(\d+)")  # Participant 1001, Teilnehmer/in1001
_HIDDEN = {"participant", "participante", "partecipante", "teilnehmerin", "deelnemer"}
_GRADE = {"grade", "bewertung", "note", "calificación", "cijfer", "nota", "valutazione", "voto"}
_STATUS = {"status", "stato", "estado", "statut", "estat", "stav", "статус", "ステータス", "状态"}
_NO = {"no", "nein", "non", "nee", "não", "nie", "ne", "nej", "nei", "ei", "нет", "いいえ", "否"}
_DRAFT = re.compile(r"(?i)[(\uff08]|draft|entwurf|bozza|borrador|brouillon|concept|rascunho")
_REOPENED = re.compile(r"(?i)reopened|öffnet|r(?:é|e)?ouvert|reabi?ert|riapert|heropend|再開")
_HOUR, _DAY, _YEAR = 3600, 24 * 3600, 365 * 24 * 3600
_NEXT_UNIT = {_YEAR: _DAY, _DAY: _HOUR, _HOUR: 60, 60: 1, 1: 1}  # in seconds
_GRADE_TIME = "lastmodifiedgrade"


def _uploads(files: list[File]) -> Iterator[Upload]:
    matches = match_paths(_NAME, files)
    names, ids = ({match[part] for _, match in matches} for part in ("name", "id"))
    all_named_alike = len(names) == 1 and len(ids) > 2
    for file, match in matches:
        is_hidden = all_named_alike or normalize_heading(match["name"]) in _HIDDEN
        name = "" if is_hidden else match["name"]  # Anonymous marking hides the names.
        yield Upload(file, match["id"] or match["name"], name, match["file"])


def _recognise(rows: list[SheetRow], columns: Columns) -> Columns | None:
    """Recognise a grading worksheet in any language, by the order and contents of its columns."""
    header, below = rows[0], rows[1:20]

    def first(start: int, fits: Callable[[set[str]], bool]) -> int | None:
        places = range(start, len(header.cells))
        return next((i for i in places if fits({row[i] for row in below})), None)

    def headed(words: set[str]) -> int | None:
        return next((i for i, heading in enumerate(header.headings) if heading in words), None)

    most = first(4, lambda v: len(v) == 1 and bool(re.fullmatch(r"\d+[.,]\d\d", min(v))))
    grade = headed(_GRADE) or (most and most - 1)
    if "moodle" not in columns:
        # A translated identifier is a long word and a number, in a column that is nothing else.
        words = {match[1] if (match := _PARTICIPANT.fullmatch(row[0])) else "" for row in below}
        word = words.pop() if len(words) == 1 else ""
        is_word = len(word) > 7 or (grade and not word.isascii())
        is_bare_id = header.headings[0] == "id" and "name" not in columns
        is_free = is_bare_id or 0 not in columns.values()
        if not (len(header.cells) > 4 and is_word and is_free) or _PARTICIPANT.fullmatch(header[0]):
            return None
        columns = {kind: index for kind, index in columns.items() if index} | {"moodle": 0}
    email = first(1, lambda values: any(re.fullmatch(r"\S+@\S+", value) for value in values))
    status = headed(_STATUS) or (email + 1 if email and grade and email + 1 < grade else None)
    time = grade and first(grade + 2, _are_times)
    between = range(status + 1, grade) if status and grade else range(0)
    has_overrides = len(between) > 2 and first(between[1], _are_times) == between[1]
    last = len(header.cells) - 1  # Comments follow the time of the grade, but online text does not.
    is_translated = "submitted" not in columns
    has_comments = is_translated and time and time < last - 1
    has_comments = has_comments and all(_is_time(row[last - 1]) for row in below)
    by_place = {
        "name": 1 if "first" not in columns else None,
        "email": email,
        "status": status,
        "due": between[1] if has_overrides else None,
        "group": next(iter(between[3:] if has_overrides else between), None),
        "grade": grade,
        "submitted": time,
        "comments": last if has_comments else None,
        "graded": (last - 1 if has_comments else last) if is_translated and time else None,
        "changeable": time - 1 if time and grade and time > grade + 2 else None,
    }
    return {k: i for k, i in by_place.items() if i and i not in columns.values()} | columns


def _are_times(cells: set[str]) -> bool:
    return all(map(_is_time, cells - {""}))


def _is_time(cell: str) -> bool:
    return bool(re.match(r"-$|.*\d:\d\d|.*\d{4}", cell))


def _status(text: str) -> RosterStatus:
    """Read a status like `Submitted for grading - 2 days late - Extension granted until: ...`."""
    state, *remarks = text.split(" - ")
    dated = [remark for remark in remarks if re.search(r"\d{4}", remark)]
    late = [one for one in remarks if one not in dated and re.search(r"\d|\blate\b", one)]
    extended = re.sub(r"^\D*(?:[:\uff1a]|until) *", "", dated[0]) if dated else ""
    if _REOPENED.search(state):  # Moodle calls the reopening late, but nothing was handed in.
        return RosterStatus(extended=extended, reopened=True)
    is_late = bool(late or re.search(r"\blate\b", state))
    return RosterStatus(
        marked_late=is_late,
        draft=bool(_DRAFT.search(state)),
        extended=extended,
        late_by=_late_by("".join(late[:1])) if is_late else [0, 0] if text else [],
    )


def _late_by(remark: str) -> list[int]:
    """Return the fewest and the most seconds that a remark like `1 day 2 hours late` can mean.

    Moodle gives the largest unit and the one after it, and drops the rest.
    """
    amounts = re.findall(r"(?<!\d)(\d{1,3})\s*([^\W\d]+)", remark)[:2]
    units = [int(unit.total_seconds()) if (unit := read_unit(word)) else 0 for _, word in amounts]
    if not units or not set(units) <= _NEXT_UNIT.keys():
        return [1, _YEAR]
    seconds = sum(int(number) * unit for (number, _), unit in zip(amounts, units, strict=True))
    return [seconds + 1, seconds + _NEXT_UNIT[units[0]]]


def _grade_time(heading: str, cell: str) -> str:
    """Return the time of a grade in a form that Moodle's import can read.

    The import reads dates only in English. It takes any other row to be out of date, and skips it.
    """
    time = None if normalize_heading(heading) == _GRADE_TIME else read_time(cell)
    return f"{time:%Y-%m-%d %H:%M}" if time else cell


def _column(sheet: Sheet, students: list[SheetRow], column: int) -> GradeColumn:
    headings = sheet.header.headings
    index = headings.index("maximumgrade") if "maximumgrade" in headings else column + 1
    rows = [row for row in students if row[index]]
    if "scale" in headings or (rows and "\n" in rows[0][index]):  # A scale has an item per line.
        unfit = "takes a scale's words. Set it to points in Moodle."
        return GradeColumn(sheet.header.line, unfit=unfit)
    return GradeColumn(rows[0].line, rows[0][index]) if rows else GradeColumn()


def _entry(path: str, _: Stage) -> str | None:
    match = _NAME.search(path)
    return _entry_for(match["name"], match["id"]) if match and match["id"] else None


def _entry_for(name: str, number: str) -> str:
    """Return a feedback file's path. Moodle takes the id from after the first underscore."""
    plain = re.sub(r'[\x00-\x1f_/\\:*?"<>|]', " ", name).strip(" .~") or "Participant"
    return f"{plain}_{number}_assignsubmission_file/feedback.html"


MOODLE = Lms(
    DownloadLayout("Moodle", _uploads),
    id_kind="moodle",
    ids_are_per_assignment=True,
    feedback=FeedbackFormat(
        "Give it to Moodle's `Upload multiple feedback files in a zip`.",
        _entry,
        _entry_for,
        steps=(
            "Upload the grades first. After this zip, Moodle skips the grades in any worksheet "
            "that was downloaded before it.",
            "Upload this zip.",
            "Download a new worksheet before you export grades again.",
        ),
    ),
    roster=RosterFormat(
        _recognise,
        headings={
            "moodle": ("identifier",),
            "submitted": ("lastmodifiedsubmission",),
            "graded": (_GRADE_TIME,),
            "changeable": ("gradecanbechanged",),
            "comments": ("feedbackcomments",),
        },
        read_status=_status,
        read_id=lambda text: "".join(re.findall(r"\d+$", text)),
    ),
    upload=UploadFormat(
        id_kinds={"moodle"},
        id_columns="`Identifier`, as in an assignment's grading worksheet",
        title=lambda heading: heading if normalize_heading(heading) in _GRADE else None,
        column=_column,
        is_locked=lambda cell: cell.casefold() in _NO,
        keeps=lambda _: True,  # A worksheet has one assignment, and its import needs the times.
        drops_above_maximum=True,
        skips_newer_grades=True,
        grade_time=_grade_time,
        steps=(
            "If you have uploaded grades or feedback since you downloaded the worksheet, download "
            "it again and repeat this export. Moodle would skip those rows.",
            "Give this file to `Upload grading worksheet`, and check that Moodle lists every "
            "change. If a new worksheet still has rows skipped, your profile's time zone is not "
            "the server's: tick `Allow updating records that have been modified more recently`.",
            "Only then upload the feedback zip.",
        ),
    ),
)
