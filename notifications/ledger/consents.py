"""Writing consents and preferences."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from notifications.addresses import match_key
from notifications.ledger.digests import address_digest, digest_sql
from notifications.ledger.sql import as_json, fetch
from notifications.models import Consent, Preference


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
    WITH given AS MATERIALIZED (
        SELECT *, {digest_sql("address")} AS address_digest
        FROM json_to_recordset(%(rows)s::json) AS given(
            recipient_id text, channel text, address text, purpose text, source text, given_at timestamptz)
    ), lifted AS (
        UPDATE notifications_suppression
        SET lifted_at = %(now)s, lifted_by = 'recipient', lift_reason = 'new consent'
        WHERE id = ANY(ARRAY(
            SELECT undone.id FROM given, LATERAL (
                SELECT id FROM notifications_suppression
                WHERE address_digest = given.address_digest AND lifted_at IS NULL AND created_at < given_at
                    AND (reason = 'stop' OR reason IN ('unsubscribe', 'complaint') AND purpose = 'marketing')
                OFFSET 0) AS undone))
    ), added AS (
        INSERT INTO notifications_consent (recipient_id, channel, address_digest, purpose, source, given_at)
        SELECT recipient_id, channel, address_digest, purpose, source, given_at FROM given
        WHERE given_at > coalesce((
            SELECT max(withdrawn_at) FROM notifications_consent
            WHERE address_digest = given.address_digest AND purpose = given.purpose), '-infinity')
        ORDER BY address_digest, purpose
        ON CONFLICT (address_digest, purpose) WHERE withdrawn_at IS NULL DO NOTHING
        RETURNING 1)
    SELECT count(*) FROM added
"""


def record(using: str, rows: Iterable[NewConsent], now: datetime) -> int:
    """Add those that are not already in force, and return how many that was."""
    given = as_json([{**row._asdict(), "address": match_key(row.address)} for row in rows])
    return int(fetch(using, _RECORD, {"rows": given, "now": now})[0][0])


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
        theirs |= in_force.filter(address_digest=address_digest(address))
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
