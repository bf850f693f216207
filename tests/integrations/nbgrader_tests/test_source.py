"""The exported files, without running a notebook."""

import json

import nbformat
import pytest
from nbgrader.nbgraderformat import MetadataValidator
from nbgrader.preprocessors import ClearSolutions
from nbgrader.utils import get_partial_grade
from traitlets.config import Config

from guesskit._util.errors import GuesskitError
from guesskit.course.lessons.render import notebook_json
from guesskit.course.lessons.starters import STARTER_BODY, solution_code, starter_code
from guesskit.integrations.nbgrader.export import export, source_notebook
from guesskit.nbgrader import Score, configure
from guesskit.results.records import ExerciseResult


@pytest.mark.parametrize("name", ["shapes", "guess_it", "solver"])
def test_clearing_the_solutions_leaves_the_starters(course, name):
    stage = course.stage(name)
    code = {
        name: (starter_code(course, stage, name), solution_code(course, stage, name))
        for name in stage.exercise_names
    }
    notebook = nbformat.reads(source_notebook(stage, notebook_json(course, stage), code), 4)
    MetadataValidator().validate_nb(notebook)
    ClearSolutions(code_stub={"python": STARTER_BODY.strip()}).preprocess(notebook, {})
    marked = [(c.metadata.nbgrader, c.source) for c in notebook.cells if "nbgrader" in c.metadata]
    starters = {facts.grade_id: text for facts, text in marked if facts.solution}
    assert starters == {name: starter for name, (starter, _) in code.items()}
    skipped = [c.source for c in notebook.cells if "skip-execution" in c.metadata.get("tags", [])]
    assert any(" import play_" in text for text in skipped)
    assert not any("def " in text for text in skipped)
    assert sum(facts.points for facts, _ in marked if facts.grade) == stage.points


def test_a_lesson_without_check_cells_gets_graded_cells(course):
    stage = course.stage("shapes")
    code = {n: (f"def {n}():\n    ...", f"def {n}(): return 1") for n in stage.exercise_names}
    cells = [nbformat.v4.new_code_cell(starter) for starter, _ in code.values()]
    made = json.loads(source_notebook(stage, json.dumps({"cells": cells}), code))["cells"]
    assert [cell["metadata"]["nbgrader"]["grade"] for cell in made] == [False, True] * len(code)
    assert "    return 1\n" in made[0]["source"]
    together = nbformat.v4.new_code_cell("\n".join(starter for starter, _ in code.values()))
    with pytest.raises(GuesskitError, match="a cell of its own"):
        source_notebook(stage, json.dumps({"cells": [together]}), code)


@pytest.mark.parametrize(
    ("score", "read"), [(0, 0), (-1e-9, 0), (2.67, 2.67), (3.0000000000000004, 3), (False, 0)]
)
def test_nbgrader_reads_every_score_as_meant(score, read):
    shown = repr(Score(ExerciseResult("f", "failed", score, 3)))
    assert get_partial_grade({"data": {"text/plain": shown}}, 3) == read


def test_other_cells_keep_the_instructors_timeout():
    config = Config({"Execute": {"timeout": 7}})
    configure(config)
    cell = nbformat.v4.new_code_cell('guesskit.nbgrader.check("f")')
    assert config.Execute.timeout_func(cell) == 7
    cell.metadata.nbgrader = {"grade": True}
    assert config.Execute.timeout_func(cell) == 600


def test_exporting_again_keeps_the_instructors_files(course, tmp_path):
    stages, config = [course.stage("start")], tmp_path / "nbgrader_config.py"
    config.write_text("# mine", encoding="utf-8")
    assert not export(course, tmp_path, stages)
    stale = tmp_path / "guesskit_course" / "old.py"
    own = tmp_path / "source" / "start" / "notes.txt"
    stale.touch()
    own.touch()
    export(course, tmp_path, stages)
    assert (stale.exists(), own.exists(), config.read_bytes()) == (False, True, b"# mine")
    (own.parent / stages[0].notebook).write_text("{}", encoding="utf-8")
    with pytest.raises(GuesskitError, match="did not write this"):
        export(course, tmp_path, stages)
