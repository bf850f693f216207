"""Compute a person's scores from their hand-ins, the results, the deadlines and the decisions.

`PersonScorer.score` is the main path. For each stage it takes the attempt that counts, applies the
manual marks and collects the reasons to hold it. Then it charges lateness, deadline by deadline.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property

from guesskit._util.digests import digest
from guesskit.course.model import Course
from guesskit.gradebook.scoring.deadlines import Deadline, Deadlines, is_same_minute
from guesskit.gradebook.scoring.decisions import (
    StageDecisions,
    closing_decisions,
    decisions_by_stage,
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
        self.deadlines = Deadlines(course, people)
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
        return {decision.stage for decision in closing_decisions(self.records.decisions).values()}

    @cached_property
    def closed_stages(self) -> set[str]:
        """Return the stages that are closed, by the instructor or because their time has passed.

        If the scorer has only some students' records, it may miss somebody's extension. Then only
        the stages that the instructor has closed are returned.
        """
        times, now = self.closing_times() if self.records.is_whole else {}, datetime.now(UTC)
        return self.stages_closed_by_hand | {
            stage for stage, time in times.items() if time and time < now
        }

    def counting_programs(
        self, people: Iterable[Person], only: Collection[str] = ()
    ) -> CountingPrograms:
        """Return each program that may count for these people, with the attempts that hold it.

        With `only`, return just the programs that are for those stages or import one of them.
        Work that the course server has received, but not read yet, has no program.
        """
        found = defaultdict(list)
        for person in people:
            for stage, candidates in PersonScorer(self, person).candidates.items():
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
    """Scores one person. `candidates` has, by stage, their attempts that may count."""

    def __init__(self, scorer: Scorer, person: Person) -> None:
        self._scorer, self._person, self._deadlines = scorer, person, scorer.deadlines
        index, found = scorer.submissions, {}
        self._submissions, self._rubrics = index.of(person), index.rubrics
        self._decided = decided = decisions_by_stage(index.decisions(person).values())
        self._due = scorer.deadlines_of(person)
        for stage, statuses in index.statuses(person).items():
            decided[stage].excused |= any(status.excused for status in statuses)
        self._excused = [stage for stage in decided if decided[stage].excused]
        for stage in dict.fromkeys(one.stage for one in self._submissions):
            own = [one for one in self._submissions if one.stage == stage]
            choice = decided[stage].attempt
            ever = index.ever(person, stage) if decided[stage].moves else own
            chosen = choice.details["content"] if choice else None
            if candidates := choose_among_hand_ins(own, ever, person.guessed, chosen):
                found[stage] = candidates
        self.candidates = {
            stage: replace(own, attempts=[with_imported_parts(one, found) for one in own.attempts])
            for stage, own in found.items()
        }

    def score(self) -> StudentScores:
        """Return a score for each stage, and a held score for each unreadable file."""
        person, work, decided = self._person, self._submissions, self._decided
        stages = self._stages_to_score()
        files = [
            f for f in find_unread_files(work) if f.stage in self._scorer.stages or not f.stage
        ]
        aside = [file for file in files if stages and _is_set_aside(file, decided)]
        unread = [file for file in files if file not in aside and file.stage not in self._excused]

        by_stage = {stage: self._score_before_lateness(stage, unread) for stage in stages}
        for file in aside:
            pending = by_stage.get(file.stage, by_stage[stages[0]])
            facts = {"file": file.copies[0].file, "cause": " ".join(file.entry.notes)}
            code = "set_aside" if pending.attempt else "graded_by_hand"
            pending.notes.append(format_note(code, **facts))
        scores = self._charge_lateness(by_stage, unread, aside)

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
        present = {*self._excused, *(score.stage for score in scores)}
        awaited = sorted(self._scorer.submissions.awaited(person) - present)
        by_hand = [stage for stage in stages if WHOLE in decided[stage].scores]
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

    def _score_before_lateness(self, stage: str, unread: list[Submission]) -> PendingScore:
        """Return a stage's score before lateness. With no candidates, it is a manual score."""
        decided, candidates = self._decided[stage], self.candidates.get(stage)
        work_digest = self._scorer.digest_work(stage, candidates.attempts if candidates else [])
        pending = PendingScore(self._person, stage, decided, work_digest)
        if candidates:
            pending.attempt = attempt = self._choose(pending, candidates.attempts)
            pending.timing = self._timing(attempt, candidates.submissions)
            pending.notes += _notes_on(attempt, decided)
            pending.flag_attempt(attempt, candidates, unread, self._is_misfiled(attempt, pending))
        pending.exercises = [decided.apply(result, self._rubrics) for result in pending.automatic]
        whole = sum(points for _, points in self._scorer.points.get(stage, [("", math.inf)]))
        most = {e.name: e.max_score for e in pending.automatic} | {WHOLE: whole}
        if any((decided.score(name) or 0) > points for name, points in most.items()):
            pending.doubts.append(Doubt("over_maximum"))
        pending.flag_overtaken_marks(self._scorer.records.under_marks)
        self._flag_timing(pending)
        return pending

    def _choose(self, pending: PendingScore, attempts: list[Attempt]) -> Attempt:
        """Return the attempt that counts, and put its results in the pending score."""
        found = {
            r.number: self._scorer.blobs.grading(pending.stage, r.copy.program) for r in attempts
        }
        results = {number: grading[1] for number, grading in found.items() if grading}
        if len(results) < len(found):
            pending.doubts.append(Doubt("not_run"))
            return attempts[0]
        attempt, doubt = choose_by_score(attempts, results)
        if doubt:
            pending.doubts.append(doubt)
        elif others := [one.copy.file for one in attempts if one is not attempt]:
            pending.notes.append(format_note("no_better", files=others))
        pending.automatic = results[attempt.number]
        pending.fingerprints = tuple(grading[0] for grading in found.values() if grading)
        for result in pending.automatic:
            for test in result.skipped:
                self._scorer.add_notice(skipped_notice(result.name, test))
        return attempt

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

    def _timing(self, attempt: Attempt, submissions: list[Submission]) -> Timing:
        scorer, stage = self._scorer, attempt.submission.stage
        deadline, until = self._due.get(stage, Deadline()), scorer.submissions.on_time_until(stage)
        return find_timing(self._deadlines, deadline, attempt, submissions, scorer.timed, until)

    def _charge_lateness(
        self, by_stage: dict[str, PendingScore], unread: list[Submission], aside: list[Submission]
    ) -> list[StageScore]:
        """Charge each stage for lateness. A file that could not be graded may be late too."""
        late = {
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
        return scores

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
        if pending.is_untimed or may_be_late:
            account.mark_unsure(stage)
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
