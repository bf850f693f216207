"""The first cell of a Colab lesson, which holds its wheel. Colab shows only its title and note."""

import base64

from guesskit.program.colab_setup import MARK, TITLE
from guesskit.reports.colab_menus import DOWNLOAD

_WIDTH = 2000  # Few lines keep the file small, and short ones keep a traceback readable.
_NOTES = [
    "**Run this cell first**, with its ▶ button. Run it again whenever the session restarts.",
    f"To hand in, choose **{DOWNLOAD}**, and give in that file.",
]
# Outside a kernel, as in a script that Colab exported, the installed guesskit is the one to use.
_CODE = """\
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
    from guesskit.learning.colab import set_up
    set_up({stage!r}, globals(), earlier)
_guesskit_setup()
del _guesskit_setup"""


def setup_cell(stage_name: str, packed_wheel: bytes) -> str:
    text = base64.b64encode(packed_wheel).decode()
    pieces = (f'        "{text[at : at + _WIDTH]}"' for at in range(0, len(text), _WIDTH))
    code = _CODE.format(wheel="\n".join(pieces), stage=stage_name)
    return "\n".join(
        [
            f'# @title {TITLE} {{ display-mode: "form" }}',
            *(f"# @markdown {note} <!-- {MARK} -->" for note in _NOTES),
            *(f"{line}  # {MARK}" for line in code.split("\n")),
        ]
    )
