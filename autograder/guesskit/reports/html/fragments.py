"""Show results as HTML fragments, for a notebook's output and for the pages.

These are built without Jinja, which a student's Pyodide does not have. The markup must read well
without its style sheet, because Jupyter strips that from a notebook that it does not trust.
"""

import json
import textwrap
from collections.abc import Sequence
from dataclasses import astuple
from functools import cache
from importlib.resources import files

from guesskit.reports import marked_code, wording
from guesskit.reports.markup import escape, inline, paragraphs
from guesskit.reports.plain_text import trace_text
from guesskit.results.records import (
    Evidence,
    ExerciseResult,
    Repair,
    RuleResult,
    Trace,
    TranscriptLine,
)
from guesskit.results.repairs import visible_repair

# The last two classes keep MathJax from reading a student's $...$ as a formula.
_ROOT_CLASSES = "gk tex2jax_ignore mathjax_ignore"
_SPOKEN = {"pass": "passed", "fail": "failed", "todo": "to do", "review": "needs review"}
_STEPS_WITHOUT_SCRIPT = 24
_BAR_GAP = 0.6  # The gap between two segments is this percentage of a bar.


@cache
def asset(name: str) -> str:
    """Return the text of one of guesskit's style sheets or scripts."""
    return (files("guesskit.reports.html") / "templates" / name).read_text(encoding="utf-8")


def styled(body: str) -> str:
    """Add the style sheet to a fragment, and the stepper's script if the fragment needs it."""
    if '<details class="gk-steps"' in body:
        body += f"<script>{asset('steps.js')}</script>"
    return f'<div class="{_ROOT_CLASSES}"><style>{asset("results.css")}</style>{body}</div>'


def stage_html(title: str, results: Sequence[ExerciseResult], *, hints: bool = False) -> str:
    top = f"<b>{escape(title)}</b> <span>{wording.stage_verdict(results)}</span>"
    cards = "".join(card(r, hints=hints and wording.tone(r) == "fail") for r in results)
    left = paragraphs(wording.what_is_left(results))
    return styled(f'<div class="gk-top">{top}</div>{score_bar(results)}{cards}{left}')


def score_bar(results: Sequence[ExerciseResult]) -> str:
    """Draw a bar with a segment for each exercise, filled as far as its points are earned."""
    segments = "".join(
        f'<span style="flex:{r.max_score:g};--earned:{r.score / r.max_score:.0%}"></span>'
        for r in results
        if r.max_score
    )
    return f'<div class="gk-bar" aria-hidden="true">{segments}</div>'


def score_bar_as_svg(results: Sequence[ExerciseResult]) -> str:
    """Draw the same bar for a page whose security policy forbids inline styles."""
    counted, shapes, left = [r for r in results if r.max_score], [], 0.0
    scale = (100 + _BAR_GAP) / (sum(r.max_score for r in counted) or 1)
    for result in counted:
        width = max(result.max_score * scale - _BAR_GAP, 0)
        for kind, share in ("worth", 1), ("earned", min(max(result.share, 0), 1)):
            place = f'x="{left:.2f}%" width="{width * share:.2f}%"'
            shapes.append(f'<rect class="gk-{kind}" {place} height="6" rx="3"/>')
        left += result.max_score * scale
    return f'<svg class="gk-bar" width="100%" height="6" aria-hidden="true">{"".join(shapes)}</svg>'


def card(
    result: ExerciseResult,
    *,
    hints: bool = False,
    verdict: str = "",
    remarks: Sequence[str] = (),
    graded: bool = False,
) -> str:
    """Render one exercise, without the style sheet. It is folded if there is nothing to act on.

    `hints` suggests calling `hint`. `verdict` replaces the usual words beside the name, and
    `remarks` are a marker's. `graded` adds each rule's points, and the failing case of each hidden
    rule.
    """
    tone = wording.tone(result)
    if graded and tone == "fail" and (result.by_hand or result.score >= result.max_score > 0):
        # A marker gave this score, so the checks' failure no longer sets the colour.
        tone = "done" if result.by_hand and result.score < result.max_score else "pass"
    head = heading(tone, result.name, verdict or wording.verdict(result))
    body = _body(result, hints, graded)
    if remarks:
        body = f'<div class="gk-remark">{"".join(map(paragraphs, remarks))}</div>{body}'
    if not body:
        return f'<div class="gk-card gk-{tone}"><div class="gk-head">{head}</div></div>'
    unfolded = " open" if tone != "pass" or result.notes or result.style or remarks else ""
    return (
        f'<details class="gk-card gk-{tone}"{unfolded}><summary class="gk-head">{head}</summary>'
        f'<div class="gk-body">{body}</div></details>'
    )


