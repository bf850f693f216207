"""A student's feedback where there can be no page: in their own file, or in a gradebook's cell."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from guesskit._util.text import decode
from guesskit.reports import plain_text, wording
from guesskit.reports.markup import printable
from guesskit.reports.wording import readable_time
from guesskit.results.records import SubmissionResult

PAGE_NAME = "feedback.html"


def summary_lines(title: str, result: SubmissionResult, is_part: bool = False) -> Iterator[str]:
    """The score, how it came about, and all that a marker wrote."""
    changes = {change.exercise: change for change in result.manual}
    yield f"{title}: {wording.points(result.score, result.max_score)}"
    if is_part and result.late_penalty:
        yield f"This part bears {wording.count(result.late_penalty, 'point')} of the late penalty."
    if result.late_days and not is_part:
        times = [("due", result.due), ("handed in", result.submitted)]
        known = ", ".join(f"{what} {readable_time(time)}" for what, time in times if time)
        cost = wording.count(result.late_penalty, "point")
        late = f"{wording.count(result.late_days, 'day')} late, which costs {cost}"
        yield f"{late} ({known})." if known else f"{late}."
    if whole := changes.get(None):
        if whole.score is not None:
            yield "Your instructor set this score."
        if whole.comment:
            yield f"Your instructor writes: {whole.comment}"
    for exercise in result.exercises:
        change = changes.get(exercise.name)
        if exercise.max_score or change:
            yield f"{exercise.name}: {wording.points(exercise.score, exercise.max_score)}"
        if change:
            if change.score is not None and change.automatic is not None and not exercise.by_hand:
                before = wording.count(change.automatic, "point")
                yield f"  Set by your instructor. The checks gave {before}."
            yield from (f"  {wording.rubric_item(*item)}" for item in change.items)
            if change.comment:
                yield f"  Your instructor writes: {change.comment}"
    yield from map(wording.line_comment, result.lines)


def feedback_text(title: str, result: SubmissionResult, is_part: bool = False) -> str:
    parts = ["\n".join([*summary_lines(title, result, is_part), *result.notes])]
    for exercise in result.exercises:
        if wording.tone(exercise) == "fail" and not exercise.by_hand:
            rules = [replace(rule, title=wording.with_points(rule)) for rule in exercise.rules]
            cases = [plain_text.evidence_text(e) for e in wording.hidden_cases(exercise).values()]
            parts += [plain_text.exercise_text(replace(exercise, rules=rules)), *cases]
    return printable("\n\n".join(parts))


def can_hold_feedback(name: str) -> bool:
    return embed_feedback(name, b"", "", b"") is not None


def embed_feedback(name: str, data: bytes, text: str, page: bytes) -> bytes | None:
    """A file of the same type as theirs, with the feedback first. None if that cannot be."""
    match PurePosixPath(name).suffix.lower():
        case ".ipynb":
            return _in_notebook(data, text)
        case ".py" | ".txt":
            # The first two lines may name an encoding, and nothing that a marker wrote must.
            head = "# -*- coding: utf-8 -*-\n" + "".join(f"# {t}\n" for t in text.splitlines())
            return f"{head}\n{decode(data).lstrip(chr(0xFEFF))}".encode(errors="replace")
        case ".html" | ".htm":
            return page
        case ".zip":
            with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(PAGE_NAME, page)
            return packed.getvalue()
    return None


def _in_notebook(data: bytes, text: str) -> bytes:
    """One that is damaged, or of an old format, comes back as the feedback alone."""
    notebook: dict[str, Any] = {"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        if isinstance((theirs := json.loads(decode(data)))["cells"], list):
            notebook |= theirs
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    source = f"# Feedback\n\n{fence}text\n{text}\n{fence}"
    cell = {"cell_type": "markdown", "metadata": {}, "source": source.splitlines(keepends=True)}
    cell |= {"id": "guesskit-feedback"} if notebook["nbformat_minor"] not in range(5) else {}
    return json.dumps(notebook | {"cells": [cell, *notebook["cells"]]}, indent=1).encode()
