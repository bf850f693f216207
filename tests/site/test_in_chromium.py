"""A student's visit. Starting Python takes a while, so each test does much with one start."""

import json
import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from grader_kit import reference
from guesskit.course.lessons import notebook_json
from guesskit.course.solutions import solutions_json
from guesskit.course.starters import solution
from guesskit.learning.puzzles import puzzle_from
from instructor import run
from jupyter_lab import PATIENCE_MS, Notebook

TIE_IS_COLDER = """\
def get_hint(guess, previous_guess, secret_number):
    if abs(guess - secret_number) < abs(previous_guess - secret_number):
        return "Warmer"
    return "Colder"
"""
ENDLESS = """\
def is_valid_guess(guess, guessed_numbers):
    while True:
        try:
            while True: pass
        except:
            pass
"""


class Lesson(Notebook):
    def __init__(self, page, address, title):
        self.page = page
        page.set_default_timeout(PATIENCE_MS)
        page.goto(address)
        page.get_by_role("link", name=title).click()
        self.wait_for("sessionContext?.kernelDisplayStatus == 'idle'")

    def wait_for(self, state):
        self.page.wait_for_function(f"window.jupyterapp?.shell.currentWidget?.{state}")


def shows(output, text):
    expect(output).to_contain_text(text, timeout=PATIENCE_MS)


def test_from_the_front_page_to_handing_in(course, serving, page, tmp_path):
    asked = []
    page.context.on("request", lambda request: asked.append(request.url))
    with serving() as address:
        lesson = Lesson(page, address, "Warmer or colder")
        lesson.run("import random")
        board = lesson.run("from guesskit.arena.cells import play_warmer_colder")
        shows(board, "Guess 1 of 7")
        board.get_by_role("textbox").fill("50")
        board.get_by_role("button", name="Enter").click()
        shows(board, re.compile("Guess 2 of 7|1 (attempt|guess)"))
        expect(board.get_by_role("textbox")).to_be_focused()
        page.keyboard.type("ten\n")
        shows(board, re.compile("ten ! invalid|This game is over"))
        expect(board.get_by_text("If no board appears")).to_be_hidden()

        shows(lesson.fill_in('predict("match_bug"', "c"), re.compile("Right.*three", re.S))
        lesson.run("def get_hint(", TIE_IS_COLDER)
        shows(checked := lesson.run('check("get_hint")'), "A tie comes out as Colder")
        checked.get_by_text("Step through it").press("Enter")
        checked.get_by_role("slider").press("End")
        shows(checked, 'get_hint returns "Colder".')
        page.screenshot(path=tmp_path / "check.png")
        shows(lesson.run('check("get_hint")', 'hint("get_hint")'), "Hint 1 of 3")
        asks = 'from guesskit import *\nsolution("get_hint", anyway=True)\npuzzle("get_hint")'
        shows(lesson.run('hint("get_hint")', asks), re.compile("no solutions.*no puzzles", re.S))

        lesson.run("def is_valid_guess(", ENDLESS)
        shows(lesson.run('check("is_valid_guess")'), "still running after 2 s")
        page.screenshot(path=tmp_path / "endless.png")

        solved = reference(course, "warmer_colder").partition("if __name__")[0]
        lesson.run("def narrow(", f"{solved}random.seed(1)  # the secret is 18")
        game = lesson.run('check("narrow")', 'play_my("number_guessing_game")\nprint("Over.")')
        for entry in ("50", "ten", "20", "18"):
            lesson.answer(entry)
        shows(game, re.compile(r"Warmer.*\b3\b.*Over\.", re.S))
        page.screenshot(path=tmp_path / "game.png")

        lesson.wait_for("context.model.dirty === false")  # by itself: nobody has pressed Save
        page.reload()
        lesson.wait_for("context?.isReady")
        board = lesson.go_to("from guesskit.arena.cells import play_warmer_colder")
        expect(board.get_by_text("If no board appears")).to_be_visible()
        expect(board.get_by_text(re.compile("(Loading|displaying) widget"))).to_be_hidden()
        shows(lesson.go_to("def get_hint("), 'return "Colder"')
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text("# my last word")
        with page.expect_download() as download:
            page.get_by_role("button", name=re.compile("download", re.I)).click()
        work = tmp_path / download.value.suggested_filename
        download.value.save_as(work)

    assert "# my last word" in work.read_text(encoding="utf-8")
    assert "20 of 20 points" in run("guesskit", "check", work, cwd=tmp_path)
    hosts = {urlsplit(url).netloc for url in asked if url.startswith("http")}
    assert hosts == {urlsplit(address).netloc}


def test_every_solved_lesson_passes_without_widgets_matplotlib_or_numpy(course, serving, page):
    with serving(lost=["/wheels/ipywidgets"]) as address:
        lesson = Lesson(page, address, "Start here")
        for stage in course.graded_stages:
            cells = json.loads(notebook_json(course, stage, solved=True))["cells"]
            code = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
            # The last cell checks every exercise again, and nobody is here to play a game.
            code = [text for text in code if not re.match(r'(check|play_my)\(".*"\)$', text)]
            shown = page.evaluate(RUN_CELLS, ["%reset -f", *code])
            assert "The board needs ipywidgets" in shown
            assert re.search(r"✓ \w+_game +1 of \d steps", shown)
            assert f"{stage.points:g} of {stage.points:g} points" in shown, shown[-3000:]
        assert "NumPy is not installed" in shown
        assert "####" in shown

        stage = course.stage("warmer_colder")
        first, second, *rest = puzzle_from(solution(course, stage, "get_hint")).order
        cells = [
            WITH_SOLUTIONS.format(solutions_json(course, stage)),
            reference(course, stage.name).partition("if __name__")[0],
            f'puzzle("get_hint", {[second, first, *rest]})\ncheck("ask_for_guess")',
        ]
        shown = page.evaluate(RUN_CELLS, cells)
        assert "✓ Solved" in shown and "3 of 3 steps" in shown
        lesson.wait_for("sessionContext.kernelDisplayStatus == 'idle'")


WITH_SOLUTIONS = """\
from guesskit import puzzle
from guesskit.notebook import nearest_pack
(nearest_pack().folder / "warmer_colder/solutions.json").write_text({!r})
"""
RUN_CELLS = """async cells => {
    const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
    let shown = "";
    for (const code of cells) {
        const future = kernel.requestExecute({code, allow_stdin: false});
        future.onIOPub = ({content}) => shown += content.text ?? content.data?.["text/plain"] ?? "";
        const {content} = await future.done;
        if (content.status != "ok") throw Error(`${code}\\n${content.ename}: ${content.evalue}`);
    }
    return shown;
}"""
