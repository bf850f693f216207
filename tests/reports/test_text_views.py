import io
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import markdown_it
import mdurl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import guesskit
from guesskit.reports.markup import one_line, printable
from guesskit.reports.notebook import hint_output
from guesskit.reports.plain_text import exercise_text, stage_text
from guesskit.reports.terminal.console import print_stage
from guesskit.results.records import Evidence, RuleResult, TranscriptLine, load_exercise_result
from reports.made_up_results import (
    BLANK,
    CRASH,
    PASSED,
    UNDECIDED,
    WRONG_ANSWER,
    WRONG_TURN,
    saying_everywhere,
)


def test_a_wrong_answer_shows_the_case_then_why_then_the_rules():
    assert exercise_text(WRONG_ANSWER, hints=True).split("\n") == [
        "✗ check_guess   2 of 4 points",
        '  check_guess(list("tsrpc"), list("ctsrp"))',
        "      returned   adjacent adjacent adjacent adjacent adjacent",
        "      should be  adjacent adjacent adjacent adjacent wrong",
        "  You treat the two ends of the row as neighbours. The circle is in the last place and",
        "  belongs in the first: four places away.",
        "  Your `find_position` is right, so the cause is here.",
        "    ✗ The ends are not neighbours (hidden check)",
        "    ✓ A shape in its place is `correct`",
        '  Next: hint("check_guess")',
    ]
    assert "hint(" not in exercise_text(WRONG_ANSWER) + exercise_text(PASSED, hints=True)


def test_a_transcript_marks_what_was_typed_and_the_wrong_turn():
    text = exercise_text(WRONG_TURN)
    assert "      | Your guess: «ccccc»\n    > | Not valid.   ← goes wrong here\n" in text
    assert "    > | Guesses left: 4\n" in text
    assert text.endswith('replay(shape_game, ["Sam", "ccccc"])')


def test_a_long_transcript_keeps_its_wrong_turn():
    lines = [TranscriptLine(f"line {number}.", wrong=number == 500) for number in range(1000)]
    text = exercise_text(replace(WRONG_TURN, evidence=Evidence(transcript=lines)))
    assert "line 500.   ← goes wrong here" in text
    left_out = sum(map(int, re.findall(r"\[(\d+) (?:lines left out|earlier lines)\]", text)))
    assert len(re.findall(r"line \d+\.", text)) == 1000 - left_out < 30


def test_a_failed_game_says_what_is_wrong_first_and_fits_a_screen():
    turns = [TranscriptLine("Guess: ", str(n)) for n in range(1, 9)]
    lines = [line for turn in turns for line in (TranscriptLine("Hint: colder"), turn)]
    lines[-1] = replace(lines[-1], wrong=True)  # as in results that earlier releases stored
    lines.append(TranscriptLine("Hint: warmer", wrong=True))
    rules = [RuleResult(f"Rule {n}", "failed" if n == 9 else "passed", 0, 1) for n in range(14)]
    rules[12] = replace(rules[12], excused_by="Rule 9")
    evidence = Evidence(
        "game()", [("got", "warmer"), ("expected", "colder")], lines, "It is wrong."
    )
    assert exercise_text(replace(WRONG_TURN, evidence=evidence, rules=rules)).split("\n")[1:] == [
        "  It is wrong.",
        "  game()",
        "      [11 earlier lines, with «1», «2», «3», «4» and «5» typed]",
        "      | Guess: «6»",
        "      | Hint: colder",
        "      | Guess: «7»",
        "      | Hint: colder",
        "    > | Guess: «8»",
        "    > | Hint: warmer   ← goes wrong here",
        "      (« » shows what was typed)",
        "      got       warmer",
        "      expected  colder",
        "    ✗ Rule 9",
        "    ✓ 12 other rules pass, and 1 more lost no points",
    ]


def test_rules_that_repeat_an_error_take_one_line():
    rules = [RuleResult(f"Rule {n}", "error", 0, 1, evidence=CRASH.evidence) for n in range(9)]
    rules[4] = replace(rules[4], evidence=Evidence(place="cell 2, line 1"))
    assert exercise_text(replace(CRASH, rules=rules)).endswith(
        "    ✗ Rule 0\n    ✗ Rule 4\n    ✗ 7 more rules stop at cell 12, line 3"
    )


def test_an_error_shows_the_students_own_line():
    assert "  In cell 12, line 3:\n      return leters\n  The name" in exercise_text(CRASH)


