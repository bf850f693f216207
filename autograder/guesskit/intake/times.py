"""Read the times that an LMS or a spreadsheet writes. One that has two readings is not read."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import cache, lru_cache
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

_Order = Literal["DMY", "MDY"]
_ORDERS: tuple[_Order, ...] = ("DMY", "MDY")
_ZONE_NAME = re.compile(r"(?<=[\dMm]) ?(?![AP]M$)([A-Z]{2,4}T|UTC|MSK|WIB)$")
_NUMBERS_ONLY = re.compile(r"(\d\d?)([/.-])(\d\d?)\2\d{2,4}\b")
_CLOCK = re.compile(r"\d[:h時]\d\d|\s\d\d?\.\d\d$")


def read_time(text: str, zone: str | None = None) -> datetime | None:
    """Such as `2026-12-01 10:00 PDT`, `9/24/26 21:26` or `giovedì, 24 settembre 2026, 21:26`.

    `zone` is the course's. It settles a name that several zones have, such as IST.
    """
    return read_times([text], zone)[text]


def read_times(texts: Iterable[str], zone: str | None = None) -> dict[str, datetime | None]:
    """A column's times. One day above 12 shows the order of day and month for all of them."""
    tidy = {text: " ".join(text.split()) for text in texts}
    dates = [match for text in tidy.values() if (match := _NUMBERS_ONLY.match(text))]
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    month_first = any(int(date[3]) > 12 for date in dates)
    orders = _ORDERS if day_first == month_first else ("DMY",) if day_first else ("MDY",)
    return {text: _read(clean, orders, zone) for text, clean in tidy.items()}


@lru_cache(maxsize=4096)
def _read(text: str, orders: tuple[_Order, ...], zone: str | None) -> datetime | None:
    name = _ZONE_NAME.search(text)
    text = text[: name.start()] if name else text
    if not _CLOCK.search(text):
        return None
    times = {_parsed(text, order) for order in orders[: 2 if _NUMBERS_ONLY.match(text) else 1]}
    time = times.pop() if len(times) == 1 else None
    if not (time and name):
        return time
    if name[1] in ("UTC", "GMT"):
        return time.replace(tzinfo=UTC)
    offsets = (zone and _offsets(time.year, zone).get(name[1])) or _offsets(time.year).get(name[1])
    return time.replace(tzinfo=timezone(min(offsets))) if offsets and len(offsets) == 1 else None


def _parsed(text: str, order: _Order) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(re.sub(r" (?=[+-]\d|Z$)", "", text))
    import dateparser

    return dateparser.parse(
        text,
        settings={
            "STRICT_PARSING": True,
            "PARSERS": ["absolute-time"],
            "DATE_ORDER": "YMD" if re.match(r"\d{4}", text) else order,
        },
    )


@cache
def _offsets(year: int, only: str | None = None) -> dict[str, set[timedelta]]:
    """What each zone's name stands for in that year, anywhere or in one zone."""
    found = defaultdict(set)
    for zone in [only] if only else available_timezones():
        for month in (1, 7):
            moment = datetime(year, month, 15, tzinfo=ZoneInfo(zone))
            found[moment.tzname() or ""].add(moment.utcoffset() or timedelta())
    return found
