"""Any edit of any code can be described, in the student's own words and with valid source."""

import ast
import random
import re

import pytest

from guesskit.feedback.repair.block_edits import DraftEditor
from guesskit.feedback.repair.borrowing import BorrowedLines, align
from guesskit.feedback.repair.draft import apply, draft_of, size_of, text_of
from guesskit.feedback.repair.remarks import remark_on_change
from guesskit.feedback.repair.report import describe_repair
from guesskit.feedback.repair.solutions import Solutions
from guesskit.feedback.repair.student_code import StudentCode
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
    ],
)
def test_a_remark_is_made_only_where_the_change_shows_it(old, new, remark):
    assert remark_on_change(old, new, {"a", "b", "x", "i"}) == remark


def test_a_moved_line_counts_once_and_a_replaced_one_too():
    own = first, second, third = draft_of("a = 1\nb = 2\nc = 3")

    assert size_of(own, (second, third, first)) == 1
    assert size_of(own, (first, third)) == 1
    assert size_of(own, (first, second._replace(text="b = 5", origin=-1), third)) == 1
