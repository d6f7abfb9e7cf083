"""Creating, recognising and revoking the tokens of the HTTP API."""

import re
import secrets
from collections.abc import Collection

from django.db import transaction
from django.utils import timezone

from notifications.catalog import get_type
from notifications.conf import settings
from notifications.exceptions import ActionRefused
from notifications.ledger import tokens
from notifications.ledger.audit import Staff, audit
from notifications.models.tokens import ApiToken, Scope
from notifications.text import one_line

DEFAULT_RATE = 6000  # requests a minute
HIGHEST_RATE = 1_000_000

# The secret names its region, so that a request never waits for another region's database.
_SECRET = re.compile(r"ntf_([a-z0-9_-]{1,40})_[0-9a-f]{64}")


def create_token(
    using: str,
    staff: Staff,
    name: str,
    scopes: Collection[str],
    *,
    types: Collection[str] = (),
    requests_per_minute: int = DEFAULT_RATE,
) -> tuple[ApiToken, str]:
    """The token, and its secret, which cannot be had again."""
    if not (name := one_line(name, 100)):
        raise ActionRefused("Name the token after the service that will use it.")
    if not scopes or not set(scopes) <= set(Scope.values):
        raise ActionRefused(f"Give one or more of these scopes: {', '.join(Scope.values)}.")
    if types and Scope.PRIVACY in scopes:
        raise ActionRefused("Erasure and export reach every type, so the privacy scope cannot have types.")
    if not 1 <= requests_per_minute <= HIGHEST_RATE:
        raise ActionRefused(f"The rate must be from 1 to {HIGHEST_RATE:,} requests a minute.")
    terms = {
        "name": name,
        "scopes": [scope for scope in Scope.values if scope in scopes],
        "types": sorted({get_type(type_name).name for type_name in types}),
        "requests_per_minute": requests_per_minute,
    }
    secret = f"ntf_{settings().region_of(using)}_{secrets.token_hex(32)}"
    with transaction.atomic(using):
        token = tokens.add_token(using, secret, created_at=timezone.now(), **terms)
        audit(using, staff, "create_token", intent_id=None, token=token.pk, **terms)
    return token, secret


def revoke_token(using: str, staff: Staff, token_id: int) -> None:
    with transaction.atomic(using):
        if not tokens.revoke_if_live(using, token_id, timezone.now()):
            raise ActionRefused(f"No token in force has the id {token_id}. See `notifications tokens list`.")
        audit(using, staff, "revoke_token", token=token_id)


def recognise(secret: str) -> tuple[str, ApiToken] | None:
    """The database and the token in force that this secret stands for."""
    if named := _SECRET.fullmatch(secret):
        for region, place in settings().regions.items():
            if settings().belongs_to(named[1], region) and (
                token := tokens.live_token(place.database, secret)
            ):
                return place.database, token
    return None
