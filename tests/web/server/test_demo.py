"""`guesskit demo --serve`, and the marker's pages of the course server in Chromium."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from functools import partial

import pytest
import requests
from playwright.sync_api import expect

from commands import run
from guesskit.instructor.folder import open_folder
from guesskit.web.marking.snapshot import anonymous_id
from sandbox.containment_driver import take_away
from web.marking.test_in_a_browser import Tab, axe  # noqa: F401
from web.server.running import wait_for
from web.server.school import FILES, RIGHT, SETTINGS, write_course

pytestmark = pytest.mark.slow

MISTAKES = """\
from guesskit.checks import mistake


@mistake("total")
def starts_at_one(prices):
    "Your total is 1 too high."
    return 1 + sum(prices)
"""


@pytest.fixture
def folder(tmp_path):
    sums, lists = SETTINGS["stages"]
    lesson = FILES["assignments/sums/lesson.md"].partition("Which shop")[0]
    files = {"mistakes.py": MISTAKES, "lesson.md": lesson}
    files = {f"assignments/sums/{name}": text for name, text in files.items()}
    stages = [lists, sums | {"exercises": sums["exercises"][:1]}]
    write_course(tmp_path, files | {"reference_solution/sums.py": RIGHT}, stages=stages)
    return tmp_path


@contextmanager
def demo(folder):
    """Yield the two links that it prints. On one core it starts fewer workers."""
    command = [sys.executable, "-m", "guesskit", "demo", "--serve", "--no-open"]
    one_core = partial(os.sched_setaffinity, 0, [max(os.sched_getaffinity(0))])
    options = {"cwd": folder, "stdout": subprocess.PIPE, "text": True, "preexec_fn": one_core}
    with subprocess.Popen(command, **options) as process:
        try:
            printed = ""
            while "Ctrl+C" not in printed:
                printed += (line := process.stdout.readline())
                assert line, printed
            yield re.findall(r"http\S+token=\S+", printed)
        finally:
            process.terminate()
            process.communicate()


def test_it_refuses_to_start_without_a_sandbox(folder):
    kernel = partial(take_away, ["seccomp"])
    said = run("guesskit", "demo", "--serve", cwd=folder, status=2, preexec_fn=kernel)
    assert "sandbox does not work" in said and "--uncontained" not in said
    assert not (folder / "guesskit-demo").exists()


def test_a_marker_follows_the_made_up_class(folder, browser, axe):  # noqa: F811
    trouble, gradebook = [], folder / "guesskit-demo/server"
    with demo(folder) as links, open_folder(gradebook) as book:
        tab = Tab(browser, links[0], trouble, viewport={"width": 700, "height": 500})
        page = tab.page

        def check():
            page.evaluate(axe)
            for scheme in ("light", "dark"):
                page.emulate_media(color_scheme=scheme)
                found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
                trouble.extend((page.url, scheme, f["id"], f["nodes"][0]["html"]) for f in found)

        (focused := page.locator("#sums-missing-names a").last).focus()
        name, count = focused.inner_text(), len(book.receipts.after())
        requests.post(
            f"{tab.start}/api/hand-ins",
            json={"assignment": "sums", "files": {"sums.py": "eCA9IDE="}},
            headers={"Authorization": f"Bearer {token_of(gradebook, 'made-up-06')}"},
            timeout=60,
        ).raise_for_status()
        wait_for(lambda: not book.receipts.unfinished())
        expect(page.locator("#sums-missing")).to_have_text("2 Not handed in", timeout=60_000)
        expect(page.locator("#sums-waiting")).to_have_text("0 Being graded", timeout=60_000)
        assert page.evaluate("document.activeElement.innerText") == name
        assert "starts at one”\t6\t\nmade-up-01 4 attempts" in page.inner_text(".stuck")
        check()

        page.locator("#lists-requests-names a").click()
        tab.rest(), tab.keys("1")
        check()
        tab.keys("It is still blank.", "Enter")
        student = requests.Session()
        assert "made-up-01" in student.get(links[1], timeout=60).text
        assert "still blank" in student.get(f"{tab.start}/student/assignments/lists").text
        for address in ("/live/sums", "/live/sums/release", "/links"):
            tab.go(address), check()
        tab.go(f"/links/{anonymous_id('made-up-02')}"), tab.click("Revoke the link"), check()
        tab.context.close()
    assert trouble == []

    with demo(folder) as again, open_folder(gradebook) as book:
        assert again == links and len(book.receipts.after()) == count + 1


def token_of(gradebook, student):
    return re.search(rf'{student}",".*token=(.*)"', (gradebook / "links.csv").read_text())[1]
