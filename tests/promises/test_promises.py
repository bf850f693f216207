"""What each recorded release offered and wrote still works. See make_fixture.py.

These tests use only the `guesskit` command and the public names, so they outlive any rewrite.
Every student is made up.
"""

import csv
import json
import shutil
import sqlite3
import subprocess
import sys
import zipfile
from collections import Counter
from contextlib import closing

import pytest

from command_server import run_module
from guesskit.arena.rules import CodeGame, peg_score
from promises.make_fixture import HERE, LESSON, SCRIPT, TERM

pytestmark = pytest.mark.slow

RELEASES = sorted(path.parent for path in HERE.glob("releases/*/term.zip"))
RIGHT, WRONG = "if distance > previous_distance:", "return LOWEST <= guess < HIGHEST"
GRADE = ["grade", "submissions.zip", "--roster", "gradebook.csv"]
LEARNERS = pytest.mark.parametrize("lesson", [f"notebooks/{LESSON}", f"scripts/{SCRIPT}"])


def python(*arguments, cwd, status=0):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, capture_output=True, encoding="utf-8", stdin=subprocess.DEVNULL
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout


def guesskit(*arguments, cwd, status=0):
    done = run_module("guesskit", *arguments, cwd=cwd)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout


def read(path):
    return json.loads(path.read_bytes())


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture
def moved_term(release, tmp_path):
    """Extract the release's files untouched, so that the paths that they record lead nowhere."""
    with zipfile.ZipFile(release / "term.zip") as archive:
        archive.extractall(tmp_path)
    return tmp_path.resolve()


@pytest.fixture
def term(moved_term):
    """Extract the release's files, as if it had written them here."""
    old, new = TERM.as_posix(), moved_term.as_posix()
    with closing(sqlite3.connect(moved_term / "results/gradebook.sqlite")) as book, book:
        for table in ("facts", "entries"):
            book.execute(f"UPDATE {table} SET data = replace(data, ?, ?)", [old, new])
    record = moved_term / "scripts/course_pack/received.json"
    record.write_text(record.read_text("utf-8").replace(old, new), "utf-8")
    return moved_term


def test_the_first_release_is_recorded():
    assert "1a29f66" in [path.name for path in RELEASES]


# Commands and names


@pytest.fixture(
    scope="module",
    params=sorted(HERE.glob("releases/*/surface.json")),
    ids=lambda path: path.parent.name,
)
def surfaces(request, tmp_path_factory):
    """Return the old public surface and today's, which is listed outside any course."""
    old = request.param
    new = python(HERE / "surface.py", old, cwd=tmp_path_factory.mktemp("nowhere"))
    return read(old), json.loads(new)


def takes_as_much(old, new):
    return (
        new["takes_value"] == old["takes_value"]
        and new["required"] <= old["required"]
        and new["repeats"] >= old["repeats"]
        and (not new["choices"] or set() < set(old["choices"]) <= set(new["choices"]))
    )


def test_every_command_argument_and_flag_remains(surfaces):
    before, now = (surface["commands"] for surface in surfaces)
    assert before.keys() - now.keys() == set()
    for command, old in before.items():
        new = now[command]
        assert old["flags"].keys() - new["flags"].keys() == set(), command
        for flag, about in new["flags"].items():
            if flag in old["flags"]:
                assert takes_as_much(old["flags"][flag], about), (command, flag)
            else:
                assert not about["required"], (command, flag)
        count = len(old["arguments"])
        assert len(new["arguments"]) >= count, command
        assert all(map(takes_as_much, old["arguments"], new["arguments"])), command
        assert not any(added["required"] for added in new["arguments"][count:]), command


def test_every_public_name_and_parameter_remains(surfaces):
    before, now = (surface["names"] for surface in surfaces)
    # Only `import *` from the plugin is documented, and only pytest calls what that brings.
    before = {n: old for n, old in before.items() if not n.startswith("guesskit.pytest_plugin:")}
    assert before.keys() - now.keys() == set()
    for name, old in before.items():
        if old is None:
            continue
        assert now[name] is not None, name
        new = {p["name"]: {**p, "place": place} for place, p in enumerate(now[name])}
        for place, parameter in enumerate(old):
            same = new.pop(parameter["name"], None)
            assert same, (name, parameter)
            assert same["required"] <= parameter["required"], (name, parameter)
            if parameter["kind"] == "KEYWORD_ONLY":
                assert same["kind"] in ("KEYWORD_ONLY", "POSITIONAL_OR_KEYWORD"), (name, parameter)
            else:
                assert same["kind"] == parameter["kind"], (name, parameter)
                assert same["place"] == place or same["kind"] == "VAR_KEYWORD", (name, parameter)
        assert not any(added["required"] for added in new.values()), name


