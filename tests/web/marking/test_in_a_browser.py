"""The real command, and markers in Chromium."""

import csv
import io
import re
import subprocess
import sys
import tarfile
import zipfile
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from guesskit.web.marking.snapshot import anonymous_id
from web.marking.essay_class import ANSWERS, name, trouble
from web.marking.test_queue import hand_in_a_copy

pytestmark = pytest.mark.slow

SMALL = {"width": 420, "height": 480}  # A browser takes less time to draw this.


class Server:
    def __init__(self, folder):
        self.command = [sys.executable, "-m", "guesskit", "review", folder / "out", "--no-open"]
        self.command += ["--course", folder / "course"]
        self.start("--marker", "A", "--marker", "B")

    def start(self, *options):
        self.process = subprocess.Popen(
            [*self.command, *options], stdout=subprocess.PIPE, text=True
        )
        self.links = [self.process.stdout.readline().split()[1] for _ in range(2)]

    def kill(self):
        self.process.kill()
        self.process.communicate()


class Tab:
    def __init__(self, browser, link, trouble, **options):
        self.context = browser.new_context(**options)
        self.page, self.start = self.context.new_page(), link.partition("/?")[0]
        self.page.on("pageerror", lambda error: trouble.append(error))
        self.page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        self.page.on("request", lambda r: r.url.startswith(self.start) or trouble.append(r.url))
        self.page.on("console", lambda m: "Security Policy" in m.text and trouble.append(m.text))
        self.page.goto(link)

    def rest(self):
        self.page.locator("body:not([aria-busy=true])").wait_for()

    def keys(self, *keys):
        for key in keys:
            is_one = len(key) == 1 or key in ("Enter", "Tab", "Escape")
            (self.page.keyboard.press if is_one else self.page.keyboard.type)(key)
            self.rest()

    def click(self, words, role="button"):
        self.page.get_by_role(role, name=words).first.click()
        self.rest()

    def tab_to(self, words):
        for _ in range(60):
            self.page.keyboard.press("Tab")
            if words in self.page.evaluate("(e = document.activeElement).ariaLabel ?? e.innerText"):
                return self.keys("Enter")
        raise AssertionError(f"Tab does not reach {words}")

    def go(self, address):
        self.page.goto(self.start + address)

    @property
    def kind(self):
        return self.page.get_attribute("main", "data-kind")


@pytest.fixture
def open_class(graded, browser, tmp_path):
    """No page may fail, run a student's script, or ask another host for anything."""
    trouble = []
    with ExitStack() as stack:

        def start(size, **options):
            server = Server(folder := graded(size, tmp_path))
            stack.callback(server.kill)
            tabs = [Tab(browser, link, trouble, **options) for link in server.links]
            for tab in tabs:
                stack.callback(tab.context.close)
            return folder, server, *tabs

        yield start
    assert trouble == []


def by_keys(tab):
    topic = tab.page.inner_text(".panel h2")
    if "could not be graded" in topic:
        tab.keys("s", "1", "Enter")
    else:
        tab.keys("2" if "copy" in topic or "code" in topic else "1")


def by_mouse(tab):
    if "could not be graded" in tab.page.inner_text(".panel h2"):
        tab.click("Score")
        tab.page.locator("dialog[open]").get_by_label("Points").fill("1")
        tab.click("Save")
    else:
        is_second = re.search("copy|code", tab.page.inner_text(".panel h2"))
        tab.page.locator(".choices button").nth(1 if is_second else 0).click()
        tab.rest()


def item_for(tab):
    answer = " ".join("".join(tab.page.locator(".answer").all_inner_texts()).split())
    return {ANSWERS[0]: 1, ANSWERS[2]: 2}.get(answer, 3)


def expected(number):
    """By the rules of the made-up class, and what its markers do."""
    if trouble(number) == "picture":
        return 1
    code = 6 if number % 4 < 2 or trouble(number) in ("twice", "copies") else 3
    answer = 0 if number in (1, 2) else [4, 0, 3][number % 3]
    return round((code + answer) * (0.8 if number == 3 else 1), 2)


