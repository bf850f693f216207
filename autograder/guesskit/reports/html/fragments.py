"""Results as HTML fragments, for a notebook's output and for the feedback pages.

They need only the standard library, so that they run in a browser. The markup reads well without
its style sheet, which Jupyter strips from a notebook that it does not trust.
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

_AROUND = 24  # steps of the text, in a view


def stepper_html(trace: Trace, unfolded: bool = False) -> str:
    data = {
        "functions": [(f.name, f.first, f.lines) for f in trace.functions],
        "steps": list(map(astuple, trace.steps)),
        "output": trace.output,
        "start": trace.start,
    }
    packed = escape(json.dumps(data, ensure_ascii=False, separators=(",", ":")))
    return (
        f'<details class="gk-steps" data-trace="{packed}"'
        f"{' open' * unfolded}><summary>Step through it</summary>"
        f"<pre>{escape(trace_text(trace, _AROUND))}</pre></details>"
    )


# Two of these keep MathJax from reading a student's $...$ as a formula.
_ROOT_CLASSES = "gk tex2jax_ignore mathjax_ignore"


def exercise_html(result: ExerciseResult, *, hints: bool = False) -> str:
    return styled(card(result, hints=hints))


def stage_html(title: str, results: Sequence[ExerciseResult], *, hints: bool = False) -> str:
    top = f'<div class="gk-top"><b>{escape(title)}</b> <span>{wording.total(results)}</span></div>'
    cards = "".join(card(r, hints=hints and wording.tone(r) == "fail", brief=True) for r in results)
    return styled(f"{top}{score_bar(results)}{cards}<p>{inline(wording.outlook(results))}</p>")


def hint_html(name: str, steps_shown: Sequence[str], total: int) -> str:
    steps = "".join(
        f'<div class="gk-card gk-hint"><b>Hint {number} of {total}</b> for '
        f'<span class="gk-name">{escape(name)}</span>{paragraphs(step)}</div>'
        for number, step in enumerate(steps_shown, start=1)
    )
    return styled(f"{steps}<p>{inline(wording.after_hints(name, len(steps_shown), total))}</p>")


@cache
def asset(name: str) -> str:
    """Return a style sheet or script of our own."""
    return (files("guesskit.reports") / "templates" / name).read_text(encoding="utf-8")


def score_bar(results: Sequence[ExerciseResult]) -> str:
    """A segment for each exercise, as wide as its points and filled as far as they are earned."""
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
    """One exercise, without the style sheet. It is folded if there is nothing to act on.

    `brief` folds the list of its rules too. `verdict` replaces the usual words beside its name.
    `graded` adds each rule's points, and the failing call of each hidden one.
    """
    tone = wording.tone(result)
    if graded and tone == "fail" and (result.by_hand or result.score >= result.max_score > 0):
        tone = "done" if result.by_hand and result.score < result.max_score else "pass"  # marked so
    head = (
        f'{mark(tone)} <b class="gk-name">{escape(result.name)}</b> '
        f'<span class="gk-verdict">{escape(verdict or wording.verdict(result))}</span>'
    )
    said = f'<div class="gk-remark">{"".join(map(paragraphs, remarks))}</div>' if remarks else ""
    if not (body := said + _body(result, hints, brief, graded)):
        return f'<div class="gk-card gk-{tone}"><div class="gk-head">{head}</div></div>'
    unfolded = " open" if tone != "pass" or result.notes or result.style or remarks else ""
    return (
        f'<details class="gk-card gk-{tone}"{unfolded}><summary class="gk-head">{head}</summary>'
        f'<div class="gk-body">{body}</div></details>'
    )


def evidence_html(evidence: Evidence) -> str:
    parts = []
    if evidence.call or evidence.rows:
        parts.append(_case(evidence))
    if evidence.transcript:
        parts.append(_transcript(evidence.transcript))
    if evidence.place:
        parts.append(f"<p>In {escape(evidence.place)}{':' if evidence.code else '.'}</p>")
    if evidence.code:
        parts.append(f"<pre>{escape(textwrap.dedent(evidence.code))}</pre>")
    parts.append(paragraphs(evidence.reason))
    return "".join(parts)


def _replay(evidence: Evidence | None) -> str:
    if not evidence or not evidence.replay:
        return ""
    return f"<p>To play it again in your notebook:</p><pre>{escape(evidence.replay)}</pre>"


def trace_html(call: str, trace: Trace) -> str:
    return styled(f"<pre><b>{escape(call)}</b></pre>{stepper_html(trace, unfolded=True)}")


def _steps(evidence: Evidence | None) -> str:
    return stepper_html(evidence.trace) if evidence and evidence.trace else ""


def styled(body: str) -> str:
    if '<details class="gk-steps"' in body:
        body += f"<script>{asset('steps.js')}</script>"
    return f'<div class="{_ROOT_CLASSES}"><style>{asset("results.css")}</style>{body}</div>'


def mark(tone: wording.Tone) -> str:
    name = wording.MARK_NAMES[tone]
    return f'<span class="gk-mark" role="img" aria-label="{name}">{wording.MARKS[tone]}</span>'


def _body(result: ExerciseResult, hints: bool, brief: bool, graded: bool) -> str:
    tone = wording.tone(result)
    parts = [evidence_html(result.evidence)] if result.evidence else []
    if result.answer:
        parts.append(f'<pre title="the answer">{escape(result.answer)}</pre>')
    if result.explanation:
        parts.append(f'<div class="gk-why">{paragraphs(result.explanation)}</div>')
    parts += [*map(paragraphs, result.notes), _steps(result.evidence), _replay(result.evidence)]
    parts += [f'<p class="gk-label">{inline(text)}</p>' for text in wording.style_notes(result)]
    if tone == "review":
        parts.append(paragraphs(" ".join(wording.why_held(result))))
    if graded and tone != "todo" and result.rules:
        parts.append(_graded_rules(result))
    elif tone not in ("todo", "review") and result.rules:
        parts.append(_rules(result.rules, folded=brief and tone == "fail"))
    if hints and tone in ("fail", "todo") and not result.by_hand:
        parts.append(f"<p>Next: <code>{escape(wording.hint_call(result.name))}</code></p>")
    return "".join(parts)


def _rules(rules: list[RuleResult], folded: bool) -> str:
    listing = f"<ul>{''.join(map(_rule, rules))}</ul>"
    if not folded or len(rules) == 1:
        return listing
    met = f"Meets {sum(rule.status == 'passed' for rule in rules)} of {len(rules)} rules"
    return f'<details class="gk-rules"><summary>{met}</summary>{listing}</details>'


def _graded_rules(result: ExerciseResult) -> str:
    cases, items = wording.hidden_cases(result), []
    for place, rule in enumerate(result.rules):
        earned = f"{wording.number(rule.score)}&nbsp;of&nbsp;{wording.number(rule.max_score)}"
        more = f' <span class="gk-label">{earned}</span>' if rule.max_score else ""
        if place in cases:
            more += evidence_html(cases[place]) + _steps(cases[place])
        kept_its_points = rule.status != "passed" and rule.score == rule.max_score > 0
        items.append(_rule(rule, more, undecided=result.needs_review and kept_its_points))
    return f"<ul>{''.join(items)}</ul>"


def _rule(rule: RuleResult, more: str = "", undecided: bool = False) -> str:
    tone: wording.Tone = "review" if undecided else wording.tone(rule)
    return f'<li class="gk-{tone}">{mark(tone)} {inline(wording.rule_label(rule))}{more}</li>'


def _case(evidence: Evidence) -> str:
    """The call and its rows as one preformatted block, which lines up with or without styles."""
    lines = [f"<b>{escape(evidence.call)}</b>"] if evidence.call else []
    width = max((len(label) for label, _ in evidence.rows), default=0)
    for label, text in evidence.rows:
        value = escape(text).replace("\n", "\n" + " " * (width + 4))
        lines.append(f'<span class="gk-label">  {escape(label.ljust(width))}  </span>{value}')
    return "<pre>" + "\n".join(lines) + "</pre>"


def _transcript(transcript: list[TranscriptLine]) -> str:
    lines, marked = [], False
    for line in wording.shortened(transcript):
        text = escape(line.text)
        if line.typed is not None:
            text += f'<kbd title="typed by the player">{escape(line.typed) or " "}</kbd>'
        if line.wrong and not marked:
            text, marked = f"{text}   <b>← {wording.WRONG_TURN}</b>", True
        lines.append(f"<mark>{text}\n</mark>" if line.wrong else f"{text}\n")
    return f"<pre>{''.join(lines)}</pre>"
