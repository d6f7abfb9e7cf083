"""Sending speed on an empty ledger, on one with 5,000,000 finished intents, and with vacuum held back.

All three use one database, in that order. The target is 80% of the first. The last is timed after 100,000
more emails have left their dead rows behind a transaction that stays open.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection

from benchmarks.harness import ledger, orders
from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Ours
from benchmarks.harness.table import Figures, Table
from benchmarks.send import SIZE as TRAFFIC
from benchmarks.send import drain
from notifications.api import notify_many
from notifications.ledger.sql import fetch
from notifications.models import Intent

SIZE = 5_000_000
CHURN = 100_000
_runs = count()


@dataclass
class OnTheSameLedger(Ours):
    def __post_init__(self) -> None:
        self._run, self._before = next(_runs), super().recorded()

    def enqueue(self, numbers: range) -> None:
        notices = [orders.notice(number) for number in numbers]
        for notice in notices:
            notice.event += f":{self._run}"
        notify_many(notices)

    def recorded(self) -> int:
        return super().recorded() - self._before


def run(bench: Bench) -> Iterator[Table]:
    size = bench.options.size or SIZE
    traffic, churn = min(TRAFFIC, size), min(CHURN, size)

    def rounds() -> list[Figures]:
        return [drain(bench, OnTheSameLedger(100), traffic, 0) for _ in range(bench.options.rounds)]

    bench.reset()
    runs = {"empty": rounds()}
    ledger.fill(size)
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")  # as it would be, had the ledger grown over months
        cursor.execute("CHECKPOINT")
    [(stored,)] = fetch(DEFAULT_DB_ALIAS, "SELECT pg_database_size(current_database())", {})
    bytes_each = stored / Intent.objects.count()
    runs[f"{size:,} finished intents, {bytes_each:,.0f} bytes each"] = rounds()
    with psycopg.connect(bench.postgres.url_of("bench")) as report:
        report.execute("SELECT pg_current_xact_id()")
        drain(bench, OnTheSameLedger(100), churn, 0)
        runs["the same, with vacuum held back"] = rounds()
    yield Table(f"Draining {traffic:,} emails", runs)
