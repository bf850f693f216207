"""One copied function, or copied top-level code, in work that is otherwise different."""

import textwrap
from dataclasses import asdict
from pathlib import Path

import pytest

from guesskit.instructor.folder import open_folder
from guesskit.instructor.reporting import stored_pairs
from guesskit.intake.readers import read_work
from guesskit.program.cells import Cell
from guesskit.similarity import fingerprints
from guesskit.similarity.find import find_similar
from guesskit.similarity.records import SimilarPair
from reports import made_up_code as made_up
from reports.made_up_code import disguised, independent, similar_in, with_game_of

GAMES = Path(__file__).with_name("games.txt").read_text(encoding="utf-8").split("# ---\n")[1:]


def honest(stage, size):
    return {f"s{number}": independent(stage, number) for number in range(size)}


def who(pairs):
    return {frozenset((pair.student, pair.other)) for pair in pairs}


def as_top_level(code):
    """With the game's body, which is the last function's, outside any function."""
    rest, _, game = code.rpartition("\ndef ")
    return f"{rest}\n{textwrap.dedent(game.partition(':')[2])}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "game"), [("shapes", "shape_game"), ("warmer_colder", "number_guessing_game")]
)
def test_copied_games_are_found_named_and_shown_first(course, stage, game):
    codes = honest(stage, 200)
    for n in range(10):
        codes[f"c{n}"] = disguised(with_game_of(codes[f"s{n}"], independent(stage, f"own {n}")), n)
    pairs = similar_in(course, stage, codes)
    assert who(pairs) <= {frozenset((f"c{n}", f"s{n}")) for n in range(10)}
    assert len(pairs) >= 8
    assert {pair.function for pair in pairs} - {None} == {game}
    assert all(0 < pair.share < pair.function_share == 1 for pair in pairs if pair.function)
    for pair in pairs:
        assert pair.passages[0].left[0].text.startswith(f"def {game}(")
        assert pair.passages[0].right[0].text.startswith(f"def {game}(")


def test_a_game_passed_round_a_few_students_links_them_all(course):
    codes = honest("warmer_colder", 30)
    codes |= {f"s{n}": disguised(with_game_of(codes["s0"], codes[f"s{n}"]), n) for n in range(1, 4)}
    pairs = similar_in(course, "warmer_colder", codes)
    assert set().union(*who(pairs)) == {"s0", "s1", "s2", "s3"}


def test_games_in_other_styles_are_paired_with_their_copies_alone(course):
    codes = honest("warmer_colder", 20)
    hosts = [code.partition("def number_guessing_game")[0] for code in codes.values()]
    for n, game in enumerate(GAMES):
        codes[f"s{n}"] = hosts[n] + game
    assert similar_in(course, "warmer_colder", codes) == []
    for n, game in enumerate(GAMES):
        codes[f"s{n + 10}"] = hosts[n + 10] + disguised(game, n, reorder=False)
    copies = {frozenset((f"s{n}", f"s{n + 10}")) for n in range(len(GAMES))}
    assert who(similar_in(course, "warmer_colder", codes)) == copies


def test_a_game_that_many_wrote_alike_is_not_reported(course):
    codes = honest("shapes", 80)
    codes |= {f"s{n}": with_game_of(codes["s0"], codes[f"s{n}"]) for n in range(40)}
    assert [pair for pair in similar_in(course, "shapes", codes) if pair.function] == []


def test_the_references_game_is_paired_with_the_reference(course):
    reference = course.reference_file(course.stage("shapes")).read_text(encoding="utf-8")
    game = made_up.longest_part(reference)[0]
    codes = honest("shapes", 30)
    codes["s3"] = disguised(with_game_of(game, codes["s3"]))
    [pair] = similar_in(course, "shapes", codes)
    assert (pair.student, pair.other, pair.function) == ("s3", None, "shape_game")


def test_a_game_moved_out_of_its_function_is_found(course):
    codes = honest("shapes", 40)
    codes["copier"] = as_top_level(with_game_of(codes["s1"], independent("shapes", "own")))
    [pair] = similar_in(course, "shapes", codes)
    assert who([pair]) == {frozenset(("copier", "s1"))}
    first = pair.passages[0]
    assert {first.left[0].text[:4] == "def ", first.right[0].text[:4] == "def "} == {True, False}


def test_programs_written_from_the_rules_are_not_reported(course):
    for stage, codes in made_up.written().items():
        assert similar_in(course, stage, codes) == []


@pytest.mark.parametrize("change", [disguised, made_up.edited])
def test_a_copy_of_a_script_with_no_functions_is_found(course, change):
    codes = made_up.written()["warmer_colder"]
    assert "def " not in codes["p01"]
    codes["copier"] = change(codes["p01"], reorder=False)
    [pair] = similar_in(course, "warmer_colder", codes)
    assert (pair.student, pair.other) == ("copier", "p01")
    assert any(line.shared and "while" in line.text for line in pair.passages[0].right)


def test_untouched_notebooks_are_not_reported(course):
    for stage in course.graded_stages:
        notebook = course.folder / "notebooks" / stage.notebook
        cells = {"a": read_work(notebook.name, notebook.read_bytes()).cells}
        cells |= {"b": cells["a"], **{f"s{n}": [Cell(0, "")] for n in range(20)}}
        submissions = [(student, stage.name) for student in cells]
        assert find_similar(course, submissions, lambda who, _, cells=cells: cells[who]) == []


def test_top_level_code_is_what_lies_outside_definitions_and_imports():
    code = "import os\nx = 1\nasync def f():\n    return 2\nwhile x:\n    x -= 1"
    function, top_level = fingerprints.split_into_units(code)
    assert (function.name, function.tokens) == ("f", ["return", "2"])
    assert (top_level.name, top_level.source) == ("", ["x = 1", "while x:", "    x -= 1"])


def test_a_pair_stored_with_or_without_its_function_is_read_back(tmp_path):
    pair = SimilarPair("shapes", "a", "b\udc80", 0.4, function="play", function_share=1)
    older = {name: value for name, value in asdict(pair).items() if "function" not in name}
    with open_folder(tmp_path, create=True) as book:
        book.set_meta("similar shapes", ["", [asdict(pair), older]])
        assert stored_pairs(book, "shapes") == [pair, SimilarPair("shapes", "a", "b\udc80", 0.4)]
