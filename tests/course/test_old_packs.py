"""The files of a pack of format 1 are converted as they are read."""

import json

import pytest

from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import write
from guesskit.course.lessons.starters import load_solution
from guesskit.course.lessons.summary import LessonSummary, load_summary
from guesskit.course.pack import PACK_FORMAT, RECORDED_FILE, load_pack, read_stage_file

EXERCISES = [{"name": "game", "points": 1}]
STAGES = [{"name": "one", "title": "One", "notebook": "one.ipynb", "exercises": EXERCISES}]
CHECKS = '@exercise("game")\ndef test(student):\n    """It ends.\n    """\n    student.game.play()'


def pack_with(folder, name, contents):
    settings = {"format": 1, "title": "T", "limits": {}, "stages": STAGES}
    files = {"pack.json": json.dumps(settings), f"one/{name}": json.dumps(contents)}
    write({**files, "one/checks.py": CHECKS}, folder)
    pack = load_pack(folder)
    return pack, pack.stage("one")


@pytest.mark.parametrize(
    ("more", "written", "files"),
    [
        ({}, [], []),
        ({"outline": {"written": ["game"]}, "beside": ["a.txt"]}, ["game"], ["a.txt"]),
    ],
)
def test_a_lessons_summary(tmp_path, more, written, files):
    old = {"format": 1, "starters": {}, "cells": ["c"], **more}
    summary = load_summary(*pack_with(tmp_path, "lesson.json", old))
    assert summary == LessonSummary({}, ["c"], [], written, [], files)


def test_solutions_get_their_import(tmp_path):
    old = {"format": 1, "solutions": {"game": {"code": "", "why": ""}}}
    pack, _ = pack_with(tmp_path, "solutions.json", old)
    assert load_solution(pack, "game").imports == "import random"


def test_a_recording_gets_its_facts_and_todays_tags(tmp_path):
    old = {"mistakes": [], "answers": {"f 1": {"distinct": [{"set": [1]}], "index": "À"}}}
    new = read_stage_file(*pack_with(tmp_path, RECORDED_FILE, old), RECORDED_FILE)
    assert new["answers"]["f 1"]["distinct"] == [{"frozenset": [1]}]
    assert (new["facts"]["game"], new["facts"]["game_rules"]) == ("game", ["It ends."])
    assert new["any_sequence"]


def test_a_newer_format_is_refused(tmp_path):
    with pytest.raises(GuesskitError, match="needs a newer guesskit"):
        load_summary(*pack_with(tmp_path, "lesson.json", {"format": PACK_FORMAT + 1}))
