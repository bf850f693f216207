"""Where a folder's lessons come from, and which versions of them it has been given."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from guesskit.course.data_files import data_files
from guesskit.course.handout import HANDOUT_FILE, load_handout
from guesskit.course.locate import NOTEBOOKS, PACK_FILE, PACK_FOLDER, bundled_folder, course_folder
from guesskit.course.model import Course, Stage
from guesskit.course.pack import load_pack, settings_json
from guesskit.course.solutions import SOLUTIONS_FILE
from guesskit.course.versioned import read_versioned
from guesskit.errors import GuesskitError
from guesskit.learning.documents import Block, read_document, script_blocks
from guesskit.learning.merge import digests
from guesskit.learning.saving import BACKUPS, save
from guesskit.learning.scripts import as_script, script_name

_RECORD_FORMAT = 1
RECORD = Path(PACK_FOLDER, "received.json")
_BUNDLED = "bundled"  # its path changes with each installation


@dataclass
class Received:
    origin: str = ""  # a folder of notebooks and their pack; empty if the lessons came by hand
    versions: dict[str, list[list[str]]] = field(default_factory=dict)  # by stage, oldest first

    def note(self, stage: Stage, blocks: list[Block]) -> None:
        others = [cells for cells in self.versions.get(stage.name, []) if cells != digests(blocks)]
        self.versions[stage.name] = [*others, digests(blocks)]


@dataclass(frozen=True)
class Lesson:
    name: str
    blocks: list[Block]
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
    stages = [s for s in pack.settings.stages if pack.stage_file(s, HANDOUT_FILE).is_file()]
    return Received("", {stage.name: [load_handout(pack, stage).cells] for stage in stages})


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
    made = as_script(stage.notebook, notebook.blocks)
    name = script_name(stage.notebook)
    return Lesson(name, script_blocks(made.text), made.text.encode(), made.pictures)


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    try:
        for name, data in files.items():
            if not (folder / name).is_file() or (folder / name).read_bytes() != data:
                save(folder / name, data)
    except OSError as error:
        reason = f"{error.strerror}: {error.filename}"
        raise GuesskitError(f"Cannot write to {folder} ({reason}). Name another folder.") from None


def take_files(pack: Course, stage: Stage, folder: Path) -> list[str]:
    """Bring what lies beside a lesson. A data file is replaced only if nobody changed it."""
    built, new = pack.folder.parent, []
    is_listed = pack.stage_file(stage, HANDOUT_FILE).is_file()
    earlier = data_files(replace(pack, folder=folder / PACK_FOLDER), stage)
    untouched = {stage.beside(name): data for name, data in earlier.items()}
    for name in load_handout(pack, stage).beside if is_listed else []:
        path = folder / name
        if (built / name).is_file() and (
            not path.exists() or path.read_bytes() == untouched.get(name)
        ):
            new += [] if path.exists() else [name]
            write_files(folder, {name: (built / name).read_bytes()})
    return new


def take_pack(pack: Course, folder: Path, received: Received) -> None:
    """Bring the folder's pack up to date, which holds none of the learner's work."""
    built = pack.folder.parent
    names = [path.relative_to(built) for path in pack.folder.rglob("*") if path.is_file()]
    names = [
        name
        for name in names
        if name != RECORD and BACKUPS not in name.parents and name.suffix != ".pyc"
    ]
    is_bundled = built.resolve() == (bundled_folder() / NOTEBOOKS).resolve()
    received.origin = _BUNDLED if is_bundled else str(built.resolve())
    record = json.dumps({"format": _RECORD_FORMAT, **asdict(received)}) + "\n"
    files = {str(name): (built / name).read_bytes() for name in names}
    if earlier := earlier_stages(pack, folder):
        stages = sorted(earlier + pack.settings.stages, key=lambda stage: stage.hand_in)
        whole = replace(pack, settings=replace(pack.settings, stages=stages))
        files[str(Path(PACK_FOLDER, PACK_FILE))] = settings_json(whole).encode()
    write_files(folder, {str(RECORD): record.encode(), **files})
    for stage in pack.graded_stages:
        if (name := Path(PACK_FOLDER, stage.name, SOLUTIONS_FILE)) not in names:
            (folder / name).unlink(missing_ok=True)  # it might not fit the new checks


def earlier_stages(pack: Course, folder: Path) -> list[Stage]:
    """A course may be released a stage at a time. These are the folder's that the pack lacks."""
    stages = load_pack(folder / PACK_FOLDER).settings.stages if has_pack(folder) else []
    arriving = {stage.name for stage in pack.settings.stages}
    return [stage for stage in stages if stage.name not in arriving]
