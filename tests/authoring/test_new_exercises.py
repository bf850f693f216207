"""Follow docs/writing-exercises.md to the letter, and begin in the other ways that it lists."""

import re
import shlex
import shutil

import pytest

from commands import run
from course_kit import notebook
from grader_kit import grade, reference
from guesskit._util.errors import GuesskitError
from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from learner import command, sources, type_in

pytestmark = pytest.mark.slow

STARTER = "...  # Replace the three dots with your code."


def follow_the_page(course, folder):
    """Write the files that the page shows. Returns them, and its commands."""
    page = (course.folder / "docs" / "writing-exercises.md").read_text(encoding="utf-8")
    steps = re.findall(r"`([\w/]+\.\w+)`:\n\n(`{3,})\w+\n(.*?)^\2$", page, re.S | re.M)
    files = {name: text for name, _, text in steps if name != "equivalent.yaml"}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return files, re.search(r"```sh\n(.*?)```", page, re.S)[1].splitlines()


def test_the_page_gives_a_course_with_a_mistake_and_hints(course, tmp_path):
    files, commands = follow_the_page(course, tmp_path / "own")
    example = course.folder / "examples" / "recursion"
    shown = {name: text for name, text in files.items() if (example / name).exists()}
    assert len(shown) == 4
    assert shown == {name: (example / name).read_text(encoding="utf-8") for name in shown}
    for line in commands:
        run(*shlex.split(line), cwd=tmp_path / "own")

    shutil.unpack_archive(tmp_path / "own" / "recursion.zip", tmp_path / "student")
    [work] = (tmp_path / "student").glob("*/recursion.ipynb")
    wrong = "def digit_sum(n):\n    return n if n < 11 else digit_sum(n // 10) + n % 10"
    type_in(work, "def digit_sum", wrong.replace(":\n", ':\n    "Add."\n'))
    said = run("guesskit", "check", work.name, cwd=work.parent, status=1)
    assert "digit_sum(10)" in said
    assert "it has two digits" in said
    (work.parent / "ask.py").write_text("from guesskit import hint\nhint('digit_sum')", "utf-8")
    assert "472 % 10" in run("ask", cwd=work.parent)


@pytest.fixture
def empty(tmp_path, capsys, monkeypatch):
    assert command(capsys, "init", "--empty", tmp_path / "own")[0] == 0
    monkeypatch.chdir(tmp_path / "own")
    return tmp_path / "own"


def test_init_empty_gives_a_course_that_works_under_any_title(empty, capsys):
    settings = (empty / "course.yaml").read_text(encoding="utf-8")
    (empty / "course.yaml").write_text(settings.replace("My course", "Über"), encoding="utf-8")
    assert command(capsys, "release")[0] == 0
    shutil.unpack_archive(empty / "über.zip", empty.parent / "student")
    [work] = (empty.parent / "student").glob("*/first.ipynb")
    type_in(work, "def mean", "from statistics import fmean\ndef mean(xs): return fmean(xs)")
    status, said = command(capsys, "check", work)
    assert (status, "3 of 3 points" in said) == (0, True)


def test_a_lesson_may_be_a_notebook(empty, capsys):
    (empty / "assignments/first/lesson.md").unlink()
    latex, lesson = (
        r"md:$\frac{{a}}{#b}$ is worth {{ points('mean') }}.",
        empty / "assignments/first/lesson.ipynb",
    )
    lesson.write_text(notebook(latex, '{{ starter("mean") }}', 'f"{{1}}"'), encoding="utf-8")
    assert command(capsys, "build")[0] == 0
    text, starter, code = sources(empty / "notebooks/first.ipynb")
    assert (text, code) == (r"$\frac{{a}}{#b}$ is worth 3.", 'f"{{1}}"')
    assert starter.endswith(STARTER)

    solution = (empty / "reference_solution/first.py").read_text(encoding="utf-8")
    lesson.write_text(notebook("md:Write it.", solution), encoding="utf-8")
    status, said = command(capsys, "build")
    assert (status, "lesson.ipynb, cell 2: this is the solution of `mean`" in said) == (2, True)


@pytest.mark.parametrize("line", ["", "      - {name: get_hint, points: 4, dropped: true}\n"])
def test_one_line_drops_an_exercise(course_copy, line):
    path = course_copy / "course.yaml"
    text = path.read_text(encoding="utf-8").replace("      - {name: get_hint, points: 4}\n", line)
    path.write_text(text, encoding="utf-8")
    changed = load_course(course_copy)
    stage = changed.stage("warmer_colder")
    assert stage.points == 16
    assert "def get_hint(" in notebook_json(changed, stage)
    code = reference(changed, "warmer_colder") + "\ndef get_hint(*_): return 'Warmer'"
    results = grade(changed, "warmer_colder", code)
    assert "get_hint" not in results
    assert sum(result.score for result in results.values()) == 16


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("    notebook: first.ipynb\n", "", "line 7: the stage `first` does not say what students"),
        ("notebook: first.ipynb", "file: ../first.py", "line 9: `file` should be a file name"),
        ("points: 3}", "points: 3}\n      - {name: why, points: 1}", "write `kind: written`"),
        ("points: 3}", "points: 3, kind: essay}", "line 11: `kind` should be 'function'"),
        ("stages:", "packages: [a b]\nstages:", "line 6: `a b` should be a package's name"),
    ],
)
def test_a_refusal_names_the_line_and_the_fix(empty, old, new, words):
    path = empty / "course.yaml"
    path.write_text(path.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(GuesskitError, match=re.escape(words)):
        load_course(empty)
