"""Copy lessons and their pack into a student's folder, for `guesskit start` and `update`."""

import os
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from guesskit._util.digests import digest
from guesskit._util.errors import GuesskitError
from guesskit.course.data_files import Content, large_files, starter_files
from guesskit.course.lessons.summary import load_summary
from guesskit.course.locate import (
    NOTEBOOKS,
    PACK_FILE,
    PACK_FOLDER,
    bundled_folder,
    course_folder,
    has_pack,
)
from guesskit.course.model import Course, Stage
from guesskit.course.pack import (
    LARGE_FILES,
    SOLUTIONS_FILE,
    load_pack,
    read_json,
    settings_json,
    versioned_json,
)
from guesskit.student.documents import BACKUPS, Document, digests, read_document, save, script_cells
from guesskit.student.folder import DEFAULT_FOLDER, say
from guesskit.student.scripts import as_script, script_name

_RECORD = Path(PACK_FOLDER, "received.json")
_BUNDLED = "bundled"  # This stands for the default course, whose path changes on reinstalling.


class LessonSource:
    """Finds the built course that a student's folder gets its lessons from, and copies from it.

    The folder's received.json records that course, and the cell digests of each version of a lesson
    that the folder was given. `update` needs those to tell the lesson's cells from the student's.
    """

    def __init__(self, folder: Path, chosen: Path | None) -> None:
        self.folder = folder
        self._old = old = load_pack(folder / PACK_FOLDER) if has_pack(folder) else None
        origin = ""
        self.versions: dict[str, list[list[str]]] = {}  # Each stage's oldest version comes first.
        if (folder / _RECORD).is_file():
            record = read_json(folder / _RECORD, origin=str, versions=dict)
            origin, self.versions = record["origin"], record["versions"]
        elif old:  # The student has unzipped a release here.
            self.versions = {s.name: [load_summary(old, s).cells] for s in old.settings.stages}
        self._built = self._find_built(chosen, origin)
        if not has_pack(self._built):
            raise GuesskitError(f"{self._built} has not been built. Run `guesskit build` first.")
        self.pack = load_pack(self._built / PACK_FOLDER)
        self.is_the_folder = self._built.resolve() == folder.resolve()
        if old and old.settings.title != self.pack.settings.title:
            self._refuse_another_course(old)

    def _find_built(self, chosen: Path | None, origin: str) -> Path:
        if chosen is not None and has_pack(chosen):
            return chosen
        if chosen is not None or not (origin or self._old):
            return course_folder(chosen) / NOTEBOOKS
        if origin == _BUNDLED:
            return bundled_folder() / NOTEBOOKS
        # An unzipped release is its own source, so that the default course never replaces it.
        return Path(origin) if origin and has_pack(Path(origin)) else self.folder

    def _refuse_another_course(self, old: Course) -> None:
        new = self.pack.settings
        if not {stage.name for stage in old.settings.stages} & {s.name for s in new.stages}:
            raise GuesskitError(
                f"{self.folder.resolve()} holds `{old.settings.title}`, so `{new.title}` needs a "
                "folder of its own: `guesskit start DIR --course ...`"
            )

    def lesson(self, stage: Stage, script: bool) -> Document:
        """Return a stage's lesson as a notebook, or with `script` as a Python file."""
        notebook = read_document(self._built / stage.notebook)
        if not script:
            return replace(notebook, path=Path(stage.notebook))
        text, pictures = as_script(stage.notebook, notebook.cells)
        path = Path(script_name(stage.notebook))
        return Document(path, text.encode(), script_cells(text), None, pictures)

    def add_lesson(self, stage: Stage, lesson: Document, is_new: bool) -> None:
        """Record this version of a lesson, and write its pictures. With `is_new`, write it too."""
        self._write(lesson.pictures)
        if is_new:
            self._write({str(lesson.path): lesson.data})
        version = digests(lesson.cells)
        others = [other for other in self.versions.get(stage.name, []) if other != version]
        self.versions[stage.name] = [*others, version]

    def copy_companion_files(self, stage: Stage) -> list[str]:
        """Copy the files that come with a lesson, and return the names of those that are new.

        A data file is replaced only if nobody changed it. A file that students write never is.
        """
        before = _data_digests(replace(self.pack, folder=self.folder / PACK_FOLDER), stage)
        after, new = _data_digests(self.pack, stage), []
        for name in load_summary(self.pack, stage).companion_files:
            path = self.folder / name
            is_outdated = name in before and before[name] != after.get(name)
            if path.exists() and not (is_outdated and digest(path, 64) == before[name]):
                continue
            if (self._built / name).is_file():
                if not path.exists():
                    new.append(name)
                self._write({name: self._built / name})
            elif name in after:
                say(f"{name} is not here. Copy it from the folder that your instructor gave you.")
        return new

    def copy_pack(self) -> None:
        """Replace the folder's pack and received.json. Backups stay, and outdated solutions go."""
        paths = (p for p in self.pack.folder.rglob("*") if p.is_file() and p.suffix != ".pyc")
        names = [path.relative_to(self.pack.folder.parent) for path in paths]
        names = [name for name in names if name != _RECORD and BACKUPS not in name.parents]
        files: dict[str, Content] = {str(name): (self._built / name).read_bytes() for name in names}
        if (whole := self.with_earlier_stages()) is not self.pack:
            files[str(Path(PACK_FOLDER, PACK_FILE))] = settings_json(whole)
        built = self._built.resolve()
        origin = _BUNDLED if built == (bundled_folder() / NOTEBOOKS).resolve() else str(built)
        record = versioned_json(origin=origin, versions=self.versions)
        self._write({str(_RECORD): record, **files})
        for stage in self.pack.graded_stages:
            for file in (SOLUTIONS_FILE, LARGE_FILES):  # An old one might not fit the new lesson.
                if (name := Path(PACK_FOLDER, stage.name, file)) not in names:
                    (self.folder / name).unlink(missing_ok=True)

    def with_earlier_stages(self) -> Course:
        """Return the new pack, extended with any stages that only the folder's own pack has.

        A course may be released one stage at a time, so a new pack can lack the earlier stages.
        """
        old, new = (self._old or self.pack).settings, self.pack.settings
        arriving = {stage.name for stage in new.stages}
        if not (earlier := [stage for stage in old.stages if stage.name not in arriving]):
            return self.pack
        stages = sorted(earlier + new.stages, key=lambda stage: stage.hand_in)
        assignments = {assignment.name: assignment for assignment in old.assignments}
        for one in new.assignments:
            parts = dict.fromkeys(assignments.get(one.name, one).stages + one.stages)
            assignments[one.name] = replace(one, stages=list(parts))
        return self.pack.with_settings(stages=stages, assignments=list(assignments.values()))

    def _write(self, files: Mapping[str, Content]) -> None:
        try:
            for name, content in files.items():
                save(self.folder / name, content)
        except OSError as error:
            reason = f"{error.strerror}: {error.filename}"
            message = f"Cannot write to {self.folder} ({reason}). Name another folder."
            raise GuesskitError(message) from None


