"""Finding intents from whatever support has been given, by index only."""

import re
import unicodedata
from contextlib import suppress

from django.db.models import Q, QuerySet

from notifications.addresses import read_address
from notifications.exceptions import InvalidAddress
from notifications.identifiers import identifier
from notifications.ledger.digests import address_digest
from notifications.ledger.snapshots import split_reference
from notifications.models import Event, FrozenInputs, Intent, Observation
from notifications.text import clean_text

MOST_RESULTS = 200
_MOST_PREFIXES = 20
_INTENT_KEY = re.compile(r"([a-z][a-z0-9_]*):(.+):(email|sms):v\d+(?::g\d+)?")


def find_intents(using: str, query: str) -> list[Intent]:
    """The latest matches, oldest first. See docs/support.md for what a query may be."""
    text = "".join(char for char in clean_text(query) if unicodedata.category(char) != "Cf").strip()
    if not text:
        return []
    ids = {intent_id for matches in _searches(using, text) for intent_id in matches[:MOST_RESULTS]}
    found = Intent.objects.using(using).filter(pk__in=sorted(ids)[-MOST_RESULTS:]).select_related("event")
    return sorted(found, key=lambda intent: intent.pk)


def _searches(using: str, text: str) -> list[list[int]]:
    frozen, events = FrozenInputs.objects.using(using), Event.objects.using(using)
    bare = identifier(text.strip("#<>\"' ") or text, "query")
    exact = {identifier(text, "query"), bare}
    keys = exact | {prefix + bare for prefix in _prefixes(events, "key")}
    recipients = exact | {prefix + bare for prefix in _prefixes(frozen, "recipient_id")}
    token, _ = split_reference(bare.partition("@")[0])  # a Message-ID begins with the reference
    conditions = [
        Q(event_id__in=list(events.filter(key__in=keys).values_list("id", flat=True))),
        Q(recipient_id__in=recipients),
        Q(batch__in=exact),
        Q(token=token or bare),
    ]
    with suppress(InvalidAddress):
        conditions.append(Q(address_digest=address_digest(read_address(text)[1])))
    observed = Observation.objects.using(using).filter(provider_id__in=exact)
    return [
        *(
            list(frozen.filter(condition).order_by("-id").values_list("id", flat=True)[:MOST_RESULTS])
            for condition in conditions
        ),
        list(observed.values_list("intent_id", flat=True)[:MOST_RESULTS]),
        _by_intent_key(using, bare),
    ]


def _prefixes(rows: QuerySet[Event] | QuerySet[FrozenInputs], column: str) -> list[str]:
    """The kinds of key in use, such as "order:", found by hopping along the column's index."""
    prefixes, after = [], ""
    for _ in range(_MOST_PREFIXES):
        later = rows.filter(**{f"{column}__gt": after}).exclude(**{column: ""})
        key = later.order_by(column).values_list(column, flat=True).first()
        if key is None:
            break
        # A key with no prefix stands for all that begin with the same character.
        stem = found[0] if (found := re.match(r"[A-Za-z_]+[:#/-]", key)) else key[0]
        prefixes += [stem] if found else []
        after = stem + "\U0010ffff"
    return prefixes


def _by_intent_key(using: str, text: str) -> list[int]:
    if not (key := _INTENT_KEY.fullmatch(text)):
        return []
    type_name, middle, channel = key.groups()
    # Both halves may hold colons, so each colon is tried as the boundary.
    splits = Q(pk__in=[])
    for colon in re.finditer(":", middle):
        splits |= Q(event__key=middle[: colon.start()], recipient_id=middle[colon.end() :])
    return list(
        Intent.objects.using(using)
        .filter(splits, type=type_name, channel=channel)
        .values_list("pk", flat=True)
    )
