"""Say why an exercise fails: name the known mistake that behaves the same way on every rule.

If no mistake does, or more than one does, say only what the run itself shows of the cause. The
search for the faulty line is in `repair/`. Remarks on style are made here too. They cost no points.
"""

import ast
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

from guesskit.checking.harness import Harness
from guesskit.checking.reference.answers import Behaviour, RecordedReference
from guesskit.checking.score import NOT_COMPARABLE, ExerciseRun, symptom_digest
from guesskit.course.mistakes import Mistake
from guesskit.course.model import Exercise, Stage
from guesskit.feedback.explain import WHY_NONE
from guesskit.program.program import Program
from guesskit.program.syntax import BLOCKS, does_nothing
from guesskit.results.records import Evidence, ExerciseResult

_MAX_REMARKS = 3
_LEAVES = {ast.Return: "return", ast.Break: "break", ast.Continue: "continue", ast.Raise: "raise"}
# A beginner will want to call these. A variable called `id` or `type` does no harm.
_USEFUL_BUILTINS = {"abs", "all", "any", "dict", "float", "input", "int", "len", "list", "max"}
_USEFUL_BUILTINS |= {"min", "print", "range", "round", "set", "sorted", "str", "sum"}
_NO_RETURN = "returns nothing"
_DEPENDS_ON_EARLIER_CALLS = (
    "This call was right when it was made alone, but wrong after other calls. So the answer depends"
    " on something that an earlier call left behind, or on chance."
)


def diagnose(
    harness: Harness, stage: Stage, exercise: Exercise, run: ExerciseRun
) -> ExerciseResult:
    """Return a run's result, with the name and the explanation of its mistake if one is found."""
    result, shown = run.result, run.result.evidence
    if run.behaviour and NOT_COMPARABLE not in run.behaviour.values():
        match _matching_mistakes(harness, stage, exercise, run.behaviour):
            case [mistake]:
                if shown and not shown.transcript and "expected" in dict(shown.rows):
                    shown = replace(shown, reason="")  # The mistake's explanation says it better.
                result = replace(result, mistake=mistake.name, explanation=mistake.explanation)
                return replace(result, evidence=shown)
    if result.needs_review or result.status not in ("failed", "error"):
        return result
    if not (cause := _shown_cause(run)):
        return result
    name = "-".join(re.findall(r"[a-z0-9]+", cause[0].lower()))[:70]
    if shown and cause[0] == _NO_RETURN and shown.reason.startswith(WHY_NONE):
        shown = replace(shown, reason="")  # The trace has shown which of the two it is.
    return replace(result, mistake=f"seen-{name}", explanation=cause[1], evidence=shown)


def _matching_mistakes(
    harness: Harness, stage: Stage, exercise: Exercise, seen: Behaviour
) -> list[Mistake]:
    """Return the known mistakes that fail the same rules as the student, in the same ways."""
    answers, digests = harness.reference_answers(stage), harness.learnt
    known = [mistake for mistake in answers.mistakes if mistake.exercise == exercise.name]
    if isinstance(answers, RecordedReference):
        return [mistake for mistake in known if answers.behaviours[mistake.name] == seen]
    further = harness.checks.further(exercise)
    failed_first = sorted([*harness.rules(exercise), *further], key=lambda r: r.name not in seen)
    # The key counts a rule's tests, because a rule has fewer without its hidden parameters.
    rules = {f"{rule.name} {len(rule.tests)}": rule for rule in failed_first}

    def behaves_alike(mistake: Mistake) -> bool:
        """Run a mistake on one rule after another until it differs. No rule is run twice."""
        tried = [key for key in rules if (mistake, key) in digests]
        if any(digests[mistake, key] != seen.get(rules[key].name, "") for key in tried):
            return False
        if untried := [key for key in rules if key not in tried]:
            program = harness.prepare_solution(stage, mistake.parts)
            with harness.link(stage, program, exercise) as link:
                for key in untried:
                    digests[mistake, key] = symptom_digest(harness.checks.run(rules[key], link))
                    if digests[mistake, key] != seen.get(rules[key].name, ""):
                        return False
        return True

    # The mistakes that failed the public rules in this way at the last build are tried first.
    public = {rule.name for rule in (*harness.public().rules(exercise), *further)}
    on_public = {name: digest for name, digest in seen.items() if name in public}
    likely = [m for m in known if answers.as_last_built.get(m.name, on_public) == on_public]
    return [*filter(behaves_alike, likely)] or [*filter(behaves_alike, known)]


