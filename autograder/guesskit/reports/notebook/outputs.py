"""How far a half-built function has got, as text and as HTML."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from guesskit.course.lessons.starters import Solution
from guesskit.reports import wording
from guesskit.reports.html.fragments import evidence_html, mark, styled
from guesskit.reports.markup import escape, inline, paragraphs, printable
from guesskit.reports.plain_text import WIDTH, evidence_text
from guesskit.results.records import Evidence


@dataclass(frozen=True)
class StepReport:
    name: str
    titles: list[str]  # of all its steps
    passed: int
    failure: Evidence | None  # of the step after those
    is_exercise: bool
    unfinished: Sequence[str] = ()  # exercises that it uses, and that do not pass


def step_check_text(report: StepReport) -> str:
    lines = [f"{wording.MARKS[_tone(report)]} {report.name}   {_verdict(report)}"]
    for tone, title in _listing(report):
        lead = f"    {wording.MARKS[tone]} "
        lines.append(textwrap.fill(title, WIDTH, initial_indent=lead, subsequent_indent=" " * 6))
    if report.failure:
        lines.append(evidence_text(report.failure))
    return printable("\n".join([*lines, textwrap.indent(_advice(report), "  ")]))


def step_check_html(report: StepReport) -> str:
    head = (
        f'{mark(_tone(report))} <b class="gk-name">{escape(report.name)}</b> '
        f'<span class="gk-verdict">{_verdict(report)}</span>'
    )
    items = "".join(
        f'<li class="gk-{tone}">{mark(tone)} {inline(title)}</li>'
        for tone, title in _listing(report)
    )
    shown = evidence_html(report.failure) if report.failure else ""
    if report.failure and report.failure.replay:
        shown += f"<p>To play it again:</p><pre>{escape(report.failure.replay)}</pre>"
    return styled(
        f'<div class="gk-card gk-{_tone(report)}"><div class="gk-head">{head}</div>'
        f"<ul>{items}</ul>{shown}<p>{inline(_advice(report))}</p></div>"
    )


def _tone(report: StepReport) -> wording.Tone:
    return "fail" if report.failure else "pass"


def _verdict(report: StepReport) -> str:
    return f"{report.passed} of {wording.count(len(report.titles), 'step')}, not graded"


def _listing(report: StepReport) -> list[tuple[wording.Tone, str]]:
    """The steps that pass, and the one that fails or comes next."""
    after: wording.Tone = "fail" if report.failure else "todo"
    return [
        ("pass" if number <= report.passed else after, f"Step {number}: {title}")
        for number, title in enumerate(report.titles[: report.passed + 1], start=1)
    ]


def _advice(report: StepReport) -> str:
    following = report.passed + 1
    if report.unfinished:
        calls = " and ".join(f'`check("{name}")`' for name in report.unfinished)
        return f"It uses code that does not pass yet. Start with {calls}."
    if report.failure:
        return f"Fix step {following}, run your function's cell, and check again."
    if following <= len(report.titles):
        return f'Next: write step {following}, and run `check("{report.name}", step={following})`.'
    if report.is_exercise:
        return f'Every step works. Next: `check("{report.name}")` tries all the rules.'
    return "Every step works."


PuzzleLine = tuple[int, str]  # a line's number, or 0 if it is given, and its code


@dataclass(frozen=True)
class PuzzleView:
    name: str
    placed: list[PuzzleLine]
    left: list[PuzzleLine]
    right_start: int  # how many of the placed lines, from the top, are as in the solution
    failure: Evidence | None = None


def puzzle_text(view: PuzzleView) -> str:
    parts = [f"{_heading(view)} {view.name}"]
    parts += [f"{title}\n{_numbered(rows)}" for title, rows in _sections(view)]
    parts += [evidence_text(view.failure)] if view.failure else []
    advice = textwrap.fill(_puzzle_advice(view), WIDTH)
    return printable("\n\n".join(filter(None, [*parts, advice, _call(view)])))


def puzzle_html(view: PuzzleView) -> str:
    tone = "hint" if view.left else "fail" if view.failure else "pass"
    body = "".join(f"<p>{t}</p><pre>{escape(_numbered(rows))}</pre>" for t, rows in _sections(view))
    body += evidence_html(view.failure) if view.failure else ""
    body += f"<p>{inline(_puzzle_advice(view))}</p>"
    body += f"<pre>{escape(_call(view))}</pre>" if _call(view) else ""
    head = f'<b>{_heading(view)}</b> <span class="gk-name">{escape(view.name)}</span>'
    return styled(f'<div class="gk-card gk-{tone}">{head}{body}</div>')


def _heading(view: PuzzleView) -> str:
    return "Puzzle:" if view.left else "✗ Not yet:" if view.failure else "✓ Solved:"


def _sections(view: PuzzleView) -> list[tuple[str, list[PuzzleLine]]]:
    both = ("Your order:", view.placed), ("Lines to place:", view.left)
    return [(title, rows) for title, rows in both if rows]


def _numbered(rows: list[PuzzleLine]) -> str:
    return "\n".join(
        f"{number or '':>3} | " + text.replace("\n", "\n    | ") for number, text in rows
    )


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
    return f"{start}The solution has another line where you have line {placed[view.right_start]}."


def _call(view: PuzzleView) -> str:
    return "" if view.placed else f'puzzle("{view.name}", "")'


_WHY = "Why it is written this way"
_IF_PASSED = "Yours passes too. Where they differ, which would you rather read in a month?"
_IF_NOT = "Read it until each line makes sense. Then look away, and write your own from memory."


def solution_text(name: str, solution: Solution, passed: bool) -> str:
    parts = [f"One way to write {name}", textwrap.indent(solution.code, "    ")]
    if solution.why:
        notes = filter(None, solution.why.split("\n"))
        parts += [f"{_WHY}:", *(textwrap.indent(textwrap.fill(n, WIDTH - 2), "  ") for n in notes)]
    return printable("\n\n".join([*parts, _IF_PASSED if passed else _IF_NOT]))


def solution_html(name: str, solution: Solution, passed: bool) -> str:
    why = paragraphs(solution.why.replace("\n", "\n\n"))
    return styled(
        f'<div class="gk-card gk-hint"><b>One way to write</b> '
        f'<span class="gk-name">{escape(name)}</span>'
        f"{_coloured(solution.code)}{f'<p><b>{_WHY}</b></p>{why}' if why else ''}</div>"
        f"<p>{_IF_PASSED if passed else _IF_NOT}</p>"
    )


def _coloured(code: str) -> str:
    """Jupyter has styles for these classes in each theme. Pygments comes with IPython."""
    from pygments import highlight
    from pygments.formatters import HtmlFormatter
    from pygments.lexers import PythonLexer

    return str(highlight(printable(code), PythonLexer(), HtmlFormatter()))


def warning_text(title: str, lines: Sequence[str]) -> str:
    body = [textwrap.indent(textwrap.fill(line, WIDTH - 2), "  ") for line in lines]
    return printable("\n".join([f"! {title}", *body]))


def warning_html(title: str, lines: Sequence[str]) -> str:
    body = "".join(f"<p>{inline(line)}</p>" for line in lines)
    return styled(f'<div class="gk-card gk-review"><b>{inline(title)}</b>{body}</div>')
