"""`guesskit release --colab` makes each lesson one notebook that needs nothing beside it.

The first cell holds the lesson's wheel, and Colab shows only that cell's title and notes. Pictures
are put into the one form that Colab shows: PNG, JPEG or GIF, inside the text.
"""

import base64
import io
import json
import lzma
import mimetypes
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import as_bytes, lesson_page
from guesskit.authoring.publish.archives import replacing, write_zip
from guesskit.authoring.publish.release import Release
from guesskit.authoring.publish.wheel import build_wheel, imported_up_to, slim_package
from guesskit.course.data_files import given_files, hand_in_files
from guesskit.course.lessons.cells import LessonCell
from guesskit.course.lessons.render import notebook_of
from guesskit.course.lessons.summary import needs_layout
from guesskit.course.locate import NOTEBOOKS, PACK_FILE, PACK_FOLDER
from guesskit.course.model import Course, Stage
from guesskit.course.pack import settings_json
from guesskit.program.colab_setup import MARK, REMINDER, TITLE
from guesskit.reports.notebook.colab_menus import DOWNLOAD, with_colabs_menus

_Cell = dict[str, Any]

_IMPORT = re.compile(r"^from guesskit import [\w, ]+$", re.MULTILINE)
_ABOUT_THE_FILE = (
    "## Your `{name}`\n\n"
    "In Colab, you write `{name}` in the next cell. Keep its first line, and run it after each "
    "change: that saves the file. The cell after it checks your work, as `guesskit check` would. "
    "You may hand in this notebook in place of the file."
)

_LINE_WIDTH = 2000  # Few lines keep the file small, and short ones keep a traceback readable.
_SETUP_NOTES = [
    "**Run this cell first**, with its ▶ button. Run it again whenever the session restarts.",
    f"To hand in, choose **{DOWNLOAD}**, and give in that file.",
]
# Outside a kernel, as in a script that Colab exported, the installed guesskit is the one to use.
_SETUP_CODE = """\
def _guesskit_setup():
    wheel = (  # guesskit and this lesson's checks: a wheel, compressed with xz, in base64
{wheel}
    )
    import base64, io, lzma, sys, tempfile, zipfile
    if "ipykernel" not in sys.modules:
        return
    try:
        files = zipfile.ZipFile(io.BytesIO(lzma.decompress(base64.b64decode(wheel))))
    except (ValueError, lzma.LZMAError):
        print("This cell has been changed. Undo that, or copy it from a fresh copy of the lesson.")
        return
    folder = tempfile.mkdtemp(prefix="guesskit-colab-")
    files.extractall(folder)
    names = [name for name in sys.modules if name.partition(".")[0] == "guesskit"]
    earlier = {{name: sys.modules.pop(name) for name in names}}
    sys.path.insert(0, folder)
    from guesskit.student.colab_startup import set_up
    set_up({stage!r}, globals(), earlier)
_guesskit_setup()
del _guesskit_setup"""

_SVG = re.compile(r"data:image/svg\+xml;base64,([\w+/=]+)")
_ADDRESS = re.compile(r"""(!\[[^\]]*\]\(|<img\s[^>]*?src=["'])([^\s"')]+)""")
_ZOOM, _COLOURS = 1.25, 48


def colab_notebooks(course: Course, release: Release) -> dict[str, bytes]:
    """Return a Colab notebook for each released stage, keyed by path.

    A stage that has no notebook gets a new one, with the stage's file as a cell.
    """
    release.refuse_large_data("A lesson for Colab")
    files = {name: as_bytes(content) for name, content in release.files.items()}
    notebooks = {}
    for stage in release.stages:
        notebook = _lesson(course, stage, files)
        pack = _pack_for(course, release.stages, stage, files)
        # Each lesson may be posted in its own week, so its wheel has nothing of the later ones.
        imported = imported_up_to(course, stage, {**pack, "lesson.ipynb": json.dumps(notebook)})
        with tempfile.TemporaryDirectory() as folder:
            built = build_wheel(Path(folder), pack, slim_package(imported), is_slim=True)
            wheel = lzma.compress(built.read_bytes())  # far smaller than file by file
        first = _code_cell("setup", _setup_cell(stage.name, wheel), cellView="form")
        notebook["cells"].insert(0, first)
        notebook["metadata"]["colab"] = {"provenance": [], "toc_visible": True}
        text = json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True)
        path = PurePosixPath(stage.hand_in).with_suffix(".ipynb")
        notebooks[str(path)] = f"{text}\n".encode()
    return notebooks


def write_notebooks(notebooks: dict[str, bytes], path: Path, folder_name: str) -> Path:
    """Write a zip of all the notebooks, or the only one by itself."""
    if path.suffix.lower() == ".zip":
        return write_zip(path, {f"{folder_name}/{name}": data for name, data in notebooks.items()})
    with replacing(path) as draft:
        draft.write_bytes(b"".join(notebooks.values()))
    return path


def _texts(files: dict[str, bytes], *starts: str) -> list[str]:
    """Return the text of each .py, .ipynb or .md file whose path begins with one of `starts`."""
    names = (n for n in files if n.startswith(starts) and n.endswith((".py", ".ipynb", ".md")))
    return [files[name].decode(errors="replace").replace("\\n", "\n") for name in names]


