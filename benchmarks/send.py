"""Emails a second, draining a backlog through real workers into the simulator's SMTP server.

Every contender is timed alike. Its workers start, send a few emails and come to rest. The backlog is written
in one transaction, and the clock runs from its commit until the server has every email and the contender's
own records say so. We render inside that time; the rivals are handed the same emails already rendered.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import product

from django.db import connection, transaction

from benchmarks.harness import orders
from benchmarks.harness.bench import Bench
from benchmarks.harness.contenders import Contender, Ours, PostOffice, TaskPerMessage
from benchmarks.harness.meter import Meter, wait_until_idle
from benchmarks.harness.receiver import Receiver
from benchmarks.harness.table import Figures, Table

SIZE = 16_000
WARM_UP = 4
# The task-per-message design is slow, and its rate does not depend on the backlog.
MOST_TASKS = 3000

# By latency in milliseconds. `--sweep` puts other settings for the rivals to the test.
FIELDS = {
    0: (Ours(100), PostOffice(4, 25, 4000), PostOffice(2, 5, 4000), TaskPerMessage(1, "prefork", 4)),
    100: (Ours(500), PostOffice(4, 50, 4000), PostOffice(2, 100, 4000), TaskPerMessage(1, "prefork", 32)),
}


def sweep(latency: int) -> list[Contender]:
    """Includes, for post_office, as many connections as we get."""
    ours = FIELDS[latency][0].concurrency
    connections = (100, 200, ours) if latency else (4, 12, ours)
    grid = product((2, 4), connections, (4000, SIZE))
    pools = ((1, "prefork", 32), (2, "threads", 32)) if latency else ((1, "prefork", 2), (1, "prefork", 4))
    return [
        *(PostOffice(processes, total // processes, batch) for processes, total, batch in grid),
        *(TaskPerMessage(*pool) for pool in pools),
    ]


def run(bench: Bench) -> Iterator[Table]:
    return race(bench, "smtp", bench.options.size or SIZE, FIELDS, sweep)


def race(
    bench: Bench,
    kind: str,
    size: int,
    fields: Mapping[int, Sequence[Contender]],
    rivals_to_sweep: Callable[[int], list[Contender]],
) -> Iterator[Table]:
    for latency, field in fields.items():
        if bench.options.latency in (None, latency):
            contenders = [field[0], *rivals_to_sweep(latency)] if bench.options.sweep else field
            yield bench.compare(
                f"Draining {size:,} emails at {latency} ms of {'SMTP' if kind == 'smtp' else 'HTTP'} latency",
                {str(one): partial(drain, bench, one, size, latency, kind) for one in contenders},
            )


def drain(bench: Bench, contender: Contender, size: int, latency: int, kind: str = "smtp") -> Figures:
    if isinstance(contender, TaskPerMessage):
        size = min(size, MOST_TASKS)
    total = WARM_UP + size
    with Receiver(bench, latency, kind) as receiver, ExitStack() as stack:
        workers = [stack.enter_context(child) for child in contender.start(bench, receiver.port)]
        servers = {
            "PostgreSQL": [bench.postgres.child],
            "Redis": [bench.redis.child],
            "provider": [receiver.child],
        }
        with transaction.atomic():
            contender.enqueue(range(WARM_UP))
        Meter(workers, {}).wait_for(lambda: contender.recorded() == WARM_UP, timeout=120)

        meters = []
        with transaction.atomic(), connection.cursor() as cursor:
            # Registered first, so the clock starts before any hook of the contender's own.
            transaction.on_commit(lambda: meters.append(Meter(workers, servers)))
            contender.enqueue(range(WARM_UP, total))
            cursor.execute("ANALYZE")
            wait_until_idle(workers)
        (meter,) = meters
        meter.wait_for(lambda: receiver.count() >= total and contender.recorded() >= total, 60 + size / 20)
        figures = meter.finish(size)

        stack.close()
        receiver.require_exactly([orders.address(number) for number in range(total)])
    return figures
