"""Run one job in a worker. A worker has the course, but never the gradebook."""

import json
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from guesskit.checking.figures import draw_figures, may_draw
from guesskit.checking.grade import Grader, open_grader
from guesskit.checking.repair_jobs import GradedJob, seek_repairs
from guesskit.course.model import BY_HAND, Course, Stage, StageFacts
from guesskit.course.pack import load_pack
from guesskit.gradebook.scoring.scores import ProgramKey
from guesskit.gradebook.storage.database import create_tables
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.result_cache import ResultCache
from guesskit.instructor.store_download import load_uploads, sort_into_stages
from guesskit.web.jobs import messages
from guesskit.web.jobs.course_versions import CourseVersion
from guesskit.web.jobs.messages import JobProgram, QueuedJob, Reply, to_bytes, to_text
from guesskit.web.jobs.public_runs import check, mark_lines
from guesskit.web.jobs.releases import find_or_build_release

_PUBLIC_SECONDS = 2  # A public job counts as long after this time.
# A job with the course counts as long after these seconds plus this many runs of the reference.
_GRADE_SECONDS, _REFERENCE_RUNS = 5, 3


class JobRunner:
    """This runs one lane's jobs. Either all use one assignment's pack, or all use the course.

    It has one grader, since two in one process would share their modules. Releases are kept in
    `cache`. Student code cannot read the cache, the course, or the paths in `private`.
    """

    def __init__(self, version: CourseVersion, cache: Path, private: Sequence[Path]) -> None:
        self._version, self._cache = version, cache
        self._private = [version.course.folder, cache, *private]
        self._resources = ExitStack()
        self._stages: set[str] = set()  # The grader has the checks of these stages.

    def open(self, job: QueuedJob) -> float:
        """Open the grader for jobs like this one. Return the seconds after which a job is long."""
        course = self._version.course
        if job.kind in messages.PACK_KINDS:
            pack = load_pack(find_or_build_release(self._version, job.assignment, self._cache).pack)
            opening = open_grader(pack, public_only=True, private=self._private)
            self._grader = self._resources.enter_context(opening)
            return _PUBLIC_SECONDS
        began = time.monotonic()
        self._grader_for(course.graded_parts(course.assignment(job.assignment)))
        return _GRADE_SECONDS + _REFERENCE_RUNS * (time.monotonic() - began)

    def close(self) -> None:
        self._resources.close()

    def run(self, job: QueuedJob) -> Reply:
        done = Reply(job.id, "done")
        match job.kind:
            case messages.PUBLIC | messages.LINE:
                return self._run_with_pack(job, done)
            case messages.READ:
                return self._read(job, done)
        task = _grade if job.kind == messages.GRADE else _add_extras
        programs = [task(self._grader_for([one.stage]), one) for one in job.programs]
        return replace(done, programs=programs)

    def _grader_for(self, names: Collection[str]) -> Grader:
        """Return a grader whose checks of these stages are known to pass on the reference."""
        if not self._stages.issuperset(names):
            self.close()
            course, self._stages = self._version.course, self._stages.union(names)
            stages = [stage for stage in course.graded_stages if stage.name in self._stages]
            opening = open_grader(course, stages=stages, private=self._private)
            self._grader = self._resources.enter_context(opening)
            self._grader.verify(*stages)
        return self._grader

    def _run_with_pack(self, job: QueuedJob, done: Reply) -> Reply:
        with self._book_with(job) as (book, key):
            uploads = load_uploads(book.blobs, key)
            keys = [book.blobs.put_manifest(json.loads(text)) for text in job.earlier]
            book.blobs.flush()
            earlier = [load_uploads(book.blobs, one) for one in keys]
            public = mark_lines(self._grader, uploads, earlier, job.public) if job.public else None
            return replace(done, public=public or check(self._grader, uploads, earlier))

    def _read(self, job: QueuedJob, done: Reply) -> Reply:
        """Find each stage's work in a hand-in, by the code that reads a download."""
        with self._book_with(job) as (book, key):
            self._result_cache.book = book
            sort_into_stages(self._result_cache, [key])
            texts, files = book.blobs.dump_programs()
            done = replace(done, program_texts=texts, program_files=list(map(to_text, files)))
            return replace(done, entries=book.entries([key])[key])

    @cached_property
    def _result_cache(self) -> "_InProcessCache":
        return _InProcessCache(self._version.course, _empty_book(self._cache), self._grader_for)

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


class _InProcessCache(ResultCache):
    """This grades in the lane's own process, and not in a pool.

    Reading a hand-in needs it when a file's stage can be told only by grading the file.
    """

    def __init__(
        self, course: Course, book: Gradebook, grader_for: Callable[[list[str]], Grader]
    ) -> None:
        super().__init__(course, book)
        self._grader_for, self._facts = grader_for, dict[str, StageFacts]()

    def facts(self, stage: Stage) -> StageFacts:
        # Each job has a new gradebook, so the facts are cached here.
        if stage.name not in self._facts:
            self._facts[stage.name] = super().facts(stage)
        return self._facts[stage.name]

    def grade(
        self, wanted: Iterable[ProgramKey], former: Mapping[ProgramKey, Iterable[str]] | None = None
    ) -> None:
        blobs = self.book.blobs
        blobs.flush()
        for name, key in sorted(set(wanted)):
            cells, files = blobs.program(key)
            results = self._grader_for([name]).grade(self.course.stage(name), cells, files=files)
            blobs.put_grading(name, key, self.fingerprints[name], results)
        blobs.flush()


def _empty_book(folder: Path) -> Gradebook:
    create_tables(connection := sqlite3.connect(":memory:", isolation_level=None))
    return Gradebook(connection, folder)


def _grade(grader: Grader, program: JobProgram) -> JobProgram:
    stage, files = grader.course.stage(program.stage), messages.files_as_bytes(program.files)
    results = grader.grade(stage, program.cells, files=files)
    return JobProgram(program.stage, program.key, results=results)


def _add_extras(grader: Grader, program: JobProgram) -> JobProgram:
    """Return a graded program's results with their repairs, and the plots that a person marks."""
    files, figures = messages.files_as_bytes(program.files), None
    job = GradedJob(program.key, program.stage, program.cells, files, program.results)
    if grader.course.stage(job.stage).of_kind(*BY_HAND) and may_draw(grader.course, job):
        drawn = draw_figures(grader, job) or {}
        figures = {cell: list(map(to_text, own)) for cell, own in drawn.items()}
    return JobProgram(job.stage, job.key, results=seek_repairs({}, grader, job), figures=figures)
