from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial

from guesskit.gradebook.scoring.decisions import in_force, rubrics
from guesskit.gradebook.storage.records import (
    NO_STAGE,
    Decision,
    HandInEntry,
    Listing,
    Person,
    RosterStatus,
    StoredCopy,
    StoredDownload,
    Student,
)
from guesskit.gradebook.storage.store import Records
from guesskit.intake.layouts import UploadStamp, is_later


@dataclass(frozen=True, eq=False)
class Submission:
    """An entry, with the hand-in that it came in."""

    entry: HandInEntry
    number: int  # the hand-in's; it grows with each one that is stored
    row: int
    sender: Student
    work: str
    download: StoredDownload
    listing: Listing
    status: RosterStatus | None  # from the roster that was given with it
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
    def copies(self) -> list[StoredCopy]:
        return self.entry.earlier + self.entry.candidates

    @cached_property
    def content(self) -> frozenset[str]:
        return frozenset(candidate.content for candidate in self.entry.candidates)

    @cached_property
    def stamp(self) -> UploadStamp:
        return self.stamp_of(self.entry.candidates[0])

    def stamp_of(self, copy: StoredCopy) -> UploadStamp:
        time = self.time_of(copy)
        return UploadStamp(datetime.fromisoformat(time) if time else None, tuple(copy.serial))

    def time_of(self, copy: StoredCopy) -> str | None:
        return copy.submitted or (self.status.submitted if self.status else None)


class SubmissionIndex:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._hand_ins: dict[int, list[int]] = defaultdict(list)  # by row
        for number, hand_in in records.hand_ins.items():
            self._hand_ins[hand_in.row].append(number)
        self._decisions: dict[int | None, list[int]] = defaultdict(list)
        self._in_force = in_force(records.decisions)
        self.rubrics = rubrics(self._in_force.values())
        for key, decision in self._in_force.items():
            for row in {decision.row, decision.to}:
                self._decisions[row].append(key)

    def decisions(self, person: Person) -> dict[int, Decision]:
        """Those in force, oldest first. One about a team's own row is about each member."""
        rows = (row for row in person.all_rows if row not in person.guessed)
        keys = {key for row in rows for key in self._decisions.get(row, ())}
        return {key: self._in_force[key] for key in sorted(keys)}

    def of(self, person: Person) -> list[Submission]:
        """Oldest first, without what is withdrawn or given away."""
        found = self.sent(person)
        for move in self._moves(person):
            if move.to in person.all_rows:
                own = {submission.number for submission in found if submission.stage == move.stage}
                found += [a for a in self._moved(move, person) if a.number not in own]
            else:
                is_left = partial(_is_left, move.stage, self._moved(move, person))
                found = _with_copies(found, is_left)
        return sorted(found, key=lambda submission: submission.number)

    def ever(self, person: Person, stage: str) -> list[Submission]:
        """All that they sent for it, and then all that they were given."""
        given = (a for move in self._moves(person) for a in self._moved(move, person))
        own = [submission for submission in self.sent(person) if submission.stage == stage]
        numbers = {submission.number for submission in own}
        return own + [a for a in given if a.stage == stage and a.number not in numbers]

    def _moves(self, person: Person) -> list[Decision]:
        return [decision for decision in self.decisions(person).values() if decision.kind == "move"]

    def _moved(self, move: Decision, person: Person) -> list[Submission]:
        found = (a for number in move.facts["hand_ins"] for a in self._in(number, person))
        own = [
            replace(submission, given=True)
            for submission in found
            if submission.stage == move.stage
        ]
        return _with_copies(own, lambda _, copy: copy.content in move.facts["contents"])

    def sent(self, person: Person) -> list[Submission]:
        numbers = sorted(n for row in person.all_rows for n in self._hand_ins.get(row, ()))
        return [submission for number in numbers for submission in self._in(number, person)]

    def awaited(self, person: Person) -> set[str]:
        """The assignments that an LMS's roster shows as handed in, where nothing was stored."""
        records, found = self._records, set()
        for one in (records.listed[row] for row in person.rows):
            listing, status = records.listings[one.listing], one.status
            if status and status.submitted and not status.draft and listing.system:
                found.add(listing.assignment or NO_STAGE)
        hand_ins = (records.hand_ins[n] for r in person.all_rows for n in self._hand_ins.get(r, ()))
        sent = (records.listings[records.downloads[h.download].listing] for h in hand_ins)
        return found - {NO_STAGE, *(listing.assignment for listing in sent)}

    def _in(self, number: int, person: Person) -> Iterator[Submission]:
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
            yield Submission(
                entry, number, hand_in.row, sender, hand_in.work, download, listing, status
            )


def _is_left(stage: str, moved: list[Submission], submission: Submission, copy: StoredCopy) -> bool:
    """The same code is other work only if it was handed in again."""
    same = (a.stamp_of(c) for a in moved for c in a.copies if c.content == copy.content)
    return submission.stage != stage or all(
        is_later(submission.stamp_of(copy), old) for old in same
    )


def _with_copies(
    submissions: list[Submission], is_kept: Callable[[Submission, StoredCopy], bool]
) -> list[Submission]:
    found = []
    for submission in submissions:
        last, earlier = (
            [copy for copy in copies if is_kept(submission, copy)]
            for copies in (submission.entry.candidates, submission.entry.earlier)
        )
        if last or earlier:
            entry = replace(
                submission.entry, candidates=last or earlier, earlier=earlier if last else []
            )
            found.append(replace(submission, entry=entry))
    return found
