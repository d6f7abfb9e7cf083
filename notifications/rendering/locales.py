"""Locale tags and time zone names, however they are spelled."""

import re
from functools import cache, lru_cache
from zoneinfo import available_timezones

from babel import Locale, UnknownLocaleError

_MAX_LENGTH = 64
# Whatever follows the territory (an encoding, a variant, the rest of an Accept-Language list) is ignored.
_TAG = re.compile(r"([a-z]{2,3})(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|[0-9]{3}))?(?![a-z0-9])")


def normalise_locale(text: object) -> str:
    """A tag such as `pt-BR`, or "" when the language is missing or unknown."""
    return _known_locale(text[:_MAX_LENGTH]) if isinstance(text, str) else ""


def normalise_timezone(text: object) -> str:
    """An IANA name such as `Europe/Berlin`, or "" when it is missing or unknown. Takes a `ZoneInfo` too."""
    name = text if isinstance(text, str) else getattr(text, "key", None)
    if not name or not isinstance(name, str):
        return ""
    return _zones().get(name[:_MAX_LENGTH].strip().lower().replace(" ", "_"), "")


def fallbacks(tag: str) -> list[str]:
    """`pt-BR`, then `pt`."""
    parts = tag.split("-")
    return ["-".join(parts[:size]) for size in range(len(parts), 0, -1)]


@lru_cache(maxsize=256)
def babel_locale(tag: str) -> Locale:
    return Locale.parse(tag, sep="-")


@lru_cache(maxsize=1024)
def _known_locale(text: str) -> str:
    tag = _TAG.match(text.strip().lower())
    if not tag or tag[1] == "und":
        return ""
    for candidate in fallbacks("-".join(filter(None, tag.groups()))):
        try:
            return str(babel_locale(candidate)).replace("_", "-")
        except (UnknownLocaleError, ValueError):
            continue
    return ""


@cache
def _zones() -> dict[str, str]:
    # "localtime" is whatever each host is set to.
    return {name.lower(): name for name in available_timezones() - {"localtime"}}
