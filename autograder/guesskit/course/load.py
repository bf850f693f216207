"""Load course.yaml. A bad course gets one message, which names the file, the line and the fix."""

import ast
import json
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from guesskit._util.errors import GuesskitError, error_at
from guesskit.course import source
from guesskit.course.exercises import resolve_exercises
from guesskit.course.given import load_given
from guesskit.course.locate import COURSE_FILE, course_folder
from guesskit.course.model import (
    ASSIGNMENT_KEYS,
    COURSE_FORMAT,
    Course,
    Settings,
    Stage,
    read_moment,
    unknown_name,
)
from guesskit.course.yaml_file import KeyPath, YamlFile

_RULE_TYPES = {"int": int, "float": float, "str": str, "bool": bool, "list": list, "dict": dict}
_WANTED = {  # The keys are pydantic's types of error.
    "int_type": "should be a whole number",
    "float_type": "should be a number",
    "string_type": "should be text (put it in quotes)",
    "list_type": "should be a list",
    "dict_type": "should hold `key: value` lines",
    "dataclass_type": "should hold `key: value` lines",
    "too_short": "should not be empty",
    "bool_type": "should be true or false",
    "string_pattern_mismatch": "should be a Python name: letters, digits and _",
}
_SUFFIXES = {"notebook": ".ipynb", "file": ".py"}
_adapter_for = cache(TypeAdapter)  # Building an adapter takes longer than the rest of loading.


def load_course(folder: Path | None = None) -> Course:
    """Load the course in `folder`, else the nearest one, else the default one."""
    folder = course_folder(folder)
    if not (folder / COURSE_FILE).is_file():
        raise GuesskitError(
            "This command is for instructors, and this copy of guesskit was made for students: "
            f"it holds no course source. Run it in a folder with a {COURSE_FILE}, or give --course."
        )
    file = YamlFile(folder / COURSE_FILE)
    course = Course(_read_settings(file), folder.resolve())
    stages = []
    for index, stage in enumerate(course.settings.stages):
        _check_files(file, ("stages", index), course, stage)
        _check_rules(file, ("stages", index, "rules"), course, stage)
        stages.append(resolve_exercises(file, ("stages", index, "exercises"), course, stage))
    course = _resolve_assignments(file, course.with_settings(stages=stages))
    return _resolve_extensions(file, course)


def validate(file: YamlFile, place: KeyPath, kind: Any, data: object) -> Any:
    """Convert the data at `place` in a file to the type `kind`, or report its first fault."""
    adapter = _adapter_for(kind)
    try:
        return adapter.validate_json(json.dumps(data, default=str, skipkeys=True), strict=True)
    except ValidationError as error:
        # A misspelt key also counts as a missing one, but the spelling is what to report.
        first = min(error.errors(), key=lambda e: e["type"] != "unexpected_keyword_argument")
        where = [*place, *first["loc"]]
        key = next((step for step in reversed(where) if isinstance(step, str)), "the file")
        raise file.error(where, _describe(first, key, adapter)) from None
    except ValueError:
        raise file.error(place, "an alias (*name) contains itself. Remove it.") from None


def _describe(error: ErrorDetails, key: str, adapter: TypeAdapter[Any]) -> str:
    """Put one of pydantic's errors about `key` into an instructor's words."""
    kind = error["type"]
    if kind == "unexpected_keyword_argument":
        return unknown_name("setting", key, _keys_at(adapter.json_schema(), error["loc"][:-1]))
    if kind == "missing":
        return f"`{key}` is missing here. Add it."
    if kind == "string_type" and isinstance(error["input"], int | float):
        # YAML has already read 01005 as another number, so the value is not quoted back.
        return f"`{key}` should be text. Put it in quotes, so that it is not read as a number."
    wanted = _WANTED.get(kind) or error["msg"].replace("Input ", "").replace("Value error, ", "")
    if kind == "string_pattern_mismatch" and key in _SUFFIXES:
        wanted = f"should be a file name that ends in {_SUFFIXES[key]}"
    return f"`{key}` {wanted}, not {json.dumps(error['input'], default=str)[:60]}."


