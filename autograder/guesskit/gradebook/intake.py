"""Turn a download into entries, and put them in place of those that they supersede."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from guesskit.course.model import Course
from guesskit.gradebook.entries import Candidate, Entry
from guesskit.gradebook.matching import Matches
from guesskit.gradebook.roster import Member
from guesskit.gradebook.store import Gradebook
from guesskit.gradebook.students import KIND_OF_SYSTEM, Student
from guesskit.submissions.attempts import choose
from guesskit.submissions.copies import Copy, CopyFinder
from guesskit.submissions.download import Download


def students_in(download: Download) -> list[Student]:
    students = []
    for key, uploads in download.uploads.items():
        stray = all(upload.stray for upload in uploads)
        kind = "id" if stray else KIND_OF_SYSTEM.get(download.system, "id")
        name = next((upload.name for upload in uploads if upload.name), "")
        students.append(Student(key, name, {kind: key}))
    return students


def with_roster(student: Student, members: list[Member]) -> Student:
    """The student with the roster's name and ids, by which a gradebook export can be matched."""
    if len(members) != 1:  # nobody, or a team
        return student
    known = members[0].student
    own = {kind: value for kind, value in student.ids.items() if kind != "id"}
    return Student(student.key, known.name or student.name, student.ids | known.ids | own)


class Intake:
    def __init__(self, course: Course, book: Gradebook, download: Download, source: str) -> None:
        self._finder = CopyFinder(course)
        self._book, self._download, self._source = book, download, source

    def entries(self, student: str, matches: Matches, only_stage: str | None) -> list[Entry]:
        """Read one student's files. Their code goes to the gradebook, and is not held."""
        system, uploads = self._download.system, self._download.uploads[student]
        member = next(iter(matches.members.get(student, [])), None)
        choices = choose(self._finder.read(uploads), only_stage)
        review = [matches.unmatched[student]] if student in matches.unmatched else []
        if all(upload.stray for upload in uploads):
            review.append(f"This file is not named as {system} names them. Whose is it?")
        if not any(copy.written for choice in choices for copy in choice.copies):
            blank = "Only an untouched starter was handed in. It may be the wrong file."
            review += [blank] if all(choice.copies for choice in choices) else []
        return [
            Entry(
                student,
                choice.stage,
                choice.path,
                self._source,
                system,
                [self._candidate(copy, member) for copy in choice.copies],
                choice.notes,
                choice.doubts,
                review,
                choice.stage or only_stage or choice.named_for,
            )
            for choice in choices
        ]

    def _candidate(self, copy: Copy, member: Member | None) -> Candidate:
        time = copy.upload.time or (member.submitted if member else None)
        return Candidate(
            copy.path,
            self._book.put_code(copy.cells),
            copy.notes,
            copy.damaged,
            not copy.written,
            time.isoformat() if time else None,
            copy.upload.late or bool(member and member.marked_late),
        )


def with_likely_stage(entries: list[Entry]) -> list[Entry]:
    """A file that cannot be read was probably meant for the stage that most others are."""
    stages = Counter(entry.stage for entry in entries if entry.stage)
    likely = max(stages, key=stages.__getitem__, default=None)
    return [replace(entry, meant_for=entry.meant_for or likely) for entry in entries]


def merged(old: Iterable[Entry], new: list[Entry], only_stage: str | None) -> list[Entry]:
    """The same download replaces all that it brought before. Another replaces what it repeats."""
    sources = {entry.source for entry in new}
    repeats: dict[tuple[str, str | None], list[Entry]] = defaultdict(list)
    for entry in new:
        repeats[entry.student, entry.meant_for].append(entry)
        repeats[entry.student, None].append(entry)
    files = {(entry.student, entry.source, entry.file) for entry in new}
    kept, beaten = [], set()
    for entry in old:
        newer = repeats.get((entry.student, entry.meant_for), [])
        if entry.stage is None and (entry.student, entry.source, entry.file) in files:
            continue
        if entry.source in sources:
            if only_stage and entry.meant_for not in (only_stage, None):
                kept.append(entry)
        elif not newer:
            kept.append(entry)
        elif entry.is_real_work and not any(other.is_real_work for other in newer):
            kept.append(_kept_despite(entry, newer))
            beaten.add((entry.student, entry.stage))
    return kept + [entry for entry in new if (entry.student, entry.stage) not in beaten]


def _kept_despite(entry: Entry, newer: list[Entry]) -> Entry:
    """Real work outlasts a starter, or a file that cannot be read, from another download."""
    doubt = "A file from a later download could not be graded."
    if doubt in entry.doubts or all(other.stage for other in newer):
        return entry
    return replace(entry, doubts=[*entry.doubts, doubt])
