"""Build what each notebook call displays, as plain text and as HTML.

A notebook shows the HTML, and a script or a terminal prints the text.
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from guesskit._util.words import count_of, join_names
from guesskit.course.lessons.starters import Solution
from guesskit.reports import marked_code, plain_text, wording
from guesskit.reports.html import fragments
from guesskit.reports.markup import escape, paragraphs, printable
from guesskit.results.records import Evidence, ExerciseResult, Repair, Trace
from guesskit.results.repairs import visible_repair

PuzzleLine = tuple[int, str]  # This is a line's number, or 0 if it is fixed, and its code.


class Output(NamedTuple):
    """One display, as plain text and as HTML."""

    text: str
    html: str


@dataclass(frozen=True)
class StepReport:
    """Says how far a half-built function has got through its step checks."""

    name: str
    titles: list[str]  # There is a title for every step, also for those that were not tried.
    passed: int
    failure: Evidence | None  # This shows how the next step fails, if that step was tried.
    is_exercise: bool
    unfinished: Sequence[str] = ()  # The function uses these exercises, which do not pass.
    explanation: str = ""  # This says why the step fails, if that is known.


@dataclass(frozen=True)
class PuzzleView:
    """Says how far a student has got with putting a solution's shuffled lines in order."""

    name: str
    placed: list[PuzzleLine]
    left: list[PuzzleLine]
    right_start: int  # This many of the placed lines, from the top, begin an order that passes.
    failure: Evidence | None = None


def exercise_output(result: ExerciseResult, *, hints: bool = False) -> Output:
    html = fragments.styled(fragments.card(result, hints=hints))
    return Output(plain_text.exercise_text(result, hints=hints), html)


def stage_output(title: str, results: Sequence[ExerciseResult], *, hints: bool = False) -> Output:
    html = fragments.stage_html(title, results, hints=hints)
    return Output(plain_text.stage_text(title, results, hints=hints), html)


def trace_output(call: str, trace: Trace, repair: Repair | None = None) -> Output:
    """Render a call line by line. The slider starts at a line that `repair` marks, if any."""
    html = f"<pre><b>{escape(call)}</b></pre>{fragments.stepper_html(trace, repair, unfolded=True)}"
    return _finish(Output(f"{call}\n{plain_text.trace_text(trace)}", html))


def warning_output(title: str, lines: Sequence[str]) -> Output:
    return _finish(_card("review", f"! {title}", *map(_prose, lines)))


def note_output(text: str) -> Output:
    return _finish(_prose(text))


def receipt_output(student: str, lines: Sequence[str]) -> Output:
    """Render a course server's receipt. Its lines are not wrapped, so that a digest stays whole."""
    body = Output("\n".join(lines), paragraphs("\n".join(lines)))
    return _finish(_card("pass", f"Handed in as {student}", body))


def marked_line_output(result: ExerciseResult) -> Output | None:
    """Render only the marked line of a result, for a student who has already seen the rest."""
    if not (repair := visible_repair(result)):
        return None
    text = textwrap.dedent(plain_text.repair_text(repair, marked_code.LINE))
    code = Output(text, fragments.repair_html(repair, marked_code.LINE))
    return _finish(_card("hint", f"Where to look in {result.name}", code))


def hint_output(
    name: str,
    hints: Sequence[str],
    total: int,
    result: ExerciseResult | None = None,
    level: int = 0,
) -> Output:
    """Render the `hints` that a student has asked for so far, out of the exercise's `total`.

    The repair in `result` comes first, at this `level` of detail.
    """
    cards = [_repair_card(result, level)] if result and level else []
    cards += [
        _card("hint", f"Hint {number} of {total} for {name}", Output(hint, paragraphs(hint)))
        for number, hint in enumerate(hints, start=1)
    ]
    again = f"Still stuck? Run `{wording.hint_call(name)}` again"
    if result and level < marked_code.levels(result):
        advice = f"{again} to see {'where in the line' if level else 'where to look'}."
    elif len(hints) < total:
        advice = f"{again} for {f'hint {len(hints) + 1}' if hints else 'another hint'}."
    elif any(card.text for card in cards):
        advice = f'That was the last hint. `check("{name}")` shows what is left to fix.'
    else:
        advice = f"There are no hints for `{name}`."
    return _finish(*cards, Output(advice, paragraphs(advice)))


def _repair_card(result: ExerciseResult, level: int) -> Output:
    if not (repair := visible_repair(result)):
        return Output("", "")
    evidence = result.evidence or Evidence()
    text = textwrap.dedent(plain_text.repair_text(repair, level))
    code = Output(text, fragments.repair_html(repair, level))
    case = textwrap.dedent(plain_text.evidence_text(replace(evidence, replay="")))
    html = fragments.evidence_html(evidence) + fragments.stepper_html(evidence.trace, repair)
    return _card("hint", f"Where to look in {result.name}", code, Output(case, html))


