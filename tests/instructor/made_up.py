"""Made-up students, their notebooks, and the downloads and gradebooks that an LMS makes of them."""

import csv
import io
import json
import random
import zipfile
from dataclasses import dataclass
from datetime import datetime

from guesskit.course.lessons.render import notebook_json
from guesskit.course.lessons.starters import solution_code, starter_code

STAGE = "warmer_colder"
ON_TIME = datetime(2026, 9, 24, 21, 26)


class Notebooks:
    """The stage's real notebook, with any choice of its exercises solved."""

    def __init__(self, course, stage=STAGE):
        self.stage = course.stage(stage)
        self.names = self.stage.exercise_names
        self._blank = notebook_json(course, self.stage)
        self._swaps = {
            name: (starter_code(course, self.stage, name), solution_code(course, self.stage, name))
            for name in self.names
        }

    def notebook(self, solved=None, signed=""):
        """Return the notebook. `signed` makes its code unique, so no result can be reused."""
        notebook = json.loads(self._blank)
        for cell in notebook["cells"]:
            text = "".join(cell["source"])
            for name in self.names if solved is None else solved:
                starter, answer = self._swaps[name]
                text = text.replace(starter, f"{answer}  # {signed}" if signed else answer)
            cell["source"] = text
        return notebook

    def file(self, solved=None, signed=""):
        return dump(self.notebook(solved, signed))

    def points(self, solved=None):
        return sum(e.points for e in self.stage.exercises if solved is None or e.name in solved)


def dump(notebook):
    return json.dumps(notebook, indent=1, ensure_ascii=False).encode()


def code_cell(source):
    return {"cell_type": "code", "metadata": {}, "outputs": [], "source": source}


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def write_folder(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


@dataclass(frozen=True)
class Person:
    number: int
    first: str
    last: str

    @property
    def username(self):
        return f"u{self.number}_s"


def people(count):
    """Return made-up students. There are few names, so a big class has namesakes."""
    rng = random.Random(count)
    firsts = ["Ana", "Bo", "Chloé", "Dev", "Eli", "Fen", "Gus", "Hana", "Ivo", "Jo"]
    lasts = ["Sample", "Example", "O'Test", "Made-Up", "van Nobody", "Fictief", "Ñemo"]
    names = [(first, last) for first in firsts for last in lasts]
    rng.shuffle(names)
    return [Person(1001 + index, *names[index % len(names)]) for index in range(count)]


def entry_name(system, person, file, time=ON_TIME, serial=1, late=False):
    """Return the path at which a system's download has a student's file."""
    number, name = person.number, f"{person.first} {person.last}"
    sortable = "".join(filter(str.isalnum, person.last + person.first)).lower()
    d2l_time = f"{time:%b} {time.day}, {time.year} {time.hour % 12 or 12}{time:%M %p}"
    return {
        "canvas": f"{sortable}_{'LATE_' if late else ''}{number}_{number * 100 + serial}_{file}",
        "moodle": f"{name}_{number}_assignsubmission_file/{file}",
        "blackboard": f"Game_1_{person.username}_attempt_{time:%Y-%m-%d-%H-%M-%S}_{file}",
        "d2l": f"{number}-77 - {name} - {d2l_time}/{file}",
        "nbgrader": f"submitted/{person.username}/ps1/{file}",
        "plain": f"{person.username}/{file}",
    }[system]


def gradebook(system, everyone, maximum=20, quiz=True):
    """Return a system's gradebook export, with an empty column for the grades."""
    out = io.StringIO()
    if system == "blackboard":
        writer = csv.writer(out, delimiter="\t", quoting=csv.QUOTE_ALL)
    else:
        writer = csv.writer(out)
    rows = list(_ROWS[system](everyone, maximum))
    kept = [i for i, title in enumerate(rows[0]) if quiz or not title.startswith("Quiz")]
    writer.writerows([row[i] for i in kept] for row in rows)
    if system == "blackboard":
        return ("\ufeff" + out.getvalue()).encode("utf-16-le")
    return out.getvalue().encode("utf-8-sig" if system == "moodle" else "utf-8")


def _canvas(everyone, maximum):
    yield ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (7)", "Games (42)"]
    yield ["", "", "", "", "", "", "Manual Posting"]
    yield ["    Points Possible", "", "", "", "", "5.00", f"{maximum:.2f}"]
    for p in everyone:
        yield [f"{p.last}, {p.first}", p.number, f"00{p.number}9", p.username, "A", "4.50", ""]


def _moodle(everyone, maximum):
    yield [
        *("Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade"),
        *("Grade can be changed", "Last modified (submission)", "Last modified (grade)"),
        "Feedback comments",
    ]
    for p in everyone:
        who = [f"Participant {p.number}", f"{p.first} {p.last}", f"{p.username}@example.edu"]
        when = "Thursday, 24 September 2026, 9:26 PM"
        yield [*who, "Submitted for grading", "", f"{maximum:.2f}", "Yes", when, "-", ""]


def _blackboard(everyone, maximum):
    column = f"Games [Total Pts: {maximum} Score] |1344236"
    yield ["Last Name", "First Name", "Username", "Student ID", "Quiz [Total Pts: 5] |17", column]
    for p in everyone:
        yield [p.last, p.first, p.username, f"00{p.number}9", "4.50", ""]


def _d2l(everyone, maximum):
    column = f"Games Points Grade <Numeric MaxPoints:{maximum}>"
    yield ["OrgDefinedId", "Username", "Last Name", "First Name", column, "End-of-Line Indicator"]
    for p in everyone:
        yield [f"#00{p.number}9", f"#{p.username}", p.last, p.first, "", "#"]


_ROWS = {"canvas": _canvas, "moodle": _moodle, "blackboard": _blackboard, "d2l": _d2l}


def filled_in(system, data, everyone):
    """Return each person's cell in an upload, or "" if it has no row for them."""
    text = data.decode("utf-16" if system == "blackboard" else "utf-8-sig")
    header, *rows = csv.reader(io.StringIO(text), delimiter="\t" if system == "blackboard" else ",")
    column = next(i for i, title in enumerate(header) if title.startswith(("Games", "Grade")))
    found = {cell.lstrip("#").partition("@")[0]: row[column] for row in rows for cell in row}
    return {p: found.get(p.username, "") for p in everyone}
