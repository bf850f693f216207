"""Take newer lessons and carry a student's work into them, for `guesskit update`.

A cell is the lesson's only if its text is exactly what was handed out. Every other cell is the
student's, and is always kept. Answers are matched with starters by the names that they define.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.course.lessons.cells import cell_digest
from guesskit.course.model import Stage
from guesskit.student.documents import (
    BACKUPS,
    RELOAD,
    Document,
    DocumentCell,
    digests,
    program_of,
    read_document,
    rewrite,
)
from guesskit.student.folder import LessonFile, code_files, lesson_files, no_lessons, say
from guesskit.student.lesson_source import LessonSource
from guesskit.student.scripts import script_name

_SWITCHED_OFF = "# This new cell is switched off, because it would replace your own {}.\n"

Cells = list[DocumentCell]


def update_lessons(folder: Path, chosen: Path | None) -> None:
    """Bring a student's folder up to date with its course, and print what changed."""
    source = LessonSource(folder, chosen)
    if source.is_the_folder:
        raise GuesskitError(
            "Say where the newer lessons are. Unpack them into a folder of their own, and run "
            "`guesskit update --course THAT_FOLDER` here."
        )
    # Everything is read before anything is written, so a damaged file stops it at the start.
    stages = source.pack.settings.stages
    every = lesson_files(source.with_earlier_stages(), folder)
    modules = {folder / s.student_path(name) for s in stages for name in (s.module, *s.modules)}
    files = [file for file in every if file.stage.notebook and file.path not in modules]
    documents = [(s, d) for s, d in _documents(stages, folder, files) if d.path not in modules]
    # A folder may hold notebooks, scripts or both. True stands for scripts.
    forms = {file.path.suffix.lower() == ".py" for file in files}
    forms |= {document.notebook is None for _, document in documents}
    if not (forms or every):
        raise no_lessons(folder)
    lessons = {
        stage.name: {script: source.lesson(stage, script) for script in forms or {False}}
        for stage in stages
        if stage.notebook
    }
    rewritten = []
    for stage, document in documents:
        newest = lessons[stage.name][document.notebook is None].cells
        base = _closest_version(document.cells, source.versions.get(stage.name, []))
        cells, changed_starters = merge(document.cells, base, newest, stage.exercise_names)
        if cells == document.cells:
            say(f"{document.path.name}: up to date")
            continue
        rewrite(document, cells)
        rewritten.append(document)
        say(f"{document.path.name}: updated, with your work kept")
        for name in changed_starters:
            say(f"  The starter of `{name}` has changed. Read that exercise again.")
    for stage in stages:
        for name in source.copy_companion_files(stage):
            say(f"{name}: new")
        is_new = all(present is not stage for present, _ in documents)
        for lesson in lessons.get(stage.name, {}).values():
            source.add_lesson(stage, lesson, is_new)
            if is_new:
                say(f"{lesson.path.as_posix()}: new")
    source.copy_pack()
    say("The checks and hints are up to date.")
    if rewritten:
        say(f"\nEach file as it was before is in {folder / BACKUPS}")
    if any(document.notebook for document in rewritten):
        say(RELOAD)


def _documents(
    stages: list[Stage], folder: Path, files: list[LessonFile]
) -> list[tuple[Stage, Document]]:
    """Read the files to update: those with a lesson's name, and renamed ones that are in use."""
    stages = [stage for stage in stages if stage.notebook]
    names = {folder / n: s for s in stages for n in (s.notebook, script_name(s.notebook))}
    found = {path: names[path] for path in code_files(folder) if path in names}
    for stage in stages:
        in_use = next((file for file in files if file.stage is stage), None)
        if in_use and sum(file.path == in_use.path for file in files) == 1:
            found.setdefault(in_use.path, stage)
    return [(stage, read_document(path)) for path, stage in sorted(found.items())]


def _closest_version(cells: Cells, versions: Sequence[list[str]]) -> list[str]:
    """Return the lesson version whose cells best match `cells`. The latest version wins a tie."""
    present = set(digests(cells))

    def likeness(cells: list[str]) -> tuple[int, int]:
        return len(present & set(cells)), -len(set(cells) - present)

    return max(reversed(versions), key=likeness, default=[])


