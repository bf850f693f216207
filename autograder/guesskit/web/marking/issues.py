"""Work out what a marker is asked about one student's work.

The queue asks a hand-in's steps in order, and a reading answers one. An answer to a question is
marked across the class, once for all the students whose answers are alike.
"""

from dataclasses import dataclass, field, replace

from guesskit._util.digests import digest
from guesskit._util.words import count_of
from guesskit.gradebook.scoring.scores import StageScore, StudentScores
from guesskit.reports.wording import points, whole_score_change
from guesskit.results.reasons import LATENESS, describe_doubt, open_doubts, reason
from guesskit.results.records import Doubt, ExerciseResult, ManualChange, SubmissionResult

# In the order in which they are asked: each answer may make the later ones needless.
TOPICS = {
    "changed": "Changed since it was marked",
    "whose": "Whose work it is",
    "unread": "A file could not be graded",
    "copies": "Which copy counts",
    "file": "Something about the file",
    "code": "How to read the code",
    "late": "It may be late",
    "remark": "Worth a look",
}
_TOPIC_OF = {
    **dict.fromkeys(("changed", "over_maximum", "newer_attempt"), "changed"),
    **dict.fromkeys(("whose", "ownerless", "team_guess", "given_before"), "whose"),
    **dict.fromkeys(("unread", "later_unread", "later_attempt"), "unread"),
    **dict.fromkeys(("copies_differ", "too_many_copies"), "copies"),
    **dict.fromkeys((*LATENESS, "free_days"), "late"),
}
_NOT_TO_ACCEPT = {"over_maximum", "not_run"}


@dataclass(frozen=True)
class Step:
    topic: str
    doubts: list[Doubt]
    exercise: ExerciseResult | None = None

    @property
    def id(self) -> str:
        return digest(repr([self.doubts, self.exercise]))[:12]

    @property
    def sentences(self) -> list[str]:
        name = self.exercise.name if self.exercise else ""
        return [*dict.fromkeys(describe_doubt(d, name) if name else reason(d) for d in self.doubts)]


@dataclass(frozen=True)
class Reading:
    """An answer that one key gives. With none of the other fields, the step is accepted."""

    text: str
    score: str = ""  # what it comes to
    about: list[str] = field(default_factory=list)  # codes of the doubts that it answers
    exercise_score: float | None = None
    attempt: int | None = None
    late_days: int | None = None
    owner: str | None = None  # the key of the person whose work it is


def graded_of(card: StudentScores, stage: str) -> StageScore | None:
    return next((s for s in card.stages if s.result.stage == stage), None)


def work_id(card: StudentScores, stage: str) -> str:
    """A form carries it, so that a mark is never stored for work that its marker did not see."""
    return digest(repr([(s.basis, s.content) for s in card.stages if s.stage == stage]))[:12]


def steps_of(card: StudentScores, stage: str) -> list[Step]:
    """Answers that a person marks are not here: they are marked across the class."""
    found: dict[str, list[Doubt]] = {}
    code = []
    for result in (s.result for s in card.stages if s.stage == stage and not s.result.excused):
        for doubt in result.doubts:
            found.setdefault(_TOPIC_OF.get(doubt.code, "file"), []).append(doubt)
        for doubt in result.remarks:
            found.setdefault("remark", []).append(doubt)
        checked = (exercise for exercise in result.exercises if not exercise.by_hand)
        code += [Step("code", own, e) for e in checked if (own := _open_doubts(e, result))]
    steps = [*(Step(topic, doubts) for topic, doubts in found.items()), *code]
    return sorted(steps, key=lambda step: [*TOPICS].index(step.topic))


def _open_doubts(exercise: ExerciseResult, result: SubmissionResult) -> list[Doubt]:
    return [d for d in open_doubts(exercise) if describe_doubt(d, exercise.name) in result.review]


