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
from guesskit.checking.reference.answers import RecordedReference
from guesskit.course.model import Course
from guesskit.results.records import Evidence, ExerciseResult, Trace, TracedFunction, TraceStep
from guesskit.runtime.protocol import Plan

_MOST_LINES, _LONGEST_LINE = 150, 200
_MOST_STEPS, _MOST_PIECES = 240, 300
_GARBLED = (LookupError, TypeError, ValueError, AttributeError)


def add_traces(result: ExerciseResult, link: Link) -> ExerciseResult:
    """Add a trace to the failing case that is shown first, and to one case of a hidden rule."""
    if not (first := result.evidence):
        return result
    if result.status == "timeout":
        link.shorten_time_limit()
    rules = list(result.rules)
    others = (i for i, r in enumerate(rules) if r.hidden and r.evidence not in (None, first))
    if result.status != "timeout" and (index := next(others, None)) is not None:
        rules[index] = replace(rules[index], evidence=_with_trace(link, rules[index].evidence))
    return replace(result, evidence=_with_trace(link, first), rules=rules)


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

    with suppress(*_GARBLED):
        return replace(evidence, trace=trace_from(records[-1], lines_of, link.connection.place))
    return evidence


def trace_from(
    record: dict[str, Any],
    lines_of: Callable[[str], list[str]],
    place: Callable[[str, int, str], tuple[str, str]],
) -> Trace | None:
    """Build a trace from the tracer's record, which is cut to size because it is not trusted."""
    functions, numbers = list[TracedFunction](), {}
    for key, (file, name, first, last) in record["functions"].items():
        own = [line.rstrip()[:_LONGEST_LINE] for line in lines_of(file)[first - 1 : last]]
        if own:
            numbers[int(key)] = len(functions)
            text = textwrap.dedent("\n".join(own[:_MOST_LINES]))
            where, lines = place(file, first, name)[0], clean(text).split("\n")
            functions.append(TracedFunction(_text(name), where, int(first), lines))
    steps, known = [], dict[int, dict[str, str]]()
    for step in record["steps"][:_MOST_STEPS]:
        if step["function"] in numbers:
            now = {_text(name): _text(value) for name, value in step["variables"].items()}
            before = known.get(call := int(step["call"]), {})
            known[call] = now
            changed = {name: value for name, value in now.items() if before.get(name) != value}
            returns, raises = (_text(step[k]) if k in step else None for k in ("returns", "raises"))
            at = numbers[step["function"]], call, int(step["line"])
            printed, skipped = int(step["output"]), bool(step["skipped"])
            steps.append(TraceStep(*at, changed, printed, skipped, returns, raises))
    output = [[clean(str(text))[-2000:] for text in piece[:2]] for piece in record["output"]]
    return Trace(functions, steps, output[:_MOST_PIECES]) if steps else None


def _text(value: object) -> str:
    return clean(str(value))[:_LONGEST_LINE]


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
