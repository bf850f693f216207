"""Run the jobs whose results a student sees at once. Nothing here is given more than a pack."""

from collections.abc import Iterator
from dataclasses import replace

from guesskit.checking.grade import Grader
from guesskit.feedback.repair.find import add_repairs
from guesskit.gradebook.storage.receipts import PublicResult, PublicStage
from guesskit.intake import limits
from guesskit.intake.copies import CopyFinder, StageCopy, UnreadFile
from guesskit.intake.layouts import Upload
from guesskit.results.repairs import without_fix
from guesskit.student.check import find_stages

_MOST_NOTES = 10


def check(grader: Grader, uploads: list[Upload]) -> PublicResult:
    """Run the public rules on a hand-in. If it has several copies of a stage, the best is shown."""
    copies, unread = _read(grader, uploads)
    stages, notes = [], []
    for stage in grader.course.graded_stages:
        own = [copy for copy in copies if copy.stage == stage.name]
        own = [copy for copy in own if copy.written][: limits.COPIES] or own[:1]
        if not own:
            notes.append(
                f"There is no work for {stage.title}. It belongs in {stage.hand_in}. "
                "If you have handed that in before, it is kept."
            )
            continue
        runs = [(c, grader.grade(stage, c.work.cells, files=c.work.files)) for c in own]
        copy, results = max(runs, key=lambda run: sum(result.score for result in run[1]))
        stages.append(PublicStage(stage.name, _name(copy), results))
        notes += _notes_on(copy, own)
    data = tuple(f"/{path}" for copy in copies for path in copy.work.files)
    unread = [file for file in unread if not file.path.endswith(data)]  # A program may read those.
    notes += [f"{_name(file)} was not checked. {file.reason}" for file in unread[:_MOST_NOTES]]
    # Files without work use up no attempt, so they get no results.
    has_work = any(copy.written for copy in copies)
    return PublicResult(stages if has_work else [], notes, has_work)


def mark_lines(grader: Grader, uploads: list[Upload], checked: PublicResult) -> PublicResult:
    """Add to a public result the line to change in each failing exercise, where one is found."""
    works = {(copy.stage, _name(copy)): copy.work for copy in _read(grader, uploads)[0]}

    def mark(one: PublicStage) -> PublicStage:
        stage, work = grader.course.stage(one.stage), works[one.stage, one.file]
        results = add_repairs(grader, stage, work.cells, work.files, one.results, {})
        return replace(one, results=list(map(without_fix, results)))

    return replace(checked, stages=list(map(mark, checked.stages)))


def _read(grader: Grader, uploads: list[Upload]) -> tuple[list[StageCopy], list[UnreadFile]]:
    pack = grader.course
    finder = CopyFinder(pack)
    files, unread = finder.read(uploads)
    copies, others = finder.copies([(f, find_stages(pack, f.work, grader)) for f in files])
    return copies, unread + others


def _notes_on(copy: StageCopy, copies: list[StageCopy]) -> Iterator[str]:
    yield from (f"{_name(copy)}: {note}" for note in copy.work.notes)
    if not copy.written:
        yield f"{_name(copy)} has no answers yet. Save your work, and hand it in again."
    if others := [_name(other) for other in copies if other is not copy]:
        yield f"Answers are also in {', '.join(others)}. Hand in only the file that should count."


def _name(file: StageCopy | UnreadFile) -> str:
    return file.path.removeprefix(f"{file.upload.student}/")
