"""All the work that is one person's: from their own rows, from their teams, and given to them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from guesskit.gradebook.decisions import in_force
from guesskit.gradebook.entries import Candidate, Entry
from guesskit.gradebook.records import NO_STAGE, Decision, Download, Listing, Status
from guesskit.gradebook.store import Records
from guesskit.gradebook.students import Person, Student
from guesskit.intake.counting import Stamp


@dataclass(frozen=True, eq=False)
class Arrival:
    """An entry, with the hand-in that it came in."""

    entry: Entry
    number: int  # the hand-in's; it grows with each one that is stored
    row: int
    sender: Student
    work: str
    download: Download
    listing: Listing
    status: Status | None  # from the roster that was given with it
    given: bool = False  # by the instructor, to this person

    @cached_property
    def stage(self) -> str:
        """For a file that could not be graded, the one that it is probably meant for."""
        entry, listing = self.entry, self.listing
        if entry.stage:
            return entry.stage
        if entry.named_for and (entry.named_for in self.download.own or not listing.system):
            return entry.named_for
        return listing.assignment or entry.named_for or NO_STAGE

    @property
    def came_with(self) -> str | None:
        """The assignment of its download, if this is another week's work."""
        return None if self.stage in self.download.own else self.listing.assignment

    @property
    def copies(self) -> list[Candidate]:
        return self.entry.earlier + self.entry.candidates

    @cached_property
    def content(self) -> frozenset[str]:
        return frozenset(candidate.content for candidate in self.entry.candidates)

    @cached_property
    def stamp(self) -> Stamp:
        first = self.entry.candidates[0]
        time = self.time_of(first)
        return Stamp(datetime.fromisoformat(time) if time else None, tuple(first.serial))

    def time_of(self, copy: Candidate) -> str | None:
        return copy.submitted or (self.status.submitted if self.status else None)


class Arrivals:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._hand_ins: dict[int, list[int]] = defaultdict(list)  # by row
        for number, hand_in in records.hand_ins.items():
            self._hand_ins[hand_in.row].append(number)
        self._decisions: dict[int | None, list[int]] = defaultdict(list)
        self._in_force = in_force(records.decisions)
        for key, decision in self._in_force.items():
            for row in {decision.row, decision.to}:
                self._decisions[row].append(key)

    def decisions(self, person: Person) -> dict[int, Decision]:
        """Those in force, oldest first. One about a team's own row is about each member."""
        rows = (row for row in person.all_rows if row not in person.guessed)
        keys = {key for row in rows for key in self._decisions.get(row, ())}
        return {key: self._in_force[key] for key in sorted(keys)}

    def of(self, person: Person) -> list[Arrival]:
        """Oldest first, without what is withdrawn or given away."""
        found, rows = self.sent(person), set(person.all_rows)
        for move in (d for d in self.decisions(person).values() if d.kind == "move"):
            contents = set(move.facts["contents"])
            if move.to in rows:
                given = (a for n in move.facts["hand_ins"] for a in self._in(n, person))
                kept = _with_copies(
                    [a for a in given if a.stage == move.stage], contents.__contains__
                )
                found += [replace(arrival, given=True) for arrival in kept]
            else:
                others = [arrival for arrival in found if arrival.stage != move.stage]
                own = [arrival for arrival in found if arrival.stage == move.stage]
                found = others + _with_copies(own, lambda c: c not in contents)  # noqa: B023
        return sorted(found, key=lambda arrival: arrival.number)

    def sent(self, person: Person) -> list[Arrival]:
        numbers = sorted(n for row in person.all_rows for n in self._hand_ins.get(row, ()))
        return [arrival for number in numbers for arrival in self._in(number, person)]

    def _in(self, number: int, person: Person) -> Iterator[Arrival]:
        records = self._records
        hand_in = records.hand_ins[number]
        download, sender = records.downloads[hand_in.download], records.listed[hand_in.row].student
        listing, status = records.listings[download.listing], None
        for row in person.rows if download.roster and not listing.stray else ():
            if (listed := records.listed[row]).listing == download.roster:
                ids = {one.ids.get(listing.scoped) for one in (sender, listed.student)} - {None}
                is_another_weeks = len(ids) > 1 and hand_in.row not in person.teams
                status = None if is_another_weeks else listed.status
        for entry in records.readings[hand_in.work]:
            yield Arrival(
                entry, number, hand_in.row, sender, hand_in.work, download, listing, status
            )


def _with_copies(arrivals: list[Arrival], is_kept: Callable[[str], bool]) -> list[Arrival]:
    found = []
    for arrival in arrivals:
        last, earlier = (
            [copy for copy in copies if is_kept(copy.content)]
            for copies in (arrival.entry.candidates, arrival.entry.earlier)
        )
        if last or earlier:
            entry = replace(
                arrival.entry, candidates=last or earlier, earlier=earlier if last else []
            )
            found.append(replace(arrival, entry=entry))
    return found
