"""Choose the files of a hand-in: the named ones, those that they use, and the other parts."""

import os
import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from guesskit._util.errors import GuesskitError, error_at
from guesskit._util.text import decode, decode_python
from guesskit._util.words import join_names
from guesskit.course.data_files import given_files
from guesskit.course.locate import bundled_folder, has_pack
from guesskit.course.model import Course, Stage
from guesskit.intake import limits
from guesskit.intake.companion_files import choose_companions, list_neighbours
from guesskit.intake.files import (
    File,
    Unreadable,
    clean_path,
    file_on_disk,
    is_clutter,
    list_folder,
    list_zip,
    open_zip,
)
from guesskit.intake.misplaced_answers import TextAnswers, unwrap_writefile
from guesskit.intake.readers import Work, read_notebook, read_work
from guesskit.intake.stages import read_clues
from guesskit.program.cells import Cell
from guesskit.program.program import read_program
from guesskit.program.statements import written_modules
from guesskit.reports.notebook import Output, warning_output
from guesskit.student.folder import code_files
from guesskit.student.saved_notebook import in_colab

CODE_SUFFIXES = (".ipynb", ".py")
_QUOTED = re.compile(r"""["']([^"'\n]{2,200})["']""")


@dataclass(frozen=True)
class Candidate:
    """This is a file that may be handed in, with its stage and the other files that it uses."""

    path: Path  # A file in a zip has the path that it would have if the zip were unpacked.
    file: File
    companions: dict[Path, File] = field(default_factory=dict)
    stage: Stage | None = None
    answers: int = 0  # the number of that stage's exercises that the student has begun
    writes: frozenset[str] = frozenset()  # the modules that its `%%writefile` cells write
    warnings: tuple[Output, ...] = ()
    other_stages: tuple[str, ...] = ()  # It has answers for these too.

    @property
    def is_module(self) -> bool:
        """Return whether this is a module of its stage, and not the stage's main file."""
        stage = self.stage
        names = [*stage.modules, stage.module if stage.notebook else ""] if stage else []
        return any(self.path.match(name) for name in names if name)


