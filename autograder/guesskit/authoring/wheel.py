"""Write a wheel of the running guesskit, with another default course. It needs no network."""

import base64
import csv
import hashlib
import io
import re
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path

from guesskit.authoring.archives import write_zip
from guesskit.course.locate import DEFAULT_COURSE
from guesskit.errors import GuesskitError

_PACKAGE = Path(__file__).resolve().parents[1]
_TAG = "py3-none-any"
_COMPILED = (".pyc", ".so", ".pyd")


def build_wheel(
    folder: Path, default_course_files: dict[str, bytes], only: Mapping[str, bytes] | None = None
) -> Path:
    """A wheel in `folder` whose default course is exactly these files (by relative path).

    Its version ends in a digest of its contents, as in 0.1.0+1a2b3c4d, because pip does not
    replace a package with another of the same version. The same contents give the same bytes.
    With `only` some of the package's files, it is slim: it has no command and requires nothing.
    """
    files = dict(only or package_files())
    files |= {f"guesskit/{DEFAULT_COURSE}/{n}": data for n, data in default_course_files.items()}
    installed = _distribution("guesskit")
    # The letter keeps a digest of digits alone from being read as a number and losing its zeros.
    version = f"{installed.version.partition('+')[0]}+c{_digest(files)}"
    return _write(folder, installed, version, files, is_slim=bool(only))


def repack(name: str, folder: Path) -> Path:
    """A wheel of another installed package, which must work without its compiled modules."""
    installed = _distribution(name)
    files = {
        path.as_posix(): path.read_binary()
        for path in installed.files or ()
        if path.parts[0] != ".."
        and path.suffix not in _COMPILED
        and ".dist-info" not in path.parts[0]
    }
    if not files:
        raise GuesskitError(f"{name} does not list its files here. Install it with pip.")
    return _write(folder, installed, installed.version, files)


def _write(
    folder: Path,
    installed: metadata.Distribution,
    version: str,
    files: dict[str, bytes],
    is_slim: bool = False,
) -> Path:
    stem = f"{installed.name.replace('-', '_')}-{version}"
    info = f"{stem}.dist-info"
    texts = _info(installed, version)
    if is_slim:
        texts.pop("entry_points.txt", None)
        texts["METADATA"] = re.sub(
            r"(?m)^(Requires-Dist|Provides-Extra):.*\n", "", texts["METADATA"]
        )
    files |= {f"{info}/{name}": text.encode() for name, text in texts.items()}
    files[f"{info}/RECORD"] = _record(files, f"{info}/RECORD")
    return write_zip(folder / f"{stem}-{_TAG}.whl", files)


def package_files() -> Iterator[tuple[str, bytes]]:
    for path in sorted(_PACKAGE.rglob("*")):
        parts = path.relative_to(_PACKAGE).parts
        litter = any(part == "__pycache__" or part.startswith(".") for part in parts)
        if path.is_file() and not litter and parts[0] != DEFAULT_COURSE:
            yield "/".join(("guesskit", *parts)), path.read_bytes()


def _distribution(name: str) -> metadata.Distribution:
    try:
        return metadata.distribution(name)
    except metadata.PackageNotFoundError:
        message = f"{name} is not installed as a package here. Install it with pip first."
        raise GuesskitError(message) from None


def _info(installed: metadata.Distribution, version: str) -> dict[str, str]:
    headers = (installed.read_text("METADATA") or "").partition("\n\n")[0].rstrip("\n")
    own = [path.parts for path in installed.files or () if ".dist-info" in path.parts[0]]
    licences = ["/".join(parts[1:]) for parts in own if parts[-1].startswith("LICEN")]
    copied = {name: installed.read_text(name) for name in ("entry_points.txt", *licences)}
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
