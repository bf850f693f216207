"""Run one job in a worker. A worker has the course, but never the gradebook."""

import json
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from guesskit._util.errors import GuesskitError
from guesskit.checking.figures import draw_figures, may_draw
from guesskit.course.model import BY_HAND
from guesskit.gradebook.storage.database import create_tables
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.result_cache import ResultCache
from guesskit.instructor.store_download import load_uploads, sort_into_stages
from guesskit.web.jobs import messages
from guesskit.web.jobs.course_versions import CourseVersion
from guesskit.web.jobs.messages import Program, QueuedJob, Reply, to_bytes, to_text
from guesskit.web.jobs.releases import find_release

if TYPE_CHECKING:
    from guesskit.checking.grade import Grader
    from guesskit.web.jobs.public_runs import PublicRunner


class JobFailed(Exception):
    """The grader itself failed on a hand-in."""


class JobRunner:
    """This runs jobs for one version of the course, and keeps its graders between them.

    Releases are kept in `cache`. Student code cannot read that, the course, or `private`.
    """

    def __init__(self, version: CourseVersion, cache: Path, private: Sequence[Path]) -> None:
        self.version, self._cache = version, cache
        self._private = [version.course.folder, cache, *private]
        self._stages: set[str] = set()  # The checks of these stages are known to work.

    @cached_property
    def _public(self) -> "PublicRunner":
        from guesskit.web.jobs.public_runs import PublicRunner  # It imports pytest, which is slow.

        return PublicRunner(self._private)

    @cached_property
    def _results(self) -> ResultCache:
        book = _empty_book(self._cache)
        return ResultCache(self.version.course, book, self._private, workers=1)

    def close(self) -> None:
        for name in ("_public", "_results"):
            if opened := vars(self).pop(name, None):
                opened.close()

    def run(self, job: QueuedJob) -> Reply:
        done = Reply(job.id, "done")
        match job.kind:
            case messages.PUBLIC | messages.LINE:
                return self._run_with_pack(job, done)
            case messages.READ:
                return self._read(job, done)
        task = _grade if job.kind == messages.GRADE else _add_extras
        return replace(done, programs=self._run_with_course(task, job.programs))

    def _run_with_pack(self, job: QueuedJob, done: Reply) -> Reply:
        from guesskit.web.jobs.public_runs import check, mark_lines

        grader = self._public.grader(find_release(self.version, job.assignment, self._cache).pack)
        with self._book_with(job) as (book, key):
            uploads = load_uploads(book.blobs, key)
            public = mark_lines(grader, uploads, job.public) if job.public else None
            return replace(done, public=public or check(grader, uploads))

    def _read(self, job: QueuedJob, done: Reply) -> Reply:
        """Find each stage's work in a hand-in, by the code that reads a download."""
        with self._book_with(job) as (book, key):
            self._results.book = book
            self._results.new.clear()
            sort_into_stages(self._results, [key])
            texts, files = book.blobs.dump_programs()
            done = replace(done, program_texts=texts, program_files=list(map(to_text, files)))
            return replace(done, entries=book.entries([key])[key])

    def _run_with_course(
        self, task: Callable[["Grader", Program], Program], programs: list[Program]
    ) -> list[Program]:
        # The pool keeps every stage so far, or it would restart when two assignments take turns.
        stages = self._stages | {program.stage for program in programs}
        pool = self._results.pool([(stage, "") for stage in stages])
        try:
            done = [result for _, result in pool.run(task, programs, _fail)]
        except GuesskitError:
            self._results.close()
            raise
        self._stages = stages
        return done

    @contextmanager
    def _book_with(self, job: QueuedJob) -> Iterator[tuple[Gradebook, str]]:
        """Yield a gradebook in memory that has only the job's files, and their manifest's key."""
        book = _empty_book(self._cache)
        with closing(book.db):
            for text in job.originals:
                book.blobs.put_original(to_bytes(text))
            key = book.blobs.put_manifest(json.loads(job.manifest))
            book.blobs.flush()
            yield book, key


def _empty_book(folder: Path) -> Gradebook:
    create_tables(connection := sqlite3.connect(":memory:", isolation_level=None))
    return Gradebook(connection, folder)


def _fail(program: Program, cause: str) -> NoReturn:
    raise JobFailed(cause)


def _grade(grader: "Grader", program: Program) -> Program:
    stage, files = grader.course.stage(program.stage), messages.files_as_bytes(program.files)
    results = grader.grade(stage, program.cells, files=files)
    return Program(program.stage, program.key, results=results)


def _add_extras(grader: "Grader", program: Program) -> Program:
    """Return a graded program's results with their repairs, and the plots that a person marks."""
    from guesskit.checking.repair_jobs import GradedJob, seek_repairs

    files, figures = messages.files_as_bytes(program.files), None
    job = GradedJob(program.key, program.stage, program.cells, files, program.results)
    if grader.course.stage(job.stage).of_kind(*BY_HAND) and may_draw(grader.course, job):
        drawn = draw_figures(grader, job) or {}
        figures = {cell: list(map(to_text, own)) for cell, own in drawn.items()}
    return Program(job.stage, job.key, results=seek_repairs({}, grader, job), figures=figures)
