"""What 500,000 rows on hold cost everything else, and how long parking and bulk actions take.

The held rows are an import of the same type as the other traffic, written first: they stand in front of it,
in the same line. The target is 80% of the speed without them.
"""

import time
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice

from django.db import DEFAULT_DB_ALIAS, connection, transaction

from benchmarks.harness import orders
from benchmarks.harness.bench import Bench, InvalidRun
from benchmarks.harness.contenders import Ours
from benchmarks.harness.meter import Meter, wait_until_idle
from benchmarks.harness.receiver import Receiver
from benchmarks.harness.table import Figures, Table
from notifications.api import notify_many
from notifications.ledger.audit import Staff
from notifications.ledger.leases import first_due
from notifications.ledger.tallies import totals
from notifications.operations import bulk
from notifications.operations.pausing import pause

SIZE = 500_000
TRAFFIC = 20_000
WARM_UP = 4
CHUNK = 10_000
BATCH = "import"
STAFF = Staff("benchmark", "to measure it")


def run(bench: Bench) -> Iterator[Table]:
    size = bench.options.size or SIZE
    traffic = min(TRAFFIC, size)
    yield bench.compare(
        f"Draining {traffic:,} emails",
        {
            f"with {size:,} on hold": partial(drain, bench, traffic, size),
            "with none on hold": partial(drain, bench, traffic, 0),
        },
    )


def drain(bench: Bench, traffic: int, held: int) -> Figures:
    ours, total = Ours(100), WARM_UP + traffic
    with Receiver(bench, 0) as receiver, ExitStack() as stack:
        workers = [stack.enter_context(child) for child in ours.start(bench, receiver.port)]
        ours.enqueue(range(WARM_UP))
        Meter(workers, {}).wait_for(lambda: submitted() == WARM_UP, timeout=120)

        housekeeping = {}
        if held:
            pause(DEFAULT_DB_ALIAS, STAFF, batch=BATCH, ahead=True)
            write_import(range(total, total + held))
            began = time.monotonic()
            Meter(workers, {}).wait_for(lambda: not first_due(DEFAULT_DB_ALIAS), 60 + held / 1000)
            housekeeping["parking, s"] = time.monotonic() - began

        meters = []
        with transaction.atomic(), connection.cursor() as cursor:
            transaction.on_commit(lambda: meters.append(Meter(workers, {})))
            ours.enqueue(range(WARM_UP, total))
            cursor.execute("ANALYZE")
            wait_until_idle(workers)
        (meter,) = meters
        meter.wait_for(lambda: receiver.count() >= total and submitted() >= total, 60 + traffic / 20)
        speed = meter.finish(traffic)["a second"]

        if held:
            housekeeping |= time_quarantine(held)
        stack.close()
        receiver.require_exactly([orders.address(number) for number in range(total)])
    return {"a second": speed, **housekeeping}


def submitted() -> int:
    return sum(totals(DEFAULT_DB_ALIAS, ["state"], state="submitted").values())


def write_import(numbers: range) -> None:
    """In one transaction, so that the workers meet all of it at once."""
    notices = map(orders.notice, numbers)
    with transaction.atomic():
        while chunk := list(islice(notices, CHUNK)):
            notify_many(chunk, batch=BATCH)


def time_quarantine(held: int) -> Figures:
    selection, began = bulk.Selection(batch=BATCH), time.monotonic()
    bulk.preview(DEFAULT_DB_ALIAS, bulk.Action.QUARANTINE, selection)
    previewed = time.monotonic()
    action = bulk.start(DEFAULT_DB_ALIAS, STAFF, bulk.Action.QUARANTINE, selection)
    while not action.finished_at:
        action = bulk.advance(DEFAULT_DB_ALIAS, action.pk)
    if action.changed != held:
        raise InvalidRun(f"{action.changed} of {held} were quarantined.")
    return {"dry run, s": previewed - began, "quarantine, s": time.monotonic() - previewed}
