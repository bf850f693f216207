"""The class page and the feedback pages, in Chromium."""

import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from guesskit._util.errors import GuesskitError
from guesskit.reports.class_report import ClassReport, StageSummary
from guesskit.reports.html.pages import feedback_path, write_pages
from guesskit.results.records import ManualChange, SubmissionResult
from guesskit.similarity.records import CodeLine, Passage, SimilarPair
from reports.made_up_results import (
    BLANK,
    CRASH,
    HOSTILE,
    PASSED,
    UNDECIDED,
    WRONG_ANSWER,
    made_up_class,
    saying_everywhere,
)

pytestmark = pytest.mark.slow


def submission(student, *exercises, **fields):
    return SubmissionResult(student, "shapes", f"{student}.ipynb", list(exercises), **fields)


FULL = replace(WRONG_ANSWER, status="passed", score=4, mistake=None)
CLASS = [
    submission("s10", FULL, PASSED, replace(PASSED, name="shape_game", score=7, max_score=7)),
    submission("s2", WRONG_ANSWER, PASSED, name="Zoë"),
    submission("s3", WRONG_ANSWER, CRASH, BLANK),
    submission("s4", PASSED, UNDECIDED, review=["The same file as s10's."]),
    SubmissionResult("s5", None, "s5.pdf", notes=["This is a PDF."]),
]


@pytest.fixture
def show(page, course, tmp_path):
    """Write the pages and open one. No page may log an error, open a dialog or fetch anything."""
    trouble = []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.is_navigation_request() or trouble.append(r.url))

    def show(results, path="index.html", **fields):
        write_pages(ClassReport("Course", course.settings.stages, results, **fields), tmp_path)
        page.goto((tmp_path / path).as_uri())
        return page

    yield show
    assert trouble == []


def students(page):
    return page.locator("#roll tbody td:first-child").all_inner_texts()


def test_what_needs_a_person_comes_first(show):
    page = show(CLASS, missing=["s6"], unmatched=["x.txt"], missing_guards=["No network guard."])
    text = page.locator("section").first.inner_text()
    for part in ("The same file as s10's.", "This is a PDF.", "s6", "x.txt", "No network guard."):
        assert part in text
    assert page.locator("#review tbody a").all_inner_texts() == ["s4", "s5"]
    assert "made up" not in page.inner_text("body")


def test_figures_leave_out_scores_that_are_not_final(course):
    summary = StageSummary(course.stage("shapes"), [*CLASS, replace(CLASS[0], provisional=True)])
    assert (summary.scores, summary.held, summary.median) == ([13, 4, 2], 2, 4)
    assert summary.bands == [0, 0, 1, 0, 0, 0, 1, 0, 0, 1]
    rates = {name: (t["pass"], t["fail"], t["todo"]) for name, t in summary.tones.items()}
    assert (rates["check_guess"], rates["apply_penalty"]) == ((1, 2, 0), (0, 0, 1))
    assert [(m.example.mistake, len(m.students)) for m in summary.mistakes] == [
        ("ends-wrap-round", 2)
    ]
    assert summary.unnamed_failures == 1


def test_the_commonest_mistake_is_shown_with_an_example(show):
    text = show(CLASS).inner_text("#stage-shapes")
    assert re.search(r"check_guess\s+33%\s+1\s+2\s+0", text)
    assert re.search(r"2 students\s+check_guess: ends wrap round", text)
    assert WRONG_ANSWER.evidence.call in text


def test_sorting_is_by_number_and_puts_no_score_last(show):
    page = show(CLASS)
    assert students(page) == ["s3", "s4", "s5", "s10", "Zoë"]
    page.get_by_role("button", name="Score").click()
    assert students(page) == ["s3", "Zoë", "s10", "s4", "s5"]
    page.keyboard.press("Enter")
    assert students(page) == ["s10", "Zoë", "s3", "s4", "s5"]
    expect(page.locator("[aria-sort=descending]")).to_have_text("Score")


def test_a_mistake_lists_its_students_and_back_keeps_the_search(show):
    page = show(CLASS)
    page.click("text=Who made this mistake")
    assert page.locator(".who a").all_inner_texts() == ["s3", "Zoë"]
    page.fill("#search", "zoe")
    page.click("#roll a")
    page.go_back()
    assert page.input_value("#search") == "zoe" and students(page) == ["Zoë"]


def test_search_finds_names_ids_and_mistakes(show):
    page = show(CLASS)
    searches = {"zoe": ["Zoë"], "S2": ["Zoë"], "wrap round": ["s3", "Zoë"], "nobody": []}
    for words, found in searches.items():
        page.fill("#search", words)
        assert students(page) == found


def test_a_big_class_is_paged_and_sorted_as_a_whole(show, course):
    results = made_up_class(course.stage("shapes"), 300) + made_up_class(course.stage("solver"), 7)
    page = show(results)
    assert len(students(page)) == 100
    page.get_by_role("button", name="Score").click()
    page.click("#roll-more button")
    scores = page.locator("#roll tbody td:nth-child(3) b").all_inner_texts()
    assert list(map(float, scores)) == sorted(round(result.score, 2) for result in results)
    page.select_option("#stage", "solver")
    assert len(students(page)) == 7


def test_every_row_shows_without_scripts(browser, course, tmp_path):
    results = made_up_class(course.stage("shapes"), 110)
    write_pages(ClassReport("Course", course.settings.stages, results), tmp_path)
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto((tmp_path / "index.html").as_uri())
        assert page.locator("#roll tbody tr:visible").count() == 110


