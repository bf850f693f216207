"""From hand-ins, gradings, deadlines and decisions to the scores that count."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from guesskit._util.digests import digest
from guesskit.course.model import Course
from guesskit.gradebook.scoring import which_copy_counts
from guesskit.gradebook.scoring.decisions import StageDecisions, by_stage
from guesskit.gradebook.scoring.holds import Draft, as_marked, manual_changes
from guesskit.gradebook.scoring.lateness import Account, Clock, Deadlines, Lateness
from guesskit.gradebook.scoring.submissions import Submission, SubmissionIndex
from guesskit.gradebook.scoring.which_copy_counts import Attempt, Contenders, Graded, best, disputed
from guesskit.gradebook.storage.blobs import BlobStore
from guesskit.gradebook.storage.records import NO_STAGE, WHOLE, Person, StoredCopy
from guesskit.gradebook.storage.store import Records
from guesskit.results.reasons import LATENESS, format_note, reason, skipped_notice
from guesskit.results.records import (
    Doubt,
    ExerciseResult,
    LineComment,
    ManualChange,
    SubmissionResult,
)

ProgramKey = tuple[str, str]  # a stage's name, and a program's key
CountingPrograms = dict[
    ProgramKey, list[tuple[Attempt, Contenders]]
]  # with the attempts that hold each


@dataclass(frozen=True)
class StageScore:
    result: SubmissionResult
    stage: str  # for a file that could not be graded, the one that it is meant for
    code: str | None = None  # the key of the copy that counts
    content: str = ""  # of that copy, or of the file
    basis: str = ""  # what a decision made now would be about
    reasons: list[str] = field(default_factory=list)  # the keys of all, the settled ones too
    graded_under: tuple[str | None, ...] = ()  # the course's fingerprint, for each copy weighed
    attempt: Attempt | None = None  # the one that counts, or the file
    foreign: tuple[str, ...] = ()  # the paths of files that came under another's name
    spent: int = 0  # the free late days that it used, less those that it shares with another stage

    @property
    def work(self) -> str:
        """Return the digest of the files that the attempt came with."""
        return self.attempt.submission.work if self.attempt else ""

    def for_student(self) -> SubmissionResult:
        """Without another's name."""
        if not self.foreign:
            return self.result
        notes = [text for text in self.result.notes if not any(f in text for f in self.foreign)]
        file = "" if self.result.file in self.foreign else self.result.file
        return replace(self.result, file=file, notes=notes)


@dataclass(frozen=True)
class StudentScores:
    """One person's results."""

    person: Person
    stages: list[StageScore]
    excused: list[str]  # stages
    rows: dict[str, int]  # of the person's own, one that has work for each stage
    awaited: list[str]  # stages that the LMS has work for, which no download had

    def row(self, stage: str) -> int:
        return self.rows.get(stage, self.person.rows[0])


