"""Files of notifications to send: flat rows, or JSON objects as the HTTP API takes them."""

import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec

from notifications.catalog import NotificationType, declared_types
from notifications.exceptions import UnreadableInput
from notifications.files.numbers import plain_number
from notifications.files.reader import Progress, read_rows
from notifications.files.rows import Row, RowError, column_key
from notifications.files.times import zoned_time
from notifications.identifiers import LONGEST
from notifications.rendering import from_cells
from notifications.rendering.variables import BadDeclaration, variables_of
from notifications.submissions import Submission, To
from notifications.text import one_line

MOST_UNUSED = 20

# In the order of `To`'s fields, after its id.
_RECIPIENT_KEYS = (
    ("email", "emailaddress"),
    ("phone", "phonenumber", "mobile"),
    ("name",),
    ("locale", "language"),
    ("timezone",),
    ("region",),
)
_OWN_KEYS = frozenset({"", "type", "event", "recipientid", "sendat", "context"}.union(*_RECIPIENT_KEYS))
_NUMBERS = (int, float, Decimal)
_FROZEN_FROM_TEXT = (str, int, Decimal)  # converting these first would check each twice
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+")


class SubmissionFile:
    """`type` and `event` are for the rows that state none."""

    def __init__(
        self,
        path: str | Path,
        *,
        type: str = "",
        event: str = "",
        decimal: str = "",
        progress: Progress | None = None,
    ) -> None:
        self._rows = read_rows(path, ["recipient_id"], json_lists=["items"], progress=progress)
        self._defaults = {"type": type, "event": event}
        self._decimal = decimal
        self._columns: dict[str, bool] = {}  # whether any row's type had a use for it
        self._layout: tuple[object, ...] = ()

    def __iter__(self) -> Iterator[tuple[int, Submission | RowError]]:
        for row in self._rows:
            try:
                yield row.number, self._submission(row) if isinstance(row, Row) else row
            except (UnreadableInput, msgspec.ValidationError) as error:
                yield row.number, RowError(row.number, one_line(str(error), 300))

    @property
    def unused_columns(self) -> list[str]:
        return [one_line(key, 40) for key, used in self._columns.items() if not used][:MOST_UNUSED]

    def _submission(self, row: Row) -> Submission:
        type_name, event = self._stated(row, "type"), self._stated(row, "event")
        if isinstance(row.cells.get("to"), dict):
            fields = {"send_at" if key == "sendat" else key: row.value(key) for key in row.cells}
            return msgspec.convert(fields | {"type": type_name, "event": event}, Submission)
        recipient_id = _key(row.text("recipientid"), "recipient_id")
        to = To(recipient_id, *[row.text(*keys) for keys in _RECIPIENT_KEYS])
        kind = declared_types().get(type_name)
        context = self._context(row, kind) if kind else None
        return Submission(type_name, event, to, context, _time(row.text("sendat")))

    def _stated(self, row: Row, name: str) -> str:
        cell, default = row.text(name), self._defaults[name]
        if not cell and not default:
            raise UnreadableInput(f"It has no {name}. Fill in a column named {name}, or give --{name}.")
        if cell and default and cell != default:
            raise UnreadableInput(f"Its {name} is not the one given with --{name}.")
        return _key(cell or default, name)

    def _context(self, row: Row, kind: NotificationType) -> dict[str, Any]:
        keys = tuple(row.cells)
        columns = _columns_of(kind, keys)
        if (kind, keys) != self._layout:
            self._layout = (kind, keys)
            self._note_columns(keys, {key for _, key, _ in columns})
        texts: dict[str, str] = {}
        context = _whole_context(row)
        for name, key, base in columns:
            if not isinstance(value := row.value(key), str):
                if value is not None:
                    context[name] = value
            elif text := value.strip():
                if base in _NUMBERS:
                    text = plain_number(text, name, self._decimal, whole=base is int)
                (context if base in _FROZEN_FROM_TEXT else texts)[name] = text
        return context | from_cells(kind, texts) if texts else context

    def _note_columns(self, keys: tuple[str, ...], used: set[str]) -> None:
        for key in keys:
            if key in used:
                self._columns[key] = True
            elif key not in _OWN_KEYS and len(self._columns) < 1000:
                self._columns.setdefault(key, False)


@lru_cache(maxsize=64)
def _columns_of(kind: NotificationType, keys: tuple[str, ...]) -> list[tuple[str, str, type]]:
    """Each variable's name, column and type. `context.name` tells it from the recipient's own `name`."""
    try:
        variables = variables_of(kind)
    except BadDeclaration as error:
        raise UnreadableInput(str(error)) from None
    return [
        (name, found[0], variable.base)
        for name, variable in variables.items()
        if (found := [key for key in (column_key(f"context.{name}"), column_key(name)) if key in keys])
    ]


def _whole_context(row: Row) -> dict[str, Any]:
    if not (context := row.value("context")):
        return {}
    if not isinstance(context, dict):
        raise UnreadableInput("The context must be a JSON object. In CSV, give each variable its own column.")
    return context


def _key(text: str, name: str) -> str:
    if not 0 < len(text) <= LONGEST:
        raise UnreadableInput(f"Its {name} must have from 1 to {LONGEST} characters.")
    if "E+" in text and _ROUNDED.fullmatch(text):
        raise UnreadableInput(
            f"A spreadsheet turned the {name} into scientific notation, which loses digits. "
            "Format the column as text and enter it again from its source."
        )
    return text


def _time(text: str) -> datetime | None:
    """A zone is required: a guess would send at the wrong hour."""
    if not text:
        return None
    if time := zoned_time(text):
        return time
    raise UnreadableInput("Write send_at with its time zone, such as 2030-02-01T09:30:00+01:00.")