def test_namesakes_are_told_apart_and_each_links_to_their_own_page(show):
    page = show([submission("A/b", PASSED, name="Sam"), submission("a/b", CRASH, name="Sam")])
    assert sorted(students(page)) == ["Sam (A/b)", "Sam (a/b)"]
    page.get_by_role("link", name="Sam (A/b)", exact=True).click()
    expect(page.locator(".score")).to_have_text("2 of 2 points")


def test_similar_work_stands_side_by_side(show):
    passage = Passage([CodeLine("a = 1", True), CodeLine("own", False)], [CodeLine("b = 1", True)])
    pairs = [SimilarPair("shapes", "s2", None, 0.996, 1, [passage])]
    page = show(CLASS, similar=[*pairs, SimilarPair("shapes", "s3", "s10", 0.8)])
    page.get_by_text("Zoë and the reference solution").click()
    left, right = (mark.bounding_box() for mark in page.locator(".sides mark").all())
    assert left["y"] == right["y"]
    assert left["x"] < right["x"]
    assert "99% shared" in page.inner_text("#similar")
    assert "1 more pair" in page.inner_text("#similar")


@pytest.mark.parametrize("path", ["index.html", feedback_path(HOSTILE)])
def test_students_text_stays_text(show, path):
    lines = [CodeLine(HOSTILE, True), CodeLine(HOSTILE, False)]
    pair = SimilarPair("shapes", HOSTILE, HOSTILE + "2", 1, 2, [Passage(lines, lines)])
    lists = {name: [HOSTILE] for name in ("missing", "unmatched", "missing_guards", "notes")}
    page = show([saying_everywhere(HOSTILE)], path, similar=[pair], **lists)
    assert page.locator("img, [onclick]").count() == 0
    assert page.locator("script").count() == (path == "index.html")
    assert "<script>alert(2)</script>" in page.inner_text("main")
    assert "\u202e" not in page.content()


def test_feedback_holds_nothing_of_other_students(show):
    pair = SimilarPair("shapes", "s4", "s10", 1)
    page = show(CLASS, feedback_path("s4"), similar=[pair], missing=["s10"], made_up=True)
    assert not re.search("s10|Zoë|similar", page.content())
    assert page.locator("a").count() == 0
    assert "made up" in page.inner_text("body")


@pytest.mark.parametrize(
    "result",
    [
        CLASS[4],
        submission("s", UNDECIDED),
        submission("s", BLANK, provisional=True),
        submission("s", points=25),
    ],
)
def test_what_could_not_be_graded_is_no_zero(show, result):
    assert "no score yet" in show([result]).inner_text("#roll")
    text = show([result], feedback_path(result.student)).inner_text("main")
    assert "No score yet" in text
    assert "0 of" not in text


def test_feedback_shows_lateness_and_the_instructors_changes(show):
    manual = [ManualChange("check_guess", 2, "Nearly.", 0.5), ManualChange(None, None, "See me.")]
    late = {"late_days": 2, "late_penalty": 1.5, "submitted": "2026-03-01T10:00:00+00:00"}
    result = submission("s", WRONG_ANSWER, PASSED, manual=manual, **late)
    text = show([result], "feedback/s.html").inner_text("main")
    for part in (
        "2.5 of 6 points",
        "2026-03-01 10:00 UTC",
        "2 days late, which costs 1.5 points. Without the penalty, you would have 4 points.",
        "2 of 4 points, set by your instructor",
        "The checks gave 0.5 points.",
        "Nearly.",
        "See me.",
    ):
        assert part in text


def test_a_score_set_by_hand_stands_for_unreadable_work(show):
    result = submission("s", manual=[ManualChange(None, 20, "On paper.")], points=25)
    text = show([result], "feedback/s.html").inner_text("main")
    assert "20 of 25 points" in text
    assert "Your instructor set this score." in text


@pytest.mark.parametrize("path", ["index.html", "feedback/s3.html"])
def test_pages_fit_a_phone_and_follow_the_dark_scheme(show, path):
    page = show(CLASS, path)
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(color_scheme="dark")
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert max(map(int, re.findall(r"\d+", paper))) < 50


def test_an_empty_class_gets_a_page(show):
    assert "There are no submissions." in show([]).inner_text("main")


IDS = ["ada", "Ada", "ADA", "ada ", "../ada", "con", "CON", "nul.txt", "", ".", "李", "a" * 300]


@given(st.sets(st.sampled_from(IDS) | st.text(), max_size=12))
def test_file_names_are_safe_and_distinct_on_any_file_system(ids):
    paths = {feedback_path(student) for student in ids}
    assert len(paths) == len(ids)
    for path in paths:
        assert re.fullmatch(r"feedback/(?!(con|nul)\.)[a-z0-9_][a-z0-9_-]{0,70}\.html", path)


def test_pages_of_students_who_are_gone_are_removed_and_other_files_stay(course, tmp_path):
    report = ClassReport("Course", course.settings.stages, CLASS)
    write_pages(report, tmp_path)
    (tmp_path / "feedback/mine.html").write_text("<p>My notes", encoding="utf-8")
    write_pages(replace(report, results=CLASS[:1]), tmp_path)
    assert {path.name for path in (tmp_path / "feedback").iterdir()} == {"mine.html", "s10.html"}


def test_a_folder_that_cannot_be_written_gets_a_clear_error(course, tmp_path):
    (tmp_path / "feedback").touch()
    with pytest.raises(GuesskitError, match="feedback: the pages cannot be written"):
        write_pages(ClassReport("Course", course.settings.stages, CLASS), tmp_path)
