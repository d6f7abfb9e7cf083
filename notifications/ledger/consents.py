"""Writing consents and preferences."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from notifications.addresses import match_key
from notifications.ledger.digests import address_digest, digest_sql
from notifications.ledger.sql import as_json, fetch
from notifications.ledger.suppressions import RECIPIENT, STILL_UNLIFTED, Stored
from notifications.models import Consent, Preference
from notifications.states import Purpose


class NewConsent(NamedTuple):
    recipient_id: str
    channel: str
    address: str  # normalised
    purpose: str
    source: str
    given_at: datetime


# An opt-in counts only if it is newer than the refusal that it would undo, so importing an old list
# brings nobody back.
_RECORD = f"""
    WITH digested AS MATERIALIZED (
        SELECT recipient_id, channel, {digest_sql("address")} AS address_digest, purpose, source,
            least(given_at, %(now)s) AS given_at
        FROM json_to_recordset(%(rows)s::json) AS given(
            recipient_id text, channel text, address text, purpose text, source text, given_at timestamptz)
    ), judged AS MATERIALIZED (
        SELECT * FROM digested, LATERAL (
            SELECT bool_or(withdrawn_at > digested.given_at) IS TRUE AS outdated,
                max(id) FILTER (WHERE withdrawn_at IS NULL) AS standing_id
            FROM notifications_consent
            WHERE address_digest = digested.address_digest AND purpose = digested.purpose) AS history
    ), news AS MATERIALIZED (
        SELECT DISTINCT ON (address_digest, purpose) * FROM judged WHERE NOT outdated
        ORDER BY address_digest, purpose, given_at DESC
    ), undone AS (
        SELECT id AS undone_id, max(given_at) AS undone_at, bool_or(purpose = 'marketing') AS wants_marketing
        FROM news, LATERAL (
            SELECT id FROM notifications_suppression
            WHERE address_digest = news.address_digest AND lifted_at IS NULL
                AND greatest(created_at, repeated_at) <= given_at
                AND (reason = 'stop' OR reason IN ('unsubscribe', 'complaint') AND purpose = 'marketing')
            OFFSET 0) AS refusals
        GROUP BY id
    ), lifted AS (
        UPDATE notifications_suppression
        SET lifted_at = undone_at, lifted_by = '{RECIPIENT}', lift_reason = 'new consent'
        FROM undone WHERE id = undone_id AND {STILL_UNLIFTED}
        RETURNING *
    ), narrowed AS (
        -- Agreeing to order alerts after a STOP says nothing about marketing.
        INSERT INTO notifications_suppression (
            channel, address, address_digest, reason, evidence, intent_id, created_at, repeated_at,
            created_by)
        SELECT channel, address, address_digest, 'unsubscribe', evidence, intent_id, created_at, repeated_at,
            created_by
        FROM lifted WHERE NOT wants_marketing
        ON CONFLICT (address_digest, reason) WHERE lifted_at IS NULL
        DO UPDATE SET repeated_at = greatest(
            notifications_suppression.repeated_at, excluded.created_at, excluded.repeated_at)
    ), repeated AS (
        UPDATE notifications_consent standing SET repeated_at = news.given_at FROM news
        WHERE id = standing_id AND news.given_at > greatest(standing.given_at, repeated_at)
    ), added AS (
        INSERT INTO notifications_consent (recipient_id, channel, address_digest, purpose, source, given_at)
        SELECT recipient_id, channel, address_digest, purpose, source, given_at
        FROM news WHERE standing_id IS NULL
        ON CONFLICT (address_digest, purpose) WHERE withdrawn_at IS NULL DO NOTHING
        RETURNING 1)
    SELECT (SELECT count(*) FROM added), (SELECT count(*) FROM judged WHERE outdated)
"""


def record(using: str, rows: Iterable[NewConsent], now: datetime) -> Stored:
    """Add those that are not already in force. It may run in the caller's own transaction."""
    given = as_json([{**row._asdict(), "address": match_key(row.address)} for row in rows])
    return Stored(*fetch(using, _RECORD, {"rows": given, "now": now})[0])


def withdraw(
    using: str,
    recipient_id: str,
    address: str | None,
    channel: str,
    purpose: str | None,
    source: str,
    now: datetime,
) -> int:
    """Withdraw the recipient's consents on that channel, and those of the address whoever gave them."""
    in_force = Consent.objects.using(using).filter(channel=channel, withdrawn_at__isnull=True)
    if purpose:
        in_force = in_force.filter(purpose=purpose)
    theirs = in_force.filter(recipient_id=recipient_id)
    if address:
        at_address = in_force.filter(address_digest=address_digest(address))
        theirs |= at_address
        # A refusal with nothing to withdraw is recorded too, or importing an older opt-in would undo it.
        unrecorded = {purpose} if purpose else set(map(str, Purpose))
        unrecorded -= set(at_address.values_list("purpose", flat=True))
        whose = {"recipient_id": recipient_id, "channel": channel, "address_digest": address_digest(address)}
        Consent.objects.using(using).bulk_create(
            Consent(purpose=refused, given_at=now, withdrawn_at=now, withdrawal_source=source, **whose)
            for refused in sorted(unrecorded)
        )
    return theirs.update(withdrawn_at=now, withdrawal_source=source)


def set_preference(
    using: str, recipient_id: str, type_name: str, channel: str, wanted: bool, now: datetime
) -> None:
    Preference.objects.using(using).bulk_create(
        [
            Preference(
                recipient_id=recipient_id, type=type_name, channel=channel, wanted=wanted, changed_at=now
            )
        ],
        update_conflicts=True,
        unique_fields=["recipient_id", "type", "channel"],
        update_fields=["wanted", "changed_at"],
    )
