"""Compute a person's scores from their hand-ins, the results, the deadlines and the decisions.

`PersonScorer.score` is the main path. For each stage it takes the attempt that counts, applies the
manual marks and collects the reasons to hold it. Then it charges lateness, deadline by deadline.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from guesskit._util.digests import digest
from guesskit.course.model import Course
from guesskit.gradebook.scoring.decisions import StageDecisions, decisions_by_stage
from guesskit.gradebook.scoring.holds import DraftScore
from guesskit.gradebook.scoring.lateness import (
    Deadlines,
    LateDayAccount,
    LateDays,
    Timing,
    find_timing,
)
from guesskit.gradebook.scoring.submissions import Submission, SubmissionIndex
from guesskit.gradebook.scoring.which_copy_counts import (
    Attempt,
    Contenders,
    choose_among_hand_ins,
    choose_by_score,
    find_unread_files,
    with_imported_parts,
)
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.gradebook.storage.records import NO_STAGE, WHOLE, Person, StoredCopy
from guesskit.gradebook.storage.store import Records
from guesskit.results.reasons import LATENESS, describe_doubt, format_note, skipped_notice
from guesskit.results.records import Doubt, LineComment, ManualChange, SubmissionResult

ProgramKey = tuple[str, str]  # a stage's name, and a stored program's key
CountingPrograms = dict[ProgramKey, list[tuple[Attempt, Contenders]]]


@dataclass(frozen=True)
class StageScore:
    """One person's score for a stage, or one of their files that could not be graded."""

    result: SubmissionResult
    stage: str  # for a file that could not be graded, the stage that it is meant for
    attempt: Attempt | None = None  # the attempt that counts, or the file
    code: str | None = None  # the key of the attempt's program
    content: str = ""  # the attempt's content
    basis: str = ""  # what a decision made now would be about
    reasons: list[str] = field(default_factory=list)  # the keys of all reasons, settled or not
    fingerprints: tuple[str | None, ...] = ()  # the fingerprint of each rival attempt's results
    spent: int = 0  # the free late days that it used, less those that it shares with another stage
    foreign: tuple[str, ...] = ()  # the paths of files that came under another person's name

    @property
    def work(self) -> str:
        """Return the digest of the files that the attempt came with."""
        return self.attempt.submission.work if self.attempt else ""

    def for_student(self) -> SubmissionResult:
        """Return the result without the file names that would show another student's name."""
        notes = [text for text in self.result.notes if not any(f in text for f in self.foreign)]
        file = "" if self.result.file in self.foreign else self.result.file
        return replace(self.result, file=file, notes=notes) if self.foreign else self.result


@dataclass(frozen=True)
class StudentScores:
    """All of one person's scores."""

    person: Person
    stages: list[StageScore]  # Files that could not be graded come last.
    excused: list[str]  # the stages that are left out of their total
    rows: dict[str, int]  # by stage, one of the person's own rows that has work for it
    awaited: list[str]  # the stages that the LMS has work for, which no download had


class Scorer:
    """Scores people from one reading of the gradebook. `notices` collects notes for the class."""

    def __init__(
        self, course: Course, records: Records, people: Sequence[Person], blobs: BlobStore
    ) -> None:
        self.course, self.records, self.blobs = course, records, blobs
        self.submissions = SubmissionIndex(records)
        self.stages = {stage.name: stage for stage in course.graded_stages}
        self.points = {n: [(e.name, e.points) for e in s.exercises] for n, s in self.stages.items()}
        self.deadlines = Deadlines(course, people)
        self.notices = self.deadlines.notices
        self.timed: set[str] = set()  # the stages for which some download shows lateness
        self.senders: Counter[str] = Counter()  # by stage, the most in a download that is for it
        for download in records.downloads.values():
            self.senders |= {stage: download.stages.get(stage, 0) for stage in download.own}
            if download.timed or records.listings[download.listing].marks_late:
                self.timed.update(download.own)

    def score(self, person: Person) -> StudentScores:
        return PersonScorer(self, person).score()

    def counting_programs(
        self, people: Iterable[Person], only: Collection[str] = ()
    ) -> CountingPrograms:
        """Return the programs that may count: with `only`, those that are or use these stages."""
        found = defaultdict(list)
        for person in people:
            for stage, contenders in PersonScorer(self, person).contenders.items():
                for rival in contenders.rivals if stage in self.stages else ():
                    if not only or {stage, *rival.copy.parts.values()}.intersection(only):
                        found[stage, rival.copy.program].append((rival, contenders))
        return found

    def basis(self, stage: str, rivals: Iterable[Attempt]) -> str:
        """Return a digest of the work and the points that a decision about a stage rests on."""
        contents = sorted(rival.copy.content for rival in rivals)
        return digest(repr([2, contents, self.points.get(stage, [])]))  # 2 is the digest's version.

    def add_notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)


