"""What support and on-call wait for, with 100,000 intents in the ledger and then with ten times as many.

Both ledgers have a backlog of one in a hundred. Pages go through Django's whole stack, without a socket.
"""

import io
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import DEFAULT_DB_ALIAS
from django.test import Client, override_settings
from django.urls import reverse
from django.utils import timezone

from benchmarks.harness import ledger, orders
from benchmarks.harness.bench import Bench, InvalidRun
from benchmarks.harness.table import Figures, Table
from notifications.api import notify_many
from notifications.ledger import tallies
from notifications.ledger.sql import fetch
from notifications.models import Intent

SMALL = 100_000
GROWTH = 10
REPEATS = 5
TOKEN = "benchmark"


def run(bench: Bench) -> Iterator[Table]:
    small = bench.options.size or SMALL
    bench.reset()
    with override_settings(NOTIFICATIONS={**settings.NOTIFICATIONS, "METRICS_TOKEN": TOKEN}):
        _grow(0, small)
        readers = {name: read for name, read in _readers().items() if bench.options.only in name}
        before = _time_all(readers, bench.options.rounds)
        _grow(small, small * GROWTH)
        after = _time_all(readers, bench.options.rounds)

    def figures(first: float, second: float) -> Figures:
        return {
            "times slower": second / first,
            f"ms at {small:,}": first,
            f"ms at {small * GROWTH:,}": second,
        }

    runs = {name: list(map(figures, before[name], after[name])) for name in readers}
    yield Table(f"From {small:,} to {small * GROWTH:,} intents", runs)


def _grow(size: int, new_size: int) -> None:
    ledger.fill(new_size - size, first=ledger.FIRST + size)
    notify_many([orders.notice(number) for number in range(size // 100, new_size // 100)], batch="waiting")
    tallies.fold(DEFAULT_DB_ALIAS, timezone.now())
    fetch(DEFAULT_DB_ALIAS, "VACUUM ANALYZE", {})  # or autovacuum would compete with one side's timings
    fetch(DEFAULT_DB_ALIAS, "CHECKPOINT", {})


def _readers() -> dict[str, Callable[[], object]]:
    client = Client(SERVER_NAME="localhost", headers={"Authorization": f"Bearer {TOKEN}"})
    client.force_login(User.objects.create_superuser("benchmark"))
    known = Intent.objects.select_related("event").get(event__key=f"order:{ledger.FIRST + 7}")

    def fetch_page(request: Callable, url: str, expected: str = "", **data: object) -> None:
        response = request(url, data, follow=True)
        if response.status_code != 200 or expected not in response.text:
            raise InvalidRun(f"{url} answered {response.status_code}, and should have shown {expected!r}.")

    def page(name: str, *arguments: object, **query: object) -> Callable[[], None]:
        return partial(
            fetch_page, client.get, reverse(f"admin:notifications_{name}", args=arguments), **query
        )

    def search(query: str, expected: str = known.event_key) -> Callable[[], None]:
        return partial(fetch_page, client.post, reverse("admin:notifications_search"), expected, q=query)

    return {
        "search by order number": search(known.event_key.removeprefix("order:")),
        "search by provider id": search(known.provider_id),
        "search by address (the answer grows too)": search(known.destination),
        "search by seller id (the answer grows too)": search(known.recipient_id),
        "search with no match": search("nobody@example.com", expected=""),
        "timeline": page("intent_change", known.pk),
        "list of intents": page("intent_changelist"),
        "list of failures": page("intent_changelist", state="failed"),
        "list with no match": page("intent_changelist", type="seller_welcome"),
        "batch": page("batch", id="waiting"),
        "review list": page("review"),
        "dashboard": page("dashboard"),
        "status": lambda: call_command("notifications", "status", stdout=io.StringIO()),
        "metrics scrape": partial(fetch_page, client.get, reverse("notifications:metrics"), "region_up"),
    }


def _time_all(readers: dict[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in readers}
    for _ in range(rounds):
        for name, read in readers.items():
            read()  # templates and imports load once
            times[name].append(median(_milliseconds(read) for _ in range(REPEATS)))
    return times


def _milliseconds(read: Callable[[], object]) -> float:
    started = time.perf_counter()
    read()
    return (time.perf_counter() - started) * 1000
