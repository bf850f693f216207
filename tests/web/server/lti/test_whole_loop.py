"""From the LMS and back, in Chromium, with a real kernel, a real server and Open edX's LTI code."""

import io
import zipfile
from pathlib import Path

import nbformat
from playwright.sync_api import expect

from live_kernel import live_kernel
from web.marking.test_in_a_browser import axe  # noqa: F401
from web.server.running import RunningServer, wait_for
from web.server.school import CHOICE, SLY

FIRST_TRY = SLY.replace("result = 0", "result = 1")
SUBMIT = "from guesskit import submit\nsubmit()"
WAIT = 90_000  # This only keeps the test from hanging.


def new_tab(browser):
    context = browser.new_context()
    context.set_default_timeout(WAIT)
    return context.new_page()


def in_new_window(tab, control):
    """Press a control with the keyboard. A click can miss a frame that is still being laid out."""
    with tab.context.expect_page() as opened:
        control.press("Enter")
    return opened.value


def button(place, name):
    return place.get_by_role("button", name=name)


def accessibility_faults(tab, script):
    tab.evaluate(script)
    found = tab.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [(fault["id"], fault["nodes"][0]["html"]) for fault in found]


def connect(teacher, server, lms):
    """Register the server, approve the course and pick the assignment. Return the LMS page."""
    teacher.goto(server.marker_link)
    teacher.get_by_role("link", name="LMS").click()
    for name, value in lms.add_tool(server.url).items():
        teacher.fill(f"#add [name={name}]", value)
    button(teacher, "Save the registration").click()
    teacher.get_by_text("The registration is saved.").wait_for()
    teacher.goto(f"{lms.url}/unit/teacher?pick")
    frame = teacher.frame_locator("iframe")
    page = in_new_window(teacher, frame.get_by_role("link", name="Approve this course"))
    button(page, "Approve this course").click()
    page.get_by_text("The course is approved.").wait_for()
    teacher.reload()
    with teacher.expect_response("**/lti-dl/response") as picked:
        button(frame, "Sums").press("Enter")
    assert picked.value.ok
    return page


def save_answers(path, code):
    lesson = nbformat.read(path, 4)
    for cell in (cell for cell in lesson.cells if cell.cell_type == "code"):
        if "def total" in cell.source or "cheapest =" in cell.source:
            cell.source = code if "def total" in cell.source else CHOICE
    nbformat.write(lesson, path)


def test_a_student_comes_from_the_lms_and_their_score_goes_back(
    browser,
    open_edx,
    tmp_path,
    monkeypatch,
    axe,  # noqa: F811
):
    teacher, unit = new_tab(browser), new_tab(browser)
    with RunningServer(tmp_path, roster="") as server:
        marker = connect(teacher, server, open_edx)

        # The student signs in from the LMS, and takes the lesson and their link.
        unit.goto(f"{open_edx.url}/unit/s1")
        student = in_new_window(unit, button(unit.frame_locator("iframe"), "Open in a new window"))
        student.wait_for_url(f"{server.url}/student/assignments/sums")
        button(student, "Show and copy my link").click()
        link = wait_for(student.get_by_label("Your link").input_value)
        lessons = f"{student.url}/lessons.zip"
        packed = wait_for(
            lambda: (data := student.request.get(lessons).body())[:2] == b"PK" and data
        )
        zipfile.ZipFile(io.BytesIO(packed)).extractall(tmp_path / "home")
        [lesson] = Path(tmp_path / "home").rglob("sums.ipynb")

        # They hand in, mend the marked line, and hand in again.
        monkeypatch.chdir(lesson.parent)
        monkeypatch.setenv("JPY_SESSION_NAME", lesson.name)
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "settings"))
        with live_kernel() as kernel:
            save_answers(lesson, FIRST_TRY)
            kernel.run(FIRST_TRY, CHOICE)
            shown = kernel.answer(SUBMIT, link)
            assert "attempt 1" in shown and "✗ total" in shown and "> 2 | result = 1" in shown
            save_answers(lesson, SLY)
            kernel.run(SLY)
            shown = kernel.answer(SUBMIT, "yes")
            assert "attempt 2" in shown and "✓ total" in shown

        # The release sends the score, in which a hidden rule has cost four points.
        marker.goto(f"{server.url}/live/sums/release")
        assert open_edx.grades() == {}
        button(marker, "Release").click()
        assert wait_for(open_edx.grades)["s1"][0] == 0.6

        student.reload()
        student.select_option("[name=exercise]", "sums/total")
        student.get_by_label("What was graded wrongly").fill("The lesson mentions no refunds.")
        button(student, "Ask for a regrade").click()
        student.get_by_text("Waiting for an answer").wait_for()

        marker.goto(server.url)
        marker.get_by_role("link", name="Regrade request").first.click()
        button(marker, "Answer").click()
        marker.fill("dialog[open] [name=text]", "That is fair.")
        marker.fill("dialog[open] [name=score]", "7")
        marker.press("dialog[open] [name=score]", "Enter")
        wait_for(lambda: open_edx.grades()["s1"][0] != 0.6)

        student.reload()
        expect(student.locator("#regrades")).to_contain_text("That is fair.")
        unit.reload()
        expect(unit.locator("#grade")).to_have_text("90%")
        marker.goto(f"{server.url}/lms")
        expect(marker.locator("#class")).to_contain_text("Shopping has 3 students")
        marker.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
        assert accessibility_faults(marker, axe) == []
        marker.goto(f"{server.url}/lti/login")
        assert accessibility_faults(marker, axe) == []
    log = server.log.read_text()
    assert not [word for word in ("token", "eyJ", "Traceback", "ERROR") if word in log]
    for tab in (teacher, unit):
        tab.context.close()
