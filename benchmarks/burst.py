"""The launch check: 30,000 orders in 10 minutes, alone and then beside a large backlog of polls and retries.

The delay runs from an order's commit until the ledger records the provider's acceptance, so it includes the
provider's 100 ms. The targets: 99.9% within a second, and a 99th percentile at most 1.25 times the quiet one.
`--size` shortens the burst at the same rate. Each case runs once.
"""

from collections.abc import Iterator
from statistics import quantiles

from django.db import DEFAULT_DB_ALIAS, connection
from django.db.models import F
from django.utils import timezone

from benchmarks.harness import ledger, orders, trade
from benchmarks.harness.bench import Bench
from benchmarks.harness.meter import Meter
from benchmarks.harness.table import Figures, Table
from notifications.api import notify_many
from notifications.ledger.tallies import totals
from notifications.models import Intent
from notifications.policy.progress import pinned_lane

ORDERS, RATE = 30_000, 50
POLLS, RETRIES = 1_000_000, 100_000
BACKLOG_FROM = 5_000_000


def run(bench: Bench) -> Iterator[Table]:
    size = bench.options.size or ORDERS
    polls, retries = (POLLS, RETRIES) if size >= RATE * 60 else (size, size)  # a trial run needs no more
    cases = {f"{polls:,} polls and {retries:,} retries due": (polls, retries), "quiet": (0, 0)}
    yield Table(
        f"{size:,} orders at {RATE} a second",
        {
            name: [burst(bench, RATE, size / RATE, *backlog)]
            for name, backlog in cases.items()
            if bench.options.only in name
        },
    )


def burst(bench: Bench, rate: float, seconds: float, polls: int = 0, retries: int = 0) -> Figures:
    bench.reset()
    trade.open_shop()
    if polls:
        _add_backlog(polls, retries)
    with trade.workers_and_providers(bench, at_rest=not polls) as (workers, receivers):
        trade.place_orders(rate=10, seconds=1)  # the first of each message compiles its templates
        committed = trade.place_orders(rate, seconds)
        fresh = Intent.objects.filter(queue="send", state__in=["pending", "queued", "sending"])
        Meter([workers], {}).wait_for(lambda: not fresh.exists(), timeout=60 + 5 * seconds)
        lookups = sum(receiver.stats()["lookups"] for receiver in receivers.values())

    accepted = Intent.objects.filter(event__key__in=committed)
    delays = [
        at.timestamp() - committed[event] if at else float("inf")
        for event, at in accepted.values_list("event__key", "submitted_at")
    ]
    cuts = quantiles(delays, n=1000)
    return {
        "99th percentile, ms": cuts[989] * 1000,
        "median, ms": cuts[499] * 1000,
        "99.9th, ms": cuts[998] * 1000,
        "slowest, ms": max(delays) * 1000,
        "intents": len(delays),
        "over a second": sum(delay > 1 for delay in delays),
        "orders a second": len(committed) / (max(committed.values()) - min(committed.values())),
        "polls made": lookups,
        "retries made": retries - sum(totals(DEFAULT_DB_ALIAS, ["state"], state="retrying").values()),
    }


def _add_backlog(polls: int, retries: int) -> None:
    due = {"due_at": timezone.now(), "finished_at": None, "reason": "", "revision": F("revision") + 1}
    ledger.fill(polls)
    Intent.objects.update(
        state="submitted", queue="poll", lane=pinned_lane("resend"), provider="resend", provider_id="unknown",
        opened_at=timezone.now(), **due,
    )  # fmt: skip
    notify_many(orders.notice(BACKLOG_FROM + number) for number in range(retries))
    Intent.objects.filter(state="pending").update(state="retrying", queue="retry", **due)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
        cursor.execute("CHECKPOINT")
