"""The site's files, and a student's visit. The site is slow to build, so one file tests both."""

import json
import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from commands import assert_nothing_secret, contents, run
from grader_kit import reference
from guesskit.authoring.build import solutions_json
from guesskit.authoring.publish.release import Release
from guesskit.authoring.publish.site import site_notebook
from guesskit.course.lessons.cells import LessonCell, notebook_text
from guesskit.course.lessons.render import notebook_json
from guesskit.course.lessons.starters import solution_code
from guesskit.course.model import Stage
from guesskit.reports.html.templating import environment
from guesskit.student.puzzles import make_puzzle
from jupyter_lab import PATIENCE_MS
from jupyter_lite import Tab
from web.server.running import RunningServer

pytestmark = pytest.mark.slow

START, WARMER = "00_start.ipynb", "01_warmer_colder.ipynb"
TIE_IS_COLDER = """\
def get_hint(guess, previous_guess, secret_number):
    if abs(guess - secret_number) < abs(previous_guess - secret_number):
        return "Warmer"
    return "Colder"
"""
ONE_CHECK = '''\
from guesskit.checks import exercise


@exercise("get_hint")
def test_one(student):
    """It answers."""
    assert student.get_hint(3, 1, 3) == "Warmer"
'''
ENDLESS = """\
def is_valid_guess(guess, guessed_numbers):
    while True:
        try:
            while True: pass
        except:
            pass
"""
HUGE = """\
def is_valid_guess(guess, guessed_numbers):
    biggest = 10**10**10
    return 1 <= guess <= 100 and guess not in guessed_numbers
"""
WAIT_FOR_A_FILE = """\
import glob, os, time
print("begun")
while not glob.glob("*.go"):
    time.sleep(0.5)
os.remove(*glob.glob("*.go"))
"""
WITH_SOLUTIONS = """\
from guesskit import puzzle
from guesskit.student.notebook import nearest_pack
(nearest_pack().folder / "warmer_colder/solutions.json").write_text({!r})
"""
# guesskit is imported afresh too, so that none of its modules has the others at hand.
HIDE_PACKAGES = """\
import importlib.util, os, sys
gone = ("ipywidgets", "numpy")
sys.moved = [os.path.dirname(importlib.util.find_spec(name).origin) for name in gone]
for folder in sys.moved:
    os.rename(folder, f"{folder}-gone")
names = [name for name in sys.modules if name.partition(".")[0] in (*gone, "guesskit")]
sys.hidden = {name: sys.modules.pop(name) for name in names}
importlib.invalidate_caches()
"""
RESTORE_PACKAGES = """\
import importlib, os, sys
for folder in sys.moved:
    os.rename(f"{folder}-gone", folder)
for name in [name for name in sys.modules if name.startswith("guesskit")]:
    del sys.modules[name]
sys.modules.update(sys.hidden)
importlib.invalidate_caches()
"""
# What a site of the first release left in a student's browser.
STORE_EARLIER_WORK = """([database, file]) => new Promise((resolve, reject) => {
    const request = indexedDB.open(database, 2);
    request.onupgradeneeded = () => request.result.createObjectStore("files").put(file, file.path);
    request.onsuccess = () => resolve(request.result.close());
    request.onerror = reject;
})"""
EARLIER_WORK = {
    "name": "mine.ipynb",
    "path": "mine.ipynb",
    "created": "2020-01-01T10:00:00.000000Z",
    "last_modified": "2020-01-02T10:00:00.000Z",
    "type": "notebook",
    "format": "json",
    "mimetype": "application/json",
    "size": 200,
    "writable": True,
    "content": {
        "nbformat": 4,
        "nbformat_minor": 5,
        "metadata": {"kernelspec": {"name": "python", "display_name": "Python (Pyodide)"}},
        "cells": [
            {"id": "a", "cell_type": "code", "metadata": {}, "outputs": [], "source": "last_week"}
        ],
    },
}