def heading(tone: wording.Tone, name: str, verdict: str) -> str:
    return (
        f'{_mark(tone)} <b class="gk-name">{escape(name)}</b> '
        f'<span class="gk-verdict">{escape(verdict)}</span>'
    )


def list_item(tone: wording.Tone, text: str, more_html: str = "") -> str:
    return f'<li class="gk-{tone}">{_mark(tone)} {inline(text)}{more_html}</li>'


def _mark(tone: wording.Tone) -> str:
    label = _SPOKEN.get(tone, "answered")
    return f'<span class="gk-mark" role="img" aria-label="{label}">{wording.MARKS[tone]}</span>'


def _body(result: ExerciseResult, hints: bool, graded: bool) -> str:
    tone, evidence = wording.tone(result), result.evidence or Evidence()
    parts = [evidence_html(evidence)]
    if result.answer:
        parts.append(f'<pre title="the answer">{escape(result.answer)}</pre>')
    repair = visible_repair(result)
    why = paragraphs(result.explanation) + (repair_html(repair, marked_code.LINE) if repair else "")
    if repair and marked_code.levels(result) == marked_code.EXPRESSION:
        why += _fold("Show me where in the line", _underlined(repair))
    parts += [why_html(why), *map(paragraphs, result.notes)]
    parts += [stepper_html(evidence.trace, repair), replay_html(evidence)]
    parts += [f'<p class="gk-label">{inline(text)}</p>' for text in wording.style_notes(result)]
    parts.append(paragraphs(wording.why_held(result)))
    if result.rules and tone != "todo" and (graded or tone != "review"):
        parts.append(_rules(result, graded))
    if hints and tone in ("fail", "todo") and not result.by_hand:
        parts.append(f"<p>Next: <code>{escape(wording.hint_call(result.name))}</code></p>")
    return "".join(parts)


def why_html(body: str) -> str:
    """Put a box round the HTML that explains a failure."""
    return f'<div class="gk-why">{body}</div>' if body else ""


def _fold(title: str, body: str) -> str:
    return f'<details class="gk-fold"><summary>{escape(title)}</summary>{body}</details>'


def _rules(result: ExerciseResult, graded: bool) -> str:
    """List the rules that fail, and fold those that pass."""
    cases = {id(result.rules[index]): case for index, case in wording.hidden_cases(result).items()}
    repair = visible_repair(result)

    def item(rule: RuleResult) -> str:
        more = ""
        if graded and rule.max_score:
            earned = wording.rule_points(rule).replace(" ", "&nbsp;")
            more = f' <span class="gk-label">{earned}</span>'
        if graded and (case := cases.get(id(rule))):
            shown = evidence_html(case) + stepper_html(case.trace, repair)
            more += _fold("Show the game", shown) if case.transcript else shown
        kept_its_points = rule.status != "passed" and rule.score == rule.max_score > 0
        tone = "review" if result.needs_review and kept_its_points else wording.tone(rule)
        return list_item(tone, wording.rule_label(rule), more)

    listed, folded = wording.fold_rules(result)
    html = f"<ul>{''.join(map(item, listed))}</ul>"
    for group in folded:
        html += _fold(group.title, f"<ul>{''.join(map(item, group.rules))}</ul>")
    return html


def repair_html(repair: Repair, level: int) -> str:
    """Render what is said of a repair, and the student's code with its lines marked."""
    first, *others = map(inline, marked_code.sentences(repair))
    html = f"<p><b>{first}</b></p>" + "".join(f"<p>{text}</p>" for text in others)
    for title, lines in marked_code.listings(repair, level):
        html += f'<p class="gk-label">{escape(title)}</p>' if title else ""
        html += _listing(lines)
    return html


