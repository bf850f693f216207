"""What a function without arguments will ask a lent helper is worked out ahead, if that is safe."""

import marshal
import random
from contextlib import closing
from types import ModuleType

from guesskit.checking import lender
from guesskit.checks import drawn_once

REFERENCE = """
MOST, log = 4, []
def is_even(n): return n % 2 == 0
def evens(): return [n for n in range(MOST) if is_even(n)]
def logs(): return [log.append(is_even(n)) for n in range(MOST)]
def asks(): return is_even(1), (lambda: input())()
def raises(): raise KeyError(is_even(1))
"""


def test_only_a_function_that_changes_nothing_is_run_ahead():
    reference = ModuleType("reference")
    exec(REFERENCE, vars(reference))
    with closing(lender.TemporaryFolder({})) as folder:
        lending = lender.Lender(reference, folder, is_plain=True)
        names = ("evens", "logs", "asks", "raises", "is_even", "absent")
        evens, *others = (lending.for_a_listing(name, ["is_even"], 5) for name in names)
    ahead = evens["is_even"]["ahead"]
    answers = {marshal.loads(call): marshal.loads(got) for call, got in ahead.items()}
    assert answers == {(0,): True, (1,): False, (2,): True, (3,): False}
    assert not any(others)
    assert reference.log == []


def test_cases_that_are_drawn_once_follow_the_generator():
    def draw(rng):
        return [(rng.random(),)]

    kept, plain, first, second = drawn_once(draw), *(random.Random(1) for _ in range(3))
    made = [kept(first), kept(first)]
    assert [cases.items for cases in made] == [draw(plain), draw(plain)]
    assert [id(kept(second)), id(kept(second))] == list(map(id, made))
