"""`guesskit export feedback`: one stage's feedback, in a zip that its system takes back."""

import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from guesskit.course.model import Course
from guesskit.errors import GuesskitError
from guesskit.gradebook.arrivals import Arrival
from guesskit.gradebook.contents import Contents
from guesskit.gradebook.lms import FeedbackFormat
from guesskit.gradebook.recorded_course import refuse_outdated, refuse_unfinished
from guesskit.gradebook.scores import Card, Scored, Scorer
from guesskit.gradebook.term import Rule, total
from guesskit.grading.export import chosen_stages
from guesskit.grading.folder import course_of, open_folder
from guesskit.grading.own_work import code_reader, uploaded_file
from guesskit.integrations.systems import feedback_format
from guesskit.reports.class_report import ClassReport
from guesskit.reports.feedback_text import PAGE_NAME, put_into, whole_text
from guesskit.reports.files import write_report
from guesskit.reports.pages import feedback_page, feedback_path
from guesskit.reports.run_summary import section
from guesskit.reports.term import grades_of
from guesskit.reports.wording import count
from guesskit.results.reasons import note
from guesskit.results.records import SubmissionResult


@dataclass
class Returned:
    path: Path
    how: str  # to give it back
    written: int = 0  # students
    held: list[str] = field(default_factory=list)
    by_hand: list[str] = field(default_factory=list)  # their system has no place for it
    pages: dict[str, bytes] = field(default_factory=dict)  # those students', by file name

    def lines(self) -> Iterator[str]:
        yield f"Feedback for {count(self.written, 'student')}."
        yield from section("Left out, until a person has settled them", self.held)
        yield from section("Left out, for you to send", self.by_hand)


def export_feedback(
    results: Path, stage: str | None = None, course_folder: Path | None = None
) -> Returned:
    with open_folder(results) as book:
        refuse_unfinished(book)
        course, people, records = course_of(book, course_folder), book.people(), book.records()
        (stage,) = chosen_stages(course, records, [stage] if stage else None, "")
        scorer = Scorer(course, records, people, book.contents)
        cards = [scorer.card(person) for person in people]
        refuse_outdated(course, book, cards, [stage])
        packer = _Packer(course, stage, scorer, book.contents, cards, book.fact("made_up", False))
        returned = Returned(results / f"{stage}-feedback.zip", packer.format.how)
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in packer.entries(returned):
                archive.writestr(name, data)
    if not returned.written:
        returned.path.unlink(missing_ok=True)
        first = next(iter(returned.held + returned.by_hand), "")
        raise GuesskitError(f"There is no feedback for `{stage}` that can be returned. {first}")
    write_report(returned.path, [packed.getvalue()])
    return returned


class _Packer:
    def __init__(
        self,
        course: Course,
        stage: str,
        scorer: Scorer,
        contents: Contents,
        cards: list[Card],
        made_up: bool,
    ) -> None:
        self._stage, self._scorer, self._contents = course.stage(stage), scorer, contents
        self._code_of = code_reader(course, contents)
        self._report = ClassReport(course.settings.title, [self._stage], [], made_up=made_up)
        own = ((card, s) for card in cards for s in card.scored if s.stage == stage)
        self._work = {card.person.key: (card, s) for card, s in reversed([*own])}
        sources = Counter(_source(s.attempt.arrival) for _, s in self._work.values() if s.attempt)
        self._source = max(sources, key=sources.__getitem__, default=("", None))
        self.format: FeedbackFormat = feedback_format(self._source[0])
        self._has_teams = any(self._source[1] in card.person.team_names for card in cards)

    def entries(self, returned: Returned) -> Iterator[tuple[str, bytes]]:
        """A team has one file, so it gets one only if all of its members would get the same."""
        sharing = defaultdict(list)
        for _, (card, scored) in sorted(self._work.items()):
            if not scored.result.excused:
                sharing[self._entry(card, scored)].append((card, scored))
        for entry, members in sharing.items():
            is_team = bool(entry and members[1:])
            files = {}
            for card, scored in members:
                grades = grades_of([card])[card.person.key]
                if waiting := total(grades, Rule({scored.stage: self._stage.points})).waiting:
                    returned.held.append(f"{card.person.label}: {waiting}")
                else:
                    files[card.person.key] = entry and self._file(entry, scored, is_team)
            data = next(iter(files.values()), None)
            if entry and data and list(files.values()) == [data] * len(members):
                returned.written += len(members)
                yield entry, data
                continue
            why = "team_differs" if is_team and data else "no_place" if not entry else "no_type"
            for card, scored in (pair for pair in members if pair[0].person.key in files):
                page = feedback_path(card.person.key)
                returned.pages[PurePosixPath(page).name] = self._page(scored.for_student(), scored)
                returned.by_hand.append(f"{card.person.label}: {note(why, file=page)}")

    def _entry(self, card: Card, scored: Scored) -> str | None:
        person, named = card.person, self.format.entry
        if not named:
            return f"{PurePosixPath(feedback_path(person.key)).stem}/{PAGE_NAME}"
        if self.format.in_their_file:
            own = [scored.attempt] if scored.attempt and not scored.attempt.arrival.given else []
            files = [a.copy.file for a in own if _source(a.arrival) == self._source]
        else:
            sent = (a for a in self._scorer.arrivals.sent(person) if a.row not in person.guessed)
            files = [a.copies[-1].file for a in sent if _source(a) == self._source]
        ids = [] if self._has_teams else person.aliases.get(self._source[1] or "", [])
        if not files and len(ids) == 1 and self.format.entry_for_id:
            return self.format.entry_for_id(person.name, ids[0])
        return named(files[-1], self._stage) if files else None

    def _page(self, result: SubmissionResult, scored: Scored) -> bytes:
        return feedback_page(self._report, [(result, self._code_of(scored))])

    def _file(self, entry: str, scored: Scored, is_team: bool) -> bytes | None:
        result = scored.for_student()
        if is_team:
            result = replace(result, name="your team", file="")
        page = self._page(result, scored)
        if not (self.format.in_their_file and scored.attempt):
            return page
        theirs = uploaded_file(self._contents, scored.attempt)
        return put_into(
            entry, theirs[1] if theirs else b"", whole_text(self._stage.title, result), page
        )


def _source(arrival: Arrival) -> tuple[str, str | None]:
    return arrival.listing.system, arrival.listing.assignment
