"""Store the LMS's students as a roster, so that they are matched like any other roster's.

A new student is added to that roster. If somebody leaves or is renamed, a new roster is stored. The
table `lti_users` has each user's newest row.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from guesskit._util.errors import GuesskitError
from guesskit.gradebook.people.linking import identify_people, link_people
from guesskit.gradebook.people.names import normalize_id, spellings
from guesskit.gradebook.storage.records import LTI_ID, Listing, Person, Student
from guesskit.gradebook.storage.store import Gradebook
from guesskit.reports.markup import printable

# This matches a role in the course. A role in the institution says nothing about this course.
_ROLE = re.compile(r"(?:http://purl\.imsglobal\.org/vocab/lis/v2/membership[#/])?(\w+)(?:#\w+)?")
_STAFF = {"Instructor", "TeachingAssistant", "ContentDeveloper", "Administrator"}
_ID_FIELDS = {"username": "ext_user_username", "email": "email", "number": "lis_person_sourcedid"}


@dataclass(frozen=True)
class Member:
    """This is a user of the LMS's course. Somebody who is a learner there is never staff."""

    user: str  # the LMS's own id for them
    name: str
    ids: dict[str, str]
    is_learner: bool
    is_staff: bool


def read_member(listed: Mapping[str, Any]) -> Member:
    """Read one entry of the LMS's class list."""

    def text(field: str) -> str:
        value = " ".join(printable(str(listed.get(field) or "")).split())
        return "" if value.startswith("$") else value  # The LMS has left a variable unfilled.

    is_active = listed.get("status", "Active") == "Active"
    roles = {found[1] for role in listed["roles"] if is_active and (found := _ROLE.fullmatch(role))}
    ids = {kind: value for kind, field in _ID_FIELDS.items() if (value := text(field))}
    if listed.get("email_verified") is False:
        ids.pop("email", None)
    name = text("name") or f"{text('given_name')} {text('family_name')}".strip()
    is_learner = "Learner" in roles
    is_staff = not is_learner and bool(roles & _STAFF)
    return Member(str(listed["user_id"]), name, ids, is_learner, is_staff)


def enrolled_rows(book: Gradebook, issuer: str) -> dict[str, int]:
    """Return the row of each student who is in the LMS's course now, by their id there."""
    query = "SELECT user, row FROM lti_users JOIN listed ON id = row WHERE listing = ?"
    return dict(book.db.execute(query, [_roster(book, issuer)]).fetchall())


def store_class_list(book: Gradebook, issuer: str, members: Sequence[Member]) -> None:
    """Store the learners among these members as the LMS's roster. Call `link_class` afterwards."""
    learners = [*{member.user: member for member in members if member.is_learner}.values()]
    if not learners:
        raise GuesskitError("The LMS lists no students in this course.")
    with book.writing():
        students, enrolled = _as_students(book, issuer, learners), enrolled_rows(book, issuer)
        listed = book.listed(enrolled.values())
        is_changed = any(students.get(u) != listed[row].student for u, row in enrolled.items())
        if is_changed or len(students) > len(enrolled):
            _store(book, issuer, students, is_new_roster=is_changed)


def link_class(book: Gradebook) -> bool:
    """Work out who is who, if the LMS's roster has changed. Return whether that was stored.

    That is slow in a large class, so the write lock is taken only to store the result.
    """
    while book.meta("lti_unlinked"):
        before, decisions, hand_ins = book.generation(), book.decisions(), book.hand_ins().values()
        listed, downloads = book.listed(), book.downloads().values()
        people = identify_people(book.listings(), listed, downloads, decisions, hand_ins)
        with book.writing():
            newer = book.decisions_after(max(decisions, default=0)).values()
            matters = any(decision.kind in ("identity", "undo") for decision in newer)
            if book.generation() == before and not matters:
                book.set_people(people)
                book.set_meta("lti_unlinked", False)
                return True
    return False


