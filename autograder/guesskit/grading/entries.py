"""Turn a download into entries."""

from guesskit.course.model import Course
from guesskit.gradebook.entries import Candidate, Entry, digest
from guesskit.gradebook.matching import Matches
from guesskit.gradebook.programs import code_json, files_digest
from guesskit.gradebook.roster import Member
from guesskit.gradebook.store import Gradebook
from guesskit.gradebook.students import Student
from guesskit.intake.attempts import choose
from guesskit.intake.copies import Copy, CopyFinder, PlayWork
from guesskit.intake.download import Download
from guesskit.intake.other_settings import other_rules
from guesskit.integrations.systems import lms_named


def students_in(download: Download) -> list[Student]:
    students, lms = [], lms_named(download.system)
    for key, uploads in download.uploads.items():
        stray = all(upload.stray for upload in uploads)
        kind = lms.id_kind if lms and not stray else "id"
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
    def __init__(
        self, course: Course, book: Gradebook, download: Download, source: str, play: PlayWork
    ) -> None:
        self._course, self._finder = course, CopyFinder(course, play)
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
            digest(code_json(copy.cells)),
            copy.notes,
            copy.damaged,
            not copy.written,
            time.isoformat() if time else None,
            copy.upload.late or bool(member and member.marked_late),
            list(copy.upload.serial),
            other_rules(self._course, self._course.stage(copy.stage), copy.cells),
            files_digest(copy.files),
            self._book.put_program(copy.cells, copy.files),
            list(copy.rivals),
        )
