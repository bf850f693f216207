"""Work out who is who, and who is in which team, from all the listings in any order."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace

from guesskit.gradebook.people.matching import Index, Known, Matching, Namesakes
from guesskit.gradebook.people.names import as_written, in_any_order, is_same, letters
from guesskit.gradebook.storage.records import (
    ID_KINDS,
    OWNERLESS,
    Listing,
    ListingRow,
    Person,
    StoredDownload,
    Student,
)
from guesskit.results.records import Doubt

UPLOAD = -1  # the number of a listing that is not stored: the file that an export fills in
Borne = dict[tuple[str, str], set[str]]  # the names of each id that a system gives for good


@dataclass(eq=False)
class Group:
    name: str
    rosters: set[int]  # those of its section
    members: list[Known] = field(default_factory=list)


class Teams:
    """Link each team's work to its members, using the groups in the assignment's rosters."""

    def __init__(self, index: Index) -> None:
        self._index, self._listings = index, index.listings
        self._rosters: dict[int, dict[Known, Student]] = {}  # those that have groups
        # These are the rows of each person's teams' work, with whether each is surely a team's.
        self.rows: dict[Known, list[tuple[int, bool]]] = defaultdict(list)
        self.names: dict[Known, dict[str, str]] = defaultdict(dict)  # by assignment

    def namer(self, listing: Listing) -> Callable[[str], bool]:
        names = {_spelling(group.name) for group in self._groups(listing)}
        return lambda text: _spelling(text) in names

    def take_named(
        self, listing: Listing, rows: dict[int, Student], rosters: Collection[int | None]
    ) -> dict[int, Student]:
        """If most of the work bears groups' names, it is their members'. Returns the other rows.

        `rosters` are those that were given with these rows.
        """
        by_name = defaultdict(list)
        for group in self._groups(listing):
            by_name[_spelling(group.name)].append(group)
        named = {
            row: (name, by_name[_spelling(name)])
            for row, s in (rows.items() if by_name else ())
            for name in (s.ids.get("username", ""), s.ids.get("id", ""), s.name, s.group)
            if _spelling(name) in by_name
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
                self._give(listing, row, group.name, group.members, is_sure)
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
            if any(student.group for student in rows.values()):
                self._rosters[number] = {whose[row]: student for row, student in rows.items()}
            return
        for row, student in rows.items():
            if student.group and "id" not in student.ids:  # the download itself lists the members
                self.names[whose[row]][listing.assignment or ""] = student.group
        group_of = {member: group for group in self._groups(listing) for member in group.members}
        senders = Counter(group_of[person] for person in set(whose.values()) if person in group_of)
        if said or (said is None and listing.teams_under_member and set(senders.values()) == {1}):
            for row, person in whose.items():
                if group := group_of.get(person):
                    others = [member for member in group.members if member is not person]
                    self._give(listing, row, group.name, others, bool(said))
                    self.names[person][listing.assignment or ""] = group.name

    def _give(
        self, listing: Listing, row: int, name: str, members: list[Known], is_sure: bool
    ) -> None:
        for member in members:
            self.rows[member].append((row, is_sure))
            self.names[member][listing.assignment or ""] = name

    def _groups(self, listing: Listing) -> list[Group]:
        """Rosters that share a student are of one section, where the last word on each holds."""
        sections: list[tuple[set[int], dict[Known, Student]]] = []
        for number, people in sorted(self._rosters.items()):
            if self._listings[number].assignment == listing.assignment:
                same = [section for section in sections if section[1].keys() & people]
                earlier = {person: s for _, some in same for person, s in some.items()}
                sections = [section for section in sections if section not in same]
                sections.append(({number}.union(*(own for own, _ in same)), earlier | people))
        groups: dict[tuple[int, str, str], Group] = {}
        for rosters, people in sections:
            for person, student in people.items():
                if student.group:
                    key = min(rosters), student.group.casefold(), student.group_id
                    groups.setdefault(key, Group(student.group, rosters)).members.append(person)
        return list(groups.values())


def _spelling(name: str) -> str:
    """An LMS leaves the punctuation out of a file's name."""
    return letters(name) or name.strip()


