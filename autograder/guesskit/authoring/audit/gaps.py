"""Decide, from a class's answers to new calls, which of the calls are worth adding to the checks.

Code differs from the reference for two reasons: it has a bug, or the lesson does not allow the
call. Bugs are rare in passing work, so a kind of call on which many differ is not trusted.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from guesskit.authoring.audit.new_calls import Answers, Key, NewCall
from guesskit.checking.api.traits import EMPTY, SAME_RECORD, Trait
from guesskit.checking.varied_calls import ENOUGH_SOLUTIONS

# At most these shares of the class may differ: on a call that is like the author's, and on all the
# calls that depart from the author's in one way.
_FEW, _VERY_FEW = 1 / 3, 1 / 5
_NEARLY_ALL = 0.8
_LEAST_FOR_DISPUTE = 3
_MOST_DISPUTES = 3
_COST_OF_A_CASE = 10  # One more case to read is as bad as this many more items in a case.

Departures = frozenset[Trait]


@dataclass
class Findings:
    """These are the calls of one exercise that its author should look at."""

    gaps: list[Key] = field(default_factory=list)  # A few students differ from all the others.
    disputes: list[Key] = field(default_factory=list)  # Nearly all agree against the reference.
    divided: list[Key] = field(default_factory=list)  # The lesson may well leave these open.


def find_gaps(
    calls: Mapping[Key, NewCall], answers: Mapping[str, Answers], named: Collection[str] = ()
) -> Findings:
    """Choose a few small calls that expose every student whose answers look like a bug.

    `answers` has the wrong answers of each student who could be compared. No call is chosen just
    for the students who are `named` already.
    """
    return _Poll(calls, answers).findings(named)


class _Poll:
    """This holds who differs from the reference on which call."""

    def __init__(self, calls: Mapping[Key, NewCall], answers: Mapping[str, Answers]) -> None:
        self._calls, self._answers, self._size = calls, answers, len(answers)
        self._differ: dict[Key, set[str]] = defaultdict(set)
        for student, own in answers.items():
            for key in own.keys() & calls.keys():
                self._differ[key].add(student)
        self._kinds: dict[Departures, list[Key]] = defaultdict(list)  # each with the smallest first
        for key in sorted(self._differ, key=lambda key: (calls[key].size, key)):
            self._kinds[calls[key].departures].append(key)

    def findings(self, named: Collection[str]) -> Findings:
        found, trusted = Findings(), defaultdict[int, list[Key]](list)
        explained, distrusted = set[str](), list[Departures]()
        for kind in sorted(self._kinds, key=lambda kind: (len(kind), sorted(kind))):
            if any(other <= kind for other in distrusted):
                continue
            keys = self._kinds[kind]
            disputes = list(filter(self._is_disputed, keys))
            if kind:
                keys = [key for key in keys if self._differ[key] - explained]
                divided = [] if self._is_trusted(kind, self._students(keys) - explained) else keys
                distrusted += [kind] if divided or disputes else []
                keys = [] if divided or disputes else keys
            else:
                keys, divided = self._split_careful([key for key in keys if key not in disputes])
                explained = self._students(keys)
            trusted[len(kind)] += keys
            if len(kind) < 2 and disputes:
                found.disputes += disputes[:1]
            elif len(kind) < 2 and divided:
                found.divided.append(self._best(divided, self._students(divided) - explained))
        covered = set(named)
        for _, keys in sorted(trusted.items()):
            found.gaps += self._cover(keys, covered)
            covered |= self._students(found.gaps)
        del found.disputes[_MOST_DISPUTES:]
        return found

    def _students(self, keys: Collection[Key]) -> set[str]:
        return {student for key in keys for student in self._differ[key]}

    def _is_trusted(self, kind: Departures, students: Collection[str]) -> bool:
        """Return whether calls with these departures look valid, given who differs only there."""
        facts = {trait.fact for trait in kind}
        # A record usually stands for one thing, so right solutions may assume that it comes once.
        return SAME_RECORD not in facts and self._are_few(students, facts == {EMPTY})

    def _are_few(self, students: Collection[str], is_usual: bool) -> bool:
        """Return whether few enough students differ. An unusual call needs more who agree."""
        if not is_usual and self._size < ENOUGH_SOLUTIONS:
            return not students
        most = max(1, self._size * (_FEW if is_usual else _VERY_FEW))
        return len(students) <= most and len(students) < self._size

    def _is_disputed(self, key: Key) -> bool:
        students = self._differ[key]
        if self._size < _LEAST_FOR_DISPUTE or len(students) < _NEARLY_ALL * self._size:
            return False
        texts = Counter(self._answers[student][key].text for student in students)
        return 2 * max(texts.values()) > self._size

    def _split_careful(self, keys: list[Key]) -> tuple[list[Key], list[Key]]:
        """Split calls that are like the author's into those to trust, and those that divide.

        A call is dropped if only students who are on one side of a division differ on it, since
        the cause may be the same. A call from the author's strategy is always valid.
        """
        few = [
            k
            for k in keys
            if self._calls[k].kind == "drawn" or self._are_few(self._differ[k], True)
        ]
        divided = [key for key in keys if key not in set(few)]
        sides = {frozenset(self._differ[key]) for key in divided}
        sides = {side for side in sides if len(side) < _NEARLY_ALL * self._size}
        return [k for k in few if not any(self._differ[k] <= side for side in sides)], divided

    def _best(self, keys: list[Key], wanted: set[str]) -> Key:
        """Return the call that exposes the most of the `wanted` students, for its size."""

        def worth(key: Key) -> float:
            return len(self._exposed(key) & wanted) / (_COST_OF_A_CASE + self._calls[key].size[0])

        return max(keys, key=worth)

    def _exposed(self, key: Key) -> set[str]:
        return {one for one in self._differ[key] if not self._answers[one][key].is_excusable}

    def _cover(self, keys: list[Key], covered: set[str]) -> list[Key]:
        """Choose calls until they expose all who differ on any, except the `covered` students."""
        wanted = {student for key in keys for student in self._exposed(key)} - covered
        chosen, left = list[Key](), set(wanted)
        while left:
            chosen.append(self._best(keys, left))
            left -= self._exposed(chosen[-1])
        for key in list(chosen):  # The later choices may have made an earlier one needless.
            if wanted <= self._students(others := [other for other in chosen if other != key]):
                chosen = others
        return chosen