class Scorer:
    def __init__(
        self, course: Course, records: Records, people: Sequence[Person], contents: BlobStore
    ) -> None:
        self.course, self.records = course, records
        self._contents, self.submissions = contents, SubmissionIndex(records)
        self._stages = {stage.name: stage for stage in course.graded_stages}
        self._points = {
            n: [(e.name, e.points) for e in s.exercises] for n, s in self._stages.items()
        }
        self._deadlines = Deadlines(course, people)
        self._clock = Clock(self._deadlines, records.downloads.values(), records.listings)
        self._own: Counter[str] = Counter()  # how many have each stage in a download of its own
        for download in records.downloads.values():
            self._own |= {stage: download.stages.get(stage, 0) for stage in download.own}
        self.notices = self._deadlines.notices

    def counting(self, people: Iterable[Person], only: Collection[str] = ()) -> CountingPrograms:
        """Return the programs that may count: with `only`, those that are or use these stages."""
        found = defaultdict(list)
        for person in people:
            standings = self._standings(person, self.submissions.of(person), self._changes(person))
            for stage, standing in standings.items():
                for rival in standing.rivals if stage in self._stages else ():
                    if not only or {stage, *rival.copy.parts.values()}.intersection(only):
                        found[stage, rival.copy.key].append((rival, standing))
        return found

    def _changes(self, person: Person) -> dict[str, StageDecisions]:
        return by_stage(self.submissions.decisions(person).values())

    def score(self, person: Person) -> StudentScores:
        submissions = self.submissions.of(person)
        changes = defaultdict(StageDecisions, self._changes(person))
        standings = self._standings(person, submissions, changes)
        files = [
            f
            for f in which_copy_counts.unread(submissions)
            if f.stage in self._stages or not f.stage
        ]
        by_hand = {s for s in changes.keys() & self._stages if WHOLE in changes[s].scores}
        for stage in changes.keys() - standings.keys() - by_hand - {NO_STAGE}:
            if changes[stage].scores or changes[stage].comments:
                self._notice(format_note("no_work_for_changes", who=person.label, stage=stage))
        excused = [stage for stage, decided in changes.items() if decided.excused]
        aside = [f for f in files if _is_set_aside(f, changes) and (standings or by_hand)]
        waiting = [file for file in files if file not in aside and file.stage not in excused]
        drafts = {}
        for stage in self._deadlines.in_order({*standings, *by_hand}):
            copies = [rival.copy for rival in standings[stage].rivals] if stage in standings else []
            drafts[stage] = Draft(person, stage, changes[stage], self.bases(stage, copies))
            self._fill(drafts[stage], standings.get(stage), waiting, submissions)
        lateness = self._lateness(person, drafts, waiting, aside, submissions)
        graded = self._charged(drafts, lateness, excused)
        for file in aside:
            stage = file.stage if file.stage in graded else next(iter(graded))
            graded[stage] = _with_note_on(file, graded[stage])
        order = [*self._stages, *graded]
        scored = sorted(graded.values(), key=lambda one: order.index(one.stage))
        scored += [_unread(person, file) for file in waiting]
        if scored and (comment := changes[NO_STAGE].comment(WHOLE)):
            manual = [*scored[-1].result.manual, ManualChange(None, comment=comment)]
            scored[-1] = replace(scored[-1], result=replace(scored[-1].result, manual=manual))
        if foreign := tuple(
            c.file for a in submissions if a.row not in person.rows for c in a.copies
        ):
            scored = [replace(one, foreign=foreign) for one in scored]
        rows = {a.stage: a.row for a in submissions if a.row in person.rows}
        awaited = self.submissions.awaited(person) - {*excused, *(one.stage for one in scored)}
        return StudentScores(person, scored, excused, rows, sorted(awaited))

    def _standings(
        self, person: Person, submissions: list[Submission], changes: dict[str, StageDecisions]
    ) -> dict[str, Contenders]:
        stages, found = defaultdict(list), {}
        for submission in submissions:
            stages[submission.stage].append(submission)
        for stage, own in stages.items():
            decided = changes.get(stage) or StageDecisions()
            content = decided.attempt.facts["content"] if decided.attempt else None
            ever = self.submissions.ever(person, stage) if decided.moves else own
            if standing := which_copy_counts.standing(own, ever, person.guessed, content):
                found[stage] = standing
        return which_copy_counts.with_imported_parts(found)

    def _fill(
        self,
        draft: Draft,
        standing: Contenders | None,
        unread: list[Submission],
        work: list[Submission],
    ) -> None:
        """Give a draft its results, its marks and its late days. `work` is all the person's."""
        changes = draft.changes
        if standing:
            draft.attempt = attempt = self._choose(draft, standing)
            draft.timing = self._clock.timing(draft.person.key, attempt, standing.submissions, work)
            draft.notes += _notes(attempt, changes)
            is_set_apart = self._is_set_apart(attempt.submission, draft.automatic)
            draft.weigh(attempt, standing, unread, is_set_apart)
        draft.exercises = [as_marked(e, changes, self.submissions.rubrics) for e in draft.automatic]
        whole = sum(points for _, points in self._points.get(draft.stage, [("", math.inf)]))
        most = {e.name: e.max_score for e in draft.automatic} | {WHOLE: whole}
        if any((changes.score(name) or 0) > points for name, points in most.items()):
            draft.holding.append(Doubt("over_maximum"))
        draft.days = self._days(draft)

    def _lateness(
        self,
        person: Person,
        drafts: dict[str, Draft],
        waiting: list[Submission],
        aside: list[Submission],
        work: list[Submission],
    ) -> dict[str, Lateness]:
        """Return each stage's own lateness, allowing for files that could not be graded."""
        lateness = {stage: draft.lateness() for stage, draft in drafts.items()}
        for file in (*waiting, *aside):
            time = self._clock.timing(person.key, Attempt(1, file.copies[0], file), [file], work)
            own = lateness.get(file.stage, Lateness())
            if file in waiting:
                may_be = math.inf if time.question else max(own.may_be, time.days)
                lateness[file.stage] = replace(own, may_be=may_be)
            elif file.stage in drafts and not drafts[file.stage].attempt:  # It was graded by hand.
                lateness[file.stage] = replace(own, days=max(own.days, time.days))
        return lateness

    def _charged(
        self, drafts: dict[str, Draft], lateness: dict[str, Lateness], excused: list[str]
    ) -> dict[str, StageScore]:
        """Score each stage that has graded work or a manual score, in the order of deadlines."""
        counted = {stage: own for stage, own in lateness.items() if stage not in excused}
        account, graded = Account(self._deadlines, counted, self.records.shares_free_days), {}
        for stage in self._deadlines.in_order(lateness):
            if stage in drafts:
                graded[stage] = self._scored(drafts[stage], account)
            elif lateness[stage].may_be:
                account.may_need_more(stage)
        return graded

    def _scored(self, draft: Draft, account: Account) -> StageScore:
        person, stage, changes, timing = draft.person, draft.stage, draft.changes, draft.timing
        earned = round(sum(result.score for result in draft.exercises), 2)
        has_score = WHOLE in changes.scores
        charge = account.charge(stage, draft.days, earned, has_score or changes.excused)
        is_asked = not changes.late_days and timing.question in draft.holding
        draft.holding += [d for d in charge.doubts if d.code == "free_days" or not is_asked]
        settled = draft.settled()
        if any(doubt.code in LATENESS for doubt in settled.doubts):
            account.may_need_more(stage)
        before = {result.name: result.score for result in draft.automatic}
        before |= {WHOLE: round(earned - charge.penalty, 2)} if draft.automatic else {}
        copy = draft.attempt.copy if draft.attempt else StoredCopy("", "")
        result = SubmissionResult(
            person.key,
            stage,
            copy.file,
            settled.exercises,
            draft.notes + charge.notes,
            settled.sentences,
            name=person.name,
            provisional=settled.is_held,
            submitted=timing.submitted,
            late_days=charge.days,
            late_penalty=0 if has_score else charge.penalty,
            manual=manual_changes(changes, self.submissions.rubrics, before, draft.exercises),
            points=self._stages[stage].points if stage in self._stages else 0,
            doubts=settled.doubts,
            remarks=settled.remarks,
            free_days=charge.free_days,
            excused=changes.excused,
            due=timing.due,
            lines=[LineComment(**decision.facts) for decision in changes.lines],
        )
        about = copy.key or None, copy.content, draft.bases[0], settled.keys, draft.graded_under
        return StageScore(result, stage, *about, draft.attempt, spent=charge.spent)

    def _choose(self, draft: Draft, standing: Contenders) -> Attempt:
        """Pick the attempt that counts until a person chooses, and put its results in the draft."""
        found = {r.number: self._contents.grading(draft.stage, r.copy.key) for r in standing.rivals}
        results = {number: grading[1] for number, grading in found.items() if grading}
        if len(results) < len(found):
            draft.holding.append(Doubt("not_run"))
            return standing.rivals[0]
        graded = []
        for rival, own in zip(standing.rivals, results.values(), strict=True):
            scores, answers = tuple(r.score for r in own), tuple(r.answer for r in own)
            graded.append(Graded(rival, scores, rival.copy.damaged, answers))
        attempt = best(graded).copy
        if rivals := disputed(graded):
            apart = len({rival.submission.number for rival in standing.rivals}) > 1
            copies = [[g.copy.number, _file(g.copy, apart), g.total] for g in rivals]
            facts = {"copies": copies, "scores": sorted(g.total for g in rivals)}
            draft.holding.append(Doubt("copies_differ", facts))
        elif others := [rival.copy.file for rival in standing.rivals if rival is not attempt]:
            draft.notes.append(format_note("no_better", files=others))
        draft.automatic = results[attempt.number]
        draft.graded_under = tuple(grading[0] for grading in found.values() if grading)
        for result in draft.automatic:
            for test in result.skipped:
                self._notice(skipped_notice(result.name, test))
        return attempt

    def _is_set_apart(self, submission: Submission, results: list[ExerciseResult]) -> bool:
        """Return whether work came in another assignment's hand-in but is separate from it."""
        if not submission.came_with:
            return False
        stage, own, due = submission.stage, self._own[submission.stage], self._deadlines.due
        if due(None, stage) != due(None, submission.came_with):
            return True
        is_partial = any(result.status == "missing" for result in results)
        return own > 0 and (is_partial or 2 * own >= submission.download.stages.get(stage, 0))

    def _days(self, draft: Draft) -> int:
        timing, changes = draft.timing, draft.changes
        draft.holding += [Doubt("draft")] if timing.draft else []
        if timing.resent:
            draft.remarks.append(Doubt("resent", {"time": timing.resent.replace("T", " ")[:16]}))
        if changes.late_days:
            return int(changes.late_days.facts["days"])
        draft.notes += map(format_note, timing.notes)
        if "untimed" in timing.notes:
            self._notice(format_note("stage_untimed", stage=draft.stage))
        if timing.question and self._deadlines.lateness_costs:
            draft.holding.append(timing.question)
            if not (changes.accepts or WHOLE in changes.scores):
                self._notice(format_note("settle_lateness"))
        elif timing.question:
            draft.remarks.append(timing.question)
        return timing.days

    def bases(self, stage: str, copies: list[StoredCopy]) -> list[str]:
        """A decision in a gradebook of version 1 was about the code alone."""
        points = self._points.get(stage, [])
        return [
            digest(repr([2, sorted(copy.content for copy in copies), points])),
            digest(repr([sorted(copy.code for copy in copies), points])),
        ]

    def _notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)


