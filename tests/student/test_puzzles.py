"""A solution's lines can be put back in order, where the pack has solutions."""

import ast
import zipfile
from contextlib import suppress
from itertools import permutations

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.course.lessons.starters import load_solution
from guesskit.course.pack import load_pack
from guesskit.program.statements import read_cell
from guesskit.student.puzzles import make_puzzle
from learner import command


def puzzle_of(folder, name):
    return make_puzzle(load_solution(load_pack(folder / "course_pack"), name).code)


def test_each_puzzle_is_its_solution_out_of_order(course, folder):
    pack, made = load_pack(folder / "course_pack"), 0
    for name in (name for stage in course.graded_stages for name in stage.exercise_names):
        code = load_solution(pack, name).code
        if puzzle := make_puzzle(code):
            made += 1
            assert puzzle.order != sorted(puzzle.order)
            again = "\n".join(piece.text for piece in puzzle.arranged(puzzle.order))
            meanings = [[s.meaning for s in read_cell(text)[0]] for text in (again, code)]
            assert meanings[0] == meanings[1] and ast.parse(again).body
    assert made > 20


@pytest.mark.slow
def test_an_order_is_judged_by_what_it_does(folder, lesson):
    first, second, *rest = puzzle_of(folder, "get_hint").order
    lesson("def get_hint(a, b, c):\n    return 'mine'")

    def tried(*order):
        return lesson(f"puzzle('get_hint', {' '.join(map(str, order))!r})")

    assert "Lines to place" in tried() and "Your order" not in tried()
    assert "Right so far" in tried(first, second)
    assert f"right down to line {first}" in tried(first, rest[0])
    assert "Right so far" in tried(second) and "Right so far" in tried(second, first, rest[2])
    assert f"right down to line {rest[2]}" in tried(second, first, rest[2], rest[1])
    assert "✓ Solved" in tried(first, second, *rest)
    assert "✓ Solved" in tried(second, first, *rest)
    assert "cannot read this order" in tried(rest[1], first, second, rest[0], *rest[2:])
    wrong = tried(first, second, rest[0], rest[3], rest[2], rest[1], rest[4])
    assert "✗ Not yet" in wrong and 'expected  "' in wrong
    assert lesson("print(get_hint(1, 2, 3))") == "mine\n"
    for order, reason in [((1, 1), "twice"), ((99,), "no line 99"), (("a",), "only the lines")]:
        with pytest.raises(GuesskitError, match=reason):
            tried(*order)


def test_the_search_reaches_every_order_that_python_can_read():
    lines = ["a = 1", "if x:", "    a += 1", "elif y:", "    a += 2", "else:", "    a += 3"]
    puzzle = make_puzzle("def f(x, y):\n" + "".join(f"    {line}\n" for line in lines))

    def is_readable(order):
        with suppress(SyntaxError):
            return ast.parse("\n".join(piece.text for piece in puzzle.arranged(order)))

    for first in puzzle.order[:2]:
        others = permutations(number for number in puzzle.order if number != first)
        readable = [order for rest in others if is_readable(order := [first, *rest])]
        assert sorted(puzzle.completions([first])) == sorted(readable) != []


def test_the_solution_is_the_first_way_to_finish_its_own_start(course, folder):
    for name in (name for stage in course.graded_stages for name in stage.exercise_names):
        if puzzle := puzzle_of(folder, name):
            assert next(puzzle.completions(puzzle.order[:1])) == puzzle.order


def test_it_is_offered_after_the_last_hint_and_only_with_solutions(folder, lesson):
    assert ["puzzle(" in lesson("hint('narrow')") for _ in range(3)] == [False, False, True]
    assert "too short" in lesson("puzzle('format_score')")
    assert "puzzle(" not in lesson("hint('format_score')\n" * 3)
    (folder / "course_pack/warmer_colder/solutions.json").unlink()
    assert "puzzle(" not in lesson("hint('narrow')")
    assert "no puzzles" in lesson("puzzle('narrow')")


@pytest.mark.slow
def test_an_instructor_can_put_the_solutions_in_a_release(course, tmp_path, capsys):
    options = "--course", course.folder / "examples/recursion", "--out", tmp_path / "a.zip"
    status, said = command(capsys, "release", "--solutions", *options)
    assert status == 0 and "any student can read" in said
    with zipfile.ZipFile(tmp_path / "a.zip") as bundle:
        found = [name.partition("/")[2] for name in bundle.namelist() if "solutions" in name]
    assert found == ["course_pack/recursion/solutions.json"]
