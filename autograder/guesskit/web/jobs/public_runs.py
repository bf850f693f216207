"""Run the jobs whose results a student sees at once. They have the pack, and never the course."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from guesskit.checking.grade import Grader
from guesskit.feedback.repair.find import add_repairs
from guesskit.gradebook.storage.blobs import as_imported_file
from guesskit.gradebook.storage.receipts import PublicResult, PublicStage
from guesskit.intake import limits
from guesskit.intake.copies import CopyFinder, StageCopy, UnreadFile
from guesskit.intake.layouts import Upload
from guesskit.results.repairs import without_fix
from guesskit.student.check import find_stages

_MOST_NOTES = 10


def check(grader: Grader, uploads: list[Upload], earlier: Sequence[list[Upload]]) -> PublicResult:
    """Run the public rules on a hand-in. If it has several copies of a stage, the best is shown.

    It may import a part that came in one of the `earlier` hand-ins, of which the newest is first.
    """
    copies, unread = _read(grader, uploads)
    copies = _with_imported_parts(grader, copies, earlier)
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
    unread = [file for file in unread if not file.path.endswith(data)]  # Data files need no note.
    if all(
        any(c.written for c in copies if c.stage == s.name) for s in grader.course.graded_stages
    ):
        # A file such as a README needs no note.
        unread = [file for file in unread if file.may_hold_work]
    notes += [f"{_name(file)} was not checked. {file.reason}" for file in unread[:_MOST_NOTES]]
    # Files without work use up no attempt, so they get no results.
    has_work = any(copy.written for copy in copies)
    return PublicResult(stages if has_work else [], notes, has_work)


def mark_lines(
    grader: Grader, uploads: list[Upload], earlier: Sequence[list[Upload]], checked: PublicResult
) -> PublicResult:
    """Add to a public result the line to change in each failing exercise, where one is found."""
    copies = _with_imported_parts(grader, _read(grader, uploads)[0], earlier)
    works = {(copy.stage, _name(copy)): copy.work for copy in copies}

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


def _with_imported_parts(
    grader: Grader, copies: list[StageCopy], earlier: Sequence[list[Upload]]
) -> list[StageCopy]:
    """Give each copy the last work for each part that it imports, whatever that file is called."""
    latest = _written_by_stage(copies)
    for uploads in earlier:
        imported = {
            s for own in (copies, *latest.values()) for c in own for s in c.work.parts.values()
        }
        if imported <= latest.keys():
            break
        latest = _written_by_stage(_read(grader, uploads)[0]) | latest
    return [_join_parts(copy, latest) for copy in copies]


def _written_by_stage(copies: list[StageCopy]) -> dict[str, list[StageCopy]]:
    written = [copy for copy in copies if copy.written]
    return {one.stage: [copy for copy in written if copy.stage == one.stage] for one in written}


def _join_parts(copy: StageCopy, latest: Mapping[str, list[StageCopy]]) -> StageCopy:
    """Add the parts that a copy imports to its files.

    If a part has several copies, the one that is already among those files is kept.
    """
    files, imported, importers = dict(copy.work.files), dict[str, bytes](), [copy]
    for one in importers:
        for path, stage in one.work.parts.items():
            if stage in latest and stage != copy.stage and path not in imported:
                part, *others = latest[stage]
                if not (others and path in one.work.files):
                    imported[path] = as_imported_file(path, part.work.cells)
                    files = {**part.work.files, **files}
                    importers.append(part)
    return replace(copy, work=replace(copy.work, files=files | imported))


def _notes_on(copy: StageCopy, copies: list[StageCopy]) -> Iterator[str]:
    yield from (f"{_name(copy)}: {note}" for note in copy.work.notes)
    if not copy.written:
        yield f"{_name(copy)} has no answers yet. Save your work, and hand it in again."
    if others := [_name(other) for other in copies if other is not copy]:
        yield f"Answers are also in {', '.join(others)}. Hand in only the file that should count."


def _name(file: StageCopy | UnreadFile) -> str:
    return file.path.removeprefix(f"{file.upload.student}/")
