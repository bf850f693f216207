"""Give a team's work to its members, using the groups in the assignment's rosters.

A *group* is what a roster lists. A *team* is a group that has handed in work together.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from guesskit.gradebook.people.matching import KnownPerson, PeopleIndex
from guesskit.gradebook.people.names import letters_of
from guesskit.gradebook.storage.records import Listing, Student


@dataclass(eq=False)
class RosterGroup:
    """A group of students on the rosters of one assignment."""

    name: str
    rosters: set[int]  # the rosters of its section of the class
    members: list[KnownPerson] = field(default_factory=list)


class Teams:
    """The groups in the rosters that were read so far."""

    def __init__(self, index: PeopleIndex) -> None:
        self._index, self._listings = index, index.listings
        self._rosters: dict[int, dict[KnownPerson, Student]] = {}  # those that list groups

    def name_matcher(self, listing: Listing) -> Callable[[str], bool]:
        """Return a test of whether a text is the name of a group in the listing's assignment."""
        names = {_team_key(group.name) for group in self._groups(listing)}
        return lambda text: _team_key(text) in names

    def assign_named_work(
        self, listing: Listing, rows: dict[int, Student], rosters: Collection[int | None]
    ) -> dict[int, Student]:
        """Give work that is named after a group to its members, if most of the work is so named.

        Return the other rows. `rosters` are the rosters that were given with these rows.
        """
        by_name = defaultdict(list)
        for group in self._groups(listing):
            by_name[_team_key(group.name)].append(group)
        named = {
            row: (name, by_name[_team_key(name)])
            for row, s in (rows.items() if by_name else ())
            for name in (s.ids.get("username", ""), s.ids.get("id", ""), s.name, s.group)
            if _team_key(name) in by_name
        }
        if 2 * len(named) <= len(rows):
            return rows
        for row, (name, groups) in named.items():
            ids = rows[row].ids.items() if listing.teams_under_member else ()
            senders = {p for kind, value in ids for p in self._index.with_id((kind, 0), value)}
            groups = [g for g in groups if senders.intersection(g.members)] or groups
            groups = [g for g in groups if g.name == name] or groups
            groups = [g for g in groups if g.rosters.intersection(rosters)] or groups
            for group in groups:
                is_sure = len(groups) == 1 and senders <= set(group.members)
                for member in group.members:
                    member.teams.append((row, is_sure))
                    member.team_names[listing.assignment or ""] = group.name
        return {  # In a download of teams' work, a number is not a participant's id.
            row: Student(s.key, s.name, {k: v for k, v in s.ids.items() if k != listing.scoped})
            for row, s in rows.items()
            if row not in named
        }

    def add_listing(
        self, number: int, people: dict[int, KnownPerson], in_teams: bool | None
    ) -> None:
        """Learn a roster's groups, or share work filed under one member's id with their team.

        `in_teams` is from --teams or --no-teams. Without either, the sharing is only a guess.
        """
        listing, students = self._listings[number], {p: p.rows[row] for row, p in people.items()}
        if listing.is_roster:
            if any(student.group for student in students.values()):
                self._rosters[number] = students
            return
        for row, person in people.items():
            student = person.rows[row]
            if student.group and "id" not in student.ids:  # The download itself lists the members.
                person.team_names[listing.assignment or ""] = student.group
        group_of = {member: group for group in self._groups(listing) for member in group.members}
        senders = Counter(group_of[person] for person in students if person in group_of)
        is_one_each = listing.teams_under_member and set(senders.values()) == {1}
        if in_teams or (in_teams is None and is_one_each):
            for row, person in people.items():
                if group := group_of.get(person):
                    for member in group.members:
                        member.team_names[listing.assignment or ""] = group.name
                        if member is not person:
                            member.teams.append((row, bool(in_teams)))

    def _groups(self, listing: Listing) -> list[RosterGroup]:
        """Return the groups in the rosters of a listing's assignment.

        Rosters that share a student are of one section, and the last roster decides their group.
        """
        sections: list[tuple[set[int], dict[KnownPerson, Student]]] = []
        for number, people in sorted(self._rosters.items()):
            if self._listings[number].assignment == listing.assignment:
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
                    group.members.append(person)
        return list(groups.values())


def _team_key(name: str) -> str:
    """Return a team's name without punctuation, which an LMS leaves out of a file's name."""
    return letters_of(name) or name.strip()
