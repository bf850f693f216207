"""Read the times that an LMS or a spreadsheet writes. An ambiguous time is read as None."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

_NUMERIC_DATE = re.compile(r"(?<!\S)(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:")
_AMBIGUOUS_ZONES = ("CST", "CDT", "IST", "PST")  # dateparser would silently pick one meaning.
_SETTINGS = {"STRICT_PARSING": True, "RETURN_TIME_AS_PERIOD": True, "PARSERS": ["absolute-time"]}


def read_time(text: str, zone: str | None = None) -> datetime | None:
    """Read a time such as `2026-12-01 10:00 PDT` or `giovedì, 24 settembre 2026, 21:26`.

    `zone` is the course's time zone. It settles an abbreviation that several zones use, like IST.
    """
    return read_times([text], zone)[text]


def read_times(texts: Iterable[str], zone: str | None = None) -> dict[str, datetime | None]:
    """Read a column of times. One day above 12 shows the order of day and month for all of them."""
    tidy = {text: " ".join(text.split()) for text in texts}
    dates = [match for text in tidy.values() if (match := _NUMERIC_DATE.search(text))]
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    month_first = any(int(date[3]) > 12 for date in dates)
    orders = ("DMY", "MDY") if day_first == month_first else ("DMY",) if day_first else ("MDY",)
    return {text: _read(clean, orders, zone) for text, clean in tidy.items()}


@lru_cache(maxsize=256)
def read_unit(word: str) -> timedelta | None:
    """Return the length of a unit of time, such as `days`, `mins` or `Stunde`."""
    from dateparser import DateDataParser

    now = datetime(2003, 1, 1)  # Neither of the two years before it is a leap year.
    parser = DateDataParser(settings={"PARSERS": ["relative-time"], "RELATIVE_BASE": now})
    then = parser.get_date_data(f"2 {word}").date_obj
    return (now - then) / 2 if then and not then.tzinfo and then < now else None


@lru_cache(maxsize=4096)
def _read(text: str, orders: tuple[str, ...], zone: str | None) -> datetime | None:
    """Return the time if it has an hour, and is the same in each of the `orders`, such as "DMY"."""
    has_impossible_month = re.match(r"\d{4}-(1[3-9]|[23]\d)", text)  # dateparser would swap it.
    if has_impossible_month or not re.search(r"\d", text):
        return None
    from dateparser import DateDataParser  # It is slow to import, and many classes have no times.

    if _ISO_TIME.match(text):  # dateparser knows neither a decimal comma nor an offset like `+05`.
        text = re.sub(r"(:[\d.]+[+-]\d\d)$", r"\1:00", re.sub(r"(?<=:\d\d),(?=\d)", ".", text))
    if not _NUMERIC_DATE.search(text):
        orders = ("YMD",) if text[:4].isdigit() else ("DMY",)
    settings: list[Any] = [_SETTINGS | {"DATE_ORDER": order} for order in orders]
    first, *others = (DateDataParser(settings=one).get_date_data(text) for one in settings)
    time = first.date_obj
    if not time or first.period != "time" or any(other.date_obj != time for other in others):
        return None
    if zone and (local := time.replace(tzinfo=ZoneInfo(zone))).tzname() == time.tzname():
        time = local
    elif time.tzname() in _AMBIGUOUS_ZONES:
        return None
    offset = time.utcoffset()
    return time if offset is None else time.replace(tzinfo=timezone(offset))
