"""Programs written without the starters, in a Canvas zip: none gets a wrong final score."""

import json
import os
from pathlib import Path

import pytest

from instructor.made_up import entry_name, filled_in, gradebook, people, zipped

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("preloaded_workers")]

FOLDER = Path(__file__).parents[1] / "hand_ins/from_the_rules"
LABELS = json.loads((FOLDER / "labels.json").read_bytes())
LABELS = LABELS if os.environ.get("ALL_PROGRAMS") else LABELS[::3]  # all take a minute or two
# Right by the game's rules, but the lesson also says to ask again for what is no score.
AGAINST_THE_LESSON = {"p44", "p48"}
MOST_HELD = 2


def uploads(label):
    files = {
        p.relative_to(FOLDER / label["id"]).as_posix(): p for p in (FOLDER / label["id"]).rglob("*")
    }
    files = {name: path.read_bytes() for name, path in files.items() if path.is_file()}
    return {"work.zip": zipped(files)} if any("/" in name for name in files) else files


def test_from_the_download_to_the_upload(guesskit, results, tmp_path):
    labels = dict(zip(people(len(LABELS)), LABELS, strict=True))
    files = {
        entry_name("canvas", person, name): data
        for person, label in labels.items()
        for name, data in uploads(label).items()
    }
    (tmp_path / "submissions.zip").write_bytes(zipped(files))
    (tmp_path / "canvas.csv").write_bytes(gradebook("canvas", list(labels)))
    guesskit("grade", "submissions.zip", "--out", "out", cwd=tmp_path)
    guesskit(
        "export",
        "canvas",
        "out",
        "canvas.csv",
        "--column",
        "Games",
        "--stage",
        "warmer_colder",
        cwd=tmp_path,
    )
    found = results(tmp_path / "out")
    upload = filled_in("canvas", (tmp_path / "out/canvas-upload.csv").read_bytes(), list(labels))

    assert sum(not submission["final"] for submission in found.values()) <= MOST_HELD
    for person, label in labels.items():
        submission = found[str(person.number)]
        assert submission["stage"] == label["stage"], label
        passed = {e["name"] for e in submission["exercises"] if e["status"] == "passed"}
        [game] = [e for e in submission["exercises"] if e["name"].endswith("_game")]
        named = {e["name"] for e in submission["exercises"]} & set(label["named_exercises"])
        assert passed - {game["name"]} == named - {game["name"]}, label
        if submission["final"]:
            is_right = label["right"] and label["id"] not in AGAINST_THE_LESSON
            assert (game["name"] in passed) == is_right and game["score"], label
        if label["stage"] == "warmer_colder":
            assert float(upload[person]) == submission["score"]
