"""What reading a file yields: rows, and rows that were refused or skipped, each with its number."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any, TypeVar

from notifications.exceptions import InvalidAddress, UnreadableInput
from notifications.text import clean_text

MAX_ROW_CHARACTERS = 100_000
TOO_LONG = f"It is longer than the limit of {MAX_ROW_CHARACTERS:,} characters."

_Record = TypeVar("_Record")


@lru_cache(maxsize=256)
def column_key(name: str) -> str:
    """`Email Address`, `EMAIL_ADDRESS` and `emailAddress` are all `emailaddress`."""
    return "".join(filter(str.isalnum, name.casefold()))


@dataclass(slots=True)
class Row:
    number: int
    cells: dict[str, Any]  # by `column_key`; text from CSV, any value from JSON
    conflicts: frozenset[str] = frozenset()  # repeated columns that disagree

    @classmethod
    def merging_repeats(cls, number: int, pairs: Iterable[tuple[str, Any]]) -> "Row":
        row = cls(number, {})
        for key, value in pairs:
            if row.cells.get(key) in (None, ""):
                row.cells[key] = value
            elif key and value not in (None, "", row.cells[key]):
                row.conflicts |= {key}
        return row

    def value(self, key: str) -> Any:
        if key in self.conflicts:
            raise UnreadableInput(f"The column {key!r} is repeated with different values. Keep one.")
        return self.cells.get(key)

    def text(self, *keys: str) -> str:
        """The first of these cells that is not blank, trimmed and fit for PostgreSQL."""
        for key in keys:
            if key not in self.cells or (value := self.value(key)) is None:
                continue
            if not isinstance(value, str | int | Decimal):
                raise UnreadableInput(f"The field {key!r} must be text, not a list or an object.")
            if text := str(value).strip():
                return clean_text(text, "\ufffd")
        return ""


@dataclass(frozen=True, slots=True)
class _Remark:
    number: int
    why: str

    def __str__(self) -> str:
        return f"Row {self.number}: {self.why}"


class RowError(_Remark):
    """The row could not be read. `why` never quotes it."""


class SkippedRow(_Remark):
    """The row is sound but is not for importing, such as an opt-in among opt-outs."""


def records_from(
    rows: Iterable[Row | RowError], convert: Callable[[Row], Iterable[_Record | SkippedRow]]
) -> Iterator[_Record | RowError | SkippedRow]:
    """Converts each row, keeping the good ones. A file with no good one is an error."""
    usable = False
    first_remark = None
    for row in rows:
        try:
            results: Iterable[_Record | RowError | SkippedRow] = (
                convert(row) if isinstance(row, Row) else [row]
            )
        except (InvalidAddress, UnreadableInput) as error:
            results = [RowError(row.number, str(error))]
        for result in results:
            if isinstance(result, _Remark):
                first_remark = first_remark or result
            else:
                usable = True
            yield result
    if not usable:
        raise UnreadableInput(f"The file has no usable rows. {first_remark}")
