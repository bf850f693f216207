"""Work out who is who, from all the listings in any order.

`identify_people` reads the listings one by one, the most informative first. Each row joins the
person that it surely matches, or becomes a new person.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from guesskit.gradebook.people.matching import KnownPerson, ListingMatcher, PeopleIndex
from guesskit.gradebook.people.names import in_any_order, is_same_name, letters_of
from guesskit.gradebook.people.teams import Teams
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

UPLOAD = -1  # An export adds the LMS's file as a listing with this number, but does not store it.


def identify_people(
    listings: dict[int, Listing], listed: dict[int, ListingRow], downloads: Iterable[StoredDownload]
) -> list[Person]:
    """Return the people that the rows of all the listings describe, sorted by key."""
    rows: dict[int, dict[int, Student]] = defaultdict(dict)
    for row, one in listed.items():
        rows[one.listing][row] = one.student
    index, newest_first = PeopleIndex(listings, rows), list(downloads)[::-1]
    teams = Teams(index)
    for number in sorted(rows, key=lambda n: _precedence(n, listings[n], rows[n])):
        listing, students = listings[number], rows[number]
        own = [download for download in newest_first if download.listing == number]
        id_kind = next((d.id_kind for d in own if d.id_kind), "")
        in_teams = next((d.teams for d in own if d.teams is not None), None)
        if not listing.is_roster:
            students = _without_affix(students, index, teams.name_matcher(listing))
            if in_teams is not False:
                students = teams.assign_named_work(listing, students, [d.roster for d in own])
        teams.add_listing(number, _add_rows(index, number, students, id_kind), in_teams)
    return _to_people(index, {row: listings[one.listing] for row, one in listed.items()})


def _precedence(number: int, listing: Listing, rows: dict[int, Student]) -> tuple[object, ...]:
    """Return a sort key that puts first the listings that say most about who is who."""
    kinds = {kind for student in rows.values() for kind in student.ids} - {"id", listing.scoped}
    has_names = any(student.name for student in rows.values())
    return number != UPLOAD, not listing.is_roster, -len(kinds), not has_names, number


def _without_affix(
    rows: dict[int, Student], index: PeopleIndex, is_team: Callable[[str], bool]
) -> dict[int, Student]:
    """Strip the prefix or suffix that most ids share, as in `week1-ana` or `Ana - shapes`."""
    values = {row: s.key for row, s in rows.items() if s.ids.keys() == {"id"}}
    # A single id shows no shared part, so the rest of it must be a login at a known system.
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


def _add_rows(
    index: PeopleIndex, number: int, rows: dict[int, Student], id_kind: str
) -> dict[int, KnownPerson]:
    """Add each row of a listing to the person that it surely is, or else to a new person."""
    listing, matches = index.listings[number], ListingMatcher(index, number, rows, id_kind).run()
    person_of, new = {}, dict[object, KnownPerson]()
    for row, student in rows.items():
        match = matches.get(row)
        # A name may change between two downloads, but a lasting id still shows one sender.
        lasting = [pair for pair in student.ids.items() if pair[0] != listing.scoped]
        sender = lasting[0] if lasting and not listing.is_roster else row
        if match and match.sure:
            person_of[row] = match.people[0]
        else:
            person_of[row] = new[sender] = new.get(sender) or index.new(
                match.people if match else []
            )
        index.add(person_of[row], number, row, student)
    return person_of


def _to_people(index: PeopleIndex, listing_of: dict[int, Listing]) -> list[Person]:
    """Give each known person a unique key, and return them as the records that are stored."""

    def first_row(known: KnownPerson) -> tuple[bool, bool, bool, int]:
        """Return a sort key that ends in the row whose id the instructor saw first."""
        listings = {row: listing_of[row] for row in known.rows}
        return min((row < 0, one.is_roster, one.unrecognised, row) for row, one in listings.items())

    def first_work(known: KnownPerson) -> tuple[bool, bool, bool, int]:
        return min([first_row(known), *((False, False, False, row) for row, _ in known.teams)])

    used: set[str] = set()
    for known in sorted(index.people, key=first_work):
        key = known.rows[row := first_row(known)[-1]].key
        if key in used:
            key = f"{key}@{listing_of[row].assignment or row}"
        known.key = f"{key}-{abs(row)}" if key in used else key
        used.add(known.key)
    rosters = {number: one for number, one in index.listings.items() if one.is_roster}
    enrolled = {number for known in index.people if known.on_roster for number in known.listings}

    def doubt_about(known: KnownPerson) -> Doubt | None:
        if (OWNERLESS, 0) in known.ids:
            return Doubt("ownerless")
        if known.may_be:
            return Doubt("whose", {"people": [Student(p.key, p.name).label for p in known.may_be]})
        assignments = {index.listings[number].assignment for number in known.listings}
        for number, roster in reversed(rosters.items()):
            if number != UPLOAD and (known.listings & enrolled or roster.assignment in assignments):
                return Doubt("not_on_roster", {"file": roster.path})
        return Doubt("stray") if listing_of[first_row(known)[-1]].unrecognised else None

    people = []
    for known in sorted(index.people, key=lambda known: known.key):
        aliases, ids, renamed = defaultdict(list), dict[str, str](), []
        for row, student in known.rows.items():
            for kind, value in student.ids.items():
                if kind in (listing_of[row].scoped, "id"):
                    aliases[listing_of[row].assignment or ""].append(value)
                elif kind != OWNERLESS:
                    ids.setdefault(kind, value)
            if letters_of(student.name) and not is_same_name(student.name, known.name):
                renamed.append(row)
        person = Person(
            known.key,
            known.name,
            ids,
            rows=list(known.rows),
            teams=[row for row, _ in known.teams],
            guessed=[row for row, is_sure in known.teams if not is_sure],
            aliases={stage: list(dict.fromkeys(some)) for stage, some in aliases.items()},
            team_names=known.team_names,
            rosters=sorted(known.listings & rosters.keys()),
            renamed=renamed,
            may_be=[other.key for other in known.may_be],
            doubt=None if known.on_roster else doubt_about(known),
        )
        people.append(person)
    return people