def enrol(book: Gradebook, issuer: str, member: Member, person_of: Mapping[int, Person]) -> Person:
    """Return the person who has signed in, and add them to the roster if they are new.

    `person_of` has the people as the caller last read them, by row.
    """
    if person := person_of.get(enrolled_rows(book, issuer).get(member.user, 0)):
        return person
    with book.writing():
        if member.user not in enrolled_rows(book, issuer):
            _store(book, issuer, _as_students(book, issuer, [member]), is_new_roster=False)
        row, people = enrolled_rows(book, issuer)[member.user], book.people()
        if not any(row in person.rows for person in people):
            people = _link_one(book, member.user, row, people)
    return next(person for person in people if row in person.rows)


def _link_one(book: Gradebook, user: str, row: int, people: list[Person]) -> list[Person]:
    """Add a new row to the stored people, and return them all.

    To be quick, this matches the row only with those who share an id or a name with it.
    `link_class` later finds any questions about who it is.
    """

    def ids_and_names(one: Student) -> set[str]:
        aliases = one.aliases.values() if isinstance(one, Person) else ()
        values = [one.key, *one.ids.values(), *(alias for own in aliases for alias in own)]
        return {*map(normalize_id, values), *spellings(one.name)}

    wanted = ids_and_names(book.listed([row])[row].student)
    query = f"SELECT id FROM listed WHERE json_extract(data, '$.student.ids.{LTI_ID}') = ?"
    earlier = {number for (number,) in book.db.execute(query, [user]).fetchall()}
    near = [p for p in people if wanted & ids_and_names(p) or earlier.intersection(p.rows)]
    rows = [row, *(other for person in near for other in person.rows)]
    found = identify_people(book.listings(), book.listed(rows), [], book.decisions(rows))
    new = next(person for person in found if row in person.rows)
    same = [person for person in near if set(person.rows) & set(new.rows)]
    if same[1:] or (not same and any(person.key == new.key for person in people)):
        return link_people(book)
    for old in same:
        rosters = sorted({*old.rosters, *new.rosters})
        new = replace(old, rows=[row, *old.rows], ids=new.ids | old.ids, rosters=rosters)
    book.set_people(people := [*(person for person in people if person not in same), new])
    return people


def _as_students(book: Gradebook, issuer: str, members: Sequence[Member]) -> dict[str, Student]:
    """Return these members as a roster's students, by their ids in the LMS.

    A user keeps the ids that they first had, and never gets an id that another user has. So nobody
    can take over a classmate's page by changing their email address later.
    """
    query = "SELECT user, row FROM lti_users WHERE issuer = ?"
    rows = dict(book.db.execute(query, [issuer]).fetchall())
    listed = book.listed(rows.values())
    known = {user: listed[row].student for user, row in rows.items()}
    claims = {(user, *pair) for user, one in known.items() for pair in one.ids.items()}
    claims |= {(member.user, *pair) for member in members for pair in member.ids.items()}
    plain = {(user, kind, normalize_id(value)) for user, kind, value in claims}
    holders = Counter((kind, value) for _, kind, value in plain)

    def student(member: Member) -> Student:
        ids = {k: v for k, v in member.ids.items() if holders[k, normalize_id(v)] == 1}
        old = known.get(member.user) or Student(next(iter(ids.values()), f"lms-{member.user}"))
        ids = old.ids | {kind: value for kind, value in ids.items() if kind not in old.ids}
        return Student(old.key, member.name or old.name, ids | {LTI_ID: member.user})

    return {member.user: student(member) for member in members}


def _roster(book: Gradebook, issuer: str) -> int | None:
    number: int | None = book.meta("lti_rosters", {}).get(issuer)
    return number


def _store(book: Gradebook, issuer: str, students: dict[str, Student], is_new_roster: bool) -> None:
    if is_new_roster or not (number := _roster(book, issuer)):
        listing = Listing(issuer, None, is_roster=True, digest=f"lti-{len(book.listings())}")
        number = book.put_listing(listing)
        book.set_meta("lti_rosters", book.meta("lti_rosters", {}) | {issuer: number})
    rows = book.put_rows(number, ((student, None) for student in students.values()))
    values = [(issuer, user, row) for user, row in zip(students, rows, strict=True)]
    book.db.executemany("REPLACE INTO lti_users VALUES (?, ?, ?)", values)
    book.set_meta("lti_unlinked", True)
