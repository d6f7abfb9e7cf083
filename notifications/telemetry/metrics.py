"""Prometheus metrics, read from each region's database, so any web process gives the same answer."""

import logging
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone

from notifications.conf import settings
from notifications.ledger.holds import unreleased
from notifications.ledger.sql import DATABASE_DOWN, fetch
from notifications.ledger.tallies import totals
from notifications.logs import log_event
from notifications.models.tallies import LATENCY_BOUNDS
from notifications.reports.accounts import accounts_of
from notifications.reports.objective import LATELY, lately, periods_by_channel
from notifications.reports.status import heartbeats_of
from notifications.reports.waiting import waits
from notifications.states import Channel, Queue, Reason, State

RATIO_WINDOW = timedelta(hours=24)  # complaints and silence take hours to show

# A counter is only what no replay or late receipt can take back. Retention leaves its counts in the tallies.
FAMILIES = {
    "region_up": ("gauge", "1 if the region's database answered."),
    "objective_ratio": ("gauge", "Share submitted within the time budget in the last hour."),
    "overdue_intents": ("gauge", "Intents past their time budget and unsent."),
    "queue_age_seconds": ("gauge", "How long the queue's first row has been due, holds apart."),
    "held_age_seconds": ("gauge", "The same for rows that a hold stops."),
    "poll_age_seconds": ("gauge", "How late the most overdue status lookup is."),
    "heartbeat_age_seconds": ("gauge", "Since beat or the queue's workers were heard from."),
    "provider_tripped": ("gauge", "1 while the account's circuit breaker is open."),
    "holds": ("gauge", "Pauses in force."),
    "oldest_transaction_age_seconds": ("gauge", "Age of the oldest open transaction in the database."),
    "intents": ("gauge", "Intents in the ledger now."),
    "outcomes": ("gauge", "Intents that ever ended this way. A replay or late receipt can lower it."),
    "recorded_total": ("counter", "Intents recorded."),
    "submitted_total": ("counter", "Intents that a provider accepted."),
    "attempts_total": ("counter", "Attempts opened."),
    "retries_total": ("counter", "Attempts after an intent's first."),
    "submission_latency_seconds": ("histogram", "From an intent's start to its first acceptance."),
    "attempts_per_intent": ("gauge", "Attempts for each intent first tried, in the last day."),
    "permanent_failure_ratio": ("gauge", "Failures for each intent first tried, in the last day."),
    "complaint_ratio": ("gauge", "Complaints for each intent submitted, in the last day."),
    "unconfirmed_ratio": ("gauge", "Share of the last day's endings with no final observation in time."),
}
_OUTCOMES = (State.DELIVERED, State.FAILED, State.UNCONFIRMED)
_OLDEST_TRANSACTION = """
    SELECT coalesce(max(date_part('epoch', clock_timestamp() - xact_start)), 0) FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""


class Sample(NamedTuple):
    family: str
    labels: dict[str, object]
    value: float
    suffix: str = ""


def exposition() -> bytes:
    """Every region's metrics in Prometheus's text format."""
    try:
        from prometheus_client import CollectorRegistry, Metric, generate_latest
        from prometheus_client.registry import Collector
    except ImportError:
        raise ImproperlyConfigured(
            "Metrics need prometheus-client: install notifications[metrics]."
        ) from None

    families = {
        name: Metric(f"notifications_{name.removesuffix('_total')}", meaning, kind)
        for name, (kind, meaning) in FAMILIES.items()
    }
    for using in settings().databases:
        region = settings().region_of(using)
        for family, labels, value, suffix in _samples_of(using):
            texts = {"region": region, **{name: str(label) for name, label in labels.items()}}
            families[family].add_sample(f"notifications_{family}{suffix}", texts, value)

    class Scrape(Collector):
        def collect(self) -> list[Metric]:
            return list(families.values())

    registry = CollectorRegistry()
    registry.register(Scrape())
    return generate_latest(registry)


def _samples_of(using: str) -> list[Sample]:
    """All of a region's samples or none: a part would look like counters that were reset."""
    now = timezone.now()
    try:
        samples = [*_health(using, now), *_ages(using, now), *_counts(using), *_ratios(using, now)]
    except DATABASE_DOWN as error:
        region = settings().region_of(using)
        log_event(logging.WARNING, "database.unavailable", region=region, error=type(error).__name__)
        return [Sample("region_up", {}, 0)]
    return [Sample("region_up", {}, 1), *samples]