def _notes(attempt: Attempt, changes: StageDecisions) -> list[str]:
    notes, earlier = [], [copy.file for copy in attempt.submission.entry.earlier]
    if changes.attempt and changes.attempt.facts["content"] == attempt.copy.content:
        notes.append(format_note("chosen"))
    elif earlier:
        notes.append(format_note("earlier", files=earlier))
    return [*attempt.copy.notes, *notes, *attempt.submission.entry.notes]


def _file(attempt: Attempt, with_place: bool) -> str:
    place = attempt.submission.listing.name
    return f"{attempt.copy.file} in {place}" if with_place else attempt.copy.file


def _is_set_aside(file: Submission, changes: dict[str, StageDecisions]) -> bool:
    copy = file.copies[0]
    return any({copy.content, copy.file} & changes[s].set_aside() for s in (file.stage, NO_STAGE))


def _with_note_on(file: Submission, scored: StageScore) -> StageScore:
    facts = {"file": file.copies[0].file, "cause": " ".join(file.entry.notes)}
    text = format_note("set_aside" if scored.result.file else "graded_by_hand", **facts)
    return replace(scored, result=replace(scored.result, notes=[*scored.result.notes, text]))


def _unread(person: Person, file: Submission) -> StageScore:
    copy, draft = file.copies[0], Draft(person, file.stage, StageDecisions(), [])
    draft.weigh_sender(file)
    doubt = Doubt("unread", {"file": copy.file, "cause": " ".join(file.entry.notes)})
    result = SubmissionResult(
        person.key,
        None,
        copy.file,
        notes=file.entry.notes,
        review=[*file.entry.notes, *map(reason, draft.holding + draft.remarks)],
        name=person.name,
        provisional=True,
        doubts=[doubt, *draft.holding],
        meant_for=file.stage or None,
    )
    return StageScore(result, file.stage, content=copy.content, attempt=Attempt(0, copy, file))
