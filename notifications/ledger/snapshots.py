"""Reading intents as plain values, for the transitions to work on."""

from collections.abc import Collection
from datetime import datetime
from typing import Any

import msgspec

from notifications.ledger.sql import as_json, fetch_by_index, fetch_prepared
from notifications.policy.progress import Progress
from notifications.states import SuppressionReason


class Snapshot(msgspec.Struct, array_like=True, gc=False):
    progress: Progress
    type: str
    version: int
    channel: str
    event_key: str | None
    batch: str
    recipient_id: str
    token: str
    erased_at: datetime | None

    def reference(self, submission: int) -> str:
        return f"{self.token}-{submission}" if submission else self.token


class Sendable(Snapshot):
    """A snapshot with all that permission and rendering need."""

    urgent: bool
    destination: str
    name: str
    locale: str
    timezone: str
    context: dict[str, Any] | None
    template_hash: str
    sender: str
    site_url: str
    purpose: str
    region: str
    created_at: datetime
    expires_at: datetime | None
    suppressions: list[SuppressionReason]
    consented: bool
    declined: bool


def split_reference(reference: str) -> tuple[str, int]:
    """The token and submission that `Snapshot.reference` joined."""
    token, _, submission = reference.partition("-")
    return token, int(submission) if submission.isdecimal() and len(submission) < 5 else 0


_DERIVED = {
    "progress": f"json_build_array({', '.join(f'intent.{name}' for name in Progress.__struct_fields__)})",
    "event_key": "(SELECT key FROM notifications_event WHERE id = frozen.event_id)",
    "suppressions": """ARRAY(
        SELECT reason FROM notifications_suppression
        WHERE address_digest = frozen.address_digest AND lifted_at IS NULL
            AND (expires_at IS NULL OR expires_at > %(now)s) ORDER BY reason)""",
    "consented": """(channel = 'sms' OR purpose = 'marketing') AND coalesce((
        SELECT true FROM notifications_consent
        WHERE address_digest = frozen.address_digest AND purpose = frozen.purpose AND withdrawn_at IS NULL
    ), false)""",
    "declined": """coalesce((
        SELECT NOT wanted FROM notifications_preference
        WHERE recipient_id = frozen.recipient_id AND type = intent.type AND channel = intent.channel
    ), false)""",
}


def _select(shape: type[Snapshot]) -> str:
    columns = ", ".join(_DERIVED.get(name, name) for name in shape.__struct_fields__)
    return f"""
        SELECT coalesce(json_agg(json_build_array({columns})), '[]')::text
        FROM (SELECT value::bigint AS wanted_id FROM json_array_elements_text(%(ids)s::json)) AS wanted,
            LATERAL (SELECT * FROM notifications_intent WHERE id = wanted_id LIMIT 1) AS intent,
            LATERAL (SELECT * FROM notifications_frozeninputs WHERE id = wanted_id LIMIT 1) AS frozen
    """


_SNAPSHOTS = _select(Snapshot)
_LOCK = """
    SELECT count(*) FROM json_array_elements_text(%(ids)s::json) AS wanted,
        LATERAL (SELECT FROM notifications_intent WHERE id = wanted::bigint FOR NO KEY UPDATE) AS locked
"""
_SENDABLES = _select(Sendable)
_decode_snapshots = msgspec.json.Decoder(list[Snapshot]).decode
_decode_sendables = msgspec.json.Decoder(list[Sendable]).decode


def load_snapshots(using: str, ids: Collection[int]) -> list[Snapshot]:
    return _decode_snapshots(fetch_prepared(using, _SNAPSHOTS, {"ids": as_json(list(ids))})[0][0])


def lock_snapshots(using: str, ids: Collection[int]) -> list[Snapshot]:
    """Inside `sql.transaction`. Every caller locks in id order, so none can deadlock with another."""
    fetch_by_index(using, _LOCK, {"ids": as_json(sorted(set(ids)))})
    # A second statement, so that after a wait it also sees what the lock's holder did to the frozen inputs.
    return load_snapshots(using, sorted(set(ids)))


def load_sendables(using: str, ids: Collection[int], now: datetime) -> list[Sendable]:
    return _decode_sendables(fetch_prepared(using, _SENDABLES, {"ids": as_json(list(ids)), "now": now})[0][0])
