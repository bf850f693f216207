"""One hand-in at a time: each reason is shown with what settles it."""

from types import SimpleNamespace

import pytest

from commands import adjust
from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from guesskit.gradebook.adjustments import Adjustment
from guesskit.gradebook.storage.records import Person
from guesskit.instructor.grade_class import grade
from guesskit.web.marking.anonymize import anonymize, name_words
from instructor import weeks
from web.marking import essay_class
from web.marking.essay_class import HALF, RIGHT, name, notebook
from web.marking.marker import Office

pytestmark = pytest.mark.slow


def hand_in(
    office,
    files,
    roster=None,
):
    """`files` has, for each path, the arguments of its notebook."""
    course = load_course(office.course)
    blank = notebook_json(course, course.stage("sums"))
    files = {path: notebook(blank, *arguments) for path, arguments in files.items()}
    roster = roster and weeks.saved(office.folder / "later.csv", roster)
    grade(course, weeks.saved(office.folder / "later.zip", files), office.out, roster=roster)


def moodle(number, file="sums.ipynb"):
    return f"{name(number)}_{number}_assignsubmission_file/{file}"


def test_a_doubt_about_code_shows_its_line_the_failing_call_and_each_reading(office):
    page = office.a.work(50)
    assert page.text(".pointed code") == "def total(numbers):"
    assert "total([]) returned None expected 0" in page.text(".panel")
    assert page.text(".choices b") == "3 of 6 points 6 of 6 points"
    assert "The lesson's own words" in page.text("details.lesson:not([open])")
    assert page.text(".code :is(.k, .ow)").startswith("def for in return")
    page.press("2")
    assert office.score(50) == 6 and "score 6 for total (A," in office.history(50)
    assert "3 of 10" in page.press("u").text("#total") and office.score(50) == 3
    assert office.results()["50"].review[0].startswith("`total` would earn")
    page.press("1")
    assert office.results()["50"].review == ["`why` waits to be marked by hand."]


def test_each_kind_of_trouble_has_a_key_that_settles_it(office):
    assert [office.held(n) for n in (10, 20, 30, 40)] == [
        ["copies_differ"],
        ["unread"],
        ["draft"],
        ["no_time"],
    ]
    a = office.a
    assert len(a.work(10).page.select(".sheet > section:not(#models)")) == 2
    a.press("1")
    assert a.client.get(a.work(20).page.img["src"]).data == essay_class.PNG
    a.press("s", score="2,5")
    a.work(30).press("1")
    a.work(40).press("l", days="1")
    results = office.results()
    assert [results[n].score for n in ("10", "20", "30", "40")] == [3, 2.5, 3, 5.4]
    assert not any(results[n].doubts for n in ("10", "20", "30", "40"))
    a.work(10).press("t", attempt="2")
    a.work(40).press("g", to=name(20))
    a.work(30).press("w")
    a.work(5).press("x")
    results = office.results()
    assert results["10"].score == 6 and results["5"].excused and not {"30", "40"} & results.keys()
    assert "Sample40" in results["20"].file


def test_accepting_one_reason_leaves_the_others(office):
    sheet = weeks.worksheet(
        [
            {
                "id": 77,
                "name": name(77),
                "email": "s77@example.edu",
                "status": "Draft (not submitted)",
            }
        ]
    )
    hand_in(office, {moodle(77): (RIGHT, "New.", [HALF])}, sheet)
    asked = []
    while office.a.work(77).page.select(".choices button"):
        asked.append(office.a.text(".panel h2").removesuffix(" What the student will see History"))
        office.a.press("1")
    assert asked == ["A problem with the file", "Unclear how to grade the code", "Possibly late"]
    assert office.results()["77"].review == ["`why` waits to be marked by hand."]


