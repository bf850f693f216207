"""Gather a person's submissions: their own, their teams', and those reassigned to them."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property, partial

from guesskit.gradebook.scoring.decisions import collect_rubrics, in_force
from guesskit.gradebook.scoring.worksheet_zones import in_newest_zone
from guesskit.gradebook.storage.records import (
    NO_STAGE,
    THE_CLASS,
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

# These kinds of decision affect no score, and stay when a person's marks are undone or moved.
_NOT_MARKS = ("identity", "request", "answer")


@dataclass(frozen=True, eq=False)
class Submission:
    """One stage's work in a hand-in, or one unread file, with its sender and its download."""

    entry: HandInEntry
    number: int  # The hand-in's number grows with each one that is stored.
    row: int
    sender: Student
    manifest: str  # the key of the list of the hand-in's files
    download: StoredDownload
    listing: Listing
    status: RosterStatus | None  # from the roster that was given with the download
    reassigned: bool = False  # The instructor gave it to this person, with --give-to.

    @cached_property
    def stage(self) -> str:
        """Return its stage or, for a file that could not be graded, the likeliest one."""
        entry, listing = self.entry, self.listing
        if entry.stage:
            return entry.stage
        if entry.named_for and (entry.named_for in self.download.own or not listing.system):
            return entry.named_for
        return listing.assignment or entry.named_for or NO_STAGE

    @property
    def came_with(self) -> str | None:
        """Return the assignment that its download was for, if that is another assignment."""
        return None if self.stage in self.download.own else self.listing.assignment

    @property
    def is_work_for_stage(self) -> bool:
        """Return whether it has real work that was handed in for this stage's own assignment."""
        return self.entry.is_real_work and not self.came_with

    @property
    def is_server(self) -> bool:
        """Return whether it was handed in on the course server, so that its time is certain."""
        return self.listing.is_server

    @property
    def is_pulled(self) -> bool:
        """Return whether `guesskit pull` fetched it, so that its files have the student's names."""
        return bool(self.status and self.status.pulled)

    @property
    def copies(self) -> list[StoredCopy]:
        return self.entry.earlier + self.entry.latest

    @cached_property
    def content(self) -> frozenset[str]:
        return frozenset(copy.content for copy in self.entry.latest)

    @cached_property
    def stamp(self) -> UploadStamp:
        return self.stamp_of(self.entry.latest[0])

    def stamp_of(self, copy: StoredCopy) -> UploadStamp:
        time = self.time_of(copy)
        return UploadStamp(datetime.fromisoformat(time) if time else None, tuple(copy.serial))

    def time_of(self, copy: StoredCopy) -> str | None:
        """Return when a copy was handed in, according to the download or else the roster."""
        return copy.submitted or (self.status.submitted if self.status else None)


