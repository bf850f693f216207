"""In a real kernel, no call judges older code than a cell has, or calls saved work unwritten."""

import pytest

from grader_kit import reference
from learner import HELPER, RIGHT_HINT, WARMER, answer_get_hint, sources, type_in
from live_kernel import live_kernel

pytestmark = pytest.mark.slow

CHECK = 'check("get_hint")'
NO_COLON = RIGHT_HINT.replace("before:", "before")
FAILED = {
    "a syntax error": (NO_COLON, "line 3", "`if now == before`", "ends in a colon"),
    "empty lines above": (f"\n\n{NO_COLON}", "line 5", "`if now == before`"),
    "an indent": (RIGHT_HINT.replace("    if", "  if"), "line 3", "IndentationError"),
    "a lost indent": (RIGHT_HINT.replace('    return "W', 'return "W'), "line 5", "SyntaxError"),
    "a misspelt def": (RIGHT_HINT.replace("def", "deff"), "line 1", "SyntaxError"),
    "a syntax error below": (f"{RIGHT_HINT}print(1 2)", "line 6", "`print(1 2)`"),
    "an error above": (f"\nx = 1\nprint(y)\n{RIGHT_HINT}", "line 3", "name 'y' is not defined"),
    "an interrupt": (f"raise KeyboardInterrupt\n{RIGHT_HINT}", "line 1", "was stopped"),
    "a magic": (f"%%time\n{NO_COLON}", "line 4", "`if now == before`"),
    "an error in a magic": (f"%%time\nx = 1\n1 / 0\n{RIGHT_HINT}", "line 3", "`1 / 0`"),
    "a helper": (HELPER.replace("b):", "b)"), "defines gap failed, and get_hint needs it"),
}


def test_a_failed_cell_is_named_until_it_is_mended(notebook):
    notebook.run(HELPER, RIGHT_HINT)
    for case, (cell, *said) in FAILED.items():
        shown = notebook.run(cell, "1 + 1", CHECK)
        assert "failed" in shown and "points" not in shown, (case, shown)
        assert all(text in shown for text in said), (case, shown)
        notebook.run(HELPER + RIGHT_HINT)
    assert "4 of 4" in notebook.run(CHECK)


def test_every_call_says_so(notebook):
    game = "def number_guessing_game():\n    print('old')"
    notebook.run(HELPER, RIGHT_HINT, game, NO_COLON, game.replace("():", "()"))
    for call in [
        'hint("get_hint")',
        "step_through(get_hint, 1, 2, 3)",
        'check("number_guessing_game", step=1)',
        'play_my("number_guessing_game")',
        'replay("number_guessing_game", [])',
    ]:
        assert notebook.run(call).startswith("! The cell that defines"), call
    whole = notebook.run("check()")
    assert "✗ get_hint" in whole and "which defines get_hint: if now == before" in whole
    assert notebook.run('ready("get_hint")').endswith("False")


def test_other_failures_block_nothing(notebook):
    notebook.run("import math", HELPER.replace("abs", "math.fabs"), RIGHT_HINT)
    notebook.run(
        "def narrow(",
        "import math\nprint(get_hint(1, 2 3))",
        "if get_hint(1, 2, 3):\nprint(1)",
        "now = get_hint(1)",
        f"{RIGHT_HINT}get_hint(1)",
    )
    assert "4 of 4" in notebook.run(CHECK)


def test_a_cell_is_known_by_its_id(notebook):
    notebook.run(HELPER)
    notebook.run(RIGHT_HINT, RIGHT_HINT.replace("get_hint", "get hint"), cell_id="a")
    assert "The cell that defines get_hint failed" in notebook.run(CHECK)
    notebook.run(RIGHT_HINT)
    notebook.run(NO_COLON, "print('something else')", cell_id="b")
    assert "4 of 4" in notebook.run(CHECK)


def test_cells_that_failed_before_guesskit_was_imported(folder):
    with live_kernel() as kernel:
        kernel.run(f"%cd {folder}", NO_COLON, "1 / 0\ndef narrow(): return 1")
        shown = kernel.run('from guesskit import check\ncheck("get_hint", "narrow")')
    assert "line 3 of cell [2]" in shown and "line 1 of cell [3]" in shown


def test_saved_work_that_has_not_run_is_not_called_unwritten(course, notebook, folder):
    assert "not written yet" in notebook.run(CHECK)
    answer_get_hint(folder / WARMER)
    assert notebook.run(CHECK).startswith("! Your cell has not been run")
    solved = reference(course, "warmer_colder").partition("if __name__")[0]
    type_in(folder / WARMER, "def number_guessing_game(", solved)
    notebook.run(next(cell for cell in sources(folder / WARMER) if cell.startswith("import")))
    for call in ("check()", 'check("number_guessing_game")', 'check("ask_for_guess")'):
        shown = notebook.run(call)
        assert shown.count("not been run") == 1 and "points" not in shown, shown
    assert "20 of 20 points" in notebook.run(solved, "check()")
    # The saved file is behind, so running its cells would not help.
    assert "not written yet" in notebook.run("def get_hint(a, b, c): ...", CHECK)
