"""Give a team's work to its members, using the groups in the assignment's rosters.

A *group* is what a roster lists. A *team* is a group that has handed in work together.
"""

import html
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from guesskit.gradebook.people.matching import KnownPerson
from guesskit.gradebook.people.names import letters_of, names_agree
from guesskit.gradebook.storage.records import (
    OWNERLESS,
    Listing,
    ListingRow,
    StoredDownload,
    Student,
)


@dataclass(eq=False)
class RosterGroup:
    """A group of students on the rosters of one assignment."""

    name: str
    rosters: set[int]  # the rosters of its section of the class
    members: dict[KnownPerson, Student] = field(default_factory=dict)


class Teams:
    """This finds the rows that are named after a team, and gives their work to its members."""

    def __init__(
        self, listings: dict[int, Listing], rows: dict[int, ListingRow], runs: list[StoredDownload]
    ) -> None:
        self._listings, self._runs = listings, runs
        self._in_teams = {run.listing: run.teams for run in runs if run.teams is not None}
        self._students: dict[int, dict[int, Student]] = defaultdict(dict)  # by listing and row
        for row, one in rows.items():
            self._students[one.listing][row] = one.student
        self._downloads = [n for n in self._students if not listings[n].is_roster]
        # This has the team's name for each row that stands for a team and not for a person.
        self.named: dict[int, str] = {}
        for number in (n for n in self._downloads if self._in_teams.get(n) is not False):
            self._find_named(number)
        # This has the rows whose work each member shares. A value is False if that is only a guess.
        self.rows: dict[KnownPerson, dict[int, bool]] = defaultdict(dict)
        self.names: dict[KnownPerson, dict[str, str]] = defaultdict(dict)  # by assignment
        # This has the students who may own each folder that has no owner.
        self.may_own: dict[KnownPerson, set[KnownPerson]] = {}

    def _find_named(self, number: int) -> None:
        scoped = self._listings[number].scoped
        students = [s for roster in self._rosters(number) for s in self._students[roster].values()]
        members = defaultdict(set)
        for student in students:
            for key in _keys(student.group):
                members[key].add(student.key)
        # A group may have the same name as a student. In Moodle, the participant number then shows
        # which of them a folder belongs to.
        taken = {text for s in students if not scoped for text in (s.name, *s.ids.values())}
        numbered = {s.ids[scoped]: {s.name} for s in students if scoped in s.ids}
        for row, sender in self._students[number].items() if members else ():
            names = [sender.ids.get("username", ""), sender.ids.get("id", ""), sender.name]
            # Moodle's folder for students in no group has an owner only if there is just one such
            # student.
            if OWNERLESS in sender.ids:
                names = [sender.key] * (bool(scoped) and len(members[_key(sender.key)]) == 1)
            if not names_agree({sender.name}, numbered.get(sender.ids.get(scoped, ""), set())):
                self.named.update((row, n) for n in names if members[_key(n)] and n not in taken)

    def share_work(self, person_of: dict[int, KnownPerson]) -> None:
        """Give each team's work to its members, by filling in `rows`, `names` and `may_own`."""
        for number in self._downloads:
            listing, senders = self._listings[number], self._students[number]
            groups, assignment = self._groups(number, person_of), listing.assignment or ""
            by_key = defaultdict(list)
            for group in groups:
                for key in _keys(group.name):
                    by_key[key].append(group)
            for row, sender in senders.items():
                if row in self.named:
                    self._share_named(number, row, by_key[_key(self.named[row])])
                elif listing.scoped and OWNERLESS in sender.ids:
                    owners = {member for g in by_key[_key(sender.key)] for member in g.members}
                    self.may_own.setdefault(person_of[row], set()).update(owners)
                elif sender.group and "id" not in sender.ids:  # The download lists the members.
                    self.names[person_of[row]][assignment] = sender.group
            # A team's work may also be filed under one member's id. Moodle never does that.
            group_of = {member: group for group in groups for member in group.members}
            own = {row: person_of[row] for row in senders if person_of.get(row) in group_of}
            is_one_each = set(Counter(map(group_of.get, set(own.values()))).values()) == {1}
            is_shared = self._in_teams.get(number, listing.teams_under_member and is_one_each)
            for row, person in own.items() if is_shared and not listing.scoped else ():
                for member in group_of[person].members:
                    self.names[member][assignment] = group_of[person].name
                    if member is not person:
                        self.rows[member][row] = number in self._in_teams

    def _share_named(self, number: int, row: int, groups: list[RosterGroup]) -> None:
        """Give a team's work to its members. If several `groups` may be meant, it is a guess."""
        listing, name = self._listings[number], self.named[row]
        ids = self._students[number][row].ids.items() if listing.teams_under_member else {}.items()
        given = {run.roster for run in self._runs if run.listing == number}
        own = [
            g for g in groups if any(ids & student.ids.items() for student in g.members.values())
        ]
        others = (s for roster in self._rosters(number) for s in self._students[roster].values())
        is_outsiders = not own and any(ids & student.ids.items() for student in others)
        groups = own or groups
        groups = [g for g in groups if name in (g.name, _in_file_name(g.name))] or groups
        groups = [g for g in groups if g.rosters & given] or groups
        for group in groups:
            for member in group.members:
                self.rows[member][row] = len(groups) == 1 and not is_outsiders
                self.names[member][listing.assignment or ""] = group.name

    def _rosters(self, download: int) -> list[int]:
        """Return the rosters that list groups for a download's assignment, oldest first."""
        assignment = self._listings[download].assignment
        return [
            number
            for number, students in sorted(self._students.items())
            if self._listings[number].is_roster and self._listings[number].assignment == assignment
            if any(student.group for student in students.values())
        ]

    def _groups(self, download: int, person_of: dict[int, KnownPerson]) -> list[RosterGroup]:
        """Return the groups in the rosters of a download's assignment.

        Rosters that share a student are of one section, and the last roster decides their group.
        """
        sections: list[tuple[set[int], dict[KnownPerson, Student]]] = []
        for number in self._rosters(download):
            people = {person_of[row]: student for row, student in self._students[number].items()}
            same = [section for section in sections if section[1].keys() & people]
            earlier = {person: s for _, some in same for person, s in some.items()}
            sections = [section for section in sections if section not in same]
            sections.append(({number}.union(*(own for own, _ in same)), earlier | people))
        groups: dict[tuple[int, str, str], RosterGroup] = {}
        for rosters, people in sections:
            for person, student in people.items():
                if student.group:
                    key = min(rosters), student.group.casefold(), student.group_id
                    group = groups.setdefault(key, RosterGroup(student.group, rosters))
                    group.members[person] = student
        return list(groups.values())


def _in_file_name(name: str) -> str:
    """Return a group's name as Moodle writes it in a folder's name, where `R&D` is `Ramp;D`."""
    return re.sub(r"""["`|':\\/&]""", "", html.escape(name, quote=False)).replace("_", " ").strip()


def _key(name: str) -> str:
    """Return a name without punctuation, which an LMS leaves out of a file's name."""
    return letters_of(name) or name.strip()


def _keys(group: str) -> set[str]:
    return {_key(group), _key(_in_file_name(group))} - {""}
