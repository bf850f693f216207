"""Make a receipt's jobs from the gradebook, and store their replies in it.

One transaction stores a reply and marks its job as done. So after a kill, a job is either done or
still waiting, and it is safe to run a waiting job again.
"""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace

from guesskit.course.model import BY_HAND, REPAIRABLE, Course
from guesskit.gradebook.scoring.scores import ProgramKey, Scorer
from guesskit.gradebook.storage.receipts import PublicResult, Receipt
from guesskit.gradebook.storage.records import Person, rows_of
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.folder import people_affected
from guesskit.instructor.result_cache import store_results
from guesskit.results.records import ExerciseResult
from guesskit.web.jobs import messages
from guesskit.web.jobs.course_versions import CourseVersion
from guesskit.web.jobs.messages import (
    EXTRAS,
    GRADE,
    KINDS,
    LINE,
    PUBLIC,
    READ,
    JobProgram,
    QueuedJob,
    Reply,
    lane_for,
)

_NOT_CHECKED = "The checks could not be run on these files. Your work is stored, and is handed in."
_GIVEN_UP = "given_up"  # This key of the gradebook lists each abandoned job's receipt and kind.
# These kinds of decision may change which of a student's attempts counts.
_MAY_CHANGE_ATTEMPT = {"attempt", "move", "undo", "identity", "late_days", "nobody_late", "close"}