def _health(using: str, now: datetime) -> Iterator[Sample]:
    for role, age in heartbeats_of(using, now).items():
        yield Sample("heartbeat_age_seconds", {"role": role}, float("inf") if age is None else age)
    for account in accounts_of(using, now):
        labels: dict[str, object] = {"channel": account.channel, "provider": account.name}
        yield Sample("provider_tripped", labels, account.condition == "tripped")
    yield Sample("holds", {}, unreleased(using).count())
    yield Sample("oldest_transaction_age_seconds", {}, fetch(using, _OLDEST_TRANSACTION, {})[0][0])


def _ages(using: str, now: datetime) -> Iterator[Sample]:
    for wait in waits(using, now):
        yield Sample("queue_age_seconds", {"channel": wait.channel, "queue": wait.queue}, wait.age)
        yield Sample("held_age_seconds", {"channel": wait.channel, "queue": wait.queue}, wait.held_age)
        if wait.queue == Queue.POLL:
            yield Sample("poll_age_seconds", {"channel": wait.channel}, wait.age)
    for channel, series in periods_by_channel(using, now, LATELY).items():
        recent = lately(series)
        yield Sample("overdue_intents", {"channel": channel}, recent.overdue)
        yield Sample("objective_ratio", {"channel": channel}, _or_nan(recent.share))


def _counts(using: str) -> Iterator[Sample]:
    states = totals(using, ["channel", "state"], pruned=False)
    for channel in Channel:
        for state in State:
            yield Sample("intents", {"channel": channel, "state": state}, states.get((channel, state), 0))

    template = ("channel", "type", "version")
    yield from _by("recorded_total", template, totals(using, template))
    by_domain = (*template, "domain")
    yield from _by("submitted_total", by_domain, totals(using, by_domain, latency__gt=0))
    yield from _by("attempts_total", template, totals(using, template, measure="attempts"))
    yield from _by("retries_total", template, totals(using, template, measure="retries"))

    outcomes = Counter[tuple[object, ...]]()
    ended = totals(using, [*by_domain, "state", "reason"], state__in=_OUTCOMES)
    for (*group, state, reason), count in ended.items():
        outcomes[*group, "complained" if reason == Reason.COMPLAINT else state] += count
    yield from _by("outcomes", (*by_domain, "outcome"), outcomes)

    latencies = totals(using, ["channel", "type", "latency"], latency__gt=0)
    for channel, type in sorted({group[:2] for group in latencies}):
        labels, count = {"channel": channel, "type": type}, 0
        for bucket, bound in enumerate([*map(float, LATENCY_BOUNDS), "+Inf"], start=1):
            count += latencies.get((channel, type, bucket), 0)
            yield Sample("submission_latency_seconds", {**labels, "le": bound}, count, "_bucket")
        yield Sample("submission_latency_seconds", labels, count, "_count")


def _ratios(using: str, now: datetime) -> Iterator[Sample]:
    since = now - RATIO_WINDOW
    attempts = totals(using, ["channel"], measure="attempts", since=since)
    tried = totals(using, ["channel"], measure="attempted", since=since)
    changes = totals(using, ["channel", "state", "reason", "latency"], since=since)
    for channel in Channel:
        counts = Counter[str]()
        for (its_channel, state, reason, latency), count in changes.items():
            # An address that intake refused was never tried.
            if its_channel == channel and reason != Reason.INVALID_ADDRESS:
                counts[state] += count
                counts["accepted"] += count * bool(latency)
                counts["complained"] += count * (state == State.DELIVERED and reason == Reason.COMPLAINT)
        for family, part, whole in [
            ("attempts_per_intent", attempts.get((channel,), 0), tried.get((channel,), 0)),
            ("permanent_failure_ratio", counts[State.FAILED], tried.get((channel,), 0)),
            ("complaint_ratio", counts["complained"], counts["accepted"]),
            ("unconfirmed_ratio", counts[State.UNCONFIRMED], sum(counts[state] for state in _OUTCOMES)),
        ]:
            yield Sample(family, {"channel": channel}, _or_nan(max(part, 0) / whole if whole > 0 else None))


def _by(family: str, labels: tuple[str, ...], counts: dict[tuple[object, ...], int]) -> Iterator[Sample]:
    for group, count in counts.items():
        yield Sample(family, dict(zip(labels, group, strict=True)), count)


def _or_nan(share: float | None) -> float:
    return float("nan") if share is None else share