@dataclass(frozen=True)
class Selection:
    """These are the files that a student means to hand in."""

    pack: Course
    folder: Path
    chosen: list[Candidate]
    assignment: str = ""  # It is empty if neither the student nor the pack can tell.
    warnings: tuple[Output, ...] = ()
    is_whole: bool = False  # The student has named a zip or a folder, so no other part is added.

    @property
    def course(self) -> str:
        """Return the course's title, or "" if the files are not the pack's lessons."""
        return self.pack.settings.title if any(one.stage for one in self.chosen) else ""

    @property
    def all_warnings(self) -> list[Output]:
        return [*self.warnings, *(warning for one in self.chosen for warning in one.warnings)]

    def files(self) -> dict[str, File]:
        """Return the student's own files, by their paths relative to their common folder."""
        chosen = sorted(self.chosen, key=lambda one: one.stage is None)
        found = {one.path: one.file for one in chosen}
        for one in chosen:
            found |= {path: file for path, file in one.companions.items() if path not in found}
        for one in chosen:  # The course's own files are not sent, since grading supplies them.
            for name in given_files(self.pack, one.stage) if one.stage else ():
                if (given := one.path.parent / name) != one.path:
                    found.pop(given, None)
        try:
            root = os.path.commonpath([path.parent for path in found])
        except ValueError:
            raise GuesskitError("The files are on different drives. Put them together.") from None
        named = {clean_path(str(path.relative_to(root))): file for path, file in found.items()}
        return {name: f for name, f in named.items() if not any(map(is_clutter, name.split("/")))}

    def for_course(self, title: str, names: Collection[str]) -> "Selection":
        """Check the selection against a server's course, and return it for use there.

        `names` are the server's open stages and assignments. Files that have no pack of their own
        were compared with the default course, and may look like its lessons by chance. They get
        only a warning. Files that belong to another pack raise an error.
        """
        stages = {one.stage.name for one in self.chosen if one.stage}
        if self.course in ("", title) or not stages.isdisjoint(names):
            return self
        problem = f"These files look like work for “{self.course}”, but the link is for “{title}”."
        if not self.pack.folder.is_relative_to(bundled_folder()):
            raise GuesskitError(problem)
        is_guess = self.assignment in (one.name for one in self.pack.assignments)
        return replace(
            self,
            chosen=[replace(one, stage=None) for one in self.chosen],
            assignment="" if is_guess and self.assignment not in names else self.assignment,
            warnings=(*self.warnings, warning_output("Is this the right course?", [problem])),
        )

    def with_parts(self, parts: Sequence[Mapping[str, Any]]) -> "Selection":
        """Add the assignment's other files from the same folder, and warn of any that are missing.

        The server lists the `parts`, because a pack may have only some of them.
        """
        chosen, warnings, missing = list(self.chosen), list(self.warnings), []
        for part in parts:
            main, *modules = part["files"]
            own = [c for c in chosen if not c.is_module and _is_part(c, part["stage"], main)]
            if not own and not self.is_whole:
                own, doubts = _most_likely(self._nearby(part["stage"], main))
                chosen += own
                warnings += doubts
            # A file that is the only part may have any name.
            if not own and (len(parts) > 1 or any(c.is_module for c in chosen)):
                missing.append(f"No work for {part['title']} was found. It belongs in `{main}`.")
            for one in own[:1] or (chosen[:1] if len(parts) == 1 else []):
                present = [*one.companions, *map(Path, one.writes), *(c.path for c in chosen)]
                for name in (name for name in modules if not any(p.match(name) for p in present)):
                    if (path := one.path.parent / name).is_file() and not self.is_whole:
                        chosen.append(_examine(self.pack, path))
                    else:
                        missing.append(f"{part['title']} needs `{name}`, which was not found.")
        if missing:
            advice = "Put all the files in one folder, so that they are handed in together."
            if in_colab():
                advice = "Upload the other files to Colab's Files pane, to hand all in together."
            warnings.append(warning_output("A part is missing", [*missing, advice]))
        return replace(self, chosen=chosen, warnings=tuple(warnings))

    def _nearby(self, stage: str, name: str) -> list[Candidate]:
        """Return the files in the student's folder that have work for a part."""
        paths = [*code_files(self.folder), self.folder / name]
        if "/" in name:  # Each part may have a folder of its own.
            paths.append(self.folder.parent / name)
        found = (_examine(self.pack, path) for path in dict.fromkeys(paths) if path.is_file())
        return [one for one in found if _is_part(one, stage, name) and not one.is_module]


def _is_part(one: Candidate, stage: str, name: str) -> bool:
    if one.stage:
        return stage in (one.stage.name, *one.other_stages)
    name = PurePosixPath(name).name
    return one.path.stem == PurePosixPath(name).stem or name in one.writes


def select(
    pack: Course,
    paths: Sequence[Path],
    assignment: str = "",
    page: File | None = None,
    only_lessons: bool = False,
) -> Selection:
    """Return the files to hand in for these paths. `page` is the notebook that is open in Colab.

    For a zip or a folder, all of its files are chosen. For a folder that has a pack, or for any
    folder with `only_lessons`, only the lessons are chosen.
    """
    paths = [Path(os.path.normpath(path.absolute())) for path in paths]
    found = [_examine(pack, Path.cwd() / page.path, page)] if page else []
    lessons = [path for path in paths if path.is_dir() and (only_lessons or has_pack(path))]
    for path in paths:
        found += _lessons_in(pack, path) if path in lessons else _candidates(pack, path)
    if not found:
        raise GuesskitError(f"No saved work was found in {paths[0]}. Name your file.")
    by_path: dict[Path, Candidate] = {}
    for one in found:
        first = by_path.setdefault(one.path, one)
        if first is not one and read(first.file) != read(one.file):
            raise GuesskitError(f"Two files are called {one.path.name}. Name only one of them.")
    chosen, name = _of_one_assignment(pack, list(by_path.values()), assignment)
    warnings: list[Output] = []
    for stage in pack.graded_stages if lessons else ():
        copies = [one for one in chosen if one.stage is stage and not one.is_module]
        best, doubts = _most_likely(copies)
        chosen = [one for one in chosen if one not in copies or one in best or one.path in paths]
        warnings += doubts
    is_whole = not (page or lessons) and all(path.is_dir() or _is_zip(path) for path in paths)
    return Selection(pack, chosen[0].path.parent, chosen, name, tuple(warnings), is_whole)


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not path.is_dir()