def test_the_shares_cover_the_queue_once_and_a_settled_one_leads_to_the_next(office):
    seen = []
    for marker in office.markers:
        marker.open("/").press("n")
        while marker.page.main.get("data-kind") == "work":
            seen.append(marker.text("h1"))
            marker.press("1") if marker.page.select(".choices button") else marker.press(
                "s", score=0
            )
    assert sorted(seen) == [f"{name(n)} ({n})" for n in (10, 20, 30, 40, 50)]
    assert office.a.open("/").text("tbody th") == "Mark why"


def test_a_marker_is_told_of_a_change_that_their_own_does_not_touch(office):
    a, b = office.a.work(5), office.b.work(5)
    a.press("s", score=7)
    assert "A meanwhile: score 7" in b.press("c", text="From B.").told
    assert office.results()["5"].manual[0].comment == "From B." and office.score(5) == 7
    a.work(50), b.work(50).press("2")
    assert "B meanwhile: score 6" in a.press("1", status=409).told and office.score(50) == 6


def test_the_app_follows_other_commands_and_marks_no_work_unseen(office):
    adjust(office.out, "6", Adjustment(score=9), office.course, reports=False)
    assert office.a.work(6).text("#total") == "9 of 10 points"
    office.a.work(5), office.b.question("why", 5)
    row = {"id": 5, "name": name(5), "email": "s5@example.edu", "time": weeks.handed_in(1, 1)}
    hand_in(office, {moodle(5): (HALF, "Another answer.")}, weeks.worksheet([row]))
    for marker in office.markers:
        assert "has changed" in marker.press("s", status=409, score=1).told
        assert "Another answer." in marker.text()
    assert not any(result.manual for key, result in office.results().items() if key != "6")


def test_bad_input_is_refused_with_its_cause(office):
    for key, typed, cause in [
        ("s", {"score": "ten"}, "not a number"),
        ("s", {"score": "nan"}, "not a number"),
        ("s", {"score": "11"}, "from 0 to 10"),
        ("l", {"days": "-1"}, "not a whole number"),
        ("g", {"to": "Nobody"}, "no student"),
    ]:
        assert cause in office.a.work(5).press(key, status=400, **typed).told
    assert "Change" not in office.history(5)


def test_hidden_names_are_in_no_text_of_a_page(office):
    office.start(hide_names=True)
    for page in (office.a.work(1), office.b.question("total", 1)):
        assert "# By ▒▒▒, ▒▒▒" in page.text()
    pages = [office.a.work(10).text("body"), office.a.press("1").told]
    pages += [office.a.open(a).text("body") for a in ("/students", "/question/why", "/similar")]
    pages += [office.a.open("/teach").follow("forgets").text("body"), office.a.work(1).text("body")]
    assert not [text for text in pages if "Madeup" in text or "s1@" in text]


def test_a_mistake_leads_to_its_students_and_each_to_their_code(office):
    page = office.a.open("/teach")
    assert "It gives 0 for no numbers.24" in page.text("tr")
    assert len(page.follow("forgets the empty list").page.select("main li a")) == 24
    assert "if xs:" in page.follow(name(7)).text(".code")


def test_a_teams_marks_go_to_all_its_members_unless_one_is_chosen(tmp_path):
    essay_class.write_course(tmp_path / "course")
    desk = Office.__new__(Office)
    desk.folder, desk.out, desk.course = tmp_path, tmp_path / "out", tmp_path / "course"
    rows = [{"id": n, "name": name(n), "group": "Blu" if n < 3 else "Red"} for n in (1, 2, 3)]
    files = {
        f"{team}_{n}_assignsubmission_file/sums.ipynb": () for team, n in (("Blu", 7), ("Red", 8))
    }
    hand_in(desk, files, weeks.worksheet(rows))
    desk.start(["A"])
    desk.a.work(1).press("s", score=9)
    desk.a.follow("this student alone").press("c", text="Yours.")
    assert [(r.score, r.manual and r.manual[0].comment) for r in desk.results().values()] == [
        (9, "Yours."),
        (9, ""),
        (6, []),
    ]


