"""Where each page is. No address has a student's name or id in it."""

from guesskit.gradebook.records import NO_STAGE
from guesskit.review.classroom import Seat

_UNKNOWN = "-"
REFERENCE = "reference"


def stage_from(part: str) -> str:
    return NO_STAGE if part == _UNKNOWN else part


def work(seat: Seat, stage: str) -> str:
    return f"/work/{seat.id}/{stage or _UNKNOWN}"


def question(exercise: str, seat: Seat | None = None, alone: bool = False) -> str:
    return f"/question/{exercise}" + (f"/{seat.id}" if seat else "") + "?alone=1" * alone


def pair(stage: str, seat: Seat, other: Seat | None) -> str:
    return f"/similar/{stage}/{seat.id}/{other.id if other else REFERENCE}"
