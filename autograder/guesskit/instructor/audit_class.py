"""`guesskit audit --class`: find wrong work in a graded class that passes the checks."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit._util.words import count_of, join_names
from guesskit.authoring.audit.gaps import Findings, find_gaps
from guesskit.authoring.audit.gaps_file import Gap, GapReport, graded_digest, write_gaps
from guesskit.authoring.audit.new_calls import (
    Answers,
    CallList,
    Key,
    NewCall,
    ProgramJob,
    list_calls,
    try_program,
)
from guesskit.checking.workers import WorkerPool, count_cores
from guesskit.course.model import Course, Exercise, Stage
from guesskit.gradebook.outdated import refuse_outdated, refuse_unfinished
from guesskit.gradebook.scoring.scores import Scorer, StudentScores
from guesskit.gradebook.storage.store import Gradebook
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.instructor.result_cache import Progress
from guesskit.sandbox.guards import require_containment

_PROGRAMS_PER_WORKER = 30  # A worker takes about as long to start as this many take to try.
# A check may judge answers without the reference. If more than this share of the passing students
# then differ from the reference, the check is taken to accept several answers.
_MANY_OTHER_ANSWERS = 0.1
_CAUTIONS = {
    "guessed": "The check judges answers by itself, so it may accept more than the reference's.",
    "scenario": "The lesson may not allow these steps, or may allow other outcomes.",
}


def audit_class(
    out: Path,
    course_folder: Path | None = None,
    stages: Sequence[str] = (),
    workers: int | None = None,
    progress: Progress = lambda *_: None,
) -> GapReport:
    """Try the passing work in an output folder on new calls, and write gaps.json there.

    This changes no grade. If `stages` names any stages or assignments, only those are audited.
    """
    with open_folder(out) as book:
        course, people = load_graded_course(book, course_folder), book.people()
        scorer = Scorer(course, book.records(), people, book.blobs)
        students = [scorer.score(person) for person in people]
        graded = {score.stage for one in students for score in one.stages if score.program}
        chosen = [
            s for s in course.stages_named(stages) or course.graded_stages if s.name in graded
        ]
        if not chosen:
            which = f" for {join_names(stages, 'or', code=True)}" if stages else ""
            raise GuesskitError(f"{out} has no graded work{which}.")
        refuse_unfinished(book)
        refuse_outdated(course, book, students, [stage.name for stage in chosen])
        require_containment()
        audits = [_StageAudit(course, book, stage, students, progress) for stage in chosen]
        programs = sum(len(audit.owners) for audit in audits)
        size = workers or min(count_cores(), math.ceil(programs / _PROGRAMS_PER_WORKER))
        report = GapReport([], stages={s.name: graded_digest(students, s.name) for s in chosen})
        with closing(WorkerPool(course, size, [book.folder], chosen)) as pool:
            for audit in audits:
                audit.run(pool, report)
        write_gaps(out, report)
        return report


@dataclass
class _ExerciseAudit:
    """This holds what is known so far of one exercise."""

    exercise: Exercise
    listed: CallList
    answers: dict[str, Answers] = field(default_factory=dict)  # by student
    not_compared: list[str] = field(default_factory=list)
    findings: Findings = field(default_factory=Findings)

    def why_skipped(self) -> str:
        """Return why this exercise cannot be audited, or an empty string if it can."""
        share = len(self.not_compared) / max(len(self.not_compared) + len(self.answers), 1)
        is_guess = any(call.kind == "guessed" for call in self.listed.calls.values())
        if share > (_MANY_OTHER_ANSWERS if is_guess and len(self.not_compared) > 1 else 0.5):
            return "passing work differs from the reference even on the checks' own calls"
        return self.listed.why_none


class _StageAudit:
    """This audits the exercises of one stage."""

    def __init__(
        self,
        course: Course,
        book: Gradebook,
        stage: Stage,
        students: Sequence[StudentScores],
        progress: Progress,
    ) -> None:
        self._course, self._book, self._stage, self._progress = course, book, stage, progress
        # This lists the students who handed in each program.
        self.owners: dict[str, list[str]] = defaultdict(list)
        for student in sorted(students, key=lambda one: one.person.key):
            if (score := student.graded(stage.name)) and score.program:
                self.owners[score.program].append(student.person.key)
        self._passed = {
            program: [r.name for r in book.blobs.results(stage.name, program) if r.is_done]
            for program in self.owners
        }

    def run(self, pool: WorkerPool, report: GapReport) -> None:
        """Try the passing programs, choose the calls to report, and add them to the report."""
        audits = self._list_calls(pool)
        wanted = {name: None for name, audit in audits.items() if audit.listed.calls}
        for (name, student), answers in self._try(pool, wanted, [*self.owners], "Trying").items():
            if answers is None:
                audits[name].not_compared.append(student)
            else:
                audits[name].answers[student] = answers
        tried = {name: audit for name, audit in audits.items() if not audit.why_skipped()}
        for audit in tried.values():
            helpers = (tried.get(one.name) for one in self._course.helpers_of(audit.exercise))
            named = [s for one in helpers if one for s in _exposed(one, one.findings.gaps)]
            audit.findings = find_gaps(audit.listed.calls, audit.answers, named)

        # A student is named only after the chosen calls fail again, alone and with the full time.
        chosen = {name: audit.findings.gaps for name, audit in tried.items() if audit.findings.gaps}
        suspects = {s for name in chosen for s, wrong in tried[name].answers.items() if wrong}
        programs = [key for key, owners in self.owners.items() if suspects.intersection(owners)]
        confirmed = self._try(pool, chosen, programs, "Confirming")
        for name, audit in tried.items():
            again = {who: found or {} for (own, who), found in confirmed.items() if own == name}
            gaps = (self._gap(audit, key, again) for key in audit.findings.gaps)
            report.gaps.extend(gap for gap in gaps if gap.students)
            report.disputes.extend(
                self._gap(audit, k, audit.answers) for k in audit.findings.disputes
            )
            report.compared[name] = len(audit.answers)
            report.notes.extend(_notes(audit))
        for name in (name for name in audits if name not in tried):
            report.notes.append(f"Could not vary `{name}`: {audits[name].why_skipped()}.")

    def _list_calls(self, pool: WorkerPool) -> dict[str, _ExerciseAudit]:
        """Make the new calls of each exercise, in the order of the lesson."""
        passed = {name for names in self._passed.values() for name in names}
        lists, exercises = {}, [e for e in self._stage.exercises if not e.dropped]
        for exercise in exercises:
            if exercise.kind not in ("function", "class"):
                lists[exercise.name] = CallList(why_none="it is neither a function nor a class")
            elif exercise.name not in passed:
                lists[exercise.name] = CallList(why_none="nobody passes it")
        names = [exercise.name for exercise in exercises if exercise.name not in lists]
        lists |= pool.run(
            list_calls, names, lambda _, why: CallList(why_none=f"that failed ({why})")
        )
        return {e.name: _ExerciseAudit(e, lists[e.name]) for e in exercises}

    def _try(
        self,
        pool: WorkerPool,
        wanted: Mapping[str, Sequence[Key] | None],
        programs: Sequence[str],
        step: str,
    ) -> dict[tuple[str, str], Answers | None]:
        """Run `try_program` on the programs, and return its answers by exercise and student."""
        passed, blobs = self._passed, self._book.blobs
        found: dict[tuple[str, str], Answers | None] = {}
        programs = [key for key in programs if wanted.keys() & passed[key]]
        jobs = (ProgramJob(k, self._stage.name, *blobs.program(k), passed[k]) for k in programs)

        def on_crash(job: ProgramJob, cause: str) -> dict[str, Answers | None]:
            return {name: None for name in job.passed if name in wanted}

        finished = pool.run(partial(try_program, wanted), jobs, on_crash)
        for done, (job, by_exercise) in enumerate(finished, start=1):
            for name, answers in by_exercise.items():
                found |= {(name, student): answers for student in self.owners[job.key]}
            self._progress(f"{step} {self._stage.name}", done, len(programs))
        return dict(sorted(found.items()))

    def _gap(self, audit: _ExerciseAudit, key: Key, answers: Mapping[str, Answers]) -> Gap:
        call = audit.listed.calls[key]
        texts = {student: own[key].text for student, own in answers.items() if key in own}
        about = self._stage.name, call.expected, texts, call.code, call.where, call.points
        return Gap(audit.exercise.name, call.text, list(texts), *about, _caution(call))


def _exposed(audit: _ExerciseAudit, keys: Sequence[Key]) -> list[str]:
    return [student for student, own in audit.answers.items() if own.keys() & keys]


def _caution(call: NewCall) -> str:
    unlike = join_names(sorted(map(str, call.departures)))
    sentences = [unlike and f"Unlike in all your cases, {unlike}.", _CAUTIONS.get(call.kind)]
    return " ".join(filter(None, sentences))


def _notes(audit: _ExerciseAudit) -> list[str]:
    """Say where the class is divided, and who could not be compared."""
    name, notes = audit.exercise.name, []
    for key in audit.findings.divided:
        call = audit.listed.calls[key]
        share = f"{len(_exposed(audit, [key])):,} of {len(audit.answers):,}"
        text = call.text.replace("\n", "; ")
        sentences = [f"Undecided: on `{text}`, {share} who pass differ from the reference."]
        sentences += [_caution(call), "Add it only if the lesson says what this call must do."]
        notes.append(" ".join(filter(None, sentences)))
    if others := audit.not_compared:
        notes.append(
            f"On `{name}`, {count_of(len(others), 'passing submission')} could not be compared "
            f"with the reference: {join_names(others, limit=5)}."
        )
    return notes
