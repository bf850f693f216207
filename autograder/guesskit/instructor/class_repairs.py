"""Seek repairs for a class whose grades are already stored, and add them to its results.

Each search is stored as it ends, even if it found nothing, so that a later run does not repeat it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of, join_names
from guesskit.checking.repair_jobs import GradedJob, Solutions, read_solutions, seek_repairs
from guesskit.feedback.repair.find import may_repair
from guesskit.gradebook.scoring.scores import CountingPrograms, ProgramKey
from guesskit.instructor.result_cache import ResultCache
from guesskit.results.records import ExerciseResult
from guesskit.sandbox.guards import require_containment

_SEARCHES_PER_WORKER = 3  # A worker takes about as long to start as this many searches take.
Results = Mapping[ProgramKey, list[ExerciseResult]]


class ClassRepairs:
    """This searches for repairs of those `programs` that have not been searched yet."""

    def __init__(self, cache: ResultCache, programs: CountingPrograms) -> None:
        self._cache, self._book, self._programs = cache, cache.book, programs
        self._results = {key: cache.book.blobs.results(*key) for key in sorted(programs)}
        self._errors: dict[ProgramKey, str] = {}
        self.missing = [key for key in self._results if self._failing(key) and self._is_new(key)]

    def seek(self) -> list[str]:
        """Make the missing searches. Return notes for the instructor on any that failed."""
        cache = self._cache
        try:
            require_containment()
            pool = cache.pool(self.missing, _SEARCHES_PER_WORKER)
            cache.progress("Finding repairs", 0, len(self.missing))
            task = partial(seek_repairs, self._solutions())
            jobs = self._jobs({key: self._results[key] for key in self.missing})
            for done, (job, results) in enumerate(pool.run(task, jobs, self._failed), start=1):
                if results:
                    self._store(job, results)
                cache.progress("Finding repairs", done, len(self.missing))
        except Exception as error:
            cause = error if isinstance(error, GuesskitError) else repr(error)
            return [f"The search for repairs stopped. No grade depends on it. {cause}"]
        if not self._errors:
            return []
        files = sorted(self._programs[key][0][0].copy.file for key in self._errors)
        causes = join_names(sorted(set(self._errors.values())), limit=2)
        return [
            f"The search for repairs failed on {count_of(len(files), 'file')}: "
            f"{join_names(files, limit=3)} ({causes}). No grade depends on it, and the next run "
            "tries again."
        ]

    def _failing(self, program: ProgramKey) -> list[str]:
        """Return the names of a program's exercises that may get a repair."""
        exercises = {e.name: e for e in self._cache.course.stage(program[0]).exercises}
        return [r.name for r in self._results[program] if may_repair(exercises[r.name], r)]

    def _is_new(self, program: ProgramKey) -> bool:
        return self._cache.force or self._book.meta(_mark_name(program)) != self._mark(program)

    def _mark(self, program: ProgramKey) -> str:
        """Return a digest of a program's stored results. A search is repeated if it changes."""
        results = self._book.blobs.results(*program)
        return digest(repr([self._cache.fingerprints[program[0]], results]))

    def _solutions(self) -> Solutions:
        """Return the distinct passing work for each exercise that fails, the commonest first."""
        wanted: dict[str, set[str]] = defaultdict(set)
        for program in self.missing:
            wanted[program[0]].update(self._failing(program))
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for stage, names in wanted.items():
            passing = {
                program: [r for r in results if r.name in names and _is_right(r)]
                for program, results in self._results.items()
                if program[0] == stage
            }
            texts = self._texts(stage, passing)
            for (_, key), results in passing.items():
                for name in (result.name for result in results):
                    if text := texts.get(key, {}).get(name):
                        found[name][text] += 1
        return {name: sorted(sorted(own), key=lambda t: -own[t]) for name, own in found.items()}

    def _texts(self, stage: str, passing: Results) -> dict[str, dict[str, str]]:
        """Return the code of these results, by program and exercise.

        It is stored, so that one late hand-in does not have the whole class read again.
        """
        name, current = f"solutions {stage}", self._cache.fingerprints[stage]
        before, stored = self._book.meta(name, ["", {}])
        texts: dict[str, dict[str, str]] = stored if before == current else {}
        unread = {
            program: results
            for program, results in passing.items()
            if any(result.name not in texts.get(program[1], ()) for result in results)
        }
        if unread:
            pool = self._cache.pool(self.missing, _SEARCHES_PER_WORKER)
            for job, own in pool.run(read_solutions, self._jobs(unread), self._failed):
                texts.setdefault(job.key, {}).update(own or {})
            self._book.set_meta(name, [current, texts])
        return texts

    def _jobs(self, wanted: Results) -> Iterator[GradedJob]:
        for (stage, key), results in wanted.items():
            yield GradedJob(key, stage, *self._book.blobs.program(key), results)

    def _failed(self, job: GradedJob, cause: str) -> None:
        self._errors[job.stage, job.key] = cause

    def _store(self, job: GradedJob, results: list[ExerciseResult]) -> None:
        """Store a search's results, unless another run has graded the program again meanwhile."""
        book, program = self._book, (job.stage, job.key)
        with book.writing():
            fingerprint, stored = book.blobs.grading(*program) or (None, [])
            if stored == job.results:
                book.blobs.put_grading(*program, fingerprint, results)
                book.blobs.flush()
                book.set_meta(_mark_name(program), self._mark(program))
                book.set_meta("searches", book.meta("searches", 0) + 1)


def _mark_name(program: ProgramKey) -> str:
    return f"searched {' '.join(program)}"


def _is_right(result: ExerciseResult) -> bool:
    return result.status == "passed" and not result.needs_review