# A graded folder


def grades(results):
    """Return the numbers and manual changes by student and stage, without any wording."""
    fields = "score", "max_score", "late_days", "late_penalty"
    return {
        (row["student"], row["stage"]): {
            **{field: row[field] for field in fields},
            "exercises": {e["name"]: (e["score"], e["max_score"]) for e in row["exercises"]},
            "manual": {
                m["exercise"]: (m["score"], m["comment"], m["automatic"]) for m in row["manual"]
            },
        }
        for row in results["submissions"]
    }


def final(results):
    return {(row["student"], row["stage"]) for row in results["submissions"] if row["final"]}


def fields(value, path=""):
    if isinstance(value, dict):
        return {path}.union(*(fields(inner, f"{path}.{key}") for key, inner in value.items()))
    if isinstance(value, list):
        return {path}.union(*(fields(inner, f"{path}[]") for inner in value))
    return {path}


def assert_keeps(old, new):
    assert grades(new) == grades(old)
    assert final(old) - final(new) == set()
    assert [row["student"] for row in new["missing"]] == [row["student"] for row in old["missing"]]
    assert fields(old) - fields(new) == set()


def upload(term):
    options = ["--column", "Games", "--out", "upload.csv"]
    guesskit("export", "canvas", "results", "gradebook.csv", *options, cwd=term)
    return (term / "upload.csv").read_bytes()


def uploaded_scores(data):
    return {row["ID"]: row["Games (42)"] for row in csv.DictReader(data.decode().splitlines())}


def stored_upload(term):
    """Return the upload that the release wrote, without the rows in which it set no grade."""
    lines = (term / "results/canvas-upload.csv").read_bytes().splitlines(keepends=True)
    return b"".join(line for line in lines if not line.rstrip().endswith(b","))


def test_it_exports_the_same_upload(term):
    old = stored_upload(term)
    assert upload(term) == old


def test_it_can_be_adjusted(term):
    path = term / "results/results.json"
    old = read(path)
    guesskit("adjust", "results", "1003", "--score", "7", "--comment", "Seen.", cwd=term)
    guesskit("adjust", "results", "1005", "--accept", cwd=term)
    guesskit("adjust", "results", "1010", "--undo", cwd=term)
    new, expected = read(path), grades(old)
    scored, undone = expected["1003", "warmer_colder"], expected["1010", "warmer_colder"]
    scored |= {"score": 7, "manual": {None: (7, "Seen.", scored["score"])}}
    undone |= {"score": undone["manual"][None][2], "manual": {}}
    assert grades(new) == expected
    assert final(new) >= final(old) | {("1005", "warmer_colder")}
    assert float(uploaded_scores(upload(term))["1003"]) == 7


@pytest.mark.parametrize("place", ["term", "moved_term"])
def test_grading_it_again_keeps_every_score_and_decision(release, place, request):
    term = request.getfixturevalue(place)
    old = read(term / "results/results.json")
    old_upload = uploaded_scores((term / "results/canvas-upload.csv").read_bytes())
    (term / "results/results.json").unlink()
    course = ["--course", "course"] if place == "moved_term" else []
    guesskit(*GRADE, "--out", "results", *course, cwd=term)
    assert_keeps(old, read(term / "results/results.json"))
    written = {student: score for student, score in old_upload.items() if score}
    assert written.items() <= uploaded_scores(upload(term)).items()


KILLED_AT = """
import os, sqlite3, sys
from guesskit.cli import main

connect, statement = sqlite3.connect, sys.argv.pop(1)

def doomed(*arguments, **options):
    db = connect(*arguments, **options)
    db.execute("PRAGMA cache_size = 1")  # so that half of the change is in the file
    db.set_trace_callback(lambda sql: sql.startswith(statement) and os._exit(9))
    return db

sqlite3.connect = doomed
main()
"""


def contents(path):
    with closing(sqlite3.connect(path)) as book:
        return list(book.iterdump())


