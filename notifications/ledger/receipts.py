"""The inbox of webhook evidence, and finding the intent that a piece of evidence is about."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import msgspec

from notifications.evidence import Evidence
from notifications.ledger.outcomes import storable
from notifications.ledger.snapshots import split_reference
from notifications.ledger.sql import as_json, fetch, fetch_by_index
from notifications.models import Receipt


class Stored(msgspec.Struct, array_like=True, gc=False):
    id: int
    provider: str
    received_at: datetime
    document: msgspec.Raw  # decoded apart, so that one bad row spoils no batch

    def evidence(self) -> Evidence:
        return _decode_evidence(self.document)


class Match(NamedTuple):
    intent_id: int
    provider: str
    submission: int


_STORE = """
    INSERT INTO notifications_receipt (provider, evidence, received_at, due_at)
    SELECT %(provider)s, evidence, %(now)s, %(now)s FROM jsonb_array_elements(%(evidence)s::jsonb) AS evidence
"""
# Each call also clears a few that have expired, so the table needs no chore.
_SPEND = """
    WITH cleared AS (
        DELETE FROM notifications_spentsignature WHERE ctid = ANY(ARRAY(
            SELECT ctid FROM notifications_spentsignature WHERE expires_at < %(now)s
            ORDER BY expires_at LIMIT 10 FOR UPDATE SKIP LOCKED)))
    INSERT INTO notifications_spentsignature (signature, expires_at) VALUES (%(signature)s, %(expires_at)s)
    ON CONFLICT DO NOTHING RETURNING 1
"""
_LOCK_DUE = """
    SELECT coalesce(json_agg(json_build_array(id, provider, received_at, evidence)), '[]')::text
    FROM (SELECT * FROM notifications_receipt WHERE due_at <= %(now)s
          ORDER BY due_at LIMIT %(limit)s FOR UPDATE SKIP LOCKED) AS due
"""
_DISCARD = """
    DELETE FROM notifications_receipt
    WHERE id = ANY(ARRAY(SELECT value::bigint FROM json_array_elements_text(%(ids)s::json)))
"""
# The wait grows with the receipt's age: after 1, 5, 21 and 85 seconds, and at most every ten minutes.
_POSTPONE = """
    UPDATE notifications_receipt
    SET due_at = %(now)s + least(3 * (%(now)s - received_at) + interval '1 second', interval '10 minutes')
    WHERE id = ANY(ARRAY(SELECT value::bigint FROM json_array_elements_text(%(ids)s::json)))
"""
_AWAITING_IDS = """
    SELECT provider, min(opened_at) FROM notifications_intent
    WHERE state IN ('sending', 'unknown') AND opened_at IS NOT NULL GROUP BY provider
"""
_BY_REFERENCE = """
    SELECT wanted.token, attempt.intent_id, attempt.provider, attempt.submission
    FROM json_array_elements_text(%(tokens)s::json) AS wanted(token), LATERAL (
        SELECT attempt.* FROM notifications_frozeninputs frozen
            JOIN notifications_attempt attempt ON attempt.intent_id = frozen.id
        WHERE frozen.token = wanted.token AND frozen.token <> '' OFFSET 0) AS attempt
    ORDER BY attempt.number
"""
_BY_PROVIDER_ID = """
    SELECT seen.provider_id, seen.intent_id, seen.provider, seen.submission
    FROM json_array_elements_text(%(ids)s::json) AS wanted(id), LATERAL (
        SELECT * FROM notifications_observation
        WHERE provider_id = wanted.id AND provider_id <> '' OFFSET 0) AS seen
"""
_decode_stored = msgspec.json.Decoder(list[Stored]).decode
_decode_evidence = msgspec.json.Decoder(Evidence).decode


def store(using: str, provider: str, evidence: Iterable[Evidence], now: datetime) -> None:
    if documents := [storable(item) for item in evidence]:
        fetch(using, _STORE, {"provider": provider, "evidence": as_json(documents), "now": now})


def spend_signature(using: str, signature: str, now: datetime, expires_at: datetime) -> bool:
    """True for the first caller only. Call it in the transaction that stores the receipt."""
    return bool(fetch(using, _SPEND, {"signature": signature, "now": now, "expires_at": expires_at}))


def lock_due(using: str, now: datetime, limit: int) -> list[Stored]:
    return _decode_stored(fetch_by_index(using, _LOCK_DUE, {"now": now, "limit": limit})[0][0])


def any_due(using: str, at: datetime) -> bool:
    return Receipt.objects.using(using).filter(due_at__lte=at).exists()


def discard(using: str, receipts: Sequence[Stored]) -> None:
    if receipts:
        fetch_by_index(using, _DISCARD, {"ids": as_json([receipt.id for receipt in receipts])})


def postpone(using: str, receipts: Sequence[Stored], now: datetime) -> None:
    if receipts:
        fetch_by_index(using, _POSTPONE, {"ids": as_json([receipt.id for receipt in receipts]), "now": now})


def awaiting_ids_since(using: str) -> dict[str, datetime]:
    """By provider, when the oldest attempt began for which we may yet learn its id."""
    return dict(fetch_by_index(using, _AWAITING_IDS, {}))


def match(using: str, items: Sequence[tuple[str, Evidence]]) -> list[Match | None]:
    """For each (provider, evidence), the submission that it names: by our reference, else by their id.

    An account speaks only for what was sent through it. A bounce by mail names no account.
    """
    references = [split_reference(evidence.reference) for _, evidence in items]
    tokens = as_json({token for token, _ in references if token})
    attempted = {}
    for token, intent_id, provider, submission in fetch_by_index(using, _BY_REFERENCE, {"tokens": tokens}):
        found = Match(intent_id, provider, submission)
        attempted[provider, token, submission] = attempted["", token, submission] = found
    matches = [
        attempted.get((provider, *reference))
        for (provider, _), reference in zip(items, references, strict=True)
    ]
    pairs = list(zip(items, matches, strict=True))
    known = submissions_by_provider_id(using, (item[1].provider_id for item, found in pairs if not found))
    return [found or known.get((provider, evidence.provider_id)) for (provider, evidence), found in pairs]


def submissions_by_provider_id(using: str, provider_ids: Iterable[str]) -> dict[tuple[str, str], Match]:
    wanted = set(filter(None, provider_ids))
    rows = fetch_by_index(using, _BY_PROVIDER_ID, {"ids": as_json(wanted)}) if wanted else []
    return {
        (provider, provider_id): Match(intent_id, provider, submission)
        for provider_id, intent_id, provider, submission in rows
    }
