"""A hidden rule's case reaches no student until the assignment is closed, and then it does."""

import html
import json
from dataclasses import replace

import pytest

from commands import contents, run_here
from course_kit import grade_all, make_course, notebook
from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import write
from guesskit.gradebook.scoring.scores import Scorer
from guesskit.instructor.export_feedback import export_feedback
from guesskit.instructor.export_grades import export_grades
from guesskit.instructor.folder import load_graded_course, open_folder
from guesskit.instructor.grade_class import grade
from guesskit.integrations.gradescope.results import results_json
from guesskit.results.hidden_cases import COMES_LATER, without_hidden_cases
from guesskit.results.records import (
    Doubt,
    Evidence,
    ExerciseResult,
    Repair,
    RepairedLine,
    RuleResult,
    SubmissionResult,
)

MARKER = "7331"
REFERENCE = 'def total(xs):\n    """The sum."""\n    return sum(xs)\n'
CHECKS = """
@exercise("total")
def test_one(student):
    '''It adds one number.'''
    student.total.agrees([([2],)])

@hidden
@exercise("total")
def test_secret(student):
    '''It adds other lists.'''
    student.total.add_note("It was tried on 7331.")
    student.total.agrees([([7331, 5, 1],)])

@exercise("total")
def test_two(student):
    '''It adds two numbers.'''
    student.total.agrees([([1, 2],)])
"""
# Each is by a made-up student, and would show the hidden case in its own way.
WORK = {
    "wrong": "def total(xs):\n    return sum(xs[:2])",
    "raises": "def total(xs):\n    assert not xs[2:], str(xs)\n    return sum(xs)",
    "opens": "def total(xs):\n    return open(f'{xs[0]}.txt') if xs[2:] else sum(xs)",
    "prints": "def total(xs):\n    print(xs)\n    return xs[0]",
    "traced": "def total(xs, seen=[]):\n    seen.append(xs)\n    return 0",
    "keeps": "def total(xs, seen=[]):\n    seen += xs\n    return seen if xs[1:] else xs[0]",
    "later": "def total(xs, seen=[]):\n    seen += xs\n    return seen if seen[3:] else sum(xs)",
}
SETTINGS = {"timezone": "UTC", "late": {"percent_per_day": 10}}


def write_course(folder, **settings):
    stage = {"due": "2020-01-01"}
    return make_course(folder, {"total": 3}, REFERENCE, CHECKS, stage=stage, **SETTINGS | settings)


def extension(due):
    return {"extensions": [{"student": "1", "stage": "one", "due": due}]}


def sent(out):
    """Export the feedback, and return all the text that students may be given, by file."""
    [made] = export_feedback(out)
    files = contents(made.path.name, made.path.read_bytes())
    files |= {path.name: path.read_bytes() for path in (out / "feedback").iterdir()}
    return {name: html.unescape(data.decode()) for name, data in files.items()}


def with_marker(out):
    return {name for name, text in sent(out).items() if MARKER in text}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    """A Canvas download, graded while one student has an extension."""
    folder = tmp_path_factory.mktemp("hidden")
    course = write_course(folder / "course", **extension("2999-01-01"))
    files = {f"{n}_{i}_9{i}_one.ipynb": notebook(c) for i, (n, c) in enumerate(WORK.items(), 1)}
    write(files, folder / "download")
    report = grade(course, folder / "download", folder / "out", workers=1, repairs=True).report
    return folder, report


@pytest.mark.slow
def test_the_case_is_withheld_while_an_extension_is_open(graded):
    folder, report = graded
    texts = sent(folder / "out")
    assert len(texts) == 2 * len(WORK) - 1  # The score of `opens` is held, so it has only a page.
    assert not with_marker(folder / "out")
    assert all(COMES_LATER in " ".join(texts[f"{n}.html"].split()) for n in range(1, 8))
    assert "total([2])" in texts["5.html"] and "Step through it" in texts["5.html"]
    assert "total([1, 2])" in texts["6.html"]
    assert "total([1, 2])" not in texts["7.html"]  # It fails only after the hidden call.
    [note] = report.withheld
    assert f"  {note}" in export_feedback(folder / "out")[0].lines()
    assert "7 students" in note and f"guesskit close {folder / 'out'} --stage one" in note
    results = json.loads((folder / "out/results.json").read_bytes())["submissions"]
    assert "total([7331, 5, 1])" in results[0]["exercises"][0]["message"]


@pytest.mark.slow
def test_closing_shows_the_case_and_can_be_undone(graded, capsys):
    folder, out = graded[0], graded[0] / "out"
    everything = set(sent(out))
    for undo in (["close", "out", "--reopen"], ["undo", "out", 3]):
        run_here("close", "out", cwd=folder)
        assert "one: It is closed by hand" in capsys.readouterr().out
        assert with_marker(out) == everything
        assert all("total([7331, 5, 1])" in text for text in sent(out).values())
        assert not any("You will see" in text for text in sent(out).values())
        run_here("close", "out", "--stage", "one", cwd=folder)
        assert "Nothing was changed." in capsys.readouterr().out
        run_here(*undo, cwd=folder)
        assert not with_marker(out)
    with pytest.raises(GuesskitError, match="no stage or assignment `two`"):
        run_here("close", "out", "--stage", "two", cwd=folder)


