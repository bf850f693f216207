import random

from guesskit.checks import drawn_once


def test_cases_that_are_drawn_once_follow_the_generator():
    def draw(rng):
        return [(rng.random(),)]

    kept, plain, first, second = drawn_once(draw), *(random.Random(1) for _ in range(3))
    made = [kept(first), kept(first)]
    assert [cases.items for cases in made] == [draw(plain), draw(plain)]
    assert [id(kept(second)), id(kept(second))] == list(map(id, made))
