"""CSV for export, whose cells stay text in a spreadsheet and read back unchanged."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import chain

# What a spreadsheet would run as a formula or round as a number. Leading apostrophes count, so
# that a value's own apostrophe is never mistaken for ours.
_NEEDS_GUARD = re.compile(r"'*(?:\s*[-=+@＝＋－＠]|[\t\r\n]|\s*\d[-+\d.,/:eE ]*\Z)")


def csv_lines(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """One row of text at a time, for a file opened with `newline=""` or a streaming response."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_ALL)
    buffer.write("\ufeff")  # without it, Excel does not read UTF-8
    for row in chain([header], rows):
        writer.writerow(map(_guarded, row))
        yield buffer.getvalue()
        buffer.seek(0)
        buffer.truncate()


def _guarded(value: object) -> str:
    if isinstance(value, date):
        return value.isoformat()
    text = "" if value is None else str(value)
    return f"'{text}" if _NEEDS_GUARD.match(text) else text


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _NEEDS_GUARD.match(cell) else cell
