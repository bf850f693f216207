"""The widgets, in a real JupyterLab in Chromium. One notebook holds them all."""

import json
import os
import secrets
import subprocess
import sys
import time
from random import Random

import pytest
from playwright.sync_api import expect

from guesskit.arena.rules import CodeGame
from guesskit.arena.solvers.shapes import all_orders

pytestmark = pytest.mark.slow

CELLS = [
    "from guesskit.arena.cells import *",
    "play_warmer_colder(1, 50, 6, seed=1)",
    "play_shapes(['circle', 'triangle', 'square', 'rectangle', 'pentagon'], 5, 3, seed=1)",
    "play_guess_it(3, 10, seed=1)",
    "play_duel(4, 10, seed=1)",
    "play_mastermind(typed=True)",
    "show_best_shapes('ctsrp')",
]
# The least contrast between any text in a widget and the colours behind it, as WCAG defines it.
LEAST_CONTRAST = """() => {
  const parts = colour => [...colour.match(/[\\d.]+/g).map(Number), 1];
  const over = (top, below) => below.map((value, i) => top[i] * top[3] + value * (1 - top[3]));
  const behind = node => node
    ? over(parts(getComputedStyle(node).backgroundColor), behind(node.parentElement))
    : [255, 255, 255];
  const light = colour => colour
    .map(v => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
  const texts = [...document.querySelectorAll('.gk-arena :is(span, div, code, label)')]
    .filter(node => [...node.childNodes].some(c => c.nodeType === 3 && c.data.trim()));
  return Math.min(...texts.map(node => {
    const back = behind(node), front = over(parts(getComputedStyle(node).color), back);
    return Math.max(light(front) / light(back), light(back) / light(front));
  }));
}"""

# The text of whatever sticks out of its board, or has to be scrolled to.
CUT_OFF = """() => [...document.querySelectorAll('.gk-arena, .gk-arena div, .gk-arena-shape')]
  .filter(node => node.scrollWidth > node.clientWidth + 1
    || node.getBoundingClientRect().right > node.closest('.jp-Cell').getBoundingClientRect().right)
  .map(node => node.innerText)"""
RUN_IN_A_NEW_CELL = """source => {
  const notebook = jupyterapp.shell.currentWidget.content, end = notebook.widgets.length;
  const cell = {cell_type: 'code', source, metadata: {trusted: true}};
  notebook.model.sharedModel.insertCell(end, cell);
  notebook.activeCellIndex = end;
  notebook.deselectAll();
  jupyterapp.commands.execute('notebook:run-cell');
}"""
SAVE_CLOSE_AND_REOPEN = """async () => {
  const notebook = jupyterapp.shell.currentWidget;
  await notebook.context.save();
  notebook.dispose();
  await jupyterapp.commands.execute('docmanager:open', {path: 'arena.ipynb'});
}"""
RECORD_COMMANDS = """() => {
  window.commandsRun = [];
  jupyterapp.commands.commandExecuted.connect((_, {id}) => commandsRun.push(id));
}"""
WIDE = {"width": 1200, "height": 3000}


