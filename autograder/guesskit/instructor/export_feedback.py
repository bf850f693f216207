"""`guesskit export feedback` writes an assignment's feedback as a zip that its LMS accepts."""

import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.course.model import Course
from guesskit.gradebook.outdated import refuse_outdated, refuse_unfinished
from guesskit.gradebook.scoring.scores import Scorer, StudentScores
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.scoring.term_total import compute_total, sum_formula
from guesskit.gradebook.scoring.which_copy_counts import Attempt
from guesskit.gradebook.storage.records import ListingRow, Person
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.closing import withheld_notes
from guesskit.instructor.export_grades import choose_stages_to_export
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.instructor.reporting import FeedbackBuilder, write_reports
from guesskit.integrations.systems import LMSS, feedback_format
from guesskit.reports.class_report import ClassReport
from guesskit.reports.exports import feedback_files
from guesskit.reports.exports.score_files import write_report
from guesskit.reports.exports.upload_history import load_uploads
from guesskit.reports.html.pages import StageFeedback, feedback_page, feedback_path
from guesskit.reports.terminal.summaries import numbered, section
from guesskit.reports.totals import grades_of
from guesskit.results.reasons import format_note

Source = tuple[str, str]  # a download's system, and the last part of its assignment


@dataclass
class FeedbackZip:
    """A zip that was written, and the students who are not in it."""

    path: Path
    how: str  # how to upload it
    steps: Sequence[str] = ()
    students: set[str] = field(default_factory=set)  # those who have feedback in it
    held: list[str] = field(default_factory=list)  # a line for each whose score is not final
    by_hand: list[str] = field(default_factory=list)  # a line for each whom the LMS cannot reach
    reopened: list[str] = field(default_factory=list)  # those who have a new, empty attempt
    unsure: list[str] = field(default_factory=list)  # a line for each whom it may not reach
    pages: dict[str, bytes] = field(default_factory=dict)  # the pages to send by hand, by name
    notes: list[str] = field(default_factory=list)

    def lines(self) -> Iterator[str]:
        yield f"Feedback for {count_of(len(self.students), 'student')}."
        yield from section("Not in the zip, because their scores are held", self.held)
        yield from section("Not in the zip, so send their pages yourself", self.by_hand)
        yield from section("Not in the zip, because their attempt was reopened", self.reopened)
        yield from section("In the zip, but it may not reach them", self.unsure)
        yield from section("Notes", self.notes)
        if self.students:
            yield from ["", f"{self.path}: {self.how}", *numbered(self.steps)]


@dataclass(frozen=True)
class _Recipient:
    person: Person
    views: list[StageFeedback]
    attempts: list[Attempt]  # those that they sent themselves
    is_held: bool
    is_on_server: bool


def export_feedback(
    results: Path, names: list[str] | None = None, course_folder: Path | None = None
) -> list[FeedbackZip]:
    """Write one zip for each download that the chosen stages came in."""
    with open_folder(results) as book:
        refuse_unfinished(book)
        course = load_graded_course(book, course_folder)
        people, records = book.people(), book.records()
        stages = choose_stages_to_export(course, records, names, "")
        scorer = Scorer(course, records, people, book.blobs)
        students = [scorer.score(_as_recipient(person)) for person in people]
        refuse_outdated(course, book, students, stages)
        sources: dict[Source, list[str]] = defaultdict(list)
        for stage in stages:
            sources[_usual_source(course, students, stage)].append(stage)
        zips = [_ZipWriter(book, scorer, *pair).write(students) for pair in sources.items()]
        write_reports(course, book)  # The assignment may have closed since the pages were written.
    if not any(one.students for one in zips):
        first = next((line for one in zips for line in one.held + one.by_hand + one.reopened), "")
        raise GuesskitError(f"There is no feedback that can be returned. {first}")
    return zips


def _as_recipient(person: Person) -> Person:
    """Drop the question of who an anonymous sender is, if the LMS finds them by their own file."""
    is_anonymous = not person.name and person.doubt and person.doubt.code == "unknown_sender"
    is_found = any(lms.id_kind in person.ids and lms.feedback.in_their_file for lms in LMSS)
    return replace(person, doubt=None) if is_anonymous and is_found else person


