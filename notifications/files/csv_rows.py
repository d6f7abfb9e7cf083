"""Rows from CSV, numbered as a spreadsheet shows them."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest

from notifications.files.csv_layout import SEPARATORS, Layout, find_layout, resembles_address, split_line
from notifications.files.export import unguarded
from notifications.files.rows import MAX_ROW_CHARACTERS, TOO_LONG, Row, RowError, column_key

HEADER_WITHIN_LINES = 100
MAX_LINES_IN_ROW = 200

_SEPARATOR_LINE = re.compile(r'"?sep=([^\w"\r\n])"?[,;\s]*', re.IGNORECASE)


def csv_rows(
    lines: Iterator[str], header_names: Sequence[str], headerless: Sequence[str]
) -> Iterator[Row | RowError]:
    head = list(islice(lines, HEADER_WITHIN_LINES))
    separators = SEPARATORS
    if declared := _SEPARATOR_LINE.fullmatch(head[0]):
        separators = declared[1]
        del head[0]  # a spreadsheet does not show it, so it has no number
    layout = find_layout(head, separators, header_names, headerless)
    number = 0
    for number, cells in enumerate(_records(iter(head[: layout.start]), layout.separator), 1):
        if isinstance(cells, list) and resembles_address(cells[0]):
            yield RowError(number, "It is above the header row. Move the header to the top.")
    records = enumerate(_records(chain(head[layout.start :], lines), layout.separator), number + 1)
    yield from _rows(records, layout)


def _rows(records: Iterator[tuple[int, list[str] | str]], layout: Layout) -> Iterator[Row | RowError]:
    keys, header = layout.keys, None
    if layout.has_header and isinstance(written := next(records)[1], list):
        keys, header = [column_key(cell) for cell in written], written
    while not keys[-1] and len(keys) > 1:
        keys = keys[:-1]
    width = len(keys)
    repeats = len(set(keys)) < width
    for number, cells in records:
        if isinstance(cells, str):
            yield RowError(number, cells)
            continue
        whole = "".join(cells)
        if not whole.strip() or cells == header:
            continue
        if "'" in whole:
            cells = [unguarded(cell) for cell in cells]
        if len(cells) > width and "".join(cells[width:]).strip():
            yield RowError(number, f"It has more than {width} cells. Name each column, and quote separators.")
        elif repeats or len(cells) < width:
            yield Row.merging_repeats(number, zip_longest(keys, cells[:width], fillvalue=""))
        else:
            yield Row(number, dict(zip(keys, cells, strict=False)))


def _records(lines: Iterator[str], separator: str) -> Iterator[list[str] | str]:
    """Each record's cells, or what is wrong with it. After a stray quote, the next line is read afresh."""
    again: deque[str] = deque()
    dialect = csv.reader([], delimiter=separator, skipinitialspace=True, strict=True).dialect

    def continued(taken: list[str]) -> Iterator[str]:
        yield taken[0]
        size = len(taken[0])
        while len(taken) < MAX_LINES_IN_ROW and (line := again.popleft() if again else next(lines, "")):
            taken.append(line)
            if (size := size + len(line)) > MAX_ROW_CHARACTERS:
                return
            yield line

    while line := again.popleft() if again else next(lines, ""):
        if len(line) > MAX_ROW_CHARACTERS:
            yield TOO_LONG
        elif '"' not in line:
            yield line.rstrip("\r\n").split(separator)
        else:
            taken = [line]
            try:
                cells = next(csv.reader(continued(taken), dialect))
            except csv.Error:
                again.extendleft(reversed(taken[1:]))
                if len(taken) == 1 and line.count('"') % 2 == 0:
                    yield split_line(line, separator)  # only text or a space after a closing quote
                else:
                    yield f"A quote is not closed within {MAX_LINES_IN_ROW} lines and the row size limit."
                continue
            if len(taken) > 1 and _swallows_rows(taken, separator):
                yield f"A quoted cell runs over {len(taken)} lines that look like rows. None was read."
            else:
                yield cells


def _swallows_rows(lines: list[str], separator: str) -> bool:
    """Two stray quotes make valid CSV, but leave an address in the same column of several lines."""
    first, *others = (line.split(separator) for line in lines)
    return any(
        resembles_address(above) and resembles_address(below)
        for cells in others
        for above, below in zip(first, cells, strict=False)
    )
