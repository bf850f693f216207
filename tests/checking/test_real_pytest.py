"""Checks do what pytest's manual says, and the same by each of the three ways in."""

from textwrap import dedent
from xml.etree import ElementTree

import pytest

from commands import run
from course_kit import check_in_memory, grade_all, lost, make_course, release
from grader_kit import edited
from guesskit._util.errors import GuesskitError
from guesskit.instructor.grade_class import grade
from guesskit.reports.plain_text import exercise_text

pytestmark = pytest.mark.slow

REFERENCE = dedent("""
    def root(number):
        if number < 0:
            raise ValueError("it is negative")
        return number ** 0.5
    def table(): return {"a": 1}
    def again():
        rounds = 1
        while input("Play again? (y/n) ") == "y":
            rounds += 1
        print(rounds, "rounds")
""")
CONFTEST = """
    import pytest

    @pytest.fixture
    def square(): return 9

    @pytest.fixture(scope="session")
    def made(student): return student.table()

    @pytest.fixture
    def secret_case(): return 7654321
"""
CHECKS = """
    SECRET_KEY = [1234567]
    SECRET_KEY.append(2345678)
    hush = hidden

    @exercise("root")
    @pytest.mark.parametrize("n", [*range(9), pytest.param(3456789, marks=hidden)])
    def test_many(student, n):
        "many"
        assert student.root(n * n) == pytest.approx(n)

    @exercise("root")
    def test_raises(student, square):
        "raises"
        with pytest.raises(ValueError, match="negative"):
            student.root(-square)

    @exercise("root")
    @pytest.mark.skip(reason="not yet")
    def test_marked(student):
        "marked"

    @exercise("root")
    def test_skipped_inside(student):
        "skipped inside"
        pytest.skip("never")

    @exercise("table")
    class TestTable:
        secret_limit = 4567890

        def test_equal(self, made):
            "equal"
            assert made == {"a": 1}

        def test_may_skip(self, made):
            "may skip"
            if "b" in made:
                pytest.skip("it has a b")

        @hidden
        def test_secret_method(self, made, secret_case):
            "hidden method"
            assert len(made) < min(secret_case, self.secret_limit)

    @hush
    @exercise("table")
    class TestSecretClass:
        def test_secret_one(self, made):
            "hidden class"
            assert made["a"] not in SECRET_KEY

    @exercise("again")
    def test_again(student):
        "again"
        assert "2 rounds" in student.again.play(["y", "n"]).last
"""
BUGS = {
    "wrong root": ("** 0.5", "/ 2"),
    "wrong message": ("it is negative", "bad"),
    "fixture raises": ('{"a": 1}', "1 / 0"),
    "skipped for one": ('{"a": 1}', '{"a": 1, "b": 2}'),
}


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder, exercises = tmp_path_factory.mktemp("pytest"), {"root": 10, "table": 4, "again": 1}
    return make_course(folder, exercises, REFERENCE, CHECKS, {"conftest.py": CONFTEST})


@pytest.fixture(scope="module")
def graded(own):
    hand_ins = {name: edited(REFERENCE, bug) for name, bug in BUGS.items()}
    return grade_all(own, {**hand_ins, "right": REFERENCE})


def test_one_function_is_one_rule_and_a_skipped_one_leaves_the_total(graded):
    root = graded["wrong root"]["root"]
    assert [(rule.title, rule.score, rule.max_score) for rule in root.rules] == [
        ("many", 0, 5),
        ("raises", 5, 5),
    ]
    assert root.skipped == ["test_marked", "test_skipped_inside"]
    assert sum(result.score for result in graded["right"].values()) == 15


def test_a_bare_assert_and_a_wrong_message_are_put_into_words(graded):
    assert "root(1)\n      returned  0.5\n      expected  about 1" in exercise_text(
        graded["wrong root"]["root"]
    )
    said = exercise_text(graded["wrong message"]["root"])
    assert "raised  ValueError: bad" in said
    assert "message should match 'negative'" in said
    assert 'The key "b" should not be there.' in exercise_text(graded["skipped for one"]["table"])


