from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guesskit.gradebook.scoring.which_copy_counts import choose_within_hand_in
from guesskit.gradebook.storage.records import StoredCopy
from guesskit.intake.copies import CopyFinder
from guesskit.intake.files import File
from guesskit.intake.layouts import Upload
from instructor.made_up import code_cell, dump, zipped

STARTER = "def get_hint(a, b, c):\n    ..."
SHAPES = "def check_guess(a, b):\n    return [1]"
CUT_OFF = '{"cells": [{"cell_ty'


def work(number):
    return f"def get_hint(a, b, c):\n    return {number}"


def upload(name, data, day=None, serial=None, original=None):
    file = File(name, lambda: data if isinstance(data, bytes) else data.encode())
    time = datetime(2026, 9, day) if day else None
    return Upload(file, "ana", "", original or name, time, (serial, 0) if serial else ())


@pytest.fixture(scope="module")
def chosen(course):
    def choose(*uploads, stage=None):
        finder = CopyFinder(course)
        programs, failures = finder.read(list(uploads))
        copies, others = finder.copies([(file, file.clues.named) for file in programs])
        only = [stage] if stage else []
        return choose_within_hand_in(
            course, copies, failures + others, only, lambda c: StoredCopy(c.path, "")
        )

    return choose


def outline(choices):
    return [(choice.stage, [copy.file for copy in choice.latest]) for choice in choices]


@pytest.mark.slow
@given(st.lists(st.booleans(), min_size=1, max_size=5).filter(any), st.randoms())
def test_the_latest_real_work_counts_in_whatever_order_it_comes(chosen, real, rng):
    uploads = [upload(f"{d}.py", work(d) if r else STARTER, d) for d, r in enumerate(real, 1)]
    rng.shuffle(uploads)
    last = max(day for day, is_real in enumerate(real, 1) if is_real)
    assert outline(chosen(*uploads)) == [("warmer_colder", [f"{last}.py"])]


def test_each_stage_has_its_own_latest_attempt(chosen):
    both = upload("both.py", f"{work(1)}\n{SHAPES}", day=1)
    found = outline(chosen(both, upload("new.py", work(2), day=2)))
    assert sorted(found) == [("shapes", ["both.py"]), ("warmer_colder", ["new.py"])]
    assert outline(chosen(both, stage="shapes")) == [("shapes", ["both.py"])]


def test_differing_copies_with_no_order_all_stay_and_equal_ones_do_not(chosen):
    copies = upload("a.py", work(1)), upload("b.py", work(2)), upload("c.py", work(1))
    assert outline(chosen(*copies)) == [("warmer_colder", ["a.py", "b.py"])]


def test_canvas_orders_only_files_of_one_name(chosen):
    first = upload("1.py", work(1), serial=9, original="a.py")
    again = upload("2.py", work(2), serial=10, original="a.py")
    other = upload("3.py", work(3), serial=11, original="old.py")
    assert outline(chosen(first, again)) == [("warmer_colder", ["2.py"])]
    assert outline(chosen(first, again, other)) == [("warmer_colder", ["3.py", "2.py"])]


def test_a_later_attempt_that_cannot_be_read_puts_the_earlier_in_doubt(chosen):
    graded, lost = chosen(upload("a.py", work(1), day=1), upload("b.ipynb", CUT_OFF, day=2))
    assert (graded.doubts[0].code, graded.doubts[0].facts["file"]) == ("later_attempt", "b.ipynb")
    assert lost.stage is None and "cut off" in lost.notes[0]


def test_a_broken_file_that_was_handed_in_again_is_only_noted(chosen):
    (choice,) = chosen(upload("a.ipynb", CUT_OFF, day=1), upload("b.py", work(1), day=2))
    assert not choice.doubts and "cut off" in choice.notes[0]


@pytest.mark.parametrize("day", [1, 3])
def test_a_broken_file_named_for_another_stage_is_neither_replaced_nor_a_rival(chosen, day):
    graded, lost = chosen(upload("02_shapes.ipynb", CUT_OFF, day), upload("b.py", work(1), day=2))
    assert not graded.doubts and (lost.stage, lost.named_for) == (None, "shapes")


def test_files_beside_the_work_cost_nothing(chosen):
    extras = {"a.py": work(1), "__init__.py": "", "me.png": b"\x89PNG", "x.py": "print(1)"}
    (choice,) = chosen(upload("a.zip", zipped(extras)))
    assert choice.latest[0].file == "a.zip/a.py" and len(choice.notes) == 3 and not choice.doubts


@pytest.mark.parametrize(
    "odd",
    ["x = " + "-" * 9000 + "1", "x = " + "(" * 900, "x = 1" + " + 1" * 9000, "x = " + "9" * 9000],
    ids=["minuses", "brackets", "sum", "digits"],
)
def test_code_that_python_chokes_on_hides_no_answer(chosen, odd):
    notebook = dump({"cells": [code_cell(odd), code_cell("\0"), code_cell(work(1))]})
    assert outline(chosen(upload("a.ipynb", notebook))) == [("warmer_colder", ["a.ipynb"])]


def test_a_student_with_only_another_stage_is_still_accounted_for(chosen):
    (choice,) = chosen(upload("a.py", SHAPES), stage="solver")
    assert choice.stage is None and "only for `shapes`" in choice.notes[0]
