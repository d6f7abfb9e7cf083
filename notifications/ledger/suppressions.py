"""Writing suppressions."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from django.db.models import Q, QuerySet

from notifications.addresses import match_key
from notifications.ledger.digests import address_digest, digest_sql
from notifications.ledger.sql import as_json, fetch_by_index
from notifications.models import Intent, Suppression
from notifications.policy import classifier
from notifications.states import MARKETING_ONLY, RECIPIENTS_CHOICE, Cause, State, SuppressionReason

SYSTEM = "notifications"
RECIPIENT = "recipient"


class NewSuppression(NamedTuple):
    channel: str
    address: str  # normalised
    reason: SuppressionReason
    evidence: str
    created_at: datetime
    expires_at: datetime | None = None
    intent_id: int | None = None  # its digest is used, which still works once its address is erased
    as_of: datetime | None = None  # when the evidence held, if that was before `created_at`


class Stored(NamedTuple):
    added: int
    outdated: int  # expired, or older than a lift or a consent


# Said plainly, it tempts a planner with stale statistics to read the whole partial index instead of one id.
STILL_UNLIFTED = "num_nulls(lifted_at) = 1"
_CHOICES = ", ".join(f"'{reason}'" for reason in sorted(RECIPIENTS_CHOICE))
_SUPPRESS = f"""
    WITH digested AS MATERIALIZED (
        SELECT given.*, coalesce(
            (SELECT address_digest FROM notifications_frozeninputs WHERE id = intent_id),
            {digest_sql("match_key")}) AS address_digest
        FROM json_to_recordset(%(rows)s::json) AS given(
            channel text, address text, match_key text, reason text, evidence text, created_at timestamptz,
            expires_at timestamptz, intent_id bigint, as_of timestamptz)
    ), given AS (
        SELECT channel, address, address_digest, evidence, intent_id, created_at, expires_at,
            coalesce(as_of, created_at) AS as_of, wants_marketing,
            -- Agreeing to order alerts after a STOP says nothing about marketing.
            CASE WHEN reason = 'stop' AND wants_alerts THEN 'unsubscribe' ELSE reason END AS reason
        FROM digested, LATERAL (
            SELECT bool_or(purpose = 'marketing') AS wants_marketing,
                bool_or(purpose = 'transactional') AS wants_alerts
            FROM notifications_consent
            WHERE digested.reason IN ({_CHOICES}) AND address_digest = digested.address_digest
                AND withdrawn_at IS NULL AND greatest(given_at, repeated_at) > created_at) AS newer
    ), judged AS MATERIALIZED (
        SELECT given.*, standing_id,
            (wants_marketing OR lifted_since OR expires_at <= %(now)s) IS TRUE AS outdated,
            (standing_until < coalesce(expires_at, 'infinity')) IS TRUE AS outlasts
        FROM given, LATERAL (
            SELECT bool_or(lifted_at > as_of AND lifted_by <> '{SYSTEM}') AS lifted_since,
                max(id) FILTER (WHERE lifted_at IS NULL) AS standing_id,
                max(expires_at) FILTER (WHERE lifted_at IS NULL) AS standing_until
            FROM notifications_suppression
            WHERE address_digest = given.address_digest AND reason = given.reason) AS history
    ), news AS MATERIALIZED (
        SELECT DISTINCT ON (address_digest, reason) * FROM judged WHERE NOT outdated
        ORDER BY address_digest, reason, expires_at DESC, as_of DESC
    ), repeated AS (
        UPDATE notifications_suppression standing SET repeated_at = as_of FROM news
        WHERE id = standing_id AND NOT outlasts AND as_of > greatest(standing.created_at, repeated_at)
    ), replaced AS (
        -- A row that ends sooner than the new one gives way to it, and stays as history.
        UPDATE notifications_suppression SET lifted_at = least(expires_at, %(now)s), lifted_by = '{SYSTEM}',
            lift_reason = CASE WHEN expires_at <= %(now)s THEN 'expired' ELSE 'extended' END
        WHERE id = ANY(ARRAY(SELECT standing_id FROM news WHERE outlasts)) AND {STILL_UNLIFTED}
        RETURNING id
    ), added AS (
        INSERT INTO notifications_suppression (
            channel, address, address_digest, reason, evidence, intent_id, created_at, created_by,
            expires_at)
        SELECT channel, address, address_digest, reason, evidence, intent_id, created_at, %(actor)s,
            expires_at
        FROM news WHERE standing_id IS NULL OR standing_id IN (SELECT id FROM replaced)
        ON CONFLICT (address_digest, reason) WHERE lifted_at IS NULL DO NOTHING
        RETURNING 1)
    SELECT (SELECT count(*) FROM added), (SELECT count(*) FROM judged WHERE outdated)
"""


def suppress(using: str, rows: Iterable[NewSuppression], *, actor: str, now: datetime) -> Stored:
    """Add those that are not already in force. Older news never undoes a lift or a consent."""
    given = as_json([{**row._asdict(), "match_key": match_key(row.address)} for row in rows])
    return Stored(*fetch_by_index(using, _SUPPRESS, {"rows": given, "actor": actor, "now": now})[0])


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
    intents = Intent.objects.using(using).only(
        "channel", "destination", "address_digest", "opened_at", "sender"
    )
    by_id = {intent.pk: intent for intent in intents.filter(pk__in=[finding[0] for finding in findings])}
    rows = []
    for intent_id, reason, evidence, at in findings:
        intent, expires_at = by_id[intent_id], None
        if reason is SuppressionReason.SOFT_BOUNCES:
            if not _keeps_failing(using, intent, at):
                continue
            expires_at = at + classifier.SOFT_SUPPRESSION_LASTS
        if reason is SuppressionReason.STOP and intent.sender:
            evidence = f"{evidence}, sender {intent.sender}"
        if intent.address_digest:
            # A refusal describes the address as it was at the send. A complaint is made when it is made.
            as_of = None if reason in MARKETING_ONLY else intent.opened_at
            rows.append(
                NewSuppression(
                    intent.channel, intent.destination, reason, evidence, at, expires_at, intent_id, as_of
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
