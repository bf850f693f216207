"""Work out what a marker is asked about one student's work.

An issue is one thing that a person must decide about a hand-in, and a resolution is one way to
decide it. An answer to a question is marked across the class, once for all answers that are alike.
"""

from dataclasses import dataclass, replace

from guesskit._util.digests import digest
from guesskit._util.words import count_of
from guesskit.gradebook.adjustments import Adjustment
from guesskit.gradebook.scoring.scores import StageScore, StudentScores
from guesskit.reports.wording import manual_change, points, whole_score_change
from guesskit.results.reasons import LATENESS, describe_doubt, open_doubts
from guesskit.results.records import Doubt, ExerciseResult, ManualChange
from guesskit.results.repairs import repair_key

# Issues are asked in this order, because settling one may make the later ones go away.
TOPICS = {
    "not_run": "The work could not be run",
    "changed": "Changed after it was marked",
    "overtaken": "The checks now give more than the mark",
    "whose": "Unclear whose work it is",
    "unread": "A file could not be graded",
    "copies": "Unclear which copy counts",
    "file": "A problem with the file",
    "code": "Unclear how to grade the code",
    "late": "Possibly late",
    "request": "Regrade request",
    "remark": "Worth a look",
}
_TOPIC_OF_DOUBT = {
    **dict.fromkeys(("changed", "over_maximum", "newer_attempt"), "changed"),
    "mark_overtaken": "overtaken",
    "not_run": "not_run",
    **dict.fromkeys(("whose", "unknown_sender", "which_member", "ownerless"), "whose"),
    **dict.fromkeys(("team_guess", "given_before", "late_and_renamed"), "whose"),
    **dict.fromkeys(("unread", "later_unread", "later_attempt"), "unread"),
    **dict.fromkeys(("copies_differ", "too_many_copies"), "copies"),
    **dict.fromkeys(("may_be_better", "part_may_be_better"), "copies"),
    **dict.fromkeys((*LATENESS, "free_days"), "late"),
}
_CANNOT_BE_ACCEPTED = {"over_maximum", "not_run", "which_member"}
# For these, the page asks who the student is.
_ABOUT_IDENTITY = {"whose", "unknown_sender", "late_and_renamed"}
_ACCEPT_LABELS = {
    "changed": "Keep the marks for the changed work",
    "whose": "It is this student’s work",
    "unread": "Ignore that file, and count the graded work",
}
_OTHER_SCORE_LABELS = {
    "run_order": "Grade the cells in the order in which they were run",
    "defined_twice": "Grade the other definition, at {place}",
    "side_effect": "Grade it without the lines outside it",
    "under_a_magic": "Include the code under {place}",
    "two_games": "Grade the game at {place}",
    "own_module": "Grade it with the student’s own module",
}


@dataclass(frozen=True)
class Issue:
    """One question for a marker, which covers a hand-in's doubts on one of the `TOPICS`.

    The topic "request" has no doubts, because a regrade request does not hold the score.
    """

    topic: str
    doubts: list[Doubt]
    exercise: ExerciseResult | None = None

    @property
    def id(self) -> str:
        """Return a digest of the issue. The search for repairs does not change it."""
        exercise = self.exercise and replace(self.exercise, repair=None, evidence=None, rules=[])
        return digest(repr([self.doubts, exercise]), 12)

    @property
    def position(self) -> int:
        """Return the issue's position in the order in which a marker is asked."""
        return [*TOPICS].index(self.topic)

    @property
    def sentences(self) -> list[str]:
        name = self.exercise.name if self.exercise else ""
        return list(dict.fromkeys(describe_doubt(doubt, name) for doubt in self.doubts))


@dataclass(frozen=True)
class Resolution:
    """Describes a button that settles an issue. By default it accepts the score as it is."""

    label: str
    score: str = ""
    adjustment: Adjustment | None = None
    owner: str | None = None  # The work is given to the person with this key.


def work_version(scores: StudentScores, stage: str) -> str:
    """Return a digest of the work, and of the scores that the checks gave it.

    A form sends it back, so that no mark goes to unseen work or replaces an unseen regrade.
    """
    work = []
    for own in (one for one in scores.stages if one.stage == stage):
        result = own.result
        earned = [_automatic_score(e, manual_change(result, e.name)) for e in result.exercises]
        work.append((own.work_digest, own.content, earned))
    return digest(repr(work), 12)


def _automatic_score(result: ExerciseResult, change: ManualChange) -> float:
    """Return the points that the checks gave an exercise, before any change by a marker."""
    return float(result.score if change.automatic is None else change.automatic)


def find_issues(scores: StudentScores, stage: str) -> list[Issue]:
    """Return a hand-in's issues, in order. An answer that waits to be marked is not an issue."""
    by_topic: dict[str, list[Doubt]] = {}
    issues = []
    for result in (s.result for s in scores.stages if s.stage == stage and not s.result.excused):
        for doubt in result.doubts:
            by_topic.setdefault(_TOPIC_OF_DOUBT.get(doubt.code, "file"), []).append(doubt)
        for doubt in result.remarks:
            by_topic.setdefault("remark", []).append(doubt)
        for one in (exercise for exercise in result.exercises if not exercise.by_hand):
            held = [d for d in open_doubts(one) if describe_doubt(d, one.name) in result.review]
            if held:
                issues.append(Issue("code", held, one))
    issues += [Issue(topic, doubts) for topic, doubts in by_topic.items()]
    return sorted(issues, key=lambda issue: issue.position)


