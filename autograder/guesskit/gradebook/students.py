"""A student, as a download or a row of a roster knows them."""

from dataclasses import dataclass, field

from guesskit.errors import GuesskitError

# The kinds of id, surest first. An LMS's own kind is surer than any of these.
# `id` is one of no known kind, such as a folder's name.
KINDS = ("username", "email", "number", "id")


@dataclass(frozen=True)
class Student:
    key: str  # unique in the class
    name: str = ""
    ids: dict[str, str] = field(default_factory=dict)  # by kind
    group: str = ""

    @property
    def label(self) -> str:
        return f"{self.name} ({self.key})" if self.name and self.name != self.key else self.key


def students_called(text: str, students: list[Student]) -> list[Student]:
    """Those with this key; else with this id; else with this name."""
    wanted = text.strip().casefold()
    return (
        [s for s in students if s.key == text]
        or [s for s in students if wanted in (value.casefold() for value in s.ids.values())]
        or [s for s in students if wanted and wanted in _spellings(s.name.casefold())]
    )


def _spellings(name: str) -> tuple[str, str]:
    return name, first_name_first(name)


def first_name_first(name: str) -> str:
    last, comma, first = name.partition(",")
    return f"{first.strip()} {last}" if comma else name


def one_student(text: str, students: list[Student]) -> Student:
    found = students_called(text, students)
    if not found:
        raise GuesskitError(f"There is no student `{text}`. Use the first column of grades.csv.")
    if len(found) > 1:
        labels = ", ".join(student.label for student in found)
        raise GuesskitError(f"`{text}` fits {len(found)} students: {labels}. Give the id.")
    return found[0]
