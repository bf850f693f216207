"""Find each student's row in a roster: by id where there is one, by name only where it is sure."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from guesskit.gradebook.roster import Member, Roster
from guesskit.gradebook.students import KINDS, Student, first_name_first


@dataclass
class Matches:
    members: dict[str, list[Member]] = field(default_factory=dict)  # by key; several for a team
    unmatched: dict[str, str] = field(default_factory=dict)  # why, by key
    in_doubt: set[int] = field(default_factory=set)  # lines that unmatched work may belong to

    def lines(self) -> set[int]:
        return {member.row.line for members in self.members.values() for member in members}


def match(students: list[Student], roster: Roster) -> Matches:
    found = _teams(students, roster)
    own = sorted({lms.id_kind for lms in roster.systems} - set(KINDS))
    kinds = [*own, *KINDS]
    pairs = [(kind, kind) for kind in kinds] + [(a, b) for a in kinds for b in kinds if a != b]
    shared = set()  # the pairs of kinds that prove to be one numbering
    for ours, theirs in pairs:
        rest = [student for student in students if student.key not in found]
        by_id = _by_id(rest, ours, roster.members, theirs)
        found |= by_id
        if ours in own or ours == "username":
            shared |= {(ours, theirs)} if by_id or ours == theirs else set()

    def may_be(student: Student, member: Member) -> bool:
        """A namesake with another id is another person."""
        return not any(a in student.ids and b in member.student.ids for a, b in shared)

    taken = {member.row.line for members in found.values() for member in members}
    for spellings in (_as_written, _in_any_order):
        index = _index(roster.members, lambda m: spellings(m.student.name))  # noqa: B023
        for student in students:
            if student.key not in found:
                fits = {m.row.line: m for s in _as_given(student) for m in index.get(s, [])}
                if members := [m for m in fits.values() if may_be(student, m)]:
                    found[student.key] = [m for m in members if m.row.line not in taken] or members
    return _only_the_sure(students, roster, found)


def _teams(students: list[Student], roster: Roster) -> dict[str, list[Member]]:
    groups = _index(roster.members, lambda m: {_letters(m.student.group)} - {""})
    return {
        student.key: groups[_letters(student.name)]
        for student in students
        if _is_team(student, groups.get(_letters(student.name), []), roster)
    }


def _is_team(student: Student, members: list[Member], roster: Roster) -> bool:
    groups = {_letters(member.student.group) for member in members}
    may_be_one = any(lms.names_teams and lms.id_kind in student.ids for lms in roster.systems)
    return may_be_one and groups == {_letters(student.name)} != {""}


def _by_id(
    students: list[Student], ours: str, members: list[Member], theirs: str
) -> dict[str, list[Member]]:
    if ours != theirs and {ours, theirs}.isdisjoint(KINDS):  # two LMSs' own numberings
        return {}
    index = _index(members, lambda m: _spellings(m.student.ids.get(theirs, ""), theirs))
    found, unconfirmed = {}, set()
    for student in students:
        value = _plain_id(student.ids.get(ours, ""))
        fits = index.get(value, [])
        if ours not in (theirs, "id"):  # a row with another id of this kind is another person's
            fits = [member for member in fits if ours not in member.student.ids]
        if ours != theirs and value.isdigit():  # two numberings can share a number by chance
            fits = [member for member in fits if not _names_clash(student, member.student)]
            named = student.name and all(member.student.name for member in fits)
            unconfirmed |= {student.key} if fits and not named and ours != "id" else set()
        if fits:
            found[student.key] = fits
    if len(found) <= sum(ours in student.ids for student in students) / 2 or (
        len(found) == 1 < len(members) / 2
    ):
        return {key: fits for key, fits in found.items() if key not in unconfirmed}
    return found


def _only_the_sure(
    students: list[Student], roster: Roster, found: dict[str, list[Member]]
) -> Matches:
    claims = defaultdict(list)
    for student in students:
        for member in found.get(student.key, []):
            claims[member.row.line].append(student)
    matches, file = Matches(), roster.sheet.path.name
    for student in students:
        members = found.get(student.key, [])
        rivals = {s.label for m in members for s in claims[m.row.line] if s is not student}
        if members and not rivals and (len(members) == 1 or _is_team(student, members, roster)):
            matches.members[student.key] = members
            continue
        lines = [member.row.line for member in members]
        matches.in_doubt |= set(lines)
        if len(members) > 1:
            why = f"Lines {' and '.join(map(str, lines))} of {file} fit this student equally."
        elif members:
            why = f"Line {lines[0]} of {file} fits both this student and {min(rivals)}."
        else:
            why = f"Nobody in {file} matches this student."
        fix = f" Give `grade --roster` a file whose ID column has {student.key} in the right row."
        matches.unmatched[student.key] = why + (fix if members else "")
    return matches


def _index(
    members: list[Member], keys: Callable[[Member], Iterable[str]]
) -> dict[str, list[Member]]:
    index = defaultdict(list)
    for member in members:
        for key in keys(member):
            index[key].append(member)
    return dict(index)


def _plain_id(value: str) -> str:
    """A spreadsheet drops a number's leading zeros."""
    return value.lstrip("0") or value if value.isdigit() else value.casefold()


def _spellings(value: str, kind: str) -> set[str]:
    """An id, and for an email address also the login before its @."""
    forms = {value, value.partition("@")[0]} if kind in ("email", "username") else {value}
    return {_plain_id(form) for form in forms} - {""}


def _names_clash(one: Student, other: Student) -> bool:
    return bool(one.name and other.name) and not _as_given(one) & _in_any_order(other.name)


def _as_given(student: Student) -> set[str]:
    """A folder's name may be its owner's."""
    return {_letters(first_name_first(student.name or student.ids.get("id", "")))} - {""}


def _as_written(name: str) -> set[str]:
    return {_letters(first_name_first(name))} - {""}


def _in_any_order(name: str) -> set[str]:
    """An LMS may write `byronada`, and may drop a letter with an accent altogether."""
    words = first_name_first(name).split()
    turns = {" ".join(words[index:] + words[:index]) for index in range(len(words))}
    bare = {turn.encode("ascii", errors="ignore").decode() for turn in turns}
    return {_letters(turn) for turn in turns | bare} - {""}


def _letters(text: str) -> str:
    """Without case, accents, spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())
