"""Read the zip of an assignment's submissions that Gradescope exports."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import yaml

from guesskit._util.errors import GuesskitError
from guesskit.intake.files import File, Unreadable
from guesskit.intake.layouts import DownloadLayout, Upload, match_paths
from guesskit.intake.times import read_time

_METADATA = "submission_metadata.yml"
_NAME = re.compile(r"(?:^|/)(?P<folder>submission_\d+)/(?P<file>.*)$")
_EXPORT = re.compile(r"(?:^|/)assignment_\d+_export/")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # It keeps leading zeros in an id.


def _uploads(files: list[File]) -> Iterator[Upload]:
    listings = [file for file in files if file.name == _METADATA and not _NAME.search(file.path)]
    about = {folder: one for file in listings for folder, one in _read_metadata(file).items()}
    people = (one for entry in about.values() for one in entry.get(":submitters") or [])
    id_counts = Counter(sid for sid, _ in {(one.get(":sid"), one.get(":email")) for one in people})
    # An id that several people have, such as "N/A", identifies nobody.
    no_ids = {"", "~", "null", *(sid for sid, count in id_counts.items() if count > 1)}
    for file, match in match_paths(_NAME, files):
        if not (listings or _EXPORT.search(file.path)) or match["file"] == "metadata.yml":
            continue
        submission = about.get(match["folder"], {})
        submitters, created = submission.get(":submitters") or [], submission.get(":created_at", "")
        if not submitters:
            yield Upload(file, match["folder"], original=match["file"], ownerless=True)
        for one in submitters:
            ids = {"number": one.get(":sid", ""), "email": one.get(":email", "")}
            ids = {kind: value for kind, value in ids.items() if value not in no_ids}
            time = read_time(created)
            yield Upload(
                file,
                next(iter(ids.values()), match["folder"]),
                one.get(":name", ""),
                match["file"],
                time,
                unclear_time="" if time else created,
                ids=ids,
                team=match["folder"] if len(submitters) > 1 else "",
            )


@lru_cache(maxsize=1)
def _read_metadata(file: File) -> dict[str, Any]:
    """Return Gradescope's metadata by folder. Raise an error if a needed field is not text."""
    try:
        data = yaml.load(file.read(), _LOADER)
        people = [one for entry in data.values() for one in entry.get(":submitters") or []]
        texts = [one.get(key, "") for one in people for key in (":sid", ":email", ":name")]
        "".join([*texts, *(entry.get(":created_at", "") for entry in data.values())])
    except (Unreadable, yaml.YAMLError, AttributeError, TypeError):
        raise GuesskitError(f"{file.path} cannot be read. Export the submissions again.") from None
    return dict(data)


EXPORT = DownloadLayout(
    "Gradescope", _uploads, is_extra=lambda file: file.name in (_METADATA, "metadata.yml")
)
