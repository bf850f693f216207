"""Describe an LMS's files to the gradebook and the exports. `integrations` has each `Lms`."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from guesskit.course.model import Stage
from guesskit.gradebook.people.sheets import Sheet, SheetRow
from guesskit.gradebook.storage.records import RosterStatus, Student
from guesskit.intake.layouts import DownloadLayout

Columns = dict[str, int]  # each column's index, by what it holds: a kind of id, `name`, ...


@dataclass(frozen=True)
class GradeColumn:
    """What an LMS's export says about a column of grades."""

    line: int = 0  # the line that gives the maximum
    maximum: str = ""
    percent: bool = False  # Its cells are percentages of the maximum.
    unfit: str = ""  # why it cannot take a number, if it cannot


@dataclass(frozen=True)
class RosterFormat:
    """How to read an LMS's gradebook export. Texts are as `normalize_heading` gives them."""

    # This takes the rows, header first, and the columns guessed from the headings. It returns the
    # corrected columns, or None if the file is not from this LMS.
    recognise: Callable[[list[SheetRow], Columns], Columns | None]
    headings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # likeliest first
    not_students: tuple[str, ...] = ()  # the names in rows that are not students
    is_test_student: Callable[[Student], bool] = lambda _: False
    read_status: Callable[[str], RosterStatus] = lambda _: RosterStatus()
    read_id: Callable[[str], str] | None = None  # for an id column that holds other text too


@dataclass(frozen=True)
class UploadFormat:
    """What an LMS needs in its gradebook export when that is uploaded again with grades."""

    id_kinds: set[str]  # The LMS finds a student by any of these.
    id_columns: str  # those columns, as a message names them
    title: Callable[[str], str | None]  # the assignment's title, if a heading is for grades
    column: Callable[[Sheet, list[SheetRow], int], GradeColumn]  # from the students' rows
    untitled: str = ""  # why a column with no title must not be filled, if it must not
    is_locked: Callable[[str], bool] = lambda _: False  # from the `changeable` column
    keeps: Callable[[str], bool] = lambda _: False  # other headings that its import needs
    drops_above_maximum: bool = False  # Its import skips such a grade, and does not say so.
    # Its import skips each student who was graded in the LMS after the file was downloaded.
    skips_newer_grades: bool = False
    # This takes the heading and a cell of the `graded` column, and returns what the import needs.
    grade_time: Callable[[str, str], str] = lambda _, cell: cell
    steps: tuple[str, ...] = ()  # what the instructor must do with the upload, in order


@dataclass(frozen=True)
class FeedbackFormat:
    """How to name the files in an LMS's feedback zip. By default each student has a folder."""

    how: str = "It has a folder for each student."  # what the instructor is told about the zip
    # These give a path in the zip: from the path of a student's file in the download or, if they
    # sent no file, from their name and id.
    entry: Callable[[str, Stage], str | None] | None = None
    entry_for_id: Callable[[str, str], str] | None = None
    in_their_file: bool = False  # Feedback must have the name of the student's own file.
    for_each_part: bool = False  # Each part has its own page, and the assignment has none.
    steps: tuple[str, ...] = ()  # what the instructor must do with the zip, in order
    # The system needs the file of this name from the hand-in, in order to deliver feedback.
    needs: str = ""
    # This returns the other files that go in a page's folder, by name. It takes the time of the
    # hand-in, and the content of the file that is needed, if the hand-in has it.
    beside: Callable[[str | None, bytes | None], dict[str, bytes]] | None = None


@dataclass(frozen=True)
class Lms:
    """Everything that is particular to one learning management system."""

    layout: DownloadLayout
    id_kind: str  # the kind of id in the file names of its downloads
    roster: RosterFormat
    upload: UploadFormat | None = None
    feedback: FeedbackFormat = FeedbackFormat()
    marks_all_late: bool = False  # It marks all late work, so unmarked work is on time.
    ids_are_per_assignment: bool = False
    teams_under_member: bool = False  # A team's work is filed under one member's id.

    @property
    def name(self) -> str:
        return self.layout.name

    @property
    def scoped_id_kind(self) -> str:
        return self.id_kind if self.ids_are_per_assignment else ""


def title_without(ending: str) -> Callable[[str], str | None]:
    """Return a function that cuts the pattern `ending` off a heading, to leave the title.

    The function returns None for a heading without that ending, which is not a column of grades.
    """
    return lambda heading: re.sub(ending, "", heading) if re.search(ending, heading) else None