def _data_digests(pack: Course, stage: Stage) -> dict[str, str]:
    """Return the digest of each data file as the pack gave it, by its path in the folder."""
    found = {name: digest(path, 64) for name, path in starter_files(pack, stage).items()}
    return {stage.student_path(n): value for n, value in (found | large_files(pack, stage)).items()}


def copy_notebooks(
    course: Path | None, folder: Path, scripts: bool = False
) -> tuple[list[str], list[str]]:
    """Copy the lessons that a folder lacks. Return their names, and those that were there."""
    source = LessonSource(folder, course)
    copied, kept = list[str](), list[str]()
    for stage in source.pack.settings.stages:
        new = source.copy_companion_files(stage)
        if stage.file:
            (copied if stage.file in new else kept).append(stage.file)
        if not stage.notebook:
            continue
        name = script_name(stage.notebook) if scripts else stage.notebook
        if os.path.lexists(folder / name):
            kept.append(name)
        elif (source.pack.folder.parent / stage.notebook).exists():
            source.add_lesson(stage, source.lesson(stage, scripts), is_new=True)
            copied.append(name)
    if not source.is_the_folder:
        source.copy_pack()
    return copied, kept


def has_newer_lessons(folder: Path, scripts: bool) -> bool:
    source = LessonSource(folder, None)
    return not source.is_the_folder and any(
        digests(source.lesson(stage, scripts).cells) not in source.versions[stage.name]
        for stage in source.pack.settings.stages
        if stage.notebook and stage.name in source.versions
    )


def open_jupyter(folder: Path, notebook: str | None) -> int:
    """Run JupyterLab until it is stopped, and return its exit status."""
    # Its kernel is whichever `python` comes first, and that one must have guesskit.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    command = [sys.executable, "-m", "jupyterlab", *([notebook] if notebook else [])]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")
    lab = subprocess.Popen(command, cwd=folder, env={**os.environ, "PATH": path})
    while True:
        with suppress(KeyboardInterrupt):  # JupyterLab gets Ctrl-C too, and asks whether to stop.
            return lab.wait()


def start_course(folder: Path | None, course: Path | None, scripts: bool, open_lab: bool) -> int:
    """Copy the lessons that the folder lacks, open JupyterLab if asked, and return an exit code."""
    folder = folder or (Path() if has_pack(Path()) else DEFAULT_FOLDER)
    copied, kept = copy_notebooks(course, folder, scripts)
    say(f"Your {'lessons' if scripts else 'notebooks'} are in {folder.resolve()}")
    for name in sorted(copied + kept):
        say(f"  {name}  (already there, left as it is)" if name in kept else f"  {name}")
    if kept and has_newer_lessons(folder, scripts):
        say("There are newer lessons. `guesskit update` takes them, and keeps your answers.")
    if scripts:
        say("Open them in your editor. In that folder, `guesskit check --watch` checks each save.")
    if scripts or not open_lab:
        return 0
    if version("ipywidgets").startswith("7."):  # enough for Colab, but not for JupyterLab 4
        say("The game boards need a newer ipywidgets: pip install --upgrade ipywidgets")
    say("Opening JupyterLab. Keep this window open; press Ctrl-C twice here to stop.")
    return open_jupyter(folder, None if kept else min(copied, default=None))