class PersonScorer:
    """Scores one person. `contenders` has, by stage, their attempts that may count."""

    def __init__(self, scorer: Scorer, person: Person) -> None:
        self._scorer, self._person, self._deadlines = scorer, person, scorer.deadlines
        index, found = scorer.submissions, {}
        self._work, self._rubrics = index.of(person), index.rubrics
        self._decided = decided = decisions_by_stage(index.decisions(person).values())
        self._excused = [stage for stage in decided if decided[stage].excused]
        for stage in dict.fromkeys(one.stage for one in self._work):
            own, choice = [one for one in self._work if one.stage == stage], decided[stage].attempt
            ever = index.ever(person, stage) if decided[stage].moves else own
            chosen = choice.facts["content"] if choice else None
            if contenders := choose_among_hand_ins(own, ever, person.guessed, chosen):
                found[stage] = contenders
        self.contenders = {
            stage: replace(own, rivals=[with_imported_parts(rival, found) for rival in own.rivals])
            for stage, own in found.items()
        }

    def score(self) -> StudentScores:
        """Return a score for each stage, and a held score for each unreadable file."""
        person, work, decided = self._person, self._work, self._decided
        stages = self._stages_to_score()
        files = [
            f for f in find_unread_files(work) if f.stage in self._scorer.stages or not f.stage
        ]
        aside = [file for file in files if stages and _is_set_aside(file, decided)]
        unread = [file for file in files if file not in aside and file.stage not in self._excused]

        drafts = {stage: self._draft(stage, unread) for stage in stages}
        for file in aside:
            draft = drafts.get(file.stage, drafts[stages[0]])
            facts = {"file": file.copies[0].file, "cause": " ".join(file.entry.notes)}
            code = "set_aside" if draft.attempt else "graded_by_hand"
            draft.notes.append(format_note(code, **facts))
        scores = self._charge_lateness(drafts, unread, aside)

        order = [*self._scorer.stages, *stages]
        scores.sort(key=lambda score: order.index(score.stage))
        scores += [_score_unread(person, file) for file in unread]
        if scores and (comment := decided[NO_STAGE].comments.get(WHOLE)):
            scores[-1].result.manual.append(ManualChange(None, comment=comment))
        if foreign := tuple(c.file for s in work if s.row not in person.rows for c in s.copies):
            scores = [replace(score, foreign=foreign) for score in scores]
        rows = {one.stage: one.row for one in work if one.row in person.rows}
        present = {*self._excused, *(score.stage for score in scores)}
        awaited = sorted(self._scorer.submissions.awaited(person) - present)
        return StudentScores(person, scores, self._excused, rows, awaited)

    def _stages_to_score(self) -> list[str]:
        """Return the stages that have work or a manual score, in the order of their deadlines."""
        stages, who = set(self.contenders), self._person.label
        for stage, decided in self._decided.items():
            if stage in self._scorer.stages and WHOLE in decided.scores:
                stages.add(stage)
            elif stage and stage not in stages and (decided.scores or decided.comments):
                self._scorer.add_notice(format_note("no_work_for_changes", who=who, stage=stage))
        return self._deadlines.in_order(stages)

    def _draft(self, stage: str, unread: list[Submission]) -> DraftScore:
        """Return a stage's score before lateness. Without contenders, it was scored by hand."""
        decided, contenders = self._decided[stage], self.contenders.get(stage)
        basis = self._scorer.basis(stage, contenders.rivals if contenders else [])
        draft = DraftScore(self._person, stage, decided, basis)
        if contenders:
            draft.attempt = attempt = self._choose(draft, contenders.rivals)
            draft.timing = self._timing(attempt, contenders.submissions)
            draft.notes += _notes_on(attempt, decided)
            draft.flag_attempt(attempt, contenders, unread, self._is_stray(attempt, draft))
        draft.exercises = [decided.apply(result, self._rubrics) for result in draft.automatic]
        whole = sum(points for _, points in self._scorer.points.get(stage, [("", math.inf)]))
        most = {e.name: e.max_score for e in draft.automatic} | {WHOLE: whole}
        if any((decided.score(name) or 0) > points for name, points in most.items()):
            draft.doubts.append(Doubt("over_maximum"))
        self._flag_timing(draft)
        return draft

    def _choose(self, draft: DraftScore, rivals: list[Attempt]) -> Attempt:
        """Return the attempt that counts, and put its results in the draft."""
        found = {r.number: self._scorer.blobs.grading(draft.stage, r.copy.program) for r in rivals}
        results = {number: grading[1] for number, grading in found.items() if grading}
        if len(results) < len(found):
            draft.doubts.append(Doubt("not_run"))
            return rivals[0]
        attempt, doubt = choose_by_score(rivals, results)
        if doubt:
            draft.doubts.append(doubt)
        elif others := [rival.copy.file for rival in rivals if rival is not attempt]:
            draft.notes.append(format_note("no_better", files=others))
        draft.automatic = results[attempt.number]
        draft.fingerprints = tuple(grading[0] for grading in found.values() if grading)
        for result in draft.automatic:
            for test in result.skipped:
                self._scorer.add_notice(skipped_notice(result.name, test))
        return attempt

    def _is_stray(self, attempt: Attempt, draft: DraftScore) -> bool:
        """Return whether work came in another assignment's hand-in but is separate from it."""
        submission, stage, due = attempt.submission, draft.stage, self._deadlines.due
        if not submission.came_with:
            return False
        if due(None, stage) != due(None, submission.came_with):
            return True
        in_own, in_this = self._scorer.senders[stage], submission.download.stages.get(stage, 0)
        is_partial = any(result.status == "missing" for result in draft.automatic)
        return in_own > 0 and (is_partial or 2 * in_own >= in_this)

    def _flag_timing(self, draft: DraftScore) -> None:
        timing, decided = draft.timing, draft.decided
        if timing.is_draft:
            draft.doubts.append(Doubt("draft"))
        if timing.resent:
            draft.remarks.append(Doubt("resent", {"time": timing.resent.replace("T", " ")[:16]}))
        if decided.late_days:
            return
        if timing.is_extended:
            draft.notes.append(format_note("extension"))
        if timing.is_untimed:
            draft.notes.append(format_note("untimed"))
            self._scorer.add_notice(format_note("stage_untimed", stage=draft.stage))
        if timing.question and self._deadlines.lateness_costs:
            draft.doubts.append(timing.question)
            if not (decided.accepts or WHOLE in decided.scores):
                self._scorer.add_notice(format_note("settle_lateness"))
        elif timing.question:
            draft.remarks.append(timing.question)

    def _timing(self, attempt: Attempt, submissions: list[Submission]) -> Timing:
        student, timed = self._person.key, self._scorer.timed
        return find_timing(self._deadlines, student, attempt, submissions, self._work, timed)

    def _charge_lateness(
        self, drafts: dict[str, DraftScore], unread: list[Submission], aside: list[Submission]
    ) -> list[StageScore]:
        """Charge and finish each draft. A file that could not be graded may be late too."""
        late = {}
        for stage, draft in drafts.items():
            # Days that were set by hand are in doubt only if they were set for other work.
            doubt = Doubt("changed") if draft.decided.late_days else draft.timing.question
            is_unsure = doubt and doubt in draft.open_reasons().doubts
            late[stage] = LateDays(draft.late_days, math.inf if is_unsure else 0)
        for file in (*unread, *aside):
            timing = self._timing(Attempt(1, file.copies[0], file), [file])
            own = late.get(file.stage, LateDays())
            if file in unread:
                may_be = math.inf if timing.question else max(own.may_be, timing.days)
                late[file.stage] = replace(own, may_be=may_be)
            elif file.stage in drafts and not drafts[file.stage].attempt:  # It was graded by hand.
                late[file.stage] = replace(own, days=max(own.days, timing.days))
        counted = {stage: days for stage, days in late.items() if stage not in self._excused}
        account = LateDayAccount(self._deadlines, counted, self._scorer.records.shares_free_days)
        scores = []
        for stage in self._deadlines.in_order(late):
            if stage in drafts:
                scores.append(self._finish(drafts[stage], account))
            elif late[stage].may_be:
                account.mark_unsure(stage)
        return scores

    def _finish(self, draft: DraftScore, account: LateDayAccount) -> StageScore:
        """Charge a draft for lateness, and decide whether its score is final or held."""
        person, stage, decided, timing = draft.person, draft.stage, draft.decided, draft.timing
        earned = round(sum(result.score for result in draft.exercises), 2)
        has_score = WHOLE in decided.scores
        charge = account.charge(stage, draft.late_days, earned, has_score or decided.excused)
        is_asked = not decided.late_days and timing.question in draft.doubts
        draft.doubts += [d for d in charge.doubts if d.code == "free_days" or not is_asked]
        reasons = draft.open_reasons()
        if any(doubt.code in LATENESS for doubt in reasons.doubts):
            account.mark_unsure(stage)
        automatic = {result.name: result.score for result in draft.automatic}
        if draft.automatic:
            automatic[WHOLE] = round(earned - charge.penalty, 2)
        copy = draft.attempt.copy if draft.attempt else StoredCopy("", "")
        result = SubmissionResult(
            person.key,
            stage,
            copy.file,
            reasons.exercises,
            draft.notes + charge.notes,
            reasons.sentences,
            name=person.name,
            provisional=reasons.is_held,
            submitted=timing.submitted,
            late_days=charge.days,
            late_penalty=0 if has_score else charge.penalty,
            manual=decided.manual_changes(self._rubrics, automatic, draft.exercises),
            points=self._scorer.stages[stage].points if stage in self._scorer.stages else 0,
            doubts=reasons.doubts,
            remarks=reasons.remarks,
            free_days=charge.free_days,
            excused=decided.excused,
            due=timing.due,
            lines=[LineComment(**decision.facts) for decision in decided.lines],
        )
        work = draft.attempt, copy.program or None, copy.content, draft.basis
        return StageScore(result, stage, *work, reasons.keys, draft.fingerprints, charge.spent)


