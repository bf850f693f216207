"""Give a team's work to its members, using the groups in the assignment's rosters.

A *group* is what a roster lists. A *team* is a group that has handed in work together.
"""

import html
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from guesskit.gradebook.people.matching import KnownPerson
from guesskit.gradebook.people.names import letters_of, names_agree
from guesskit.gradebook.storage.records import Listing, ListingRow, Student


@dataclass(eq=False)
class RosterGroup:
    """A group of students on the rosters of one assignment."""

    name: str
    id: str
    rosters: set[int]  # the rosters of its section of the class
    members: dict[KnownPerson, Student] = field(default_factory=dict)


def is_shared_folder(listing: Listing, sender: Student) -> bool:
    """Return whether this is the folder, with no number, that Moodle gives to all with no group."""
    return bool(listing.scoped) and not listing.is_roster and sender.ids.keys() == {"id"}


class Teams:
    """Finds the rows that name a team, and then, once people are known, each team's members."""

    def __init__(self, listings: dict[int, Listing], rows: dict[int, ListingRow]) -> None:
        self._listings, self._rows = listings, rows
        self._rosters: dict[int, dict[int, Student]] = defaultdict(dict)
        for row, one in rows.items():
            if listings[one.listing].is_roster:
                self._rosters[one.listing][row] = one.student
        self.rows: dict[KnownPerson, dict[int, bool]] = defaultdict(dict)  # and whether it is sure
        self.names: dict[KnownPerson, dict[str, str]] = defaultdict(dict)  # by assignment
        self.may_own: dict[int, list[KnownPerson]] = {}  # who may have filled each shared folder

    def named_rows(self, listing: Listing, senders: dict[int, Student]) -> dict[int, str]:
        """Return the senders that are named after a group and are no student, with that name."""
        students = [s for own in self._grouped(listing).values() for s in own.values()]
        groups = {key for student in students for key in _keys(student.group)}
        taken = {text for s in students for kind, text in s.ids.items() if kind != listing.scoped}
        taken |= set() if listing.scoped else {student.name for student in students}
        numbered = {s.ids[listing.scoped]: s.name for s in students if listing.scoped in s.ids}
        found = {}
        for row, sender in senders.items() if groups else ():
            if names_agree(sender.name, numbered.get(sender.ids.get(listing.scoped, ""), "")):
                continue
            for name in (sender.ids.get("username", ""), sender.ids.get("id", ""), sender.name):
                if name not in taken and not groups.isdisjoint(_keys(name)):
                    found[row] = name
        return found

    def share(
        self,
        listing: Listing,
        senders: dict[int, Student],
        named: dict[int, str],
        person_of: dict[int, KnownPerson],
        rosters: Collection[int | None],
        in_teams: bool | None,
    ) -> None:
        """Give each team's work in one download to its members.

        `rosters` are those that were given with it, and `in_teams` is from --teams or --no-teams.
        """
        assignment, groups = listing.assignment or "", self._groups(listing, person_of)
        by_name = defaultdict(list)
        for group in groups:
            for key in _keys(group.name):
                by_name[key].append(group)
        for row, name in named.items():
            fitting = list(dict.fromkeys(g for key in sorted(_keys(name)) for g in by_name[key]))
            members = [member for group in fitting for member in group.members]
            if is_shared_folder(listing, senders[row]) and len(members) > 1:
                self.may_own[row] = members
                continue
            fitting, is_sure = _narrow(fitting, listing, senders[row], name, rosters)
            for group, member in ((group, member) for group in fitting for member in group.members):
                self.rows[member][row], self.names[member][assignment] = is_sure, group.name
        own = {row: person_of[row] for row in senders if row in person_of}
        for row, person in own.items():
            if senders[row].group and "id" not in senders[row].ids:  # The download lists members.
                self.names[person][assignment] = senders[row].group
        # Work may also be filed under one member's id. Moodle never does that.
        group_of = {member: group for group in groups for member in group.members}
        counts = Counter(group_of[person] for person in set(own.values()) if person in group_of)
        is_guess = in_teams is None and listing.teams_under_member and set(counts.values()) == {1}
        for row, person in own.items() if (in_teams or is_guess) and not listing.scoped else ():
            for member in group_of[person].members if person in group_of else ():
                self.names[member][assignment] = group_of[person].name
                if member is not person:
                    self.rows[member][row] = not is_guess

    def _grouped(self, listing: Listing) -> dict[int, dict[int, Student]]:
        """Return the rosters that list groups for a listing's assignment, oldest first."""
        return {
            number: own
            for number, own in sorted(self._rosters.items())
            if self._listings[number].assignment == listing.assignment
            and any(student.group for student in own.values())
        }

    def _groups(self, listing: Listing, person_of: dict[int, KnownPerson]) -> list[RosterGroup]:
        """Return the groups in the rosters of a listing's assignment.

        Rosters that share a student are of one section, and the last roster decides their group.
        """
        sections: list[tuple[set[int], dict[KnownPerson, Student]]] = []
        for number, rows in self._grouped(listing).items():
            people = {person_of[row]: student for row, student in rows.items()}
            same = [section for section in sections if section[1].keys() & people]
            earlier = {person: s for _, some in same for person, s in some.items()}
            sections = [section for section in sections if section not in same]
            sections.append(({number}.union(*(own for own, _ in same)), earlier | people))
        groups: dict[tuple[int, str, str], RosterGroup] = {}
        for rosters, people in sections:
            for person, student in people.items():
                if student.group:
                    key = min(rosters), student.group.casefold(), student.group_id
                    new = RosterGroup(student.group, student.group_id, rosters)
                    groups.setdefault(key, new).members[person] = student
        return list(groups.values())


def _narrow(
    groups: list[RosterGroup],
    listing: Listing,
    sender: Student,
    name: str,
    rosters: Collection[int | None],
) -> tuple[list[RosterGroup], bool]:
    """Return which of the groups with like names may have sent some work, and if that is sure."""
    ids = sender.ids.items() if listing.teams_under_member else {}.items()
    senders = [g for g in groups if any(ids & s.ids.items() for s in g.members.values())]
    groups = senders or [g for g in groups if g.id and g.id == sender.group_id] or groups
    groups = [g for g in groups if _in_file_name(g.name) == name or g.name == name] or groups
    groups = [g for g in groups if g.rosters.intersection(rosters)] or groups
    has_ids = any(s.ids.keys() & dict(ids) for g in groups for s in g.members.values())
    return groups, len(groups) == 1 and bool(senders or not has_ids)


def _in_file_name(name: str) -> str:
    """Return a group's name as Moodle writes it in a folder's name, where `R&D` is `Ramp;D`."""
    return re.sub(
        r"""[&<>"`|':\\/]""", "", html.escape(name, quote=False).replace("_", " ")
    ).strip()


def _keys(name: str) -> set[str]:
    """Return what a group's name has in common with any file's name that is made from it."""
    return {letters_of(text) or text.strip() for text in (name, _in_file_name(name))} - {""}
