"""The calls of a notebook, on a namespace that stands in for its kernel."""

from grader_kit import reference
from guesskit.course.pack import load_pack
from guesskit.student.debugging import record_call
from guesskit.student.saved_notebook import notebook_stage


def test_a_lesson_that_was_reset_away_does_not_decide_the_stage(course):
    pack = load_pack(course.folder / "notebooks/course_pack")
    namespace = {"__name__": "lesson"}
    exec(reference(course, "guess_it"), namespace)
    namespace["_ih"] = ["", reference(course, "shapes"), reference(course, "guess_it")]
    assert notebook_stage(pack, namespace, False, lambda stage: []).name == "guess_it"


def test_a_game_is_played_while_it_is_stepped_through(monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: f"{prompt} 42")
    namespace = {"entries": []}
    exec("def game():\n    entries.append(input('Guess?'))", namespace)
    _, ending = record_call(namespace["game"], (), {})
    assert (namespace["entries"], ending) == (["Guess? 42"], "")
