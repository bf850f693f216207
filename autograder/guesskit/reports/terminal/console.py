"""Print to a terminal: plain lines, a stage's results, and a student's progress in the course.

rich is imported late, because notebooks use `encodable`, and Pyodide does not have rich.
"""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from shutil import get_terminal_size

from guesskit._util.words import format_number
from guesskit.course.model import Stage
from guesskit.reports import plain_text, wording
from guesskit.reports.markup import one_line, printable
from guesskit.reports.plain_text import WIDTH, StyledLine
from guesskit.results.records import ExerciseResult

_STYLES = {"title": "bold", "pass": "green", "fail": "bold red", "review": "yellow", "quiet": "dim"}
_IN_ASCII = {"✓": "+", "✗": "x", "○": "-", "•": "*"}
_IN_ASCII |= {"←": "<-", "«": "<<", "»": ">>", "…": "...", "−": "-"}


@dataclass(frozen=True)
class StageProgress:
    """A student's results for one stage, from the file in their own folder."""

    stage: Stage
    file: str | None  # This is None if the stage's file is not in the student's folder.
    results: list[ExerciseResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def score(self) -> float:
        return sum(result.score for result in self.results)


def say(lines: Iterable[str]) -> None:
    """Print lines that may hold students' names and file names."""
    for line in lines:
        print(encodable(one_line(line), sys.stdout.encoding or "utf-8"), flush=True)


def encodable(text: str, encoding: str) -> str:
    """Replace the characters that a console with this encoding cannot show."""
    for character, stand_in in _IN_ASCII.items():
        if character in text and not character.encode(encoding, "ignore"):
            text = text.replace(character, stand_in)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def print_stage(title: str, results: Sequence[ExerciseResult], *, hints: bool = False) -> None:
    width = min(get_terminal_size().columns, WIDTH) if sys.stdout.isatty() else WIDTH
    for line in plain_text.stage_lines(title, results, hints=hints, width=width):
        _print_styled(line)


def print_progress(title: str, stages: Sequence[StageProgress]) -> None:
    """Print a row for each stage, with a mark for each exercise, and say what to do next."""
    from rich.cells import cell_len, set_cell_size

    total = wording.points(sum(s.score for s in stages), sum(s.stage.points for s in stages))
    _print_styled((f"{title}: {total}\n", "title"))
    title_width = max(cell_len(s.stage.title) for s in stages) + 2
    marks_width = max(len(s.stage.exercises) for s in stages) + 2
    score_width = max(len(_points(s)) for s in stages) + 2
    for progress in stages:
        tones = [wording.tone(result) for result in progress.results]
        _print_styled(
            (set_cell_size(progress.stage.title, title_width), ""),
            *((wording.MARKS[tone], "quiet" if tone == "todo" else tone) for tone in tones),
            (" " * (marks_width - len(tones)) + _points(progress).ljust(score_width), ""),
            (one_line(progress.file or "(no file)"), "quiet"),
        )
    say(["", *(f"Note: {note}" for progress in stages for note in progress.notes)])
    first, *more = _what_next(stages)
    _print_styled((one_line(first), "title"))
    say(more)


def _print_styled(*pieces: StyledLine) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(file=sys.stdout, soft_wrap=True, force_jupyter=False)
    safe = [(encodable(printable(t), console.encoding), _STYLES.get(s, "")) for t, s in pieces]
    console.print(Text.assemble(*safe))


def _points(progress: StageProgress) -> str:
    if not progress.stage.exercises:
        return "no exercises"
    return f"{format_number(progress.score)} of {format_number(progress.stage.points)}"


def _what_next(stages: Sequence[StageProgress]) -> list[str]:
    """Name the next exercise, starting from the furthest lesson that the student has begun."""
    begun = [i for i, s in enumerate(stages) if any(r.status != "missing" for r in s.results)]
    if not begun and stages[0].file and not stages[0].stage.exercises:
        lead, verbs = f"Next: work through {stages[0].file}. Then", {"todo": "write"}
    else:
        lead, verbs = "Next:", {"todo": "write", "fail": "fix"}
    start = max(begun, default=0)
    for progress in [*stages[start:], *stages[:start]]:
        for result in progress.results:
            if verb := verbs.get(wording.tone(result)):
                file = f'"{progress.file}"' if " " in (progress.file or "") else progress.file
                why = [f"To see what is wrong: guesskit check {file}"] if verb == "fix" else []
                where = " or ".join([str(progress.file), *progress.stage.modules])
                return [f"{lead} {verb} `{result.name}` in {where}.", *why]
    for progress in stages:
        if progress.stage.exercises and not progress.results:
            how = "See the note above." if progress.file else "`guesskit update` brings its file."
            return [f"Next: {progress.stage.title}. {how}"]
    if any(result.needs_review for progress in stages for result in progress.results):
        return ["Nothing is left to do, but the checks could not decide the exercises marked ?."]
    if any(result.status == "answered" for progress in stages for result in progress.results):
        return ["Nothing is left to do. The exercises marked • get their points after you hand in."]
    return ["Every check passes. You have finished the course!"]
