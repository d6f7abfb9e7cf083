"""How single values are stored as JSON and restored. Only lossless, unambiguous conversions are made."""

import math
import re
from base64 import b64decode, b64encode
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.utils import translation
from django.utils.functional import Promise

from notifications.conf import settings
from notifications.messages import Attachment
from notifications.text import clean_text, one_line

MAX_SIZE = 200_000  # characters in one context; an entry of a list or mapping counts as ENTRY_SIZE more
ENTRY_SIZE = 20

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")
_DECIMAL = re.compile(r"-?[0-9]{1,30}(?:\.[0-9]{1,30})?")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_CONTENT_TYPE = re.compile(r"(?!multipart/)[\w.+-]{1,60}/[\w.+-]{1,100}", re.ASCII | re.IGNORECASE)
_CONTENT_ID = re.compile(r"[\w.@+-]{0,200}", re.ASCII)


class Unfit(Exception):
    """A value is not what was declared. The text never quotes it."""

    path = ""


@dataclass(slots=True)
class Freezing:
    """One context on its way to storage."""

    locale: str
    room: int = MAX_SIZE
    attached: int = 0

    def spend(self, size: int) -> None:
        if size > self.room:
            raise Unfit(f"takes the context past its limit of {MAX_SIZE:,} characters")
        self.room -= size


def expected(what: str, value: object) -> Unfit:
    return Unfit(f"must be {what} (got {'None' if value is None else type(value).__name__})")


def freeze_str(value: Any, freezing: Freezing) -> str:
    text: str
    if type(value) is str:
        text = value
    elif isinstance(value, str):
        text = str.__str__(value)  # sheds "safe" marks and enum names
    elif isinstance(value, Promise):
        with translation.override(freezing.locale or settings().default_locale):
            text = str.__str__(str(value))
    elif type(value) is int or isinstance(value, UUID):
        text = str(value)
    else:
        raise expected("text", value)
    freezing.spend(len(text))
    return clean_text(text)


def freeze_int(value: Any, _: Freezing) -> int:
    if isinstance(value, Decimal) and value.is_finite() and value.adjusted() < 19 and value == int(value):
        value = int(value)  # some languages write the JSON number 1 as 1.0
    whole = isinstance(value, int) and not isinstance(value, bool)
    if (whole or (isinstance(value, str) and _INTEGER.fullmatch(value))) and abs(int(value)) < 2**63:
        return int(value)
    raise expected("a whole number of at most 64 bits", value)


def freeze_bool(value: Any, _: Freezing) -> bool:
    if isinstance(value, bool):
        return value
    raise expected("True or False", value)


def freeze_float(value: Any, _: Freezing) -> float:
    if isinstance(value, Decimal) and value.is_finite():  # as JSON's numbers are read
        value = float(value)
    if (isinstance(value, float) and math.isfinite(value)) or (type(value) is int and abs(value) <= 2**53):
        return float(value) + 0.0  # PostgreSQL has no negative zero
    raise expected("a finite float", value)


def freeze_decimal(value: Any, _: Freezing) -> str:
    text = value
    if isinstance(value, Decimal) and abs(value.adjusted()) <= 30:
        text = format(value, "f")
    elif type(value) is int:
        text = str(value)
    if isinstance(text, str) and _DECIMAL.fullmatch(text):
        return str.__str__(text)
    raise expected("a finite Decimal, or text such as '49.00', with up to 30 digits on each side", value)


def freeze_date(value: Any, _: Freezing) -> str:
    day = _from_iso(date, value) if isinstance(value, str) and _DATE.fullmatch(value) else value
    if isinstance(day, date) and not isinstance(day, datetime):
        return day.isoformat()
    raise expected("a date, or text such as '2026-07-01'", value)


def freeze_datetime(value: Any, _: Freezing) -> str:
    moment = _from_iso(datetime, value) if isinstance(value, str) else value
    # The first and last years overflow when moved to another zone.
    if isinstance(moment, datetime) and moment.utcoffset() is not None and 1 < moment.year < 9999:
        return moment.isoformat()
    raise expected("a datetime with a time zone, or text such as '2026-07-01T17:00:00Z'", value)


def freeze_attachment(value: Any, freezing: Freezing) -> dict[str, str]:
    try:
        file = thaw_attachment(value) if isinstance(value, dict) else value
    except (KeyError, TypeError, ValueError):
        raise Unfit(
            "must have a filename and base64 content, and may have content_type and content_id"
        ) from None
    if not isinstance(file, Attachment) or not isinstance(file.content, bytes | bytearray | memoryview):
        raise expected("an Attachment whose content is bytes", value)
    filename = one_line(re.split(r"[/\\]", freeze_str(file.filename, freezing))[-1], 200)
    if not (
        filename and _CONTENT_TYPE.fullmatch(file.content_type) and _CONTENT_ID.fullmatch(file.content_id)
    ):
        raise Unfit(
            "needs a filename, a content type such as 'application/pdf', and a plain content id if any"
        )
    limit = settings().max_attachment_bytes
    if freezing.attached + len(file.content) > limit:
        raise Unfit(f"takes the attachments past MAX_ATTACHMENT_BYTES ({limit:,})")
    freezing.attached += len(file.content)
    return {
        "filename": filename,
        "content": b64encode(file.content).decode(),
        "content_type": file.content_type,
        "content_id": file.content_id,
    }


def thaw_attachment(stored: dict[str, Any]) -> Attachment:
    return Attachment(**{**stored, "content": b64decode(stored["content"], validate=True)})


def _from_iso(kind: type[date], text: str) -> date | None:
    try:
        return kind.fromisoformat(text)
    except ValueError:
        return None
