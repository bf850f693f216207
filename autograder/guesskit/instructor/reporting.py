"""Write every report from what the gradebook holds."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from guesskit._util.digests import digest
from guesskit._util.errors import error_at
from guesskit._util.words import join_names
from guesskit.course.lessons.summary import layout_of, lesson_digests
from guesskit.course.model import BY_HAND, Course
from guesskit.gradebook.fingerprint import fingerprint
from guesskit.gradebook.outdated import refuse_outdated
from guesskit.gradebook.people.questions import open_questions
from guesskit.gradebook.scoring.reported import record_scores
from guesskit.gradebook.scoring.scores import Scorer, StageScore, StudentScores
from guesskit.gradebook.scoring.term_total import assigned_stages, missing_stages
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.closing import withheld_notes
from guesskit.instructor.folder import load_graded_course, open_folder, people_affected
from guesskit.instructor.store_download import attempt_files
from guesskit.program.alignment import cells_to_mark
from guesskit.reports import student_work
from guesskit.reports.class_report import ClassReport, Leaderboard, rank_students
from guesskit.reports.exports.score_files import write_files
from guesskit.reports.html.pages import StageFeedback, write_pages
from guesskit.reports.terminal.summaries import score_change_line
from guesskit.reports.totals import assignment_grades, grades_of, term_view
from guesskit.results.reasons import describe_doubt
from guesskit.similarity.find import find_similar
from guesskit.similarity.records import SimilarPair

Students = list[StudentScores]


def rewrite_reports(out: Path, course_folder: Path | None = None) -> ClassReport:
    with open_folder(out) as book:
        course = load_graded_course(book, course_folder)
        refuse_outdated(course, book, [], ())
        return write_reports(course, book)


def write_reports(
    course: Course, book: Gradebook, after_run: dict[str, str] | None = None, strict: bool = False
) -> ClassReport:
    """Write the reports. The gradebook is read under a lock, so the last writer's are the newest.

    A run of the grader passes its fingerprints as `after_run`, and the scores that it changed
    are then recorded. `strict` refuses outdated scores, which otherwise only get a note.
    """
    try:
        lock = FileLock(book.folder / ".reports.lock").acquire()
    except OSError as error:
        message = f"the reports cannot be written ({error.strerror}). Fix that, and run again."
        raise error_at(book.folder, None, message) from None
    with lock:
        last_receipt, people, records = book.receipts.version(), book.people(), book.records()
        if after_run is not None:
            records = replace(records, separate_free_days=False)
        last_decision = max(records.decisions, default=0)
        scorer = Scorer(course, records, people, book.blobs)
        students = [scorer.score(person) for person in people]
        if strict:
            refuse_outdated(course, book, students, [stage.name for stage in course.graded_stages])
        if after_run is not None:
            _record_run(book, students, last_decision)
        seen = {score.stage for student in students for score in student.stages}
        fingerprints = after_run or {
            s.name: fingerprint(course, s) for s in course.graded_stages if s.name in seen
        }
        report = _summarize(book, scorer, students, _regrade_notes(students, fingerprints))
        write_files(report, book.folder)
        # The search for similar work comes after the grades, so that it cannot hold them back.
        report = replace(report, similar=_find_similar(course, book, students, fingerprints))
        builder, stamps = FeedbackBuilder(course, book.blobs), book.meta("pages", {})
        feedback = {id(s.result): view for one in students for s, view in builder.build(one)}
        write_pages(report, book.folder, lambda result: feedback[id(result)], stamps)
        book.set_meta("pages", stamps)
        book.set_meta("reported_until", last_decision)
        book.set_meta("reported_receipts", last_receipt)
    return report


def _record_run(book: Gradebook, students: Students, last_decision: int) -> None:
    """Record a run's scores, except for anyone whom a marker has changed since they were read."""
    with book.writing():
        newer = list(book.decisions_after(last_decision).values())
        changed = {p.key for p in people_affected(book, [one.person for one in students], newer)}
        changes = record_scores(book, (one for one in students if one.person.key not in changed))
        book.set_meta("score_changes", list(map(score_change_line, changes)))
        book.set_meta("separate_free_days", False)
        book.set_meta("runs", book.meta("runs", 0) + 1)


def _regrade_notes(students: Students, fingerprints: dict[str, str]) -> list[str]:
    """Name each stage that `regrade` would run again, even for a new guesskit or package alone."""
    used = {(s.stage, old) for one in students for s in one.stages for old in s.fingerprints if old}
    return [
        f"The course or guesskit has changed since `{stage}` was graded. Run `guesskit regrade`."
        for stage in sorted({stage for stage, old in used if old != fingerprints.get(stage)})
    ]


