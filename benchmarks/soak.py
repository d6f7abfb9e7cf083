"""What an idle system costs, and the workers' memory over 20 minutes of orders. `--size` is the seconds."""

import time
from collections.abc import Iterator

from benchmarks.burst import RATE
from benchmarks.harness import trade
from benchmarks.harness.bench import Bench
from benchmarks.harness.meter import cpu_seconds
from benchmarks.harness.table import Table

SECONDS, IDLE_SECONDS, SAMPLES = 1200, 30, 5


def run(bench: Bench) -> Iterator[Table]:
    seconds = bench.options.size or SECONDS
    bench.reset()
    trade.open_shop()
    with trade.workers_and_providers(bench) as (workers, _):
        kinds = {"workers": [workers], "PostgreSQL": [bench.postgres.child], "Redis": [bench.redis.child]}
        before = cpu_seconds(kinds)
        time.sleep(IDLE_SECONDS)
        idle = {kind: (used - before[kind]) / IDLE_SECONDS * 100 for kind, used in cpu_seconds(kinds).items()}
        yield Table("Idle, in percent of one core", {"idle": [{"all": sum(idle.values()), **idle}]})

        samples = {}
        for sample in range(1, SAMPLES + 1):
            trade.place_orders(RATE, seconds / SAMPLES)
            sizes = [process.memory_info().rss / 1e6 for process in workers.family()]
            name = f"after {sample * seconds / SAMPLES / 60:g} min"
            samples[name] = [{"largest RSS, MB": max(sizes), "sum of RSS, MB": sum(sizes)}]
    yield Table(f"Memory at {RATE} orders a second", samples)
