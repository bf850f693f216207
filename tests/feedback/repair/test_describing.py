"""Any edit of any code can be described, in the student's own words and with valid source."""

import ast
import random
import re

import pytest

from guesskit.feedback.repair.block_edits import DraftEditor
from guesskit.feedback.repair.borrowing import BorrowedLines, align
from guesskit.feedback.repair.draft import Line, apply, draft_of, size_of, text_of
from guesskit.feedback.repair.remarks import remark_on_change
from guesskit.feedback.repair.report import describe_repair
from guesskit.feedback.repair.solutions import Solutions
from guesskit.feedback.repair.student_code import StudentCode
from guesskit.feedback.repair.variables import with_private_names
from guesskit.program.cells import Cell
from guesskit.program.program import read_program

ODD = '''\
import functools

@functools.cache
def größe(wörter, grenze=3):
    """Count them.

    else: this is no code.
    """
    n = 0; m = "é" * (grenze +
                      1)  # two statements
    for wort in wörter:
        if len(wort) > grenze: n += 1
        elif f"{wort!r:>{grenze}}" == m:
            continue
        else:
            # a comment
            if wort[1:]:
                n -= 1
    else:
        n = [lambda k: k - 1 for _ in wörter][0](n)
    try:
        with open("x") as file:
            match file.read():
                case "a" | "b":
                    return n
    except (OSError, ValueError) as error:
        print(error)
    finally:
        del m
    lambda k: k + 1
    return n

class Stapel:
\tdef __init__(self):
\t\tself.items = []
\tdef push(self, item):
\t\twhile item < 3 and not self.items:
\t\t\tself.items.append(item)
'''
OTHER = """
def größe(marker_a, marker_b=3):
    marker_c = 987654
    for marker_d in marker_a:
        if marker_d.startswith("marker"):
            marker_e = marker_c + 1
            marker_c = marker_e
    return marker_c
"""


def code_of(text):
    program = read_program([Cell(2, text)])
    return StudentCode(program, program.statements)


def test_a_draft_means_what_its_source_does():
    assert ast.dump(ast.parse(text_of(code_of(ODD).draft))) == ast.dump(ast.parse(ODD))


@pytest.mark.parametrize("text", [ODD, ODD.replace("\n", "\r\n")], ids=["unix", "windows"])
def test_a_student_sees_only_their_own_code_and_the_source_is_the_edited_code(text):
    code, rng = code_of(text), random.Random(1)
    editor = DraftEditor(code.draft, code.fixed, dict.fromkeys(range(len(code.draft)), 0), [])
    solutions = Solutions([OTHER], ["größe"]).nearest(code.draft, code.fixed, 1)
    edits = [*rng.sample([*editor.edits()], 40), *[*BorrowedLines(solutions).edits(editor)][::20]]
    drafts = [apply(code.draft, [edit]) for edit in edits]
    described = 0
    for draft in [*drafts, align(code.draft, code.fixed, solutions[0], False)]:
        try:
            edited = ast.parse(text_of(draft))
        except SyntaxError:
            continue
        repair, described = describe_repair(code, draft, False, is_program=True), described + 1

        assert ast.dump(ast.parse(repair.source)) == ast.dump(edited)
        assert not re.search("marker|987654", repr((repair.lines, repair.code)))
        for line in repair.lines:
            assert line.text == text.splitlines()[line.line - 1]
            assert all(one in text_of(code.draft) for one in line.remark.split("`")[1::2])
            if line.columns:
                ast.parse(f"x[{line.text[slice(*line.columns)]}]")
    assert described > 30


@pytest.mark.parametrize(
    ("old", "new", "remark"),
    [
        ("x = a[-1]", "x = a[-2]", "`-1` is one too large here"),
        ("if a < b:", "if a > b:", "the comparison is the wrong way round"),
        ("if a < b:", "if a >= b:", "the condition is the opposite of what is needed"),
        ("for i in range(a + 1):", "for i in range(a):", "the loop goes one item too far"),
        ("for i in range(a, 0, -1):", "for i in range(a, -1, -1):", "`0` is one too large here"),
        ("return a - b", "return b - a", "`a - b` has the right parts, but in the wrong order"),
        ("x = list(a)", "x = sorted(a)", ""),
        ("x = a", "x = list(a)", ""),  # It may be needed as a copy, or as another type.
        ("if a < b:", "while a < b:", ""),
        ("x = a[0]", "x = a[-1]", "it takes the item at the wrong end"),
        ("print('not found')", "return None", ""),
        ("if a:", "if a or b:", "the condition is true in too few cases"),
        ("while not a:", "while not (a or b):", ""),
        ("return x", "return x or 0", ""),
    ],
)
def test_a_remark_is_made_only_where_the_change_shows_it(old, new, remark):
    assert remark_on_change(old, new, {"a", "b", "x", "i"}) == remark


def test_a_remark_names_no_variable_of_a_helper_from_the_reference():
    program = read_program([Cell(0, "def f(items):\n    for item in items:\n        print(item)")])
    code = StudentCode(program, program.statements, helpers={"g": "def g():\n    marker = 0"})
    repair = describe_repair(code, (*code.draft, Line(2, "marker += 1")), False, False)

    assert [(line.line, line.remark) for line in repair.lines] == [(3, "")]


def test_a_program_keeps_the_lessons_lines_and_a_helper_replaces_no_function_of_the_students():
    program = read_program([Cell(0, "N = 5\nprint(N + 1)")])
    code = StudentCode(program, program.statements, program.statements[:1])
    aligned = align(code.draft, code.fixed, draft_of("print(5)"), is_program=True)
    helper = with_private_names("def ok(x):\n    return x\ndef g(x):\n    return ok(x)", ["g"])

    assert text_of(aligned) == "N = 5\nprint(5)\n"
    assert re.findall(r"\w+(?=\()", helper) == ["reference_ok", "g", "reference_ok"]


def test_a_moved_line_counts_once_and_a_replaced_one_too():
    own = first, second, third = draft_of("a = 1\nb = 2\nc = 3")

    assert size_of(own, (second, third, first)) == 1
    assert size_of(own, (first, third)) == 1
    assert size_of(own, (first, second._replace(text="b = 5", origin=-1), third)) == 1
