"""Rows from JSON Lines, numbered by line, and from a JSON list, numbered by item."""

import json
import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any

from notifications.exceptions import UnreadableInput
from notifications.files.rows import MAX_ROW_CHARACTERS, TOO_LONG, Row, RowError, column_key

MAX_DEPTH = 20

_TOO_DEEP = f"It is nested more than {MAX_DEPTH} levels deep."
_BETWEEN_ITEMS = re.compile(r"[\s,]*")
_NEXT_PAGE = re.compile(r'"NextToken"\s*:\s*"[^"]')


class _Repeating(dict[str, Any]):
    """An object in which a key came twice."""

    pairs: list[tuple[str, Any]]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(plain := dict(pairs)) == len(pairs):
        return plain
    repeating = _Repeating(plain)
    repeating.pairs = pairs
    return repeating


def _refuse_constant(name: str) -> None:
    raise ValueError(name)


_DECODER = json.JSONDecoder(parse_float=Decimal, parse_constant=_refuse_constant, object_pairs_hook=_object)


def json_lines_rows(lines: Iterator[str]) -> Iterator[Row | RowError]:
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_ROW_CHARACTERS:
            yield RowError(number, TOO_LONG)
        elif line := line.strip().lstrip("\ufeff"):
            try:
                yield _row(number, _DECODER.decode(line))
            except RecursionError:
                yield RowError(number, _TOO_DEEP)
            except (ValueError, ArithmeticError):
                yield RowError(number, "It is not valid JSON. JSON Lines has one whole object on each line.")


def list_opening(keys: Sequence[str]) -> re.Pattern[str]:
    """Matches up to the `[` of a bare list, or of a list under one of these keys."""
    return re.compile("|".join([r"\A\s*\[", *(rf'"{re.escape(key)}"\s*:\s*\[' for key in keys)]), re.I)


def json_list_rows(chunks: Iterator[str], opening: re.Pattern[str]) -> Iterator[Row | RowError]:
    """Also reads the pages of an API listing that were saved one after another."""
    text, position, number, in_list = "", 0, 0, False
    while True:
        # Only a row's worth is held ahead, so a list of any length fits in memory.
        while len(text) - position <= MAX_ROW_CHARACTERS and (chunk := next(chunks, "")):
            text, position = text[position:] + chunk, 0
        if not in_list:
            if not (found := opening.search(text[position:])):
                break
            position, in_list = position + found.end(), True
        elif (between := _BETWEEN_ITEMS.match(text, position)) and between.end() > position:
            position = between.end()
        elif text.startswith("]", position):
            position, in_list = position + 1, False
        else:
            number += 1
            value, end = _item(text, position, number)
            yield _row(number, value) if end - position <= MAX_ROW_CHARACTERS else RowError(number, TOO_LONG)
            position = end
    if "{" in text[position:] or next(chunks, ""):
        raise UnreadableInput(f"Something other than a list of rows follows row {number}.")
    if _NEXT_PAGE.search(text, position):
        yield RowError(
            number + 1, "The listing goes on (it ends with a NextToken). Import its next page too."
        )


def _item(text: str, position: int, number: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, position)
    except RecursionError:
        raise UnreadableInput(f"Row {number}: {_TOO_DEEP}") from None
    except (ValueError, ArithmeticError):
        raise UnreadableInput(
            f"Row {number} of the JSON list is malformed, cut short or over {MAX_ROW_CHARACTERS:,} "
            "characters long. Nothing after it was read."
        ) from None


def _row(number: int, value: Any) -> Row | RowError:
    if not isinstance(value, dict):
        return RowError(number, "It is not a JSON object.")
    if _nested_past(value, MAX_DEPTH):
        return RowError(number, _TOO_DEEP)
    pairs = value.pairs if isinstance(value, _Repeating) else value.items()
    cells = {column_key(name): cell for name, cell in pairs}
    if len(cells) == len(pairs):
        return Row(number, cells)
    return Row.merging_repeats(number, ((column_key(name), cell) for name, cell in pairs))


def _nested_past(container: dict[str, Any] | list[Any], levels: int) -> bool:
    for child in container.values() if isinstance(container, dict) else container:
        if isinstance(child, (dict, list)) and (levels == 1 or _nested_past(child, levels - 1)):
            return True
    return False
