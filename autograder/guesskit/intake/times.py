"""Read the times that an LMS writes. A date whose day and month could be swapped is not read."""

import re
from datetime import datetime

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WORDED = re.compile(
    r"(?:[a-z]+,? )?"  # the day of the week
    r"(?:(?P<month>[a-z]{3})[a-z]*\.? (?P<day>\d\d?)|(?P<day2>\d\d?) (?P<month2>[a-z]{3})[a-z]*\.?)"
    r",? (?P<year>\d{4}),? (?:at )?(?P<hour>\d\d?)[:_.]?(?P<minute>\d\d)(?::(?P<second>\d\d))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
)


def read_time(text: str) -> datetime | None:
    """Such as `2026-12-01 10:00:00 UTC`, `Sep 24, 2026 926 PM`, `Friday, 4 May 2026, 9:26 PM`."""
    text = re.sub(r"^(\d{4})/(\d\d)/", r"\1-\2-", " ".join(text.split()))
    try:
        if re.match(r"\d{4}-\d\d-\d\d[ T]\d\d:", text):
            return datetime.fromisoformat(re.sub(r" ?(UTC|GMT)$", "Z", text))
        if not (match := _WORDED.fullmatch(text.lower())):
            return None
        month = _MONTHS.index(match["month"] or match["month2"]) + 1
        hour = int(match["hour"])
        if match["half"]:
            hour = hour % 12 + (12 if match["half"] == "p" else 0)
        day, second = int(match["day"] or match["day2"]), int(match["second"] or 0)
        return datetime(int(match["year"]), month, day, hour, int(match["minute"]), second)
    except ValueError:
        return None
