"""Put the times of all an assignment's worksheets into the time zone of the newest one.

Moodle's worksheet has times in the zone of whoever downloads it, and names no zone. If that zone
changes between two rounds, an earlier hand-in could look later than a resubmission.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, timedelta

from guesskit.gradebook.storage.records import ListingRow, RosterStatus
from guesskit.gradebook.storage.store import Gradebook, Records
from guesskit.intake.times import read_time

_QUARTER_HOUR, _DAY = timedelta(minutes=15), timedelta(days=1)


def note_zone(book: Gradebook, roster: int) -> None:
    """Store how far a new roster's time zone is ahead of that of the assignment's first roster."""
    listings, ahead = book.listings(), book.meta("clocks_ahead", {})
    new = listings[roster]
    same = (n for n, old in listings.items() if old.is_roster and old.assignment == new.assignment)
    earlier = [n for n in same if n < roster and listings[n].system == new.system]
    if not (new.system and earlier) or str(roster) in ahead:
        return
    rows = {n: _times(book.rows_in(n)) for n in (*earlier, roster)}
    last = next((n for n in reversed(earlier) if rows[n].keys() & rows[roster].keys()), None)
    if last and (seconds := ahead.get(str(last), 0) + _shift(rows[last], rows[roster])):
        book.set_meta("clocks_ahead", ahead | {str(roster): seconds})


def _times(rows: Iterable[ListingRow]) -> dict[object, datetime]:
    """Return a roster's times that have no zone, by a key that is the same in another roster."""
    found: dict[object, datetime | None] = {}
    for row, status in ((row, row.status) for row in rows if row.status and not row.status.pulled):
        if status.submitted:
            found[row.student.key, *status.late_by] = datetime.fromisoformat(status.submitted)
        if status.class_due:
            found["class_due"] = read_time(status.class_due)
    return {key: time for key, time in found.items() if time and not time.tzinfo}


def _shift(old: dict[object, datetime], new: dict[object, datetime]) -> int:
    """Return the change of time zone between two rosters, in seconds, or 0 if none is evident.

    At least two different times must have moved by that amount, and no time may have stayed the
    same.
    """
    moved = defaultdict(set)
    for key in old.keys() & new.keys():
        moved[new[key] - old[key]].add(old[key])
    zones = [by for by in moved if abs(by) < _DAY and not by % _QUARTER_HOUR]
    shift = max(zones, key=lambda by: (len(moved[by]), by), default=None)
    if not shift or timedelta() in moved or len(moved[shift]) < 2:
        return 0
    return int(shift.total_seconds())


def in_newest_zone(records: Records) -> dict[int, ListingRow]:
    """Return the rows of the listings, with the times of older worksheets converted."""
    ahead, listings = records.clocks_ahead, records.listings
    if not ahead:
        return records.listed
    rosters = [download.roster for download in records.downloads.values() if download.roster]
    newest = {(listings[n].assignment, listings[n].system): ahead.get(str(n), 0) for n in rosters}
    shifts = {
        n: newest[listings[n].assignment, listings[n].system] - ahead.get(str(n), 0)
        for n in rosters
    }
    return records.listed | {
        number: replace(row, status=_shifted(row.status, timedelta(seconds=shifts[row.listing])))
        for number, row in records.listed.items()
        if row.status and shifts.get(row.listing)
    }


def _shifted(status: RosterStatus, shift: timedelta) -> RosterStatus:
    def moved(text: str) -> str:
        time = read_time(text) if text else None
        is_movable = time and not time.tzinfo and 1 < time.year < 9999
        return (time + shift).isoformat() if time and is_movable else text

    extended, due, class_due = map(moved, (status.extended, status.due, status.class_due))
    submitted = status.submitted and moved(status.submitted)
    return replace(status, submitted=submitted, extended=extended, due=due, class_due=class_due)
