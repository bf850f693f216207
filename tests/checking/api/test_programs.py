"""Whole programs, and rules about the source."""

from textwrap import dedent

import pytest

from course_kit import grade_all, lost, make_course
from grader_kit import edited
from guesskit.reports.plain_text import exercise_text

PROGRAM = dedent("""
    import argparse, sys
    parser = argparse.ArgumentParser()
    parser.add_argument("--out")
    options = parser.parse_args()
    total = sum(int(line) for line in sys.stdin)
    print("Total:", total)
    if options.out:
        with open(options.out, "a") as file:
            file.write(f"{total}\\n")
    sys.exit(total < 0)
""")
CHECKS = """
    @exercise("add")
    def test_sum(student, reference):
        "sum"
        run = student.add.run().types(1, 3).asks().ends_input().prints("Total:", 4).exits(0)
        run.never_prints("Error")
        assert run.reply.split() == reference.add.run().types(4).ends_input().reply.split()

    @exercise("add")
    def test_status(student):
        "status"
        student.add.run().types(-2).ends_input().exits(1)
        student.add.run("--what").prints("usage").exits(2)

    @exercise("add")
    def test_file(student, tmp_path):
        "file"
        student.add.run("--out", tmp_path / "log.txt").types(1).types(2).ends_input()
        assert (tmp_path / "log.txt").read_text() == "3\\n"
"""
BUGS = {
    ('"Total:", total', '"Total:", total + 0.5'): ({"sum"}, "is not in what it prints here"),
    ('"Total:", total', '"Total:", -total'): ({"sum"}, "got       Total: -4\n      expected  4"),
    ("sys.exit(total < 0)", ""): ({"status"}, "exit status 1, not 0"),
    ("sys.exit(total < 0)", "sys.exit(0)"): ({"status"}, "| Total: -2\n    > | [It ends.]"),
    ("sys.exit(total < 0)", "sys.exit(1 / 0)"): ({"sum", "status", "file"}, "ZeroDivisionError"),
    ("if options.out:", "if not options:"): ({"file"}, "should write the file `log.txt`"),
    ("if options.out:", "if options.out"): ({"add"}, "Python cannot read this line"),
}


@pytest.mark.slow
def test_a_program_runs_as_python_runs_it(tmp_path):
    stage = {"notebook": None, "file": "add.py"}
    course = make_course(tmp_path, {"add": 3}, PROGRAM, CHECKS, stage=stage)
    in_main = (
        "def main():" + PROGRAM.replace("\n", "\n    ") + "\nif __name__ == '__main__': main()"
    )
    right = {"in main": in_main, "old log": (PROGRAM, {"log.txt": b"9\n"})}
    graded = grade_all(course, {bug: edited(PROGRAM, bug) for bug in BUGS} | right)
    assert [lost(graded[name]) for name in right] == [set(), set()]
    for bug, (rules, words) in BUGS.items():
        assert lost(graded[bug]) == rules
        assert words in exercise_text(graded[bug]["add"])
        assert not graded[bug]["add"].needs_review


RIGHT = 'def f(xs):\n    "Add."\n    return xs[0] + f(xs[1:]) if xs else 0\n'
SOURCES = {
    RIGHT + "for n in range(3): print(sorted([f([n])]))": set(),
    'def go(xs): return xs and go(xs[1:])\ndef f(xs):\n    "sorted, for"\n    return go(xs)': set(),
    'def f(xs):\n "."\n def go(n): return n and go(n - 1)\n sorted = go(1)\n return sorted': set(),
    "def f(xs):\n    # Add.\n    return xs and f(xs[1:])": {"docstring"},
    'def f(xs):\n    "."\n    return sum(xs)  # f(xs)': {"recursion"},
    'def f(xs):\n    "."\n    return [f(x) for x in xs]': {"no loop"},
    "def g(xs):\n    while xs: pass\n" + RIGHT.replace("xs[0]", "g(xs)"): {"no loop"},
    "order = sorted\n" + RIGHT.replace("xs[0]", "order(xs)"): {"no sorting"},
    RIGHT.replace("xs[0]", "xs.sort()"): {"no sorting"},
    "def f(xs):\n    for x in xs: pass\n" + RIGHT: set(),
}


@pytest.fixture(scope="module")
def by_source(tmp_path_factory):
    rules = {"recursion": "must_recurse()", "no loop": "must_not_loop()"}
    rules |= {"docstring": "must_have_docstring()", "no sorting": "must_not_use('sorted', 'sort')"}
    checks = "".join(
        f'@exercise("f")\ndef test_{number}(source):\n    "{title}"\n    source("f").{call}\n'
        for number, (title, call) in enumerate(rules.items())
    )
    course = make_course(tmp_path_factory.mktemp("source"), {"f": 4}, RIGHT, checks)
    return grade_all(course, {code: code for code in SOURCES})


@pytest.mark.parametrize("code", SOURCES)
def test_a_rule_about_the_source(by_source, code):
    assert lost(by_source[code]) == SOURCES[code]
