"""Remembering which inbound texts have been acted on."""

from datetime import datetime

from notifications.ledger.sql import fetch

_CLAIM = """
    INSERT INTO notifications_keyword (provider, provider_id, received_at)
    VALUES (%(provider)s, %(provider_id)s, %(now)s) ON CONFLICT DO NOTHING RETURNING 1
"""


def claim(using: str, provider: str, provider_id: str, now: datetime) -> bool:
    """True for the first caller only. Call it in the transaction that acts on the text."""
    return bool(fetch(using, _CLAIM, {"provider": provider, "provider_id": provider_id, "now": now}))
