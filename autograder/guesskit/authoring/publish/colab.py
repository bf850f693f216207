"""Make each lesson one notebook that needs no other file, for `guesskit release --colab`.

The first cell holds guesskit and the lesson's pack, and Colab shows only that cell's title and
notes. Pictures are put into the one form that Colab shows: PNG, JPEG or GIF, inside the text.
"""

import base64
import io
import json
import lzma
import mimetypes
import re
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from guesskit._util.errors import GuesskitError
from guesskit.authoring.build import lesson_page
from guesskit.authoring.publish.archives import replacing, write_zip, zip_entry
from guesskit.authoring.publish.release import Release
from guesskit.authoring.publish.wheel import imported_up_to, notebook_package, with_course
from guesskit.course.data_files import as_bytes, given_files, hand_in_files
from guesskit.course.lessons.cells import LessonCell, lesson_cell
from guesskit.course.lessons.render import stage_notebook
from guesskit.course.lessons.summary import needs_layout
from guesskit.course.locate import NOTEBOOKS, PACK_FILE, PACK_FOLDER
from guesskit.course.model import Course, Stage
from guesskit.course.pack import settings_json
from guesskit.program.colab_setup import MARK, REMINDER, TITLE
from guesskit.reports.wording import DOWNLOAD, WITH_A_LINK, with_colabs_menus

_IMPORT = re.compile(r"^from guesskit import [\w, ]+$", re.MULTILINE)
_ABOUT_THE_FILE = (
    "## Your `{name}`\n\n"
    "In Colab, you write `{name}` in the next cell. Keep its first line, and run it after each "
    "change: that saves the file. The cell after it checks your work, as `guesskit check` would. "
    "You may hand in this notebook in place of the file."
)
_SETUP_NOTES = [
    "**Run this cell first**, with its ▶ button. Run it again whenever the session restarts.",
    f"To hand in, choose **{DOWNLOAD}**, and give in that file. {WITH_A_LINK}",
]
# Outside a kernel, as in a script that Colab exported, the installed guesskit is the one to use.
_SETUP_CODE = """\
def _guesskit_setup():
    packed = (  # guesskit and this lesson's checks: a zip, compressed with xz, in base64
{packed}
    )
    import base64, io, lzma, sys, tempfile, zipfile
    if "ipykernel" not in sys.modules:
        return
    try:
        files = zipfile.ZipFile(io.BytesIO(lzma.decompress(base64.b64decode(packed))))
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


def colab_notebooks(course: Course, release: Release) -> dict[str, bytes]:
    """Return a Colab notebook for each released stage, keyed by path."""
    release.refuse_large_data("A lesson for Colab")
    files = {name: as_bytes(content) for name, content in release.files.items()}
    notebooks = {}
    for stage in release.stages:
        cells = [_adapt(course, stage, cell) for cell in _lesson_cells(stage, files)]
        pack = _pack_for(course, release.stages, stage, files)
        # Each lesson may be posted in its own week, so it gets nothing that only later ones import.
        lesson = {"lesson.ipynb": stage_notebook(stage, cells)}
        package = notebook_package(imported_up_to(course, stage, {**pack, **lesson}))
        setup = LessonCell(True, _setup_code(stage, with_course(package, pack)))
        notebook = json.loads(stage_notebook(stage, [setup, *cells]))
        notebook["cells"][0]["metadata"] = {"cellView": "form"}
        notebook["metadata"]["colab"] = {"provenance": [], "toc_visible": True}
        text = json.dumps(notebook, indent=1, ensure_ascii=False, sort_keys=True)
        notebooks[str(PurePosixPath(stage.hand_in).with_suffix(".ipynb"))] = f"{text}\n".encode()
    return notebooks


def write_notebooks(notebooks: dict[str, bytes], path: Path, folder_name: str) -> Path:
    """Write the notebooks as a zip. If `path` does not end in .zip, write the only one there."""
    if path.suffix.lower() == ".zip":
        return write_zip(path, {f"{folder_name}/{name}": data for name, data in notebooks.items()})
    with replacing(path) as draft:
        draft.write_bytes(b"".join(notebooks.values()))
    return path


def _lesson_cells(stage: Stage, files: dict[str, bytes]) -> list[LessonCell]:
    """Return a lesson's cells, with a `%%writefile` cell for each Python file that students write.

    Colab wipes its disk, so those files have to live in the notebook.
    """
    writing = []
    for name in (name for name in hand_in_files(stage) if name.endswith(".py")):
        starter = files.get(stage.student_path(name)) or b"# Your code"
        writing.append(LessonCell(True, f"%%writefile {name}\n{starter.decode()}"))
    if stage.notebook:
        return [*writing, *map(lesson_cell, json.loads(files[stage.notebook])["cells"])]
    return [
        LessonCell(False, files[lesson_page(stage)].decode().strip()),
        LessonCell(False, _ABOUT_THE_FILE.format(name=stage.module)),
        *writing,
        LessonCell(True, "from guesskit import check, hint\n\ncheck()"),
    ]


def _adapt(course: Course, stage: Stage, cell: LessonCell) -> LessonCell:
    """Give a text cell Colab's menu names and pictures, or a code cell its reminder to set up."""
    text = cell.text
    if cell.is_code and not text.startswith("%%"):
        text = _IMPORT.sub(lambda line: line[0] + REMINDER, text, count=1)
    elif not cell.is_code and cell.stored.get("cell_type") != "raw":
        if not needs_layout(stage):  # Otherwise grading finds the answers by the words round them.
            attachments, files = cell.stored.pop("attachments", {}), given_files(course, stage)
            text = with_colabs_menus(with_files_inside(text, attachments, files))
        text = without_svg(text, course.lesson_file(stage))
    return replace(cell, text=text)


