"""A step's check passes on a game that is built just that far, and on any finished one."""

import pytest

from course_kit import run_as_cell
from grader_kit import edited, reference
from guesskit._util.errors import GuesskitError
from guesskit.course.lessons.step_checks import public_steps
from guesskit.course.load import load_course
from guesskit.course.mistakes import load_mistakes
from guesskit.course.pack import nearest_pack
from guesskit.student.step_checks import try_steps
from student.half_built import HALF_BUILT


def solved(course, game):
    return reference(course, course.exercise(game)[0].name).partition("if __name__")[0]


@pytest.mark.slow
@pytest.mark.parametrize("game", HALF_BUILT)
def test_each_step_passes_once_it_is_written_and_not_before(course, lesson, game):
    lesson(solved(course, game))
    count = len(HALF_BUILT[game]) + 1
    for step, code in enumerate(HALF_BUILT[game], start=1):
        said = lesson(f"{code}\ncheck({game!r}, step={step + 1})")
        assert f"✗ {game}   {step} of {count} steps" in said, said
        assert f"Fix step {step + 1}" in said


@pytest.mark.slow
@pytest.mark.parametrize("game", HALF_BUILT)
def test_every_finished_game_passes_every_step(course, lesson, game):
    folder = course.stage_file(course.exercise(game)[0], "alternatives")
    codes = [solved(course, game), *(path.read_text("utf-8") for path in folder.glob("*.py"))]
    assert len(codes) > 1
    for code in codes:
        lesson(code.partition("if __name__")[0], afresh=True)
        said = lesson(f"check({game!r}, step={len(HALF_BUILT[game]) + 1})")
        assert "Every step works" in said, said


FIRST_TURNS = [
    ("number_guessing_game", 1, "ask_for_guess([])", "input()", "as two integers"),
    ("number_guessing_game", 1, "random.randint(LOWEST, HIGHEST)", "42", "same secret"),
    ("number_guessing_game", 1, "ask_for_guess([])", "5", "without asking"),
    ("shape_game", 1, "print('Hi', input('Who are you? '))", "input()", "never prints that"),
    (
        "shape_game",
        2,
        'parse_guess(input("? ")), row',
        'row, list(input("? "))',
        "no `Marks:` line",
    ),
    ("guess_it_game", 1, "random.choice(all_codes())", "'1234'", "same secret"),
    ("guess_it_game", 1, "format_score(", "format_score(0, ", "TypeError"),
    ("solver_game", 1, "random_guess(all_codes())", "'?'", "such as `Guess: 1234`"),
]


@pytest.mark.slow
def test_a_wrong_first_turn_is_explained(course, lesson):
    for game, step, old, new, reason in FIRST_TURNS:
        code = edited(HALF_BUILT[game][step - 1], (old, new))
        said = lesson(f"{solved(course, game)}{code}\ncheck({game!r}, step={step})", afresh=True)
        assert f"Fix step {step}" in said and reason in " ".join(said.split()), said


@pytest.mark.slow
def test_a_step_names_the_mistake_and_can_be_stepped_through(course, lesson):
    stage, game, pack = course.stage("warmer_colder"), "number_guessing_game", nearest_pack()

    def report(code, name=game, last=4):
        namespace = {"__name__": "lesson", "_ih": ["", code]}
        run_as_cell(code, namespace)
        return try_steps(pack, pack.stage(stage.name), name, last, namespace)

    mistakes = {mistake.name: mistake for mistake in load_mistakes(course, stage)}
    for name in ("guess-stays-text", "every-win-also-loses", "game-hints-reversed"):
        assert report(mistakes[name].source).explanation == mistakes[name].explanation
    # This game has no endings and no hints yet, so it fails more rules than the known mistake.
    half = solved(course, game) + HALF_BUILT[game][1]
    found = report(edited(half, ("len(tried) < MAX", "len(tried) <= MAX")))
    assert found.explanation == mistakes["one-attempt-too-many"].explanation
    assert found.failure.trace.functions[0].name == game
    assert report(solved(course, game) + HALF_BUILT[game][0]).explanation == ""
    helper = edited(solved(course, game), ("return int(text)", "return text"))
    assert report(helper, "ask_for_guess").failure.trace.steps[-1].returns == '"12"'


def test_the_helper_is_checked_by_its_name(course, lesson):
    right = solved(course, "number_guessing_game")
    assert "not written yet" in lesson("check('ask_for_guess')")
    assert "3 of 3 steps" in lesson(f"{right}check('ask_for_guess')")
    for old, new, step, shown in [
        ("return int(text)", "return text", 1, 'returned  "12"'),
        ("not text.isdecimal()", "False", 2, "ValueError"),
        ("not is_valid_guess(int(text), guessed_numbers)", "False", 3, "returned  101"),
        ("return int(text)", "pass", 1, "called `input()` again"),
        ("return int(text)", "return guessed_numbers.append(1) or int(text)", 1, "changed its"),
    ]:
        said = lesson(f"{edited(right, (old, new))}check('ask_for_guess')")
        assert f"Fix step {step}" in said and shown in said, said


def test_a_step_that_cannot_be_checked_says_why(lesson):
    assert "not written yet" in lesson("check('shape_game', step=1)")
    for call, reason in [
        ("'shape_game', step=6", "steps 1 to 5"),
        ("'shape_game', step=0", "steps 1 to 5"),
        ("'narrow', step=1", "has no steps"),
        ("step=1", "name first"),
    ]:
        with pytest.raises(GuesskitError, match=reason):
            lesson(f"check({call})")


def test_a_step_may_use_only_public_checks(course_copy):
    course = load_course(course_copy)
    with pytest.raises(GuesskitError, match=r"steps.py, line \d+: students' checks.py has no"):
        public_steps(course, course.stage("solver"), "def test_asks_again(student): ...")
