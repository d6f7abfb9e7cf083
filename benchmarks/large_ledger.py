"""Sending speed on an empty ledger, on one with 5,000,000 finished intents, and with vacuum held back.

Each round times all three. The target is 80% of the first. The last is timed on the large ledger, after
100,000 more emails have left their dead rows behind a transaction that stays open.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import psycopg
from django.db import DEFAULT_DB_ALIAS, connection, connections

from benchmarks.harness import ledger, orders
from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Ours
from benchmarks.harness.table import Figures, Table
from benchmarks.send import SIZE as TRAFFIC
from benchmarks.send import drain
from notifications.api import notify_many
from notifications.ledger.sql import fetch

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

    bench.reset()
    ledger.fill(size)
    _tidy()
    [(stored,)] = fetch(DEFAULT_DB_ALIAS, "SELECT pg_database_size(current_database())", {})
    bench.postgres.create_database("spare", template="migrated")

    def time_sending(emails: int = traffic) -> Figures:
        return drain(bench, OnTheSameLedger(100), emails, 0)

    empty, large, held_back = [], [], []
    for _ in range(bench.options.rounds):
        _swap_with_spare(bench)
        bench.reset()
        empty.append(time_sending())
        _swap_with_spare(bench)
        large.append(time_sending())
        with psycopg.connect(bench.postgres.url_of("bench")) as report:
            report.execute("SELECT pg_current_xact_id()")
            time_sending(churn)
            held_back.append(time_sending())
        _tidy()
    full = f"{size:,} finished intents, {stored / size:,.0f} bytes each"
    runs = {"empty": empty, full: large, "the same, with vacuum held back": held_back}
    yield Table(f"Draining {traffic:,} emails", runs)


def _tidy() -> None:
    """As it would be, had the ledger grown over months."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")
        cursor.execute("CHECKPOINT")


def _swap_with_spare(bench: Bench) -> None:
    connections.close_all()
    with psycopg.connect(bench.postgres.url, autocommit=True) as server:
        for old, new in [("bench", "moving"), ("spare", "bench"), ("moving", "spare")]:
            server.execute(f"ALTER DATABASE {old} RENAME TO {new}")