def _candidates(pack: Course, path: Path) -> list[Candidate]:
    """Return the file at a path, or the files in it if it is a folder or a zip."""
    if not path.exists():
        raise error_at(path, None, "there is no such file or folder.")
    if not (path.is_dir() or _is_zip(path)):
        return [_examine(pack, path)]
    if path.is_dir():
        listed = list_folder(path, lambda other: other.name.startswith("."))
        files, folder = list(islice(listed, limits.FILES + 1)), path
    else:
        try:
            files, folder = list_zip(open_zip(read(file_on_disk(path, path.name)))), path.parent
        except Unreadable as error:
            raise error_at(path, None, str(error)) from None
    if len(files) > limits.FILES:
        raise error_at(path, None, f"it holds over {limits.FILES:,} files. Name only your work.")
    shown = [f for f in files if f.name and not any(p[0] == "." for p in f.path.split("/"))]
    return [_examine(pack, folder / f.path, f, on_disk=path.is_dir()) for f in shown]


def _lessons_in(pack: Course, folder: Path) -> list[Candidate]:
    return [one for path in code_files(folder) if (one := _examine(pack, path)).stage]


def _of_one_assignment(
    pack: Course, found: list[Candidate], wanted: str
) -> tuple[list[Candidate], str]:
    """Leave out the lessons of other assignments. Also return the name of the one that is meant."""
    names = {one.path: pack.assignment_of(one.stage).name for one in found if one.stage}
    if wanted:
        known = [a.name for a in pack.assignments if wanted in (a.name, *a.stages)]
        if not known or known[0] not in names.values():
            return found, wanted  # The server says what is wrong with that.
        name = known[0]
    else:
        begun = [names[one.path] for one in found if one.answers] or names.values()
        if len(choices := list(dict.fromkeys(begun))) > 1:
            raise GuesskitError(
                f"The files are for several assignments: {join_names(choices, code=True)}. Name "
                'the file, or choose one with `--assignment NAME` or `submit(assignment="NAME")`.'
            )
        name = "".join(choices)
    return [one for one in found if names.get(one.path, name) == name], name


def _most_likely(copies: list[Candidate]) -> tuple[list[Candidate], list[Output]]:
    """Return the one copy of a lesson to hand in, and a warning if others have answers too."""
    helpers = {p for one in copies for p in one.companions if p.suffix == ".py"}

    def rank(one: Candidate) -> tuple[int, bool, float]:
        has_its_name = one.stage is not None and one.path.name == one.stage.hand_in_name
        return one.answers, has_its_name, one.path.stat().st_mtime if one.path.exists() else 0

    ranked = sorted((c for c in copies if c.path not in helpers), key=rank, reverse=True) or copies
    others = [one.path.name for one in ranked[1:] if one.answers]
    return ranked[:1], [other_copies_warning(ranked[0].path.name, others)] if others else []


def other_copies_warning(chosen: str, others: Sequence[str]) -> Output:
    line = f"`{chosen}` is chosen, and not {join_names(others, 'or', code=True)}."
    return warning_output("Several files have answers", [line, "To hand in another, name it."])