@pytest.mark.slow
def test_the_next_export_shows_the_case_once_all_time_has_passed(graded):
    folder, out = graded[0], graded[0] / "out"
    assert not with_marker(out)
    write_course(folder / "course", **extension("2020-02-01"))
    try:
        assert with_marker(out) == set(sent(out))
        with open_folder(out) as book:  # A part of the records may lack somebody's extension.
            course, people = load_graded_course(book, None), book.people()
            assert not Scorer(
                course, book.records(people[0].rows), people, book.blobs
            ).closed_stages
    finally:
        write_course(folder / "course", **extension("2999-01-01"))


@pytest.mark.slow
def test_an_extension_that_only_the_exported_worksheet_shows_keeps_the_case_back(tmp_path):
    course, out, sheet = write_course(tmp_path / "course"), tmp_path / "out", tmp_path / "sheet.csv"
    write(
        {"Ana Sample_1_assignsubmission_file/one.ipynb": notebook(WORK["wrong"])}, tmp_path / "in"
    )

    def download_worksheet(extension):
        sheet.write_text(
            "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (submission)\n"
            "Participant 1,Ana Sample,Submitted for grading,,3.00,2019-12-31 10:00\n"
            f"Participant 2,Bo Example,No submission{extension},,3.00,-\n"
        )

    download_worksheet("")
    grade(course, tmp_path / "in", out, roster=sheet, workers=1)
    assert with_marker(out)
    for year, is_closed in ((2999, False), (2020, True)):
        download_worksheet(f" - Extension granted until: 1 February {year} 5:00 PM")
        export_grades("Moodle", out, sheet)
        assert bool(with_marker(out)) == is_closed


@pytest.mark.slow
def test_a_failure_that_a_hidden_rule_shares_stays_public(tmp_path):
    checks = CHECKS.replace("student.total.agrees([([2],)])", "shared(student)")
    checks = checks.replace("student.total.agrees([([7331, 5, 1],)])", "shared(student)")
    checks += "\ndef shared(s):\n    s.total.once(1, lambda: s.total.agrees([([4],)]))\n"
    course = make_course(tmp_path, {"total": 3}, REFERENCE, checks)
    result = grade_all(course, {"a": "def total(xs): return 3"})["a"]["total"]
    assert [rule.hidden for rule in result.rules] == [False, True, False]
    assert without_hidden_cases(result).evidence.call == "total([4])"


PUBLIC = RuleResult("Public.", "failed", 0, 1, evidence=Evidence("f(1)"))
SECRET = RuleResult("Hidden.", "failed", 0, 1, hidden=True, evidence=Evidence("f(7331)"))
LINE = RepairedLine(1, 2, "return x", "cell 1, line 2", remark="it does not handle an empty `x`")


def failed(*rules, shown=0, **fields):
    fields = {"mistake": "slip", "explanation": "A slip.", "repair": Repair([LINE], [])} | fields
    return ExerciseResult(
        "f", "failed", 0, 2, evidence=rules[shown].evidence, rules=[*rules], **fields
    )


def test_nothing_explains_a_failure_that_only_a_hidden_rule_shows():
    doubts = [Doubt("call_lacks", {"what": "the file `7331`"})]
    shown = without_hidden_cases(failed(SECRET, doubts=doubts))
    rule, held = replace(SECRET, evidence=None), [Doubt("undecided")]
    assert shown == ExerciseResult(
        "f", "failed", 0, 2, notes=[COMES_LATER], rules=[rule], doubts=held
    )


def test_a_public_case_takes_the_place_of_a_hidden_one():
    hangs = replace(SECRET, status="timeout")
    for result in (failed(SECRET, PUBLIC), failed(PUBLIC, hangs, shown=1), failed(PUBLIC, SECRET)):
        shown = without_hidden_cases(result)
        assert (shown.evidence.call, shown.explanation) == ("f(1)", "A slip.")
        assert shown.repair.lines == [LINE] and MARKER not in repr(shown)
    assert not without_hidden_cases(failed(SECRET, PUBLIC, mistake="seen-it")).explanation
    two_lines = without_hidden_cases(failed(PUBLIC, SECRET, repair=Repair([LINE, LINE], [])))
    assert two_lines.repair.lines == [replace(LINE, remark="")] * 2
    assert without_hidden_cases(failed(PUBLIC)) == failed(PUBLIC)


@pytest.mark.parametrize("setting", ["after_published", "after_due_date", "hidden", "visible"])
def test_gradescope_shows_the_case_when_its_option_says(setting, tmp_path):
    [stage] = write_course(tmp_path).graded_stages
    after = replace(PUBLIC, evidence=Evidence("f(2) gave 7331", is_hidden=True))
    result = SubmissionResult("a", "one", "one.ipynb", [failed(SECRET, after, repair=None)])
    tests = results_json([stage], [result], setting)["tests"]
    assert [test["visibility"] for test in tests if MARKER in test["output"]] == [setting]