@dataclass(frozen=True)
class ReceiptJobs:
    """This is the dispatcher's access to the gradebook. It knows which job follows which."""

    book: Gradebook
    version: CourseVersion
    people: Sequence[Person]

    def make_job(self, receipt: Receipt, kind: str) -> QueuedJob | None:
        """Return a receipt's job of this kind, or None if there is nothing for it to do."""
        blobs, name = self.book.blobs, self.version.course.assignment(receipt.assignment).name
        job = QueuedJob(secrets.token_hex(16), kind, self.version.identity, name)
        if kind in (GRADE, EXTRAS):
            wanted = self._ungraded(receipt) if kind == GRADE else self._without_extras(receipt)
            is_new = wanted and kind == GRADE
            if is_new and blobs.entry_fingerprints()[receipt.manifest] != self.version.digest:
                # The course has changed, so the files must be read again.
                self._replace(receipt, GRADE, READ)
                return None
            return replace(job, programs=list(map(self._program, wanted))) if wanted else None
        if kind == LINE and self._is_superseded(receipt):
            return None
        earlier = [] if kind == READ else self._with_earlier_parts(receipt)
        manifests = [blobs.manifest(one.manifest) for one in (receipt, *earlier)]
        digests = (file["digest"] for one in manifests for file in one["files"] if "digest" in file)
        files = map(blobs.original, dict.fromkeys(digests))
        return replace(
            job,
            manifest=json.dumps(manifests[0]),
            earlier=list(map(json.dumps, manifests[1:])),
            originals=list(map(messages.to_text, files)),
            public=self.book.receipts.public(receipt.number) if kind == LINE else None,
        )

    def store(self, receipt: Receipt, job: QueuedJob, reply: Reply, may_repeat: bool) -> bool:
        """Store a job's reply, and return False if the job should be run again.

        That is so if `may_repeat` is set and a busy machine may have caused a score to be held. The
        receipt then goes on waiting for this kind of job.
        """
        book, blobs = self.book, self.book.blobs
        with book.writing():
            if reply.public:
                book.receipts.put_public(receipt.number, reply.public)
            if job.kind == READ:
                blobs.load_programs(
                    reply.program_texts, map(messages.to_bytes, reply.program_files)
                )
                blobs.put_entries(receipt.manifest, self.version.digest, reply.entries)
            for sent, done in zip(job.programs, reply.programs, strict=True):
                current = self.version.fingerprints[done.stage]
                if job.kind == EXTRAS:
                    self._store_extras(sent, done, current)
                # Otherwise another job has stored it.
                elif not blobs.grading_fingerprint(done.stage, done.key):
                    store_results(blobs, done.stage, [done.key], current, done.results)
            blobs.flush()
            stored = (blobs.grading_fingerprint(one.stage, one.key) for one in job.programs)
            if job.kind == GRADE and may_repeat and not all(stored):
                return False
            # Another attempt may have come to count while the job was running.
            programs = self._programs(receipt) if job.kind == GRADE else []
            if all(blobs.grading_fingerprint(*program) is not None for program in programs):
                self.finish(receipt, job.kind)
        return True

    def finish(self, receipt: Receipt, kind: str) -> None:
        """Mark a job as done or not needed, and make the receipt wait for the job that follows."""
        receipts, following = self.book.receipts, {READ: GRADE, GRADE: EXTRAS}.get(kind)
        with self.book.writing():
            if kind == PUBLIC and (public := receipts.public(receipt.number)):
                failing = (_may_repair(self.version.course, s.results) for s in public.stages)
                following = LINE if any(failing) else None
            self._replace(receipt, kind, following)

    def give_up(self, receipt: Receipt, kind: str) -> None:
        """Stop trying a job until `retry_given_up`. Work that is not graded stays held."""
        with self.book.writing():
            self.book.set_meta(_GIVEN_UP, [*self.book.meta(_GIVEN_UP, []), [receipt.number, kind]])
            if kind == PUBLIC:
                self.book.receipts.put_public(receipt.number, PublicResult(notes=[_NOT_CHECKED]))
            self._replace(receipt, kind, None)

    def retry_given_up(self) -> None:
        if self.book.meta(_GIVEN_UP):
            with self.book.writing():
                for number, kind in self.book.meta(_GIVEN_UP):
                    self._add(number, kind)
                self.book.set_meta(_GIVEN_UP, [])

    def grade_what_now_counts(self, after: int | None) -> int:
        """Add a job for each attempt that counts now, but that was never graded.

        An attempt is not graded if a newer one replaces it first, but a decision may then make it
        count. This looks at the people named in the decisions that come `after` that key, or at
        everybody if it is None. Return the key of the last decision.
        """
        book, decisions = self.book, self.book.decisions_after(after or 0)
        made = [decision for decision in decisions.values() if decision.kind in _MAY_CHANGE_ATTEMPT]
        people = self.people if after is None else made and people_affected(book, self.people, made)
        if people and (
            receipts := {one.manifest: one for one in book.receipts.of(rows_of(people))}
        ):
            scorer = Scorer(
                self.version.course, book.records(rows_of(people)), self.people, book.blobs
            )
            for program, attempts in scorer.counting_programs(people).items():
                receipt = receipts.get(attempts[0][0].submission.manifest)
                if receipt and book.blobs.grading_fingerprint(*program) is None:
                    self._add(receipt.number, GRADE)
        return max(decisions, default=after or 0)

    def _add(self, number: int, kind: str) -> None:
        """Make a receipt wait for a job again, in place of any job that would follow that one."""
        if receipt := self.book.receipts.get(number):
            own = [one for one in receipt.waiting if lane_for(one) == lane_for(kind)]
            if (first := min([kind, *own], key=KINDS.index)) not in own:
                others = [one for one in receipt.waiting if one not in own]
                self.book.receipts.set_waiting(number, [*others, first])

    def _replace(self, receipt: Receipt, kind: str, following: str | None) -> None:
        stored = self.book.receipts.get(receipt.number) or receipt
        waiting = (following if one == kind else one for one in stored.waiting)
        self.book.receipts.set_waiting(receipt.number, filter(None, waiting))

    def _is_superseded(self, receipt: Receipt) -> bool:
        later = (r for r in self.book.receipts.of(receipt.rows) if r.number > receipt.number)
        return any(other.assignment == receipt.assignment for other in later)

    def _with_earlier_parts(self, receipt: Receipt) -> list[Receipt]:
        """Return the earlier receipts that may have the latest work for a part, newest first.

        The choice depends only on public results, so it reveals no hidden rule. A receipt is
        returned only if everyone who can see this one can see it too.
        """
        course, receipts = self.version.course, self.book.receipts
        if len(wanted := {*course.graded_parts(course.assignment(receipt.assignment))}) < 2:
            return []
        own, found = [p for p in self.people if not {*receipt.rows}.isdisjoint(p.rows)], []
        for other in reversed(receipts.of(rows_of(own))):
            is_earlier = other.assignment == receipt.assignment and other.number < receipt.number
            if wanted and is_earlier and all({*other.rows} & {*person.rows} for person in own):
                public = receipts.public(other.number)
                stages = public.stages if public else []
                has = {s.stage for s in stages if any(r.status != "missing" for r in s.results)}
                if not public or has & wanted:
                    found.append(other)
                wanted -= has
        return found

    def _programs(self, receipt: Receipt) -> list[ProgramKey]:
        """Return the programs that may count for a receipt's people, in its assignment."""
        book, course = self.book, self.version.course
        own = [person for person in self.people if not {*receipt.rows}.isdisjoint(person.rows)]
        scorer = Scorer(course, book.records(rows_of(own)), self.people, book.blobs)
        return sorted(scorer.counting_programs(own, course.assignment(receipt.assignment).stages))

    def _ungraded(self, receipt: Receipt) -> list[ProgramKey]:
        """Return the programs that have no result, or one that a busy machine may have caused.

        A result from an earlier version of the course stays, until the instructor regrades.
        """
        stored = self.book.blobs.grading_fingerprint
        return [program for program in self._programs(receipt) if not stored(*program)]

    def _without_extras(self, receipt: Receipt) -> list[ProgramKey]:
        blobs, course = self.book.blobs, self.version.course

        def is_wanted(stage: str, key: str) -> bool:
            current, results = self.version.fingerprints[stage], blobs.results(stage, key)
            if blobs.grading_fingerprint(stage, key) not in (current, ""):
                return False
            if (
                course.stage(stage).of_kind(*BY_HAND)
                and blobs.figure_keys(stage, key)[0] != current
            ):
                return True
            return _may_repair(course, results) and not any(result.repair for result in results)

        return [program for program in self._programs(receipt) if is_wanted(*program)]

    def _program(self, program: ProgramKey) -> JobProgram:
        cells, files = self.book.blobs.program(program[1])
        results = self.book.blobs.results(*program)
        return JobProgram(*program, cells, messages.files_as_text(files), results)

    def _store_extras(self, sent: JobProgram, done: JobProgram, current: str) -> None:
        """Store repairs and plots, unless the program has been graded again meanwhile."""
        blobs = self.book.blobs
        stored, results = blobs.grading(done.stage, done.key) or (None, [])
        if stored in (current, "") and results == sent.results:
            blobs.put_grading(done.stage, done.key, stored, done.results)
            if done.figures is not None:
                figures = {n: list(map(messages.to_bytes, own)) for n, own in done.figures.items()}
                blobs.put_figures(done.stage, done.key, current, figures)


def _may_repair(course: Course, results: list[ExerciseResult]) -> bool:
    code = {e.name for stage in course.graded_stages for e in stage.of_kind(*REPAIRABLE, "cell")}
    return any(r.name in code and not r.is_done and r.status != "missing" for r in results)
