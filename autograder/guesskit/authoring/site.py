"""`guesskit site`: a front page, and JupyterLite with the students' notebooks, as static files."""

import json
import shutil
import tempfile
from pathlib import Path

from guesskit._util.errors import GuesskitError
from guesskit.authoring.lite import build_lite, site_notebook
from guesskit.authoring.release import Release, write_bundle
from guesskit.reports.html.templating import environment

SITE_FORMAT = 1
_LITE = "lite"
_MARKER = f"{_LITE}/guesskit-site.json"


def refuse_foreign(folder: Path) -> None:
    """Whatever is in the folder will be published, so it must be empty or an earlier site."""
    if folder.is_file():
        raise GuesskitError(f"{folder} is a file. Name a new folder.")
    shown = any(not path.name.startswith(".") for path in folder.glob("*"))
    if shown and not (folder / _MARKER).is_file():
        raise GuesskitError(f"{folder} is not empty, and is no guesskit site. Name a new folder.")


def write_site(release: Release, folder: Path, pyodide: Path | None) -> None:
    """Write index.html and lite/. An earlier site stays as it is until the new one is complete."""
    release.refuse_large_data("A site")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as name:
            draft = Path(name).resolve()
            build_lite(release, draft / _LITE, pyodide)
            bundle = write_bundle(release, draft / _LITE / f"{release.name}.zip")
            (draft / _MARKER).write_text(json.dumps({"format": SITE_FORMAT}), encoding="utf-8")
            template = environment().get_template("site.html")
            page = template.render(
                release=release, lite=_LITE, bundle=bundle.name, site_notebook=site_notebook
            )
            if (folder / _LITE).exists():
                (folder / _LITE).rename(draft / "earlier")
            shutil.move(draft / _LITE, folder)
        (folder / "index.html").write_text(page, encoding="utf-8")
        (folder / ".nojekyll").touch()  # or GitHub Pages leaves out some of the files
    except OSError as error:
        message = f"Cannot write to {folder} ({error.strerror or error}). Name another folder."
        raise GuesskitError(message) from None