def test_a_fixture_that_raises_and_a_skip_cost_only_that_student(graded):
    table = graded["fixture raises"]["table"]
    assert (table.score, table.needs_review) == (0, False)
    assert "ZeroDivisionError" in exercise_text(table)
    assert lost(graded["skipped for one"]) == {"equal", "may skip"}


def test_nothing_hidden_is_released_and_check_agrees(own, graded, tmp_path):
    pack = release(own, tmp_path)
    text = "".join(
        p.read_text(encoding="utf-8") for p in tmp_path.rglob("*.*") if p.suffix != ".pyc"
    )
    assert "secret" not in text.lower()
    assert not [n for n in (1234567, 2345678, 3456789, 4567890, 7654321) if str(n) in text]
    for name, bug in BUGS.items():
        public = {title for title in lost(graded[name]) if not title.startswith("hidden")}
        assert lost(check_in_memory(pack, edited(REFERENCE, bug))) == public


def test_plain_pytest_agrees_without_a_conftest_of_ours(own, graded, tmp_path):
    (tmp_path / "work.py").write_text(
        edited(REFERENCE, BUGS["wrong message"], BUGS["fixture raises"]), "utf-8"
    )
    options = ["--submission", tmp_path / "work.py", "--junitxml", tmp_path / "report.xml"]
    run("pytest", "assignments", *options, "-p", "no:cacheprovider", cwd=own.folder, status=1)
    cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    failed = [c for c in cases if c.find("failure") is not None or c.find("error") is not None]
    titles = {case.findall("properties/property")[1].get("value") for case in failed}
    assert titles == lost(graded["wrong message"]) | lost(graded["fixture raises"])


def test_a_hidden_case_that_cannot_be_taken_out_stops_the_release(tmp_path):
    checks = """
        hush = hidden
        @exercise("f")
        @pytest.mark.parametrize("n", [1, pytest.param(2, marks=hush)])
        def test_f(student, n):
            "f"
            assert student.f(n) == n
    """
    course = make_course(tmp_path, {"f": 1}, "def f(n): return n", checks)
    with pytest.raises(GuesskitError, match=r"checks.py, line 5: the hidden cases of `test_f`"):
        release(course, tmp_path / "out")


def test_a_check_that_the_reference_fails_stops_grading(tmp_path):
    checks = """
        @exercise("f")
        def test_fine(student):
            "f"
            assert student.f() == 1

        @hidden
        @exercise("f")
        def test_broken(student):
            "f"
            assert student.f() == 2
    """
    course = make_course(tmp_path / "course", {"f": 1}, "def f(): return 1", checks)
    (tmp_path / "class").mkdir()
    (tmp_path / "class" / "made-up.py").write_text("def f(): return 2", encoding="utf-8")
    with pytest.raises(GuesskitError, match=r"line 9: the reference fails `test_broken`"):
        grade(course, tmp_path / "class", tmp_path / "out")
    assert not (tmp_path / "out" / "results.json").exists()


def test_a_missing_package_stops_grading(tmp_path):
    checks = '@exercise("f")\ndef test_f(student):\n    "f"\n    assert student.f()'
    course = make_course(
        tmp_path, {"f": 1}, "def f(): return 1", checks, packages=["yaml", "no-such-thing>=2"]
    )
    with pytest.raises(GuesskitError, match=r'pip install "no-such-thing>=2"$'):
        grade_all(course, {})


@pytest.mark.parametrize(
    ("mark", "line", "words"),
    [
        ("@exercise", "assert student.f()", 'line 3: TypeError: write @exercise\\("name"\\)'),
        ('@exercise("f")', "assert open(__file__[:-9] + 'key.txt')", "only for students"),
        ('@exercise("f")', "assert student.f() == one", "NameError(.|\\n)*line 6 of checks.py"),
    ],
)
def test_a_slip_in_a_check_stops_the_release(tmp_path, mark, line, words):
    checks = f'{mark}\ndef test_f(student):\n    "f"\n    {line}\n'
    checks += '@exercise("f")\ndef test_other(student):\n    "f"\n    assert student.f()'
    course = make_course(tmp_path, {"f": 1}, "def f(): return 1", checks, {"key.txt": "1"})
    with pytest.raises(GuesskitError, match=words):
        release(course, tmp_path / "out")
