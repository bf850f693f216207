"""Compute a person's scores from their hand-ins, the results, the deadlines and the decisions.

`PersonScorer.score` is the main path. For each stage it takes the attempt that counts, applies the
manual marks and collects the reasons to hold it. Then it charges lateness, deadline by deadline.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

from guesskit._util.digests import digest
from guesskit.course.model import Course
from guesskit.gradebook.scoring.best_attempt import (
    BestChooser,
    ScoredAttempt,
    WholeAttempt,
    list_whole_attempts,
    with_chosen_part,
)
from guesskit.gradebook.scoring.deadlines import Deadline, Deadlines, is_same_minute
from guesskit.gradebook.scoring.decisions import (
    StageDecisions,
    decisions_by_stage,
    stages_closed_by_hand,
)
from guesskit.gradebook.scoring.due_stages import DueStages, StageStanding
from guesskit.gradebook.scoring.holds import PendingScore
from guesskit.gradebook.scoring.lateness import (
    LateCharge,
    LateDayAccount,
    LateDays,
    Timing,
    find_timing,
)
from guesskit.gradebook.scoring.submissions import Submission, SubmissionIndex
from guesskit.gradebook.scoring.which_copy_counts import (
    Attempt,
    Candidates,
    choose_among_hand_ins,
    choose_by_score,
    find_unread_files,
    list_attempts,
    with_imported_parts,
)
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.gradebook.storage.records import NO_STAGE, WHOLE, Person, RosterStatus, StoredCopy
from guesskit.gradebook.storage.store import Records
from guesskit.results.hidden_cases import without_hidden_cases
from guesskit.results.reasons import LATENESS, describe_doubt, format_note, skipped_notice
from guesskit.results.records import Doubt, LineComment, ManualChange, SubmissionResult
from guesskit.results.repairs import without_fix

ProgramKey = tuple[str, str]  # a stage's name, and a stored program's key
CountingPrograms = dict[ProgramKey, list[tuple[Attempt, Candidates]]]
# While one of these doubts is open, another attempt may come to count.
_ATTEMPT_MAY_CHANGE = ("not_run", "may_be_better", "part_may_be_better", "free_days")


@dataclass(frozen=True)
class StageScore:
    """One person's score for a stage, or one of their files that could not be graded."""

    result: SubmissionResult
    stage: str  # for a file that could not be graded, the stage that it is meant for
    attempt: Attempt | None = None  # the attempt that counts, or the file
    program: str | None = None  # the key of the attempt's program
    content: str = ""  # the attempt's `StoredCopy.content`
    work_digest: str = ""  # of the work and the points, as a decision made now would store it
    reasons: list[str] = field(default_factory=list)  # the keys that `--accept` would store
    fingerprints: tuple[str | None, ...] = ()  # the fingerprint of each candidate's results
    spent: int = 0  # the free late days that it used, less those that it shares with another stage
    # The checks give these points where a marker has set others. A key names a mark and its work.
    under_marks: dict[str, float] = field(default_factory=dict)
    foreign: tuple[str, ...] = ()  # the paths of files that came under another person's name
    is_closed: bool = False  # Its assignment is closed, so the student may see the hidden cases.

    @property
    def manifest(self) -> str:
        """Return the key of the list of the files that the attempt came with."""
        return self.attempt.submission.manifest if self.attempt else ""

    @property
    def is_graded(self) -> bool:
        """Return whether every attempt that may count has results that need no further run."""
        return "" not in self.fingerprints and not self.awaits_run

    @property
    def awaits_run(self) -> bool:
        """Return whether the score is held because some of its work has not been run yet."""
        return any(doubt.code == "not_run" for doubt in self.result.doubts)

    @property
    def is_from_server(self) -> bool:
        return bool(self.attempt and self.attempt.submission.is_server)

    @property
    def lacks_a_time(self) -> bool:
        """Return whether this work needs a time of hand-in, or else `adjust --nobody-late`."""
        codes = {doubt.code for doubt in self.result.doubts}
        return self.result.untimed or bool(codes & {"no_time", "unclear_time"})

    def for_student(self) -> SubmissionResult:
        """Return what the student may see. Everything that they are sent is made from this.

        It has no fix, and no file name that shows another student's name. Until the assignment is
        closed, it has no hidden case.
        """
        notes = [text for text in self.result.notes if not any(f in text for f in self.foreign)]
        file = "" if self.result.file in self.foreign else self.result.file
        exercises = list(map(without_fix, self.result.exercises))
        if not self.is_closed:
            exercises = list(map(without_hidden_cases, exercises))
        return replace(self.result, file=file, notes=notes, exercises=exercises, review=[])


