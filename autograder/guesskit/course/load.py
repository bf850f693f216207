"""Read course.yaml, and refuse a bad course with one message: the file, the line and the fix."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from guesskit._util.errors import GuesskitError, error_at
from guesskit.course import source
from guesskit.course.exercises import with_kinds
from guesskit.course.given import declared_rules, load_given
from guesskit.course.locate import COURSE_FILE, course_folder
from guesskit.course.model import (
    COURSE_FORMAT,
    Course,
    Extension,
    Settings,
    Stage,
    read_moment,
    unknown_name,
)
from guesskit.course.yaml_file import KeyPath, YamlFile

_RULE_TYPES = {"int": int, "float": float, "str": str, "bool": bool, "list": list, "dict": dict}
_SUFFIXES = {"notebook": ".ipynb", "file": ".py"}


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
    _refuse_repeated_names(file, course.settings)
    stages = []
    for index, stage in enumerate(course.settings.stages):
        _check_files(file, ("stages", index), course, stage)
        _check_rules(file, ("stages", index, "rules"), course, stage)
        stages.append(with_kinds(file, ("stages", index, "exercises"), course, stage))
    _check_packages(file, course.settings)
    return _with_deadlines(file, course.with_settings(stages=stages))


def json_schema() -> dict[str, Any]:
    return TypeAdapter(Settings).json_schema()


def _read_settings(file: YamlFile) -> Settings:
    if not isinstance(file.data, dict):
        raise file.error((), "expected settings such as `format: 1`, `title:` and `stages:`.")
    version = file.data.get("format")
    if isinstance(version, int) and version != COURSE_FORMAT:
        advice = "Upgrade guesskit." if version > COURSE_FORMAT else f"Write {COURSE_FORMAT}."
        raise file.error(["format"], f"this guesskit cannot read format {version}. {advice}")
    settings: Settings = validate(file, (), Settings, file.data)
    return settings


def validate(file: YamlFile, place: KeyPath, kind: Any, data: object) -> Any:
    try:
        text = json.dumps(data, default=str, skipkeys=True)
        return TypeAdapter(kind).validate_json(text, strict=True)
    except ValidationError as error:
        # A misspelt key is also a missing one; the spelling is the cause.
        first = min(error.errors(), key=lambda e: e["type"] != "unexpected_keyword_argument")
        where = [*place, *first["loc"]]
        raise file.error(where, _describe(first, where, kind is Settings)) from None
    except ValueError:
        raise file.error(place, "an alias (*name) contains itself. Remove it.") from None


def _describe(error: ErrorDetails, place: KeyPath, is_setting: bool) -> str:
    key = next((step for step in reversed(place) if isinstance(step, str)), "the file")
    if error["type"] == "unexpected_keyword_argument":
        return (
            unknown_name("setting", key, _keys_at(place[:-1])) if is_setting else f"Remove `{key}`."
        )
    if error["type"] == "missing":
        return f"`{key}` is missing here. Add it."
    if error["type"] == "string_type" and isinstance(error["input"], int | float):
        # YAML has already read 01005 as another number, so the value is not quoted back.
        return f"`{key}` should be text. Put it in quotes, so that it is not read as a number."
    wanted = {
        "int_type": "should be a whole number",
        "float_type": "should be a number",
        "string_type": "should be text (put it in quotes)",
        "list_type": "should be a list",
        "dict_type": "should hold `key: value` lines",
        "dataclass_type": "should hold `key: value` lines",
        "too_short": "should not be empty",
        "bool_type": "should be true or false",
        "string_pattern_mismatch": f"should be a file name that ends in {_SUFFIXES[key]}"
        if key in _SUFFIXES
        else "should be a Python name: letters, digits and _",
    }.get(error["type"]) or error["msg"].replace("Input ", "").replace("Value error, ", "")
    return f"`{key}` {wanted}, not {json.dumps(error['input'], default=str)[:60]}."


def _keys_at(place: KeyPath) -> list[str]:
    schema = node = json_schema()
    for step in place:
        inner = node.get("properties", {}).get(step, node)
        node = node["items"] if isinstance(step, int) else inner
        node = node.get("anyOf", [node])[0]
        node = schema["$defs"][node["$ref"].rpartition("/")[2]] if "$ref" in node else node
    return list(node.get("properties", ()))


def _refuse_repeated_names(file: YamlFile, settings: Settings) -> None:
    named: list[tuple[str, str, KeyPath]] = []
    for s, stage in enumerate(settings.stages):
        named.append(("stage", stage.name, ("stages", s, "name")))
        for key, name in (("notebook", stage.notebook), ("file", stage.file)):
            named += [(key, name, ("stages", s, key))] if name else []
        for e, exercise in enumerate(stage.exercises):
            named.append(("exercise", exercise.name, ("stages", s, "exercises", e)))
    for a, assignment in enumerate(settings.assignments):
        named.append(("assignment", assignment.name, ("assignments", a, "name")))
    seen = set()
    for kind, name, place in named:
        if (kind, name) in seen:
            raise file.error(place, f"the {kind} `{name}` is listed twice. Rename or remove one.")
        seen.add((kind, name))


def _check_files(file: YamlFile, place: KeyPath, course: Course, stage: Stage) -> None:
    if not stage.hand_in:
        fix = f"Add `notebook: {stage.name}.ipynb`, or `file: {stage.name}.py`."
        raise file.error(place, f"the stage `{stage.name}` does not say what students write. {fix}")
    if not course.lesson_file(stage).is_file():
        name = f"assignments/{stage.name}/lesson.md"
        message = f"the stage `{stage.name}` needs the file {name}, or lesson.ipynb. Add it."
        raise file.error(place, message)
    if all(course.stage_file(stage, name).is_file() for name in ("lesson.md", "lesson.ipynb")):
        raise file.error(place, f"`{stage.name}` has a lesson.md and a lesson.ipynb. Remove one.")


def _check_packages(file: YamlFile, settings: Settings) -> None:
    for index, package in enumerate(settings.packages):
        try:
            is_plain = not Requirement(package).url
        except InvalidRequirement:
            is_plain = False
        if not is_plain:
            message = f"`{package}` should be a package's name, such as pandas or pandas>=2."
            raise file.error(("packages", index), message)


def _check_rules(file: YamlFile, place: KeyPath, course: Course, stage: Stage) -> None:
    declared = declared_rules(course, stage)
    for key in stage.rules:
        if not key.isidentifier():
            raise file.error([*place, key], f"`{key}` should be a Python name: letters, digits, _.")
        if declared is not None and key not in declared:
            raise file.error([*place, key], unknown_name("rule", key, list(declared)))
    for key, annotation in (declared or {}).items():
        if key not in stage.rules:
            raise file.error(place, f"the stage `{stage.name}` needs the rule `{key}`. Add it.")
        try:
            kind = eval(annotation, {"__builtins__": _RULE_TYPES})
        except NameError:
            message = f"declare {key.upper()} with these types only: {', '.join(_RULE_TYPES)}."
            raise error_at(course.stage_file(stage, "given.py"), None, message) from None
        validate(file, [*place, key], kind, stage.rules[key])
    try:
        load_given(course, stage)
    except ValueError as error:
        raise file.error(place, f"{error}.") from None
    except GuesskitError:
        raise
    except Exception as error:
        raise source.failure_in(course.stage_file(stage, "given.py"), error) from None


def _with_deadlines(file: YamlFile, course: Course) -> Course:
    """Return the course with each assignment's deadline on all its parts."""
    settings = course.settings
    _check_parts(file, settings)
    for key in ("stages", "assignments", "extensions"):
        for index, entry in enumerate(getattr(settings, key)):
            if entry.due and not settings.timezone and not read_moment(entry.due).tzinfo:
                fix = "Add a line such as `timezone: America/New_York` at the top."
                message = f"the deadline `{entry.due}` has no time zone. {fix}"
                raise file.error((key, index, "due"), message)
    stages, assignments = list(settings.stages), []
    for assignment in settings.assignments:
        due = assignment.due or next((s.due for s in course.parts_of(assignment) if s.due), None)
        for index, stage in enumerate(stages):
            if stage.name not in assignment.stages:
                continue
            part = f"`{stage.name}` is a part of `{assignment.name}`, which has"
            if due and stage.due and read_moment(stage.due) != read_moment(due):
                message = f"{part} one deadline, {due}. Remove this `due`."
                raise file.error(("stages", index, "due"), message)
            if stage.weight is not None:
                message = f"{part} one weight. Give `weight` to the assignment instead."
                raise file.error(("stages", index, "weight"), message)
            stages[index] = replace(stage, due=due)
        assignments.append(replace(assignment, title=assignment.title or assignment.name, due=due))
    extensions = [
        _checked_extension(file, ("extensions", index), course, extension)
        for index, extension in enumerate(settings.extensions)
    ]
    return course.with_settings(stages=stages, assignments=assignments, extensions=extensions)