def solution_output(name: str, solution: Solution, passed: bool) -> Output:
    # IPython brings Pygments, and Jupyter has styles for its classes in every theme.
    from pygments import formatters, highlight, lexers

    code = highlight(printable(solution.code), lexers.PythonLexer(), formatters.HtmlFormatter())
    parts = [Output(solution.code, code)]
    if solution.why:
        parts += map(_prose, ["Why it is written this way:", *solution.why.split("\n")])
    advice = "Read it until each line makes sense. Then look away, and write your own from memory."
    if passed:
        advice = "Yours passes too. Where they differ, which would you rather read in a month?"
    return _finish(_card("hint", f"One way to write {name}", *parts), _prose(advice))


def step_check_output(report: StepReport) -> Output:
    """Render the steps that pass, then the one that fails or comes next, and what to do."""
    tone: wording.Tone = "fail" if report.failure else "pass"
    verdict = f"{report.passed} of {count_of(len(report.titles), 'step')}, not graded"
    lines, items = [f"{wording.MARKS[tone]} {report.name}   {verdict}"], ""
    for number, title in enumerate(report.titles[: report.passed + 1], start=1):
        own: wording.Tone = "pass"
        if number > report.passed:
            own = "fail" if report.failure else "todo"
        lines += plain_text.wrap(f"Step {number}: {title}", f"    {wording.MARKS[own]} ")
        items += fragments.list_item(own, f"Step {number}: {title}")
    head = fragments.heading(tone, report.name, verdict)
    steps = Output("\n".join(lines), f'<div class="gk-head">{head}</div><ul>{items}</ul>')
    failure = _failure(report.failure, report.explanation)
    text, html = _join(steps, failure, _prose(_step_advice(report)))
    return _finish(Output(text, f'<div class="gk-card gk-{tone}">{html}</div>'))


def _step_advice(report: StepReport) -> str:
    following = report.passed + 1
    if report.unfinished:
        calls = join_names(f'`check("{name}")`' for name in report.unfinished)
        return f"This function uses code that does not pass yet. Start with {calls}."
    if report.failure:
        return f"Fix step {following}, run your function's cell, and check again."
    if following <= len(report.titles):
        return f'Next: write step {following}, and run `check("{report.name}", step={following})`.'
    if report.is_exercise:
        return f'Every step works. Next: `check("{report.name}")` tries all the rules.'
    return "Every step works."


def puzzle_output(view: PuzzleView) -> Output:
    tone, title = ("fail", "✗ Not yet") if view.failure else ("pass", "✓ Solved")
    if view.left:
        tone, title = "hint", "Puzzle"
    parts = [_numbered("Your order:", view.placed), _numbered("Lines to place:", view.left)]
    parts += [_failure(view.failure), _prose(_puzzle_advice(view))]
    if not view.placed:
        call = f'puzzle("{view.name}", "")'
        parts.append(Output(call, f"<pre>{escape(call)}</pre>"))
    return _finish(_card(tone, f"{title}: {view.name}", *parts))


def _numbered(title: str, lines: list[PuzzleLine]) -> Output:
    code = "\n".join(f"{n or '':>3} | " + text.replace("\n", "\n    | ") for n, text in lines)
    return Output(f"{title}\n{code}" if lines else "", f"<p>{title}</p><pre>{escape(code)}</pre>")


def _puzzle_advice(view: PuzzleView) -> str:
    placed = [number for number, _ in view.placed if number]
    if not placed:
        return (
            "The lines are shuffled, but each is indented as it should be. Type their numbers in"
            " order, with spaces between them. You may start with just a few."
        )
    if not (view.left or view.failure):
        return "This order works. Now look away, and write the function yourself."
    if view.right_start == len(placed):
        return "Right so far. Add the next lines."
    start = f"It is right down to line {placed[view.right_start - 1]}. " if view.right_start else ""
    line = placed[view.right_start]
    return f"{start}I found no right order with line {line} there. Try a different line."


def _prose(text: str) -> Output:
    return Output("\n".join(plain_text.wrap(text, width=plain_text.WIDTH - 2)), paragraphs(text))


def _failure(evidence: Evidence | None, explanation: str = "") -> Output:
    """Render a failing case with its explanation, and the ways to go through it again."""
    evidence = evidence or Evidence()
    html = fragments.evidence_html(evidence) + fragments.why_html(paragraphs(explanation))
    html += fragments.stepper_html(evidence.trace) + fragments.replay_html(evidence)
    return Output(plain_text.evidence_text(evidence, explanation), html)


def _card(tone: str, title: str, *parts: Output) -> Output:
    text, html = _join(*parts)
    box = f'<div class="gk-card gk-{tone}"><b>{escape(title)}</b>{html}</div>'
    return Output(f"{title}\n{textwrap.indent(text, '  ')}", box)


def _join(*parts: Output) -> Output:
    """Put the parts one below the other. A part that has no text is left out."""
    kept = [part for part in parts if part.text]
    return Output("\n\n".join(part.text for part in kept), "".join(part.html for part in kept))


def _finish(*parts: Output) -> Output:
    text, html = _join(*parts)
    return Output(printable(text), fragments.styled(html))
