import json
from dataclasses import replace

import jsonschema
import pytest
import yaml

from commands import run
from guesskit.authoring.init import SCHEMA_FILE, schema_text, with_seed
from guesskit.course.load import load_course


@pytest.mark.slow
def test_the_copy_differs_in_its_seed_alone(course, initialised):
    copy = load_course(initialised).settings
    assert copy.seed != course.settings.seed
    assert replace(copy, seed=course.settings.seed) == course.settings
    texts = [(f / "course.yaml").read_text(encoding="utf-8") for f in (initialised, course.folder)]
    assert texts[0].replace(str(copy.seed), str(course.settings.seed)) == texts[1]


@pytest.mark.slow
def test_students_can_start_from_the_copy_at_once(initialised, tmp_path):
    run("guesskit", "start", tmp_path, "--no-open", cwd=initialised)
    assert (tmp_path / "02_shapes.ipynb").is_file()


@pytest.mark.parametrize(
    "text",
    [
        "title: T\nseed: 1  # mine\nrules: {seed: 1}\n",
        "# é\n'seed':\n  1\ntitle: T\n",
        "---\ntitle: T\nrules:\n  seed: 1\n",
        "{title: T}",
    ],
)
def test_the_seed_is_set_in_any_layout(text):
    assert yaml.safe_load(with_seed(text, 77)) == yaml.safe_load(text) | {"seed": 77}


@pytest.mark.slow
@pytest.mark.parametrize("target", [".", "mine.txt"])
def test_nothing_is_written_over(tmp_path, target):
    (tmp_path / "mine.txt").write_text("mine", encoding="utf-8")
    assert "folder" in run("guesskit", "init", target, cwd=tmp_path, status=2)
    assert [path.read_text(encoding="utf-8") for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.slow
def test_the_published_schema_is_current(course, initialised):
    """To renew it, copy the file from a folder that `guesskit init` has written."""
    for folder in (course.folder, initialised):
        assert json.loads((folder / SCHEMA_FILE).read_bytes()) == json.loads(schema_text())
        assert f"$schema={SCHEMA_FILE}\n" in (folder / "course.yaml").read_text(encoding="utf-8")


def test_the_schema_accepts_the_course_and_finds_slips(course):
    validator = jsonschema.Draft202012Validator(json.loads(schema_text()))
    text = (course.folder / "course.yaml").read_text(encoding="utf-8")
    validator.validate(yaml.safe_load(text))
    for slip in [("uses:", "use:"), ("points: 4", "points: -1"), (".ipynb", ".txt")]:
        assert not validator.is_valid(yaml.safe_load(text.replace(*slip)))
