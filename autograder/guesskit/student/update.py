"""`guesskit update` takes newer lessons, and carries a learner's work into them.

A cell is the lesson's only if its text is exactly what was handed out. Every other cell is the
learner's, and is always kept. Answers are matched with starters by the names that they define.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.course.lessons.cells import cell_digest
from guesskit.course.model import Course, Stage
from guesskit.student import lesson_source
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
from guesskit.student.scripts import script_name

_SWITCHED_OFF = "# This new cell is switched off, because it would replace your own {}.\n"


def update_lessons(folder: Path, chosen: Path | None) -> None:
    received = lesson_source.received_in(folder)
    pack = lesson_source.supplier(chosen, folder, received)
    if lesson_source.supplies_itself(pack, folder):
        raise GuesskitError(
            "Say where the newer lessons are. Unpack them into a folder of their own, and run "
            "`guesskit update --course THAT_FOLDER` here."
        )
    # Everything is read before anything is written, so a damaged file stops it at the start.
    every = lesson_files(lesson_source.with_earlier_stages(pack, folder), folder)
    own = {folder / s.student_path(n) for s in pack.settings.stages for n in (s.module, *s.modules)}
    files = [file for file in every if file.stage.notebook and file.path not in own]
    stages = [stage for stage in pack.settings.stages if stage.notebook]
    documents = [(s, d) for s, d in _documents(pack, folder, files) if d.path not in own]
    kinds = {file.path.suffix.lower() == ".py" for file in files}
    kinds |= {document.notebook is None for _, document in documents}
    if not (kinds or every):
        raise no_lessons(folder)
    kinds = kinds or {False}
    lessons = {
        (stage.name, script): lesson_source.lesson_from(pack, stage, script)
        for stage in stages
        for script in kinds
    }
    rewritten = []
    for stage, document in documents:
        lesson = lessons[stage.name, document.notebook is None]
        base = version_of(document.blocks, received.versions.get(stage.name, []))
        merged = merge(document.blocks, base, lesson.blocks, stage.exercise_names)
        if merged.blocks == document.blocks:
            say(f"{document.path.name}: up to date")
            continue
        rewrite(document, merged.blocks)
        rewritten.append(document)
        say(f"{document.path.name}: updated, with your work kept")
        for name in merged.new_starters:
            say(f"  The starter of `{name}` has changed. Read that exercise again.")
    for stage in pack.settings.stages:
        for name in lesson_source.take_files(pack, stage, folder):
            say(f"{name}: new")
        for script in kinds if stage.notebook else ():
            lesson = lessons[stage.name, script]
            lesson_source.write_files(folder, lesson.pictures)
            received.note(stage, lesson.blocks)
            if all(held is not stage for held, _ in documents):
                lesson_source.write_files(folder, {lesson.name: lesson.data})
                say(f"{lesson.name}: new")
    lesson_source.take_pack(pack, folder, received)
    say("The checks and hints are up to date.")
    if rewritten:
        say(f"\nEach file as it was before is in {folder / BACKUPS}")
    if any(document.notebook for document in rewritten):
        say(RELOAD)


def _documents(pack: Course, folder: Path, files: list[LessonFile]) -> list[tuple[Stage, Document]]:
    """Read each file with a lesson's name, and the copy in use of each lesson under any name."""
    stages = [stage for stage in pack.settings.stages if stage.notebook]
    names = {folder / n: s for s in stages for n in (s.notebook, script_name(s.notebook))}
    found = {path: names[path] for path in code_files(folder) if path in names}
    for stage in stages:
        in_use = next((file for file in files if file.stage is stage), None)
        if in_use and sum(file.path == in_use.path for file in files) == 1:
            found.setdefault(in_use.path, stage)
    return [(stage, read_document(path)) for path, stage in sorted(found.items())]


@dataclass(frozen=True)
class Merged:
    blocks: list[DocumentCell]
    new_starters: list[str]  # exercises whose starter changed under an answer


def version_of(blocks: list[DocumentCell], versions: Sequence[list[str]]) -> list[str]:
    """Return the lesson version whose cells best match `blocks`. The latest version wins a tie."""
    present = set(digests(blocks))

    def likeness(cells: list[str]) -> tuple[int, int]:
        return len(present & set(cells)), -len(set(cells) - present)

    return max(reversed(versions), key=likeness, default=[])


