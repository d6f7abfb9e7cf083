"""API tokens, and the request counts that all web workers share."""

from datetime import datetime
from hashlib import sha256
from typing import Any

from notifications.ledger.sql import fetch
from notifications.models import ApiToken

# `greatest` keeps a host with a slow clock from reopening a minute that is spent.
_COUNT_REQUEST = """
UPDATE notifications_apitoken
SET requests = CASE WHEN last_used_at >= %(minute)s THEN requests + 1 ELSE 1 END,
    last_used_at = greatest(last_used_at, %(now)s)
WHERE id = %(id)s AND (requests < requests_per_minute OR last_used_at < %(minute)s)
RETURNING id
"""


def add_token(using: str, secret: str, **columns: Any) -> ApiToken:
    return ApiToken.objects.using(using).create(digest=_digest(secret), **columns)


def live_token(using: str, secret: str) -> ApiToken | None:
    return ApiToken.objects.using(using).filter(digest=_digest(secret), revoked_at=None).first()


def revoke_if_live(using: str, token_id: int, now: datetime) -> bool:
    return bool(ApiToken.objects.using(using).filter(pk=token_id, revoked_at=None).update(revoked_at=now))


def count_request_if_within_rate(using: str, token_id: int, now: datetime) -> bool:
    minute = now.replace(second=0, microsecond=0)
    return bool(fetch(using, _COUNT_REQUEST, {"id": token_id, "now": now, "minute": minute}))


def _digest(secret: str) -> str:
    # 256 random bits cannot be guessed, so a slow password hash would add nothing.
    return sha256(secret.encode()).hexdigest()
