"""Small courses of one stage, made for a test, and ways to grade hand-ins for them."""

import json
import linecache
from textwrap import dedent

import yaml

from guesskit.authoring.build import released_files
from guesskit.checking.grade import open_grader
from guesskit.course.data_files import write
from guesskit.course.load import load_course
from guesskit.course.pack import load_pack
from guesskit.program.cells import Cell

HEAD = "import pytest\nfrom guesskit.checks import *\n"


def make_course(folder, exercises, reference, checks, files=(), stage=(), **settings):
    """`exercises` has each one's points, or all its keys. `files` are by path from its folder."""
    listed = [
        {"name": name} | (keys if isinstance(keys, dict) else {"points": keys})
        for name, keys in exercises.items()
    ]
    entry = {"name": "one", "title": "One", "notebook": "one.ipynb", **dict(stage)}
    entry = {key: value for key, value in entry.items() if value} | {"exercises": listed}
    named = [e["name"] for e in listed if e.get("kind") != "manual"]
    lesson = "".join(f'About {n}.\n\n```python\n{{{{ starter("{n}") }}}}\n```\n\n' for n in named)
    texts = {
        "course.yaml": yaml.safe_dump({"format": 1, "title": "T", "stages": [entry], **settings}),
        "reference_solution/one.py": dedent(reference),
        "assignments/one/lesson.md": f"# A lesson\n\n{lesson}",
        "assignments/one/checks.py": HEAD + dedent(checks),
    }
    texts |= {f"assignments/one/{name}": dedent(text) for name, text in dict(files).items()}
    write(texts, folder, list(texts))
    return load_course(folder)


def grade_all(course, hand_ins, verified=True, **options):
    """By hand-in and exercise. A hand-in is a script, or that and its files."""
    [stage] = course.graded_stages

    with open_grader(course, **options) as grader:
        if verified and not course.is_pack:
            grader.verify(stage)
        results = {}
        for name, work in hand_ins.items():
            code, files = work if isinstance(work, tuple) else (work, {})
            cells = [Cell(0, dedent(code))] if isinstance(code, str) else code
            results[name] = {r.name: r for r in grader.grade(stage, cells, files=files)}
        return results


def release(course, folder):
    """Write what students get. Returns its pack."""
    files = released_files(course, course.settings.stages)
    write(files, folder, list(files))
    return load_pack(folder / "course_pack")


def run_as_cell(code, namespace):
    """Run code as a kernel does, which keeps its source in `linecache`."""
    name = f"<test cell {hash(code)}>"
    linecache.cache[name] = len(code), None, code.splitlines(keepends=True), name
    exec(compile(code, name, "exec"), namespace)


def check_in_memory(pack, code):
    """As check() does in a notebook whose one cell has run."""
    namespace = {"__name__": "__main__", "_ih": ["", dedent(code)]}
    run_as_cell(dedent(code), namespace)

    with open_grader(pack, public_only=True, lazy=True) as grader:
        return {r.name: r for r in grader.grade_namespace(pack.graded_stages[0], namespace)}


def lost(results):
    """The title of each rule that is not passed, with the name of each exercise that has none."""
    return {
        title
        for result in results.values()
        if not result.is_done
        for title in [r.title for r in result.rules if r.status != "passed"] or [result.name]
    }


def notebook(*cells):
    """A notebook's text, without metadata. A cell that begins with `md:` is text."""
    made = [
        {"cell_type": "markdown", "source": text[3:], "metadata": {}}
        if text.startswith("md:")
        else {"cell_type": "code", "source": text, "metadata": {}, "outputs": []}
        for text in cells
    ]
    return json.dumps({"cells": made, "metadata": {}, "nbformat": 4, "nbformat_minor": 0})
