"""One bug costs points once."""

import json
import marshal
import threading
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from grader_kit import edited, grade, reference
from guesskit.checking.api.cases import Cases
from guesskit.checking.grade import open_grader
from guesskit.checking.reference.answers import LiveReference
from guesskit.checking.reference.lender import LentHelpers
from guesskit.course.lessons.starters import starter_code
from guesskit.course.load import load_course
from guesskit.course.locate import pack_folder
from guesskit.course.pack import load_pack
from guesskit.runtime import protocol
from guesskit.sandbox.launcher import Launcher

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("shared_grader")]

WRAPS = ("elif distance == 1:", "elif distance in (1, 4):")


def lost(results):
    return {name for name, result in results.items() if result.score < result.max_score}


def test_a_wrong_helper_costs_only_its_own_points(course):
    results = grade(course, "shapes", edited(reference(course, "shapes"), WRAPS))
    assert lost(results) == {"check_guess"}
    assert results["check_guess"].mistake == "ends-wrap-round"
    assert "passes with `check_guess` put right" in results["shape_game"].notes[0]


def test_a_helpers_helper_is_named_as_the_cause(course):
    code = edited(reference(course, "shapes"), ("return position", "return position + 1"))
    results = grade(course, "shapes", code)
    assert lost(results) == {"find_position"}
    assert "`find_position`" in results["shape_game"].notes[0]
    assert "`check_guess`" not in results["shape_game"].notes[0]


def test_a_games_own_bug_is_still_charged_and_named(course):
    silent = ('The order was", " ".join(secret_arrangement))', '")')
    results = grade(course, "shapes", edited(reference(course, "shapes"), WRAPS, silent))
    assert lost(results) == {"check_guess", "shape_game"}
    assert results["shape_game"].mistake == "loss-keeps-the-order"


def test_a_lent_helper_can_draw_the_secret(course):
    repeats = "def random_arrangement():\n    return random.choices(SHAPES, k=5)"
    assert lost(grade(course, "shapes", reference(course, "shapes"), repeats)) == {
        "random_arrangement"
    }


def test_a_helper_is_lent_in_the_globals_form(course):
    path = course.stage_file(course.stage("shapes"), "alternatives") / "global_state.py"
    wrong = "def check_guess():\n    return ['wrong'] * 5"
    assert lost(grade(course, "shapes", path.read_text("utf-8"), wrong)) == {"check_guess"}


def test_a_helper_is_lent_to_statements_outside_functions(course):
    code = edited(
        reference(course, "guess_it"), ("random.choice(all_codes())", "random.choice(CODES)")
    )
    wrong = "def all_codes():\n    return [1, 2]\nCODES = all_codes()"
    assert lost(grade(course, "guess_it", code, wrong)) == {"all_codes"}


def test_a_blank_function_earns_nothing_by_lending(course):
    stage = course.stage("warmer_colder")
    narrow = "def narrow(c, g, p, hint):\n    return [s for s in c if get_hint(g, p, s) == hint]"
    starters = [starter_code(course, stage, name) for name in stage.exercise_names]
    results = grade(course, "warmer_colder", *starters, narrow)
    assert {name for name, result in results.items() if result.score} == {"narrow"}
    assert results["get_hint"].status == "missing"


def test_a_pack_lends_nothing_and_says_what_to_fix_first(course):
    pack = load_pack(pack_folder(course.folder))
    results = grade(pack, "shapes", edited(reference(course, "shapes"), WRAPS))
    assert results["check_guess"].mistake == "ends-wrap-round"
    assert (results["shape_game"].status, results["shape_game"].mistake) == ("failed", None)
    assert "Fix that first" in results["shape_game"].notes[0]
    assert not any(rule.hidden for result in results.values() for rule in result.rules)


