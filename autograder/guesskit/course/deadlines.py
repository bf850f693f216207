"""The values that deadlines are written in. pydantic checks them, but is not imported for it."""

import re
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any


def read_moment(text: str) -> datetime:
    """A date and time, perhaps with an offset. A date alone means the end of that day."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        text += " 23:59:59.999999"
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("should be a time such as 2026-09-24 23:59") from None


def _check_zone(name: str) -> None:
    from zoneinfo import ZoneInfo

    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("should be a time zone such as America/New_York") from None


class _Passes:
    """Marks a text that must pass a check, which raises ValueError."""

    def __init__(self, check: Callable[[str], object]) -> None:
        self._check = check

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(self._checked, handler(source))

    def _checked(self, text: str) -> str:
        self._check(text)
        return text


Moment = Annotated[str, _Passes(read_moment)]
ZoneName = Annotated[str, _Passes(_check_zone)]
