"""The one write that moves intents: the new projection with its attempt or observations, all or nothing."""

from collections.abc import Callable, Collection, Sequence
from datetime import datetime
from functools import cache

import msgspec
from django.db import connections
from django.db.models import CharField, Model, TextField

from notifications.evidence import Evidence
from notifications.ledger import suppressions
from notifications.ledger.snapshots import Snapshot, lock_snapshots
from notifications.ledger.sql import as_json, fetch_prepared, transaction
from notifications.models import Attempt, Intent, Observation
from notifications.policy import classifier
from notifications.policy.progress import Origin, Progress
from notifications.states import SuppressionReason
from notifications.text import clean_text

LONGEST_CODE = 200
LONGEST_DETAIL = 8000


class NewAttempt(msgspec.Struct, array_like=True, gc=False):
    intent_id: int
    number: int
    submission: int
    provider: str
    rule: str
    locale: str
    payload_hash: str
    opened_at: datetime


class NewObservation(msgspec.Struct, array_like=True, gc=False):
    intent_id: int
    key: str
    source: str
    attempt: int
    submission: int
    provider: str
    provider_id: str
    outcome: str
    cause: str
    status: str
    detail: str
    classifier_version: int
    occurred_at: datetime | None
    observed_at: datetime


class Change(msgspec.Struct, gc=False):
    progress: Progress  # its `revision` is the one that was read
    attempt: NewAttempt | None = None
    observations: Sequence[NewObservation] = ()
    suppressions: Sequence[tuple[NewObservation, SuppressionReason]] = ()


def storable(evidence: Evidence) -> Evidence:
    """One NUL in a provider's reply would otherwise block the recording of a finished send."""
    evidence.status = clean_text(evidence.status[:LONGEST_CODE])
    evidence.provider_id = clean_text(evidence.provider_id[:LONGEST_CODE])
    evidence.reference = clean_text(evidence.reference[:LONGEST_CODE])
    evidence.event_id = clean_text(evidence.event_id[:LONGEST_CODE])
    evidence.detail = clean_text(evidence.detail[:LONGEST_DETAIL])
    return evidence


def add_observation(
    change: Change, intent: Snapshot, evidence: Evidence, origin: Origin, now: datetime
) -> None:
    identity = (
        origin.attempt or evidence.event_id or f"{origin.submission}:{evidence.outcome}:{evidence.status}"
    )
    observation = NewObservation(
        intent.progress.id,
        f"{origin.source}:{identity}",
        origin.source,
        origin.attempt,
        origin.submission,
        origin.provider,
        evidence.provider_id,
        evidence.outcome,
        evidence.cause,
        evidence.status,
        "" if intent.erased_at else evidence.detail,
        classifier.VERSION,
        evidence.occurred_at,
        now,
    )
    change.observations = (*change.observations, observation)
    if reason := classifier.suppression(evidence, intent.channel):
        change.suppressions = (*change.suppressions, (observation, reason))


def write(using: str, changes: Sequence[Change]) -> set[int]:
    """Write each change whose intent is as it was read and is not locked, and return those ids.

    It never waits, so one busy row cannot hold up the others. At most one change per intent.
    """
    if not changes:
        return set()
    suppressing = [pair for change in changes for pair in change.suppressions]
    if not suppressing:
        return _write(using, changes)
    with transaction(using):
        # A repeated bounce must not undo the lifting of the suppression that it once caused.
        seen = Observation.objects.using(using).filter(
            intent_id__in=[new.intent_id for new, _ in suppressing]
        )
        repeats = set(seen.values_list("intent_id", "key"))
        written = _write(using, changes)
        suppressions.suppress_for_evidence(
            using,
            [
                (new.intent_id, reason, f"{new.provider} {new.source} {new.status}".strip(), new.observed_at)
                for new, reason in suppressing
                if new.intent_id in written and (new.intent_id, new.key) not in repeats
            ],
        )
        return written


def amend(using: str, ids: Collection[int], decide: Callable[[Snapshot], Change | None]) -> list[Change]:
    """Lock the intents, decide on each and write. For callers that can wait and must not lose a race."""
    with transaction(using):
        changes = [change for intent in lock_snapshots(using, ids) if (change := decide(intent))]
        write(using, changes)
    return changes


def _write(using: str, changes: Sequence[Change]) -> set[int]:
    attempts = [change.attempt for change in changes if change.attempt]
    observations = [observation for change in changes for observation in change.observations]
    params = {
        "progress": as_json([change.progress for change in changes]),
        "attempts": as_json(attempts),
        "observations": as_json(observations),
    }
    [(written,)] = fetch_prepared(using, _statement(using, bool(attempts), bool(observations)), params)
    return set(msgspec.json.decode(written))


def _read_columns(using: str, model: type[Model], shape: type[msgspec.Struct]) -> dict[str, str]:
    """For each field of the struct, the SQL that reads it from the JSON array `given`."""
    fields = {field.column: field for field in model._meta.local_concrete_fields}
    return {
        name: f"(given->>{index})"
        + (
            ""
            if isinstance(fields[name], CharField | TextField)
            else f"::{fields[name].db_type(connections[using])}"
        )
        for index, name in enumerate(shape.__struct_fields__)
    }


@cache
def _statement(using: str, has_attempts: bool, has_observations: bool) -> str:
    def append(name: str, model: type[Model], shape: type[msgspec.Struct], conflict: str = "") -> str:
        columns = _read_columns(using, model, shape)
        return f""", {name} AS (
            INSERT INTO {model._meta.db_table} ({", ".join(columns)})
            SELECT {", ".join(columns.values())} FROM jsonb_array_elements(%({name})s::jsonb) AS given
            WHERE ({columns["intent_id"]} IN (SELECT id FROM written)) IS TRUE {conflict})"""

    attempts = append("attempts", Attempt, NewAttempt)
    observations = append("observations", Observation, NewObservation, "ON CONFLICT DO NOTHING")
    columns = _read_columns(using, Intent, Progress)
    intent_id, revision = columns.pop("id"), columns.pop("revision")
    return f"""
        WITH written AS (
            UPDATE notifications_intent intent
            SET revision = revision + 1, ({", ".join(columns)}) = ({", ".join(columns.values())})
            FROM jsonb_array_elements(%(progress)s::jsonb) AS given, LATERAL (
                SELECT ctid FROM notifications_intent WHERE id = {intent_id} AND revision = {revision}
                FOR NO KEY UPDATE SKIP LOCKED) AS locked
            WHERE intent.ctid = locked.ctid
            RETURNING id)
        {attempts if has_attempts else ""}
        {observations if has_observations else ""}
        SELECT coalesce(json_agg(id), '[]')::text FROM written
    """