@pytest.fixture(scope="module")
def lab(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {
        "cells": [{**blank, "source": source} for source in CELLS],
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    (folder / "arena.ipynb").write_text(json.dumps(notebook), encoding="utf-8")
    token, home = secrets.token_hex(), folder / ".jupyter"
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        "--expose-app-in-browser",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
        f"--IdentityProvider.token={token}",
    ]
    folders = {f"JUPYTER_{kind}_DIR": str(home) for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=folder, env=os.environ | folders) as server:
        try:
            while not list(home.glob("jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.1)
            url = json.loads(next(home.glob("jpserver-*.json")).read_text("utf-8"))["url"]
            page = browser.new_page(viewport=WIDE)
            page.goto(f"{url}lab/tree/arena.ipynb?token={token}")
            page.get_by_text("| Idle").wait_for(timeout=90_000)
            page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
            expect(page.locator(".gk-arena-entry")).to_have_count(4, timeout=60_000)
            yield page
            page.close()
        finally:
            server.terminate()


def board(lab, title):
    return lab.locator(".gk-arena", has=lab.get_by_text(title, exact=True))


def shows(locator, text):
    expect(locator).to_contain_text(text, timeout=30_000)


def enter(panel, line, answer):
    """Type into whatever has the focus: a game must need no mouse after the first click."""
    panel.page.keyboard.type(f"{line}\n")
    shows(panel, answer)
    expect(panel.get_by_role("textbox")).to_have_value("")
    expect(panel.get_by_role("textbox")).to_be_focused()


def click(panel, name):
    panel.get_by_role("button", name=name, exact=True).click()


def test_run_all_goes_past_the_boards_and_a_typed_game_to_a_picture(lab):
    expect(lab.locator(".jp-RenderedImage img")).to_be_visible(timeout=60_000)


def test_warmer_colder_by_keyboard_with_the_coach(lab):
    panel = board(lab, "Warmer or colder")
    assert Random(1).choice(range(1, 51)) == 9
    panel.get_by_role("textbox", name="Guess 1 of 6").click()
    enter(panel, "25", "Guess 2 of 6")
    enter(panel, "25", "You have tried 25 already.")
    enter(panel, "40", "▼ Colder")
    lab.keyboard.type("12")
    click(panel, "Coach")
    shows(panel, "31 numbers still fit")
    rows = ["125 Not that one", "25 ! invalid You have tried 25 already.", "240▼ Colder"]
    expect(panel.locator("li")).to_have_text(rows)  # leaving the box did not play the 12
    expect(panel.get_by_role("textbox")).to_be_focused()
    enter(panel, "", "▲ Warmer")
    enter(panel, "9", "You found it in 4 guesses")
    enter(panel, "10", "This game is over.")
    expect(panel.locator("li")).to_have_count(5)


def test_no_key_is_lost_while_the_kernel_is_busy_and_shortcuts_reach_the_notebook(lab):
    panel = board(lab, "Warmer or colder")
    lab.evaluate(RUN_IN_A_NEW_CELL, "import time; time.sleep(1)")
    click(panel, "New game")
    lab.keyboard.type("50\n49\n48\n47\n4")
    expect(panel.locator(".gk-arena-number")).to_have_text(["50", "49", "48", "47"], timeout=30_000)
    expect(panel.get_by_role("textbox")).to_have_value("4")
    lab.keyboard.press("Shift+Enter")  # which must not run the cell
    expect(panel.locator("li")).to_have_count(5)
    lab.evaluate(RECORD_COMMANDS)
    lab.keyboard.press("ControlOrMeta+s")
    lab.wait_for_function("commandsRun.includes('docmanager:save')")


def test_shapes_are_drawn_marked_and_can_be_clicked(lab):
    panel = board(lab, "Shapes in a row")
    assert Random(1).choice(all_orders("ctsrp")) == "crpst"
    for name in ("circle", "triangle", "square", "rectangle", "pentagon"):
        click(panel, name)
    click(panel, "Enter")
    marks = ["✓ correct", "✗ wrong", "↔ adjacent", "✗ wrong", "✗ wrong"]
    expect(panel.locator(".gk-arena-mark")).to_have_text(marks, timeout=30_000)
    expect(panel.get_by_role("img", name="pentagon")).to_be_visible()
    expect(panel.get_by_role("textbox")).to_be_focused()
    enter(panel, "<b>", "2 warnings left")
    shows(panel.locator("li").last, "<b> ! invalid The only shapes are")


def test_guess_it_can_be_won_and_played_again(lab):
    panel, secret = board(lab, "Guess-It"), Random(1).choice(CodeGame(3).codes())
    panel.get_by_role("textbox").click()
    enter(panel, secret, "You found it in 1 guess")
    click(panel, "New game")
    shows(panel, "None yet")
    expect(panel.get_by_role("textbox")).to_be_focused()
    enter(panel, "123", "Guess 2 of 10")


def test_the_keyboard_reaches_the_buttons_and_starts_another_game(lab):
    panel = board(lab, "The Guess-It duel")
    panel.get_by_role("textbox").click()
    for key in [*["Tab"] * 5, "Enter"]:
        lab.keyboard.press(key)
    shows(panel, "Level: random")
    expect(panel.get_by_role("textbox")).to_be_focused()
    enter(panel, "1023", "My guess 1 is")
    enter(panel, "++++", "Type new for another game")
    enter(panel, "new", "Your guess 1 of 10")
    for before, after in [("random", "lookahead"), ("lookahead", "best")]:
        click(panel, f"Level: {before}")
        shows(panel, f"Level: {after}")


def test_a_duel_score_can_be_undone(lab):
    panel = board(lab, "The Guess-It duel")
    panel.get_by_role("textbox").click()
    enter(panel, "1023", "My guess 1 is 1234")
    enter(panel, "+++-", "No code fits")
    click(panel, "Undo")
    shows(panel, "Taken back")
    enter(panel, "++++", "I win, in 1 guess")
    click(panel, "Undo")
    shows(panel, "Taken back: ++++")
    enter(panel, "1 2", "Your guess 2 of 10")
    expect(panel.locator(".gk-arena-board").last).to_contain_text("1234+−−")


def test_a_small_window_shows_every_board_whole_and_follows_the_box(lab, tmp_path):
    panel = board(lab, "Shapes in a row")
    lab.set_viewport_size({"width": 700, "height": 500})
    try:
        box = panel.get_by_role("textbox")
        box.click()
        box.evaluate("box => box.scrollIntoView({block: 'end'})")
        enter(panel, "tcsrp", "Marks: wrong adjacent")
        expect(box).to_be_in_viewport(ratio=0.9)
        enter(panel, "w" * 60, "www…")
        lab.screenshot(path=tmp_path / "small.png")
        lab.set_viewport_size({**WIDE, "width": 700})
        assert lab.evaluate(CUT_OFF) == []
    finally:
        lab.set_viewport_size(WIDE)


@pytest.mark.parametrize("theme", ["JupyterLab Light", "JupyterLab Dark"])
def test_text_is_readable_in_the_theme(lab, theme, tmp_path):
    lab.evaluate("theme => jupyterapp.commands.execute('apputils:change-theme', {theme})", theme)
    expect(lab.locator("body")).to_have_attribute("data-jp-theme-name", theme, timeout=30_000)
    expect(lab.locator("#jupyterlab-splash")).to_be_hidden(timeout=30_000)
    lab.locator(".jp-Notebook").screenshot(path=tmp_path / "widgets.png")
    assert 4.5 <= lab.evaluate(LEAST_CONTRAST) <= 21


def test_the_play_button_starts_a_game_that_run_all_went_past(lab):
    cell, prompts = (
        lab.locator(".jp-CodeCell", has_text=CELLS[-2]),
        lab.locator(".jp-Stdin:visible"),
    )
    shows(cell, "Mastermind is ready. To play, run this cell twice in a row.")
    expect(prompts).to_have_count(0)
    click(cell, "▶ Play")
    shows(prompts, "Guess 1 of 10")
    expect(prompts.get_by_role("textbox")).to_be_focused()
    lab.keyboard.type("quit\n")
    shows(cell, "Bye.")


def test_a_stopped_game_takes_its_prompt_away_and_no_other(lab):
    code = "play_guess_it(3, 10, typed=True)\nif played: input('Again? ')\nplayed = True"
    lab.evaluate(RUN_IN_A_NEW_CELL, "played = False")
    lab.evaluate(RUN_IN_A_NEW_CELL, code)
    cell, prompts = lab.locator(".jp-CodeCell").last, lab.locator(".jp-Stdin:visible")
    shows(cell, "Guess-It is ready. To play, run this cell again.")
    click(cell, "▶ Play")
    shows(prompts, "Guess 1 of 10")
    lab.evaluate("() => jupyterapp.commands.execute('notebook:interrupt-kernel')")
    shows(cell, "Bye.")
    expect(prompts).to_have_text(["Again?"], timeout=30_000)
    prompts.get_by_role("textbox").press("Enter")
    expect(prompts).to_have_count(0)


def test_a_board_without_its_kernel_says_to_run_the_cell(lab, tmp_path):
    """This one ends the games, so it comes last."""
    notes = lab.get_by_text("run this cell to play").locator("visible=true")
    expect(notes).to_have_count(0)
    lab.evaluate("() => jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(notes).to_have_text(["This board has stopped. Run this cell to play."] * 4)
    shows(board(lab, "Guess-It"), "If that gives a NameError, first run the cells above it")
    expect(lab.locator(".gk-arena input:visible")).to_have_count(0)

    lab.evaluate(SAVE_CLOSE_AND_REOPEN)
    errors = lab.get_by_text("Error displaying widget")
    expect(errors).to_have_count(4, timeout=60_000)
    expect(errors.locator("visible=true")).to_have_count(0)
    expect(notes).to_contain_text(["Warmer or colder", "Shapes", "Guess-It", "duel"])
    lab.screenshot(path=tmp_path / "reopened.png")