def test_a_teams_unread_file_is_scored_or_withdrawn_for_all(tmp_path):
    course = essay_class.write_course(tmp_path / "course")
    rows = [{"id": n, "name": name(n), "group": "Blu"} for n in (1, 2)]
    files = {"Blu_7_assignsubmission_file/scan.png": essay_class.PNG}
    roster = weeks.saved(tmp_path / "sheet.csv", weeks.worksheet(rows))
    grade(
        course,
        weeks.saved(tmp_path / "class.zip", files),
        tmp_path / "out",
        roster=roster,
        stages=["sums"],
    )
    office = Office(tmp_path)
    office.a.work(1).press("s", score=4)
    assert [result.score for result in office.results().values()] == [4, 4]
    office.a.press("u").press("w")
    assert office.results() == {}


def test_a_name_is_hidden_however_it_is_spelt_and_whoever_it_is():
    own, other = Person("7", "José O'Brien"), Person("8", "Tanaka, Max")
    page = anonymize(
        "<p title='José'>JOSE O’Brien with Max Tanaka: max(x)</p>",
        name_words([own, other]),
        [own],
        [],
    )
    assert page == "<p title='José'>▒▒▒ O’▒▒▒ with ▒▒▒ ▒▒▒: max(x)</p>"


def test_copies_that_differ_only_in_an_answer_are_for_a_person_to_choose(office):
    copies = {moodle(77, "a.ipynb"): (RIGHT, "Draft."), moodle(77, "b.ipynb"): (RIGHT, "Final.")}
    hand_in(office, copies)
    assert "copies_differ" in office.held(77)
    office.a.work(77).press("2")
    assert office.a.question("why", 77).text(".answer") == "Final."


def hand_in_a_copy(folder):
    office = SimpleNamespace(folder=folder, course=folder / "course", out=folder / "out")
    steps = "".join(
        f"    found = (found * {n} + len(numbers) % {n + 1}) - numbers[{n}:].count(found)\n"
        for n in range(14)
    )
    copied = f"{RIGHT}\n\n\ndef spare(numbers, found):\n{steps}    return found"
    hand_in(
        office, {moodle(77): (copied, "A."), moodle(78): (copied.replace("found", "acc"), "B.")}
    )


def test_a_similar_pair_is_shown_side_by_side_and_its_decision_reaches_no_student(office):
    hand_in_a_copy(office.folder)
    page = office.a.open("/similar").follow("Sample77")
    assert "found * 3" in page.text(".passage mark") and "acc * 3" in page.text(".passage mark")
    office.b.open(page.address)
    page.press("3", why="Asked both.")
    assert "Asked both." in office.b.press("1", status=409).told
    assert "Copied" in office.b.open("/similar").text("tbody")
    assert "similarity to Sample77 Madeup77 (77): copied" in office.history(78)
    assert office.score(78) == 6 and "Asked" not in (office.out / "feedback/78.html").read_text(
        "utf-8"
    )


def test_one_answer_says_whether_the_groups_are_teams(tmp_path):
    course = essay_class.write_course(tmp_path / "course")
    work = notebook(notebook_json(course, course.stage("sums")))
    files = {f"madeup{n}sample{n}_{n}_1{n}_sums.ipynb": work for n in (1, 3)}
    rows = [f"{name(n)},{n},{'Blu' if n < 3 else 'Red'}" for n in (1, 2, 3, 4)]
    roster = weeks.saved(tmp_path / "groups.csv", "\n".join(["name,canvas_user_id,group", *rows]))
    grade(course, weeks.saved(tmp_path / "class.zip", files), tmp_path / "out", roster=roster)
    office = Office(tmp_path)
    assert office.held(2) == office.held(4) == ["team_guess"]
    office.a.work(2).press("The groups are teams")
    assert office.held(2) == office.held(4) == [] and office.score(4) == 6
    office.a.press("u").work(4).press("The groups are not teams")
    assert sorted(office.results()) == ["1", "3"]
