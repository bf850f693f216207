"""A student's first hour, in JupyterLab in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from grader_kit import edited
from guesskit.course.lessons.starters import solution_code
from guesskit.student.lesson_source import copy_notebooks
from guesskit.student.puzzles import make_puzzle
from jupyter_lab import PATIENCE_MS, Notebook, jupyter_lab

pytestmark = pytest.mark.slow


def shows(output, text):
    expect(output).to_contain_text(text, timeout=PATIENCE_MS)


def test_write_check_and_play(course, page, tmp_path):
    stage, folder = course.stage("warmer_colder"), tmp_path / "work"
    copy_notebooks(course.folder, folder)
    right = {name: solution_code(course, stage, name) for name in stage.exercise_names}

    with jupyter_lab(folder, tmp_path) as address:
        notebook = Notebook(page, address, stage.notebook)
        notebook.run("import random")
        shows(notebook.run('predict("match_bug"'), "No prediction yet")
        shows(notebook.fill_in('predict("match_bug"', "a"), re.compile("Not quite.*three", re.S))
        shows(notebook.fill_in('predict("medals"', "gold silver nothing"), "Right")
        page.screenshot(path=tmp_path / "prediction.png")

        notebook.run("def get_hint(", edited(right["get_hint"], ('return "Same Distance"', "")))
        shows(checked := notebook.run('check("get_hint")'), "A tie needs a case of its own")
        checked.get_by_text("Step through it").press("Enter")
        checked.get_by_role("slider").press("ArrowRight")
        shows(checked, re.compile(r"Step 2 of \d.*distance = 1 +\(new\)", re.S))
        page.screenshot(path=tmp_path / "steps.png")

        notebook.run("def get_hint(", right["get_hint"])
        shows(notebook.run('check("get_hint")'), "4 of 4 points")

        asks = 'from guesskit import puzzle\npuzzle("narrow", "")'
        shows(notebook.run('check("narrow")', asks), "Lines to place")
        first, *rest = make_puzzle(right["narrow"]).order
        shows(notebook.fill_in("from guesskit import puzzle", f"{first} "), "Right so far")
        page.screenshot(path=tmp_path / "puzzle.png")
        shows(notebook.fill_in("from guesskit import puzzle", " ".join(map(str, rest))), "Solved")

        notebook.run("def is_valid_guess(", right["is_valid_guess"])
        game = edited(right["number_guessing_game"], ("random.randint(LOWEST, HIGHEST)", "42"))
        notebook.run("def number_guessing_game(", game)
        shows(notebook.run('check("ask_for_guess")'), "3 of 3 steps")
        shows(notebook.run('check("number_guessing_game", step'), "Every game has the same secret")
        page.screenshot(path=tmp_path / "step.png")
        screen = notebook.play("play_my(")
        for entry in ("10", "ten", "40", "42"):
            notebook.answer(entry)
        shows(screen, re.compile("whole number.*Hint: Warmer.*Attempts: 3", re.DOTALL))

        asks = "from guesskit import step_through\nstep_through(number_guessing_game)"
        screen = notebook.run("from guesskit import puzzle", asks)
        for entry in ("10", "42"):
            notebook.answer(entry)
        screen.get_by_role("slider").press("End")
        shows(screen, re.compile("number_guessing_game returns None.*42.*Attempts: 2", re.S))
        page.screenshot(path=tmp_path / "game_steps.png")

        screen = notebook.play("play_my(")
        prompt = screen.locator(".jp-Stdin")
        expect(prompt).to_be_visible(timeout=PATIENCE_MS)
        page.get_by_role("button", name="Interrupt the kernel").click()
        shows(screen, "Game stopped.")
        expect(prompt).to_be_hidden()