def test_two_markers_settle_a_class_of_200_by_keys_and_by_mouse(open_class):
    folder, server, a, b = open_class(200)
    assert "token" not in a.page.url
    a.keys("n"), b.click("Go on", "link")
    settled = 0
    while waiting := [(t, act) for t, act in ((a, by_keys), (b, by_mouse)) if t.kind == "work"]:
        for tab, act in waiting:
            act(tab)
            settled += 1
    assert settled == 20

    a.keys("n")
    for points, text in (("4", "Right"), ("2", "Half the reason"), ("0", "Not the reason")):
        a.keys("i", points, "Tab", text, "Enter")
    b.click("Go on", "link")
    server.kill()
    a.keys(str(item_for(a)))
    expect(a.page.locator("#failure")).to_contain_text("Not saved")
    expect(a.page.locator("#total")).to_contain_text("Not marked")
    a.keys("n")
    expect(a.page.locator("#failure")).to_contain_text("Not saved")
    server.start()
    a.tab_to("Try again")
    expect(a.page.locator("#failure")).to_be_empty()
    a.tab_to("Edit Half the reason")
    a.keys("3", "Enter", "n")
    while a.kind or b.kind:
        if a.kind:
            a.keys(str(item_for(a)), "n")
        if b.kind:
            b.page.locator(".item > button:first-child").nth(item_for(b) - 1).click()
            b.rest()
            b.click("Next unmarked", "link")

    server.kill(), server.start()
    a.keys("/")
    rows = [row.split("\t") for row in a.page.locator("#students tbody tr").all_inner_texts()]
    screen = {label.split(" (")[0]: float(score.split()[0]) for label, score in rows}
    assert screen == {name(n): expected(n) for n in range(1, 201)}

    a.keys("Escape", "f"), b.click("Finish", "link")
    expect(a.page.locator("main section").first).to_contain_text("Nothing.")
    a.page.set_input_files("[type=file]", folder / "sheet.csv")
    with a.page.expect_download() as upload:
        a.tab_to("Download the grade upload")
    sheet = list(csv.DictReader(io.StringIO(upload.value.path().read_text("utf-8"))))
    assert {row["Full name"]: float(row["Grade"]) for row in sheet} == screen
    assert "+3: Half the reason" in sheet[4]["Feedback comments"]
    with b.page.expect_download() as feedback:
        b.click("Download the feedback zip")
    with zipfile.ZipFile(feedback.value.path()) as archive:
        pages = {n.split("_")[0]: archive.read(n).decode() for n in archive.namelist()}
    scores = {who: re.search(r'class="score">([\d.]+) of', page)[1] for who, page in pages.items()}
    assert {who: float(score) for who, score in scores.items()} == screen


def test_markers_see_each_other_and_nothing_typed_is_lost_or_misplaced(open_class):
    folder, server, a, b = open_class(50)
    for tab in (a, b):
        tab.go(f"/work/{anonymous_id('50')}/sums")
    expect(b.page.locator("#company")).to_have_text("A has this open too.")
    a.keys("j", "j", "m", "Half a thou")
    a.page.reload()
    a.keys("j", "j", "m", "ght.", "Enter")
    expect(a.page.locator("li:has(.said)")).to_contain_text("found = 0Half a thought.")
    expect(b.page.locator("#company")).to_contain_text('A meanwhile: comment "Half a thought."')
    b.keys("r", "c")
    b.click("Half a thought.")
    b.keys("Enter", "s", "99", "Enter")
    expect(b.page.locator("#score-total .problem")).to_contain_text(
        "Not saved. A score for total is"
    )

    held = []
    a.page.route("**/mark", lambda route: held.append(route))
    a.go(f"/work/{anonymous_id('30')}/sums")
    a.page.keyboard.type("11")  # the second would accept the next hand-in, unseen
    expect(a.page.locator("body")).to_have_attribute("aria-busy", "true")
    held[0].continue_()
    a.rest()
    assert len(held) == 1 and anonymous_id("30") not in a.page.url
    expect(a.page.locator("#said")).to_contain_text("Not done: 1")
    a.page.unroute("**/mark")
    a.keys("u")
    expect(a.page.locator("h1")).to_contain_text(name(30))

    server.process.terminate()
    assert server.process.wait(60) == 0
    assert "Half a thought." in (folder / "out/feedback/50.html").read_text("utf-8")


