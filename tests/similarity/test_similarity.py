from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guesskit.course.lessons.starters import starter_code
from guesskit.course.load import load_course
from guesskit.program.cells import Cell
from guesskit.similarity import find, fingerprints
from reports.made_up_code import disguised, independent, similar_in

OWN_IDEA = """
def tally(rows, limit):
    table = {}
    for number, row in enumerate(reversed(rows), start=3):
        while row and len(table) <= limit * 2:
            key, *row = sorted(row, key=str.casefold)[::-2]
            table.setdefault(key.title(), set()).add(number % 7)
        try:
            limit = max(map(len, table.values())) // (number - 11)
        except ZeroDivisionError as problem:
            raise ValueError(problem.args[1:]) from None
    best = min(table.items(), key=lambda item: (-sum(item[1]), item[0].swapcase()))
    assert isinstance(best, tuple) and not any(x is None for x in best)
    return {key: frozenset(value) ^ {limit} for key, value in table.items() if key != best[0]}
"""


@pytest.fixture
def honest():
    return {f"s{number}": independent("shapes", number) for number in range(40)}


def prints(code):
    each = (
        fingerprints.fingerprint_unit(f, {"check_guess"})
        for f in fingerprints.split_into_units(code)
    )
    return fingerprints.union(each).tolist()


def who(pairs):
    return [(pair.student, pair.other) for pair in pairs]


def reference(course):
    return course.reference_file(course.stage("shapes")).read_text(encoding="utf-8")


def test_independent_solutions_are_not_reported(course, honest):
    assert similar_in(course, "shapes", honest) == []


def test_a_disguised_copy_is_shown_beside_its_source(course, honest):
    [pair] = similar_in(course, "shapes", honest | {"copier": disguised(honest["s7"])})
    assert (pair.stage, pair.student, pair.other, pair.group_size) == ("shapes", "copier", "s7", 2)
    assert pair.share > 0.9
    assert pair.function is None
    game = pair.passages[0]
    for side in (game.left, game.right):
        assert side[0].text.startswith("def shape_game():")
        assert not side[0].shared
        assert all(line.shared for line in side if "check_guess" in line.text)


@pytest.mark.parametrize("copiers", [1, 30])
def test_copies_of_the_reference_are_paired_with_it_alone(course, honest, copiers):
    copies = {f"c{n}": disguised(reference(course), n) for n in range(copiers)}
    pairs = similar_in(course, "shapes", honest | copies)
    assert sorted(who(pairs)) == sorted((copier, None) for copier in copies)


def test_two_students_are_enough(course, honest):
    both = {"a": honest["s1"], "b": disguised(honest["s1"])}
    assert who(similar_in(course, "shapes", both)) == [("a", "b")]


def test_a_group_gives_a_pair_for_each_member_and_crowds_out_no_other(course, honest, monkeypatch):
    monkeypatch.setattr(find, "_SHOWN_PAIRS", 2)
    ring = {f"ring{n}": honest["s1"] for n in range(7)}
    pairs = similar_in(course, "shapes", honest | ring | {"z": disguised(honest["s2"])})
    assert Counter(pair.group_size for pair in pairs) == {8: 7, 2: 1}
    assert sorted(pair.group_size for pair in pairs if pair.passages) == [2, 8]


def test_one_long_passage_counts_unless_many_have_it(course, honest):
    few = honest | {s: honest[s] + OWN_IDEA * 2 + OWN_IDEA.replace(",", "+") for s in ("s1", "s2")}
    assert who(similar_in(course, "shapes", few)) == [("s1", "s2")]
    everyone = {student: code + OWN_IDEA for student, code in honest.items()}
    assert similar_in(course, "shapes", everyone) == []


def test_short_functions_are_not_reported(course, honest):
    short = "\ndef ".join(honest["s1"].split("\ndef ")[:3])
    assert similar_in(course, "shapes", {"a": short, "b": short, "c": honest["s2"]}) == []


def test_starters_are_not_reported(course, honest):
    stage = course.stage("shapes")
    blank = "\n".join(starter_code(course, stage, name) for name in stage.exercise_names)
    assert similar_in(course, "shapes", honest | {"a": blank, "b": blank}) == []


@pytest.mark.slow
def test_the_lessons_code_is_not_reported(course, course_copy):
    both = {"a": OWN_IDEA, "b": OWN_IDEA, **{f"s{n}": "" for n in range(20)}}
    assert who(similar_in(course, "shapes", both)) == [("a", "b")]
    with (course_copy / "assignments/shapes/lesson.md").open("a", encoding="utf-8") as lesson:
        lesson.write(f"\n```text\noutput\n```\n\n```python{OWN_IDEA}```\n")
    assert similar_in(load_course(course_copy), "shapes", both) == []


def test_another_stages_exercises_are_not_compared(course):
    code = independent("warmer_colder", 1)
    assert similar_in(course, "warmer_colder", {"a": code, "b": code})
    assert similar_in(course, "shapes", {"a": code, "b": code}) == []


def test_source_is_fetched_again_only_for_the_pairs_shown(course, honest):
    codes, fetched = honest | {"copier": honest["s7"]}, Counter()

    def cells_of(student, stage):
        fetched[student] += 1
        return [Cell(1, OWN_IDEA, is_code=False), Cell(2, codes[student])]

    find.find_similar(course, [(student, "shapes") for student in codes], cells_of)
    assert fetched == Counter([*codes, "copier", "s7"])


def test_names_comments_layout_and_messages_leave_fingerprints_alone():
    chatty = OWN_IDEA.replace("    try:", '    print("""one\ntwo""")\n        try:')
    chatty = chatty.replace("\n    print", "\n        print").replace("start=3", "\nstart=3,\n")
    assert prints(disguised(OWN_IDEA)) == prints(chatty) == prints(OWN_IDEA) != []


def test_a_different_use_of_names_is_different_code():
    code = "def f(a, b, c):\n    a = a + b * b - c\n    return a + c"
    assert prints(code) != prints(code.replace("a = a", "a = c"))


def test_a_syntax_error_hides_no_later_function():
    assert set(prints("%pip install x\ndef f(:\n  x = [1, 'a\n" + OWN_IDEA)) >= set(
        prints(OWN_IDEA)
    )


PIECES = [
    "def f",
    "class A",
    "\n",
    "\n  ",
    "(",
    ")",
    ",",
    ":",
    '"',
    "'''",
    "\\",
    "#",
    "x",
    "\ud800",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=60).map("".join))
def test_any_text_is_read_and_each_token_has_its_line(code):
    for function in fingerprints.split_into_units(
        "def f():\n  " + code
    ) + fingerprints.split_into_units(code):
        fingerprints.fingerprint_unit(function, ())
        for token, line in zip(function.tokens, function.lines, strict=True):
            assert token == fingerprints.TEXT or token in function.source[line]