def merge(
    mine: Cells, base: list[str], new: Cells, exercises: Collection[str]
) -> tuple[Cells, list[str]]:
    """Merge a student's cells, `mine`, with those of a newer lesson.

    `base` has the digests of the lesson that the student began with, if that is known. Return the
    merged cells, and the exercises that are answered and whose starters have changed since then.
    """
    if base == digests(new):
        return mine, []
    given = _unchanged_cells(mine, base or digests(new))
    own = [cell for cell in mine if cell not in given]
    answered = program_of(own).functions & set(exercises)
    starters = {b: names for b in new if (names := b.program.functions & answered)}
    # Cells that the update does not touch, and that the student changed or deleted, stay that way.
    unwanted = set(base) - set(digests(list(given)))
    still_needed = _still_needed(given, own, new)

    def key(cell: DocumentCell) -> str:
        return " ".join(sorted(cell.program.functions & answered)) or cell_digest(cell.source)

    def wanted(cell: DocumentCell) -> bool:
        is_starter = bool(cell.program.functions & set(exercises) - answered)
        return is_starter or cell in starters or cell_digest(cell.source) not in unwanted

    cells: Cells = []
    matcher = SequenceMatcher(None, [*map(key, mine)], [*map(key, new)], autojunk=False)
    for tag, i, i_end, j, j_end in matcher.get_opcodes():
        if tag == "equal":
            cells += mine[i:i_end]
        else:
            arriving = list(filter(wanted, new[j:j_end]))
            cells += _interleaved(mine[i:i_end], given - still_needed, arriving)
    for starter, names in starters.items():
        if starter in cells:
            _move_answer(cells, starter, names, own, set(exercises) - answered)
    changed = [names for b, names in starters.items() if base and cell_digest(b.source) not in base]
    return list(_switch_off_clashes(cells, own, new)), sorted(set[str]().union(*changed))


def _unchanged_cells(mine: Cells, base: list[str]) -> set[DocumentCell]:
    """Return the cells that are as the lesson gave them. A duplicate counts as the student's."""
    matches = SequenceMatcher(None, digests(mine), base, autojunk=False).get_matching_blocks()
    given = {cell for start, _, size in matches for cell in mine[start : start + size]}
    moved = Counter(base) - Counter(digests(list(given)))
    for cell in mine:
        if cell not in given and moved[cell_digest(cell.source)] > 0:
            moved[cell_digest(cell.source)] -= 1
            given.add(cell)
    return given


def _still_needed(given: set[DocumentCell], own: Cells, new: Cells) -> set[DocumentCell]:
    """Return the old lesson's cells that define what the student uses and the new lesson lacks."""
    needed: set[DocumentCell] = set()
    provided = _binds(own) | _binds(new)
    while True:
        lacking = _reads([*own, *needed]) - provided
        if not (more := {cell for cell in given - needed if _binds([cell]) & lacking}):
            return needed
        needed |= more


def _interleaved(
    mine: Cells, outdated: set[DocumentCell], arriving: Cells
) -> Iterator[DocumentCell]:
    """Yield the cells of `mine`, with arriving cells in the places of the outdated ones."""
    for cell in mine:
        if cell not in outdated:
            yield cell
        elif alike := [i for i, other in enumerate(arriving) if other.is_text == cell.is_text]:
            yield from arriving[: alike[0] + 1]
            arriving = arriving[alike[0] + 1 :]
    yield from arriving


def _move_answer(
    cells: Cells,
    starter: DocumentCell,
    names: set[str],
    own: Cells,
    unanswered: set[str],
) -> None:
    """Move the answer to `names`, with the helpers just above it, to its `starter` in `cells`.

    `own` has the student's cells, and `unanswered` has the exercises that they have not begun.
    """

    def can_move(cell: DocumentCell) -> bool:
        others = _binds([other for other in own if other is not cell])
        only_defines = all(s.kind != "action" for s in cell.program.statements)
        return cell in own and only_defines and not _binds([cell]) & others

    end = next(i for i, b in enumerate(cells) if b in own and b.program.functions & names) + 1
    start = end
    while start and can_move(cells[start - 1]):
        start -= 1
    moving, cells[start:end] = cells[start:end], []
    # Running a starter would replace the answer, so it stays only if it holds another exercise.
    place, stays = cells.index(starter), starter.program.functions & unanswered
    cells[place : place + 1] = [starter, *moving] if stays else moving


def _switch_off_clashes(cells: Cells, own: Cells, new: Cells) -> Iterator[DocumentCell]:
    """Comment out a new cell that would take over a name that the student has defined."""
    used = {n for s in program_of(own).statements if s.kind == "definition" for n in s.reads}
    theirs: set[str] = set()
    for cell in cells:
        bound = {n for s in cell.program.statements if s.kind != "import" for n in s.binds}
        if cell in own:
            # A constant in capitals is one of the game's rules, which the new lesson must set.
            theirs |= cell.program.written | {name for name in bound & used if not name.isupper()}
        if cell in new and (taken := bound & theirs):
            lines = cell.source.splitlines(keepends=True)
            off = [line if line.startswith(("#", "\n")) else f"# {line}" for line in lines]
            place = 1 if lines[0].startswith("# %%") else 0
            off.insert(place, _SWITCHED_OFF.format(", ".join(sorted(taken))))
            yield cell.with_source("".join(off))
        else:
            yield cell


def _binds(cells: Cells) -> set[str]:
    return {name for statement in program_of(cells).statements for name in statement.binds}


def _reads(cells: Cells) -> set[str]:
    return {name for statement in program_of(cells).statements for name in statement.reads}
