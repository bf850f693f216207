"""Give feedback where there can be no page: in an LMS's comment box, or in a student's own file."""

import io
import json
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from guesskit._util.text import decode
from guesskit._util.words import count_of
from guesskit.reports import plain_text, wording
from guesskit.reports.markup import printable
from guesskit.reports.student_work import SavedCell
from guesskit.reports.wording import points, readable_time, rule_points
from guesskit.results.records import SubmissionResult

PAGE_NAME = "feedback.html"
Plots = Sequence[tuple[str, SavedCell]]  # Each cell that was drawn again comes with a label.


def summary_lines(title: str, result: SubmissionResult, is_part: bool = False) -> Iterator[str]:
    """Yield a stage's score, how it came about, and all that markers wrote about it."""
    yield f"{title}: {points(result.score, result.max_score)}"
    cost = count_of(result.late_penalty, "point")
    if is_part and result.late_penalty:
        yield f"This part's share of the late penalty is {cost}."
    if result.late_days and not is_part:
        times = [("due", result.due), ("handed in", result.submitted)]
        known = ", ".join(f"{what} {readable_time(time)}" for what, time in times if time)
        late = f"{count_of(result.late_days, 'day')} late, which costs {cost}"
        yield f"{late} ({known})." if known else f"{late}."
    if wording.whole_score_change(result):
        yield "Your instructor set this score."
    if comment := wording.manual_change(result, None).comment:
        yield f"Your instructor writes: {comment}"
    for exercise in result.exercises:
        remarks = wording.change_remarks(exercise, wording.manual_change(result, exercise.name))
        if exercise.max_score or remarks:
            yield f"{exercise.name}: {points(exercise.score, exercise.max_score)}"
            yield from (f"  {remark}" for remark in remarks)
    yield from map(wording.line_comment, result.lines)


def feedback_text(title: str, result: SubmissionResult, is_part: bool = False) -> str:
    """Return a stage's summary, followed by the explanation of each exercise that fails."""
    parts = ["\n".join([*summary_lines(title, result, is_part), *result.notes])]
    for exercise in result.exercises:
        if wording.tone(exercise) == "fail" and not exercise.by_hand:
            rules = [replace(r, title=f"{r.title} [{rule_points(r)}]") for r in exercise.rules]
            parts.append(plain_text.exercise_text(replace(exercise, rules=rules)))
            parts += map(plain_text.evidence_text, wording.hidden_cases(exercise).values())
    return printable("\n\n".join(parts))


def can_hold_feedback(name: str) -> bool:
    return embed_feedback(name, b"", "", b"") is not None


def embed_feedback(
    name: str, data: bytes, text: str, page: bytes, plots: Plots = ()
) -> bytes | None:
    """Return a file of the same type as the student's, with the feedback's `text` or `page` first.

    A notebook gets the `plots` too. Return None for a type of file that cannot hold feedback.
    """
    match PurePosixPath(name).suffix.lower():
        case ".ipynb":
            return _embed_in_notebook(data, text, plots)
        case ".py" | ".txt":
            # Python looks for an encoding in the first lines, and must not find one in a comment.
            head = "# -*- coding: utf-8 -*-\n" + "".join(f"# {t}\n" for t in text.splitlines())
            return f"{head}\n{decode(data).lstrip(chr(0xFEFF))}".encode(errors="replace")
        case ".html" | ".htm":
            return page
        case ".zip":
            with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(PAGE_NAME, page)
            return packed.getvalue()
    return None


def _embed_in_notebook(data: bytes, text: str, plots: Plots) -> bytes:
    """Add the feedback as a first cell. A damaged or very old notebook is replaced by that cell."""
    notebook: dict[str, Any] = {"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if isinstance((theirs := json.loads(decode(data)))["cells"], list):
            notebook |= theirs
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    source = f"# Feedback\n\n{fence}text\n{text}\n{fence}"
    for label, drawn in plots:
        source += f"\n\n{label}. This was drawn by running the code again."
        source += "".join(f"\n\n![The plot]({url})" for url in drawn.picture_urls())
    cell = {"cell_type": "markdown", "metadata": {}, "source": source.splitlines(keepends=True)}
    if notebook["nbformat_minor"] not in range(5):  # Cells have ids from format 4.5 on.
        cell["id"] = "guesskit-feedback"
    return json.dumps(notebook | {"cells": [cell, *notebook["cells"]]}, indent=1).encode()
