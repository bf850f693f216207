"""The seven examples, each with made-up hand-ins that were written from its lesson alone."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from course_kit import grade_all, notebook
from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from guesskit.instructor.grade_class import grade
from learner import command

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
NAMES = ["hangman", "bank", "weather", "searching", "recipe", "recursion", "coins"]


@pytest.mark.parametrize("name", NAMES)
def test_each_hand_in_loses_what_its_label_says(name, tmp_path):
    course = load_course(EXAMPLES / name)
    [stage] = course.graded_stages
    checks = course.stage_file(stage, "checks.py")
    assert not checks.exists() or len(checks.read_text(encoding="utf-8").splitlines()) < 60
    labels = yaml.safe_load((course.folder / "hand_ins/labels.yaml").read_bytes())
    skip = shutil.ignore_patterns("labels.yaml")
    shutil.copytree(course.folder / "hand_ins", tmp_path / "class", ignore=skip)
    results = grade(course, tmp_path / "class", tmp_path / "out", workers=1).report.results
    automatic = {r.student: [e for e in r.exercises if not e.by_hand] for r in results}
    found = {s: [e.name for e in own if e.score < e.max_score] for s, own in automatic.items()}
    assert found == labels
    assert [] in found.values()
    assert any(found.values())
    assert {r.provisional for r in results} == {bool(stage.of_kind("written"))}


def test_a_written_answer_waits_for_its_mark(tmp_path, capsys):
    course = load_course(EXAMPLES / "searching")
    cells = json.loads(notebook_json(course, course.graded_stages[0]))["cells"]
    texts = ["md:" * (c["cell_type"] != "code") + "".join(c["source"]) for c in cells]
    at = next(i for i, text in enumerate(texts) if "Your answer" in text)
    texts = [
        t.replace("needs = ...", 'needs = "(B)"').replace("looks = ...", "looks = 9") for t in texts
    ]
    work = {
        "in_place": [
            *texts[:at],
            "md:When it is <b>unsorted</b>.",
            "md:Or short.",
            *texts[at + 1 :],
        ],
        "under_the_question": [*texts[: at - 1], texts[at - 1] + "\n\nUnsorted.", *texts[at:]],
        "none": texts,
        "unclear": [text.replace('"(B)"', '"b, I think"') for text in texts],
    }
    for student, own in work.items():
        (tmp_path / "class" / student).mkdir(parents=True)
        (tmp_path / "class" / student / "x.ipynb").write_text(notebook(*own), encoding="utf-8")
    out = tmp_path / "out"

    def results():
        found = json.loads((out / "results.json").read_bytes())["submissions"]
        return {result["student"]: result for result in found}

    grade(course, tmp_path / "class", out, workers=1)
    answers = {student: r["exercises"][2]["answer"] for student, r in results().items()}
    assert answers["in_place"] == "When it is <b>unsorted</b>.\n\nOr short."
    assert answers["under_the_question"].endswith("Unsorted.")
    assert answers["none"] == ""
    assert "&lt;b&gt;unsorted" in (out / "feedback/in_place.html").read_text(encoding="utf-8")
    assert [d["code"] for d in results()["unclear"]["exercises"][0]["doubts"]] == ["unclear_answer"]
    assert not any(result["final"] for result in results().values())

    for student in ("in_place", "none"):
        assert command(capsys, "adjust", out, student, "--accept")[0] == 0
    assert [results()[student]["final"] for student in ("in_place", "none")] == [False, True]
    command(capsys, "adjust", out, "in_place", "--exercise", "when_linear", "--score", "2.5")
    assert [results()["in_place"][key] for key in ("final", "score", "max_score")] == [True, 3.5, 5]


def test_no_key_is_released(tmp_path, capsys):
    command(capsys, "release", "--course", EXAMPLES / "searching", "--out", tmp_path / "r.zip")
    shutil.unpack_archive(tmp_path / "r.zip", tmp_path)
    [work] = tmp_path.glob("*/searching.ipynb")
    assert "replies" not in (work.parent / "course_pack/searching/recorded.json").read_text("utf-8")
    said = {}
    for choice in "abz":
        text = work.read_text(encoding="utf-8").replace("needs = ...", f"needs = '{choice}'")
        (work.parent / "try.ipynb").write_text(text, encoding="utf-8")
        said[choice] = command(capsys, "check", work.parent / "try.ipynb")[1]
    assert said["a"] == said["b"] != said["z"]
    assert "should be from: a, b, c" in said["z"]


def test_extra_credit_is_no_part_of_the_maximum(tmp_path):
    course = load_course(EXAMPLES / "recipe")
    shutil.copytree(course.folder / "reference_solution", tmp_path / "class" / "made-up")
    [result] = grade(course, tmp_path / "class", tmp_path / "out").report.results
    assert (result.score, result.max_score, course.graded_stages[0].points) == (4, 3, 3)


def test_the_references_module_never_stands_in(tmp_path):
    course = load_course(EXAMPLES / "bank")
    folder = tmp_path / "class" / "made-up"
    folder.mkdir(parents=True)
    code = "from bank import Account\ndef transfer(a, b, n):\n    a.withdraw(n)\n    b.deposit(n)"
    (folder / "mine.py").write_text(code, encoding="utf-8")
    [result] = grade(course, tmp_path / "class", tmp_path / "out").report.results
    assert (result.score, result.provisional) == (0, True)


def test_deleting_a_line_drops_a_question_or_a_written_answer(tmp_path, capsys):
    own = shutil.copytree(EXAMPLES / "searching", tmp_path / "own")
    lines = (own / "course.yaml").read_text(encoding="utf-8").splitlines(keepends=True)
    (own / "course.yaml").write_text("".join(lines[:-2]), encoding="utf-8")
    status, said = command(capsys, "build", "--course", own)
    assert (status, said.count("so it is not graded")) == (0, 2)
    (own / "hand_ins/labels.yaml").unlink()
    results = grade(load_course(own), own / "hand_ins", tmp_path / "out", workers=1).report.results
    assert {(result.max_score, result.provisional) for result in results} == {(1, False)}


def test_what_may_fail_through_a_class_is_held(tmp_path):
    course = load_course(EXAMPLES / "bank")
    code = (course.folder / "reference_solution/bank.py").read_text(encoding="utf-8")
    graded = grade_all(course, {"one bug": code.replace("balance -=", "balance +=")})["one bug"]
    assert [doubt.code for doubt in graded["transfer"].doubts] == ["unlent_helper"]
