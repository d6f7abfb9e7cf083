"""Sending speed with and without retention at work on the same ledger, and the memory that pruning takes.

One backlog drains under periods so long that nothing is due, and another while the maintenance queue prunes
by itself. `notifications prune`, which runs the same batches without resting, then removes the remainder.
"""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial

import psutil
from django.db import transaction

from benchmarks.harness import ledger, orders
from benchmarks.harness.bench import Bench, InvalidRun
from benchmarks.harness.contenders import Ours
from benchmarks.harness.meter import Meter
from benchmarks.harness.receiver import Receiver
from benchmarks.harness.table import Figures, Table
from config.embedded.process import LOOPBACK
from notifications.ledger import tallies
from notifications.ledger.sql import fetch

SIZE = 1_000_000
BACKLOG_SHARE = 25  # each backlog is this many times smaller than the ledger
WARM_UP = 500
SENDER = Ours(100)
NOTHING_DUE = dict.fromkeys(("CONTENT", "RAW_PAYLOADS", "LEDGER"), "P3650D")


def run(bench: Bench) -> Iterator[Table]:
    size = bench.options.size or SIZE
    title = f"Draining {size // BACKLOG_SHARE:,} emails while pruning {size:,} intents"
    yield bench.compare(title, {"notifications": partial(measure, bench, size)})


def measure(bench: Bench, size: int) -> Figures:
    ledger.fill(size, oldest=timedelta(days=700), newest=timedelta(days=401))
    fetch("default", "CHECKPOINT", {})
    each = WARM_UP + size // BACKLOG_SHARE
    with Receiver(bench, 0) as receiver:
        alone, _ = drain(bench, receiver, range(each), NOTHING_DUE)
        pruning, meanwhile = drain(bench, receiver, range(each, 2 * each), {})
        receiver.require_exactly([orders.address(number) for number in range(2 * each)])
    if not meanwhile or pruned() == size:
        raise InvalidRun("Pruning did not last through the whole backlog. Use a larger --size.")
    return {
        "% of speed kept": 100 * pruning / alone,
        "sent a second, alone": alone,
        "sent a second, pruning": pruning,
        "pruned a second, sending": meanwhile,
        **prune_the_rest(bench, size),
    }


def drain(bench: Bench, receiver: Receiver, numbers: range, periods: dict[str, str]) -> tuple[float, float]:
    """Emails sent a second, and intents pruned a second meanwhile."""
    with bench.python(
        *("manage.py", "notifications", "run"),
        SMTP_URL=f"smtp://{LOOPBACK}:{receiver.port}?concurrency={SENDER.concurrency}",
        DJANGO_SETTINGS_MODULE="config.settings",
        NOTIFICATIONS_JSON=json.dumps({"RETENTION": periods}),
    ) as workers:
        SENDER.enqueue(numbers[:WARM_UP])
        Meter([workers], {}).wait_for(lambda: SENDER.recorded() == numbers[WARM_UP], timeout=120)
        with transaction.atomic():
            SENDER.enqueue(numbers[WARM_UP:])
            before = pruned()
        meter = Meter([workers], {})
        meter.wait_for(lambda: receiver.count() >= numbers.stop and SENDER.recorded() >= numbers.stop, 600)
        backlog = len(numbers) - WARM_UP
        rate = meter.finish(backlog)["a second"]
        return rate, (pruned() - before) * rate / backlog


def prune_the_rest(bench: Bench, size: int) -> Figures:
    before, began, memory = pruned(), time.monotonic(), []
    arguments = ("manage.py", "notifications", "prune", "--reason", "benchmark")
    with bench.python(*arguments, DJANGO_SETTINGS_MODULE="config.settings") as command:
        while command.running:
            with suppress(psutil.NoSuchProcess):
                if (memory or pruned() > before) and (
                    resident := psutil.Process(command.pid).memory_info().rss
                ):
                    memory.append(resident / 1e6)
            time.sleep(0.1)
        if pruned() != size or not memory:
            raise InvalidRun(f"{size - pruned():,} intents were not pruned:\n{command.last_output()}")
    return {
        "pruned a second, alone": (size - before) / (time.monotonic() - began),
        "RSS after a batch, MB": memory[0],
        "largest RSS, MB": max(memory),
    }


def pruned() -> int:
    return sum(tallies.totals("default", ["state"], pruned=True).values())
