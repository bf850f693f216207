"""solution() shows the reference to self-learners, and only when they are ready for it."""

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import released_files, solutions_json
from guesskit.course.load import load_course
from learner import HELPER, RIGHT_HINT

REFERENCE_LINE = "previous_distance = abs(previous_guess - secret_number)"


@pytest.fixture(autouse=True)
def no_script(monkeypatch):
    """As in a notebook. Else the pack that is nearest to pytest itself would be used."""
    monkeypatch.delattr("__main__.__file__", raising=False)


def shown(capsys, code):
    exec(f"from guesskit import hint, solution\n{code}", {"__name__": "lesson"})
    return capsys.readouterr().out


@pytest.mark.slow
def test_it_waits_for_a_pass_or_for_anyway(folder, capsys):
    wrong = "def get_hint(a, b, c):\n    return 'Warmer'\n"
    for code in ("", wrong):
        said = shown(capsys, f"{code}solution('get_hint')")
        assert "anyway=True" in said and REFERENCE_LINE not in said
    said = shown(capsys, f"{wrong}solution('get_hint', anyway=True)")
    assert REFERENCE_LINE in said and "Yours passes" not in said
    said = shown(capsys, f"{HELPER}{RIGHT_HINT}solution(get_hint)")
    assert REFERENCE_LINE in said and "distances get names" in said and "Yours passes" in said


def test_a_game_comes_with_its_helper(folder, capsys):
    assert "def ask_for_guess" in shown(capsys, "solution('number_guessing_game', anyway=True)")


@pytest.mark.slow
def test_a_class_gets_none(course, folder, capsys):
    files = released_files(course, course.settings.stages)
    assert not [name for name, text in files.items() if REFERENCE_LINE in text]
    for path in folder.rglob("solutions.json"):
        assert path.relative_to(folder).as_posix() not in files
        path.unlink()
    assert "no solutions to show" in shown(capsys, "solution('get_hint', anyway=True)")
    assert "solution(" not in shown(capsys, "hint('get_hint')\n" * 3)


def test_every_exercise_of_this_course_has_a_note(course):
    assert not [s.name for s in course.graded_stages if '"why": ""' in solutions_json(course, s)]


def test_notes_are_optional_but_must_make_sense(course_copy):
    course = load_course(course_copy)
    stage = course.stage("shapes")
    path = course.stage_file(stage, "notes.yaml")
    for text, reason in [("\nchek_guess: a", "line 2.*Did you mean"), ("shape_game: [a]", "text")]:
        path.write_text(text, encoding="utf-8")
        with pytest.raises(GuesskitError, match=reason):
            solutions_json(course, stage)
    path.unlink()
    assert solutions_json(course, stage).count('"why": ""') == len(stage.exercises)
