"""What the pages say: scores, teams, search, Markdown, and never a command's flag."""

import re
from collections import defaultdict

import pytest
from bs4 import BeautifulSoup

from commands import adjust
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.instructor.folder import open_folder
from guesskit.instructor.grade_class import regrade
from guesskit.results import reasons
from guesskit.web.marking.anonymize import fold
from guesskit.web.marking.page_wording import without_flags
from guesskit.web.marking.prose import render_markdown
from instructor import weeks
from web.marking.essay_class import HOSTILE, name
from web.marking.test_queue import hand_in

FLAG = re.compile(r"--[a-z]")


def test_no_reason_or_note_keeps_a_flag_and_each_keeps_its_cause():
    texts = [*reasons.REASONS.values(), *reasons._NOTES.values()]
    assert sum(bool(FLAG.search(text)) for text in texts) > 3
    for text in texts:
        assert not FLAG.search(said := without_flags(text)) and said[:25] == text[:25], said


@pytest.mark.parametrize(
    ("message", "on_a_page"),
    [
        ("It needs x, at cell 2 (`!pip install --quiet x`). Look.",) * 2,
        ("a--b.py could not be graded. It is empty.",) * 2,
        (
            "Whose is it? Say so with `adjust --give-to`. It is held.",
            "Whose is it? It is held. If it is another student’s, press Give to.",
        ),
        (
            "g.csv: say which column to fill, with --column: `A`, `B`.",
            "g.csv: say which column to fill: `A`, `B`. Type its title in the box for the column.",
        ),
    ],
)
def test_advice_about_a_flag_names_the_control_and_a_students_words_stay(message, on_a_page):
    assert without_flags(message) == on_a_page


@pytest.mark.slow
def test_a_worksheet_that_is_used_twice_is_refused(office):
    def upload(status, **fields):
        a, path = office.a.open("/finish"), office.folder / "sheet.csv"
        with path.open("rb") as file:
            fields |= {"gradebook": file, "gradebook_saved": path.stat().st_mtime}
            return a.press("Download the grade upload", status, provisional="on", **fields).told

    upload(200)
    office.a.work(5).press("s", score=7)
    assert "Download it again. If you did not upload it, tick the box" in upload(400)
    assert "earlier export" not in upload(200, not_uploaded="on")


@pytest.mark.slow
def test_no_page_or_error_mentions_a_flag(office, monkeypatch):
    every_reason = re.sub("[{}]", "", " ".join(reasons.REASONS.values()))
    monkeypatch.setitem(reasons.REASONS, "draft", every_reason)  # Student 30 is held for this.
    a = office.a.work(5).press("s", score=7)
    refused = {"exercise": "total", "score": 1}
    said = [a.press("s", status=400, **refused).told, a.work(20).press("c", text="Hm.").told]
    said.append(a.work(20).press("s", status=400, **refused).told)
    assert "remove that score first" in said[0] and "Press Score" in said[2]
    a.open("/finish")
    sheet = (office.folder / "sheet.csv").read_text("utf-8")
    for text, status in [(sheet, 200), (sheet.replace("10.00", "20.00"), 400)]:
        with weeks.saved(office.folder / "sent.csv", text).open("rb") as file:
            said.append(a.press("Download the grade upload", status, gradebook=file).told)
    assert "how to fit" in said[-1]

    routes, waiting, seen = office.app.url_map.bind("localhost"), ["/"], {"/"}
    visits = defaultdict(int)
    while waiting:
        page = a.open(waiting.pop(0)).page
        said.append(page.text)
        for address in (link["href"] for link in page.select("a[href]:not([download])")):
            route = routes.match(address.partition("?")[0])[0]
            if address not in seen and visits[route] < (12 if route == "work.hand_in" else 2):
                seen.add(address), waiting.append(address)
                visits[route] += 1
    said.append(a.work(30).page.text)
    assert len(visits) >= 10 and "Its time has no zone" in said[-1]
    assert [text for text in said if FLAG.search(text)] == []


def test_no_template_has_a_flag():
    from guesskit.web.marking.context import _templates

    jinja = _templates()
    sources = [jinja.loader.get_source(jinja, one)[0] for one in jinja.list_templates()]
    assert len(sources) > 12 and not any(map(FLAG.search, sources))


@pytest.mark.slow
def test_marks_reach_every_member_of_a_team_that_was_made_by_giving_work(office):
    office.a.work(6).press("w").work(7).press("w")
    adjust(office.out, "5", Adjustment(give_to=("5", "6", "7")), office.course, reports=False)
    a = office.a.work(6).press("Score for total", score=5).press("c", text="All.")
    a.press("Comment on cell 2, line 1", text="Here.").press("Rubric for why")
    assert "3 students, who are a team" in a.press("s", score=2).text(".panel")
    results = office.results()
    marked = {
        k: (r.score, r.manual[0].comment, len(r.lines)) for k, r in results.items() if r.manual
    }
    assert marked == dict.fromkeys("567", (7, "All.", 1))
    a.work(7).follow("this student alone").press("Score for total", score=1, why="Absent")
    assert f"{name(7)} (7) has other marks" in a.work(5).text("#score-total")
    assert a.text("#score-total .present") == "Now: 5 of 6 points, set by hand"
    assert "score 1 for total (A," in office.history(7) and ": Absent)" in office.history(7)


