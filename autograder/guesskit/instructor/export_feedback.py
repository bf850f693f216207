"""`guesskit export feedback`: an assignment's feedback, in a zip that its system takes back."""

import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of
from guesskit.course.model import Course
from guesskit.gradebook.outdated import refuse_outdated, refuse_unfinished
from guesskit.gradebook.scoring.scores import Scorer, StageScore, StudentScores
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.scoring.term_total import compute_total, sum_formula
from guesskit.gradebook.scoring.which_copy_counts import Attempt
from guesskit.gradebook.storage.records import Person
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.export_grades import choose_stages_to_export
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.instructor.reporting import FeedbackBuilder
from guesskit.instructor.store_download import uploaded_file
from guesskit.integrations.systems import feedback_format
from guesskit.reports.class_report import ClassReport
from guesskit.reports.exports.feedback_files import (
    PAGE_NAME,
    can_hold_feedback,
    embed_feedback,
    feedback_text,
)
from guesskit.reports.exports.score_files import write_report
from guesskit.reports.html.pages import StageFeedback, feedback_page, feedback_path
from guesskit.reports.terminal.summaries import section
from guesskit.reports.totals import grades_of
from guesskit.results.reasons import format_note

T = TypeVar("T")
Source = tuple[str, str]  # a download's system, and the last part of its assignment


@dataclass
class FeedbackZip:
    path: Path
    how: str  # to give it back
    students: set[str] = field(default_factory=set)  # who have feedback in it
    held: list[str] = field(default_factory=list)
    by_hand: list[str] = field(default_factory=list)  # their system has no place for it
    pages: dict[str, bytes] = field(default_factory=dict)  # those students', by file name

    def lines(self) -> Iterator[str]:
        yield f"Feedback for {count_of(len(self.students), 'student')}."
        yield from section("Left out, until a person has settled them", self.held)
        yield from section("Left out, for you to send", self.by_hand)
        if self.students:
            yield from ["", f"{self.path}: {self.how}"]


class _Work(NamedTuple):
    scored: StageScore
    view: StageFeedback


def export_feedback(
    results: Path, names: list[str] | None = None, course_folder: Path | None = None
) -> list[FeedbackZip]:
    """Write one zip for each download that the chosen stages came in."""
    with open_folder(results) as book:
        refuse_unfinished(book)
        course, people, records = (
            load_graded_course(book, course_folder),
            book.people(),
            book.records(),
        )
        stages = choose_stages_to_export(course, records, names, "")
        scorer = Scorer(course, records, people, book.blobs)
        cards = [scorer.score(person) for person in people]
        refuse_outdated(course, book, cards, stages)
        sources: dict[Source, list[str]] = defaultdict(list)
        for stage in stages:
            sources[_usual_source(course, cards, stage)].append(stage)
        zips = [_Packer(course, book, scorer, *pair).write(cards) for pair in sources.items()]
    if not any(returned.students for returned in zips):
        first = next((line for one in zips for line in one.held + one.by_hand), "")
        raise GuesskitError(f"There is no feedback that can be returned. {first}")
    return zips