def resolutions_of(issue: Issue, scores: StudentScores, stage: str) -> list[Resolution]:
    """Return the ways to settle an issue, in the order of their number keys."""
    graded, doubts = scores.graded(stage), {doubt.code: doubt for doubt in issue.doubts}
    if _ABOUT_IDENTITY.intersection(doubts) or issue.topic == "request":
        return []
    owners = scores.person.may_be if issue.topic == "whose" else []
    give_away = [Resolution("It is the work of", owner=key) for key in owners]
    if not graded or _CANNOT_BE_ACCEPTED.intersection(doubts):
        return give_away
    if issue.exercise:
        return _code_resolutions(issue.doubts, issue.exercise, stage)
    most = graded.result.max_score
    if "copies_differ" in doubts:
        return [
            Resolution(f"Count attempt {n}: {file}", points(s, most), Adjustment(stage, attempt=n))
            for n, file, s in doubts["copies_differ"].facts["copies"]
        ]
    now = points(graded.result.score, most)
    if "may_be_better" in doubts:
        return [Resolution("Keep this attempt", now)] + [
            Resolution(f"Count attempt {n} instead", "", Adjustment(stage, attempt=n))
            for n in doubts["may_be_better"].facts["attempts"]
        ]
    if issue.topic == "late":  # Accepting the score as it is would waive the penalty.
        if LATENESS.isdisjoint(doubts):
            return []
        labels = [("It was on time", now), *((f"{count_of(n, 'day')} late", "") for n in (1, 2))]
        return [Resolution(*one, Adjustment(stage, late_days=n)) for n, one in enumerate(labels)]
    if issue.topic == "overtaken":
        risen = {doubt.facts["name"]: doubt.facts["now"] for doubt in issue.doubts}
        exercises = [] if whole_score_change(graded.result) else graded.result.exercises
        return [Resolution("Keep the mark", now)] + [
            Resolution(
                f"Give {one.name} what the checks give",
                points(risen[one.name], one.max_score),
                Adjustment(stage, one.name, risen[one.name]),
            )
            for one in exercises
            if one.name in risen
        ]
    return [Resolution(_ACCEPT_LABELS.get(issue.topic, "Accept this score"), now), *give_away]


def _code_resolutions(doubts: list[Doubt], result: ExerciseResult, stage: str) -> list[Resolution]:
    """Offer the score as graded, and each other score that a doubt says the code might earn."""
    others, most = [], result.max_score
    for doubt in doubts:
        if (score := doubt.facts.get("score")) is not None:
            label = _OTHER_SCORE_LABELS.get(doubt.code, "Give the other score")
            others.append((label.format(place=doubt.place), score))
        if doubt.code == "fell_on_upgrade":
            others.append(("Keep the score from before the upgrade", doubt.facts["was"]))
    if any(doubt.code == "passed_when_saved" for doubt in doubts):
        others.append(("Trust the saved output, in which it passed", most))
    changes = [Resolution(t, points(s, most), Adjustment(stage, result.name, s)) for t, s in others]
    return [Resolution("Accept the score as graded", points(result.score, most)), *changes]


@dataclass(frozen=True)
class Answer:
    """Holds one student's result for a question, with the keys by which answers are grouped."""

    result: ExerciseResult
    # This is the same for equal answers, for code that needs the same repair, and for code that
    # has no repair or only a rewrite, and fails in the same way.
    kind: str
    kind_before_repair: str  # A page that was made before the repair was found has this kind.
    change: ManualChange
    marks: str  # This is a digest of `change`, or "" if no marker has touched the answer.
    is_all_text: bool  # A marker needs to read only `result.answer`, and not the notebook.

    @property
    def automatic(self) -> float:
        return _automatic_score(self.result, self.change)

    @property
    def is_grouped_by_repair(self) -> bool:
        return self.kind != self.kind_before_repair

    @property
    def is_marked(self) -> bool:
        return not self.result.needs_review if self.result.by_hand else self.marks != ""


def answer_of(graded: StageScore | None, exercise: str) -> Answer | None:
    """Return a student's answer to a question, or None if a mark for it would not count."""
    if not graded or graded.result.excused or whole_score_change(graded.result):
        return None
    if not (result := next((e for e in graded.result.exercises if e.name == exercise), None)):
        return None
    change = manual_change(graded.result, exercise)
    is_all_text = bool(result.answer) and not any(d.facts.get("has_more") for d in result.doubts)
    kind = before_repair = digest(repr(_grouping_key(graded, result, is_all_text)), 12)
    if repair_key(result) and not result.doubts:  # A held score is never marked unseen.
        kind = digest(repair_key(result), 12)
    marks = digest(repr(change)) if change in graded.result.manual else ""
    return Answer(result, kind, before_repair, change, marks, is_all_text)


def _grouping_key(graded: StageScore, result: ExerciseResult, is_all_text: bool) -> object:
    """Return a value that is equal for answers that can be marked together, repairs aside."""
    if is_all_text:
        return result.answer.split()
    if result.by_hand or result.doubts:  # Only the members of a team are grouped then.
        return graded.attempt and graded.attempt.origin, graded.content
    if result.status == "passed":
        return graded.content
    case = result.evidence and replace(result.evidence, place="", code="")
    return result.status, result.mistake, [(r.title, r.status) for r in result.rules], case
