"""What all workers share about a provider account: its quota and its circuit breaker. And heartbeats."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Literal

from django.db.models import Q, QuerySet
from django.db.models.functions import Greatest

from notifications.ledger.sql import fetch_by_index
from notifications.models import Heartbeat, Intent, ProviderHealth
from notifications.policy.breaker import STALLED
from notifications.states import State

Quota = Literal["next_send_at", "next_lookup_at"]
AWAITING_SAMPLE = 5000

# The quota is a row of evenly spaced turns. It runs on the database's clock, which all hosts share.
_RESERVE = """
    WITH turns AS MATERIALIZED (
        SELECT now, greatest(extract(epoch FROM {quota} - now)::float8, %(lead)s) AS first
        FROM (SELECT greatest({quota}, blocked_until) AS {quota} FROM notifications_providerhealth
              WHERE name = %(name)s FOR UPDATE) AS locked,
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


def advance(using: str, name: str, moments: Mapping[str, datetime]) -> None:
    """Move those columns forward. A worker with older news moves nothing back."""
    _account(using, name).update(**{column: Greatest(column, at) for column, at in moments.items()})


def trip(
    using: str, name: str, cause: str, *, failing_since: datetime, now: datetime, probe_at: datetime
) -> bool:
    """Open the breaker, unless some worker got a message through since the failures began."""
    silent = _account(using, name).filter(Q(accepted_at__isnull=True) | Q(accepted_at__lt=failing_since))
    not_yet = silent.filter(Q(tripped_at__isnull=True) | Q(cause=STALLED))
    return bool(not_yet.update(tripped_at=now, cause=cause, next_probe_at=probe_at))


def trip_as_stalled(using: str, name: str, *, now: datetime, probe_at: datetime) -> bool:
    closed = _account(using, name).filter(tripped_at__isnull=True)
    return bool(closed.update(tripped_at=now, cause=STALLED, next_probe_at=probe_at))


def win_probe(using: str, name: str, now: datetime, next_at: datetime) -> bool:
    return bool(_account(using, name).filter(next_probe_at__lte=now).update(next_probe_at=next_at))


def recover(using: str, name: str, cause: str, *, sent_at: datetime, ramp_until: datetime) -> bool:
    """Close the breaker, if the message that speaks against that cause was sent after it opened."""
    tripped = _account(using, name).filter(cause=cause, tripped_at__lte=sent_at)
    return bool(
        tripped.update(
            tripped_at=None, cause="", next_probe_at=None, awaiting_since=None, ramp_until=ramp_until
        )
    )


def count_awaiting(using: str, name: str, sent_after: datetime | None) -> int:
    """How many different addresses await a receipt from it, among the newest submitted intents."""
    intents = Intent.objects.using(using)
    newest = intents.filter(state=State.SUBMITTED).order_by("-inputs_id").values("pk")[:AWAITING_SAMPLE]
    awaiting = intents.filter(pk__in=newest, provider=name, finished_at__isnull=True)
    if sent_after:
        awaiting = awaiting.filter(opened_at__gt=sent_after)
    return awaiting.values("address_digest").distinct().count()


def set_awaiting(using: str, name: str, since: datetime | None) -> None:
    _account(using, name).update(awaiting_since=since)


def record_heartbeat(using: str, name: str, now: datetime) -> None:
    Heartbeat.objects.using(using).bulk_create(
        [Heartbeat(name=name, seen_at=now)],
        update_conflicts=True,
        unique_fields=["name"],
        update_fields=["seen_at"],
    )
