"""Read GitHub Classroom's roster. Its clones are plain folders, named `{assignment}-{login}`."""

from guesskit.gradebook.lms import Columns, Lms, RosterFormat
from guesskit.gradebook.people.sheets import SheetRow
from guesskit.intake.layouts import DownloadLayout


def _recognise(rows: list[SheetRow], columns: Columns) -> Columns | None:
    header = rows[0].headings
    if not {"identifier", "githubusername"} <= set(header):
        return None
    # The instructor chose the identifiers. `name` is whatever a student's profile says.
    own = {"id": header.index("identifier"), "github": header.index("githubusername")}
    return {k: i for k, i in columns.items() if k != "name" and i not in own.values()} | own


GITHUB = Lms(
    DownloadLayout("GitHub Classroom", lambda _: iter(())),
    id_kind="github",
    roster=RosterFormat(_recognise),
)
