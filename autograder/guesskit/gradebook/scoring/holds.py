"""Collect the reasons to hold a stage's score, and drop those that a person has settled."""

import json
from dataclasses import dataclass, field, replace

from guesskit._util.digests import digest
from guesskit.gradebook.scoring.decisions import StageDecisions
from guesskit.gradebook.scoring.lateness import Timing
from guesskit.gradebook.scoring.submissions import Submission
from guesskit.gradebook.scoring.which_copy_counts import Attempt, Candidates
from guesskit.gradebook.storage.records import WHOLE, Person
from guesskit.intake.layouts import is_later
from guesskit.results.reasons import LATENESS, describe_doubt, open_doubts
from guesskit.results.records import Doubt, ExerciseResult

_ONLY_SHOWN = {"cause", "file", "copies", "people"}  # A reason stays accepted if these change.
_ABOUT_OWNER = ("whose", "unknown_sender", "which_member", "ownerless")
# These reasons still hold after a marker has scored the whole stage, or has accepted its score.
_OUTLAST_A_SCORE = ("stray_copy", "not_run", "over_maximum", "mark_overtaken", *_ABOUT_OWNER)
_OUTLAST_ACCEPTING = ("unmarked", "not_run", "over_maximum")
# `adjust --accept` does not settle these reasons, because that would waive a late penalty. They
# still count as accepted if an earlier release has stored that.
_NEVER_OFFERED = {*LATENESS, "free_days"}


@dataclass(frozen=True)
class OpenReasons:
    """The reasons to hold or look at a score that no marker has settled yet."""

    exercises: list[ExerciseResult]
    doubts: list[Doubt]  # They hold the score, and are not about one exercise.
    remarks: list[Doubt]  # They ask for a look, but leave the score final.
    sentences: list[str]  # for the doubts, the remarks and the exercises' own doubts
    is_held: bool
    keys: list[str]  # of every reason that can be accepted, for `adjust --accept` to store


