"""Read the sender's id from a file's name, where the name has other words in it too.

All the files in a download are named by one pattern. A possible pattern *explains* a name if it
finds a known id in it. A pattern is used only if it explains every name that any other pattern
explains. Otherwise the whole name is taken as the id, and the instructor is asked.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import TypeVar

from guesskit.gradebook.people.names import normalize_id, spellings
from guesskit.gradebook.storage.records import (
    OWNERLESS,
    Listing,
    ListingRow,
    StoredDownload,
    Student,
)

Rows = dict[int, Student]  # one listing's students, by row
Affix = tuple[str, str]  # the text before an id, and the text after it
T = TypeVar("T")


def parts_of(text: str) -> Iterator[tuple[Affix, str]]:
    """Split a name such as `week1-ana` at each separator, and yield either side as a possible id.

    Each comes with the text that stands before it and after it.
    """
    for gap in re.finditer(r"[-_ ]+", text):
        before, after = text[: gap.start()], text[gap.end() :]
        for affix, part in [((before + gap[0], ""), after), (("", gap[0] + after), before)]:
            if part and not (part.isdigit() and len(part) < 3):
                yield affix, part


class SenderReader:
    """This reads the ids in a download, with the help of the ids and names in other listings."""

    def __init__(self, listings: dict[int, Listing], rows: dict[int, ListingRow]) -> None:
        self._listings, self._rows = listings, defaultdict[int, Rows](dict)
        self._kinds: dict[str, set[str]] = defaultdict(set)  # the kinds that each id is known as
        self._sources: dict[str, set[int]] = defaultdict(set)  # the listings that have each id
        self._affixes: set[Affix] = set()  # those that earlier downloads had
        for row, one in rows.items():
            self._rows[one.listing][row], listing = one.student, listings[one.listing]
            for kind in one.student.ids.keys() - {listing.scoped}:
                self._sources[value := normalize_id(one.student.ids[kind])].add(one.listing)
                if listing.is_roster or kind != "id":
                    self._kinds[value].add(kind)
        self._logins = {value.partition("@")[0] for value in self._kinds}
        texts = {text for one in rows.values() for text in (one.student.name, one.student.group)}
        self._names = {spelling for text in texts for spelling in spellings(text)}

    def read(self, downloads: list[StoredDownload]) -> dict[int, ListingRow]:
        """Return the downloads' rows, with their ids read again by all that is now known."""
        given = {d.listing: d.id_kind for d in downloads if d.id_kind}  # from --ids
        found: dict[int, ListingRow] = {}
        for number, rows in self._rows.items():
            listing, students = self._listings[number], {}
            unknown = {row: s.key for row, s in rows.items() if s.ids.keys() == {"id"}}
            if listing.is_roster:
                continue
            if listing.title and not any(student.name for student in rows.values()):
                students = self._without_title(listing, rows)
            elif listing.scoped:  # Earlier releases stored Moodle's shared folder as a student.
                students = {r: Student(k, ids={OWNERLESS: f"row {r}"}) for r, k in unknown.items()}
            else:
                values = unknown | self._without_affix(listing, unknown)
                kinds = self._kinds_of(values, given.values())
                for row, value in values.items():
                    kind = given.get(number) or kinds.get(row, "id")
                    students[row] = replace(rows[row], key=value, ids={kind: value})
            found |= {row: ListingRow(number, student) for row, student in students.items()}
        return found

    def _without_title(self, listing: Listing, rows: Rows) -> Rows:
        """Read names like `Week 1_j_smith`, in which both title and username may have underscores.

        When the download was stored, the common start of all its file names was taken as the title.
        That may include the start of a username. The assignment's other downloads, and the known
        usernames, show where the title really ends.
        """
        others = {n: one for n, one in self._listings.items() if one.title and n in self._rows}
        same = {n: one.title for n, one in others.items() if one.assignment == listing.assignment}
        longest = min(
            (title for title in same.values() if listing.title.startswith(title)), key=len
        )
        titles = [longest[: gap.end()] for gap in re.finditer("_", longest)]
        names = {row: listing.title + student.key for row, student in rows.items()}
        copies = {n for n, one in others.items() if one.title == listing.title}
        explained = {
            title: {
                row
                for row, name in names.items()
                if self._sources.get(normalize_id(name.removeprefix(title)), set()) - copies
            }
            for title in titles
        }
        found = _explain_all(explained) if any(explained.values()) else [longest]
        senders = {t + s.key for n, t in same.items() for s in self._rows[n].values()}
        is_alone = sum(name.startswith(longest) for name in senders) == 1
        # One name alone cannot show whether `j_` ends the title or begins a stranger's username.
        if len(found) != 1 or (is_alone and explained[found[0]] and found[0] != titles[0]):
            return {row: Student(name, ids={"id": name}) for row, name in names.items()}
        usernames = {row: name.removeprefix(found[0]) for row, name in names.items()}
        return {row: Student(name, ids={"username": name}) for row, name in usernames.items()}

    def _without_affix(self, listing: Listing, values: dict[int, str]) -> dict[int, str]:
        """Remove a prefix or suffix that the names share, as in `week1-ana`, and return the ids."""
        explained: dict[Affix, set[int]] = defaultdict(set)
        for row, value in values.items():
            if self._is_known(value):
                explained["", ""].add(row)
            for affix, part in parts_of(value):
                sources = [self._listings[n] for n in self._sources.get(normalize_id(part), ())]
                sent_for = {one.assignment for one in sources if not one.is_roster}
                # If `smith` has handed this assignment in, `j_smith` may well be somebody else.
                if listing.assignment not in sent_for and (sent_for or self._is_known(part)):
                    explained[affix].add(row)
        found = _explain_all(explained)
        shared = [affix for affix in found if affix in self._affixes]
        shared = shared or [affix for affix in found if len(explained[affix]) > 1]
        if ("", "") in found or len(shared) != 1:
            return {}
        self._affixes.add(shared[0])
        return {
            row: part
            for row, value in values.items()
            for affix, part in parts_of(value)
            if affix == shared[0]
        }

    def _is_known(self, text: str) -> bool:
        """Return whether a text is somebody's id or name, or the name of a group."""
        value = normalize_id(text)
        is_name = not self._names.isdisjoint(spellings(text))
        return is_name or value in self._kinds or value in self._logins

    def _kinds_of(self, values: dict[int, str], given: Collection[str]) -> dict[int, str]:
        """Return each id's kind, if ids of several kinds fit but one kind explains them all.

        If several kinds explain them all, the kind that `--ids` named for another download is used.
        """
        explained: dict[str, set[int]] = defaultdict(set)
        for row, value in values.items():
            for kind in self._kinds.get(normalize_id(value), ()):
                explained[kind].add(row)
        found = _explain_all(explained)
        found = [kind for kind in found if kind in given] or found
        is_settled = len(explained) > len(found) == 1
        return dict.fromkeys(explained[found[0]], found[0]) if is_settled else {}


def _explain_all(explained: dict[T, set[int]]) -> list[T]:
    """Return the readings that explain every row that any reading explains."""
    every = set[int]().union(*explained.values())
    return [reading for reading, rows in explained.items() if rows == every]
