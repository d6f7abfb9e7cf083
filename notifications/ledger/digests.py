"""Keyed digests. They let deduplication and suppression outlive the text that they stand for."""

import secrets

from django.db.models import UUIDField
from django.db.models.expressions import RawSQL

from notifications.addresses import match_key
from notifications.models import DigestKey


def digest_sql(text: str) -> str:
    """The SQL for the digest of a text expression. Stored digests depend on it, so it can never change."""
    key = "(SELECT secret FROM notifications_digestkey WHERE id)"
    return f"encode(substr(sha256({key} || convert_to({text}, 'UTF8')), 1, 16), 'hex')::uuid"


def address_digest(normalised: str) -> RawSQL:
    """An expression to filter on or to store."""
    return RawSQL(digest_sql("%s"), [match_key(normalised)], output_field=UUIDField())


def ensure_key(using: str) -> None:
    DigestKey.objects.using(using).get_or_create(id=True, defaults={"secret": secrets.token_bytes(32)})