def _underlined(repair: Repair) -> str:
    """Render only the lines that have a part to underline."""
    listings = marked_code.listings(repair, marked_code.EXPRESSION)
    lines = [line for listing in listings for line in listing.lines if line.columns]
    return _listing(lines, indented=False)


def _listing(lines: list[marked_code.ListedLine], indented: bool = True) -> str:
    """Render numbered lines. The indentation goes with the number, so a wrapped line keeps it."""
    digits, rows = max(len(str(line.number or "")) for line in lines), []
    for number, text, is_marked, columns in lines:
        code = escape(text) if number else f"<i>{escape(text)}</i>"
        if columns:
            start, end = columns
            code = f"{escape(text[:start])}<u>{escape(text[start:end])}</u>{escape(text[end:])}"
        rest = code.lstrip(" \t")
        indent = code.removesuffix(rest).expandtabs(4) if indented else ""
        tag = "mark" if is_marked else "span"
        label = f'<span class="gk-label">{number or "":>{digits}}  {indent}</span>'
        rows.append(f"<{tag}>{label}<span>{rest}\n</span></{tag}>")
    return f'<pre class="gk-listing">{"".join(rows)}</pre>'


def evidence_html(evidence: Evidence) -> str:
    """Render a failing case. For a game, what is wrong comes before the dialogue that shows it."""
    fault = ""
    if evidence.place:
        fault += f"<p>In {escape(evidence.place)}{':' if evidence.code else '.'}</p>"
    if evidence.code:
        fault += f"<pre>{escape(textwrap.dedent(evidence.code))}</pre>"
    fault += paragraphs(evidence.reason)
    call = [f"<b>{escape(evidence.call)}</b>"] if evidence.call else []
    if not evidence.transcript:
        return _preformatted([*call, *_rows(evidence)]) + fault
    earlier, shown = wording.split_transcript(evidence.transcript)
    if not earlier:
        return fault + _transcript(shown, call) + _preformatted(_rows(evidence))
    folded = _fold(wording.earlier_lines(earlier), _transcript(earlier, call))
    return fault + folded + _transcript(shown, []) + _preformatted(_rows(evidence))


def replay_html(evidence: Evidence) -> str:
    call = evidence.replay
    return f"<p>To play it again in your notebook:</p><pre>{escape(call)}</pre>" if call else ""


def _rows(evidence: Evidence) -> list[str]:
    """Render a case's values for preformatted text, in which they line up even without styles."""
    width, lines = max((len(label) for label, _ in evidence.rows), default=0), []
    for label, text in evidence.rows:
        value = escape(text).replace("\n", "\n" + " " * (width + 4))
        lines.append(f'<span class="gk-label">  {escape(label.ljust(width))}  </span>{value}')
    return lines


def _preformatted(lines: list[str]) -> str:
    return "<pre>" + "\n".join(lines) + "</pre>" if lines else ""


def _transcript(transcript: list[TranscriptLine], above: list[str]) -> str:
    lines = [f"{html}\n" for html in above]
    wrong = wording.wrong_line(transcript)
    for line in transcript:
        text = escape(line.text)
        if line.typed is not None:
            text += f'<kbd title="typed by the player">{escape(line.typed) or " "}</kbd>'
        if line is wrong:
            text += f"   <b>{wording.WRONG_TURN}</b>"
        lines.append(f"<mark>{text}\n</mark>" if line.wrong else f"{text}\n")
    return f"<pre>{''.join(lines)}</pre>"


def stepper_html(trace: Trace | None, repair: Repair | None = None, unfolded: bool = False) -> str:
    """Render a run as text, which steps.js replaces with a slider wherever scripts may run.

    It opens at a line that `repair` marks, if there is one.
    """
    if not trace:
        return ""
    start = marked_code.first_step(trace, repair)
    data = {
        "functions": [(f.name, f.first, f.lines) for f in trace.functions],
        "steps": list(map(astuple, trace.steps)),
        "output": trace.output,
        "start": start,
    }
    packed = escape(json.dumps(data, ensure_ascii=False, separators=(",", ":")))
    return (
        f'<details class="gk-steps" data-trace="{packed}"{" open" if unfolded else ""}>'
        "<summary>Step through it</summary>"
        f"<pre>{escape(trace_text(trace, _STEPS_WITHOUT_SCRIPT, start))}</pre></details>"
    )
