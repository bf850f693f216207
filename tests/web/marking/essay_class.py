"""A course with a function, a written answer and a practice plot, and a made-up Moodle class."""

import base64
import json
from datetime import timedelta

from guesskit.course.lessons.render import notebook_json
from guesskit.course.load import load_course
from instructor import weeks
from instructor.made_up import code_cell, dump, write_folder

COURSE = {
    "course.yaml": """format: 1
title: Sums
timezone: UTC
late: {percent_per_day: 10}
stages:
  - name: sums
    title: Adding up
    notebook: sums.ipynb
    due: 2026-09-17 23:59
    exercises:
      - {name: total, points: 6}
      - {name: why, points: 4, kind: written}
""",
    "assignments/sums/lesson.md": """# Adding up

The lesson's own words.

```python
{{ starter("total") }}
```

## Why begin at 0?

{{ starter("why") }}

That is all.
""",
    "assignments/sums/checks.py": '''from guesskit.checks import exercise, hidden


@exercise("total")
def test_some(student):
    """It adds up the numbers."""
    assert student.total([1, 2, 3]) == 6


@hidden
@exercise("total")
def test_none(student):
    """It gives 0 for no numbers."""
    never_shown = []
    assert student.total(never_shown) == 0
''',
    "assignments/sums/mistakes.py": '''from guesskit.checks import mistake


@mistake("total")
def forgets_the_empty_list(numbers):
    """An empty list has a total too."""
    return sum(numbers) or None
''',
    "reference_solution/sums.py": 'def total(numbers):\n    """Add."""\n    return sum(numbers)\n',
}
RIGHT = """def total(numbers):
    found = 0
    for n in numbers:
        found += n
    return found"""
HALF = "def total(numbers):\n    return sum(numbers) or None"
ALSO_HALF = "def total(xs):\n    if xs:\n        return sum(xs)"
ANSWERS = ["Adding 0 changes nothing.", "Because Python counts from 0.", "So that [] gives 0."]
HOSTILE = '<script>alert(1)</script><img src=x onerror="alert(2)"> [a](javascript:alert(3))'
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="20" onload="alert(4)"/>'
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
TROUBLES = ["twice", "copies", "picture", "draft", "no_time"]
ON_TIME = weeks.handed_in(1)


def write_course(folder):
    return load_course(write_folder(folder, COURSE))


def name(number):
    return f"Sample{number} Madeup{number}"


def trouble(number):
    """A tenth have one."""
    return TROUBLES[number // 10 % len(TROUBLES)] if number % 10 == 0 else None


def notebook(blank, code=RIGHT, answer=ANSWERS[0], more=(), outputs=()):
    data = json.loads(blank)
    for cell in data["cells"]:
        if cell["cell_type"] == "code":
            cell |= {"source": code, "outputs": list(outputs)}
        elif answer and "Your answer" in "".join(cell["source"]):
            cell["source"] = answer
    data["cells"] += map(code_cell, more)
    return dump(data)


def files_of(blank, number):
    code, answer = [RIGHT, RIGHT, HALF, ALSO_HALF][number % 4], ANSWERS[number % 3]
    match trouble(number) or number:
        case "twice":
            return {"sums.ipynb": notebook(blank, RIGHT, answer, [HALF])}
        case "copies":
            pairs = ("a.ipynb", HALF), ("b.ipynb", RIGHT)
            return {file: notebook(blank, own, answer) for file, own in pairs}
        case "picture":
            return {"screenshot.png": PNG}
        case 1:
            shown = [{"text/html": HOSTILE}, {"image/svg+xml": SVG}]
            outputs = [{"output_type": "display_data", "data": d, "metadata": {}} for d in shown]
            signed = f"# By {name(1)}, s1@example.edu: {HOSTILE}\n{RIGHT}"
            return {"sums.ipynb": notebook(blank, signed, f"![x](x.png) {HOSTILE}", (), outputs)}
        case 2:
            return {"sums.ipynb": notebook(blank, code, None)}
        case 4:
            return {"sums.ipynb": notebook(blank, code, answer.replace(" ", "  ") + "\n")}
    return {"sums.ipynb": notebook(blank, code, answer)}


def write_class(course, folder, size):
    """The download and the worksheet. Student 3 is two days late."""
    blank, files, rows = notebook_json(course, course.stage("sums")), {}, []
    for number in range(1, size + 1):
        own = f"{name(number)}_{number}_assignsubmission_file"
        files |= {f"{own}/{file}": data for file, data in files_of(blank, number).items()}
        row = {"id": number, "name": name(number), "email": f"s{number}@example.edu"}
        row["time"] = trouble(number) != "no_time" and ON_TIME + timedelta(days=2 * (number == 3))
        row |= {"status": "Draft (not submitted)"} if trouble(number) == "draft" else {}
        rows.append(row)
    header, *lines = weeks.worksheet(rows).splitlines()
    sheet = "\r\n".join([f"{header},Feedback comments", *(f"{line}," for line in lines)])
    return weeks.saved(folder / "class.zip", files), weeks.saved(folder / "sheet.csv", sheet)
