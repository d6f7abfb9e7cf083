"""Which versions, channels and locales of a type are on disk, and the hash of each."""

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256

from jinja2.meta import find_referenced_templates

from notifications.catalog import NotificationType
from notifications.exceptions import RenderError
from notifications.rendering.inlining import parse
from notifications.rendering.locales import normalise_locale
from notifications.rendering.sources import Sources, sources

SUBJECT, TEXT, HTML, SMS = "email.subject.txt", "email.txt", "email.html", "sms.txt"
_PATH = re.compile(r"[^/]+/v([1-9][0-9]{0,3})/([^/]+)/([^/]+)")


@dataclass(frozen=True, slots=True)
class Edition:
    """One version of a type on one channel."""

    hash: str
    locales: Mapping[str, Mapping[str, str]]  # {locale: {part, such as "email.txt": its file}}
    files: frozenset[str]  # with layouts and partials


def template_hashes(kind: NotificationType) -> Mapping[int, Mapping[str, str]]:
    """{version: {channel: hash}} for what is on disk."""
    try:
        return _hashes(sources(), kind.name)
    except OSError:  # the system checks report it; checkout must not fail for it
        return {}


@lru_cache(maxsize=1024)
def _hashes(found: Sources, type_name: str) -> Mapping[int, Mapping[str, str]]:
    hashes: dict[int, dict[str, str]] = {}
    for (version, channel), edition in editions(found, type_name).items():
        hashes.setdefault(version, {})[channel] = edition.hash
    return hashes


@lru_cache(maxsize=1024)
def editions(found: Sources, type_name: str) -> Mapping[tuple[int, str], Edition]:
    """By version and channel."""
    parts: dict[tuple[int, str], dict[str, dict[str, str]]] = defaultdict(dict)
    for name in sorted(found.files):
        if name.startswith(f"{type_name}/") and (place := locate(name)):
            version, locale, part = place
            parts[version, part.partition(".")[0]].setdefault(locale, {})[part] = name
    return {key: _edition(found, parts[key]) for key in sorted(parts)}


def locate(name: str) -> tuple[int, str, str] | None:
    """The version, locale and part that a file stands for, if it is a message's own."""
    path = _PATH.fullmatch(name)
    if path and path[3] in (SUBJECT, TEXT, HTML, SMS) and (locale := normalise_locale(path[2])):
        return int(path[1]), locale, path[3]
    return None


def _edition(found: Sources, locales: Mapping[str, Mapping[str, str]]) -> Edition:
    files: set[str] = set()
    waiting = {name for parts in locales.values() for name in parts.values()}
    while waiting:
        files |= waiting
        waiting = {used for name in waiting for used in _references(found, name)} - files
    digest = sha256()
    for name in sorted(files):
        digest.update(sha256(name.encode(errors="replace")).digest())
        digest.update(sha256(found.files.get(name, b"")).digest())
    return Edition(digest.hexdigest()[:16], locales, frozenset(files))


@lru_cache(maxsize=4096)
def _references(found: Sources, name: str) -> frozenset[str]:
    with suppress(RenderError):  # rendering reports it
        return frozenset(filter(None, find_referenced_templates(parse(found, name))))
    return frozenset()
