"""Read and write a stage's rubric.yaml: the rubrics and comments that marking begins with."""

from dataclasses import asdict

import yaml

from guesskit._util.atomic import write_atomically
from guesskit._util.errors import error_at
from guesskit.course.load import validate
from guesskit.course.model import BY_HAND, Course, Stage, setting, unknown_name, yaml_record
from guesskit.course.yaml_file import YamlFile

RUBRIC_FILE = "rubric.yaml"


@yaml_record
class SavedItem:
    text: str
    points: float


@yaml_record
class SavedRubric:
    items: dict[str, list[SavedItem]] = setting("The rubric items of each exercise.", factory=dict)
    from_full: list[str] = setting("Exercises whose marks start from full points.", factory=list)
    comments: list[str] = setting("Comments that a marker can use again.", factory=list)


def load_rubric(course: Course, stage: Stage) -> SavedRubric:
    path = course.stage_file(stage, RUBRIC_FILE)
    if not path.is_file():
        return SavedRubric()
    file = YamlFile(path)
    saved: SavedRubric = validate(file, (), SavedRubric, file.data or {})
    for name in saved.items.keys() - stage.exercise_names:
        raise file.error(["items", name], unknown_name("exercise", name, stage.exercise_names))
    by_hand = [exercise.name for exercise in stage.of_kind(*BY_HAND)]
    for name in set(saved.from_full).difference(by_hand):
        raise file.error(["from_full"], unknown_name("exercise that a person marks", name, by_hand))
    return saved


def save_rubric(course: Course, stage: Stage, rubric: SavedRubric) -> None:
    path = course.stage_file(stage, RUBRIC_FILE)
    text = yaml.safe_dump(asdict(rubric), allow_unicode=True, sort_keys=False, width=100)
    try:
        write_atomically(path, [text.encode()], durable=True)
    except OSError as error:
        raise error_at(path, None, f"cannot be written ({error.strerror}).") from None
