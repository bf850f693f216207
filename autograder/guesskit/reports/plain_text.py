"""Show results as plain text, for a terminal, a script, or a file that cannot hold HTML."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from guesskit.reports import marked_code, wording
from guesskit.reports.markup import printable
from guesskit.results.records import Evidence, ExerciseResult, Repair, Trace, TranscriptLine
from guesskit.results.repairs import visible_repair

WIDTH = 88

# Each line comes with a style, by which a terminal colours it: a tone, "title", "quiet" or "".
StyledLine = tuple[str, str]


def exercise_text(result: ExerciseResult, *, hints: bool = False) -> str:
    return _join([_heading(result), *_detail(result, hints, WIDTH)])


def evidence_text(evidence: Evidence, explanation: str = "") -> str:
    return _join([*_evidence(evidence, WIDTH), *_prose(explanation, WIDTH), *_replay(evidence)])


def repair_text(repair: Repair, level: int) -> str:
    return _join(_repair(repair, level, WIDTH))


def stage_text(title: str, results: Sequence[ExerciseResult], *, hints: bool = False) -> str:
    return _join(stage_lines(title, results, hints=hints))


def stage_lines(
    title: str, results: Sequence[ExerciseResult], *, hints: bool = False, width: int = WIDTH
) -> Iterator[StyledLine]:
    """Yield the lines of `stage_text` with their styles. The caller must make them printable."""
    yield f"{title}: {wording.stage_verdict(results)}", "title"
    name_width = max((len(result.name) for result in results), default=0)
    last_was_brief = False
    for result in results:
        is_brief = wording.tone(result) in ("pass", "todo", "done")
        if not (is_brief and last_was_brief):
            yield "", ""
        yield _heading(result, name_width)
        yield from _notes(result, width) if is_brief else _detail(result, hints, width)
        last_was_brief = is_brief
    yield "", ""
    yield wording.what_is_left(results), "title"


def wrap(text: str, lead: str = "", width: int = WIDTH) -> list[str]:
    """Wrap prose, with `lead` before its first line. Code in backticks is never broken."""
    glued = re.sub(r"`[^`\n]+`", lambda code: code[0].replace(" ", "\0"), printable(text))
    room = max(width - len(lead), 20)
    wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
    lines = [line for paragraph in glued.split("\n") for line in wrapper.wrap(paragraph)]
    return _hang("\n".join(lines).replace("\0", " "), lead)


def _hang(text: str, lead: str) -> list[str]:
    """Put `lead` before the first line of a text, and indent its other lines to match."""
    lines = enumerate(text.split("\n") if text else [])
    return [f"{' ' * len(lead) if index else lead}{line}".rstrip() for index, line in lines]


def _prose(text: str, width: int, lead: str = "  ", style: str = "") -> list[StyledLine]:
    return [(line, style) for line in wrap(text, lead, width)]


def _verbatim(text: str, lead: str) -> list[StyledLine]:
    return [(line, "") for line in _hang(text, lead)]


def _join(lines: Iterable[StyledLine]) -> str:
    return printable("\n".join(text for text, _ in lines))


def _heading(result: ExerciseResult, name_width: int = 0) -> StyledLine:
    tone = wording.tone(result)
    return f"{wording.MARKS[tone]} {result.name:{name_width}}   {wording.verdict(result)}", tone


def _detail(result: ExerciseResult, hints: bool, width: int) -> Iterator[StyledLine]:
    tone, evidence = wording.tone(result), result.evidence or Evidence()
    yield from _evidence(evidence, width)
    yield from _verbatim(result.answer, "      ")
    yield from _prose(result.explanation, width)
    if repair := visible_repair(result):
        yield from _repair(repair, marked_code.LINE, width)
    yield from _notes(result, width)
    yield from _replay(evidence)
    yield from _prose(wording.why_held(result), width)
    if tone not in ("todo", "review"):
        listed, folded = wording.fold_rules(result)
        for rule in listed:
            mark = wording.MARKS[wording.tone(rule)]
            style = "quiet" if rule.status == "passed" else ""
            yield from _prose(wording.rule_label(rule), width, f"    {mark} ", style)
        for group in folded:
            style = "quiet" if group.tone == "pass" else ""
            yield from _prose(group.title, width, f"    {wording.MARKS[group.tone]} ", style)
    if hints and tone in ("fail", "todo") and not result.by_hand:
        yield f"  Next: {wording.hint_call(result.name)}", ""


def _notes(result: ExerciseResult, width: int) -> list[StyledLine]:
    return _prose("\n".join([*result.notes, *wording.style_notes(result)]), width)


def _repair(repair: Repair, level: int, width: int) -> Iterator[StyledLine]:
    yield from _prose("\n".join(marked_code.sentences(repair)), width)
    for title, lines in marked_code.listings(repair, level):
        yield from _verbatim(title, "  ")
        digits = max(len(str(line.number or "")) for line in lines)
        for number, text, is_marked, columns in lines:
            lead = f"    {'>' if is_marked else ' '} {number or '':>{digits}} | "
            yield f"{lead}{text.expandtabs(4)}".rstrip(), "fail" if is_marked else ""
            if columns:
                start, end = (_screen_width(text[:column]) for column in columns)
                yield f"{'| ':>{len(lead)}}{' ' * start}{'^' * (end - start)}", "fail"


def _screen_width(code: str) -> int:
    shown = [c for c in printable(code.expandtabs(4)) if not unicodedata.combining(c)]
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in shown)


def _evidence(evidence: Evidence, width: int) -> Iterator[StyledLine]:
    """Yield a failing case. For a game, what is wrong comes before the dialogue that shows it."""
    label_width = max((len(label) for label, _ in evidence.rows), default=0)
    case = [*_verbatim(evidence.call, "  "), *_transcript(evidence.transcript, width)]
    for label, text in evidence.rows:
        case += _verbatim(text or " ", f"      {label:{label_width}}  ")
    place = evidence.place and f"In {evidence.place}{':' if evidence.code else '.'}"
    fault = _verbatim(place, "  ") + _verbatim(textwrap.dedent(evidence.code), "      ")
    fault += _prose(evidence.reason, width)
    yield from fault + case if evidence.transcript else case + fault


def _replay(evidence: Evidence) -> Iterator[StyledLine]:
    if evidence.replay:
        yield "  To play it again in your notebook:", ""
        yield from _verbatim(evidence.replay, "      ")


def _transcript(transcript: list[TranscriptLine], width: int) -> Iterator[StyledLine]:
    earlier, shown = wording.split_transcript(transcript)
    wrong = wording.wrong_line(transcript)
    if earlier:
        yield from _prose(f"[{wording.earlier_lines(earlier)}]", width, "      ", "quiet")
    for line in shown:
        text = line.text if line.typed is None else f"{line.text}«{line.typed}»"
        if line is wrong:
            text += f"   {wording.WRONG_TURN}"
        for part in text.split("\n"):
            yield (f"    > | {part}", "fail") if line.wrong else (f"      | {part}".rstrip(), "")
    if any(line.typed is not None for line in transcript):
        yield "      (« » shows what was typed)", "quiet"


def trace_text(trace: Trace, limit: int | None = None, start: int = 0) -> str:
    """Render a run line by line. With `limit`, show only that many steps around step `start`."""
    total = len(trace.steps)
    first = max(min(start - limit // 2, total - limit), 0) if limit else 0
    last = min(first + (limit or total), total)
    lines = ["..."] if first else []
    for index in range(first, last):
        lines += _step_lines(trace, index)
    rest = trace.output[trace.steps[-1].output :] if last == total else [["..."]]
    return printable("\n".join([*lines, *_output_lines(rest)]))


def _step_lines(trace: Trace, index: int) -> Iterator[str]:
    step, previous = trace.steps[index], trace.steps[index - 1] if index else None
    yield from _output_lines(trace.output[previous.output if previous else 0 : step.output])
    if step.skipped:
        yield "      ... steps are left out"
    if not previous or previous.call != step.call:
        name = trace.functions[step.function].name
        is_new = all(other.call != step.call for other in trace.steps[:index])
        yield f"{'In' if is_new else 'Back in'} {'your cell' if name == '<module>' else name}:"
    yield from (f"          {name} = {value}" for name, value in step.changed.items())
    if step.raises:
        yield f"      raises {step.raises}"
    elif step.returns is not None:
        yield f"      returns {step.returns}"
    else:
        yield f"{step.line:4}  {trace.code(step)}"


def _output_lines(pieces: list[list[str]]) -> list[str]:
    text = "".join(printed + "".join(f"«{t}»\n" for t in typed) for printed, *typed in pieces)
    return [f"        | {line}" for line in text.splitlines()]
