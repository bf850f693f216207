from dataclasses import field, fields, make_dataclass, replace
from pathlib import Path

import pytest

import guesskit
from guesskit.course.load import load_course
from guesskit.gradebook import fingerprint as fingerprints
from guesskit.gradebook.fingerprint import course_digest, digest_files, fingerprint

PACKAGE = Path(guesskit.__file__).parent


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "changed"),
    [
        ("assignments/shapes/checks.py", "\n", "\n\n", {"shapes"}),
        ("reference_solution/shapes.py", "\n", "\n\n", {"shapes"}),
        ("assignments/shapes/lesson.md", "\n", "\n\n", set()),
        ("course.yaml", "max_warnings: 3", "max_warnings: 2", {"shapes"}),
        ("course.yaml", "narrow, points: 3", "narrow, points: 4", {"warmer_colder"}),
        ("course.yaml", "seed: ", "timezone: UTC\nseed: ", set()),
        ("course.yaml", "seed: ", "seed: 1", {"warmer_colder", "shapes", "guess_it", "solver"}),
    ],
)
def test_a_change_to_the_course_touches_only_its_stages(
    course, course_copy, file, old, new, changed
):
    path = course_copy / file
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    edited = load_course(course_copy)
    pairs = zip(course.graded_stages, edited.graded_stages, strict=True)
    assert {a.name for a, b in pairs if fingerprint(course, a) != fingerprint(edited, b)} == changed


def test_the_release_is_a_digest_of_every_module(course):
    modules = list(PACKAGE.rglob("*.py"))
    assert Path(fingerprints.__file__) in modules and PACKAGE / "checks.py" in modules
    release = fingerprint(course, course.graded_stages[0]).split()[1]
    assert digest_files(PACKAGE, modules).startswith(release)


def test_each_file_that_cannot_affect_a_grade_is_one_that_a_course_may_have(course):
    in_course = {path.name for path in course.folder.glob("assignments/*/*")}
    modules = (path for path in PACKAGE.rglob("*.py") if path != Path(fingerprints.__file__))
    source = "".join(path.read_text("utf-8") for path in modules)
    assert {name for name in fingerprints._NOT_GRADING - in_course if name not in source} == set()


def test_a_release_may_add_and_reorder_settings(course):
    limits = replace(course.settings.limits, call_seconds=5, memory_mb=200)
    reordered = [(f.name, f.type, field(default=f.default)) for f in reversed(fields(limits))]
    later = make_dataclass("Later", [("new", int, field(default=1)), *reordered])(**vars(limits))
    stage = course.graded_stages[0]
    today, then = (course_digest(course.with_settings(limits=x), stage) for x in (limits, later))
    assert today == then != course_digest(course, stage)