def _notes_on(attempt: Attempt, decided: StageDecisions) -> list[str]:
    entry, notes = attempt.submission.entry, []
    if decided.attempt and decided.attempt.facts["content"] == attempt.copy.content:
        notes.append(format_note("chosen"))
    elif entry.earlier:
        notes.append(format_note("earlier", files=[copy.file for copy in entry.earlier]))
    return [*attempt.copy.notes, *notes, *entry.notes]


def _is_set_aside(file: Submission, decided: dict[str, StageDecisions]) -> bool:
    """Return whether a person has set an unreadable file aside, by its content or by its path."""
    names = {file.copies[0].content, file.copies[0].file}
    return any(names & decided[stage].files_set_aside() for stage in (file.stage, NO_STAGE))


def _score_unread(person: Person, file: Submission) -> StageScore:
    """Return the held result that stands for a file that could not be graded."""
    copy, draft = file.copies[0], DraftScore(person, file.stage, StageDecisions(), "")
    draft.flag_sender(file)
    doubt = Doubt("unread", {"file": copy.file, "cause": " ".join(file.entry.notes)})
    result = SubmissionResult(
        person.key,
        None,
        copy.file,
        notes=file.entry.notes,
        review=[*file.entry.notes, *map(describe_doubt, draft.doubts + draft.remarks)],
        name=person.name,
        provisional=True,
        doubts=[doubt, *draft.doubts],
        meant_for=file.stage or None,
    )
    return StageScore(result, file.stage, Attempt(0, copy, file), content=copy.content)