def _check_parts(file: YamlFile, settings: Settings) -> None:
    names = [stage.name for stage in settings.stages]
    owners: dict[str, str] = {}
    for index, assignment in enumerate(settings.assignments):
        if assignment.name in names and assignment.stages != [assignment.name]:
            message = f"a stage is called `{assignment.name}` too. Rename the assignment."
            raise file.error(("assignments", index, "name"), message)
        for position, name in enumerate(assignment.stages):
            place: KeyPath = ("assignments", index, "stages", position)
            if name not in names:
                raise file.error(place, unknown_name("stage", name, names))
            if name in owners:
                message = f"`{name}` is already a part of `{owners[name]}`. List it only once."
                raise file.error(place, message)
            owners[name] = assignment.name


def _checked_extension(
    file: YamlFile, place: KeyPath, course: Course, extension: Extension
) -> Extension:
    """Return the extension with the name under `stage`, whichever key the file used."""
    if bool(extension.stage) == bool(extension.assignment):
        raise file.error(place, "an extension needs either `stage` or `assignment`. Give one.")
    name = extension.stage or extension.assignment
    names = [stage.name for stage in course.graded_stages]
    names += [one.name for one in course.assignments if one.name not in names]
    if name not in names:
        raise file.error(
            place, unknown_name("stage" if extension.stage else "assignment", name, names)
        )
    return replace(extension, stage=name, assignment="")
