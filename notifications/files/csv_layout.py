"""Finds a CSV file's separator and header among its first lines."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from notifications.exceptions import UnreadableInput
from notifications.files.rows import MAX_ROW_CHARACTERS, column_key

SEPARATORS = ",;\t|"

# Loose on purpose: it tells data from titles, and leaves validity to the address reader.
_ADDRESS = re.compile(
    r"""(?:[^<>@"]*<)?[^\s@,;|"]+@[^\s@,;|"]+
    | (?!\d{4}-\d\d-\d\d|\d\d?[.-]\d\d?[.-]\d{4})'?[+(\d][\d ().-]{6,}
    | \d[.,]\d+[eE]\+\d+""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Layout:
    separator: str
    keys: list[str]
    start: int  # the index of the header line, or else of the first line of data
    has_header: bool


def resembles_address(cell: str) -> bool:
    return len(cell) < 400 and bool(_ADDRESS.fullmatch(cell.strip()))


def split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:MAX_ROW_CHARACTERS]], delimiter=separator, skipinitialspace=True)) or [""]


def find_layout(
    lines: list[str], separators: str, header_names: Sequence[str], headerless: Sequence[str]
) -> Layout:
    layout = _with_header(lines, separators, {column_key(name) for name in header_names})
    if layout is None and headerless:
        layout = _without_header(lines, separators, [column_key(name) for name in headerless])
    if layout is None:
        raise UnreadableInput(
            f"No header row was found. Name a column one of: {', '.join(header_names)}. "
            "Separate columns with commas, semicolons, tabs or |. A JSON file must start with { or [."
        )
    return layout


def _with_header(lines: list[str], separators: str, wanted: set[str]) -> Layout | None:
    # A title can hold a column's name too, so the best line above the data wins, not the first.
    best, best_score = None, (0, 0)
    for index, line in enumerate(lines):
        splits = {separator: split_line(line, separator) for separator in separators}
        if any(resembles_address(cell) for cells in splits.values() for cell in cells):
            if best:
                break
            continue
        for separator, cells in splits.items():
            keys = [column_key(cell) for cell in cells]
            score = (len(wanted.intersection(keys)), len(keys))
            if score[0] and score > best_score:
                best, best_score = Layout(separator, keys, index, has_header=True), score
    return best


def _without_header(lines: list[str], separators: str, keys: list[str]) -> Layout | None:
    def addressed(separator: str) -> list[bool]:
        return [resembles_address(split_line(line, separator)[0]) for line in lines]

    separator = max(separators, key=lambda separator: sum(addressed(separator)))
    if True not in (starts := addressed(separator)):
        return None
    first = starts.index(True)
    if any(any(split_line(line, separator)[1:]) for line in lines[:first] if "@" not in line):
        return None  # a header that we do not know: its columns may say anything
    start = next((index for index in range(first) if "@" in lines[index]), first)
    return Layout(separator, keys, start, has_header=False)
