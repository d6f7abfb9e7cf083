"""What an SMS costs: its encoding and segments (3GPP TS 23.038), and how to keep them down."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

import regex

_BASIC = (
    "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?"
    "¡ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà"
)
_EXTENDED = "\f^{}\\[~]|€"  # two units each
_NOT_GSM = re.compile(f"[^{re.escape(_BASIC + _EXTENDED)}]")
_DOUBLE = re.compile(f"[{re.escape(_EXTENDED)}]")
_GRAPHEME = regex.compile(r"\X")  # what a reader sees as one character, such as a flag
_PLAIN = {
    ord(fancy): plain
    for plain, group in {
        "'": "‘’‚‛′‹›ʼ´`",
        '"': "“”„‟″«»",
        "-": "‐‑‒–—―−•",
        "...": "…",
        " ": "\t\u00a0\u2002\u2003\u2007\u2009\u200a\u202f",
        "": "\u00ad\u200b\u200e\u200f\u2060\ufeff",
    }.items()
    for fancy in group
}


class SmsSize(NamedTuple):
    encoding: Literal["GSM-7", "UCS-2"]
    segments: int


def measure_sms(text: str) -> SmsSize:
    """The encoding and segment count of exactly this text."""
    if _NOT_GSM.search(text):
        if _units(text) <= 70:
            return SmsSize("UCS-2", 1)
        return SmsSize("UCS-2", _segments(_ucs2_widths(text), 67))
    if len(text) + len(_DOUBLE.findall(text)) <= 160:
        return SmsSize("GSM-7", 1)
    return SmsSize("GSM-7", _segments((1 + (char in _EXTENDED) for char in text), 153))


def prefer_gsm(text: str) -> str:
    """Replace typography if that makes the whole text GSM-7: one curly quote can double an SMS's price."""
    if not _NOT_GSM.search(text):
        return text
    plain = unicodedata.normalize("NFC", text).translate(_PLAIN)
    return text if _NOT_GSM.search(plain) else plain


def shorten_to_fit(value: str, write: Callable[[str], str], segments: int) -> str | None:
    """The text that `write` makes of the longest start of `value` that fits, if any does."""
    best = None
    characters = _GRAPHEME.findall(value[: segments * 160 + 1])
    low, high = 0, len(characters) - 1
    while low <= high:
        middle = (low + high) // 2
        text = write("".join(characters[:middle]).rstrip() + "...")
        if measure_sms(text).segments <= segments:
            best, low = text, middle + 1
        else:
            high = middle - 1
    return best


def _units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _ucs2_widths(text: str) -> Iterator[int]:
    for grapheme in _GRAPHEME.findall(text):
        if (width := _units(grapheme)) <= 67:
            yield width
        else:
            yield from map(_units, grapheme)


def _segments(widths: Iterable[int], capacity: int) -> int:
    """A character of several units is never split, so it can leave a segment short."""
    segments, used = 1, 0
    for width in widths:
        if used + width > capacity:
            segments, used = segments + 1, 0
        used += width
    return segments