class SubmissionIndex:
    """Looks up a person's submissions and decisions in the gradebook's records."""

    def __init__(self, records: Records) -> None:
        self._records = replace(records, listed=in_newest_zone(records))
        self._hand_ins: dict[int, list[int]] = defaultdict(list)  # by row
        for number, hand_in in records.hand_ins.items():
            self._hand_ins[hand_in.row].append(number)
        self._decisions: dict[int | None, list[int]] = defaultdict(list)  # by row
        self._in_force = in_force(records.decisions)
        self.rubrics = collect_rubrics(self._in_force.values())
        for key, decision in self._in_force.items():
            for row in {decision.row, decision.to} if decision.kind not in _NOT_MARKS else ():
                self._decisions[row].append(key)
        # Each roster has the number of its last download, and the stages of all its downloads.
        self._rosters: dict[int, tuple[int, set[str]]] = {}
        for number, download in records.downloads.items():
            if download.roster:
                _, stages = self._rosters.get(download.roster, (0, set[str]()))
                self._rosters[download.roster] = number, stages.union(download.own)

    def on_time_until(self, stage: str) -> int:
        """Return the number of the last hand-in that `adjust --nobody-late` covers, or 0."""
        made = (self._in_force[key] for key in self._decisions.get(THE_CLASS, ()))
        own = (d for d in made if d.kind == "nobody_late" and d.stage == stage)
        return max((int(decision.details["until"]) for decision in own), default=0)

    def statuses(self, person: Person) -> dict[str, list[RosterStatus]]:
        """Return, by stage, what the rosters of its downloads say about a person, oldest first.

        A roster from `guesskit pull` replaces those before it. A roster from a file replaces none,
        because the file may be old.
        """
        listings, rows = self._records.listings, map(self._records.listed.__getitem__, person.rows)
        on_rosters, sent_as = [], defaultdict(set)
        for row in rows:
            listing = listings[row.listing]
            scope = listing.assignment, listing.scoped
            own_id = row.student.ids.get(listing.scoped)
            if row.status and row.listing in self._rosters:
                on_rosters.append((*self._rosters[row.listing], row.status, scope, own_id))
            elif own_id and not listing.is_roster:
                sent_as[scope].add(own_id)
        found: dict[str, list[RosterStatus]] = defaultdict(list)
        for _, stages, status, scope, own_id in sorted(on_rosters, key=lambda one: one[0]):
            # If the ids for this assignment differ, the roster is another assignment's. A pulled
            # roster has no such ids, and is always the right one.
            is_anothers = sent_as[scope] and own_id not in sent_as[scope] and not status.pulled
            for stage in () if is_anothers else stages:
                found[stage] = [status] if status.pulled else [*found[stage], status]
        return found

    def decisions(self, person: Person) -> dict[int, Decision]:
        """Return the decisions in force about a person or their teams, oldest first."""
        rows = (row for row in person.all_rows if row not in person.guessed)
        keys = {key for row in rows for key in self._decisions.get(row, ())}
        return {key: self._in_force[key] for key in sorted(keys)}

    def of(self, person: Person) -> list[Submission]:
        """Return a person's submissions, oldest first, without any withdrawn or given away."""
        found = self.sent(person)
        for move, moved in self._moves(person):
            if move.to in person.all_rows:
                own = {one.number for one in found if one.stage == move.stage}
                found += [one for one in moved if one.number not in own]
            else:
                found = _filter_copies(found, partial(_stays_behind, move.stage, moved))
        return sorted(found, key=lambda submission: submission.number)

    def ever(self, person: Person, stage: str) -> list[Submission]:
        """Return all that a person ever sent for a stage, and then all that they were given."""
        own = [one for one in self.sent(person) if one.stage == stage]
        numbers = {one.number for one in own}
        given = (one for _, moved in self._moves(person) for one in moved)
        return own + [one for one in given if one.stage == stage and one.number not in numbers]

    def awaited(self, person: Person) -> set[str]:
        """Return the assignments that an LMS's roster shows as handed in, but no download had."""
        records, found = self._records, set()
        for row in (records.listed[number] for number in person.rows):
            listing, status = records.listings[row.listing], row.status
            if status and status.submitted and not status.draft and listing.system:
                found.add(listing.assignment or NO_STAGE)
        hand_ins = (records.hand_ins[n] for r in person.all_rows for n in self._hand_ins.get(r, ()))
        sent = (records.listings[records.downloads[h.download].listing] for h in hand_ins)
        downloaded = (listing.assignment for listing in sent if not listing.is_server)
        return found - {NO_STAGE, *person.ungrouped, *downloaded}

    def sent(self, person: Person) -> list[Submission]:
        """Return what a person or their teams sent, even if it was withdrawn or given away."""
        numbers = sorted(n for row in person.all_rows for n in self._hand_ins.get(row, ()))
        return [one for number in numbers for one in self._in_hand_in(number, person)]

    def _moves(self, person: Person) -> Iterator[tuple[Decision, list[Submission]]]:
        """Yield each decision that moved work to or from a person, with the work that it moved."""
        for move in self.decisions(person).values():
            if move.kind == "move":
                found = (s for n in move.details["hand_ins"] for s in self._in_hand_in(n, person))
                given = [replace(one, reassigned=True) for one in found if one.stage == move.stage]
                yield move, _filter_copies(given, partial(_is_moved, move))

    def _in_hand_in(self, number: int, person: Person) -> Iterator[Submission]:
        records = self._records
        hand_in = records.hand_ins[number]
        download, sender = records.downloads[hand_in.download], records.listed[hand_in.row].student
        listing, status = records.listings[download.listing], None
        for row in person.rows if download.roster and not listing.unrecognised else ():
            if (listed := records.listed[row]).listing == download.roster:
                # If the ids for this assignment differ, the roster is another assignment's.
                ids = {one.ids.get(listing.scoped) for one in (sender, listed.student)} - {None}
                status = listed.status if len(ids) <= 1 or hand_in.row in person.teams else None
        row, manifest = hand_in.row, hand_in.manifest
        for entry in records.entries[manifest]:
            yield Submission(entry, number, row, sender, manifest, download, listing, status)


def _is_moved(move: Decision, _: Submission, copy: StoredCopy) -> bool:
    return copy.content in move.details["contents"]


def _stays_behind(stage: str, moved: list[Submission], one: Submission, copy: StoredCopy) -> bool:
    """Return whether a move leaves a copy with its sender: it differs, or was sent again later."""
    same = (s.stamp_of(c) for s in moved for c in s.copies if c.content == copy.content)
    return one.stage != stage or all(is_later(one.stamp_of(copy), old) for old in same)


def _filter_copies(
    submissions: list[Submission], is_kept: Callable[[Submission, StoredCopy], bool]
) -> list[Submission]:
    """Return the submissions with only some copies. If the latest goes, the earlier ones count."""
    found = []
    for one in submissions:
        last = [copy for copy in one.entry.latest if is_kept(one, copy)]
        earlier = [copy for copy in one.entry.earlier if is_kept(one, copy)]
        if not last:
            last, earlier = earlier, []
        if last:
            found.append(replace(one, entry=replace(one.entry, latest=last, earlier=earlier)))
    return found
