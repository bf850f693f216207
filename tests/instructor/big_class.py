"""A Canvas download of any size, a tenth of it troubled, with the grade that each should get."""

import random
import zipfile
from itertools import cycle

from instructor.made_up import Notebooks, dump, entry_name, gradebook, people
from instructor.troubles import HARMLESS, LOST, NAME

MISSING, UNGRADED = "missing", "not graded"


def write_class(course, folder, size, distinct=1.0):
    """Write submissions.zip and gradebook.csv. Returns each person's score, or why there is none.

    `distinct` is the share of the untroubled students whose code is like nobody else's.
    """
    notebooks, rng, expected = Notebooks(course), random.Random(size), {}
    troubles = cycle([*LOST, MISSING, "resubmitted", "starter_last", *HARMLESS])
    everyone = people(size)
    with zipfile.ZipFile(folder / "submissions.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for index, person in enumerate(everyone):
            solved = [name for name in notebooks.names if rng.random() < 0.75] or ["get_hint"]
            signed = person.username if rng.random() < distinct else ""
            trouble = next(troubles) if index % 10 == 5 else None
            files = _files(notebooks, notebooks.notebook(solved, signed), trouble)
            for serial, (name, data) in enumerate(files.items()):
                archive.writestr(entry_name("canvas", person, name, serial=serial), data)
            expected[person] = (
                UNGRADED if trouble in LOST else notebooks.points(solved) if files else MISSING
            )
    (folder / "gradebook.csv").write_bytes(gradebook("canvas", everyone, notebooks.points()))
    return expected


def _files(notebooks, notebook, trouble):
    again = NAME.replace(".", "-1.")
    if trouble in HARMLESS:
        return HARMLESS[trouble](notebook)
    if trouble in LOST:
        return LOST[trouble][0](notebook)
    if trouble == "resubmitted":
        return {NAME: notebooks.file(), again: dump(notebook)}
    if trouble == "starter_last":
        return {NAME: dump(notebook), again: notebooks.file([])}
    return {} if trouble == MISSING else {NAME: dump(notebook)}
