"""Write every report from what the gradebook holds."""

from dataclasses import asdict, replace
from functools import cache, partial
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from guesskit._util.digests import digest
from guesskit._util.errors import error_at
from guesskit.course.lessons.summary import layout_of, lesson_digests
from guesskit.course.model import Course
from guesskit.gradebook.fingerprint import fingerprint
from guesskit.gradebook.outdated import refuse_outdated
from guesskit.gradebook.scoring import term_total
from guesskit.gradebook.scoring.reported import record_scores
from guesskit.gradebook.scoring.scores import Scorer, StageScore, StudentScores
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.gradebook.storage.store import Gradebook, Records
from guesskit.instructor.folder import load_graded_course, open_folder, people_affected
from guesskit.instructor.store_download import attempt_files
from guesskit.program.alignment import LessonAlignment
from guesskit.reports.class_report import ClassReport, Leaderboard, rank_students
from guesskit.reports.exports.score_files import write_files
from guesskit.reports.html.pages import StageFeedback, write_pages
from guesskit.reports.student_work import (
    CodeListing,
    SavedCell,
    own_listings,
    saved_cells,
    with_modules,
)
from guesskit.reports.terminal.summaries import score_change_line
from guesskit.reports.totals import assignment_grades, grades_of, term_view
from guesskit.results.reasons import describe_doubt
from guesskit.similarity.find import find_similar
from guesskit.similarity.records import SimilarPair


class FeedbackBuilder:
    def __init__(self, course: Course, contents: BlobStore) -> None:
        self._course, self._contents = course, contents
        self._stages = {stage.name: stage for stage in course.graded_stages}
        self._lesson = cache(lambda name: lesson_digests(course, self._stages[name]))

    def of(self, card: StudentScores) -> list[StageFeedback]:
        """Return a view of each of the card's scores, in their order."""
        grades = assignment_grades(self._course, card)
        return [
            StageFeedback(
                scored.for_student(),
                grades.get(scored.stage),
                f"{scored.code} {scored.graded_under} {scored.work}",
                partial(self._code_of, scored),
                partial(self._saved_answers, scored),
            )
            for scored in card.stages
        ]

    def _code_of(self, scored: StageScore) -> list[CodeListing]:
        if not scored.code:
            return []
        cells = with_modules(*self._contents.program(scored.code))
        lesson = self._lesson(scored.stage) if scored.stage in self._stages else ()
        return list(own_listings(cells, lesson, scored.result.lines))

    def _saved_answers(self, scored: StageScore) -> dict[str, list[SavedCell]]:
        """Return what was saved in the cells of each answer that a person marks, and no others."""
        stage = self._stages.get(scored.stage)
        if not (stage and stage.of_kind("written") and scored.code and scored.attempt):
            return {}
        data = attempt_files(self._contents, scored.attempt).get(scored.attempt.copy.file, b"")
        saved = {n: cell for n, cell in saved_cells(data).items() if cell.output or cell.pictures}
        if not saved:
            return {}
        places = LessonAlignment(layout_of(self._course, stage), self._contents.cells(scored.code))
        return {
            exercise.name: [
                saved[c.number] for c in places.answer(exercise.name) if c.number in saved
            ]
            for exercise in stage.of_kind("written")
        }


_LOCK_FILE = ".reports.lock"
_SEARCH = 2  # stored pairs of another way of searching are found again


def rewrite_reports(out: Path, course_folder: Path | None = None) -> ClassReport:
    with open_folder(out) as book:
        course = load_graded_course(book, course_folder)
        refuse_outdated(course, book, [], ())
        return write_reports(course, book)


def write_reports(
    course: Course, book: Gradebook, after_grading: bool = False, strict: bool = False
) -> ClassReport:
    """One writer at a time, who reads the gradebook then: so the last reports are the newest.

    `strict` refuses outdated scores, which otherwise get a note.
    """
    try:
        lock = FileLock(book.folder / _LOCK_FILE).acquire()
    except OSError as error:
        message = f"the reports cannot be written ({error.strerror}). Fix that, and run again."
        raise error_at(book.folder, None, message) from None
    with lock:
        people, records = book.people(), book.records()
        if after_grading:
            records = replace(records, shares_free_days=True)
        last = max(records.decisions, default=0)
        scorer = Scorer(course, records, people, book.blobs)
        cards = [scorer.score(person) for person in people]
        if strict:
            refuse_outdated(course, book, cards, [stage.name for stage in course.graded_stages])
        if after_grading:
            with book.writing():  # whom a marker has just decided about is already recorded
                newer = people_affected(book, people, [*book.decisions_after(last).values()])
                keys = {person.key for person in newer}
                unchanged = (card for card in cards if card.person.key not in keys)
                book.set_fact("shares_free_days", True)
                book.set_fact("runs", book.fact("runs", 0) + 1)
                book.set_fact("moves", [*map(score_change_line, record_scores(book, unchanged))])
        found = _class_report(course, book, records, cards, scorer.notices)
        write_files(found, book.folder)
        # Only now, so that nothing in the search for similar work can hold the grades back.
        found = replace(found, similar=_similar(course, book, cards))
        _write_pages(course, book, found, cards)
        book.set_fact("reported_until", last)
    return found


