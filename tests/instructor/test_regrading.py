"""`regrade` notices all that a grade depends on, and holds a score that an upgrade lowers."""

import hashlib
from dataclasses import replace

import pytest

from guesskit.gradebook import fingerprint as prints
from guesskit.instructor.result_cache import hold_lowered_scores
from guesskit.results.records import ExerciseResult
from instructor.made_up import write_folder
from instructor.test_joined_files import CHECKS, make_course

EVERY = {"ps1a", "ps1b", "ps2"}


def fingerprints(course):
    return {stage.name: prints.fingerprint(course, stage) for stage in course.graded_stages}


@pytest.mark.parametrize(
    ("line", "path", "changed"),
    [
        ("", "conftest.py", EVERY),
        ("", "root_helpers/values.py", EVERY),
        ("", "assignments/conftest.py", EVERY),
        ("", "assignments/ps2/conftest.py", {"ps2"}),
        ("", "assignments/ps2/hidden_files/key.txt", {"ps2"}),
        ("", "reference_solution/ps2/tools.py", {"ps2"}),
        ("", "assignments/ps1/files/data.txt", {"ps1a", "ps1b"}),
        ("", "assignments/ps1a/given.py", {"ps1a", "ps1b"}),
        ("from guesskit.given import (\n    ps1a,\n)", "assignments/ps1a/given.py", EVERY),
        ("import json; import guesskit.given.ps1a", "assignments/ps1a/given.py", EVERY),
        ("import importlib", "assignments/ps1a/given.py", EVERY),
        ("HERE = __file__", "assignments/ps1a/files/data.txt", EVERY),
        ('"""\nfrom ps1a we know"""', "assignments/ps1a/given.py", {"ps1a", "ps1b"}),
        ("", "assignments/ps2/hints.yaml", set()),
        ("", "a_hand_in.py", set()),
    ],
)
def test_a_change_to_a_file_outdates_the_stages_that_may_use_it(tmp_path, line, path, changed):
    files = {
        "conftest.py": "from root_helpers import values",
        "assignments/ps2/checks.py": f"{CHECKS.format('square')}\n{line}\n",
    }
    course = make_course(tmp_path, files=files)
    before = fingerprints(course)
    write_folder(course.folder, {path: "# new"})
    after = fingerprints(course)
    assert {name for name in before if before[name] != after[name]} == changed
    stages = course.graded_stages
    assert {
        s.name for s in stages if not prints.matches_course(before[s.name], course, s)
    } == changed


def test_another_version_of_a_package_is_noticed_but_outdates_nothing(tmp_path, monkeypatch):
    course = make_course(tmp_path)
    (installed := tmp_path / "site/madeup-1.0.dist-info").mkdir(parents=True)
    monkeypatch.syspath_prepend(installed.parent)
    before = fingerprints(course)["ps2"]
    installed.rename(installed.with_name("madeup-1.1.dist-info"))
    assert fingerprints(course)["ps2"] != before
    assert prints.matches_course(before, course, course.stage("ps2"))
    assert prints.matches_release(before)


def test_data_is_read_once_while_it_stays_the_same(tmp_path, monkeypatch):
    course = make_course(tmp_path, files={"assignments/ps2/files/data.bin": b"1234"})
    read, file_digest = [], hashlib.file_digest
    monkeypatch.setattr(prints, "_JUST_WRITTEN", -1)
    monkeypatch.setattr(
        hashlib, "file_digest", lambda f, kind: read.append(f.name) or file_digest(f, kind)
    )
    assert fingerprints(course) == fingerprints(course)
    assert sum(name.endswith("data.bin") for name in read) == 1


def test_a_fall_stays_held_through_regrades_until_the_score_is_back(tmp_path):
    ours, theirs = fingerprints(make_course(tmp_path))["ps2"], "course release rest"

    def regraded(score, under, old, points=4):
        return hold_lowered_scores([ExerciseResult("f", "failed", score, points)], under, old)

    def held(results):
        return [doubt.facts for doubt in results[0].doubts if results[0].needs_review]

    full = [ExerciseResult("f", "passed", 4, 4)]
    assert held(regraded(3, ours, full)) == held(regraded(2, theirs, full, points=2)) == []
    fallen = regraded(3, theirs, full)
    assert held(regraded(3, None, full)) == held(fallen) and not held(regraded(3, "", full))
    for under in (ours, ""):
        assert held(regraded(1, under, fallen)) == held(fallen) == [{"was": 4, "now": 3}]
    assert held(regraded(2, theirs, fallen)) == [{"was": 4, "now": 2}]
    assert held(regraded(4, ours, fallen)) == []
    assert held(regraded(3, theirs, [replace(full[0], name="g")])) == []
