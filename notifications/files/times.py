"""Times as exports and spreadsheets write them. One with no zone is UTC."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache

from dateutil import parser

from notifications.exceptions import UnreadableInput

_UNIX_SECONDS = re.compile(r"\d{9,10}(\.\d+)?")
_UNIX_MILLISECONDS = re.compile(r"\d{12,13}")
_RFC_2822 = re.compile(r"\w{3}, \d\d? \w{3} \d{4} \d\d:\d\d:\d\d (UTC?|GMT|[ECMP][SD]T|[-+]\d{4})")
_YEAR_FIRST = re.compile(r"\d{4}\D")
_FIX = "Write it as YYYY-MM-DD, or with a time as 2024-02-01T09:30:00+01:00."


def read_time(text: str) -> datetime | None:
    if not text:
        return None
    try:
        time = _parse(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except UnreadableInput:
        raise
    except (ValueError, ArithmeticError):
        raise UnreadableInput(f"A date or its time zone cannot be read. {_FIX}") from None


def zoned_time(text: str) -> datetime | None:
    """For where a guess would do harm: None unless it is ISO 8601 and names its zone."""
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return None
    return time if time.tzinfo else None


def _parse(text: str) -> datetime:
    if _UNIX_SECONDS.fullmatch(text):
        return datetime.fromtimestamp(float(text), UTC)
    if _UNIX_MILLISECONDS.fullmatch(text):
        return datetime.fromtimestamp(int(text) / 1000, UTC)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        if len(text) > 60 or text.isdecimal():
            raise
    return parsedate_to_datetime(text) if _RFC_2822.fullmatch(text) else _parse_spelled(text)


@lru_cache(maxsize=1024)
def _parse_spelled(text: str) -> datetime:
    """Reads it in each order, and with other defaults for missing parts. All readings must agree."""
    if re.search(r"(?:GMT|UTC)[-+]", text):
        text = re.sub("GMT|UTC", "", text)  # dateutil would flip the sign, as POSIX does
    usual = parser.parse(text, default=datetime(2000, 1, 1, tzinfo=UTC), tzinfos=_offset)
    for year_first in (False, True):
        day_first = not year_first and not _YEAR_FIRST.match(text)
        default = datetime(2004, 3, 3, tzinfo=UTC)
        if usual != parser.parse(
            text, default=default, tzinfos=_offset, dayfirst=day_first, yearfirst=year_first
        ):
            raise UnreadableInput(
                f"A date is ambiguous: its day, month and year cannot be told apart. {_FIX}"
            )
    return usual


def _offset(name: str | None, seconds: int | None) -> int:
    if name and seconds is None:
        raise ValueError("an abbreviation such as IST names several zones")
    return seconds or 0
