"""Students' notebooks depend on these. A line may be added, and never changed."""

import ast
from pathlib import Path

from guesskit.course import source


def test_every_exercise_keeps_its_name_and_signature(course):
    found = [
        f"{stage.name}: {name}({ast.unparse(functions[name].args)})"
        for stage in course.graded_stages
        for functions in [source.functions(source.parse(course.reference_file(stage)))]
        for name in stage.exercise_names
    ]
    kept = Path(__file__).with_name("signatures.txt").read_text(encoding="utf-8")
    assert found == kept.splitlines()