def test_a_refused_form_keeps_what_was_typed_and_typing_is_never_a_shortcut(open_class):
    folder, _, a, b = open_class(50, viewport=SMALL)
    for tab in (a, b):
        tab.go(f"/question/why/{anonymous_id('1')}")
    a.keys("c", "Cancelled.", "Escape"), b.keys("c", "From B.", "Enter"), a.keys("r", "c")
    expect(a.page.locator("[open] textarea")).to_have_value("From B.")
    a.page.fill("[open] textarea", "From A.")
    b.keys("c"), b.page.fill("[open] textarea", "B again."), b.keys("Enter")
    a.page.reload()  # The draft is older than the page now.
    a.keys("c", "Enter", "Enter")
    expect(a.page.locator("[open] .problem")).to_contain_text('B meanwhile: comment "B again."')
    a.click("Put it above mine"), a.keys("Enter")
    expect(a.page.locator(".panel .comment")).to_have_text("B again. From A.")

    a.keys("i", "1", "Tab", "Right", "Enter"), b.keys("r")
    a.click("Edit Right"), a.keys("Tab", "Quite right")
    b.click("Edit Right"), b.keys("3", "Enter"), a.keys("Enter", "Tab", "Enter")
    expect(a.page.locator(".item").first).to_contain_text("Quite right +3")

    held = []
    a.page.route("**/students", lambda route: held.append(route))
    a.page.keyboard.type("/Gus")
    expect(a.page.locator("body")).to_have_attribute("aria-busy", "true")
    held[0].continue_(), a.rest(), a.page.keyboard.type("tu")
    expect(a.page.get_by_label("Name or id")).to_have_value("Gustu")
    a.keys("Escape"), a.page.keyboard.type("Gus")
    expect(a.page.locator("#said")).to_contain_text("No field has the cursor")
    expect(a.page.locator("#undo")).to_contain_text("Quite right")
    assert not a.page.locator("#redo").count()

    hand_in_a_copy(folder)
    b.go("/similar"), b.keys("n", "3"), b.page.get_by_label("Why").fill("Asked both.")
    b.click("Next", "link")
    b.page.wait_for_url("**/similar"), b.keys("n")
    expect(b.page.locator("main")).to_contain_text("“Asked both.”")


@pytest.fixture(scope="module")
def axe(pytestconfig):
    cache = pytestconfig.cache.mkdir("axe")
    if not (packed := cache / "axe-core-4.14.1.tgz").exists():
        subprocess.run(["npm", "pack", "--silent", "axe-core@4.14.1"], cwd=cache, check=True)
    with tarfile.open(packed) as archive:
        return archive.extractfile("package/axe.min.js").read().decode()


def test_pages_pass_an_accessibility_check_in_light_and_dark(open_class, axe):
    folder, _, a, _ = open_class(50)
    faults = []

    def check():
        a.page.evaluate(axe)
        for scheme in ("light", "dark"):
            a.page.emulate_media(color_scheme=scheme)
            found = a.page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            faults.extend((a.page.title(), scheme, f["id"], f["nodes"][0]["html"]) for f in found)

    a.go(f"/question/why/{anonymous_id('1')}")
    a.keys("i", "2", "Tab", "Right", "Enter", "1", "m", "A remark.", "Enter")
    check()
    a.keys("c")
    check()
    pages = [
        "/",
        "/history",
        "/students?find=sample1",
        "/teach",
        "/teach/total?mistake=forgets-the-empty-list",
    ]
    for address in [*pages, f"/work/{anonymous_id('50')}/sums", "/similar", "/holes", "/finish"]:
        a.go(address)
        check()
    with a.page.expect_download():
        a.click("grades.csv")
    a.page.set_viewport_size({"width": 360, "height": 700})
    a.start = ""
    a.go((folder / "out/feedback/1.html").as_uri())
    check()
    assert a.page.evaluate("document.documentElement.scrollWidth") <= 360
    assert faults == []
