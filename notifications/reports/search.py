"""Finding intents from whatever support has been given, by index only."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from django.db.models import F, Q, QuerySet

from notifications.addresses import MAX_INPUT, read_address
from notifications.exceptions import InvalidAddress
from notifications.identifiers import identifier
from notifications.ledger.digests import address_digest
from notifications.ledger.snapshots import split_reference
from notifications.ledger.sql import fetch_by_index
from notifications.models import Event, FrozenInputs, Intent, Observation
from notifications.reports.listings import listed_intents
from notifications.text import clean_text

MOST_RESULTS = 200
# Ordered by its id, a query tempts the planner to walk the whole ledger backwards in search of matches.
NEWEST_FIRST = (F("pk") + 0).desc()

_SEPARATORS = ":#/-"
_WRAPPING = "#<>()[]\"'`*“”„‘’«».,;!? "
_INTENT_KEY = re.compile(r"([a-z][a-z0-9_]*):(.+):(email|sms):v\d+(?::g\d+)?")
_LABELLED = re.compile(r"([A-Za-z_-]+?)(?: (?:id|no|number))?\.?[ :#]+(.+)", re.IGNORECASE)
# Hops along a column's index, from each stem to the first key that has another.
_STEMS = """
    WITH RECURSIVE hops(stem) AS (
        SELECT NULL::text COLLATE "C"
        UNION ALL
        SELECT substring(found FROM '^(?:[A-Za-z_]+[:#/-]|[a-z_]{{4,}}[0-9]|[A-Za-z]?.)') FROM hops, LATERAL (
            SELECT {column} AS found FROM {table}
            WHERE {column} > coalesce(stem || chr(1114111), '') AND NOT ({column} = '')
            ORDER BY {column} LIMIT 1) AS following)
    SELECT stem FROM hops OFFSET 1 LIMIT 500
"""


def find_intents(using: str, query: str) -> list[Intent]:
    """The latest matches, oldest first. See docs/support.md for what a query may be."""
    return load_intents(using, find_ids(using, query))


def load_intents(using: str, ids: list[int]) -> list[Intent]:
    found = listed_intents(using).filter(pk__in=ids)
    return sorted(found, key=lambda intent: intent.pk)


def find_ids(using: str, query: str) -> list[int]:
    if len(query) > MAX_INPUT:
        return []
    text = "".join(char for char in clean_text(query) if unicodedata.category(char) != "Cf").strip()
    if not text:
        return []
    return sorted({intent_id for matches in _searches(using, text) for intent_id in matches})[-MOST_RESULTS:]


def latest_ids(using: str, condition: Q) -> list[int]:
    """`condition` must be one that an index of the frozen inputs serves."""
    rows = FrozenInputs.objects.using(using).filter(condition).order_by(NEWEST_FIRST)
    return list(rows.values_list("pk", flat=True)[:MOST_RESULTS])


def of_events(using: str, keys: set[str]) -> Q:
    """Those events, and their parts: `order:8421` also finds `order:8421:shipped`."""
    wanted = Q(key__in=keys)
    for key in keys:
        wanted |= Q(key__gt=f"{key}:", key__lt=f"{key};") if re.search(r"\d", key) else Q()
    return Q(event_id__in=_column(Event.objects.using(using).filter(wanted), "pk"))


def _searches(using: str, text: str) -> Iterator[list[int]]:
    bare = " ".join(unicodedata.normalize("NFKC", text).split()).strip(_WRAPPING) or text
    label, value = found.groups() if (found := _LABELLED.fullmatch(bare)) else ("", bare)
    label, value = label.lower(), value.strip(_WRAPPING) or bare
    exact = {text, bare, value} if label in ("batch", "id", "message", "message-id") else {text, bare}

    def keys(table: str, column: str) -> set[str]:
        stems = fetch_by_index(using, _STEMS.format(table=table, column=column), {})
        prefixes = [stem for (stem,) in stems if stem[-1] in _SEPARATORS and len(stem) > 1]
        named = {prefix + value for prefix in prefixes if prefix[:-1].lower() == label}
        # A label that no key uses as its prefix is just a word, as in "order 8421" for the key "8421".
        guessed = named or {value, *(prefix + bare for prefix in prefixes)}
        return {identifier(key, "query") for key in exact | guessed}

    yield latest_ids(using, of_events(using, keys(Event._meta.db_table, "key")))
    recipients = keys(FrozenInputs._meta.db_table, "recipient_id")
    yield latest_ids(using, Q(recipient_id__in=recipients) & ~Q(recipient_id=""))
    yield latest_ids(using, Q(batch__in={identifier(batch, "query") for batch in exact}))
    # A Message-ID begins with the reference.
    if token := split_reference(value.partition("@")[0].lower())[0]:
        yield latest_ids(using, Q(token=token))
    for address in {text, value}:
        with suppress(InvalidAddress):
            yield latest_ids(using, Q(address_digest=address_digest(read_address(address)[1])))
    provider_ids = {*exact, value.lower(), f"<{value}>"}
    yield _column(Observation.objects.using(using).filter(provider_id__in=provider_ids), "intent_id")
    if label == "intent" and value.isascii() and value.isdecimal():
        yield _column(Intent.objects.using(using).filter(pk=int(value)), "pk")
    yield _by_intent_key(using, bare)


def _by_intent_key(using: str, text: str) -> list[int]:
    if not (key := _INTENT_KEY.fullmatch(text)):
        return []
    type_name, middle, channel = key.groups()
    # Both halves may hold colons, so each colon is tried as the boundary.
    splits = {middle[: colon.start()]: middle[colon.end() :] for colon in re.finditer(":", middle)}
    wanted = Q(pk__in=[])
    for event in Event.objects.using(using).filter(key__in=splits, type=type_name):
        wanted |= Q(event=event, recipient_id=splits[event.key])
    return _column(Intent.objects.using(using).filter(wanted, channel=channel), "pk")


def _column(rows: QuerySet[Any], name: str) -> list[Any]:
    return list(rows.values_list(name, flat=True)[:MOST_RESULTS])