def test_a_killed_upgrade_loses_nothing_and_a_finished_one_keeps_a_copy(term):
    book = term / "results/gradebook.sqlite"
    before, old_upload = contents(book), stored_upload(term)
    for statement in ("CREATE INDEX", "INSERT INTO decisions", "DELETE FROM facts"):
        python("-c", KILLED_AT, statement, "report", "results", cwd=term, status=9)
        assert book.with_suffix(".sqlite-journal").exists() and contents(book) == before
    assert upload(term) == old_upload
    assert contents(book.with_suffix(".v1.sqlite")) == before


def test_its_history_has_the_code_and_asks_for_the_download(term):
    story = guesskit("history", "results", "1010", "--files", "work", cwd=term)
    assert "For the files, grade" in story and "submissions.zip again" in story
    assert "def get_hint" in (term / "work/warmer_colder-1/code.py").read_text("utf-8")


def test_it_exports_without_its_course(moved_term):
    old = stored_upload(moved_term)
    shutil.rmtree(moved_term / "course")
    assert upload(moved_term) == old


# A course


def test_the_course_builds_and_grades(term):
    shutil.rmtree(term / "course/notebooks")
    guesskit("build", cwd=term / "course")
    assert (term / "course/notebooks" / LESSON).is_file()
    guesskit(*GRADE, "--out", "fresh", "--course", "course", "--no-repairs", cwd=term)
    assert_keeps(read(term / "results-before-adjusting.json"), read(term / "fresh/results.json"))


# A student's folder


def code_of(lesson):
    if lesson.suffix == ".py":
        return lesson.read_text("utf-8")
    return "\n".join("".join(cell["source"]) for cell in read(lesson)["cells"])


def marks(folder):
    """Return the marks that `status` shows for the lesson's five exercises."""
    [line] = [x for x in guesskit("status", cwd=folder).splitlines() if "Warmer or colder" in x]
    return "".join(mark for mark in line if mark in "✓✗○?")


@LEARNERS
def test_check_status_and_reset(term, lesson):
    lesson = term / lesson
    assert "is_valid_guess(100, " in guesskit("check", lesson.name, cwd=lesson.parent, status=1)
    assert marks(lesson.parent) == "✓○✗○○"
    guesskit("reset", "is_valid_guess", cwd=lesson.parent)
    assert RIGHT in code_of(lesson)
    assert WRONG not in code_of(lesson)
    assert "def is_valid_guess(" in code_of(lesson)
    backups = (lesson.parent / "course_pack/backups").rglob(f"*{lesson.suffix}")
    assert any(WRONG in code_of(backup) for backup in backups)


@LEARNERS
def test_update_keeps_the_answers(term, lesson):
    lesson = term / lesson
    guesskit("update", cwd=lesson.parent)
    assert RIGHT in code_of(lesson)
    assert WRONG in code_of(lesson)
    # The notebooks follow the bundled course, in which `is_valid_guess` is the second exercise.
    assert marks(lesson.parent) == ("✓✗○○○" if lesson.suffix == ".ipynb" else "✓○✗○○")


def test_check_and_hint_read_the_old_pack(term):
    folder = term / "scripts"
    # A hint that only this pack has, so that the bundled one cannot stand in for it.
    hints = read(path := folder / "course_pack/warmer_colder/hints.json")
    hints["is_valid_guess"][0] = "A nudge from the old pack."
    path.write_text(json.dumps(hints), "utf-8")
    ending = """
hint("is_valid_guess")
print("passing:", ready("get_hint"), ready("is_valid_guess"))
"""
    (folder / SCRIPT).write_text(code_of(folder / SCRIPT) + ending, "utf-8")
    printed = python(SCRIPT, cwd=folder)
    assert "is_valid_guess(100, " in printed
    assert "A nudge from the old pack." in printed
    assert "passing: True False" in printed


# A strategy's tree


def test_the_tree_plays_and_solve_still_writes_it(moved_term):
    """No command or public name loads a tree, so this reads it as docs/arena.md says to."""
    tree, old = read(moved_term / "tree.json"), read(moved_term / "solve.json")
    needed = Counter()
    for secret in CodeGame(3, "123456", repeats=True).codes():
        node = tree
        needed[secret] += 1
        while node["guess"] != secret:
            node = node["next"]["{},{}".format(*peg_score(node["guess"], secret))]
            needed[secret] += 1
    assert needed.total() == old["total"]
    game = ["--game", "mastermind", "--length", "3", "--strategy", "minimax"]
    new = json.loads(guesskit("solve", *game, "--tree", "new.json", "--json", cwd=moved_term))
    assert {key: new[key] for key in old} == old
    assert read(moved_term / "new.json") == tree