def identify_people(
    listings: dict[int, Listing], listed: dict[int, ListingRow], downloads: Iterable[StoredDownload]
) -> list[Person]:
    rows: dict[int, dict[int, Student]] = defaultdict(dict)
    for row, one in listed.items():
        rows[one.listing][row] = one.student
    said: dict[int, list[StoredDownload]] = defaultdict(list)
    for download in downloads:
        said[download.listing].append(download)
    index, borne = Index(listings), _names_by_id(listings, rows)
    teams, namesakes = Teams(index), _namesakes(rows.values(), borne)
    spelt: dict[int, Student] = {}
    for number in sorted(rows, key=lambda n: _precedence(n, listings[n], rows[n])):
        listing, students = listings[number], rows[number]
        id_kind = next((d.id_kind for d in reversed(said[number]) if d.id_kind), "")
        in_teams = next((d.teams for d in reversed(said[number]) if d.teams is not None), None)
        if not listing.is_roster:
            students = _without_affix(students, index, teams.namer(listing))
            if in_teams is not False:
                students = teams.take_named(listing, students, [d.roster for d in said[number]])
        known_as = {row: _as_known(student, index, borne) for row, student in students.items()}
        matches, whose = Matching(index, number, known_as, namesakes, id_kind).run(), {}
        fresh: dict[tuple[str, ...], Known] = {}
        for row, student in students.items():
            found = matches.get(row)
            if found and found.sure:
                whose[row] = found.people[0]
            else:
                same = _same_sender(student, listing) or (str(row),)
                may_be = found.people if found else []
                whose[row] = fresh[same] = fresh.get(same) or index.new(may_be)
        for row, person in whose.items():
            index.add(person, number, row, students[row])
        teams.note(number, whose, students, in_teams)
        spelt |= students
    return _described(index, teams, listed, spelt)


def _precedence(number: int, listing: Listing, rows: dict[int, Student]) -> tuple[object, ...]:
    """Those that say most about who is who come first."""
    kinds = {kind for student in rows.values() for kind in student.ids} - {"id", listing.scoped}
    has_names = any(student.name for student in rows.values())
    return number != UPLOAD, not listing.is_roster, -len(kinds), not has_names, number


def _same_sender(student: Student, listing: Listing) -> tuple[str, ...]:
    """A name may change between two downloads. An id that lasts still shows one person."""
    lasting = [f"{k} {v}" for k, v in student.ids.items() if k != listing.scoped]
    return () if listing.is_roster else tuple(lasting[:1])


def _names_by_id(listings: dict[int, Listing], rows: dict[int, dict[int, Student]]) -> Borne:
    found: Borne = defaultdict(set)
    for number, students in rows.items():
        for student in students.values():
            for kind in student.ids.keys() - {*ID_KINDS, listings[number].scoped}:
                found[kind, student.ids[kind]].add(student.name)
    return found


def _namesakes(listings: Iterable[dict[int, Student]], borne: Borne) -> Namesakes:
    ids = {(kind, n, id_) for (kind, id_), own in borne.items() for n in _spellings(own)}
    kinds = [[(kind, name) for kind, name, _ in ids]]
    for rows in listings:
        names = {(name, s.key) for s in rows.values() for name in as_written(s.name)}
        kinds.append([("", name) for name, _ in names])
    return {pair for pairs in kinds for pair, count in Counter(pairs).items() if count > 1}


def _spellings(names: set[str]) -> set[str]:
    return {spelling for name in names for spelling in as_written(name)}


def _as_known(student: Student, index: Index, borne: Borne) -> Student:
    """Of the names that its id has had, one that somebody has."""
    names = {name for pair in student.ids.items() for name in borne.get(pair, ())}
    if len(names) < 2 or index.with_name(student.name, in_any_order):
        return student
    known = sorted(name for name in names if index.with_name(name, in_any_order))
    return replace(student, name=known[0]) if known else student