def _keys_at(schema: dict[str, Any], place: KeyPath) -> list[str]:
    """Return the keys that a JSON Schema allows in the mapping at `place`."""
    node = schema
    for step in place:
        inner = node.get("items") or node.get("additionalProperties") or node["properties"][step]
        node = inner.get("anyOf", [inner])[0]
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    return list(node["properties"])


def _read_settings(file: YamlFile) -> Settings:
    """Read course.yaml's settings, and refuse the faults that show without any other file."""
    if not isinstance(file.data, dict):
        raise file.error((), "expected settings such as `format: 1`, `title:` and `stages:`.")
    version = file.data.get("format")
    if isinstance(version, int) and version != COURSE_FORMAT:
        advice = "Upgrade guesskit." if version > COURSE_FORMAT else f"Write {COURSE_FORMAT}."
        raise file.error(["format"], f"this guesskit cannot read format {version}. {advice}")
    settings: Settings = validate(file, (), Settings, file.data)
    seen = set()
    for kind, name, place in _listed_names(settings):
        if name and (kind, name) in seen:
            raise file.error(place, f"the {kind} `{name}` is listed twice. Rename or remove one.")
        seen.add((kind, name))
    for index, package in enumerate(settings.packages):
        if not _is_plain_requirement(package):
            message = f"`{package}` should be a package's name, such as pandas or pandas>=2."
            raise file.error(("packages", index), message)
    for key in ("stages", "assignments", "extensions"):
        for index, entry in enumerate(getattr(settings, key)):
            for name, what in {"due": "deadline", "opens": "time"}.items():
                time = getattr(entry, name, None)
                if time and not settings.timezone and not read_moment(time).tzinfo:
                    fix = "Add a line such as `timezone: America/New_York` at the top."
                    message = f"the {what} `{time}` has no time zone. {fix}"
                    raise file.error((key, index, name), message)
    return settings


def _listed_names(settings: Settings) -> Iterator[tuple[str, str, KeyPath]]:
    """Yield each name that must be unique in a course, with what it names and where it stands."""
    for s, stage in enumerate(settings.stages):
        yield "stage", stage.name, ("stages", s, "name")
        yield "notebook", stage.notebook, ("stages", s, "notebook")
        yield "file", stage.file, ("stages", s, "file")
        for e, exercise in enumerate(stage.exercises):
            yield "exercise", exercise.name, ("stages", s, "exercises", e)
    for a, assignment in enumerate(settings.assignments):
        yield "assignment", assignment.name, ("assignments", a, "name")


def _is_plain_requirement(text: str) -> bool:
    try:
        return not Requirement(text).url
    except InvalidRequirement:
        return False


def _check_files(file: YamlFile, place: KeyPath, course: Course, stage: Stage) -> None:
    """Refuse a stage that names no file to hand in, or does not have exactly one lesson."""
    if not stage.hand_in:
        fix = f"Add `notebook: {stage.name}.ipynb`, or `file: {stage.name}.py`."
        raise file.error(place, f"the stage `{stage.name}` does not say what students write. {fix}")
    if not course.lesson_file(stage).is_file():
        names = f"assignments/{stage.name}/lesson.md, or lesson.ipynb"
        raise file.error(place, f"the stage `{stage.name}` needs the file {names}. Add it.")
    if all(course.stage_file(stage, name).is_file() for name in ("lesson.md", "lesson.ipynb")):
        raise file.error(place, f"`{stage.name}` has a lesson.md and a lesson.ipynb. Remove one.")


