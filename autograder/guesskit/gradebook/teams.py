"""Whose work a team's is. Groups come from a roster that was given for the same assignment."""

from collections import Counter, defaultdict
from collections.abc import Callable

from guesskit.gradebook.known import Known
from guesskit.gradebook.names import letters
from guesskit.gradebook.records import Listing
from guesskit.gradebook.students import Student

Groups = dict[str, tuple[str, list[Known]]]  # the name and the members, by the name's letters


class Teams:
    def __init__(self, listings: dict[int, Listing]) -> None:
        self._listings = listings
        self._groups: dict[int, Groups] = {}  # by roster
        self._rows: dict[Known, list[tuple[int, bool]]] = defaultdict(list)
        self._names: dict[Known, dict[str, str]] = defaultdict(dict)

    def of(self, person: Known) -> list[tuple[int, bool]]:
        """The rows of their teams' work, and whether each is surely a team's."""
        return self._rows.get(person, [])

    def names(self, person: Known) -> dict[str, str]:
        return self._names.get(person, {})

    def namer(self, listing: Listing) -> Callable[[str], bool]:
        groups = self._groups_for(listing)
        return lambda text: letters(text) in groups

    def take_named(self, listing: Listing, rows: dict[int, Student]) -> dict[int, Student]:
        """If most of the work bears groups' names, it is their members'. Returns the other rows."""
        groups = self._groups_for(listing)
        named = {
            row: groups[name]
            for row, student in (rows.items() if groups else ())
            for name in map(letters, (student.ids.get("id", ""), student.name, student.group))
            if name in groups
        }
        if 2 * len(named) <= len(rows):
            return rows
        for row, (name, members) in named.items():
            self._give(listing, row, name, members, is_sure=True)
        return {  # the number beside a group's name is no participant's
            row: Student(s.key, s.name, {k: v for k, v in s.ids.items() if k != listing.scoped})
            for row, s in rows.items()
            if row not in named
        }

    def note(
        self, number: int, whose: dict[int, Known], rows: dict[int, Student], said: bool | None
    ) -> None:
        """Learn a roster's groups, or pass on work that stands under one member's id."""
        listing = self._listings[number]
        if listing.is_roster:
            groups: Groups = {}
            for row, student in rows.items():
                if name := letters(student.group):
                    groups.setdefault(name, (student.group, []))[1].append(whose[row])
            self._groups |= {number: groups} if groups else {}
            return
        for row, student in rows.items():
            if student.group and "id" not in student.ids:  # the download itself lists the members
                self._names[whose[row]][listing.assignment or ""] = student.group
        groups = self._groups_for(listing)
        group_of = {member: key for key, (_, members) in groups.items() for member in members}
        senders = Counter(group_of[person] for person in set(whose.values()) if person in group_of)
        if said or (said is None and listing.teams_under_member and set(senders.values()) == {1}):
            for row, person in whose.items():
                name, members = groups.get(group_of.get(person, ""), ("", []))
                self._give(listing, row, name, [m for m in members if m is not person], bool(said))
                if name:
                    self._names[person][listing.assignment or ""] = name

    def _give(
        self, listing: Listing, row: int, name: str, members: list[Known], is_sure: bool
    ) -> None:
        for member in members:
            self._rows[member].append((row, is_sure))
            self._names[member][listing.assignment or ""] = name

    def _groups_for(self, listing: Listing) -> Groups:
        """From the last roster of its assignment. Teams may be others in another week."""
        own = [n for n in self._groups if self._listings[n].assignment == listing.assignment]
        return self._groups[max(own)] if own else {}