def _pack_for(
    course: Course, released: list[Stage], stage: Stage, files: dict[str, bytes]
) -> dict[str, bytes]:
    """Return the stage's part of the pack, and that of each stage whose code or checks it calls."""
    stages = [stage]
    for one in stages:
        text = "\n".join(_texts(files, f"{PACK_FOLDER}/{one.name}/", one.hand_in))
        stages += [s for s in released if s not in stages and _is_used(s, text)]
    folders = tuple(f"{PACK_FOLDER}/{one.name}/" for one in stages)
    pack = {name: data for name, data in files.items() if name.startswith(folders)}
    pack[f"{PACK_FOLDER}/{PACK_FILE}"] = settings_json(course.with_settings(stages=stages)).encode()
    return {f"{NOTEBOOKS}/{name}": data for name, data in pack.items()}


def _is_used(stage: Stage, text: str) -> bool:
    given = rf"\bgiven(?:\.| import [\w, ]*?\b){stage.name}\b"
    calls = [rf"(?<!`)\b(?:check|ready|hint)\([^)\n]*\b{name}\b" for name in stage.exercise_names]
    return re.search("|".join([given, *calls]), text) is not None


def _lesson(course: Course, stage: Stage, files: dict[str, bytes]) -> dict[str, Any]:
    # Colab's disk is wiped, so each module that students write has to live in the notebook.
    writing = [
        f"%%writefile {name}\n{(files.get(stage.student_path(name)) or b'# Your code').decode()}"
        for name in hand_in_files(stage)
        if name.endswith(".py")
    ]
    if stage.notebook:
        notebook: dict[str, Any] = json.loads(files[stage.notebook])
        notebook["cells"][:0] = [_code_cell(f"file-{n}", text) for n, text in enumerate(writing)]
    else:
        cells = [
            LessonCell(False, files[lesson_page(stage)].decode().strip()),
            LessonCell(False, _ABOUT_THE_FILE.format(name=stage.module)),
            *(LessonCell(True, text) for text in writing),
            LessonCell(True, "from guesskit import check, hint\n\ncheck()"),
        ]
        notebook = json.loads(notebook_of(stage, cells))
    for cell in notebook["cells"]:
        text = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            text = without_svg(_as_colab_shows_it(course, stage, cell), course.lesson_file(stage))
        elif cell["cell_type"] == "code" and not text.startswith("%%"):
            text = _IMPORT.sub(lambda line: line[0] + REMINDER, text, count=1)
        cell["source"] = text.splitlines(keepends=True)
    return notebook


def _as_colab_shows_it(course: Course, stage: Stage, cell: _Cell) -> str:
    text = "".join(cell["source"])
    if needs_layout(stage):  # grading finds the answers by the words round them
        return text
    text = with_files_inside(text, cell.pop("attachments", {}), given_files(course, stage))
    return with_colabs_menus(text)


def _code_cell(name: str, text: str, **metadata: str) -> _Cell:
    return {
        "cell_type": "code",
        "id": f"guesskit-{name}",
        "metadata": metadata,
        "execution_count": None,
        "outputs": [],
        "source": text.splitlines(keepends=True),
    }


def _setup_cell(stage_name: str, packed_wheel: bytes) -> str:
    text = base64.b64encode(packed_wheel).decode()
    pieces = (f'        "{text[at : at + _LINE_WIDTH]}"' for at in range(0, len(text), _LINE_WIDTH))
    code = _SETUP_CODE.format(wheel="\n".join(pieces), stage=stage_name)
    return "\n".join(
        [
            f'# @title {TITLE} {{ display-mode: "form" }}',
            *(f"# @markdown {note} <!-- {MARK} -->" for note in _SETUP_NOTES),
            *(f"{line}  # {MARK}" for line in code.split("\n")),
        ]
    )


def with_files_inside(
    text: str, attachments: Mapping[str, Mapping[str, str]], files: Mapping[str, Path]
) -> str:
    """Put the cell's attachments, and the files beside the lesson, in place of their addresses."""
    inside = {
        f"attachment:{name}": f"data:{kind};base64,{''.join(''.join(data).split())}"
        for name, bundle in attachments.items()
        for kind, data in bundle.items()
    }

    def put_inside(picture: re.Match[str]) -> str:
        name = unquote(picture[2]).removeprefix("./")
        if name in files and (kind := mimetypes.guess_type(name)[0]):
            data = base64.b64encode(files[name].read_bytes()).decode()
            return f"{picture[1]}data:{kind};base64,{data}"
        return picture[1] + inside.get(name, picture[2])

    return _ADDRESS.sub(put_inside, text)


def without_svg(text: str, lesson: Path) -> str:
    def as_png(picture: re.Match[str]) -> str:
        try:
            png = _drawn(base64.b64decode(picture[1]).decode())
        except ValueError as error:
            raise GuesskitError(f"{lesson}: an SVG picture cannot be drawn ({error}).") from None
        return f"data:image/png;base64,{base64.b64encode(png).decode()}"

    return _SVG.sub(as_png, text)


def _drawn(svg: str) -> bytes:
    """A font that this machine lacks is replaced by one of matplotlib's, so no text is lost."""
    import matplotlib
    import resvg_py
    from PIL import Image

    png = resvg_py.svg_to_bytes(
        svg,
        zoom=_ZOOM,
        font_dirs=[str(Path(matplotlib.get_data_path(), "fonts", "ttf"))],
        font_family="DejaVu Sans",
        sans_serif_family="DejaVu Sans",
        serif_family="DejaVu Serif",
        monospace_family="DejaVu Sans Mono",
    )
    small = io.BytesIO()
    Image.open(io.BytesIO(png)).quantize(_COLOURS).save(small, "PNG", optimize=True)
    return small.getvalue()
