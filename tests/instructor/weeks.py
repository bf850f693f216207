"""A small course of any number of weeks, and what an LMS makes of a made-up class's term."""

import csv
import io
from datetime import datetime, timedelta
from itertools import product
from unittest.mock import patch

from guesskit.checking import workers
from guesskit.course.load import load_course
from guesskit.gradebook.fingerprint import course_digest
from guesskit.instructor import result_cache
from guesskit.instructor.grade_class import grade
from instructor.made_up import write_folder, zipped

_RULE = '''

@exercise("lab_{week}")
def test_level_{level}(student):
    """It reaches level {level}."""
    assert student.lab_{week}() >= {needed}
'''
_WARM_UP = '''import pytest

from guesskit.checks import exercise


@exercise("warm_{week}")
def test_warm(student):
    """It is warm."""
    assert student.warm_{week}() == pytest.approx(1)
'''
_STAGE = """
  - name: week{week}
    title: Week {week}
    notebook: week{week}.ipynb
    due: {due}{weight}
    exercises: [{{name: warm_{week}, points: 0}}, {{name: lab_{week}, points: 10}}]
"""
LATE = "late: {percent_per_day: 10}\n"


def due(week):
    return datetime(2026, 9, 10, 23, 59) + timedelta(weeks=week)


def handed_in(week, days_late=0):
    return due(week) + timedelta(days=days_late, hours=-2)


def write_course(folder, weeks=3, settings="", harder=(), weights=None, dues=None):
    """Write a course in which work of level n earns 2n of 10 points; 2 fewer in `harder` weeks.

    `dues` has other deadlines by week, where None is no deadline.
    """
    files, stages = {}, ""
    for week in range(1, weeks + 1):
        rules = (_RULE.format(week=week, level=n, needed=n + (week in harder)) for n in range(1, 6))
        starters = (f'```python\n{{{{ starter("{n}_{week}") }}}}\n```\n' for n in ("warm", "lab"))
        files |= {
            f"assignments/week{week}/checks.py": _WARM_UP.format(week=week) + "".join(rules),
            f"assignments/week{week}/lesson.md": "# A week\n\n" + "\n".join(starters),
            f"reference_solution/week{week}.py": work(week, 9).replace(":\n", ':\n    """Do."""\n'),
        }
        weight = f"\n    weight: {weights[week]}" if week in (weights or {}) else ""
        own = (dues or {}).get(week, due(week))
        when = f"{own:%Y-%m-%d %H:%M}" if own else "null"
        stages += _STAGE.format(week=week, due=when, weight=weight)
    head = f"format: 1\ntitle: Weeks\ntimezone: UTC\n{settings}stages:"
    return load_course(write_folder(folder, files | {"course.yaml": head + stages}))


def work(week, level, repeats=False):
    """Return a week's code. With `repeats`, it also has a poor copy of last week's function."""
    code = f"def warm_{week}():\n    return 1\n\n\ndef lab_{week}():\n    return {level}\n"
    if repeats and week > 1:
        code += f"\n\ndef lab_{week - 1}():\n    return 0\n"
    return code


def remembering_grade_jobs():
    """Return a `grade_jobs` that really grades a program once, and then reuses its results."""
    known = {}

    def grade_jobs(course, jobs, *options):
        jobs = list(jobs)
        digests = {job.stage: course_digest(course, course.stage(job.stage)) for job in jobs}
        new = [job for job in jobs if (digests[job.stage], job.key) not in known]
        for job, results in workers.grade_jobs(course, new, *options) if new else ():
            known[digests[job.stage], job.key] = results
        return ((job, known[digests[job.stage], job.key]) for job in jobs)

    return grade_jobs


def grade_each_program_once(folder):
    """Really grade each program of `work`. Return a `grade_jobs` that reuses those results."""
    grade_jobs = remembering_grade_jobs()
    files = {
        f"{week}-{level}-{repeats}.py": work(week, level, repeats)
        for week, level, repeats in product((1, 2, 3, 4), range(1, 6), (False, True))
    }
    with patch.object(result_cache, "grade_jobs", grade_jobs):
        for harder in ((), (1,)):
            course = write_course(folder / "course", 4, harder=harder)
            grade(course, write_folder(folder / "class", files), folder / "out")
    return grade_jobs


def table(*rows):
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return out.getvalue()


def saved(path, content):
    """Write a text, or a zip of a dict's files, and return its path."""
    data = zipped(content) if isinstance(content, dict) else content
    return write_folder(path.parent, {path.name: data}) / path.name


def worksheet(rows, maximum=10):
    """Return Moodle's worksheet. A row has `id` and `name`, and perhaps the other keys below."""
    lines = [
        {
            "Identifier": f"Participant {row['id']}",
            "Full name": row["name"],
            "Email address": row.get("email", ""),
            "Status": row.get("status", "Submitted for grading"),
            "Group": row.get("group", ""),
            "Grade": "",
            "Maximum Grade": f"{maximum:.2f}",
            "Grade can be changed": "Yes",
            "Last modified (submission)": moodle_time(row["time"]) if row.get("time") else "-",
            "Last modified (grade)": "-",
        }
        for row in rows
    ]
    header = [name for name in lines[0] if name != "Group" or any("group" in row for row in rows)]
    return table(header, *([line[name] for name in header] for line in lines))


def moodle_time(time):
    return f"{time:%A}, {time.day} {time:%B %Y, %I:%M %p}"


def moodle_file(name, number):
    return f"{name}_{number}_assignsubmission_file/work.py"


def canvas_book(rows, maximum=10):
    """Return a Canvas gradebook. Each row is a name, a Canvas id and a student number."""
    header = ["Student", "ID", "SIS User ID", "Section", "Lab (42)"]
    return table(header, ["Points Possible", "", "", "", maximum], *([*r, "A", ""] for r in rows))


def cells(filled):
    """Return the LMS's column as it is after an upload, read without guesskit's own readers."""
    text = filled.data.decode("utf-16" if filled.data[:2] == b"\xff\xfe" else "utf-8-sig")
    uploaded = list(csv.DictReader(io.StringIO(text), delimiter="\t" if "\t" in text else ","))
    changing, found = {filled.column, "Feedback comments"}, []
    for row in filled.sheet.rows:
        old = dict(zip(filled.sheet.header.cells, row.cells, strict=False))
        if row[0] not in ("", "Points Possible"):
            same = (new for new in uploaded if all(new[k] == old[k] for k in new.keys() - changing))
            found.append(next(same, old)[filled.column])
    return found
