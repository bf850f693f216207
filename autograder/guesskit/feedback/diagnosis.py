"""Name the known mistake that behaves as a hand-in does on every rule.

If none does, or more than one, the failure is described by what its calls or its rules share.
"""

import ast
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from guesskit.checking.api.cases import observations
from guesskit.checking.reference.answers import Behaviour, RecordedReference
from guesskit.checking.score import NOT_COMPARABLE, ExerciseRun, symptom_digest
from guesskit.checking.session import Rule
from guesskit.course.mistakes import Mistake
from guesskit.course.model import Exercise, Stage
from guesskit.feedback.patterns import Pattern, named, pattern_of
from guesskit.results.records import Evidence, ExerciseResult, Trace

if TYPE_CHECKING:
    from guesskit.checking.harness import Harness


def diagnosed(
    grader: "Harness", stage: Stage, exercise: Exercise, attempt: ExerciseRun
) -> ExerciseResult:
    behaviour = attempt.behaviour
    if not behaviour or NOT_COMPARABLE in behaviour.values():
        return characterised(attempt)
    known = [m for m in grader.reference_answers(stage).mistakes if m.exercise == exercise.name]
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
    grader: "Harness", stage: Stage, exercise: Exercise, known: list[Mistake], seen: Behaviour
) -> list[Mistake]:
    """Return the known mistakes that could explain the behaviour in `seen`.

    A mistake is left out if its results from the last build differ from `seen` on the public
    rules. With a `RecordedReference`, every mistake is kept.
    """
    reference_answers = grader.reference_answers(stage)
    if isinstance(reference_answers, RecordedReference):
        return known
    public = {
        rule.name for rule in (*grader.public().rules(exercise), *grader.checks.further(exercise))
    }
    shown = {name: digest for name, digest in seen.items() if name in public}
    return [
        mistake
        for mistake in known
        if reference_answers.as_last_built.get(mistake.name, shown) == shown
    ]


def _behaves(
    grader: "Harness", stage: Stage, exercise: Exercise, mistake: Mistake, seen: Behaviour
) -> bool:
    reference_answers, digests = grader.reference_answers(stage), grader.mistake_digests
    if isinstance(reference_answers, RecordedReference):
        return reference_answers.behaviours[mistake.name] == seen
    # A mistake is run only on as many rules as it takes to tell it apart, and only once.
    rules = sorted(
        [*grader.rules(exercise), *grader.checks.further(exercise)],
        key=lambda rule: rule.name not in seen,
    )
    known = [rule for rule in rules if (mistake, _key(rule)) in digests]
    if any(digests[mistake, _key(rule)] != seen.get(rule.name, "") for rule in known):
        return False
    if unknown := [rule for rule in rules if rule not in known]:
        with grader.link(stage, grader.prepare_solution(stage, mistake.source), exercise) as link:
            for rule in unknown:
                digests[mistake, _key(rule)] = symptom_digest(grader.checks.run(rule, link))
                if digests[mistake, _key(rule)] != seen.get(rule.name, ""):
                    return False
    return True


def _key(rule: Rule) -> str:
    """A rule has fewer tests where its hidden parameters are left out."""
    return f"{rule.name} {len(rule.tests)}"


def characterised(attempt: ExerciseRun) -> ExerciseResult:
    result = attempt.result
    if result.needs_review or result.status not in ("failed", "error"):
        return result
    pattern = _left_over(result.evidence) or _of_calls(attempt) or _of_rules(attempt)
    if not pattern:
        return result
    words = " ".join(filter(None, [pattern.sentence, _way_out(result.evidence)]))
    return replace(result, mistake=pattern.name, explanation=words)


def _of_calls(attempt: ExerciseRun) -> Pattern | None:
    """Find what the wrong calls share, if they account for every rule that is lost."""
    if not attempt.failures or not all(failure.is_observed for failure in attempt.failures):
        return None
    nodes = (statement.node for statement in reversed(attempt.reading.program.statements))
    own = (n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == attempt.result.name)
    seen = observations(attempt.batches)
    parameters = next(([a.arg for a in node.args.args] for node in own), [])
    fits = all(len(one.arguments) == len(parameters) for one in seen[:1])
    return pattern_of(seen, parameters if fits else [])


def _of_rules(attempt: ExerciseRun) -> Pattern | None:
    """Return a pattern if all failed rules share a trait, or the same error at the same line."""
    failures = attempt.failures
    if len(traits := {failure.trait for failure in failures}) == 1 and (trait := traits.pop()):
        return Pattern(named(trait[0]), trait[1])
    errors = {(failure.error, failure.evidence.place) for failure in failures}
    if len(errors) == 1 and all(error := errors.pop()):
        words = f"Each rule that it loses first meets the same `{error[0]}`, at {error[1]}."
        return Pattern(named("stops with", error[0]), words)
    return None


def _left_over(evidence: Evidence | None) -> Pattern | None:
    """Return a pattern if a failed call gave the right answer when repeated alone for tracing."""
    rows = dict(evidence.rows) if evidence else {}
    if not (evidence and evidence.trace and "returned" in rows and "expected" in rows):
        return None
    if evidence.trace.steps[-1].returns != rows["expected"] or "..." in rows["expected"]:
        return None
    words = (
        "This call was right when it was made alone, and wrong among other calls. So the answer"
        " depends on more than the arguments: on something that an earlier call left, or on chance."
    )
    is_different = rows["returned"] != rows["expected"]
    return Pattern(named("depends on earlier calls"), words) if is_different else None


def _way_out(evidence: Evidence | None) -> str:
    """Where a call that gave `None` left the function."""
    trace: Trace | None = evidence.trace if evidence else None
    if not (evidence and trace and ("returned", "None") in evidence.rows):
        return ""
    last = trace.steps[-1]
    if last.returns != "None" or "return" in trace.code(last):
        return ""
    return f"This call ends at line {last.line} (`{trace.code(last)}`), and meets no `return`."
