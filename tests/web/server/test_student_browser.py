"""A student uses their pages in Chromium, at the width of a phone."""

import threading

import pytest
from playwright.sync_api import expect
from werkzeug.serving import make_server

from guesskit.instructor.folder import open_folder
from guesskit.web.jobs.messages import PACK_KINDS
from guesskit.web.server.refusals import MOST_BYTES
from web.marking.test_in_a_browser import axe  # noqa: F401
from web.server.reader import hand_in_earlier, release
from web.server.running import wait_for
from web.server.school import BUGGY, sums_notebook

PHONE = {"width": 360, "height": 640}
DROP = """files => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(files))
        dataTransfer.items.add(new File([text.length ? text : new Uint8Array(text)], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""
TERMS = {"late": {"percent_per_day": 10, "free_days": 2}, "attempts": {"limit": 5}}


@pytest.fixture
def link(school):
    """This is s1's link to the school, which runs its jobs only when the test says so."""
    school.edit_course(sums={"due": "2098-07-01", "teams": True}, **TERMS)
    server = make_server("127.0.0.1", 0, school.app, threaded=True)
    threading.Thread(target=server.serve_forever, args=[0.05]).start()
    with open_folder(school.out) as book:
        book.set_meta("server_url", url := f"http://127.0.0.1:{server.port}")
    yield f"{url}/student?token={school.students['s1'].token}"
    server.shutdown()


def take_one_step(school):
    school.workers[0].run_once(0)
    school.dispatch()
    return school.students["s1"].attempt(2)["state"]


def test_a_student_drops_files_and_sees_the_line_and_then_the_grade(school, link, page, axe):  # noqa: F811
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
    page.on("request", lambda r: "token" in r.headers.get("referer", "") and faults.append(r.url))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.set_viewport_size(PHONE)

    def check():
        page.evaluate(axe)
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
            faults.extend((page.title(), scheme, f["id"], f["nodes"][0]["html"]) for f in found)
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

    def press(name, role="button"):
        page.get_by_role(role, name=name, exact=True).first.click()

    page.goto(link)
    assert page.url == link.partition("?")[0]
    press("Show and copy my link")
    expect(page.locator("#link [role=status]")).to_contain_text("copied")
    assert page.evaluate("navigator.clipboard.readText()") == link
    check()

    press("Hand in", "link")
    page.wait_for_selector(".scripted")
    page.evaluate(DROP, sums_notebook(BUGGY) | {"huge.csv": MOST_BYTES})
    press("Hand in")
    expect(page.locator("#refused")).to_contain_text("These files are too large")
    press("Remove huge.csv")
    page.set_input_files("[type=file]", {"name": "notes.txt", "mimeType": "", "buffer": b"Notes"})
    # A teammate hands in, and then the deadline passes. The files stay chosen through the warning.
    due = hand_in_earlier(school, "s2", sums_notebook())
    school.edit_course(sums={"due": due, "teams": True}, **TERMS)
    press("Hand in")
    page.get_by_label("Replace the earlier work").check()
    check()
    school.work(PACK_KINDS)
    press("Hand in")

    progress = page.locator("#progress[role=status]")
    expect(progress).to_have_text("The public checks are running.")
    expect(page.locator("#receipt a")).to_have_text(["sums.ipynb", "notes.txt"])
    wait_for(lambda: take_one_step(school) == "marking")
    expect(progress).to_contain_text("1 to fix, 1 answered. Looking for the line")
    page.get_by_text("Step through it").click()
    press("Next")
    step = page.locator(".gk-steps [role=status]").inner_text()
    school.work()
    expect(progress).to_contain_text("The line to change is marked in total.")
    expect(page.locator(".gk-listing mark").first).to_contain_text("result = 1")
    expect(page.get_by_role("button", name="Next")).to_be_focused()
    expect(page.locator(".gk-steps [role=status]")).to_have_text(step)
    check()

    release(school)
    press("Sums", "link")
    expect(page.locator(".score")).to_have_text("2 of 10 points")
    page.get_by_label("Exercise").select_option("total")
    page.get_by_label("What was graded wrongly").fill("It is only off by one.")
    press("Ask for a regrade")
    expect(page.locator(".request")).to_contain_text("Waiting for an answer")
    check()
    press("Sign out")
    expect(page.locator("h1")).to_have_text("You have signed out")
    assert page.context.cookies() == [] and faults == []
