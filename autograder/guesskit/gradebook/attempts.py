"""Of all that arrived for one person's stage: what counts, and what still waits to be read."""

from dataclasses import dataclass, field, replace

from guesskit.gradebook.arrivals import Arrival
from guesskit.gradebook.entries import Candidate, Entry
from guesskit.gradebook.records import NO_STAGE
from guesskit.intake.counting import is_later


@dataclass(frozen=True)
class Attempt:
    """One distinct piece of work, however often it was handed in."""

    number: int  # from 1, in the order in which they were stored
    copy: Candidate
    arrival: Arrival  # the last that brought it


@dataclass(frozen=True)
class Standing:
    rivals: list[Attempt]  # one, unless nothing shows which is the latest
    arrivals: list[Arrival]  # those that were weighed
    strays: list[Arrival] = field(default_factory=list)  # other work, from other assignments

    @property
    def contents(self) -> set[str]:
        return {copy.content for arrival in self.arrivals for copy in arrival.copies}


def attempts(arrivals: list[Arrival]) -> list[Attempt]:
    last = {copy.content: (copy, arrival) for arrival in arrivals for copy in arrival.copies}
    return [Attempt(number, *found) for number, found in enumerate(last.values(), start=1)]


def standing(
    arrivals: list[Arrival], ever: list[Arrival], guessed: list[int], chosen: str | None
) -> Standing | None:
    """`ever` has the withdrawn ones too, which keep their numbers.

    `guessed` are rows that may not be this person's, and `chosen` is an attempt's content.
    """
    read = [arrival for arrival in arrivals if arrival.entry.stage]
    if not read:
        return None
    real = [arrival for arrival in read if arrival.entry.is_real_work]
    real = real or [arrival for arrival in read if not arrival.came_with][-1:] or read[-1:]
    real = [arrival for arrival in real if arrival.row not in guessed] or real
    proper = [arrival for arrival in real if not arrival.came_with] or real
    numbers = {attempt.copy.content: attempt.number for attempt in attempts(ever)}
    for pool in (proper, read) if chosen else ():
        for attempt in attempts(pool):
            if attempt.copy.content == chosen:
                return Standing([Attempt(numbers[chosen], attempt.copy, attempt.arrival)], pool)
    last = [a for a in proper if not any(_supersedes(b, a, proper) for b in proper if b is not a)]
    rivals = {
        copy.content: Attempt(numbers[copy.content], copy, arrival)
        for arrival in last or proper
        for copy in arrival.entry.candidates
    }
    strays = [a for a in real if a not in proper and a.entry.is_main and a.content - rivals.keys()]
    return Standing(list(rivals.values()), proper, strays)


def first_brought(attempt: Attempt, arrivals: list[Arrival]) -> tuple[Candidate, Arrival]:
    """What tells its time. The same work again is no later, unless other work came between."""
    arrivals = [one for arrival in arrivals for one in (*_earlier(arrival), arrival)]
    if len(arrivals) == 1:
        return attempt.copy, attempt.arrival
    content = attempt.copy.content
    same = {a: c for a in arrivals for c in a.entry.candidates if c.content == content}
    others = [arrival for arrival in arrivals if arrival not in same]
    run = [a for a in same if not any(_supersedes(other, a, arrivals) for other in others)]
    run = run or list(same)
    run = [a for a in run if a.listing.assignment == a.stage] or run
    run = [a for a in run if not (a.status and a.status.draft)] or run
    run = [a for a in run if a.time_of(same[a]) or a.listing.marks_late] or run
    if all(a.listing.system for a in run):  # a roster of the instructor's own may be corrected
        run = [a for a in run if not any(is_later(a.stamp, b.stamp) for b in run)] or run
    return same[run[-1]], run[-1]


def _earlier(arrival: Arrival) -> list[Arrival]:
    """Its earlier attempts, as if each had come in a download of its own."""
    entry = arrival.entry
    return [replace(arrival, entry=Entry(entry.stage, [copy])) for copy in entry.earlier]


def unread(arrivals: list[Arrival]) -> list[Arrival]:
    """Of all a person's arrivals, the files that could not be graded and were not sent again."""
    files = [arrival for arrival in arrivals if not arrival.entry.stage]
    return [file for file in files if not any(_replaces(other, file) for other in arrivals)]


def _replaces(new: Arrival, file: Arrival) -> bool:
    if new.number == file.number or file.stage not in (new.stage, NO_STAGE):
        return False
    if is_later(file.stamp, new.stamp) and new.content != file.content:
        return False
    if new.entry.is_real_work and (not new.came_with or file.came_with):
        return new.number > file.number or is_later(new.stamp, file.stamp)
    is_again = new.content == file.content or _is_at_one_place(new, file)
    is_again |= new.entry.candidates[0].file == file.entry.candidates[0].code  # from version 1
    return is_again and new.number > file.number


def _supersedes(new: Arrival, old: Arrival, everything: list[Arrival]) -> bool:
    """By the system's times or numbers. Without them, a path holds what was last found there."""
    if new.given != old.given and new.sender.key != old.sender.key:
        return False  # which of them is meant to count, no clock can tell
    if is_later(new.stamp, old.stamp) or is_later(old.stamp, new.stamp):
        return is_later(new.stamp, old.stamp)
    before = (a for a in everything if a.content == old.content and a.number < new.number)
    if new.number <= old.number or not any(_is_at_one_place(new, twin) for twin in before):
        return False
    # An old download, graded again without its times, looks like a return to earlier work.
    is_untimed = bool(new.listing.system and old.stamp.time and not new.stamp.time)
    return not (is_untimed and any(a.stamp.time and a.content == new.content for a in everything))


def _is_at_one_place(one: Arrival, other: Arrival) -> bool:
    return (one.listing.place, one.sender.key) == (other.listing.place, other.sender.key)