def test_a_stage_says_what_is_left_and_what_is_next():
    text = stage_text("Shapes", [PASSED, BLANK, WRONG_ANSWER])
    assert text.startswith("Shapes: 4 of 8 points\n")
    assert text.endswith("Left to do: 1 to fix, 1 to write. Write `apply_penalty` next.")
    assert "Finds" not in text
    assert stage_text("Shapes", [PASSED]).endswith("Every check passes.")


def test_unwritten_work_is_no_failure():
    misspelt = replace(BLANK, notes=["Found `applyPenalty`."])
    for text in (exercise_text(misspelt), stage_text("Shapes", [misspelt])):
        assert "not written yet" in text
        assert "Found `applyPenalty`." in text
        assert "✗" not in text


def test_what_needs_review_is_no_zero():
    for text in (exercise_text(UNDECIDED), stage_text("Shapes", [UNDECIDED])):
        assert "needs review" in text
        assert "0 of" not in text
    assert "2 of 5 points so far" in stage_text("Shapes", [PASSED, UNDECIDED])


def test_hints_say_whether_there_are_more():
    assert hint_output("f", ["Look.", "Try\n  this"], 3).text == (
        "Hint 1 of 3 for f\n  Look.\n\nHint 2 of 3 for f\n  Try\n    this\n\n"
        'Still stuck? Run `hint("f")` again for hint 3.'
    )
    assert "last hint" in hint_output("f", ["Look."], 1).text
    assert hint_output("f", [], 0).text == "There are no hints for `f`."


def test_controls_are_spelt_out_and_other_text_stays():
    assert printable("a\x1b[2J\r\x9b\u202eb\udc80") == r"a\x1b[2J\r\x9b\u202eb\udc80"
    assert printable("Zoë 李 שלום 👩\u200d💻\n\t") == "Zoë 李 שלום 👩\u200d💻\n\t"
    assert one_line("a\nb") == r"a\nb"


@given(st.text(st.characters() | st.sampled_from("\x1b\r\x00\x07\u202e\ud800`")))
def test_no_field_can_steer_a_terminal(text):
    shown = stage_text(text, saying_everywhere(text).exercises, hints=True)
    assert not set(shown) & set("\x1b\r\x00\x07\u202e\ud800")


@pytest.fixture
def plain_environment(monkeypatch):
    for name in ("NO_COLOR", "FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")


def test_a_pipe_gets_the_plain_text(capsys, plain_environment):
    results = [PASSED, WRONG_TURN, replace(CRASH, notes=["[bold]x[/bold] :smile:"])]
    print_stage("Shapes", results, hints=True)
    assert capsys.readouterr().out == stage_text("Shapes", results, hints=True) + "\n"


def test_a_terminal_gets_colour_but_none_of_the_students(monkeypatch, plain_environment):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", screen)
    print_stage("Shapes", [PASSED, replace(CRASH, notes=["\x1b[2J"])])
    assert "\x1b[32m✓ find_position" in screen.getvalue()
    assert "\x1b[2J" not in screen.getvalue()


@pytest.mark.parametrize("encoding", ["ascii", "cp1252", "cp437"])
def test_a_console_without_unicode_gets_stand_ins(monkeypatch, plain_environment, encoding):
    console = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    monkeypatch.setattr(sys, "stdout", console)
    print_stage("李", [PASSED, WRONG_TURN, BLANK])
    text = console.buffer.getvalue().decode(encoding)
    for part in ("\\u674e", "+ find_position", "x shape_game", "<- goes wrong here"):
        assert part in text


def test_the_notebooks_views_need_no_package_but_markdown_it(tmp_path):
    for package in (markdown_it, mdurl):
        shutil.copytree(package.__path__[0], tmp_path / package.__name__)
    code = f"import sys; sys.path.append({str(tmp_path)!r})\n"
    code += "import guesskit.reports.terminal.console, guesskit.reports.notebook as o\n"
    code += "print(o.hint_output('f', ['<b>'], 2).html)"
    source = Path(guesskit.__file__).parents[1]
    run = subprocess.run([sys.executable, "-S", "-c", code], cwd=source, capture_output=True)
    assert b"<p>&lt;b&gt;</p>" in run.stdout and b"Run <code>hint(" in run.stdout, run.stderr


def test_a_stored_result_with_a_remark_of_an_earlier_release_still_opens():
    stored = {"name": "f", "status": "failed", "score": 0, "max_score": 1}
    stored |= {"mistake": "seen-one-too-low", "explanation": "It is one too low."}
    assert exercise_text(load_exercise_result(stored)).endswith("  It is one too low.")