class _ZipWriter:
    """Writes the feedback for the stages that came in one system's download."""

    def __init__(self, book: Gradebook, scorer: Scorer, source: Source, stages: list[str]) -> None:
        self._course = course = scorer.course
        self._book, self._scorer, self._source, self._stages = book, scorer, source, stages
        self._format, self._formula = feedback_format(source[0]), sum_formula(course, stages)
        made_up = book.meta("made_up", False)
        self._report = ClassReport(course.settings.title, course.graded_stages, [], made_up=made_up)
        is_whole = all(set(course.handed_in_with(stage)) <= set(stages) for stage in stages)
        name = "-".join(self._formula.assignments if is_whole else stages)
        path = book.folder / f"{name}-feedback.zip"
        self._zip = FeedbackZip(path, self._format.how, self._format.steps)
        parts = set(course.handed_in_with(source[1]))
        uploads = [u for u in load_uploads(book, source[0]) if parts.intersection(u.stages)]
        self._last_upload = uploads[-1] if uploads else None

    def write(self, students: list[StudentScores]) -> FeedbackZip:
        """Write the zip, or delete an earlier one if nobody's feedback can go into it."""
        self._zip.notes += withheld_notes(self._scorer, students, self._book.folder, self._stages)
        folders: dict[PurePosixPath, Person] = {}
        with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for entry, members in self._group_by_entry(students).items():
                if content := self._shared_content(entry, members):
                    archive.writestr(entry, content)
                    folders[PurePosixPath(entry).parent] = members[0].person
            for folder, person in folders.items():
                for name, content in self._files_beside(person).items():
                    archive.writestr(f"{folder}/{name}", content)
        if self._zip.students:
            write_report(self._zip.path, [data.getvalue()])
        else:
            self._zip.path.unlink(missing_ok=True)
        return self._zip

    def _group_by_entry(self, students: list[StudentScores]) -> dict[str, list[_Recipient]]:
        """Group the students by their path in the zip, or "", and note whose scores are held."""
        whole = self._course.handed_in_with(self._source[1])
        has_teams = any(one.person.team_names.get(stage) for one in students for stage in whole)
        builder, entries = FeedbackBuilder(self._course, self._book.blobs), defaultdict(list)
        for student in students:
            person, stages = student.person, set(self._stages) - set(student.excused)
            own = [(score, view) for score, view in builder.build(student) if score.stage in stages]
            own = [(score, view) for score, view in own if score.result.stage] or own
            if not own:
                continue
            if self._is_reopened(person):
                self._zip.reopened.append(f"{person.label}: The new attempt has no work yet.")
                continue
            if why_held := compute_total(grades_of([student])[person.key], self._formula).why_held:
                self._zip.held.append(f"{person.label}: {why_held}")
            for parts in [[part] for part in own] if self._format.for_each_part else [own]:
                scores, views = [score for score, _ in parts], [view for _, view in parts]
                attempts = [s.attempt for s in scores if s.attempt and self._is_own(s.attempt)]
                entry = self._entry(person, scores[0].stage, attempts, has_teams)
                facts = bool(why_held), any(score.is_from_server for score in scores)
                entries[entry or ""].append(_Recipient(person, views, attempts, *facts))
        return entries

    def _is_reopened(self, person: Person) -> bool:
        """Return whether the last roster or export shows that a student has an empty attempt."""
        records, rows = self._scorer.records, self._rows_of(person)
        last = next((r for r in reversed(rows) if records.listings[r.listing].is_roster), None)
        if (upload := self._last_upload) and (not last or last.listing <= upload.last_listing):
            return any(row.student.key in upload.reopened for row in rows)
        return bool(last and last.status and last.status.reopened)

    def _files_beside(self, person: Person) -> dict[str, bytes]:
        """Return the files that the system needs beside a student's pages, from their hand-in."""
        sent = self._scorer.submissions.sent(person) if self._format.beside else []
        own = [one for one in sent if _source(self._course, one) == self._source] or sent
        if not (own and self._format.beside):
            return {}
        blobs, needed = self._book.blobs, self._format.needs
        files = blobs.manifest(own[-1].manifest)["files"]
        kept = {file["original"]: file["digest"] for file in files if "digest" in file}
        if needed and needed not in kept:
            page = feedback_path(person.key)
            self._zip.unsure.append(f"{person.label}: Their work has no {needed}. See {page}.")
        content = blobs.original(kept[needed]) if needed in kept else None
        return self._format.beside(own[-1].time_of(own[-1].copies[-1]), content)

    def _shared_content(self, entry: str, members: list[_Recipient]) -> bytes | None:
        """Return the bytes of a zip entry, which a whole team may share.

        If there is no entry, or the members' feedback differs, return None and note that the
        instructor must send their pages by hand.
        """
        ready = [member for member in members if not member.is_held]
        files = [self._content(entry, one, len(members) > 1) for one in ready] if entry else []
        if len(files) == len(members) and len(set(files)) == 1 and files[0]:
            self._zip.students.update(member.person.key for member in members)
            return files[0]
        why = "no_place" if not entry else "team_differs" if any(files) else "no_type"
        for member in ready:
            page = feedback_path(member.person.key)
            self._zip.pages[PurePosixPath(page).name] = feedback_page(self._report, member.views)
            is_pulled = not entry and any(one.submission.is_pulled for one in member.attempts)
            code = "on_server" if not entry and member.is_on_server else why
            reason = format_note("was_pulled" if is_pulled else code, file=page)
            self._zip.by_hand.append(f"{member.person.label}: {reason}")
        return None

    def _entry(self, person: Person, name: str, own: list[Attempt], has_teams: bool) -> str | None:
        """Return the name in the zip under which the system gives the feedback to this student.

        A pulled file is named by the student and not by the system, so its name is never used.
        """
        entry_for, stage = self._format.entry, self._course.stage(name)
        own = [attempt for attempt in own if not attempt.submission.is_pulled]
        if not entry_for:
            return f"{PurePosixPath(feedback_path(person.key)).stem}/{feedback_files.PAGE_NAME}"
        if self._format.in_their_file:
            names = (entry_for(attempt.copy.file, stage) for attempt in own)
            return max(filter(None, names), key=feedback_files.can_hold_feedback, default=None)
        sent = (s for s in self._scorer.submissions.sent(person) if not s.is_pulled)
        sent = (s for s in sent if s.row not in person.guessed)
        files = [s.copies[-1].file for s in sent if _source(self._course, s) == self._source]
        if self._format.for_each_part:
            files += [attempt.copy.file for attempt in own]
        ids = [] if has_teams else self._participant_ids(person)
        if not files and len(ids) == 1 and self._format.entry_for_id:
            return self._format.entry_for_id(person.name, ids[0])
        return entry_for(files[-1], stage) if files else None

    def _participant_ids(self, person: Person) -> list[str]:
        """Return a student's Moodle participant numbers for this assignment.

        An id from any other list is left out, because Moodle may take it for a classmate's.
        """
        listings = self._scorer.records.listings
        own = [(listings[row.listing].scoped, row.student.ids) for row in self._rows_of(person)]
        return list({ids[kind] for kind, ids in own if kind in ids})

    def _rows_of(self, person: Person) -> list[ListingRow]:
        """Return a student's rows in this assignment's rosters and downloads, oldest first."""
        records, parts = self._scorer.records, self._course.handed_in_with(self._source[1])
        rows = [records.listed[row] for row in sorted(person.rows) if row in records.listed]
        return [row for row in rows if records.listings[row.listing].assignment in parts]

    def _is_own(self, attempt: Attempt) -> bool:
        """Return whether the student sent the attempt themselves, in this download."""
        submission = attempt.submission
        return not submission.reassigned and _source(self._course, submission) == self._source

    def _content(self, entry: str, recipient: _Recipient, is_team: bool) -> bytes | None:
        """Return the feedback page, or the student's own file with the feedback put into it."""
        views = recipient.views
        if is_team:
            views = [replace(v, result=replace(v.result, name="your team", file="")) for v in views]
        page = feedback_page(self._report, views)
        if not self._format.in_their_file:
            return page
        texts = ["\n".join(view.assignment.lines()) for view in views if view.assignment]
        for view in views:
            title, is_part = self._report.stage_title(view.result.stage), bool(view.assignment)
            texts.append(feedback_files.feedback_text(title, view.result, is_part=is_part))
        text = "\n\n".join(dict.fromkeys(texts))
        outputs = [one for view in views for own in view.outputs().values() for one in own]
        plots = [(label, cell) for label, cell in outputs if cell.is_redrawn]
        return feedback_files.embed_feedback(
            entry, self._upload(entry, recipient), text, page, plots
        )

    def _upload(self, entry: str, recipient: _Recipient) -> bytes:
        """Return the student's upload that has the entry's name, or nothing if it was not kept."""
        for attempt in recipient.attempts:
            for file in self._book.blobs.manifest(attempt.submission.manifest)["files"]:
                holds_attempt = f"{attempt.copy.file}/".startswith(f"{file['path']}/")
                if holds_attempt and "digest" in file and file["path"].endswith(entry):
                    return self._book.blobs.original(file["digest"])
        return b""


def _usual_source(course: Course, students: list[StudentScores], stage: str) -> Source:
    """Return the download that most of the work for a stage's assignment came in."""
    parts = course.handed_in_with(stage)
    scores = (score for student in students for score in student.stages if score.stage in parts)
    sent = [score.attempt.submission for score in scores if score.attempt]
    sent = [one for one in sent if not one.is_server] or sent  # The server shows its own feedback.
    sources = Counter(_source(course, one) for one in sent)
    return max(sources, key=sources.__getitem__, default=("", parts[-1]))


def _source(course: Course, submission: Submission) -> Source:
    return submission.listing.system, course.handed_in_with(submission.listing.assignment or "")[-1]