def _shown_cause(run: ExerciseRun) -> tuple[str, str] | None:
    """Return a short name and a sentence for a cause that the trace or the checks have shown."""
    if _is_right_alone(run.result.evidence):
        return "depends on earlier calls", _DEPENDS_ON_EARLIER_CALLS
    if sentence := _missing_return(run.result.evidence):
        return _NO_RETURN, sentence
    traits = {failure.trait for failure in run.failures}
    return traits.pop() if len(traits) == 1 else None


def _is_right_alone(evidence: Evidence | None) -> bool:
    """Return whether a failed call gave the right answer when it was repeated to be traced."""
    rows = dict(evidence.rows) if evidence else {}
    if not (evidence and evidence.trace and "returned" in rows and "expected" in rows):
        return False
    alone, expected = evidence.trace.steps[-1].returns, rows["expected"]
    return alone == expected != rows["returned"] and "..." not in expected


def _missing_return(evidence: Evidence | None) -> str:
    """Say at which line a call ended, if it gave `None` because it reached no `return`."""
    if not (evidence and evidence.trace and ("returned", "None") in evidence.rows):
        return ""
    trace, last = evidence.trace, evidence.trace.steps[-1]
    # After a `return` inside `with` or `try`, the call's last step is on another line.
    ran = [trace.code(step) for step in trace.steps if step.call == last.call]
    if last.returns != "None" or re.search(r"\b(return|lambda)\b", "\n".join(ran)):
        return ""
    return f"This call ends at line {last.line} (`{ran[-1]}`) without reaching a `return`."


def _find_function(program: Program, name: str) -> ast.FunctionDef | None:
    """Return the last top-level definition of a function."""
    nodes = (statement.node for statement in reversed(program.statements))
    return next((n for n in nodes if isinstance(n, ast.FunctionDef) and n.name == name), None)


def style_remarks(program: Program, name: str) -> list[str]:
    """Point out unreachable code, hidden built-ins and unused variables in a function."""
    function = _find_function(program, name)
    return list(_first_remarks(function)) if function else []


@lru_cache(maxsize=1024)  # Hand-ins with the same cell share its syntax tree.
def _first_remarks(function: ast.FunctionDef) -> tuple[str, ...]:
    return tuple(dict.fromkeys(_style_faults(function)))[:_MAX_REMARKS]


def _style_faults(function: ast.FunctionDef) -> Iterator[str]:
    nodes = list(ast.walk(function))
    statements = [node for node in nodes if isinstance(node, BLOCKS)]
    for block in (getattr(node, part, None) for node in statements for part in ("body", "orelse")):
        for line, following in pairwise(block if isinstance(block, list) else ()):
            is_from_starter = does_nothing(following) or isinstance(following, ast.Raise)
            if (word := _LEAVES.get(type(line))) and not is_from_starter:
                code = ast.unparse(following).partition("\n")[0][:60]
                yield f"`{code}` never runs, because it comes straight after a `{word}`."
    names = [node for node in nodes if isinstance(node, ast.Name)]
    stored = [name.id for name in names if isinstance(name.ctx, ast.Store)]
    for hidden in (name for name in stored if name in _USEFUL_BUILTINS):
        yield f"The variable `{hidden}` hides Python's own `{hidden}()` in this function."
    read = {name.id for name in names if not isinstance(name.ctx, ast.Store)}
    read.update(*(node.names for node in statements if isinstance(node, ast.Global | ast.Nonlocal)))
    targets = (t for node in statements if isinstance(node, ast.Assign) for t in node.targets)
    for name in (t.id for t in targets if isinstance(t, ast.Name)):
        if name not in read and name[0] != "_" and not read & {"locals", "eval", "vars"}:
            yield f"`{name}` is given a value, but nothing uses it."
