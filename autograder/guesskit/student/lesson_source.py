"""Where a folder's lessons come from, and which versions of them it has been given."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path

from guesskit._util.atomic import write_atomically
from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import LARGE_FILES, file_digest, large_files, starter_files
from guesskit.course.lessons.starters import SOLUTIONS_FILE
from guesskit.course.lessons.summary import load_summary
from guesskit.course.locate import NOTEBOOKS, PACK_FILE, PACK_FOLDER, bundled_folder, course_folder
from guesskit.course.model import Course, Stage
from guesskit.course.pack import load_pack, read_versioned, settings_json
from guesskit.student.documents import (
    BACKUPS,
    DocumentCell,
    digests,
    read_document,
    save,
    script_blocks,
)
from guesskit.student.folder import say
from guesskit.student.scripts import as_script, script_name

_RECORD_FORMAT = 1
RECORD = Path(PACK_FOLDER, "received.json")
_BUNDLED = "bundled"  # its path changes with each installation


@dataclass
class Received:
    origin: str = ""  # a folder of notebooks and their pack; empty if the lessons came by hand
    versions: dict[str, list[list[str]]] = field(default_factory=dict)  # by stage, oldest first

    def note(self, stage: Stage, blocks: list[DocumentCell]) -> None:
        others = [cells for cells in self.versions.get(stage.name, []) if cells != digests(blocks)]
        self.versions[stage.name] = [*others, digests(blocks)]


@dataclass(frozen=True)
class Lesson:
    name: str
    blocks: list[DocumentCell]
    data: bytes
    pictures: dict[str, bytes] = field(default_factory=dict)


def has_pack(folder: Path) -> bool:
    return (folder / PACK_FOLDER / PACK_FILE).is_file()


def received_in(folder: Path) -> Received:
    if (folder / RECORD).is_file():
        data = read_versioned(folder / RECORD, _RECORD_FORMAT, origin=str, versions=dict)
        return Received(data["origin"], data["versions"])
    if not has_pack(folder):
        return Received()
    pack = load_pack(folder / PACK_FOLDER)
    return Received("", {s.name: [load_summary(pack, s).cells] for s in pack.settings.stages})


def supplier(chosen: Path | None, folder: Path, received: Received) -> Course:
    """The pack that has the folder's lessons beside it.

    An instructor's handout is its own supplier: the bundled course must not replace its checks.
    """
    if chosen is not None and has_pack(chosen):
        built = chosen
    elif chosen is not None or not (received.origin or has_pack(folder)):
        built = course_folder(chosen) / NOTEBOOKS
    elif received.origin == _BUNDLED:
        built = bundled_folder() / NOTEBOOKS
    else:
        built = Path(received.origin) if received.origin else folder
        built = built if has_pack(built) else folder
    if not has_pack(built):
        raise GuesskitError(f"{built} has not been built. Run `guesskit build` first.")
    pack = load_pack(built / PACK_FOLDER)
    if has_pack(folder):
        _refuse_another_course(pack, load_pack(folder / PACK_FOLDER))
    return pack


def _refuse_another_course(new: Course, old: Course) -> None:
    shared = {s.name for s in old.settings.stages} & {s.name for s in new.settings.stages}
    if not shared and old.settings.title != new.settings.title:
        raise GuesskitError(
            f"{old.folder.parent.resolve()} holds `{old.settings.title}`, so "
            f"`{new.settings.title}` needs a folder of its own: `guesskit start DIR --course ...`"
        )


def supplies_itself(pack: Course, folder: Path) -> bool:
    return pack.folder.parent.resolve() == folder.resolve()


def lesson_from(pack: Course, stage: Stage, script: bool) -> Lesson:
    notebook = read_document(pack.folder.parent / stage.notebook)
    if not script:
        return Lesson(stage.notebook, notebook.blocks, notebook.data)
    text, pictures = as_script(stage.notebook, notebook.blocks)
    return Lesson(script_name(stage.notebook), script_blocks(text), text.encode(), pictures)


def write_files(folder: Path, files: Mapping[str, bytes | Path]) -> None:
    try:
        for name, data in files.items():
            if isinstance(data, Path):
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with data.open("rb") as file:
                    write_atomically(folder / name, iter(partial(file.read, 2**20), b""))
            elif not (folder / name).is_file() or (folder / name).read_bytes() != data:
                save(folder / name, data)
    except OSError as error:
        reason = f"{error.strerror}: {error.filename}"
        raise GuesskitError(f"Cannot write to {folder} ({reason}). Name another folder.") from None


def take_files(pack: Course, stage: Stage, folder: Path) -> list[str]:
    """Copy the files that come with a lesson into `folder`, and return the new files' names.

    A data file is replaced only if nobody changed it. A file that students write never is.
    """
    before = _data_digests(replace(pack, folder=folder / PACK_FOLDER), stage)
    after, new = _data_digests(pack, stage), []
    for name in load_summary(pack, stage).beside:
        path, supplied = folder / name, pack.folder.parent / name
        is_outdated = name in before and before[name] != after.get(name)
        if path.exists() and not (is_outdated and file_digest(path) == before[name]):
            continue
        if supplied.is_file():
            new += [] if path.exists() else [name]
            write_files(folder, {name: supplied})
        elif name in after:
            say(f"{name} is not here. Copy it from the folder that your instructor gave you.")
    return new


def _data_digests(pack: Course, stage: Stage) -> dict[str, str]:
    """Return the digest of each data file as the pack gave it, by its path in the folder."""
    small = {name: file_digest(path) for name, path in starter_files(pack, stage).items()}
    return {
        stage.student_path(n): digest for n, digest in (small | large_files(pack, stage)).items()
    }


def take_pack(pack: Course, folder: Path, received: Received) -> None:
    """Bring the folder's pack up to date, which holds none of the learner's work."""
    built = pack.folder.parent
    paths = (path for path in pack.folder.rglob("*") if path.is_file() and path.suffix != ".pyc")
    names = [path.relative_to(built) for path in paths]
    names = [name for name in names if name != RECORD and BACKUPS not in name.parents]
    is_bundled = built.resolve() == (bundled_folder() / NOTEBOOKS).resolve()
    received.origin = _BUNDLED if is_bundled else str(built.resolve())
    record = json.dumps({"format": _RECORD_FORMAT, **asdict(received)}) + "\n"
    files = {str(name): (built / name).read_bytes() for name in names}
    if (whole := with_earlier_stages(pack, folder)) is not pack:
        files[str(Path(PACK_FOLDER, PACK_FILE))] = settings_json(whole).encode()
    write_files(folder, {str(RECORD): record.encode(), **files})
    for stage in pack.graded_stages:
        for file in (SOLUTIONS_FILE, LARGE_FILES):  # an old one might not fit the new lesson
            if (name := Path(PACK_FOLDER, stage.name, file)) not in names:
                (folder / name).unlink(missing_ok=True)


def with_earlier_stages(pack: Course, folder: Path) -> Course:
    """Return the pack, extended with any stages that only the folder's existing pack has.

    A course may be released one stage at a time, so a new pack can lack the earlier stages.
    """
    old = (load_pack(folder / PACK_FOLDER) if has_pack(folder) else pack).settings
    new = pack.settings
    arriving = {stage.name for stage in new.stages}
    if not (earlier := [stage for stage in old.stages if stage.name not in arriving]):
        return pack
    stages = sorted(earlier + new.stages, key=lambda stage: stage.hand_in)
    assignments = {assignment.name: assignment for assignment in old.assignments}
    for one in new.assignments:
        parts = dict.fromkeys(assignments.get(one.name, one).stages + one.stages)
        assignments[one.name] = replace(one, stages=list(parts))
    return pack.with_settings(stages=stages, assignments=list(assignments.values()))


def copy_notebooks(
    course: Path | None, folder: Path, scripts: bool = False
) -> tuple[list[str], list[str]]:
    """The lessons that were copied, and those that were there already."""
    received = received_in(folder)
    pack = supplier(course, folder, received)
    is_own = supplies_itself(pack, folder)
    copied, kept = list[str](), list[str]()
    for stage in pack.settings.stages:
        new = take_files(pack, stage, folder)
        if stage.file:
            (copied if stage.file in new else kept).append(stage.file)
        if not stage.notebook:
            continue
        name = script_name(stage.notebook) if scripts else stage.notebook
        if os.path.lexists(folder / name):
            kept.append(name)
        elif (pack.folder.parent / stage.notebook).exists():
            lesson = lesson_from(pack, stage, scripts)
            write_files(folder, {**lesson.pictures, name: lesson.data})
            received.note(stage, lesson.blocks)
            copied.append(name)
    if not is_own:
        take_pack(pack, folder, received)
    return copied, kept


def has_newer_lessons(folder: Path, scripts: bool) -> bool:
    received = received_in(folder)
    pack = supplier(None, folder, received)
    if supplies_itself(pack, folder):
        return False
    for stage in (stage for stage in pack.settings.stages if stage.notebook):
        newest = digests(lesson_from(pack, stage, scripts).blocks)
        if newest not in received.versions.get(stage.name, [newest]):
            return True
    return False


def open_jupyter(folder: Path, notebook: str | None) -> int:
    """Run JupyterLab until it is stopped. Returns its exit status."""
    # Its kernel is whichever `python` comes first, and that one must have guesskit.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "jupyterlab", *([notebook] if notebook else [])]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    lab = subprocess.Popen(command, cwd=folder, env={**os.environ, "PATH": path})
    while True:
        with suppress(KeyboardInterrupt):  # JupyterLab gets it too, and asks whether to stop
            return lab.wait()
