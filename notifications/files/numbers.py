"""Numbers as spreadsheets write them. The marks are never guessed: 1.234 may be a thousand times 1,234."""

import re

from notifications.exceptions import UnreadableInput

DECIMAL_MARKS = {"point": ".", "comma": ","}

_BEYOND_DOUBT = re.compile(r"-?(?![1-9]\d{0,2}\.\d{3}\Z)\d+(?:\.\d+)?")
_WRITTEN = {
    name: re.compile(
        rf"(-?(?:\d+|[1-9]\d{{0,2}}(?:[{grouping}'\s]\d{{3}})+))(?:[{DECIMAL_MARKS[name]}](\d+))?"
    )
    for name, grouping in (("point", ","), ("comma", "."))
}
_GROUPING = re.compile(r"[.,'\s]")


def plain_number(text: str, name: str, decimal: str, *, whole: bool) -> str:
    """The cell as in `1234.50`. `decimal` is a key of `DECIMAL_MARKS`, or empty if nobody has said."""
    if text.isdecimal():
        return text
    if decimal and (parts := _WRITTEN[decimal].fullmatch(text)):
        text = _GROUPING.sub("", parts[1]) + (f".{parts[2]}" if parts[2] else "")
    elif decimal or not _BEYOND_DOUBT.fullmatch(text):
        raise UnreadableInput(f"{name!r} {_problem(text, decimal)}")
    return text.rstrip("0").removesuffix(".") if whole and "." in text else text


def _problem(text: str, decimal: str) -> str:
    if decimal:
        return f"is not a number with a decimal {decimal}."
    if any(written.fullmatch(text) for written in _WRITTEN.values()):
        return "has a mark that may be for decimals or thousands. Give --decimal point or --decimal comma."
    return "must be a number in digits, such as 49.00, with no unit or exponent (which may hide digits)."
