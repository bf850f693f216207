"""Name the known mistake that behaves as a hand-in does on every rule. If two do, claim nothing."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from guesskit.checking.attempts import NOT_COMPARABLE, Attempt, symptom_digest
from guesskit.checking.oracle import Behaviour, RecordedOracle
from guesskit.checking.session import Rule
from guesskit.checking.traits import characterised
from guesskit.course.mistakes import Mistake
from guesskit.course.model import Exercise, Stage
from guesskit.results.records import ExerciseResult

if TYPE_CHECKING:
    from guesskit.checking.grader import Grader


def diagnosed(
    grader: "Grader", stage: Stage, exercise: Exercise, attempt: Attempt
) -> ExerciseResult:
    behaviour = attempt.behaviour
    if not behaviour or NOT_COMPARABLE in behaviour.values():
        return characterised(attempt)
    known = [m for m in grader.oracle(stage).mistakes if m.exercise == exercise.name]
    behaves = partial(_behaves, grader, stage, exercise, seen=behaviour)
    likely = _likely(grader, stage, exercise, known, behaviour)
    alike = [*filter(behaves, likely)] or [*filter(behaves, known)]
    if len(alike) != 1:
        return characterised(attempt)
    result = replace(attempt.result, mistake=alike[0].name, explanation=alike[0].explanation)
    shown = result.evidence
    if shown and not shown.transcript and "expected" in dict(shown.rows):
        result = replace(result, evidence=replace(shown, reason=""))  # the explanation says it
    return result


def _likely(
    grader: "Grader", stage: Stage, exercise: Exercise, known: list[Mistake], seen: Behaviour
) -> list[Mistake]:
    """Those that the pack does not rule out. If one of them fits, no other needs to be run."""
    oracle = grader.oracle(stage)
    if isinstance(oracle, RecordedOracle):
        return known
    public = {rule.name for rule in (*grader.public().rules(exercise), *grader.further(exercise))}
    shown = {name: digest for name, digest in seen.items() if name in public}
    return [mistake for mistake in known if oracle.as_last_built.get(mistake.name, shown) == shown]


def _behaves(
    grader: "Grader", stage: Stage, exercise: Exercise, mistake: Mistake, seen: Behaviour
) -> bool:
    oracle, digests = grader.oracle(stage), grader.mistake_digests
    if isinstance(oracle, RecordedOracle):
        return oracle.behaviours[mistake.name] == seen
    # A mistake is run only on as many rules as it takes to tell it apart, and only once.
    rules = sorted(
        [*grader.rules(exercise), *grader.further(exercise)], key=lambda rule: rule.name not in seen
    )
    known = [rule for rule in rules if (mistake, _key(rule)) in digests]
    if any(digests[mistake, _key(rule)] != seen.get(rule.name, "") for rule in known):
        return False
    if unknown := [rule for rule in rules if rule not in known]:
        with grader.link(stage, grader.source(stage, mistake.source), exercise) as link:
            for rule in unknown:
                digests[mistake, _key(rule)] = symptom_digest(grader.checks.run(rule, link))
                if digests[mistake, _key(rule)] != seen.get(rule.name, ""):
                    return False
    return True


def _key(rule: Rule) -> str:
    """A rule has fewer tests where its hidden parameters are left out."""
    return f"{rule.name} {len(rule.tests)}"