def _pack_for(
    course: Course, released: list[Stage], stage: Stage, files: dict[str, bytes]
) -> dict[str, bytes]:
    """Return the stage's part of the pack, and that of each stage whose code or checks it calls."""
    stages, pack = [stage], dict[str, bytes]()
    for one in stages:
        own = {n: data for n, data in files.items() if n.startswith(f"{PACK_FOLDER}/{one.name}/")}
        names = [one.hand_in, *(name for name in own if name.endswith((".py", ".ipynb", ".md")))]
        text = b"\n".join(files[n] for n in names).decode(errors="replace").replace("\\n", "\n")
        stages += [other for other in released if other not in stages and _is_used(other, text)]
        pack |= own
    pack[f"{PACK_FOLDER}/{PACK_FILE}"] = settings_json(course.with_settings(stages=stages)).encode()
    return {f"{NOTEBOOKS}/{name}": data for name, data in pack.items()}


def _is_used(stage: Stage, text: str) -> bool:
    """Tell whether some code imports a stage's given module, or checks one of its exercises."""
    given = rf"\bgiven(?:\.| import [\w, ]*?\b){stage.name}\b"
    calls = [rf"(?<!`)\b(?:check|ready|hint)\([^)\n]*\b{name}\b" for name in stage.exercise_names]
    return re.search("|".join([given, *calls]), text) is not None


def _setup_code(stage: Stage, files: dict[str, bytes]) -> str:
    """Return a lesson's first cell, which carries these files and unpacks them when it is run."""
    # Compressing the zip as a whole makes it far smaller than compressing file by file.
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, data in files.items():
            archive.writestr(zip_entry(name, zipfile.ZIP_STORED), data)
    text = base64.b64encode(lzma.compress(buffer.getvalue())).decode()
    # Long lines keep the notebook small, but a single line would make a traceback unreadable.
    packed = "\n".join(f'        "{piece}"' for piece in re.findall(".{1,2000}", text))
    code = _SETUP_CODE.format(packed=packed, stage=stage.name)
    lines = [f'# @title {TITLE} {{ display-mode: "form" }}']
    lines += [f"# @markdown {note} <!-- {MARK} -->" for note in _SETUP_NOTES]
    return "\n".join(lines + [f"{line}  # {MARK}" for line in code.split("\n")])


def with_files_inside(
    text: str, attachments: Mapping[str, Mapping[str, str]], files: Mapping[str, Path]
) -> str:
    """Replace each picture's address in Markdown with the attachment or the file that it names."""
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
    """Replace each SVG picture that is embedded in Markdown with a PNG."""
    try:
        return _SVG.sub(lambda svg: f"data:image/png;base64,{_draw_as_png(svg[1])}", text)
    except ValueError as error:
        raise GuesskitError(f"{lesson}: an SVG picture cannot be drawn ({error}).") from None


def _draw_as_png(svg: str) -> str:
    """Convert an SVG to a small PNG, both in base64. Matplotlib's fonts replace missing ones."""
    import matplotlib
    import resvg_py
    from PIL import Image

    png = resvg_py.svg_to_bytes(
        base64.b64decode(svg).decode(),
        zoom=1.25,
        font_dirs=[str(Path(matplotlib.get_data_path(), "fonts", "ttf"))],
        font_family="DejaVu Sans",
        sans_serif_family="DejaVu Sans",
        serif_family="DejaVu Serif",
        monospace_family="DejaVu Sans Mono",
    )
    small = io.BytesIO()
    Image.open(io.BytesIO(png)).quantize(colors=48).save(small, "PNG", optimize=True)
    return base64.b64encode(small.getvalue()).decode()