def _without_affix(
    rows: dict[int, Student], index: Index, is_team: Callable[[str], bool]
) -> dict[int, Student]:
    """`week1-ana` and `Ana Sample - shapes` without the part that most of the names share."""
    values = {row: s.key for row, s in rows.items() if s.ids.keys() == {"id"}}
    # One name alone shows nothing shared, so only a login of some system's own will do.
    kinds = [k for k in index.by_id if len(values) > 1 or k[0] not in (*ID_KINDS, "login")]

    def fits(value: str) -> bool:
        if value.isdigit() and (len(value) < 3 or len(values) == 1):
            return False
        is_name = len(values) > 1 and index.with_name(value, in_any_order)
        return bool(is_name or is_team(value)) or any(index.with_id(kind, value) for kind in kinds)

    cores: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for row, value in values.items():
        gaps = [gap.span() for gap in re.finditer(r"[-_ ]+", value)]
        cuts = [(value[:after], value[after:], "") for _, after in gaps]
        cuts += [("", value[:before], value[before:]) for before, _ in gaps]
        for start, core, end in [("", value, ""), *cuts]:
            if core and (fits(core) or (core == value and index.with_id(("id", 0), core))):
                cores[start, end][row] = core
    start, end = max(cores, key=lambda ends: (len(cores[ends]), ends == ("", "")), default=("", ""))
    if 2 * len(cores[start, end]) <= len(values):
        return rows
    bare = {
        row: value.removeprefix(start).removesuffix(end)
        for row, value in values.items()
        if value.startswith(start) and value.endswith(end) and len(value) > len(start + end)
    }
    return rows | {row: replace(rows[row], key=v, ids={"id": v}) for row, v in bare.items()}


def _described(
    index: Index, teams: Teams, listed: dict[int, ListingRow], spelt: dict[int, Student]
) -> list[Person]:
    def listing(row: int) -> Listing:
        return index.listings[listed[row].listing]

    def first_row(known: Known) -> tuple[bool, bool, bool, int]:
        """A key is the id in the first download, as that is what the instructor sees."""
        return min((row < 0, listing(row).is_roster, listing(row).stray, row) for row in known.rows)

    def first_work(known: Known) -> tuple[bool, bool, bool, int]:
        return min([first_row(known), *((False, False, False, r) for r, _ in teams.rows[known])])

    keys: dict[Known, str] = {}
    used: set[str] = set()
    for known in sorted(index.people, key=first_work):
        key = spelt[row := first_row(known)[-1]].key
        if key in used:
            key = f"{key}@{listing(row).assignment or row}"
        keys[known] = f"{key}-{abs(row)}" if key in used else key
        used.add(keys[known])
    names = {known: known.names[0] if known.names else "" for known in keys}
    rosters = {n: one for n, one in index.listings.items() if one.is_roster}
    enrolled = {n for known in keys if known.on_roster for n in known.listings}
    people = []
    for known, key in keys.items():
        aliases, ids = defaultdict(list), dict[str, str]()
        for row, student in known.rows.items():
            for kind, value in student.ids.items():
                if kind in (listing(row).scoped, "id"):
                    aliases[listing(row).assignment or ""].append(value)
                elif kind != OWNERLESS:
                    ids.setdefault(kind, value)
        others = [Student(keys[other], names[other]).label for other in known.may_be]
        expected = [
            roster.place
            for number, roster in rosters.items()
            for own in (known.listings if not known.on_roster and number != UPLOAD else ())
            if own in enrolled or index.listings[own].assignment == roster.assignment
        ]
        person = Person(
            key,
            names[known],
            ids,
            rows=list(known.rows),
            teams=[row for row, _ in teams.rows[known]],
            guessed=[row for row, is_sure in teams.rows[known] if not is_sure],
            aliases={stage: list(dict.fromkeys(some)) for stage, some in aliases.items()},
            team_names=teams.names[known],
            rosters=sorted(known.listings & rosters.keys()),
            renamed=[
                row
                for row, student in known.rows.items()
                if letters(student.name) and not is_same(student.name, names[known])
            ],
            may_be=[keys[other] for other in known.may_be],
            doubt=_doubt(known, others, expected, listing(first_row(known)[-1])),
        )
        people.append(person)
    return sorted(people, key=lambda person: person.key)


def _doubt(known: Known, others: list[str], rosters: list[str], first: Listing) -> Doubt | None:
    if known.on_roster:
        return None
    if (OWNERLESS, 0) in known.ids:
        return Doubt("ownerless")
    if others:
        return Doubt("whose", {"people": others})
    if rosters:
        return Doubt("not_on_roster", {"file": rosters[-1]})
    return Doubt("stray") if first.stray else None