class _Packer:
    def __init__(
        self, course: Course, book: Gradebook, scorer: Scorer, source: Source, stages: list[str]
    ) -> None:
        self._course, self._book, self._scorer = course, book, scorer
        self._source, self._stages = source, stages
        self._format = feedback_format(source[0])
        self._views, self._rule = FeedbackBuilder(course, book.blobs), sum_formula(course, stages)
        made_up = book.fact("made_up", False)
        self._report = ClassReport(course.settings.title, course.graded_stages, [], made_up=made_up)

    def write(self, cards: list[StudentScores]) -> FeedbackZip:
        is_whole = all(set(self._course.handed_in_with(s)) <= {*self._stages} for s in self._stages)
        name = "-".join(self._rule.assignments if is_whole else self._stages)
        returned = FeedbackZip(self._book.folder / f"{name}-feedback.zip", self._format.how)
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for entry, data in self._entries(cards, returned):
                archive.writestr(entry, data)
        if returned.students:
            write_report(returned.path, [packed.getvalue()])
        else:
            returned.path.unlink(missing_ok=True)
        return returned

    def _entries(
        self, cards: list[StudentScores], returned: FeedbackZip
    ) -> Iterator[tuple[str, bytes]]:
        """A team has one file, so it gets one only if all of its members would get the same."""
        has_teams = any(self._of_source(card.person.team_names) for card in cards)
        sharing: dict[str | None, list[tuple[Person, list[_Work]]]] = defaultdict(list)
        held = set()
        for card in cards:
            pairs = zip(card.stages, self._views.of(card), strict=True)
            own = [_Work(*p) for p in pairs if p[0].stage in self._stages]
            own = [work for work in own if work.scored.stage not in card.excused]
            own = [work for work in own if work.view.result.stage] or own
            if own and (
                waiting := compute_total(grades_of([card])[card.person.key], self._rule).waiting
            ):
                returned.held.append(f"{card.person.label}: {waiting}")
                held.add(card.person.key)
            for works in [[work] for work in own] if self._format.for_each_part else [own]:
                if works:
                    entry = self._entry(card.person, works, has_teams)
                    sharing[entry].append((card.person, works))
        for entry, members in sharing.items():
            ready = [(person, works) for person, works in members if person.key not in held]
            is_team = bool(entry and members[1:])
            files = [entry and self._file(entry, works, is_team) for _, works in ready]
            if entry and files and files[0] and files == [files[0]] * len(members):
                returned.students.update(person.key for person, _ in members)
                yield entry, files[0]
                continue
            why = "no_place" if not entry else "team_differs" if any(files) else "no_type"
            for person, works in ready:
                page = feedback_path(person.key)
                views = [work.view for work in works]
                returned.pages[PurePosixPath(page).name] = feedback_page(self._report, views)
                returned.by_hand.append(f"{person.label}: {format_note(why, file=page)}")

    def _entry(self, person: Person, works: list[_Work], has_teams: bool) -> str | None:
        """Return the name in the zip under which the system gives the feedback to this student."""
        named, stage = self._format.entry, self._course.stage(works[0].scored.stage)
        if not named:
            return f"{PurePosixPath(feedback_path(person.key)).stem}/{PAGE_NAME}"
        if self._format.in_their_file:
            names = (named(attempt.copy.file, stage) for attempt in self._own_attempts(works))
            return max(filter(None, names), key=can_hold_feedback, default=None)
        sent = (a for a in self._scorer.submissions.sent(person) if a.row not in person.guessed)
        files = [a.copies[-1].file for a in sent if _source(self._course, a) == self._source]
        if self._format.for_each_part:
            files += [attempt.copy.file for attempt in self._own_attempts(works)]
        ids = [] if has_teams else list({*chain(*self._of_source(person.aliases))})
        if not files and len(ids) == 1 and self._format.entry_for_id:
            return self._format.entry_for_id(person.name, ids[0])
        return named(files[-1], stage) if files else None

    def _own_attempts(self, works: list[_Work]) -> list[Attempt]:
        attempts = (work.scored.attempt for work in works if work.scored.attempt)
        own = (attempt for attempt in attempts if not attempt.submission.given)
        return [one for one in own if _source(self._course, one.submission) == self._source]

    def _of_source(self, by_assignment: dict[str, T]) -> list[T]:
        parts = self._course.handed_in_with(self._source[1])
        return [by_assignment[part] for part in parts if part in by_assignment]

    def _file(self, entry: str, works: list[_Work], is_team: bool) -> bytes | None:
        views = [work.view for work in works]
        if is_team:
            views = [replace(v, result=replace(v.result, name="your team", file="")) for v in views]
        page = feedback_page(self._report, views)
        if not self._format.in_their_file:
            return page
        uploads = (uploaded_file(self._book.blobs, one) for one in self._own_attempts(works))
        theirs = next((file[1] for file in uploads if file and file[0].endswith(entry)), b"")
        texts = dict.fromkeys("\n".join(v.assignment.lines()) for v in views if v.assignment)
        for view in views:
            title = self._report.stage_title(view.result.stage)
            texts[feedback_text(title, view.result, is_part=bool(view.assignment))] = None
        return embed_feedback(entry, theirs, "\n\n".join(texts), page)


def _usual_source(course: Course, cards: list[StudentScores], stage: str) -> Source:
    parts = course.handed_in_with(stage)
    attempts = (s.attempt for card in cards for s in card.stages if s.attempt and s.stage in parts)
    sources = Counter(_source(course, attempt.submission) for attempt in attempts)
    return max(sources, key=sources.__getitem__, default=("", parts[-1]))


def _source(course: Course, submission: Submission) -> Source:
    return submission.listing.system, course.handed_in_with(submission.listing.assignment or "")[-1]
