"""Results as plain text. It needs only the standard library, so that it runs in a browser."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence

from guesskit.reports import wording
from guesskit.reports.markup import printable
from guesskit.results.records import Evidence, ExerciseResult, Trace, TraceStep, TranscriptLine

WIDTH = 88

# A line of a report, and the part that it plays: a tone, "title", "quiet" or "".
Styled = tuple[str, str]

_CODE = re.compile(r"`[^`\n]+`")


def exercise_text(result: ExerciseResult, *, hints: bool = False) -> str:
    return _joined([_heading(result), *_detail(result, hints)])


def stage_text(title: str, results: Sequence[ExerciseResult], *, hints: bool = False) -> str:
    return _joined(stage_lines(title, results, hints=hints))


def evidence_text(evidence: Evidence) -> str:
    return _joined([*_evidence(evidence, WIDTH), *_replay(evidence)])


def hint_text(name: str, steps_shown: Sequence[str], total: int) -> str:
    steps = [
        f"Hint {number} of {total} for {name}\n{textwrap.indent(step, '  ')}"
        for number, step in enumerate(steps_shown, start=1)
    ]
    return printable("\n\n".join([*steps, wording.after_hints(name, len(steps_shown), total)]))


def stage_lines(
    title: str, results: Sequence[ExerciseResult], *, hints: bool = False, width: int = WIDTH
) -> Iterator[Styled]:
    """The lines of `stage_text`, for a view that colours them. They are not yet `printable`."""
    yield f"{title}: {wording.total(results)}", "title"
    name_width = max((len(result.name) for result in results), default=0)
    apart = True
    for result in results:
        brief = wording.tone(result) in ("pass", "todo", "done")
        detail = list(_notes(result, width) if brief else _detail(result, hints, width))
        if apart or not brief:
            yield "", ""
        yield _heading(result, name_width)
        yield from detail
        apart = not brief
    yield "", ""
    yield wording.outlook(results), "title"


def _joined(lines: Iterable[Styled]) -> str:
    return printable("\n".join(text for text, _ in lines))


def _heading(result: ExerciseResult, name_width: int = 0) -> Styled:
    tone = wording.tone(result)
    return f"{wording.MARKS[tone]} {result.name:{name_width}}   {wording.verdict(result)}", tone


def _detail(result: ExerciseResult, hints: bool, width: int = WIDTH) -> Iterator[Styled]:
    tone = wording.tone(result)
    if result.evidence:
        yield from _evidence(result.evidence, width)
    yield from _verbatim(result.answer, "      ")
    yield from _prose(result.explanation, width)
    yield from _notes(result, width)
    yield from _replay(result.evidence)
    if tone == "review":
        yield from _prose(" ".join(wording.why_held(result)), width)
    elif tone != "todo":
        for rule in result.rules:
            mark = wording.MARKS[wording.tone(rule)]
            style = "quiet" if rule.status == "passed" else ""
            yield from _prose(wording.rule_label(rule), width, f"    {mark} ", style)
    if hints and tone in ("fail", "todo") and not result.by_hand:
        yield f"  Next: {wording.hint_call(result.name)}", ""


def _notes(result: ExerciseResult, width: int) -> Iterator[Styled]:
    for note in (*result.notes, *wording.style_notes(result)):
        yield from _prose(note, width)


def _evidence(evidence: Evidence, width: int) -> Iterator[Styled]:
    yield from _verbatim(evidence.call, "  ")
    label_width = max((len(label) for label, _ in evidence.rows), default=0)
    for label, text in evidence.rows:
        yield from _verbatim(text or " ", f"      {label:{label_width}}  ")
    yield from _transcript(evidence.transcript)
    if evidence.place:
        yield from _verbatim(f"In {evidence.place}{':' if evidence.code else '.'}", "  ")
    yield from _verbatim(textwrap.dedent(evidence.code), "      ")
    yield from _prose(evidence.reason, width)


def _replay(evidence: Evidence | None) -> Iterator[Styled]:
    if evidence and evidence.replay:
        yield "  To play it again in your notebook:", ""
        yield from _verbatim(evidence.replay, "      ")


def _transcript(transcript: list[TranscriptLine]) -> Iterator[Styled]:
    marked = False
    for line in wording.shortened(transcript):
        text = line.text if line.typed is None else f"{line.text}«{line.typed}»"
        if line.wrong and not marked:
            text, marked = f"{text}   ← {wording.WRONG_TURN}", True
        for part in text.split("\n"):
            yield (f"    > | {part}", "fail") if line.wrong else (f"      | {part}".rstrip(), "")
    if any(line.typed is not None for line in transcript):
        yield "      (« » shows what was typed)", "quiet"


def _verbatim(text: str, lead: str) -> Iterator[Styled]:
    for index, line in enumerate(text.split("\n") if text else []):
        yield f"{' ' * len(lead) if index else lead}{line}".rstrip(), ""


def _prose(text: str, width: int, lead: str = "  ", style: str = "") -> Iterator[Styled]:
    """Wrapped sentences. Code in backticks stays on one line."""
    indent = " " * len(lead)
    glued = _CODE.sub(lambda code: code[0].replace(" ", "\0"), printable(text))
    for paragraph in glued.split("\n"):
        for line in textwrap.wrap(
            paragraph, max(width - len(lead), 20), break_long_words=False, break_on_hyphens=False
        ):
            yield lead + line.replace("\0", " "), style
            lead = indent


def trace_text(trace: Trace, most: int | None = None) -> str:
    """With `most`, only so many steps, from just before the one to open at."""
    first = max(min(trace.start - 4, len(trace.steps) - most), 0) if most else 0
    last = min(first + (most or len(trace.steps)), len(trace.steps))
    lines = ["..."] * bool(first)
    for place in range(first, last):
        lines += _step_lines(trace, place)
    rest = trace.output[trace.steps[-1].output :] if last == len(trace.steps) else [["..."]]
    return printable("\n".join([*lines, *_output(rest)]))


def _step_lines(trace: Trace, place: int) -> Iterator[str]:
    step, before = trace.steps[place], trace.steps[place - 1] if place else None
    yield from _output(trace.output[before.output if before else 0 : step.output])
    yield from ["      ... steps are left out"] * step.skipped
    if not before or before.call != step.call:
        name = trace.functions[step.function].name
        is_new = all(other.call != step.call for other in trace.steps[:place])
        yield f"{'In' if is_new else 'Back in'} {'your cell' if name == '<module>' else name}:"
    yield from (f"          {name} = {value}" for name, value in step.changed.items())
    yield _action(trace, step)


def _action(trace: Trace, step: TraceStep) -> str:
    if step.raises:
        return f"      raises {step.raises}"
    if step.returns is not None:
        return f"      returns {step.returns}"
    return f"{step.line:4}  {trace.code(step)}"


def _output(pieces: list[list[str]]) -> Iterator[str]:
    text = "".join(printed + "".join(f"«{t}»\n" for t in typed) for printed, *typed in pieces)
    return (f"        | {line}" for line in text.splitlines())
