"""Tell whether a repair is a rewrite, which keeps less than half of the student's statements.

A statement is not kept just because it is still there. One new `return` can make all the rest
useless, so a statement also counts as lost if the repair stops it from running or from mattering.
"""

from collections.abc import Collection
from functools import cached_property

from guesskit.feedback.repair.draft import (
    Draft,
    Edit,
    Line,
    apply,
    block_end,
    continues,
    does_nothing,
    is_header,
    keyword_of,
    likeness,
    statement_end,
)
from guesskit.feedback.repair.probes import Call
from guesskit.feedback.repair.trials import Trials
from guesskit.feedback.repair.variables import function_around, names_in

# Beginners often write a special case that is not needed. Such lines count as kept if they changed
# no answer before the repair either.
_CASE_WORDS = ("if", "elif", "return", "break", "continue", "print")


def lines_run(draft: Draft, marked: Collection[int]) -> set[int]:
    """Return the indexes of all the lines that have run, given those that reported running.

    Some lines, such as an `elif` or a top-level statement, cannot report it themselves.
    """
    found, marks = set(marked), set(marked)
    for index, line in enumerate(draft):
        is_at_the_top = not (line.depth or is_header(line))
        if is_at_the_top or not marks.isdisjoint(range(index, block_end(draft, index))):
            found.add(index)
        elif keyword_of(line.text) != "else" and (continues(line) or does_nothing(line)):
            before = next((n for n in reversed(range(index)) if draft[n].depth <= line.depth), 0)
            found.update([index] if before in found or not before else [])
    return found


class RewriteJudge:
    """This compares repaired drafts with the student's own, to tell how much of it they keep."""

    def __init__(self, trials: Trials, runs_code: bool) -> None:
        """Prepare to judge drafts. Without `runs_code`, only their text counts."""
        self._trials, self._fixed = trials, trials.fixed
        lines = [n for n in trials.own if n.origin not in trials.fixed and not does_nothing(n)]
        self._statements = [line for line in lines if line.text not in ("else:", "finally:")]
        self._calls = [probe for probe in trials.probes if runs_code and isinstance(probe, Call)]

    def judge(self, draft: Draft) -> tuple[bool, int]:
        """Return whether a draft is a rewrite, and how many kept lines it stops from running."""
        texts = {line.origin: line.text for line in draft}
        unchanged = [line for line in self._statements if texts.get(line.origin) == line.text]
        if 2 * len(unchanged) < len(self._statements):
            return True, 0
        # A `def` line always stays, so it is no sign that the student's approach does.
        body = [line for line in self._statements if not names_in(line.text).defines]
        kept = {
            n.origin for n in body if n.origin in texts and likeness(n.text, texts[n.origin]) >= 0.5
        }
        disabled = set[int]()
        if self._calls and 2 * len(kept) >= len(body):
            if self._has_whole_answer(draft, kept):
                return True, 0
            unused, useless = self._unused(draft), self._useless(draft)
            disabled = kept & unused - self._unused_before
            kept -= kept & unused if self._crashed else disabled
            cases = {n.origin for n in body if keyword_of(n.text) in _CASE_WORDS}
            kept -= useless - unused - (cases & self._useless_before)
        return 2 * len(kept) < max(len(body), 1), len(disabled)

    def _has_whole_answer(self, draft: Draft, kept: Collection[int]) -> bool:
        """Return whether a new `return` would be right as the only line of its function."""
        drafts = []
        for index, line in enumerate(draft):
            is_new = line.origin not in kept and line.origin not in self._fixed
            if is_new and keyword_of(line.text) == "return":
                start, end = (function := function_around(draft, index)).start, function.stop
                alone = Line(draft[start].depth + 1, line.text)
                drafts.append(apply(draft, [Edit(start + 1, end, [alone])]))
        return any(not verdict.failed for verdict in self._trials.screen(drafts, self._calls))

    @cached_property
    def _unused_before(self) -> set[int]:
        return self._unused(self._trials.own)

    @cached_property
    def _crashed(self) -> bool:
        """Return whether the student's code fails every call with an error, and so runs little."""
        return self._trials.always_crashes(self._trials.screen([self._trials.own], self._calls)[0])

    @cached_property
    def _useless_before(self) -> set[int]:
        return self._useless(self._trials.own)

    def _unused(self, draft: Draft) -> set[int]:
        """Return the origins of the lines that no call runs."""
        marks = {n for measure in self._trials.coverage(draft, self._calls) for n in measure.lines}
        run = lines_run(draft, marks)
        return {line.origin for index, line in enumerate(draft) if index not in run}

    def _useless(self, draft: Draft) -> set[int]:
        """Return the origins of the lines of each statement that changes no answer."""
        spans = [
            (index, statement_end(draft, index))
            for index, line in enumerate(draft)
            if line.origin not in self._fixed and line.depth and not continues(line)
        ]
        drafts = [draft, *(apply(draft, [Edit(start, end, ())]) for start, end in spans)]
        whole, *verdicts = self._trials.screen(drafts, self._calls[:: len(self._calls) // 40 + 1])
        alike = (
            span for span, v in zip(spans, verdicts, strict=True) if v.answers == whole.answers
        )
        return {line.origin for start, end in alike for line in draft[start:end]}