@dataclass(frozen=True)
class StudentScores:
    """All of one person's scores."""

    person: Person
    stages: list[StageScore]  # Files that could not be graded come last.
    excused: list[str]  # the stages that are left out of their total
    rows: dict[str, int]  # by stage, one of the person's own rows that has work for it
    awaited: list[str]  # the stages that the LMS has work for, which no download had
    # The standings depend on the present time, but the scores do not.
    standings: dict[str, StageStanding]

    def graded(self, stage: str) -> StageScore | None:
        """Return the score for a stage, unless it has only unread files or no work at all."""
        return next((score for score in self.stages if score.result.stage == stage), None)

    def unread(self, *stages: str) -> list[StageScore]:
        """Return the files that could not be graded, and that are meant for one of the stages."""
        return [s for s in self.stages if not s.result.stage and s.stage in stages]

    def team_work(self, stage: str) -> tuple[str, str] | None:
        """Return a key that is equal for teammates, or None if the team is only a guess."""
        score = next((one for one in self.stages if one.stage == stage), None)
        if not (score and score.attempt) or score.attempt.submission.row in self.person.guessed:
            return None
        return score.attempt.origin, score.work_digest or score.content


class Scorer:
    """Scores people from one set of `Records`. `notices` collects notes about the whole class."""

    def __init__(
        self, course: Course, records: Records, people: Sequence[Person], blobs: BlobStore
    ) -> None:
        self.course, self.records, self.blobs, self._people = course, records, blobs, people
        self.submissions = SubmissionIndex(records)
        self.stages = {stage.name: stage for stage in course.graded_stages}
        self.points = {n: [(e.name, e.points) for e in s.exercises] for n, s in self.stages.items()}
        self.deadlines = Deadlines(course, people, records.is_served)
        self.notices, self.due_stages = self.deadlines.notices, DueStages(self.deadlines, records)
        best = (one for one in course.assignments if course.attempts_for(one).counts == "best")
        # In these stages, the best of a person's attempts on the course server counts.
        self.best_counts = {part for one in best for part in course.graded_parts(one)}
        self.timed: set[str] = set()  # the stages for which some download shows lateness
        self.senders: Counter[str] = Counter()  # by stage, the most that one of its downloads has
        for download in records.downloads.values():
            self.senders |= {stage: download.stages.get(stage, 0) for stage in download.own}
            if download.timed or records.listings[download.listing].marks_all_late:
                self.timed.update(download.own)
        for stage in self.due_stages.on_server:  # The whole class may hand it in there.
            self.senders[stage] = len(people)

    def score(self, person: Person) -> StudentScores:
        return PersonScorer(self, person).score()

    def deadlines_of(self, person: Person) -> dict[str, Deadline]:
        """Return a person's deadline for each graded stage, with their extensions and overrides."""
        statuses, found = self.submissions.statuses(person), {}
        for stage in self.stages:  # An extension for any part of an assignment covers all of them.
            own = [
                s for part in self.deadlines.handed_in_with(stage) for s in statuses.get(part, ())
            ]
            found[stage] = self.deadlines.for_student(person.key, stage, own)
        return found

    def closing_times(self) -> dict[str, datetime | None]:
        """Return, by stage, when every deadline, extension and late window has passed.

        A stage has None if that never happens, or if the moment is not known. The scorer must have
        the records of the whole class.
        """
        everyones, times = list(map(self.deadlines_of, self._people)), {}
        for stage in self.stages:
            # The LMS's file from the last export may show an extension granted after grading.
            seen = (RosterStatus(due=due) for due in self.records.exported_deadlines.get(stage, ()))
            deadlines = [self.deadlines.for_student("", stage, [status]) for status in seen]
            deadlines += [own[stage] for own in everyones]
            times[stage] = self.deadlines.closing_time(stage, deadlines)
        return times

    @cached_property
    def stages_closed_by_hand(self) -> set[str]:
        """Return the stages whose assignments the instructor has closed."""
        return stages_closed_by_hand(self.records.decisions)

    @cached_property
    def closed_stages(self) -> set[str]:
        """Return the stages that are closed, by the instructor or because their time has passed.

        If the scorer has only some students' records, it may miss somebody's extension. Then only
        the stages that the instructor has closed are returned. Time does not close a stage that has
        work on the course server, because that takes hand-ins until the release.
        """
        times, now = self.closing_times() if self.records.is_whole else {}, datetime.now(UTC)
        passed = {stage for stage, time in times.items() if time and time < now}
        return self.stages_closed_by_hand | (passed - self.due_stages.on_server)

    def is_released(self, person: Person, parts: Sequence[str], now: datetime) -> bool:
        """Return whether the course server shows a student's grade for an assignment's parts.

        That is so once the instructor has closed it. A student with an extension waits until that
        ends, with its grace period, because feedback shows the hidden cases.
        """
        is_closed = self.stages_closed_by_hand.issuperset(parts)
        return is_closed and not self.deadlines_of(person)[parts[-1]].is_extended_past(now)

    def counting_programs(
        self, people: Iterable[Person], only: Collection[str] = ()
    ) -> CountingPrograms:
        """Return each program that may count for these people, with the attempts that hold it.

        With `only`, return just the programs that are for those stages or import one of them.
        Work that the course server has received, but not read yet, has no program.
        """
        found = defaultdict(list)
        for person in people:
            for stage, candidates in PersonScorer(self, person).all_candidates():
                for one in candidates.attempts if stage in self.stages else ():
                    is_wanted = not only or {stage, *one.copy.parts.values()}.intersection(only)
                    if is_wanted and one.copy.program:
                        found[stage, one.copy.program].append((one, candidates))
        return found

    def digest_work(self, stage: str, attempts: Iterable[Attempt]) -> str:
        """Return a digest of the attempts and the stage's points. If it changes, marks are held."""
        contents = sorted(one.copy.content for one in attempts)
        return digest(repr([2, contents, self.points.get(stage, [])]))  # 2 is the digest's version.

    def add_notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)