def test_a_lent_helper_cannot_keep_the_grader_busy(impatient):
    greedy = "def best_guess(candidates, codes):\n    while True:\n"
    greedy += "        codes = codes + ['1234']\n        expected_remaining('1234', codes * 9000)"
    limits = replace(impatient.settings.limits, rule_seconds=2)
    course = replace(impatient, settings=replace(impatient.settings, limits=limits))
    results = grade(course, "solver", greedy, only=["best_guess"])
    assert results["best_guess"].score == 0


def test_answers_sent_ahead_are_the_helpers_own_and_none_of_the_exercise(course):
    stage = course.stage("warmer_colder")
    cases = Cases([([1, 9], 2, 8, "Warmer")])
    batch = protocol.pack(protocol.CallBatch("narrow", cases.packed, 4))
    helper, exercise = (course.exercise(name)[1] for name in ("get_hint", "narrow"))
    with closing(LiveReference(course, stage, Launcher)) as reference_answers:
        [lent] = LentHelpers(exercise, [(reference_answers.lender, helper)], [batch]).helpers
    sent = {marshal.loads(call): marshal.loads(value) for call, value in lent.answers.items()}
    assert sent == {(2, 8, 1): "Warmer", (2, 8, 9): "Colder"}


def test_a_helper_is_lent_alike_without_fork(course):
    code = edited(reference(course, "shapes"), WRAPS)
    only = ["find_position", "check_guess", "possible_arrangements", "shape_game"]
    spawned, forked = (grade(course, "shapes", code, only=only, fork=f) for f in (False, True))
    assert spawned == forked
    assert lost(spawned) == {"check_guess"}


def test_code_that_suits_its_own_wrong_helper_keeps_its_points(course):
    own = """
        def get_hint(guess, previous_guess, secret_number):
            gain = abs(previous_guess - secret_number) - abs(guess - secret_number)
            return (gain > 0) - (gain < 0)
        def narrow(candidates, guess, previous_guess, hint):
            sign = {"Warmer": 1, "Colder": -1, "Same Distance": 0}[hint]
            return [n for n in candidates if get_hint(guess, previous_guess, n) == sign]
    """
    results = grade(course, "warmer_colder", own, only=["get_hint", "narrow"])
    assert lost(results) == {"get_hint"}
    assert not results["narrow"].notes


def test_an_outdated_pack_does_not_change_which_mistake_is_named(course, course_copy):
    recorded = "notebooks/course_pack/shapes/recorded.json"
    data = json.loads((course.folder / recorded).read_bytes())
    behaviours = [mistake["behaviour"] for mistake in data["mistakes"]]
    for mistake, other in zip(data["mistakes"], behaviours[1:], strict=False):
        mistake["behaviour"] = other
    (course_copy / recorded).parent.mkdir(parents=True)
    (course_copy / recorded).write_text(json.dumps(data), encoding="utf-8")
    code = edited(reference(course, "shapes"), WRAPS)
    results = grade(load_course(course_copy), "shapes", code, only=["check_guess"])
    assert results["check_guess"].mistake == "ends-wrap-round"


def test_only_the_stage_in_hand_keeps_processes_for_its_reference(course):
    own_task = f"self/task/{threading.get_native_id()}"

    def children(task=own_task):
        return set(Path(f"/proc/{task}/children").read_text().split())

    def running_zygotes(maker):
        zygotes = children(f"{maker}/task/{maker}")
        return [pid for pid in zygotes if Path(f"/proc/{pid}/cmdline").read_bytes()]

    stages = [course.stage(name) for name in ("warmer_colder", "shapes", "guess_it")]

    before = children()
    with open_grader(course, stages=stages) as grader:
        counts = []
        for stage in [*stages, stages[0]]:
            exercise = stage.exercises[0]
            assert grader.passes(stage, exercise, reference(course, stage.name))
            [maker] = children() - before
            counts.append(len(running_zygotes(maker)))
    assert max(counts) == 2  # the students', and one reference's
    assert children() == before
