"""Reading what providers write, where any key may be missing, null or of another type."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from pydantic_core import from_json, to_json

from notifications.exceptions import UnreadableInput

_STATUS_WORD = re.compile(r"(?!.*\d{7})[A-Za-z0-9_. -]{1,40}")


def parse(body: bytes | str) -> Any:
    try:
        return from_json(body, allow_inf_nan=False)  # refuses more than 200 levels of nesting
    except ValueError as error:  # names the fault and its position, and quotes nothing
        raise UnreadableInput(f"The body is not usable JSON: {error}.") from None


def raw(document: Any) -> str:
    return to_json(document).decode()


def value_at(document: Any, *path: str | int) -> Any:
    try:
        for step in path:
            if isinstance(document, str):
                return None
            document = document[step]
    except (LookupError, TypeError):
        return None
    return document


def text_at(document: Any, *path: str | int) -> str:
    value = value_at(document, *path)
    return str(value) if type(value) in (str, int, float) else ""


def list_at(document: Any, *path: str | int) -> list[Any]:
    value = value_at(document, *path)
    return value if isinstance(value, list) else []


def time_at(document: Any, *path: str | int) -> datetime | None:
    """Seconds since the epoch, ISO 8601 or RFC 2822. A time without a zone is in UTC."""
    text = text_at(document, *path)
    for read in (_from_epoch, datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError, OSError):
            moment = read(text)
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _from_epoch(text: str) -> datetime:
    return datetime.fromtimestamp(float(text), UTC)


def status_of(*words: str) -> str:
    """Codes joined for `Evidence.status`, which reaches logs: what could be an address is left out."""
    return ":".join(word for word in words if _STATUS_WORD.fullmatch(word))
