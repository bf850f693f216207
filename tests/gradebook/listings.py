"""People from made-up listings, without a gradebook."""

from guesskit.gradebook.people.linking import UPLOAD, identify_people
from guesskit.gradebook.people.roster import download_listing, roster_listing
from guesskit.gradebook.storage.records import ListingRow
from guesskit.integrations.systems import LMSS


def linked(roster, students):
    """Return the people. A roster's rows are its negated line numbers; students count from 1."""
    lms = next((lms for lms in LMSS if lms.id_kind in students[0].ids), None)
    listings = {
        UPLOAD: roster_listing(roster, "game"),
        1: download_listing("a.zip", "game", lms.name if lms else "plain", lms),
    }
    listed = {-member.row.line: ListingRow(UPLOAD, member.student) for member in roster.members}
    listed |= {row: ListingRow(1, student) for row, student in enumerate(students, start=1)}
    return identify_people(listings, listed, [])
