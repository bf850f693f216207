"""Say how a final score has moved. It may already be in the LMS."""

from guesskit.gradebook.scoring.reported import Move
from guesskit.reports.wording import number

_FATES = {"held": "now waits for a person", "excused": "is excused", "gone": "is no longer theirs"}


def move_line(move: Move) -> str:
    old, new = move.old.score or 0, move.new.score or 0
    change = _FATES.get(move.new.state) or f"becomes {number(new)} ({round(new - old, 2) + 0:+g})"
    if move.new.state == "final" and move.old.max_score != move.new.max_score:
        change += f", out of {number(move.new.max_score)} in place of {number(move.old.max_score)}"
    if move.new.state == "held" and move.new.score is not None and new < old:
        change += f", and would fall to {number(new)}"
    return f"{move.person.label}, {move.old.stage}: {number(old)} {change}"