class PersonScorer:
    """This scores one person. `candidates` has each stage's attempts that may be the latest."""

    def __init__(self, scorer: Scorer, person: Person) -> None:
        self._scorer, self._person, self._deadlines = scorer, person, scorer.deadlines
        index, found = scorer.submissions, {}
        self._submissions, self._rubrics = index.of(person), index.rubrics
        self._decided = decided = decisions_by_stage(index.decisions(person).values())
        self._due = scorer.deadlines_of(person)
        for stage, statuses in index.statuses(person).items():
            decided[stage].excused |= any(status.excused for status in statuses)
        self._excused = [stage for stage in decided if decided[stage].excused]
        self._before_moves: dict[str, list[Submission]] = {}
        for stage in dict.fromkeys(one.stage for one in self._submissions):
            own = [one for one in self._submissions if one.stage == stage]
            self._before_moves[stage] = index.ever(person, stage) if decided[stage].moves else own
            if candidates := self._latest(own, self._chosen(stage)):
                found[stage] = candidates
        # This has the attempts at each assignment where the best one counts. The key is the
        # assignment's first part.
        self._whole_attempts_of: dict[str, list[WholeAttempt]] = {}
        on_server = {one.stage for one in self._submissions if one.is_server}
        for first in {self._deadlines.handed_in_with(s)[0] for s in on_server & scorer.best_counts}:
            if attempts := self._whole_attempts(self._deadlines.handed_in_with(first), found):
                self._whole_attempts_of[first] = attempts
        importable = _with_rivals(
            found, [one for own in self._whole_attempts_of.values() for one in own]
        )
        self.candidates = _with_imports(found, importable)
        for first, attempts in self._whole_attempts_of.items():
            last = {s: found[s] for s in self._deadlines.handed_in_with(first) if s in found}
            self._whole_attempts_of[first] = [
                _with_imports(one, importable | last | one) for one in attempts
            ]

    def _chosen(self, stage: str) -> str | None:
        """Return the content of the attempt that the instructor has chosen, if they have."""
        choice = self._decided[stage].attempt
        return choice.details["content"] if choice else None

    def _latest(self, own: list[Submission], chosen: str | None = None) -> Candidates | None:
        ever = self._before_moves[own[0].stage] if own else []
        return choose_among_hand_ins(own, ever, self._person.guessed, chosen)

    def _whole_attempts(self, parts: list[str], latest: WholeAttempt) -> list[WholeAttempt]:
        """Return the attempts at an assignment that may be the best, or [] if it has just one."""
        own = [one for one in self._submissions if one.stage in parts]
        if len(attempts := list_whole_attempts(own, self._latest)) < 2:
            return []
        for part in (part for part in parts if part in latest):
            if latest[part].attempts[0].copy.content == self._chosen(part):
                attempts = with_chosen_part(attempts, part, latest[part])
        return attempts

    def all_candidates(self) -> Iterator[tuple[str, Candidates]]:
        """Yield each stage with its candidates. Where the best counts, do so for each attempt."""
        for stage, candidates in self.candidates.items():
            if self._deadlines.handed_in_with(stage)[0] not in self._whole_attempts_of:
                yield stage, candidates
        for attempts in self._whole_attempts_of.values():
            yield from (pair for whole in attempts for pair in whole.items())

    def score(self) -> StudentScores:
        """Return a score for each stage, and a held score for each unreadable file."""
        person, work, decided = self._person, self._submissions, self._decided
        stages = self._stages_to_score()
        files = [
            f for f in find_unread_files(work) if f.stage in self._scorer.stages or not f.stage
        ]
        aside = [file for file in files if stages and _is_set_aside(file, decided)]
        unread = [file for file in files if file not in aside and file.stage not in self._excused]

        by_stage = self._score_attempts(stages, unread, aside)
        for file in aside:
            pending = by_stage.get(file.stage) or next(iter(by_stage.values()))
            facts = {"file": file.copies[0].file, "cause": " ".join(file.entry.notes)}
            code = "set_aside" if pending.attempt else "graded_by_hand"
            pending.notes.append(format_note(code, **facts))
        scores, _ = self._charge_lateness(
            by_stage, unread, aside, self._unreleased_earlier_stages()
        )

        order = [*self._scorer.stages, *stages]
        scores.sort(key=lambda score: order.index(score.stage))
        scores += [_score_unread(person, file) for file in unread]
        if scores and (comment := decided[NO_STAGE].comments.get(WHOLE)):
            scores[-1].result.manual.append(ManualChange(None, comment=comment))
        if foreign := tuple(c.file for s in work if s.row not in person.rows for c in s.copies):
            scores = [replace(score, foreign=foreign) for score in scores]
        if closed := self._scorer.closed_stages:
            scores = [replace(s, is_closed=True) if s.stage in closed else s for s in scores]
        rows = {one.stage: one.row for one in work if one.row in person.rows}
        by_hand = [stage for stage in stages if WHOLE in decided[stage].scores]
        # Work on the course server does not show that the LMS's work has been fetched.
        present = (score.stage for score in scores if not score.is_from_server)
        awaited = sorted(
            self._scorer.submissions.awaited(person) - {*self._excused, *by_hand, *present}
        )
        standings = self._scorer.due_stages.standings(self._due, by_hand)
        return StudentScores(person, scores, self._excused, rows, awaited, standings)

    def _stages_to_score(self) -> list[str]:
        """Return the stages that have work or a manual score, in the order of their deadlines."""
        stages, who = set(self.candidates), self._person.label
        for stage, decided in self._decided.items():
            if stage in self._scorer.stages and WHOLE in decided.scores:
                stages.add(stage)
            elif stage and stage not in stages and (decided.scores or decided.comments):
                self._scorer.add_notice(format_note("no_work_for_changes", who=who, stage=stage))
        return self._deadlines.in_order(stages)

    def _unreleased_earlier_stages(self) -> list[str]:
        """Return the unreleased stages that come before one whose handing in has ended.

        Work for them may still arrive, and use the free days that the later stage needs.
        """
        unreleased, deadlines = self._scorer.due_stages.unreleased, self._deadlines
        order = deadlines.in_order({*unreleased, *self.candidates})
        last_done = max((n for n, stage in enumerate(order) if stage not in unreleased), default=0)
        return [
            stage
            for stage in order[:last_done]
            if stage in unreleased and deadlines.due(None, stage)
            if stage not in self._excused and WHOLE not in self._decided[stage].scores
        ]

    def _score_attempts(
        self, stages: list[str], unread: list[Submission], aside: list[Submission]
    ) -> dict[str, PendingScore]:
        """Return the score before lateness of each stage's work that counts, in their order."""
        found: dict[str, PendingScore] = {}
        for stage in stages:
            parts = self._deadlines.handed_in_with(stage)
            attempts = self._whole_attempts_of.get(parts[0])
            if attempts and found.keys().isdisjoint(parts):
                found |= self._score_best(attempts, found, unread, aside)
            if stage not in found and (not attempts or WHOLE in self._decided[stage].scores):
                candidates = None if attempts else self.candidates.get(stage)
                found[stage] = self._score_before_lateness(stage, candidates, unread)
        return {stage: found[stage] for stage in stages if stage in found}

    def _score_best(
        self,
        attempts: list[WholeAttempt],
        earlier: dict[str, PendingScore],
        unread: list[Submission],
        aside: list[Submission],
    ) -> dict[str, PendingScore]:
        """Return the parts of an assignment's best attempt. `earlier` is the work due before it."""
        scored = [
            ScoredAttempt({s: self._score_before_lateness(s, c, unread) for s, c in one.items()})
            for one in attempts
        ]
        deadlines, stage, is_sure = self._deadlines, next(iter(attempts[0])), True
        chooser = BestChooser(scored, deadlines.penalty if deadlines.lateness_costs else None, 0)
        if (most := deadlines.policy.free_days) and any(one.late_days for one in scored):
            # Charging a score adds to its doubts, so this trial is made on copies.
            trial = {s: replace(one, doubts=[*one.doubts]) for s, one in earlier.items()}
            order = deadlines.in_order(
                {stage, *self._unreleased_earlier_stages(), *(f.stage for f in unread)}
            )
            before = order[: order.index(stage)]
            files = [file for file in unread if file.stage in before]
            still_open = [one for one in self._unreleased_earlier_stages() if one in before]
            _, account = self._charge_lateness(trial, files, aside, still_open)
            chooser = replace(chooser, free_days=account.free_days_for(stage))
            indexes = {replace(chooser, free_days=days).best_index() for days in range(most + 1)}
            is_sure = account.is_sure_for(stage) or len(indexes) == 1
        made = self._scorer.submissions.decisions(self._person).values()

        def marks_for(part: PendingScore) -> StageDecisions:
            own = (decision for decision in made if decision.work_digest == part.work_digest)
            return decisions_by_stage(own)[part.stage]

        best = chooser.choose(marks_for, self._rubrics)
        for part in () if is_sure else best.values():
            part.doubts.append(Doubt("free_days"))
            part.lateness_may_change = True
        return best

    def _score_before_lateness(
        self, stage: str, candidates: Candidates | None, unread: list[Submission]
    ) -> PendingScore:
        """Return a stage's score before lateness. With no candidates, it is a manual score."""
        decided = self._decided[stage]
        work_digest = self._scorer.digest_work(stage, candidates.attempts if candidates else [])
        pending = PendingScore(self._person, stage, decided, work_digest)
        if candidates:
            pending.attempt = attempt = self._choose(pending, candidates)
            has_points = any(result.score for result in pending.automatic)
            pending.timing = self._timing(attempt, candidates.submissions, has_points)
            pending.notes += _notes_on(attempt, decided)
            is_misfiled = self._is_misfiled(attempt, pending)
            pending.flag_attempt(attempt, self.candidates[stage], unread, is_misfiled)
            # The course server has not read this file yet, and it may prove to hold no work.
            pending.lateness_may_change = bool(pending.timing.days and not attempt.copy.program)
        pending.exercises = [decided.apply(result, self._rubrics) for result in pending.automatic]
        whole = sum(points for _, points in self._scorer.points.get(stage, [("", math.inf)]))
        most = {e.name: e.max_score for e in pending.automatic} | {WHOLE: whole}
        if any((decided.score(name) or 0) > points for name, points in most.items()):
            pending.doubts.append(Doubt("over_maximum"))
        pending.flag_overtaken_marks(self._scorer.records.under_marks)
        self._flag_timing(pending)
        return pending

    def _choose(self, pending: PendingScore, candidates: Candidates) -> Attempt:
        """Return the attempt that counts, and put its results in the pending score."""
        attempts = candidates.attempts
        found = {
            r.number: self._scorer.blobs.grading(pending.stage, r.copy.program) for r in attempts
        }
        results = {number: grading[1] for number, grading in found.items() if grading}
        if len(results) < len(found):
            pending.doubts.append(Doubt("not_run"))
            return attempts[0]
        attempt, doubt = choose_by_score(attempts, results, self._are_equally_late(candidates))
        if doubt:
            pending.doubts.append(doubt)
        elif others := [one.copy.file for one in attempts if one is not attempt]:
            pending.notes.append(format_note("no_better", files=others))
        pending.automatic = results[attempt.number]
        pending.fingerprints = tuple(grading[0] for grading in found.values() if grading)
        # A marker may accept a result that was to be graded again. That result can then become
        # outdated too, so the fingerprint of its last run is added.
        tried = [a for a, own in zip(attempts, pending.fingerprints, strict=True) if own == ""]
        last_try = self._scorer.blobs.last_try
        pending.fingerprints += tuple(last_try(pending.stage, one.copy.program) for one in tried)
        for result in pending.automatic:
            for test in result.skipped:
                self._scorer.add_notice(skipped_notice(result.name, test))
        return attempt

    def _are_equally_late(self, candidates: Candidates) -> bool:
        """Return False if the candidates differ in late days, and one came to the server."""
        attempts, sent = candidates.attempts, candidates.submissions
        if len(attempts) == 1 or not any(one.submission.is_server for one in attempts):
            return True
        timings = (self._timing(one, sent) for one in attempts)
        days = {None if timing.doubt else timing.days for timing in timings}
        return len(days) == 1 or not self._deadlines.lateness_costs

    def _is_misfiled(self, attempt: Attempt, pending: PendingScore) -> bool:
        """Return whether work came with another assignment, and is not meant to be part of that.

        It is a part if both have one deadline and the stage has no download of its own.
        """
        submission, stage, due = attempt.submission, pending.stage, self._deadlines.due
        if not submission.came_with:
            return False
        if due(None, stage) != due(None, submission.came_with):
            return True
        # If the stage's own download has under half as many senders as this one has for the stage,
        # then the class hands it in here, and only work that lacks an exercise is in doubt.
        in_own, in_this = self._scorer.senders[stage], submission.download.stages.get(stage, 0)
        is_partial = any(result.status == "missing" for result in pending.automatic)
        return in_own > 0 and (is_partial or 2 * in_own >= in_this)

    def _flag_timing(self, pending: PendingScore) -> None:
        timing, decided = pending.timing, pending.decided
        if timing.is_draft:
            pending.doubts.append(Doubt("draft"))
        if timing.resent:
            pending.remarks.append(Doubt("resent", {"time": timing.resent.replace("T", " ")[:16]}))
        costs, has_score = self._deadlines.lateness_costs, WHOLE in decided.scores
        if costs and has_score and (pending.late_days or (timing.doubt and not decided.late_days)):
            pending.notes.append(format_note("score_without_penalty"))
        if costs and pending.late_days and self._person.may_be and self._person.rosters:
            pending.doubts.append(Doubt("late_and_renamed"))
        if by_hand := decided.late_days:
            if costs and self._late_days_may_be_outdated(pending):
                pending.doubts.append(
                    Doubt("late_days_outdated", {"days": by_hand.details["days"]})
                )
            elif costs and self._deadline_has_moved(pending):
                pending.doubts.append(Doubt("deadline_moved", {"days": by_hand.details["days"]}))
            return
        if timing.is_extended:
            pending.notes.append(format_note("extension"))
        if timing.is_untimed and not has_score:
            pending.is_untimed = costs and not decided.excused
            pending.notes.append(format_note("untimed"))
            notice = "not_exported_untimed" if costs else "stage_untimed"
            self._scorer.add_notice(format_note(notice, stage=pending.stage))
        if timing.doubt:
            (pending.doubts if costs else pending.remarks).append(timing.doubt)

    def _late_days_may_be_outdated(self, pending: PendingScore) -> bool:
        """Return whether late days set by hand were for another attempt, and may be wrong now."""
        timing, by_hand = pending.timing, pending.decided.late_days
        if not by_hand or by_hand.work_digest == pending.work_digest:
            return False
        ever = list_attempts(self._scorer.submissions.ever(self._person, pending.stage))
        had_no_work = by_hand.work_digest == self._scorer.digest_work(pending.stage, [])
        may_differ = timing.doubt or timing.is_untimed or timing.days != pending.late_days
        # If there has only ever been one attempt, the digest differs because the points have
        # changed.
        return bool(may_differ) and (had_no_work or len(ever) > 1)

    def _deadline_has_moved(self, pending: PendingScore) -> bool:
        """Return whether the late days that a marker set may not fit the deadline as it is now."""
        timing, by_hand = pending.timing, pending.decided.late_days
        due = self._due.get(pending.stage, Deadline()).due
        if not (due and by_hand and "due" in by_hand.details):
            return False
        before = datetime.fromisoformat(by_hand.details["due"])
        still_agrees = timing.submitted and not timing.doubt and timing.days == pending.late_days
        is_still_waived = due > before and not pending.late_days
        return not (is_same_minute(due, before) or still_agrees or is_still_waived)

    def _timing(
        self, attempt: Attempt, submissions: list[Submission], has_points: bool = False
    ) -> Timing:
        scorer, stage = self._scorer, attempt.submission.stage
        deadline, until = self._due.get(stage, Deadline()), scorer.submissions.on_time_until(stage)
        return find_timing(
            self._deadlines, deadline, attempt, submissions, scorer.timed, until, has_points
        )

    def _charge_lateness(
        self,
        by_stage: dict[str, PendingScore],
        unread: list[Submission],
        aside: list[Submission],
        still_open: list[str],
    ) -> tuple[list[StageScore], LateDayAccount]:
        """Charge each stage for lateness.

        A file that could not be graded may be late too, and so may work that is yet to come for the
        stages that are `still_open`.
        """
        late = dict.fromkeys(still_open, LateDays()) | {
            stage: LateDays(pending.late_days, math.inf if pending.may_be_later() else 0)
            for stage, pending in by_stage.items()
        }
        for file in (*unread, *aside):
            timing = self._timing(Attempt(1, file.copies[0], file), [file])
            own = late.get(file.stage, LateDays())
            if file in unread:
                most = math.inf if timing.doubt else max(own.max_possible_days, timing.days)
                late[file.stage] = replace(own, max_possible_days=most)
            elif (by_hand := by_stage.get(file.stage)) and not by_hand.attempt:
                found = LateDays(max(own.days, timing.days), math.inf if timing.doubt else 0)
                late[file.stage] = own if by_hand.decided.late_days else found
        counted = {stage: days for stage, days in late.items() if stage not in self._excused}
        account = LateDayAccount(self._deadlines, counted, self._scorer.records.separate_free_days)
        scores = []
        for stage in self._deadlines.in_order(late):
            if stage in by_stage:
                parts = [
                    by_stage[p] for p in self._deadlines.handed_in_with(stage) if p in by_stage
                ]
                scores.append(self._finish(by_stage[stage], parts, account))
            elif late[stage].max_possible_days:
                account.mark_unsure(stage)
            if stage in still_open:
                account.mark_unsure(stage, may_fall=stage in self._scorer.best_counts)
        return scores, account

    def _finish(
        self, pending: PendingScore, parts: list[PendingScore], account: LateDayAccount
    ) -> StageScore:
        """Charge a score for lateness, and decide whether it is final or held.

        `parts` has the student's score for each stage of the same assignment, including this one.
        """
        stage, decided, timing = pending.stage, pending.decided, pending.timing
        earned = round(sum(result.score for result in pending.exercises), 2)
        has_score = WHOLE in decided.scores
        uses_free_days = not (has_score or decided.excused)
        lms_deducts = any(part.timing.lms_deducts for part in parts)
        if lms_deducts:  # Only one penalty applies, and that is the LMS's.
            days = max(part.late_days for part in parts)
            charge = LateCharge(days, notes=[format_note("lms_deducts")])
            if not days and not any(part.timing.doubt for part in parts):
                pending.doubts.append(Doubt("lms_deducts_anyway"))
        else:
            charge = account.charge(stage, pending.late_days, earned, uses_free_days)
        # If this part's own lateness is in doubt, there is no need to say that another's is too.
        is_asked = not decided.late_days and timing.doubt in pending.doubts
        pending.doubts += [d for d in charge.doubts if d.code == "free_days" or not is_asked]
        reasons = pending.open_reasons()
        if may_be_late := any(doubt.code in LATENESS for doubt in reasons.doubts):
            self._scorer.add_notice(format_note("settle_lateness"))
        may_change = pending.lateness_may_change and any(
            d.code in _ATTEMPT_MAY_CHANGE for d in reasons.doubts
        )
        if pending.is_untimed or may_be_late or may_change:
            account.mark_unsure(stage, may_change)
        automatic = {result.name: result.score for result in pending.automatic}
        if pending.automatic:
            automatic[WHOLE] = round(earned - charge.penalty, 2)
        copy = pending.attempt.copy if pending.attempt else StoredCopy("", "")
        result = SubmissionResult(
            self._person.key,
            stage,
            copy.file,
            reasons.exercises,
            pending.notes + charge.notes,
            reasons.sentences,
            name=self._person.name,
            provisional=reasons.is_held,
            submitted=timing.submitted,
            late_days=charge.days,
            late_penalty=0 if has_score else charge.penalty,
            manual=decided.manual_changes(self._rubrics, automatic, pending.exercises),
            points=self._scorer.stages[stage].points if stage in self._scorer.stages else 0,
            doubts=reasons.doubts,
            remarks=reasons.remarks,
            free_days=charge.free_days,
            excused=decided.excused,
            due=timing.due,
            untimed=pending.is_untimed,
            lms_deducts=lms_deducts,
            lines=[LineComment(**decision.details) for decision in decided.lines],
        )
        work = pending.attempt, copy.program or None, copy.content, pending.work_digest
        rest = reasons.keys, pending.fingerprints, charge.spent, pending.under_marks
        return StageScore(result, stage, *work, *rest)


