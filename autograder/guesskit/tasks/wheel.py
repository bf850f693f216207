"""Write a wheel of the running guesskit, with another default course. It needs no network."""

import base64
import csv
import hashlib
import io
import re
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from guesskit.course.locate import DEFAULT_COURSE
from guesskit.errors import GuesskitError
from guesskit.tasks.archives import write_zip

_PACKAGE = Path(__file__).resolve().parents[1]
_TAG = "py3-none-any"


def build_wheel(folder: Path, default_course_files: dict[str, str]) -> Path:
    """A wheel in `folder` whose default course is exactly these files (text by relative path).

    Its version ends in a digest of its contents, as in 0.1.0+1a2b3c4d, because pip does not
    replace a package with another of the same version. The same contents give the same bytes.
    """
    files = dict(_package_files())
    for name, text in default_course_files.items():
        files[f"guesskit/{DEFAULT_COURSE}/{name}"] = text.encode("utf-8")
    installed = _distribution()
    # The letter keeps a digest of digits alone from being read as a number and losing its zeros.
    version = f"{installed.version.partition('+')[0]}+c{_digest(files)}"
    info = f"guesskit-{version}.dist-info"
    files |= {f"{info}/{name}": text.encode() for name, text in _info(installed, version).items()}
    files[f"{info}/RECORD"] = _record(files, f"{info}/RECORD")
    return write_zip(folder / f"guesskit-{version}-{_TAG}.whl", files)


def _package_files() -> Iterator[tuple[str, bytes]]:
    for path in sorted(_PACKAGE.rglob("*")):
        parts = path.relative_to(_PACKAGE).parts
        litter = any(part == "__pycache__" or part.startswith(".") for part in parts)
        if path.is_file() and not litter and parts[0] != DEFAULT_COURSE:
            yield "/".join(("guesskit", *parts)), path.read_bytes()


def _distribution() -> metadata.Distribution:
    try:
        return metadata.distribution("guesskit")
    except metadata.PackageNotFoundError:
        message = "guesskit runs here without being installed. Install it with pip first."
        raise GuesskitError(message) from None


def _info(installed: metadata.Distribution, version: str) -> dict[str, str]:
    headers = (installed.read_text("METADATA") or "").partition("\n\n")[0].rstrip("\n")
    copied = {name: installed.read_text(name) for name in ("entry_points.txt", "licenses/LICENSE")}
    return {
        "METADATA": re.sub(r"(?m)^Version: .*$", f"Version: {version}", headers) + "\n",
        "WHEEL": f"Wheel-Version: 1.0\nGenerator: guesskit\nRoot-Is-Purelib: true\nTag: {_TAG}\n",
        **{name: text for name, text in copied.items() if text},
    }


def _digest(files: dict[str, bytes]) -> str:
    return hashlib.sha256(_record(files, "")).hexdigest()[:8]


def _record(files: dict[str, bytes], own_name: str) -> bytes:
    text = io.StringIO()
    rows = csv.writer(text, lineterminator="\n")
    for name, data in sorted(files.items()):
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
        rows.writerow([name, f"sha256={digest.decode()}", len(data)])
    rows.writerow([own_name, "", ""])
    return text.getvalue().encode("utf-8")
