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

from guesskit.reports import wording
from guesskit.reports.markup import escape, inline, paragraphs
from guesskit.reports.plain_text import trace_text
from guesskit.results.records import Evidence, ExerciseResult, RuleResult, Trace, TranscriptLine

# The last two classes keep MathJax from reading a student's $...$ as a formula.
_ROOT_CLASSES = "gk tex2jax_ignore mathjax_ignore"
_SPOKEN = {"pass": "passed", "fail": "failed", "todo": "to do", "review": "needs review"}
_STEPS_WITHOUT_SCRIPT = 24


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
    cards = "".join(card(r, hints=hints and wording.tone(r) == "fail", brief=True) for r in results)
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


def card(
    result: ExerciseResult,
    *,
    hints: bool = False,
    brief: bool = False,
    verdict: str = "",
    remarks: Sequence[str] = (),
    graded: bool = False,
) -> str:
    """Render one exercise, without the style sheet. It is folded if there is nothing to act on.

    `hints` suggests calling `hint`, and `brief` folds the list of rules. `verdict` replaces the
    usual words beside the name, and `remarks` are a marker's. `graded` adds each rule's points, and
    the failing case of each hidden rule.
    """
    tone = wording.tone(result)
    if graded and tone == "fail" and (result.by_hand or result.score >= result.max_score > 0):
        # A marker gave this score, so the checks' failure no longer sets the colour.
        tone = "done" if result.by_hand and result.score < result.max_score else "pass"
    head = heading(tone, result.name, verdict or wording.verdict(result))
    body = _body(result, hints, brief, graded)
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


def _body(result: ExerciseResult, hints: bool, brief: bool, graded: bool) -> str:
    tone, evidence = wording.tone(result), result.evidence or Evidence()
    parts = [evidence_html(evidence)]
    if result.answer:
        parts.append(f'<pre title="the answer">{escape(result.answer)}</pre>')
    if result.explanation:
        parts.append(f'<div class="gk-why">{paragraphs(result.explanation)}</div>')
    parts += [*map(paragraphs, result.notes), stepper_html(evidence.trace), replay_html(evidence)]
    parts += [f'<p class="gk-label">{inline(text)}</p>' for text in wording.style_notes(result)]
    parts.append(paragraphs(wording.why_held(result)))
    if graded and tone != "todo" and result.rules:
        parts.append(_rules_with_points(result))
    elif tone not in ("todo", "review") and result.rules:
        parts.append(_rules(result.rules, folded=brief and tone == "fail"))
    if hints and tone in ("fail", "todo") and not result.by_hand:
        parts.append(f"<p>Next: <code>{escape(wording.hint_call(result.name))}</code></p>")
    return "".join(parts)


def _rules(rules: list[RuleResult], folded: bool) -> str:
    items = "".join(list_item(wording.tone(rule), wording.rule_label(rule)) for rule in rules)
    if not folded or len(rules) == 1:
        return f"<ul>{items}</ul>"
    met = f"Meets {sum(rule.status == 'passed' for rule in rules)} of {len(rules)} rules"
    return f'<details class="gk-rules"><summary>{met}</summary><ul>{items}</ul></details>'


def _rules_with_points(result: ExerciseResult) -> str:
    cases, items = wording.hidden_cases(result), []
    for index, rule in enumerate(result.rules):
        earned = wording.rule_points(rule).replace(" ", "&nbsp;")
        more = f' <span class="gk-label">{earned}</span>' if rule.max_score else ""
        if case := cases.get(index):
            more += evidence_html(case) + stepper_html(case.trace)
        kept_its_points = rule.status != "passed" and rule.score == rule.max_score > 0
        is_undecided = result.needs_review and kept_its_points
        label = wording.rule_label(rule)
        items.append(list_item("review" if is_undecided else wording.tone(rule), label, more))
    return f"<ul>{''.join(items)}</ul>"


def evidence_html(evidence: Evidence) -> str:
    """Render a failing case: the call or the game, the student's line, and what is wrong."""
    parts = [_call(evidence), _transcript(evidence.transcript)]
    if evidence.place:
        parts.append(f"<p>In {escape(evidence.place)}{':' if evidence.code else '.'}</p>")
    if evidence.code:
        parts.append(f"<pre>{escape(textwrap.dedent(evidence.code))}</pre>")
    return "".join(parts) + paragraphs(evidence.reason)


def replay_html(evidence: Evidence) -> str:
    call = evidence.replay
    return f"<p>To play it again in your notebook:</p><pre>{escape(call)}</pre>" if call else ""


def _call(evidence: Evidence) -> str:
    """Render the call and its values as preformatted text, which lines up even without styles."""
    lines = [f"<b>{escape(evidence.call)}</b>"] if evidence.call else []
    width = max((len(label) for label, _ in evidence.rows), default=0)
    for label, text in evidence.rows:
        value = escape(text).replace("\n", "\n" + " " * (width + 4))
        lines.append(f'<span class="gk-label">  {escape(label.ljust(width))}  </span>{value}')
    return "<pre>" + "\n".join(lines) + "</pre>" if lines else ""


def _transcript(transcript: list[TranscriptLine]) -> str:
    lines, first_wrong = [], next((line for line in transcript if line.wrong), None)
    for line in wording.shorten_transcript(transcript):
        text = escape(line.text)
        if line.typed is not None:
            text += f'<kbd title="typed by the player">{escape(line.typed) or " "}</kbd>'
        if line is first_wrong:
            text += f"   <b>← {wording.WRONG_TURN}</b>"
        lines.append(f"<mark>{text}\n</mark>" if line.wrong else f"{text}\n")
    return f"<pre>{''.join(lines)}</pre>" if lines else ""


def stepper_html(trace: Trace | None, unfolded: bool = False) -> str:
    """Render a run as text, which steps.js replaces with a slider wherever scripts may run."""
    if not trace:
        return ""
    data = {
        "functions": [(f.name, f.first, f.lines) for f in trace.functions],
        "steps": list(map(astuple, trace.steps)),
        "output": trace.output,
        "start": trace.start,
    }
    packed = escape(json.dumps(data, ensure_ascii=False, separators=(",", ":")))
    return (
        f'<details class="gk-steps" data-trace="{packed}"{" open" if unfolded else ""}>'
        "<summary>Step through it</summary>"
        f"<pre>{escape(trace_text(trace, _STEPS_WITHOUT_SCRIPT))}</pre></details>"
    )
