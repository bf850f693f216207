"""Results in a terminal: the plain text, in colour where there is any."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from guesskit.course.model import Stage
from guesskit.reports import plain_text, wording
from guesskit.reports.markup import one_line, printable
from guesskit.results.records import ExerciseResult

_STYLES = {"title": "bold", "pass": "green", "fail": "bold red", "review": "yellow", "quiet": "dim"}
_IN_ASCII = {
    "✓": "+",
    "✗": "x",
    "○": "-",
    "•": "*",
    "←": "<-",
    "«": "<<",
    "»": ">>",
    "…": "...",
    "−": "-",
}


def print_stage(title: str, results: Sequence[ExerciseResult], *, hints: bool = False) -> None:
    from rich.console import Console
    from rich.text import Text

    console = Console(file=sys.stdout, soft_wrap=True, force_jupyter=False)
    width = min(console.width, plain_text.WIDTH) if console.is_terminal else plain_text.WIDTH
    for line, part in plain_text.stage_lines(title, results, hints=hints, width=width):
        console.print(Text(encodable(printable(line), console.encoding), _STYLES.get(part, "")))


def say(lines: Iterable[str]) -> None:
    for line in lines:
        print(encodable(one_line(line), sys.stdout.encoding or "utf-8"), flush=True)


def encodable(text: str, encoding: str) -> str:
    """The text in characters that a console with this encoding has."""
    for character, stand_in in _IN_ASCII.items():
        if character in text and not character.encode(encoding, "ignore"):
            text = text.replace(character, stand_in)
    return text.encode(encoding, "backslashreplace").decode(encoding)


_MARK_STYLES = {"pass": "green", "fail": "bold red", "review": "yellow", "todo": "dim"}


@dataclass(frozen=True)
class StageProgress:
    stage: Stage
    file: str | None  # None: it is not in the folder
    results: list[ExerciseResult] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def score(self) -> float:
        return sum(result.score for result in self.results)


def print_progress(title: str, stages: Sequence[StageProgress]) -> None:
    console = Console(file=sys.stdout, soft_wrap=True, force_jupyter=False)

    def text(words: str, style: str = "", width: int = 0) -> Text:
        words = encodable(one_line(words), console.encoding)
        return Text(words + " " * (width - cell_len(words)), style)

    total = wording.points(sum(s.score for s in stages), sum(s.stage.points for s in stages))
    console.print(text(f"{title}: {total}", "bold"), end="\n\n")
    titles = max(cell_len(s.stage.title) for s in stages) + 2
    most = max(len(s.stage.exercises) for s in stages) + 2
    scores = max(len(_points(s)) for s in stages) + 2
    for progress in stages:
        tones = [wording.tone(result) for result in progress.results]
        marks = [text(wording.MARKS[tone], _MARK_STYLES.get(tone, "")) for tone in tones]
        row = [text(progress.stage.title, "", titles), *marks, text("", "", most - len(marks))]
        file = text(progress.file or "(no file)", "dim")
        console.print(Text.assemble(*row, text(_points(progress), "", scores), file))
    console.print()
    for note in (note for progress in stages for note in progress.notes):
        console.print(text(f"Note: {note}"))
    first, *more = _next(stages)
    console.print(text(first, "bold"))
    for line in more:
        console.print(text(line))


def _points(progress: StageProgress) -> str:
    if not progress.stage.exercises:
        return "no exercises"
    return f"{wording.number(progress.score)} of {wording.number(progress.stage.points)}"


def _next(stages: Sequence[StageProgress]) -> list[str]:
    """Go on from the furthest lesson that has been begun, and come back for the rest."""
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
        return ["Nothing is left to do, but the checks could not decide those marked ?."]
    if any(result.status == "answered" for progress in stages for result in progress.results):
        return ["Nothing is left to do. Those marked • get their points after you hand in."]
    return ["Every check passes. You have finished the course!"]
