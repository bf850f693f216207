"""Characterise a failed exercise that behaves like no known mistake."""

import ast
from dataclasses import replace

from guesskit.checking.attempts import Attempt
from guesskit.checking.observations import observations
from guesskit.checking.patterns import Pattern, named, pattern_of
from guesskit.results.records import Evidence, ExerciseResult
from guesskit.results.traces import Trace


def characterised(attempt: Attempt) -> ExerciseResult:
    result = attempt.result
    if result.needs_review or result.status not in ("failed", "error"):
        return result
    pattern = _left_over(result.evidence) or _of_calls(attempt) or _of_rules(attempt)
    if not pattern:
        return result
    words = " ".join(filter(None, [pattern.sentence, _way_out(result.evidence)]))
    return replace(result, mistake=pattern.name, explanation=words)


def _of_calls(attempt: Attempt) -> Pattern | None:
    """Only if the calls that were compared account for every rule that is lost."""
    if not attempt.failures or not all(failure.is_observed for failure in attempt.failures):
        return None
    nodes = (statement.node for statement in reversed(attempt.reading.program.statements))
    own = (n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == attempt.result.name)
    seen = observations(attempt.batches)
    parameters = next(([a.arg for a in node.args.args] for node in own), [])
    fits = all(len(one.arguments) == len(parameters) for one in seen[:1])
    return pattern_of(seen, parameters if fits else [])


def _of_rules(attempt: Attempt) -> Pattern | None:
    """What every lost rule says of it, in the same words; or one error, at one line."""
    failures = attempt.failures
    if len(traits := {failure.trait for failure in failures}) == 1 and (trait := traits.pop()):
        return Pattern(named(trait[0]), trait[1])
    errors = {(failure.error, failure.evidence.place) for failure in failures}
    if len(errors) == 1 and all(error := errors.pop()):
        words = f"Each rule that it loses first meets the same `{error[0]}`, at {error[1]}."
        return Pattern(named("stops with", error[0]), words)
    return None


def _left_over(evidence: Evidence | None) -> Pattern | None:
    """The call was made again, alone, to record its steps."""
    rows = dict(evidence.rows) if evidence else {}
    if not (evidence and evidence.trace and "returned" in rows and "expected" in rows):
        return None
    if evidence.trace.steps[-1].returns != rows["expected"] or "..." in rows["expected"]:
        return None
    words = (
        "This call was right when it was made alone, and wrong among other calls. So the answer"
        " depends on more than the arguments: on something that an earlier call left, or on chance."
    )
    return (
        Pattern(named("depends on earlier calls"), words)
        if rows["returned"] != rows["expected"]
        else None
    )


def _way_out(evidence: Evidence | None) -> str:
    """Where a call that gave `None` left the function."""
    trace: Trace | None = evidence.trace if evidence else None
    if not (evidence and trace and ("returned", "None") in evidence.rows):
        return ""
    last = trace.steps[-1]
    if last.returns != "None" or "return" in trace.code(last):
        return ""
    return f"This call ends at line {last.line} (`{trace.code(last)}`), and meets no `return`."
