"""Writing events and intents: one statement, and one more to fetch any that were already there."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
from django.db.models.base import ModelState

from notifications.ledger.digests import digest_sql
from notifications.ledger.sql import as_json, fetch, planned_once
from notifications.models import Intent

STATEMENT_SIZE = 1_000_000  # characters; it bounds the memory that we and the server need


class Blueprint(NamedTuple):
    """What all intents of one type and channel have in common."""

    version: int
    hashes: Mapping[int, str]
    sender: str
    purpose: str
    urgent: bool
    objective: timedelta
    expires_after: timedelta | None


class Draft(msgspec.Struct, array_like=True, gc=False):
    """An intent that is not yet written. The statement reads these fields by position."""

    type: str
    event_key: str
    recipient_id: str
    channel: str
    generation: int = 0
    state: str = ""
    reason: str = ""
    note: str = ""
    queue: str = ""
    token: str = ""
    destination: str = ""
    match_key: str | None = None
    domain: str = ""
    name: str = ""
    locale: str = ""
    timezone: str = ""
    context: dict[str, Any] | None = None
    sender: str | None = None  # instead of the blueprint's
    starts_at: datetime | None = None
    version: int | None = None  # instead of the rollout's choice
    previous_id: int | None = None


_identity = attrgetter("type", "event_key", "recipient_id", "channel", "generation")
_FIELD = {name: f"(draft->>{index})" for index, name in enumerate(Draft.__struct_fields__)}
_CONTEXT = f"nullif(draft->{Draft.__struct_fields__.index('context')}, 'null')"
_EVENT = f"concat_ws(chr(31), type, {_FIELD['event_key']})"
_KEY = f"concat_ws(chr(31), {_EVENT}, {_FIELD['recipient_id']}, channel, {_FIELD['generation']})"
_PERCENTILE = f"""('x' || encode(substr(sha256(convert_to(
    type || ':' || {_FIELD["recipient_id"]}, 'UTF8')), 1, 3), 'hex'))::bit(24)::int %% 100"""
# Written so that it can only be planned as a hash lookup. As a join, it may become a quadratic loop.
_IS_NEW = "(id IN (SELECT id FROM frozen)) IS TRUE"

_INSERT = f"""
WITH blueprints AS MATERIALIZED (
    SELECT blueprint.*, active_version, candidate_version, percent, cohort
    FROM jsonb_to_recordset(%(blueprints)s::jsonb) AS blueprint(
        type text, channel text, version int, hashes jsonb, sender text, purpose text, urgent bool,
        objective interval, expires_after interval)
    LEFT JOIN notifications_rollout rollout
        ON rollout.type = blueprint.type AND rollout.declared_version = blueprint.version
), drafts AS MATERIALIZED (
    SELECT nextval('notifications_frozeninputs_id_seq') AS id, position, draft, type, channel, hashes, sender,
        purpose, urgent, objective, expires_after,
        {digest_sql(_KEY)} AS key_digest,
        {digest_sql(_EVENT)} AS event_id,
        coalesce({_FIELD["starts_at"]}::timestamptz, %(now)s) AS starts_at,
        coalesce({_FIELD["version"]}::int,
            CASE WHEN candidate_version IS NOT NULL AND (
                cohort ? {_FIELD["recipient_id"]} OR {_PERCENTILE} < percent) THEN candidate_version END,
            active_version, version) AS version
    FROM jsonb_array_elements(%(drafts)s::jsonb) WITH ORDINALITY AS given(draft, position), LATERAL (
        SELECT * FROM blueprints WHERE type = {_FIELD["type"]} AND channel = {_FIELD["channel"]} LIMIT 1
    ) AS blueprint
), frozen AS (
    INSERT INTO notifications_frozeninputs (
        id, key_digest, event_id, recipient_id, generation, previous_id, batch, token, destination,
        address_digest, name, locale, timezone, context, template_hash, sender, site_url, purpose, region,
        created_at, expires_at)
    SELECT id, key_digest, event_id, {_FIELD["recipient_id"]}, {_FIELD["generation"]}::int,
        {_FIELD["previous_id"]}::bigint, %(batch)s, {_FIELD["token"]}, {_FIELD["destination"]},
        {digest_sql(_FIELD["match_key"])}, {_FIELD["name"]}, {_FIELD["locale"]}, {_FIELD["timezone"]},
        {_CONTEXT}, coalesce(hashes->>version::text, ''), coalesce({_FIELD["sender"]}, sender),
        %(site_url)s, purpose, %(region)s, %(now)s, starts_at + expires_after
    FROM drafts
    ON CONFLICT (key_digest) DO NOTHING
    RETURNING id
), events AS (
    INSERT INTO notifications_event (id, type, key, created_at)
    SELECT DISTINCT ON (event_id) event_id, type, {_FIELD["event_key"]}, %(now)s
    FROM drafts WHERE {_IS_NEW} ORDER BY event_id
    ON CONFLICT DO NOTHING
), intents AS (
    INSERT INTO notifications_intent (
        id, type, version, channel, urgent, domain, starts_at, submit_by, state, reason, note, queue, lane,
        due_at, finished_at)
    SELECT id, type, version, channel, urgent, {_FIELD["domain"]}, starts_at, starts_at + objective,
        {_FIELD["state"]}, {_FIELD["reason"]}, {_FIELD["note"]}, {_FIELD["queue"]}, channel,
        CASE {_FIELD["queue"]} WHEN '' THEN NULL WHEN 'send' THEN starts_at ELSE %(now)s END,
        CASE WHEN {_FIELD["state"]} NOT IN ('pending', 'review') THEN %(now)s END
    FROM drafts WHERE {_IS_NEW}
)
SELECT json_agg(json_build_array(position, id, version, CASE WHEN NOT {_IS_NEW} THEN key_digest END))::text
FROM drafts
"""
_decode = msgspec.json.Decoder(list[tuple[int, int, int, str | None]]).decode


def insert_intents(
    using: str,
    drafts: Sequence[Draft],
    blueprints: Mapping[tuple[str, str], Blueprint],
    *,
    batch: str,
    region: str,
    site_url: str,
    now: datetime,
) -> list[Intent | None]:
    """The intent of each draft, new or already there. None where retention has left only its key."""
    identities = list(map(_identity, drafts))
    first_drafts = dict(zip(reversed(identities), reversed(drafts), strict=True))
    # Concurrent callers take their locks in the same order, so they cannot deadlock.
    ordered = sorted(first_drafts)
    shared = {"batch": batch, "region": region, "site_url": site_url}
    params = {"blueprints": _blueprints_json(blueprints), "now": now, **shared}

    intents: dict[object, Intent] = {}
    for chunk, document in _chunks(ordered, first_drafts):
        [(outcomes,)] = fetch(using, planned_once(using, _INSERT), {**params, "drafts": document})
        taken = {}
        for position, intent_id, version, key_digest in _decode(outcomes):
            identity = chunk[position - 1]
            if key_digest:
                taken[key_digest] = identity
            else:
                intents[identity] = _new_intent(
                    using, first_drafts[identity], intent_id, version, shared, now
                )
        if taken:
            for intent in Intent.objects.using(using).filter(key_digest__in=taken).select_related("event"):
                intents[taken[str(intent.key_digest)]] = intent
    return list(map(intents.get, identities))


def _chunks(keys: list[Any], drafts: Mapping[Any, Draft]) -> Iterator[tuple[list[Any], str]]:
    """The keys in runs that fill one statement each, with their drafts as JSON."""
    start, size, encoded = 0, 0, []
    for end, key in enumerate(keys, 1):
        encoded.append(as_json(drafts[key]))
        size += len(encoded[-1])
        # A notice's channels stay together: outside a transaction, each statement commits by itself.
        if end == len(keys) or (size >= STATEMENT_SIZE and keys[end][:3] != key[:3]):
            yield keys[start:end], f"[{','.join(encoded)}]"
            start, size, encoded = end, 0, []


def _blueprints_json(blueprints: Mapping[tuple[str, str], Blueprint]) -> str:
    return as_json(
        [
            {"type": type_name, "channel": channel, **blueprint._asdict()}
            for (type_name, channel), blueprint in blueprints.items()
        ]
    )


def _new_intent(
    using: str, draft: Draft, intent_id: int, version: int, shared: Mapping[str, str], now: datetime
) -> Intent:
    """Skips `Model.__init__`, which would cost as much as the insert. Other fields load on first use."""
    intent = Intent.__new__(Intent)
    state = ModelState()
    state.db, state.adding = using, False
    values = intent.__dict__ = msgspec.structs.asdict(draft)
    del values["sender"]  # the draft holds only an override
    values.update(shared, _state=state, id=intent_id, inputs_id=intent_id, version=version)
    values.update(created=True, created_at=now, starts_at=draft.starts_at or now)
    return intent