def _summarize(
    book: Gradebook, scorer: Scorer, students: Students, notes: list[str]
) -> ClassReport:
    """Return the class's report, without similar work."""
    course, records = scorer.course, scorer.records
    people, grades = [student.person for student in students], grades_of(students)
    stages = assigned_stages(course, records.downloads.values(), grades)
    missing = missing_stages(course, people, grades, stages, records.listings)
    unmatched = [
        f"{score.result.file}: {describe_doubt(doubt)}"
        for student in students
        if (doubt := student.person.doubt) and doubt.code != "stray"
        for score in student.stages
        if score.result.file
    ]
    term = term_view(course, stages, people, grades, missing)
    unsure = defaultdict(list)  # The students are grouped by the reason, which many may share.
    for row in (row for row in term.rows if row.total.score is not None and not row.person.doubt):
        own = grades[row.person.key]
        if row.total.why_held and all(g.awaited or g.is_absent or not g.why_held for g in own):
            unsure[row.total.why_held].append(row.person.label)
    concerned = {one.person.key for one in students if one.stages or one.person.rosters}
    return ClassReport(
        course.settings.title,
        course.graded_stages,
        [score.result for student in students for score in student.stages],
        missing=[f"{p.label}: {', '.join(missing[p.key])}" for p in people if p.key in missing],
        unmatched=list(dict.fromkeys(unmatched)),
        missing_guards=book.meta("missing_guards", []),
        made_up=book.meta("made_up", False),
        notes=book.meta("notices", []) + scorer.notices + notes,
        withheld=list(withheld_notes(scorer, students, book.folder)),
        leaderboards=_leaderboards(book, students),
        score_changes=book.meta("score_changes", []),
        term=term,
        unsure_totals=[f"{join_names(who, limit=3)}: {why}" for why, who in unsure.items()],
        questions=[q.text for q in open_questions(people) if q.person.key in concerned],
    )


def _leaderboards(book: Gradebook, students: Students) -> list[Leaderboard]:
    boards = []
    for stage, title, lowest_wins in book.meta("leaderboards", []):
        _, measured = book.meta(f"measured {stage}", ["", {}])
        own = ((one.person.key, s.program) for one in students if (s := one.graded(stage)))
        if numbers := {student: measured[key] for student, key in own if key in measured}:
            boards.append(rank_students(stage, title, lowest_wins, numbers))
    return boards


def _find_similar(
    course: Course, book: Gradebook, students: Students, fingerprints: dict[str, str]
) -> list[SimilarPair]:
    """Return the pairs of similar work. A stage is searched again only if something has changed."""
    pairs: list[SimilarPair] = []
    for stage, current in fingerprints.items():
        # A team's members share one file, which is compared under the first member's name.
        by_file = {
            (score.result.file, score.program): (student.person.key, score.program)
            for student in reversed(students)
            for score in student.stages
            if score.program and score.stage == stage
        }
        if not (programs := dict(sorted(by_file.values()))):
            continue
        version = digest(repr([current, programs]))
        if book.meta(f"similar {stage}", [""])[0] != version:
            works = [(student, stage) for student in programs]
            found = find_similar(course, works, lambda who, _: book.blobs.cells(programs[who]))
            book.set_meta(f"similar {stage}", [version, found])
        pairs += stored_pairs(book, stage)
    return pairs


def stored_pairs(book: Gradebook, stage: str) -> list[SimilarPair]:
    """Return the pairs of similar work that the last reports showed for a stage."""
    _, pairs = book.meta(f"similar {stage}", ["", []])
    return TypeAdapter(list[SimilarPair]).validate_python(pairs)


class FeedbackBuilder:
    """Gathers what a student's feedback shows: their results, their code and their plots."""

    def __init__(self, course: Course, blobs: BlobStore) -> None:
        self._course, self._blobs = course, blobs
        self._stages = {stage.name: stage for stage in course.graded_stages}
        self._lesson = cache(lambda name: lesson_digests(course, self._stages[name]))

    def build(self, student: StudentScores) -> Iterator[tuple[StageScore, StageFeedback]]:
        """Yield each of a student's scores with the feedback that they see for it."""
        grades = assignment_grades(self._course, student)
        for score in student.stages:
            result = score.for_student()
            figures = self._blobs.figure_keys(score.stage, score.program or "")
            key = f"{score.program} {score.fingerprints} {score.manifest} {figures}"
            code = partial(self._numbered_cells, score)
            outputs = partial(self._outputs, score)
            yield score, StageFeedback(result, grades.get(score.stage), key, code, outputs)

    def _numbered_cells(self, score: StageScore) -> list[student_work.NumberedCell]:
        if not score.program:
            return []
        cells = student_work.with_modules(*self._blobs.program(score.program))
        lesson = self._lesson(score.stage) if score.stage in self._stages else ()
        return list(student_work.number_own_cells(cells, lesson, score.result.lines))

    def _outputs(self, score: StageScore) -> dict[str, list[tuple[str, student_work.SavedCell]]]:
        """Return the output of the cells that a person marks, each with a label, by exercise."""
        stage = self._stages.get(score.stage)
        if not (stage and stage.of_kind(*BY_HAND) and score.program and score.attempt):
            return {}
        data = attempt_files(self._blobs, score.attempt).get(score.attempt.copy.file, b"")
        saved = student_work.saved_cells(data, self._blobs.figures(stage.name, score.program))
        if not any(cell.output or cell.pictures for cell in saved.values()):
            return {}
        layout, cells = layout_of(self._course, stage), self._blobs.cells(score.program)
        found = defaultdict(list)
        for name, marked in cells_to_mark(stage, layout, cells).items():
            for cell in marked:
                own = saved.get(cell.number, student_work.SavedCell())
                if own.pictures or (name and own.output):
                    where = f"cell {cell.number}" if cell.number else "your program"
                    found[name].append(
                        (f"Your answer to `{name}`" if name else f"From {where}", own)
                    )
        return found