def readings_of(step: Step, card: StudentScores, stage: str) -> list[Reading]:
    graded, codes = graded_of(card, stage), [doubt.code for doubt in step.doubts]
    owners = card.person.may_be if step.topic == "whose" else []
    others = [Reading("It is the work of", about=codes, owner=key) for key in owners]
    if not graded or _NOT_TO_ACCEPT.intersection(codes):
        return others
    if exercise := step.exercise:
        return _of_code(step, exercise)
    now = points(graded.result.score, graded.result.max_score)
    if copies := next((d.facts["copies"] for d in step.doubts if d.code == "copies_differ"), None):
        most = graded.result.max_score
        return [
            Reading(f"Attempt {n}: {f}", points(s, most), codes, attempt=n) for n, f, s in copies
        ]
    if LATENESS.intersection(codes) and step.topic == "late":
        late = [
            Reading(f"{count_of(days, 'day')} late", "", codes, late_days=days) for days in (1, 2)
        ]
        return [Reading("It was on time", now, codes, late_days=0), *late]
    words = {
        "changed": "The marks stand for the work as it is now",
        "whose": "It is this student’s",
        "unread": "Set that file aside; the graded work counts",
    }
    return [Reading(words.get(step.topic, "Accept it as graded"), now, codes), *others]


def _of_code(step: Step, exercise: ExerciseResult) -> list[Reading]:
    codes, most = [doubt.code for doubt in step.doubts], exercise.max_score
    found = [Reading("As it was graded", points(exercise.score, most), codes)]
    for doubt in step.doubts:
        if (score := doubt.facts.get("score")) is not None:
            text = f"As with {doubt.place}" if doubt.place else "By the other reading"
            text = _OTHER_READINGS.get(doubt.code, text).format(place=doubt.place)
            found.append(Reading(text, points(score, most), codes, exercise_score=score))
        if doubt.code == "fell_on_upgrade":
            was = doubt.facts["was"]
            found.append(Reading("As it was before the upgrade", points(was, most), codes, was))
    if "passed_when_saved" in codes:
        found.append(Reading("As its saved output shows", points(most, most), codes, most))
    return found


_OTHER_READINGS = {
    "run_order": "With the cells in the order in which they were run",
    "defined_twice": "With the other definition, at {place}",
    "side_effect": "Without the lines outside it",
    "under_a_magic": "With the code under {place}",
    "two_games": "With the game at {place}",
}


@dataclass(frozen=True)
class Answer:
    result: ExerciseResult
    kind: str  # the same for equal answers, and for code that fails in the same way
    change: ManualChange  # what markers have done to it
    marks: str  # the same where that is
    is_all_text: bool  # of one that a person marks: `result.answer` is all there is to see

    @property
    def is_marked(self) -> bool:
        return not self.result.needs_review if self.result.by_hand else self.marks != ""


def answer_of(scored: StageScore | None, exercise: str) -> Answer | None:
    """None where a mark for it would not count."""
    if not scored or scored.result.excused or whole_score_change(scored.result):
        return None
    result = next((e for e in scored.result.exercises if e.name == exercise), None)
    if not result:
        return None
    change = next((c for c in scored.result.manual if c.exercise == exercise), None)
    is_all_text = bool(result.answer) and not any(d.facts.get("has_more") for d in result.doubts)
    kind = digest(repr(_what_is_alike(scored, result, is_all_text)))[:12]
    marks = digest(repr(change)) if change else ""
    return Answer(result, kind, change or ManualChange(exercise), marks, is_all_text)


def _what_is_alike(scored: StageScore, result: ExerciseResult, is_all_text: bool) -> object:
    if is_all_text:
        return result.answer.split()
    if result.by_hand or result.doubts:  # only a team has the same
        return scored.attempt and scored.attempt.submission.number, scored.content
    if result.status == "passed":
        return scored.content
    case = result.evidence and replace(result.evidence, place="", code="")
    return result.status, result.mistake, [(r.title, r.status) for r in result.rules], case
