"""Run a failing case again for the student: to record its steps, or to replay a game."""

import linecache
import textwrap
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from guesskit.checking.api.functions import StudentFunction
from guesskit.checking.api.link import Link, rerun_key
from guesskit.checking.api.values import clean
from guesskit.checking.backends.in_process import KernelConnection
from guesskit.checking.backends.kernel import history
from guesskit.checking.failure import Failure
from guesskit.checking.harness import Harness
from guesskit.checking.reference.answers import RecordedReference
from guesskit.course.model import Course
from guesskit.feedback.explain import Locate
from guesskit.results.hidden_cases import shown_rule
from guesskit.results.records import Evidence, ExerciseResult, Trace, TracedFunction, TraceStep
from guesskit.runtime.protocol import Plan, RecordedTrace

_MAX_LINES, _LONGEST_LINE = 150, 200
_MAX_STEPS, _MAX_PIECES = 240, 300


def with_clean_public_case(
    harness: Harness, result: ExerciseResult, link: Link, before_hidden: int
) -> ExerciseResult:
    """Make sure that the first public case, and any trace of it, reveal no hidden case.

    Student code may remember its earlier calls, as a default argument that is a list does. So the
    link goes on in a new process. Only the first `before_hidden` rules ran before a hidden test.
    The cases of the others are hidden, and the one that is to be shown is run again.
    """
    public = [i for i, rule in enumerate(result.rules) if rule.evidence and not rule.hidden]
    if not (public and link.has_run_hidden) or link.exercise.kind == "cell":
        return result
    harness.checks.end_fixtures()
    link.restart()
    shown, cases = shown_rule(result), [rule.evidence for rule in result.rules]
    for index in public:
        if index >= before_hidden and (case := cases[index]):
            cases[index] = replace(case, is_hidden=True)
    if (first := shown if shown in public else public[0]) >= before_hidden:
        if result.rules[first].status == "timeout":
            link.shorten_time_limit()
        failure = harness.checks.run(harness.rules(link.exercise)[first], link)
        if failure and not link.has_run_hidden and failure.status == result.rules[first].status:
            cases[first] = failure.evidence
    rules = [replace(rule, evidence=case) for rule, case in zip(result.rules, cases, strict=True)]
    return replace(result, evidence=cases[shown], rules=rules)


def add_traces(result: ExerciseResult, link: Link) -> ExerciseResult:
    """Add a trace to the failing case that is shown first, and to one case of a hidden rule."""
    if not (first := result.evidence):
        return result
    if result.status == "timeout":
        link.shorten_time_limit()
    # The first case is traced first, so that its steps cannot reveal the hidden one.
    rules, traced = list(result.rules), _with_trace(link, first)
    others = (i for i, r in enumerate(rules) if r.hidden and r.evidence not in (None, first))
    if result.status != "timeout" and (index := next(others, None)) is not None:
        rules[index] = replace(rules[index], evidence=_with_trace(link, rules[index].evidence))
    return replace(result, evidence=traced, rules=rules)


def _with_trace(link: Link, evidence: Evidence | None) -> Evidence | None:
    """Run a case again to record its steps. Only a single call or a single game can be traced."""
    if not (evidence and (again := link.reruns.get(rerun_key(evidence)))):
        return evidence
    link.begin("steps", False)
    link.traces = []
    try:
        with suppress(Failure):
            again()
    finally:
        records, link.traces = link.traces, None
        link.end()

    def lines_of(file: str) -> list[str]:
        """Return a file's lines. A sandbox may name any file, so only a kernel's come from disk."""
        if cell := link.connection.program().cell_named(file):
            return cell.source.split("\n")
        return linecache.getlines(file) if isinstance(link.connection, KernelConnection) else []

    if not (records and (record := records[-1])):
        return evidence
    return replace(evidence, trace=trace_from(record, lines_of, link.connection.place))


def trace_from(
    record: RecordedTrace, lines_of: Callable[[str], list[str]], locate: Locate
) -> Trace | None:
    """Build a trace from the tracer's record, which is cut to size because it is not trusted."""
    recorded_steps = record.steps[:_MAX_STEPS]
    used = {step.function for step in recorded_steps}
    functions, numbers = list[TracedFunction](), {}
    for number, one in enumerate(record.functions):
        if number in used and (own := lines_of(one.file)[one.first - 1 : one.last][:_MAX_LINES]):
            numbers[number] = len(functions)
            text = textwrap.dedent("\n".join(line.rstrip()[:_LONGEST_LINE] for line in own))
            where, lines = locate(one.file, one.first, one.name)[0], clean(text).split("\n")
            functions.append(TracedFunction(_text(one.name), where, one.first, lines))
    steps, known = [], dict[int, dict[str, str]]()
    for step in (step for step in recorded_steps if step.function in numbers):
        before, known[step.call] = known.get(step.call, {}), step.variables
        changed = {_text(n): _text(v) for n, v in step.variables.items() if before.get(n) != v}
        returns, raises = (text and _text(text) for text in (step.returns, step.raises))
        place = numbers[step.function], step.call, step.line
        steps.append(TraceStep(*place, changed, step.output, step.skipped, returns, raises))
    output = [[clean(text)[-2000:] for text in piece[:2]] for piece in record.output[:_MAX_PIECES]]
    return Trace(functions, steps, output) if steps else None


def _text(value: str) -> str:
    return clean(value)[:_LONGEST_LINE]


def replay_text(
    pack: Course,
    game: str,
    namespace: dict[str, Any],
    entries: Sequence[str],
    seed: int,
    steer: str | None,
) -> str:
    """Return the game's dialogue, followed by its error or by the state that it was left in."""
    stage, exercise = pack.exercise(game)
    answers, ran = RecordedReference(pack, stage), history(namespace)
    names = ran.graph.involved(game) if "_ih" in namespace else None
    connection = KernelConnection(namespace, ran, answers, names)
    link = Link(connection, stage, exercise, pack.limits_for(exercise), answers)
    plan, text = Plan([str(entry) for entry in entries], seed, steer), ""
    try:
        [dialogue] = StudentFunction(link, game).play_all([plan], side_questions=[])
        typed = [f"{entry}\n" for entry in dialogue.typed]
        text = "".join(map(str.__add__, dialogue.printed, [*typed, ""])).rstrip()
        dialogue.must_not_crash()
    except Failure as failure:
        evidence = failure.evidence
        text = text or "\n".join(line.text + (line.typed or "") for line in evidence.transcript)
        place = f"\n{evidence.place}: {evidence.code}" if evidence.place else ""
        return f"{text}\n\n{evidence.reason}{place}".strip()
    finally:
        link.close()
    if dialogue.is_over:
        return f"{text}\n\n(The game has ended.)"
    variables = "".join(f"\n    {name} = {value}" for name, value in dialogue.variables.items())
    return f"{text}\n\n(The game is waiting for another entry.){variables}"
