"""What the gradebook and the exports need to know of an LMS. `integrations` has one for each."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from guesskit.course.model import Stage
from guesskit.gradebook.people.sheets import Sheet, SheetRow
from guesskit.gradebook.storage.records import RosterStatus, Student
from guesskit.intake.layouts import DownloadLayout

Columns = dict[str, int]  # by what each holds: a kind of id, `name`, `submitted`, ...


@dataclass(frozen=True)
class GradeColumn:
    """What a file says of a column of grades."""

    line: int = 0  # where it says so
    maximum: str = ""
    percent: bool = False  # its cells are shares of the maximum
    unfit: str = ""  # why it cannot take a number, if it cannot


@dataclass(frozen=True)
class RosterFormat:
    """Its gradebook export. Headings and names are given as `squashed` leaves them."""

    # From the rows, header first, and the columns that their headings show: the columns as they
    # really are. None if the file is not this LMS's.
    recognise: Callable[[list[SheetRow], Columns], Columns | None]
    headings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # likeliest first
    not_students: tuple[str, ...] = ()  # the names in rows of other things
    is_test_student: Callable[[Student], bool] = lambda _: False
    read_status: Callable[[str], RosterStatus] = lambda _: (
        RosterStatus()
    )  # from the `status` column
    read_id: Callable[[str], str] | None = None  # where the cell holds more than its own id


@dataclass(frozen=True)
class UploadFormat:
    """What it asks of that file when it takes it back with grades."""

    id_kinds: set[str]  # it finds a student by any of these
    id_columns: str  # the same, in a message
    title: Callable[[str], str | None]  # the assignment's, if this heading takes grades
    column: Callable[[Sheet, list[SheetRow], int], GradeColumn]  # given the students' rows
    untitled: str = ""  # why a column with no title must not be filled, if it must not
    is_locked: Callable[[str], bool] = lambda _: False  # from the `changeable` column
    keeps: Callable[[str], bool] = lambda _: False  # other headings that its import needs


@dataclass(frozen=True)
class FeedbackFormat:
    """The zip of feedback that it takes back. Without an `entry`, a folder for each student."""

    how: str = "It has a folder for each student."
    entry: Callable[[str, Stage], str | None] | None = None  # from a file's path in the download
    entry_for_id: Callable[[str, str], str] | None = None  # for a name and an id, with no file
    in_their_file: bool = False  # it comes back under the name of the student's own file
    for_each_part: bool = False  # it takes a page for each part, and not one for the assignment


@dataclass(frozen=True)
class Lms:
    layout: DownloadLayout
    id_kind: str  # of the ids in its download's names
    roster: RosterFormat
    upload: UploadFormat | None = None
    feedback: FeedbackFormat = FeedbackFormat()
    marks_all_late: bool = False  # so work without the mark is on time
    ids_are_per_assignment: bool = False
    teams_under_member: bool = False  # a team's work stands under one member's id

    @property
    def name(self) -> str:
        return self.layout.name


def title_before(ending: str) -> Callable[[str], str | None]:
    """Where an LMS adds a pattern to each title, and imports no column without it."""
    return lambda heading: re.sub(ending, "", heading) if re.search(ending, heading) else None


def maximum_in_heading(pattern: str) -> Callable[[Sheet, list[SheetRow], int], GradeColumn]:
    def maximum(sheet: Sheet, _: list[SheetRow], column: int) -> GradeColumn:
        match = re.search(pattern, sheet.header[column])
        return GradeColumn(sheet.header.line, match[1] if match else "")

    return maximum
