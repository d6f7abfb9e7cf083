"""The one way in for files of rows: CSV, JSON Lines or a JSON list, streamed in constant memory."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

from notifications.exceptions import UnreadableInput
from notifications.files.csv_rows import csv_rows
from notifications.files.json_rows import json_lines_rows, json_list_rows, list_opening
from notifications.files.rows import MAX_ROW_CHARACTERS, Row, RowError

Progress = Callable[[int, int | None], None]  # bytes read, and the total unless it is a pipe

_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[{\]"])')
_NOT_UTF8 = (
    "The file is not UTF-8 text. In a spreadsheet choose Save As, then 'CSV UTF-8'. Unpack a ZIP file first."
)


def read_rows(
    path: str | Path,
    header_names: Sequence[str],
    *,
    headerless: Sequence[str] = (),
    json_lists: Sequence[str] = (),
    progress: Progress | None = None,
) -> Iterator[Row | RowError]:
    """Yields each row or its error, and raises `UnreadableInput` for a fault of the whole file.

    `path` may be `-` for standard input. The header is the row that has one of `header_names`.
    `headerless` names the columns of a file that has none and starts each row with an address.
    `json_lists` are the keys under which a JSON document may hold its rows.
    """
    try:
        file = _CountedFile(path, progress)
    except OSError as error:
        raise UnreadableInput(f"Cannot read {str(path)!r}: {error.strerror}.") from None
    with io.TextIOWrapper(io.BufferedReader(file), encoding="utf-8-sig", newline="") as text:
        try:
            rows = _rows(text, header_names, headerless, json_lists)
            if (first := next(rows, None)) is None:
                raise UnreadableInput("The file has no rows of data.")
            yield first
            yield from rows
        except UnicodeDecodeError:
            raise UnreadableInput(_NOT_UTF8) from None


def _rows(
    text: TextIO, header_names: Sequence[str], headerless: Sequence[str], json_lists: Sequence[str]
) -> Iterator[Row | RowError]:
    start = text.read(MAX_ROW_CHARACTERS)
    if not start.strip():
        raise UnreadableInput("The file is empty.")
    if "\0" in start[:4]:
        raise UnreadableInput(_NOT_UTF8)
    chunks = chain([start], iter(lambda: text.read(MAX_ROW_CHARACTERS), ""))
    if not _JSON.match(start):
        return csv_rows(_lines(chunks), header_names, headerless)
    opening = list_opening(json_lists)
    return json_list_rows(chunks, opening) if opening.search(start) else json_lines_rows(_lines(chunks))


def _lines(chunks: Iterator[str]) -> Iterator[str]:
    """Lines with their endings. One past the row limit is cut, though to a length still past it."""
    unfinished = ""
    for chunk in chunks:
        *lines, unfinished = io.StringIO(unfinished + chunk, newline="").readlines()
        yield from lines
        if len(unfinished) > MAX_ROW_CHARACTERS:
            unfinished = unfinished[:MAX_ROW_CHARACTERS] + unfinished[-1]
    yield unfinished


class _CountedFile(io.FileIO):
    def __init__(self, path: str | Path, progress: Progress | None) -> None:
        super().__init__(sys.stdin.fileno() if path == "-" else path, closefd=path != "-")
        self._progress = progress
        self._done = 0
        self._total = os.fstat(self.fileno()).st_size if self.seekable() else None

    def readinto(self, buffer: Any, /) -> int:
        count = super().readinto(buffer) or 0
        self._done += count
        if self._progress:
            self._progress(self._done, self._total)
        return count