@pytest.fixture(scope="module")
def profile(browser, host):
    """One student's browser. It asks no other host for a file, and no script of ours fails."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, reduced_motion="reduce")
    asked, errors = [], []
    context.on("request", lambda request: asked.append(request.url))
    context.on("weberror", lambda error: errors.append(error.error.stack or ""))
    page = context.new_page()
    page.goto(host.address)
    database = f"JupyterLite Storage - {urlsplit(host.address).path}lite/"
    page.evaluate(STORE_EARLIER_WORK, [database, EARLIER_WORK])
    page.close()
    yield context
    context.close()
    hosts = {urlsplit(url).netloc for url in asked if url.startswith("http") and "/api/" not in url}
    assert hosts == {urlsplit(host.address).netloc}
    assert not [error for error in errors if "guesskit-site" in error]


@pytest.fixture(scope="module")
def lesson(profile, host):
    """The one tab in which Python runs."""
    tab = Tab(profile, python=True)
    tab.visit(host.address, "Warmer or colder")
    tab.wait_until_open(WARMER)
    tab.wait_for("sessionContext.kernelDisplayStatus == 'idle'")
    return tab


@pytest.fixture(scope="module")
def tab(profile, host):
    host.replaced[START] = short_lesson("apples", "pears", "plums", "figs", "limes")
    tab = Tab(profile)
    tab.visit(host.address, "Start here")
    tab.wait_until_open(START)
    return tab


@pytest.fixture(scope="module")
def other(tab, profile, host):
    """A second tab with the same lesson. The last test that uses it closes it."""
    other = Tab(profile)
    # A workspace of its own, or it would first draw the long lesson of the tab with Python.
    other.page.goto(f"{host.address}lite/lab/index.html?workspace=other&path={START}")
    other.wait_until_open(START)
    return other


def short_lesson(*cells):
    """For the host to serve in place of a long one, which is slow to draw."""
    return notebook_text([LessonCell(True, code) for code in cells], {})


def shows(output, text):
    expect(output).to_contain_text(text, timeout=PATIENCE_MS)


def sees(locator, visible=True):
    expect(locator).to_be_visible(visible=visible, timeout=PATIENCE_MS)


def test_from_the_front_page_to_handing_in(course, lesson, request, tmp_path):
    page = lesson.page
    lesson.run("import random")
    board = lesson.run("from guesskit.arena.cells import play_warmer_colder")
    shows(board, "Guess 1 of 7")
    board.get_by_role("textbox").fill("50")
    board.get_by_role("button", name="Enter").click()
    shows(board, re.compile("Guess 2 of 7|1 (attempt|guess)"))
    expect(board.get_by_role("textbox")).to_be_focused(timeout=PATIENCE_MS)
    page.keyboard.type("ten\nsix\n")
    shows(board, re.compile("ten ! invalid.*six ! invalid|This game is over", re.S))
    sees(board.get_by_text("If no board appears"), False)

    shows(lesson.fill_in('predict("match_bug"', "c"), re.compile("Right.*three", re.S))
    lesson.run("def get_hint(", TIE_IS_COLDER)
    shows(checked := lesson.run('check("get_hint")'), "A tie comes out as Colder")
    checked.get_by_text("Step through it").press("Enter")
    checked.get_by_role("slider").press("End")
    shows(checked, 'get_hint returns "Colder".')
    shows(lesson.run('check("get_hint")', 'hint("get_hint")'), "Hint 1 of 3")
    asks = 'from guesskit import *\nsolution("get_hint", anyway=True)\npuzzle("get_hint")'
    shows(lesson.run('hint("get_hint")', asks), re.compile("no solutions.*no puzzles", re.S))

    lesson.run("def is_valid_guess(", ENDLESS)
    shows(lesson.run('check("is_valid_guess")'), "still running after 2 s")

    solved = reference(course, "warmer_colder").partition("if __name__")[0]
    lesson.run("def narrow(", f"{solved}random.seed(1)  # the secret is 18")
    game = lesson.play('check("narrow")', 'play_my("number_guessing_game")\nprint("Over.")')
    for entry in ("50", "ten", "20", "18"):
        lesson.answer(entry)
    shows(game, re.compile(r"Warmer.*\b3\b.*Over\.", re.S))

    lesson.wait_until_saved()  # by itself: nobody has pressed Save
    tab = request.getfixturevalue("tab")  # only now, so that it reads what was saved
    tab.open(WARMER)
    board = tab.go_to("from guesskit.arena.cells import play_warmer_colder")
    sees(board.get_by_text("If no board appears"))
    expect(board.get_by_text(re.compile("(Loading|displaying) widget"))).to_be_hidden()
    shows(tab.go_to("def get_hint("), 'return "Colder"')
    tab.page.keyboard.press("ControlOrMeta+a")
    tab.page.keyboard.insert_text("# my last word")
    download = tab.download()
    download.save_as(work := tmp_path / download.suggested_filename)
    tab.command("application:close")

    assert "# my last word" in work.read_text(encoding="utf-8")
    assert "20 of 20 points" in run("guesskit", "check", work, cwd=tmp_path)


def test_a_waiting_or_endless_cell_can_be_stopped(lesson):
    stop = lesson.page.get_by_role("button", name="Interrupt the kernel")
    game = lesson.play("def ask_for_drink(")
    sees(game.locator(".jp-Stdin"))
    stop.click()
    shows(game, "Game stopped.")
    sees(game.locator(".jp-Stdin"), False)

    flood = lesson.run("def ask_for_drink(", "kept = 42\nwhile True: print('again')")
    shows(flood, re.compile("not shown.*Look for a loop that never ends.*KeyboardInterrupt", re.S))
    shows(lesson.run("kept = 42", "print('still', kept)"), "still 42")

    slow = lesson.run("print('still'", WAIT_FOR_A_FILE)
    shows(slow, "begun")
    stop.click()
    shows(notice := lesson.page.locator("body > [role=alert]"), "cannot be interrupted")
    lesson.command("docmanager:new-untitled", type="file", ext=".go")
    sees(notice, False)  # once the cell has ended
    lesson.run("import glob", "pass")  # A later check() would run this loop from the saved file.


def test_check_and_hint_follow_the_cells(lesson):
    # A crowded machine must not end the search, which the browser times by the clock on the wall.
    patient = "import guesskit.student.repairs as r\nr._SECONDS = 60"
    lesson.run_unseen(["%reset -f", patient, "from guesskit import *"])
    cell, calls = 'check("is_valid_guess")', 'hint("is_valid_guess")'
    lesson.run("def is_valid_guess(", "def is_valid_guess(guess, seen)\n    return True")
    shows(lesson.run(cell), re.compile("defines is_valid_guess failed.*line 1", re.S))
    lesson.run("def is_valid_guess(", HUGE)
    shows(lesson.run(cell, calls), re.compile(r"Where to look.*[Ll]ine 2\b", re.S))

    lesson.wait_until_saved()
    lesson.run_unseen(["%reset -f", "from guesskit import *"])
    lesson.run("import random")
    shows(lesson.run(calls, "check()"), re.compile("Your cells? ha(s|ve) not been run"))


def test_submit_hands_in_to_a_server_at_another_address(course, lesson, tmp_path):
    lesson.run_unseen(["%reset -f"])
    lesson.run("import random")
    lesson.run('check("get_hint_examples")', TIE_IS_COLDER)
    lesson.wait_until_saved()
    # The server gets a small course with the same stage, which is quick to build.
    stage = {"name": "warmer_colder", "title": "Warmer or colder", "notebook": WARMER}
    files = {
        "assignments/warmer_colder/lesson.md": '```python\n{{ starter("get_hint") }}\n```\n',
        "assignments/warmer_colder/checks.py": ONE_CHECK,
        "reference_solution/warmer_colder.py": TIE_IS_COLDER,
    }
    stages = [stage | {"exercises": [{"name": "get_hint", "points": 4}]}]
    with RunningServer(tmp_path, stages=stages, files=files) as server:
        output = lesson.run('predict("medals"', "from guesskit import submit; submit()")
        expect(output.locator("input")).to_have_attribute("type", "password", timeout=PATIENCE_MS)
        lesson.answer(link := server.links["s1"])
        shows(output, re.compile(f"Handed in as Made-up One.*{WARMER}.*4 of 4 points", re.S))
        lesson.wait_for("sessionContext.kernelDisplayStatus == 'idle'")
        lesson.wait_until_saved()
        assert "Handed in" in (saved := lesson.stored(WARMER)) and link[-20:] not in saved
    output = lesson.run("from guesskit import submit")
    shows(output, "No reply came from")
    lesson.answer("")
    shows(output, "Nothing was handed in")


def test_numpy_plays_the_strategies(lesson):
    code = "from guesskit.arena.cells import show_strategies\nshow_strategies(3)"
    shown = lesson.run_unseen([code])
    assert re.search(r"^entropy +[\d,]+ +\d\.\d{3}", shown, re.M)
    assert "NumPy" not in shown


def test_every_solved_lesson_passes_without_widgets_matplotlib_or_numpy(course, lesson, request):
    lesson.run_unseen([HIDE_PACKAGES])
    request.addfinalizer(lambda: lesson.run_unseen([RESTORE_PACKAGES]))
    for stage in course.settings.stages:
        cells = json.loads(notebook_json(course, stage, solved=True))["cells"]
        code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
        # The last cell checks every exercise again. No game may wait for input.
        code = [text for text in code if not re.match(r'check\(".*"\)$', text)]
        shown = lesson.run_unseen(["%reset -f", *code])
        assert "Traceback" not in shown
        if stage in course.graded_stages:
            assert "The board needs ipywidgets" in shown
            assert re.search(r"✓ \w+_game +1 of \d steps", shown)
            assert f"{stage.points:g} of {stage.points:g} points" in shown, shown[-3000:]
    assert "NumPy is not installed" in shown
    assert "####" in shown and "matplotlib is not installed" in shown

    stage = course.stage("warmer_colder")
    first, second, *rest = make_puzzle(solution_code(course, stage, "get_hint")).order
    cells = [
        WITH_SOLUTIONS.format(solutions_json(course, stage)),
        reference(course, stage.name).partition("if __name__")[0],
        f'puzzle("get_hint", {[second, first, *rest]})\ncheck("ask_for_guess")',
    ]
    shown = lesson.run_unseen(cells)
    assert "✓ Solved" in shown and "3 of 3 steps" in shown
    lesson.wait_for("sessionContext.kernelDisplayStatus == 'idle'")


def test_work_from_an_earlier_site_opens_and_is_saved(tab):
    tab.open("mine.ipynb")
    tab.type_in("last_week", " + today")
    tab.wait_until_saved()
    assert "last_week + today" in tab.stored("mine.ipynb")
    tab.command("application:close")


def test_a_save_during_a_slow_save_is_no_conflict(tab):
    tab.open(START)
    tab.hold_saves(written=True)
    tab.type_in("apples", " # one")
    tab.wait_for_held_save()
    tab.page.keyboard.insert_text(" two")
    tab.page.keyboard.press("ControlOrMeta+s")
    tab.stored(START)  # by now the second save has had its turn at the storage, if it takes one
    tab.let_save()
    tab.wait_until_saved()
    assert "# one two" in tab.stored(START)
    assert not tab.page.locator(".jp-Dialog, body > [role=alert]").count()


def test_a_reload_keeps_the_last_key_also_on_a_rebuilt_site(tab, host):
    only_read = "03_guess_it.ipynb"
    host.replaced[only_read] = short_lesson("# Wrong")
    tab.open(only_read)
    tab.wait_for("context.model.metadata.kernelspec.name == 'python'")  # which is a change
    tab.wait_until_saved()
    tab.command("application:close")
    tab.open(START)
    tab.hold_saves(written=True)
    tab.type_in("pears", " # saved")
    tab.wait_for_held_save()
    host.replaced |= dict.fromkeys([START, only_read], short_lesson("# Corrected"))
    with tab.slowed(4):
        tab.page.keyboard.type("!?")
    tab.page.reload()
    tab.wait_until_open(START)
    assert "# saved!?" in tab.text()
    assert "# saved!?" in tab.stored(START)
    assert "Corrected" not in tab.text()
    assert "Corrected" in tab.stored(only_read)
    assert not [name for name in tab.files() if "other version" in name]


def test_a_frozen_tab_stops_no_saving_and_overwrites_nothing_when_it_wakes(tab, other):
    tab.open(START)
    other.hold_saves()
    other.type_in("figs", " # frozen")
    other.wait_for_held_save()
    with other.frozen():
        tab.type_in("limes", " # meanwhile")
        assert "# meanwhile" in tab.download().path().read_text(encoding="utf-8")
        tab.wait_for_text("# frozen")
        tab.wait_until_saved()
        assert "# meanwhile" in tab.stored(START)
        tab.command("application:close")
    other.let_save()  # It writes the notebook as it was before the freeze.
    other.wait_for_text("# meanwhile")
    other.wait_until_saved()
    assert re.search("# frozen.*# meanwhile", tab.stored(START))
    assert not [name for name in tab.files() if "other version" in name]


def test_two_tabs_lose_nothing(tab, other):
    tab.open(START)
    tab.type_in("plums", " # first")
    other.wait_for_text("# first")

    # Both type before either has saved: in one cell, and each in one of its own.
    tab.hold_saves()
    tab.page.keyboard.insert_text(" left")
    tab.type_in("figs", " # only left")
    tab.wait_for_held_save()
    other.type_in("plums", " right")
    other.type_in("limes", " # only right")
    tab.let_save()
    copy = "00_start (other version).ipynb"
    for each in (tab, other):
        shows(each.page.locator("body > [role=alert]"), f"copy it from “{copy}”")
        for text in ("# first right", "# only left", "# only right"):
            each.wait_for_text(text)
        assert not each.page.locator(".jp-Dialog").count()
    tab.page.get_by_text("Show the other version").click()
    tab.wait_until_open(copy)
    assert "# first left" in tab.text()
    sees(other.page.locator("body > [role=alert]"), False)
    tab.command("application:close")

    tab.open(START)
    other.wait_until_saved()
    other.hold_saves()
    other.type_in("plums", " and closed")
    other.command("notebook:insert-cell-below")
    other.wait_for("context.model.cells.length == 6")
    other.page.close()
    tab.wait_for_text("# first right and closed")
    tab.wait_for("context.model.cells.length == 6")
    assert "# first right and closed" in tab.stored(START)
    assert [name for name in tab.files() if "other version" in name] == [copy]


def test_an_open_file_outlives_its_stored_copy(tab, host):
    """As when the browser's data is cleared, and the site's own file takes its place."""
    path = "02_shapes.ipynb"
    host.replaced[path] = short_lesson("import random")
    tab.open(path)
    tab.type_in("import random", " # mine")
    tab.wait_until_saved()
    tab.page.evaluate("path => jupyterapp.serviceManager.contents.delete(path)", path)
    shows(notice := tab.page.locator("body > [role=alert]"), "02_shapes (other version).ipynb")
    notice.get_by_text("OK", exact=True).click()
    assert "# mine" in tab.stored("02_shapes (other version).ipynb")


def test_a_python_file_is_kept_too(tab):
    write = """text => jupyterapp.serviceManager.contents.save(
        "work.py", {type: "file", format: "text", content: text})"""
    tab.page.evaluate(write, "a = 1\r\n")
    tab.open("work.py")
    tab.page.evaluate(write, "a = 2\r\n")  # as an upload does, or Python
    tab.wait_for_text("a = 2")
    tab.page.locator(".jp-FileEditor .cm-line").last.click()
    tab.page.keyboard.insert_text("b = 3")
    tab.wait_until_saved()
    assert tab.stored("work.py") == "a = 2\r\nb = 3"


def test_the_site_holds_nothing_secret(course, site):
    files = {}
    for path in site.rglob("*"):
        # JupyterLite's and Pyodide's own code holds every short number, and none of the course.
        is_theirs = {"build", "static"} & set(path.relative_to(site).parts)
        if path.is_file() and not is_theirs:
            files |= contents(path.relative_to(site).as_posix(), path.read_bytes())
    assert sum(name.endswith("shapes/recorded.json") for name in files) == 3
    assert_nothing_secret(course, files)


def test_an_earlier_site_is_replaced_and_other_files_stay(site):
    assert sorted(p.name for p in site.iterdir()) == [".nojekyll", "CNAME", "index.html", "lite"]
    assert not (site / "lite" / "withdrawn.ipynb").exists()


def test_only_extensions_that_need_no_server_are_taken(site):
    settings = json.loads((site / "lite" / "jupyter-lite.json").read_text(encoding="utf-8"))
    names = {entry["name"] for entry in settings["jupyter-config-data"]["federated_extensions"]}
    assert names == {
        "@jupyterlite/pyodide-kernel-extension",
        "@jupyter-widgets/jupyterlab-manager",
        "guesskit-site",
    }


def test_titles_stay_text():
    release = Release("<b>A</b>", "a", [Stage("a", "<i>B</i>", "é b.ipynb")], {}, [], set())
    template = environment().get_template("site.html")
    page = template.render(release=release, lite="l", bundle="a.zip", site_notebook=site_notebook)
    assert "<b>" not in page
    assert "&lt;i&gt;B" in page
    assert "?path=%C3%A9%20b.ipynb" in page


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(".", "not empty"), ("mine", "is a file"), ("new --pyodide .", "no unpacked Pyodide")],
)
def test_bad_usage_writes_nothing(tmp_path, arguments, said):
    (tmp_path / "mine").touch()
    assert said in run("guesskit", "site", *arguments.split(), cwd=tmp_path, status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]