def _check_rules(file: YamlFile, place: KeyPath, course: Course, stage: Stage) -> None:
    """Refuse a stage whose `rules` are not those that its given.py declares as `NAME: type`."""
    path = course.stage_file(stage, "given.py")
    declared = {
        node.target.id.lower(): ast.unparse(node.annotation)
        for node in (source.parse(path).body if path.exists() else [])
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name) and not node.value
    }
    for key in stage.rules:
        if not key.isidentifier():
            raise file.error([*place, key], f"`{key}` should be a Python name: letters, digits, _.")
        if path.exists() and key not in declared:
            raise file.error([*place, key], unknown_name("rule", key, list(declared)))
    for key, annotation in declared.items():
        if key not in stage.rules:
            raise file.error(place, f"the stage `{stage.name}` needs the rule `{key}`. Add it.")
        try:
            kind = eval(annotation, {"__builtins__": _RULE_TYPES})
        except NameError:
            message = f"declare {key.upper()} with these types only: {', '.join(_RULE_TYPES)}."
            raise error_at(path, None, message) from None
        validate(file, [*place, key], kind, stage.rules[key])
    try:
        load_given(course, stage)
    except ValueError as error:  # This is how a given.py refuses a rule's value.
        raise file.error(place, f"{error}.") from None
    except Exception as error:
        raise source.failure_in(path, error) from None


def _resolve_assignments(file: YamlFile, course: Course) -> Course:
    """Check each assignment's parts, and return the course with its deadline on all of them."""
    stages = {stage.name: stage for stage in course.settings.stages}
    assignments, owners = [], dict[str, str]()
    for index, assignment in enumerate(course.settings.assignments):
        if assignment.name in stages and assignment.stages != [assignment.name]:
            message = f"a stage is called `{assignment.name}` too. Rename the assignment."
            raise file.error(("assignments", index, "name"), message)
        due = assignment.due or next((s.due for s in course.parts_of(assignment) if s.due), None)
        for position, name in enumerate(assignment.stages):
            place: KeyPath = ("assignments", index, "stages", position)
            if name not in stages:
                raise file.error(place, unknown_name("stage", name, list(stages)))
            if name in owners:
                message = f"`{name}` is already a part of `{owners[name]}`. List it only once."
                raise file.error(place, message)
            stage, place = stages[name], ("stages", list(stages).index(name))
            part = f"`{name}` is a part of `{assignment.name}`, which has"
            if due and stage.due and read_moment(stage.due) != read_moment(due):
                raise file.error([*place, "due"], f"{part} one deadline, {due}. Remove this `due`.")
            for key, what in ASSIGNMENT_KEYS.items():
                if getattr(stage, key) is not getattr(Stage, key):
                    message = f"{part} one {what}. Give `{key}` to the assignment instead."
                    raise file.error([*place, key], message)
            stages[name], owners[name] = replace(stage, due=due), assignment.name
        assignments.append(replace(assignment, title=assignment.title or assignment.name, due=due))
    _check_opening_times(file, course)
    return course.with_settings(stages=list(stages.values()), assignments=assignments)


def _check_opening_times(file: YamlFile, course: Course) -> None:
    """Refuse an `opens` that would hide nothing, since only a graded assignment can open."""
    for key in ("stages", "assignments"):
        for index, one in enumerate(getattr(course.settings, key)):
            names = one.stages if key == "assignments" else [one.name]
            if one.opens and not any(course.stage(name).exercises for name in names):
                message = (
                    f"`{one.name}` has no exercises, so the course server gives it out with a "
                    "graded assignment. Make it a part of one, and give `opens` to that."
                )
                raise file.error((key, index, "opens"), message)


def _resolve_extensions(file: YamlFile, course: Course) -> Course:
    """Return the course with each extension's target under `stage`, whichever key the file used."""
    names = [stage.name for stage in course.graded_stages]
    names += [one.name for one in course.assignments if one.name not in names]
    extensions = []
    for index, extension in enumerate(course.settings.extensions):
        place, name = ("extensions", index), extension.stage or extension.assignment
        if bool(extension.stage) == bool(extension.assignment):
            raise file.error(place, "an extension needs either `stage` or `assignment`. Give one.")
        if name not in names:
            kind = "stage" if extension.stage else "assignment"
            raise file.error(place, unknown_name(kind, name, names))
        extensions.append(replace(extension, stage=name, assignment=""))
    return course.with_settings(extensions=extensions)