def merge(
    mine: list[DocumentCell], base: list[str], new: list[DocumentCell], exercises: Collection[str]
) -> Merged:
    """`base` has the digests of the version that `mine` grew from, if that is known."""
    if base == digests(new):
        return Merged(mine, [])
    given = _as_given(mine, base or digests(new))
    own = [block for block in mine if block not in given]
    answered = program_of(own).functions & set(exercises)
    starters = {b: names for b in new if (names := b.program.functions & answered)}
    # Cells that the update does not touch, and that the learner changed or deleted, stay that way.
    unwanted = set(base) - set(digests(list(given)))
    still_needed = _still_needed(given, own, new)

    def key(block: DocumentCell) -> str:
        return " ".join(sorted(block.program.functions & answered)) or cell_digest(block.source)

    def wanted(block: DocumentCell) -> bool:
        is_starter = bool(block.program.functions & set(exercises) - answered)
        return is_starter or block in starters or cell_digest(block.source) not in unwanted

    blocks: list[DocumentCell] = []
    matcher = SequenceMatcher(None, [*map(key, mine)], [*map(key, new)], autojunk=False)
    for tag, i, i_end, j, j_end in matcher.get_opcodes():
        if tag == "equal":
            blocks += mine[i:i_end]
        else:
            arriving = list(filter(wanted, new[j:j_end]))
            blocks += _interleaved(mine[i:i_end], given - still_needed, arriving)
    for starter, names in starters.items():
        if starter in blocks:
            _make_way(blocks, starter, names, own, set(exercises) - answered)
    changed = [names for b, names in starters.items() if base and cell_digest(b.source) not in base]
    return Merged(list(_harmless(blocks, own, new)), sorted(set[str]().union(*changed)))


def _as_given(mine: list[DocumentCell], base: list[str]) -> set[DocumentCell]:
    """Return the cells that are still the lesson's. A second copy of one is the learner's."""
    matches = SequenceMatcher(None, digests(mine), base, autojunk=False).get_matching_blocks()
    given = {block for start, _, size in matches for block in mine[start : start + size]}
    moved = Counter(base) - Counter(digests(list(given)))
    for block in mine:
        if block not in given and moved[cell_digest(block.source)] > 0:
            moved[cell_digest(block.source)] -= 1
            given.add(block)
    return given


def _still_needed(
    given: set[DocumentCell], own: list[DocumentCell], new: list[DocumentCell]
) -> set[DocumentCell]:
    """Return the old lesson's cells that define what the learner uses and the new lesson lacks."""
    needed: set[DocumentCell] = set()
    provided = _binds(own) | _binds(new)
    while True:
        lacking = _reads([*own, *needed]) - provided
        if not (more := {block for block in given - needed if _binds([block]) & lacking}):
            return needed
        needed |= more


def _interleaved(
    mine: list[DocumentCell], outdated: set[DocumentCell], arriving: list[DocumentCell]
) -> Iterator[DocumentCell]:
    """A new cell takes an outdated one's place, so the learner's stay under the same text."""
    for block in mine:
        if block not in outdated:
            yield block
        elif alike := [i for i, other in enumerate(arriving) if other.is_text == block.is_text]:
            yield from arriving[: alike[0] + 1]
            arriving = arriving[alike[0] + 1 :]
    yield from arriving


def _make_way(
    blocks: list[DocumentCell],
    starter: DocumentCell,
    names: set[str],
    own: list[DocumentCell],
    unanswered: set[str],
) -> None:
    """An answer stands apart from its starter. Move it there, with the helpers just above it."""

    def can_move(block: DocumentCell) -> bool:
        others = _binds([other for other in own if other is not block])
        only_defines = all(s.kind != "action" for s in block.program.statements)
        return block in own and only_defines and not _binds([block]) & others

    end = next(i for i, b in enumerate(blocks) if b in own and b.program.functions & names) + 1
    start = end
    while start and can_move(blocks[start - 1]):
        start -= 1
    moving, blocks[start:end] = blocks[start:end], []
    # Running a starter would replace the answer, so it stays only if it holds another exercise.
    place, stays = blocks.index(starter), bool(starter.program.functions & unanswered)
    blocks[place : place + 1] = [starter] * stays + moving


def _harmless(
    blocks: list[DocumentCell], own: list[DocumentCell], new: list[DocumentCell]
) -> Iterator[DocumentCell]:
    """Comment out a new cell that would take over a name of the learner's."""
    used = {n for s in program_of(own).statements if s.kind == "definition" for n in s.reads}
    theirs: set[str] = set()
    for block in blocks:
        bound = {n for s in block.program.statements if s.kind != "import" for n in s.binds}
        if block in own:
            # A constant in capitals is one of the game's rules, which the new lesson must set.
            theirs |= block.program.written | {name for name in bound & used if not name.isupper()}
        if block in new and (taken := bound & theirs):
            lines = block.source.splitlines(keepends=True)
            off = [line if line.startswith(("#", "\n")) else f"# {line}" for line in lines]
            off.insert(lines[0].startswith("# %%"), _SWITCHED_OFF.format(", ".join(sorted(taken))))
            yield block.with_source("".join(off))
        else:
            yield block


def _binds(blocks: list[DocumentCell]) -> set[str]:
    return {name for statement in program_of(blocks).statements for name in statement.binds}


def _reads(blocks: list[DocumentCell]) -> set[str]:
    return {name for statement in program_of(blocks).statements for name in statement.reads}
