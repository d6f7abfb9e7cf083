"""The objective: the share of intents submitted within their type's time budget.

A miss is a late submission, an intent that expired or went to review unsent, or one that is overdue and
still waiting. Without the last, an outage would look perfect for as long as it lasted.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

from notifications.catalog import NotificationType, declared_types
from notifications.conf import settings
from notifications.ledger.tallies import ALL_TIME, PERIOD, PERIODS_KEPT_FOR, history, period_of
from notifications.reports.waiting import seen_overdue
from notifications.states import WAITING, Channel, Reason, State

LATELY = timedelta(hours=1)
TARGET = 0.99

# Not `sending`, where a scheduled intent has lost its reason and would look like an old arrival.
_UNSENT = WAITING | {State.UNKNOWN}
_WAITS_ON_PURPOSE = (Reason.SCHEDULED, Reason.FALLBACK, Reason.QUIET_HOURS)


@dataclass
class Period:
    """What happened from `start` on: in five minutes for a point of a chart, or lately."""

    start: datetime
    on_time: int = 0
    late: int = 0
    excused: int = 0  # late, but of a kind that waits for quiet hours, which the ledger cannot tell apart
    abandoned: int = 0  # expired or sent to review, and never submitted
    failed: int = 0
    overdue: int = 0  # past their budget and unsent at its end. In a long backlog, at least this many.

    @property
    def submitted(self) -> int:
        return self.on_time + self.late + self.excused

    @property
    def missed(self) -> int:
        return self.late + self.abandoned + self.overdue

    @property
    def share(self) -> float | None:
        """From 0 to 1, or None when nothing was due."""
        due = self.on_time + self.missed
        return self.on_time / due if due else None


def periods_by_channel(using: str, now: datetime, span: timedelta) -> dict[str, list[Period]]:
    """Every period of the span, oldest first. The last is still running."""
    starts = [period_of(now) - PERIOD * back for back in reversed(range(span // PERIOD + 1))]
    budgets = {name: kind.objective for name, kind in declared_types().items()}
    since = starts[0] - max(budgets.values(), default=PERIOD)
    counts = history(using, ["channel", "type", "state", "reason", "latency > 0", "on_time"], since)
    changes: dict[tuple[str, str], dict[datetime, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for start, groups in counts.items():
        start = min(start, starts[-1])  # the database's clock may be a little ahead of ours
        for (channel, type, *standing), count in groups.items():
            for name in _counts_as(*standing):
                changes[channel, type][start][name] += count

    series = {str(channel): [Period(start) for start in starts] for channel in Channel}
    seen = seen_overdue(using, now)
    for (channel, type), by_period in changes.items():
        budget, unsent = budgets.get(type, NotificationType.objective), by_period[ALL_TIME]["unsent"]
        for period in reversed(series[channel]):
            change, end = by_period[period.start], min(period.start + PERIOD, now)
            period.on_time += change["on_time"]
            if _waits_for_quiet_hours(channel, type):
                period.excused += change["late"]
            else:
                period.late += change["late"]
            # A replay takes intents out of these states, which undoes nothing that happened in the period.
            period.abandoned += max(change["abandoned"], 0)
            period.failed += max(change["failed"], 0)
            # Of those unsent, only the recent arrivals can still be within their budget.
            older = unsent and unsent - _arrivals(by_period, end - budget, period.start)
            is_knowable = now - (end - budget) < PERIODS_KEPT_FOR - PERIOD
            period.overdue += max(older if is_knowable else 0, seen.pop((channel, type), 0))
            unsent -= change["unsent"]
    return series


def _arrivals(by_period: dict[datetime, Counter[str]], since: datetime, last: datetime) -> int:
    first = period_of(since)
    return sum(change["arrived"] for start, change in by_period.items() if first <= start <= last)


def _waits_for_quiet_hours(channel: str, type: str) -> bool:
    kind = declared_types().get(type)
    return bool(channel == Channel.SMS and settings().sms.quiet_hours and kind and not kind.urgent)


def _counts_as(state: str, reason: str, submitted: bool, on_time: bool) -> Iterable[str]:
    yield "arrived"  # every other change takes from one group what it adds to another
    if state == State.FAILED:
        yield "failed"
    if submitted:
        yield "on_time" if on_time else "late"
    elif state in _UNSENT and reason not in _WAITS_ON_PURPOSE:
        yield "unsent"
    elif state == State.EXPIRED or (state == State.REVIEW and reason != Reason.QUARANTINED):
        yield "abandoned"


def added(periods: Iterable[Period], start: datetime) -> Period:
    """Such as one period of every channel."""
    periods = list(periods)
    return Period(
        start, *(sum(getattr(each, field.name) for each in periods) for field in fields(Period)[1:])
    )


def lately(series: list[Period]) -> Period:
    recent = series[-(LATELY // PERIOD + 1) :]
    total = added(recent, recent[0].start)
    total.overdue = recent[-1].overdue  # a level, where the others are flows
    return total