def _with_imports(own: WholeAttempt, by_stage: WholeAttempt) -> WholeAttempt:
    """Return `own` with each program joined to the parts that it imports, from `by_stage`."""
    return {
        stage: replace(one, attempts=[with_imported_parts(a, by_stage) for a in one.attempts])
        for stage, one in own.items()
    }


def _with_rivals(latest: WholeAttempt, wholes: list[WholeAttempt]) -> WholeAttempt:
    """Return each stage's latest attempts, together with all those that may be the best."""
    found = {}
    for stage, candidates in latest.items():
        own = [candidates, *(whole[stage] for whole in wholes if stage in whole)]
        distinct = {one.copy.content: one for some in own for one in some.attempts}
        found[stage] = replace(candidates, attempts=[*distinct.values()])
    return found


def _notes_on(attempt: Attempt, decided: StageDecisions) -> list[str]:
    entry, notes = attempt.submission.entry, []
    if decided.attempt and decided.attempt.details["content"] == attempt.copy.content:
        notes.append(format_note("chosen"))
    elif entry.earlier:
        notes.append(format_note("earlier", files=[copy.file for copy in entry.earlier]))
    return [*attempt.copy.notes, *notes, *entry.notes]


def _is_set_aside(file: Submission, decided: dict[str, StageDecisions]) -> bool:
    """Return whether a marker has decided that an unreadable file need not be graded."""
    # A decision from a gradebook of version 1 or 2 names the path. The migration cannot put the
    # content in its place, because that is unknown until the download is graded again.
    names = {file.copies[0].content, file.copies[0].file}
    return any(names & decided[stage].files_set_aside() for stage in (file.stage, NO_STAGE))


def _score_unread(person: Person, file: Submission) -> StageScore:
    """Return the held result that stands for a file that could not be graded."""
    copy, pending = file.copies[0], PendingScore(person, file.stage, StageDecisions(), "")
    pending.flag_sender(file)
    doubt = Doubt("unread", {"file": copy.file, "cause": " ".join(file.entry.notes)})
    result = SubmissionResult(
        person.key,
        None,
        copy.file,
        notes=file.entry.notes,
        review=[*file.entry.notes, *map(describe_doubt, pending.doubts + pending.remarks)],
        name=person.name,
        provisional=True,
        doubts=[doubt, *pending.doubts],
        meant_for=file.stage or None,
    )
    return StageScore(result, file.stage, Attempt(0, copy, file), content=copy.content)