@pytest.mark.slow
def test_search_and_give_to_ignore_accents(office):
    names = {71: "Zoë O’Brien", 72: "Łukasz Sørensen", 73: "李 明"}
    hand_in(office, {f"{who}_{n}_assignsubmission_file/sums.ipynb": () for n, who in names.items()})
    for typed, number in {"ZOE obrien": 71, "zoe\u0308": 71, "soren luk": 72, "李": 73}.items():
        found = office.a.open(f"/students?find={typed}").text("#students tbody th")
        assert found == f"{names[number]} ({number})"
    office.a.work(5).press("g", to="lukasz sorensen")
    assert "to Łukasz Sørensen" in office.history(5)
    assert fold("Đặng Iş\u0131k Straße Æble") == "dang isik strasse aeble"


def test_markdown_is_rendered_with_its_formulas():
    text = "# Why\n\n**Bold** $a*b*c^2$, $5 or $6\n\n- `x`\n\n| n |\n|--:|\n| 1 |\n\n$\\frac{1$"
    page = BeautifulSoup(render_markdown(text), "html.parser")
    found = [page.select_one(s).text for s in (".heading", "strong", "msup", "li code", "td")]
    assert found == ["Why", "Bold", "c2", "x", "1"] and "$5 or $6" in page.text
    assert not page.select("h1, em, [style]")


def test_nothing_in_markdown_can_run_or_be_fetched():
    formulas = r"$\text{<img src=x>} \href{javascript:x}{y} \text{&lt;b&gt;}$ $\def\a{\a\a}\a$"
    text = f"{HOSTILE}\n\n[b](https://a.example/) ![c](https://a.example/c.png) {formulas}"
    page = BeautifulSoup(render_markdown(text), "html.parser")
    assert not page.select("script, img, a, b, [href], [src], [onerror]")
    assert "<script>alert(1)</script>" in page.text and "b (https://a.example/)" in page.text
    assert page.math and r"$\def\a{\a\a}\a$" in page.text


@pytest.mark.slow
def test_the_first_page_can_say_that_nobody_is_late(office):
    assert "the work of 1 student has no time" in office.a.open("/").text("main .notice")
    office.b.open("/finish")
    assert "1 student counts as on time" in office.a.press("Nobody is late").told
    assert office.held(40) == [] and office.results()["3"].late_days == 2
    office.b.press("Nobody is late", status=409)
    assert office.a.press("u").text("main .notice") and office.held(40) == ["no_time"]


@pytest.mark.slow
def test_finish_leads_to_push_only_in_a_folder_that_was_pulled(office):
    assert "push" not in office.a.open("/finish").text().replace(str(office.out), "")
    with open_folder(office.out) as book:
        book.set_meta("lms", {"system": "Moodle", "site": "https://lms.example.edu", "course": "7"})
    assert office.a.open("/finish").text("#push pre") == f"guesskit push {office.out}"


@pytest.mark.slow
def test_an_answer_is_rendered_beside_the_model_answer(office):
    (office.course / "assignments/sums/notes.yaml").write_text("why: It is the **identity**.")
    office.start()
    assert office.a.question("why", 7).text(".model strong") == "identity"
    assert office.a.text(".prose .heading").startswith("Why begin at 0?")
    assert "return sum(numbers)" in office.a.work(7).text("#models")


@pytest.mark.slow
def test_a_marker_says_who_is_who_once_and_can_undo_it(office):
    row = {"id": 77, "name": name(77), "email": "s77@example.edu"}
    files = {"Sam Madeup77/sums.ipynb": ()}
    hand_in(office, files, weeks.worksheet([row]))
    a, b = office.a.open("/"), office.b.open("/")
    assert "Who is Sam Madeup77" in a.text("#questions")
    assert "Or the same person as" in b.follow("Sam Madeup77").text(".panel")
    a.press("Join them", name=name(77))
    [joined] = [one for one in office.results().values() if "Sam Madeup77" in one.file]
    assert not a.page.select("#questions") and joined.name == name(77)
    b.address = "/"
    assert "was answered" in b.press("1", status=409).told
    assert "Who is Sam Madeup77" in a.press("u").text("#questions")
    assert not a.press("A different person").page.select("#questions")


@pytest.mark.slow
def test_finish_closes_an_assignment_and_reopens_it(office):
    settings = office.course / "course.yaml"
    settings.write_text(settings.read_text().replace("    due: 2026-09-17 23:59\n", ""))
    regrade(load_course(office.course), office.out, repairs=False)
    assert "closed by hand" in office.a.open("/finish").press("Close it now").text("#closing")
    assert "until you close it" in office.a.press("Reopen it").text("#closing")