@dataclass
class PendingScore:
    """A stage's score before lateness is charged, which depends on the student's other stages."""

    person: Person
    stage: str
    decided: StageDecisions
    work_digest: str  # of the work and the points as they are now
    attempt: Attempt | None = None
    automatic: list[ExerciseResult] = field(default_factory=list)  # as the checks gave them
    exercises: list[ExerciseResult] = field(default_factory=list)  # with the manual marks
    fingerprints: tuple[str | None, ...] = ()
    timing: Timing = field(default_factory=Timing)
    doubts: list[Doubt] = field(default_factory=list)  # why the score cannot be final
    remarks: list[Doubt] = field(default_factory=list)  # why to look at it all the same
    notes: list[str] = field(default_factory=list)
    is_untimed: bool = False  # Lateness costs points, and nothing shows whether it is late.
    lateness_may_change: bool = False  # Another attempt may come to count, with other late days.
    under_marks: dict[str, float] = field(default_factory=dict)  # See `StageScore.under_marks`.

    @property
    def late_days(self) -> int:
        by_hand = self.decided.late_days
        return int(by_hand.details["days"]) if by_hand else self.timing.days

    def may_be_later(self) -> bool:
        """Return whether a person has yet to say how late the work is.

        A manual score does not answer that, because the other parts of the assignment still need
        the number of late days.
        """
        accepted = self.decided.accepted_reasons(self.work_digest)
        return any(d.code in LATENESS and reason_key(d) not in accepted for d in self.doubts)

    def flag_attempt(
        self, attempt: Attempt, candidates: Candidates, unread: list[Submission], is_misfiled: bool
    ) -> None:
        """Add the doubts and remarks that come from how an attempt was handed in.

        `unread` are the student's files that could not be graded. `is_misfiled` says that the
        attempt came with another assignment, and is not a part of that work.
        """
        person, chosen, doubts = self.person, self.decided.attempt, self.doubts
        copy, submission = attempt.copy, attempt.submission
        contents = {copy.content for one in candidates.submissions for copy in one.copies}
        if chosen and contents.difference(chosen.details["among"]):
            doubts.append(Doubt("newer_attempt", {"among": sorted(contents)}))
        if self._came_after_reassignment(attempt):
            doubts.append(Doubt("given_before"))
        is_full = all(result.status == "passed" or result.by_hand for result in self.automatic)
        if copy.damaged:
            damage = Doubt("damaged", {"cause": " ".join(copy.notes)})
            (self.remarks if is_full else doubts).append(damage)
        if copy.other_rules and not copy.blank and not is_full:
            doubts.append(Doubt("other_rules", {"settings": copy.other_rules}))
        if copy.other_stages:
            doubts.append(Doubt("two_stages", {"stages": copy.other_stages}))
        if attempt.unclear_parts:
            doubts.append(Doubt("unclear_import", {"files": list(attempt.unclear_parts)}))
        doubts += submission.entry.doubts
        files = (f for f in unread if f.stage == self.stage and f.number != submission.number)
        if any(not is_later(submission.stamp, file.stamp) for file in files):
            doubts.append(Doubt("later_unread"))
        if is_misfiled and not copy.blank:
            doubts.append(Doubt("came_with", {"stage": submission.came_with}))
        if submission.row in person.guessed:
            team = person.team_names.get(submission.listing.assignment or "", "")
            doubts.append(Doubt("team_guess", {"team": team}))
        for stage in dict.fromkeys(one.came_with for one in candidates.misfiled):
            self.remarks.append(Doubt("stray_copy", {"stage": stage}))
        if copy.blank and not submission.came_with:
            self.remarks.append(Doubt("blank"))
        self.flag_sender(submission)

    def flag_overtaken_marks(self, under_marks: dict[str, float]) -> None:
        """Add a doubt for each manual score that the checks' own score has since risen above.

        `under_marks` has what the checks gave before the first run after each mark was made.
        """
        automatic = {result.name: result.score for result in self.automatic}
        automatic[WHOLE] = round(sum(automatic.values()), 2)
        marks = self.decided.scores
        for name in [WHOLE] if WHOLE in marks else [n for n in marks if n in automatic]:
            mark, now = marks[name], automatic[name]
            key = f"{mark.number} {mark.row} {name or self.stage} {self.work_digest}"
            if self.automatic:
                self.under_marks[key] = now
            if now > max(was := under_marks.get(key, now), mark.details["score"]):
                facts = {"name": name or self.stage, "mark": mark.details["score"]}
                self.doubts.append(Doubt("mark_overtaken", facts | {"was": was, "now": now}))

    def flag_sender(self, submission: Submission) -> None:
        """Add the doubts and remarks about whose work a submission is."""
        if (doubt := self.person.doubt) and not submission.reassigned:
            (self.doubts if doubt.code in _ABOUT_OWNER else self.remarks).append(doubt)
        if submission.row in self.person.renamed:
            self.remarks.append(Doubt("other_name", {"name": submission.sender.name}))

    def _came_after_reassignment(self, attempt: Attempt) -> bool:
        """Return whether an attempt came after its sender's work was given to somebody else."""
        moves = [d.details for d in self.decided.moves if d.to and d.to not in self.person.all_rows]
        was_moved = any(attempt.copy.content in move["contents"] for move in moves)
        if attempt.submission.reassigned or was_moved:
            return False
        return any(attempt.submission.number > max(move["hand_ins"]) for move in moves)

    def open_reasons(self) -> OpenReasons:
        """Return the reasons that no marker has accepted, or answered by scoring the stage."""
        accepted = self.decided.accepted_reasons(self.work_digest)
        is_outdated = self.decided.is_outdated(self.work_digest)
        is_scored = WHOLE in self.decided.scores and not is_outdated

        def is_open(doubt: Doubt, exercise: str = "") -> bool:
            if is_scored and doubt.code not in _OUTLAST_A_SCORE:
                return False
            return doubt.code in _OUTLAST_ACCEPTING or reason_key(doubt, exercise) not in accepted

        exercises = self.exercises
        own = [(doubt, result.name) for result in exercises for doubt in open_doubts(result)]
        keys = [reason_key(*pair) for pair in own]
        keys += [reason_key(doubt) for doubt in self.doubts if doubt.code not in _NEVER_OFFERED]
        keys += map(_remark_key, self.remarks)
        own = [pair for pair in own if is_open(*pair)]
        doubts = list(filter(is_open, self.doubts))
        remarks = [one for one in self.remarks if is_open(one) and _remark_key(one) not in accepted]
        if is_outdated:
            doubts.append(Doubt("changed"))
        said = [*(describe_doubt(*pair) for pair in own), *map(describe_doubt, doubts + remarks)]
        if not (is_held := bool(own or doubts)):
            exercises = [replace(e, needs_review=False) if e.needs_review else e for e in exercises]
        return OpenReasons(exercises, doubts, remarks, list(dict.fromkeys(said)), is_held, keys)


def _remark_key(remark: Doubt) -> str:
    """Return the key under which a remark is accepted.

    A remark about lateness becomes a doubt if a late policy is added. It has a key of its own, so
    that accepting the remark does not also accept that doubt.
    """
    return reason_key(remark) + (" remark" if remark.code in _NEVER_OFFERED else "")


def reason_key(doubt: Doubt, exercise: str = "") -> str:
    """Return the key under which a reason is accepted. It changes if the reason's facts do."""
    facts = {name: value for name, value in doubt.facts.items() if name not in _ONLY_SHOWN}
    return f"{doubt.code} {exercise} {digest(json.dumps(facts, sort_keys=True), 12)}"
