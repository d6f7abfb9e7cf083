"""Folding the trigger's deltas into totals, and reading both as one."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import F, Sum

from notifications.ledger.sql import fetch
from notifications.models import Tally, TallyDelta
from notifications.models.tallies import DIMENSIONS, MEASURES

ALL_TIME = datetime(1970, 1, 1, tzinfo=UTC)
PERIOD = timedelta(minutes=5)
PERIODS_KEPT_FOR = timedelta(hours=48)

_DIMENSIONS = ", ".join(DIMENSIONS)
_PERIODS = "unnest(ARRAY[%(all_time)s, date_bin(%(period)s, at, %(all_time)s)]) AS period"
_FOLD = f"""
    WITH deltas AS (
        DELETE FROM notifications_tallydelta
        WHERE ctid = ANY(ARRAY(SELECT ctid FROM notifications_tallydelta LIMIT 50000 FOR UPDATE SKIP LOCKED))
        RETURNING *)
    INSERT INTO notifications_tally AS tally (period, {_DIMENSIONS}, {", ".join(MEASURES)})
    SELECT period, {_DIMENSIONS}, {", ".join(f"sum({name})" for name in MEASURES)}
    FROM deltas, {_PERIODS}
    GROUP BY period, {_DIMENSIONS} ORDER BY period, {_DIMENSIONS}
    ON CONFLICT (period, {_DIMENSIONS}) DO UPDATE
    SET {", ".join(f"{name} = tally.{name} + excluded.{name}" for name in MEASURES)}
"""
_HISTORY = f"""
    SELECT period, {{by}}, sum(intents)::bigint FROM (
        SELECT period, {_DIMENSIONS}, intents FROM notifications_tally
        WHERE period = %(all_time)s OR period >= %(start)s
        UNION ALL
        SELECT period, {_DIMENSIONS}, intents
        FROM notifications_tallydelta, {_PERIODS}
    ) AS counts
    GROUP BY period, {{by}} HAVING sum(intents) <> 0
"""


def period_of(moment: datetime) -> datetime:
    return moment - (moment - ALL_TIME) % PERIOD


def fold(using: str, now: datetime) -> None:
    fetch(using, _FOLD, {"all_time": ALL_TIME, "period": PERIOD})


def forget_old_periods(using: str, now: datetime) -> None:
    Tally.objects.using(using).filter(period__gt=ALL_TIME, period__lt=now - PERIODS_KEPT_FOR).delete()


def totals(
    using: str, by: Sequence[str], *, measure: str = "intents", since: datetime | None = None, **filters: Any
) -> dict[tuple[Any, ...], int]:
    """Exact counts by those dimensions, or with `since` their net change from the start of that period."""
    folded, unfolded = Tally.objects.using(using), TallyDelta.objects.using(using).filter(**filters)
    if since is None:
        periods = folded.filter(period=ALL_TIME, **filters)
    else:
        start = period_of(since)
        periods, unfolded = folded.filter(period__gte=start, **filters), unfolded.filter(at__gte=start)
    amount = F("attempts") - F("attempted") if measure == "retries" else F(measure)
    first, second = (rows.values_list(*by).annotate(total=Sum(amount)) for rows in (periods, unfolded))
    sums: dict[tuple[Any, ...], int] = {}
    # One statement, so a fold cannot move counts between the two reads.
    for *group, total in first.union(second, all=True):
        sums[tuple(group)] = sums.get(tuple(group), 0) + int(total)
    return {group: total for group, total in sums.items() if total}


def history(using: str, by: Sequence[str], since: datetime) -> dict[datetime, Counter[tuple[Any, ...]]]:
    """The net change in each period from that one on, and at `ALL_TIME` the totals, all of one instant."""
    statement = _HISTORY.format(by=", ".join(by))
    periods: dict[datetime, Counter[tuple[Any, ...]]] = defaultdict(Counter)
    for period, *group, total in fetch(
        using, statement, {"all_time": ALL_TIME, "period": PERIOD, "start": period_of(since)}
    ):
        periods[period][tuple(group)] = total
    return periods