def _write_pages(
    course: Course, book: Gradebook, found: ClassReport, cards: list[StudentScores]
) -> None:
    views, stamps = FeedbackBuilder(course, book.blobs), book.fact("pages", {})
    own = {id(s.result): v for c in cards for s, v in zip(c.stages, views.of(c), strict=True)}
    write_pages(found, book.folder, lambda result: own[id(result)], stamps)
    book.set_fact("pages", stamps)


def _class_report(
    course: Course,
    book: Gradebook,
    records: Records,
    cards: list[StudentScores],
    notices: list[str],
) -> ClassReport:
    people, grades = [card.person for card in cards], grades_of(cards)
    book.set_fact(
        "assigned", stages := term_total.assigned_stages(course, records.downloads.values(), grades)
    )
    lacking = term_total.missing_stages(course, people, grades, stages, records.listings)
    unmatched = [
        f"{scored.result.file}: {describe_doubt(card.person.doubt)}"
        for card in cards
        if card.person.doubt and card.person.doubt.code != "stray"
        for scored in card.stages
        if scored.result.file
    ]
    view = term_view(course, stages, people, grades, lacking)
    unsure = [
        f"{row.person.label}: {row.total.waiting}"
        for row in view.rows
        if row.total.waiting and not row.person.doubt
        if all(g.awaited or not g.waiting for g in grades[row.person.key])
    ]
    return ClassReport(
        course.settings.title,
        course.graded_stages,
        [scored.result for card in cards for scored in card.stages],
        missing=[f"{p.label}: {', '.join(lacking[p.key])}" for p in people if p.key in lacking],
        unmatched=list(dict.fromkeys(unmatched)),
        missing_guards=book.fact("missing_guards", []),
        made_up=book.fact("made_up", False),
        notes=book.fact("notices", []) + notices + _out_of_date(course, cards),
        leaderboards=_leaderboards(book, cards),
        moves=book.fact("moves", []),
        term=view,
        unsure_totals=unsure,
    )


def _leaderboards(book: Gradebook, cards: list[StudentScores]) -> list[Leaderboard]:
    found = []
    for stage, title, lowest_wins in book.fact("leaderboards", []):
        _, measured = book.fact(f"measured {stage}", ["", {}])
        own = ((card.person.key, s.code) for card in cards for s in card.stages if s.stage == stage)
        if numbers := {student: measured[code] for student, code in own if code in measured}:
            found.append(rank_students(stage, title, lowest_wins, numbers))
    return found


def _similar(course: Course, book: Gradebook, cards: list[StudentScores]) -> list[SimilarPair]:
    """A stage is searched again only if its work has changed. A team's work is there once."""
    found: list[SimilarPair] = []
    for stage in course.graded_stages:
        sent = {
            (s.result.file, s.code): (c.person.key, s.code)
            for c in cards[::-1]
            for s in c.stages
            if s.code and s.stage == stage.name
        }
        if not (code := dict(sorted(sent.values()))):
            continue
        under = digest(repr([_SEARCH, fingerprint(course, stage), code]))
        if book.fact(f"similar {stage.name}", [""])[0] != under:
            works = [(student, stage.name) for student in code]
            pairs = find_similar(course, works, lambda who, _: book.blobs.cells(code[who]))
            book.set_fact(f"similar {stage.name}", [under, list(map(asdict, pairs))])
        found += stored_pairs(book, stage.name)
    return found


def stored_pairs(book: Gradebook, stage: str) -> list[SimilarPair]:
    """Return the pairs that the last reports had."""
    _, pairs = book.fact(f"similar {stage}", ["", []])
    return TypeAdapter(list[SimilarPair]).validate_python(pairs)


def _out_of_date(course: Course, cards: list[StudentScores]) -> list[str]:
    under = {(s.stage, p) for card in cards for s in card.stages for p in s.graded_under if p}
    stages = {stage for stage, _ in under}
    prints = {s.name: fingerprint(course, s) for s in course.graded_stages if s.name in stages}
    return [
        f"The course or guesskit has changed since `{stage}` was graded. Run `guesskit regrade`."
        for stage in sorted({stage for stage, old in under if old != prints.get(stage)})
    ]
