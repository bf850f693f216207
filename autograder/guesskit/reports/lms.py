"""Fill in one column of the instructor's own gradebook export. Only sure grades go in."""

from collections import defaultdict
from dataclasses import dataclass, field

from guesskit.errors import GuesskitError, error_at
from guesskit.gradebook.entries import Grade
from guesskit.gradebook.lms import Lms
from guesskit.gradebook.matching import match
from guesskit.gradebook.roster import Member, Roster
from guesskit.gradebook.students import Student
from guesskit.reports.files import number
from guesskit.reports.lms_columns import decimal_mark, find_column, maximum


@dataclass(frozen=True)
class Wanted:
    system: Lms
    stages: dict[str, float]  # the stages to add up, and their points
    column: str | None = None
    scale: bool | None = None  # to the column's maximum. None: refuse if that matters
    provisional: bool = False  # also scores that wait for a person


@dataclass
class Filled:
    """The file to upload, and a line for each student or row that needs a word."""

    column: str
    out_of: float | None  # what its grades are out of; None: raw points
    data: bytes = b""
    written: int = 0
    waiting: list[str] = field(default_factory=list)
    no_work: list[str] = field(default_factory=list)
    unmatched: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    partial: list[str] = field(default_factory=list)
    locked: list[str] = field(default_factory=list)
    flagged: list[str] = field(default_factory=list)


def fill(
    roster: Roster, wanted: Wanted, students: dict[str, Student], reported: list[Grade]
) -> Filled:
    _refuse_other_file(roster, wanted.system)
    column = find_column(roster, wanted.system.upload, wanted.column)
    out_of, mark = _out_of(roster, wanted, column), decimal_mark(roster)
    factor = out_of / points if out_of and (points := sum(wanted.stages.values())) else 1
    grades = defaultdict(list)
    for grade in reported:
        if grade.meant_for is None or grade.meant_for in wanted.stages:
            grades[grade.student].append(grade)
    matches = match([students[key] for key in grades], roster)
    filled, values = Filled(roster.sheet.header[column], out_of), {}
    filled.unmatched = [f"{students[key].label}: {why}" for key, why in matches.unmatched.items()]
    for key, members in matches.members.items():
        score, waiting = _total(grades[key], wanted)
        absent = wanted.stages.keys() - {grade.stage for grade in grades[key]}
        for member in members:
            if score is None:
                filled.waiting.append(f"{_label(member)}: {waiting}")
            elif wanted.system.upload.is_locked(roster.sheet, member.row):
                filled.locked.append(_label(member))
            else:
                values[member.row.line] = new = number(score * factor).replace(".", mark)
                if (old := member.row[column]) and not _is_same(old, new):
                    filled.replaced.append(f"{_label(member)}: {old} becomes {new}")
                if remarks := " ".join(g.remark or g.waiting for g in grades[key]).strip():
                    filled.flagged.append(f"{_label(member)}: {new}. {remarks}")
                if absent:
                    filled.partial.append(f"{_label(member)}: {', '.join(sorted(absent))}")
    accounted = matches.lines() | matches.in_doubt
    filled.no_work = [_label(m) for m in roster.members if m.row.line not in accounted]
    if not matches.members and not matches.in_doubt:
        message = "none of the graded students is in this file. Is it this class's gradebook?"
        raise error_at(roster.sheet.path, None, message)
    filled.data, filled.written = roster.sheet.with_values(column, values), len(values)
    return filled


def _refuse_other_file(roster: Roster, system: Lms) -> None:
    if roster.system and roster.system is not system:
        name = roster.system.name
        message = f"this is a {name} file. Use `guesskit export {name.lower()}`."
        raise error_at(roster.sheet.path, None, message)
    if not system.upload.id_kinds & roster.columns.keys():
        name, columns = system.name, system.upload.id_columns
        message = f"{name} needs the column {columns}. Export the file from {name} again."
        raise error_at(roster.sheet.path, roster.sheet.header.line, message)


def _out_of(roster: Roster, wanted: Wanted, column: int) -> float | None:
    if wanted.scale is False:
        return None
    points, most = sum(wanted.stages.values()), maximum(roster, wanted.system.upload, column)
    heading = roster.sheet.header[column]
    if most is None and wanted.scale:
        raise GuesskitError(f"The file does not say what `{heading}` is out of. Drop --scale.")
    if most is not None and round(most - points, 2) and not wanted.scale:
        raise GuesskitError(
            f"`{heading}` is out of {most:g}, but the work is out of {points:g}. Add --scale to "
            "convert the scores, or --no-scale to write the points as they are. If the points "
            "should agree, grade again with the right --course."
        )
    return most


def _total(grades: list[Grade], wanted: Wanted) -> tuple[float | None, str]:
    """The sum of the stages, or None and what it waits for."""
    scored = [grade for grade in grades if grade.stage]
    total = sum(grade.score or 0 for grade in scored)
    if round(total - sum(wanted.stages.values()), 2) >= 0:  # no unread file could add to it
        grades = scored
    waiting = " ".join(grade.waiting for grade in grades if grade.waiting)
    return (total if not waiting or (wanted.provisional and total) else None), waiting


def _is_same(old: str, new: str) -> bool:
    try:
        return float(old.replace(",", ".")) == float(new.replace(",", "."))
    except ValueError:
        return old in ("-", "Needs Grading")


def _label(member: Member) -> str:
    return f"line {member.row.line}, {member.student.label}"
