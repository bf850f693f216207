"""Follow docs/writing-exercises.md to the letter."""

import re
import shlex
import shutil

from instructor import run


def follow_the_page(course, folder, without=()):
    """Write the files that the page shows. Returns its commands."""
    page = (course.folder / "docs" / "writing-exercises.md").read_text(encoding="utf-8")
    steps = re.findall(
        r"`([\w/.]+)`:\n\n(`{3,})\w+\n(.*?)^\2$", page.split("\n## ")[1], re.S | re.M
    )
    assert sum(text.count("\n") for _, _, text in steps) <= 22
    for name, _, text in steps:
        if not name.endswith(without):
            (folder / name).parent.mkdir(exist_ok=True)
            with (folder / name).open("a", encoding="utf-8") as file:
                file.write(text)
    return re.search(r"```sh\n(.*?)```", page, re.S)[1].splitlines()


def check_as_a_student(bundle, folder, body, status):
    shutil.unpack_archive(bundle, folder)
    [work] = folder.glob("*/05_dates.ipynb")
    starter = "...  # Replace the three dots with your code."
    work.write_text(work.read_text(encoding="utf-8").replace(starter, body), encoding="utf-8")
    return run("guesskit", "check", work.name, cwd=work.parent, status=status)


def test_the_page_gives_a_check_a_mistake_and_hints(course, own, tmp_path):
    for command in follow_the_page(course, own):
        run(*shlex.split(command), cwd=own)
    said = check_as_a_student(own / "dates.zip", tmp_path / "student", "return not year % 4", 1)
    assert "is_leap(1700)" in said
    assert "most centuries are not" in said
    [folder] = (tmp_path / "student").iterdir()
    (folder / "ask.py").write_text("from guesskit import hint\nhint('is_leap')", encoding="utf-8")
    assert "year % 4" in run("ask", cwd=folder)


def test_a_course_of_one_stage_needs_no_mistakes_or_hints(course, tmp_path):
    folder = tmp_path / "bare"
    (folder / "assignments").mkdir(parents=True)
    (folder / "course.yaml").write_text("format: 1\ntitle: Über\nstages:\n", encoding="utf-8")
    follow_the_page(course, folder, without=("mistakes.py", "hints.yaml"))
    run("guesskit", "init", "../copy", cwd=folder)
    run("guesskit", "release", cwd=tmp_path / "copy")
    right = "return year % 400 == 0 if year % 100 == 0 else year % 4 == 0"
    said = check_as_a_student(tmp_path / "copy" / "über.zip", tmp_path / "student", right, 0)
    assert "2 of 2 points" in said
