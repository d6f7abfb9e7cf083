"""What all workers share about a provider account: its quota and its circuit breaker. And heartbeats."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from django.db.models import Q, QuerySet
from django.db.models.functions import Coalesce, Greatest

from notifications.ledger.sql import fetch_by_index
from notifications.models import Heartbeat, ProviderHealth

Quota = Literal["next_send_at", "next_lookup_at"]

# The quota is a row of evenly spaced turns. It runs on the database's clock, which all hosts share.
_RESERVE = """
    WITH turns AS MATERIALIZED (
        SELECT now, greatest(extract(epoch FROM {quota} - now)::float8, %(lead)s) AS first
        FROM (SELECT {quota} FROM notifications_providerhealth WHERE name = %(name)s FOR UPDATE) AS locked,
            LATERAL (SELECT clock_timestamp() AS now, locked.{quota} AS read_first OFFSET 0) AS clock
    ), granted AS (
        SELECT *, least(%(wanted)s, ceil((%(horizon)s - first) / %(spacing)s))::int AS count FROM turns)
    UPDATE notifications_providerhealth SET {quota} = now + make_interval(secs => first + count * %(spacing)s)
    FROM granted WHERE name = %(name)s AND count > 0
    RETURNING first, count, set_config('synchronous_commit', 'off', true)
"""


def reserve_turns(
    using: str, name: str, quota: Quota, wanted: int, *, spacing: float, lead: float, horizon: float
) -> list[float]:
    """Take free turns between `lead` and `horizon` seconds from now, and return the wait for each."""
    params = {"name": name, "wanted": wanted, "spacing": spacing, "lead": lead, "horizon": horizon}
    rows = fetch_by_index(using, _RESERVE.format(quota=quota), params)
    return [first + turn * spacing for first, count, _ in rows for turn in range(count)]


def read_health(using: str, names: Iterable[str]) -> dict[str, ProviderHealth]:
    known = ProviderHealth.objects.using(using).in_bulk()
    missing = {name: ProviderHealth(name=name) for name in names if name not in known}
    ProviderHealth.objects.using(using).bulk_create(missing.values(), ignore_conflicts=True)
    return known | missing


def _account(using: str, name: str) -> QuerySet[ProviderHealth]:
    return ProviderHealth.objects.using(using).filter(name=name)


def block(using: str, name: str, until: datetime) -> None:
    """The provider asked us to wait."""
    _account(using, name).update(blocked_until=Greatest("blocked_until", until))


def trip(
    using: str, name: str, cause: str, *, failing_since: datetime, now: datetime, until: datetime
) -> bool:
    """Open the breaker, unless some worker got a message through since the failures began."""
    silent = _account(using, name).filter(Q(accepted_at__isnull=True) | Q(accepted_at__lt=failing_since))
    return bool(
        silent.update(
            tripped_at=Coalesce("tripped_at", now),
            cause=cause,
            blocked_until=Greatest("blocked_until", until),
        )
    )


def win_probe(using: str, name: str, now: datetime, until: datetime) -> bool:
    return bool(_account(using, name).filter(blocked_until__lte=now).update(blocked_until=until))


def note_acceptance(using: str, name: str, now: datetime) -> None:
    _account(using, name).update(accepted_at=now)


def recover(using: str, name: str, *, sent_at: datetime, ramp_until: datetime) -> bool:
    """Close the breaker, if a message sent after it opened was accepted."""
    tripped = _account(using, name).filter(tripped_at__lte=sent_at)
    return bool(tripped.update(tripped_at=None, blocked_until=None, cause="", ramp_until=ramp_until))


def record_heartbeat(using: str, name: str, now: datetime) -> None:
    Heartbeat.objects.using(using).bulk_create(
        [Heartbeat(name=name, seen_at=now)],
        update_conflicts=True,
        unique_fields=["name"],
        update_fields=["seen_at"],
    )