def _examine(pack: Course, path: Path, file: File | None = None, on_disk: bool = True) -> Candidate:
    """Find out which stage a file is for, and which nearby files it uses. No code is run."""
    file = file or file_on_disk(path, path.name)
    if path.suffix.lower() not in CODE_SUFFIXES:
        return Candidate(path, file)
    try:
        # It is read only once, so what is sent is what was examined.
        file = replace(file, load=partial(bytes, data := file.read()))
        work = replace(_read_work(path.name, data), name=path.as_posix())
        writes = frozenset(written_modules(read_program(work.cells).statements))
        work = unwrap_writefile(pack, TextAnswers(pack).add_to(work))
        others = {p: f for p, f in _neighbours(path).items() if p not in writes} if on_disk else {}
        files, used = choose_companions(work.cells, others)
        found = read_clues(pack, replace(work, files={**files, **work.files})).named
    except (Unreadable, RecursionError) as error:
        warning = warning_output(f"{path.name} cannot be read", [str(error)])
        return Candidate(path, file, warnings=(warning,) if file.size else ())
    owners = [one for one in pack.graded_stages if any(map(path.match, one.modules))]
    stage = found[0].stage if found else owners[0] if len(owners) == 1 else None
    answers = len(found[0].written) if found else 0
    warnings = [warning_output(f"{path.name} is damaged", work.notes)] if work.damaged else []
    if large := sorted(used - files.keys() - (given_files(pack, stage) if stage else {}).keys()):
        lines = [f"Grading cannot use {join_names(large, code=True)}, which your code names."]
        warnings.append(warning_output("A file is too large or cannot be read", lines))
    companions = {path.parent / name: others[name] for name in _named_companions(work, files, used)}
    also = tuple(other.stage.name for other in found[1:] if other.written)
    one = Candidate(path, file, companions, stage, answers, writes, tuple(warnings), also)
    if stage and not answers and not one.is_module:
        lines = ["Only what is saved is handed in. Save your work first."]
        return replace(one, warnings=(warning_output(f"{path.name} has no answers yet", lines),))
    return one


def _named_companions(work: Work, files: Mapping[str, bytes], used: set[str]) -> list[str]:
    """Return the companion files that the code names, by a path, a folder or a pattern.

    If a program opens any file, `choose_companions` returns all the data beside it. That would be
    too much to send, because the folder may be the student's Downloads folder.
    """
    modules = (data.decode(errors="replace") for n, data in files.items() if n.endswith(".py"))
    code = "\n".join([*(cell.source for cell in work.cells if cell.is_code), *modules])
    texts = {re.sub(r"\{.*?\}|%\d*[ds]", "*", t).removeprefix("./") for t in _QUOTED.findall(code)}
    patterns = [text for text in texts if re.search(r"\w", text) and re.search(r"\*.*\.\w", text)]
    folders = tuple(f"{text.partition('*')[0].rstrip('/')}/" for text in texts)
    return [
        name
        for name in files
        if name in used
        or name.endswith(CODE_SUFFIXES)
        or name.startswith(folders)
        or any(fnmatchcase(name, pattern) for pattern in patterns)
    ]


def _neighbours(path: Path) -> dict[str, File]:
    if in_colab():  # Subfolders are skipped, since one may be the student's whole Google Drive.
        files = (p for p in path.parent.iterdir() if p.is_file() and p != path)
        found = {p.name: file_on_disk(p, p.name) for p in files}
    else:
        found = list_neighbours(path)
    return {name: file for name, file in found.items() if not file.name.startswith(".")}


def _read_work(name: str, data: bytes) -> Work:
    if in_colab():  # Colab's chardet is too old to detect the encoding.
        with suppress(TypeError):
            is_notebook = name.lower().endswith(".ipynb")
            text = decode(data, "utf-8-sig") if is_notebook else decode_python(data)
            return read_notebook(text) if is_notebook else Work([Cell(0, text)])
        raise Unreadable("Python cannot tell the file's encoding.")
    return read_work(name, data)


def read(file: File) -> bytes:
    try:
        return file.read()
    except Unreadable as error:
        raise GuesskitError(f"{file.path}: {error}") from None
