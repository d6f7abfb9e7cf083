"""Writing suppressions."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from notifications.addresses import match_key
from notifications.ledger.digests import address_digest, digest_sql
from notifications.ledger.sql import as_json, fetch, transaction
from notifications.models import Intent, Suppression
from notifications.policy import classifier
from notifications.states import Cause, State, SuppressionReason

SYSTEM = "notifications"


class NewSuppression(NamedTuple):
    channel: str
    address: str  # normalised
    reason: SuppressionReason
    evidence: str
    created_at: datetime
    expires_at: datetime | None = None
    intent_id: int | None = None  # its digest is used, which still works once its address is erased


_GIVEN = f"""
    SELECT DISTINCT ON (address_digest, reason) * FROM (
        SELECT given.*, coalesce(
            (SELECT address_digest FROM notifications_frozeninputs WHERE id = intent_id),
            {digest_sql("match_key")}) AS address_digest
        FROM json_to_recordset(%(rows)s::json) AS given(
            channel text, address text, match_key text, reason text, evidence text, created_at timestamptz,
            expires_at timestamptz, intent_id bigint)
    ) AS digested ORDER BY address_digest, reason, expires_at DESC
"""
# A row that ends sooner than the new one gives way to it, and stays as history.
_LIFT_SHORTER = f"""
    UPDATE notifications_suppression SET lifted_at = least(expires_at, %(now)s), lifted_by = '{SYSTEM}',
        lift_reason = CASE WHEN expires_at <= %(now)s THEN 'expired' ELSE 'extended' END
    WHERE id = ANY(ARRAY(
        SELECT (
            SELECT id FROM notifications_suppression
            WHERE address_digest = given.address_digest AND reason = given.reason AND lifted_at IS NULL
                AND expires_at < coalesce(given.expires_at, 'infinity'))
        FROM ({_GIVEN}) AS given))
"""
_INSERT = f"""
    WITH added AS (
        INSERT INTO notifications_suppression (
            channel, address, address_digest, reason, evidence, intent_id, created_at, created_by,
            expires_at)
        SELECT channel, address, address_digest, reason, evidence, intent_id, created_at, %(actor)s,
            expires_at
        FROM ({_GIVEN}) AS given
        ON CONFLICT (address_digest, reason) WHERE lifted_at IS NULL DO NOTHING
        RETURNING 1)
    SELECT count(*) FROM added
"""


def suppress(using: str, rows: Iterable[NewSuppression], *, actor: str, now: datetime) -> int:
    """Add those that are not already in force, and return how many that was."""
    given = as_json([{**row._asdict(), "match_key": match_key(row.address)} for row in rows])
    params = {"rows": given, "actor": actor, "now": now}
    with transaction(using):
        fetch(using, _LIFT_SHORTER, params)
        return int(fetch(using, _INSERT, params)[0][0])


def in_force(using: str, now: datetime) -> QuerySet[Suppression]:
    unexpired = Q(expires_at__isnull=True) | Q(expires_at__gt=now)
    return Suppression.objects.using(using).filter(unexpired, lifted_at__isnull=True)


def in_force_for(using: str, address: str, now: datetime) -> QuerySet[Suppression]:
    return in_force(using, now).filter(address_digest=address_digest(address))


def lift(suppressions: QuerySet[Suppression], *, actor: str, reason: str, now: datetime) -> int:
    return suppressions.filter(lifted_at__isnull=True).update(
        lifted_at=now, lifted_by=actor, lift_reason=reason
    )


def suppress_for_evidence(
    using: str, findings: Sequence[tuple[int, SuppressionReason, str, datetime]]
) -> None:
    """Suppress the addresses of intents that just bounced, opted out or drew a complaint."""
    if not findings:
        return
    intents = Intent.objects.using(using).only("channel", "destination", "address_digest")
    by_id = {intent.pk: intent for intent in intents.filter(pk__in=[finding[0] for finding in findings])}
    rows = []
    for intent_id, reason, evidence, at in findings:
        intent, expires_at = by_id[intent_id], None
        if reason is SuppressionReason.SOFT_BOUNCES:
            if not _keeps_failing(using, intent, at):
                continue
            expires_at = at + classifier.SOFT_SUPPRESSION_LASTS
        if intent.address_digest:
            rows.append(
                NewSuppression(
                    intent.channel, intent.destination, reason, evidence, at, expires_at, intent_id
                )
            )
    suppress(using, rows, actor=SYSTEM, now=findings[-1][3])


def _keeps_failing(using: str, intent: Intent, now: datetime) -> bool:
    latest = (
        Intent.objects.using(using)
        .filter(address_digest=intent.address_digest, finished_at__gt=now - classifier.SOFT_FAILURE_WINDOW)
        .filter(attempts__gt=0)
        .order_by("-finished_at")
        .values_list("state", "reason")[: classifier.SOFT_FAILURES_TO_SUPPRESS]
    )
    return list(latest) == [(State.FAILED, Cause.UNREACHABLE)] * classifier.SOFT_FAILURES_TO_SUPPRESS
